"""Waits that can be stopped.

Cancelling an asyncio task can lose the result of an activity that completed at the same moment, and with it the
compensation that is owed. So nothing is cancelled from outside: each wait is given a predicate that says when to stop.
"""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.exceptions import FailureError, is_cancelled_exception

T = TypeVar("T")
Stop = Callable[[], bool]


async def sleep(duration: timedelta, summary: str, stop: Stop) -> bool:
    """Whether the whole duration passed."""
    if duration > timedelta(0) and not stop():
        with suppress(TimeoutError):
            await workflow.wait_condition(stop, timeout=duration, timeout_summary=summary)
    return not stop()


async def result_of(handle: asyncio.Task[T], stop: Stop) -> T | None:
    """The result of an activity or a child workflow, or None when it ended cancelled."""
    await workflow.wait_condition(lambda: handle.done() or stop())
    handle.cancel()
    await workflow.wait_condition(handle.done)
    try:
        return None if handle.cancelled() else handle.result()
    except FailureError as error:
        if is_cancelled_exception(error):
            return None
        raise


def cancel_requested() -> bool:
    return workflow.cancellation_reason() is not None


async def despite_cancellation(work: Coroutine[Any, Any, T]) -> T:
    """Run a workflow's body to its end. It learns of a cancellation through `cancel_requested`."""
    task = asyncio.create_task(work)
    while not task.done():
        with suppress(asyncio.CancelledError):
            await workflow.wait_condition(task.done)
    return task.result()
