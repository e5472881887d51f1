"""Spares a workflow's small steps what the SDK does for large ones. It reaches into the pinned SDK."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar, cast

import temporalio.bridge.worker
from temporalio.bridge.proto.workflow_activation import WorkflowActivation
from temporalio.bridge.proto.workflow_completion import WorkflowActivationCompletion
from temporalio.converter._extstore import StorageOperationMetrics

from headrace.temporal.encryption import ENCODING
from headrace.temporal.payloads import LARGEST_INLINE
from headrace.temporal.room import has_loaded_much

P = ParamSpec("P")
T = TypeVar("T")

_decode = temporalio.bridge.worker.decode_activation
_encode = temporalio.bridge.worker.encode_completion
# In the metadata of a payload that is encrypted, or that stands for a stored one in either of the SDK's forms.
_MARKS = (ENCODING, b"ExternalStorageReference", b"external-storage-reference")


def skip_plain_payloads(encrypts: bool) -> None:
    """The SDK walks through each step's messages six times, in Python, to look for payloads to store or to encrypt."""

    async def decode(activation: WorkflowActivation, *arguments: Any, **options: Any) -> StorageOperationMetrics:
        raw = activation.SerializeToString()
        is_plain = not any(mark in raw for mark in _MARKS)
        return StorageOperationMetrics() if is_plain else await _decode(activation, *arguments, **options)

    async def encode(
        completion: WorkflowActivationCompletion, *arguments: Any, **options: Any
    ) -> StorageOperationMetrics:
        is_plain = not encrypts and completion.ByteSize() < LARGEST_INLINE
        return StorageOperationMetrics() if is_plain else await _encode(completion, *arguments, **options)

    sdk = cast(Any, temporalio.bridge.worker)
    sdk.decode_activation, sdk.encode_completion = decode, encode


class Steps(ThreadPoolExecutor):
    """Runs a workflow's step on the event loop, unless it has large values. Going to a thread costs more than most."""

    def submit(self, step: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> Future[T]:
        if has_loaded_much():
            return super().submit(step, *arguments, **options)
        done: Future[T] = Future()
        loop = asyncio.get_running_loop()

        def run() -> None:
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(step(*arguments, **options))
                except BaseException as error:
                    done.set_exception(error)
                finally:
                    asyncio._set_running_loop(loop)  # The workflow has put its own there.

        loop.call_soon(run)
        return done
