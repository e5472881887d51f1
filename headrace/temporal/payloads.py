"""How messages become Temporal payloads, and where the large ones are kept."""

import asyncio
import hashlib
import logging
import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

import fsspec
from pydantic import BaseModel
from pydantic_core import from_json
from temporalio import activity
from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import PydanticJSONPlainPayloadConverter
from temporalio.converter import (
    BinaryNullPayloadConverter,
    CompositePayloadConverter,
    DataConverter,
    DefaultFailureConverter,
    DefaultFailureConverterWithEncodedAttributes,
    ExternalStorage,
    StorageDriver,
    StorageDriverClaim,
    StorageDriverRetrieveContext,
    StorageDriverStoreContext,
)

from headrace.errors import UnavailableError
from headrace.plan import Message
from headrace.temporal.encryption import Encryption
from headrace.temporal.room import room_to_load

PAYLOAD_FOLDER = "payloads"  # In the data folder, unless a setting names another place.

logger = logging.getLogger("headrace.tasks")

# A hundred payloads of this size fit in one workflow task, which Temporal limits to 4 MB.
_LARGEST_INLINE = 32 * 1024


class _Messages(PydanticJSONPlainPayloadConverter):
    def to_payload(self, value: Any) -> Payload | None:
        if not isinstance(value, BaseModel):
            return super().to_payload(value)
        # Without defaults, histories are smaller and easier to read in the web UI.
        data = value.__pydantic_serializer__.to_json(value, exclude_defaults=True)
        return Payload(metadata={"encoding": self.encoding.encode()}, data=data)

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> Any:
        if not (isinstance(type_hint, type) and issubclass(type_hint, Message)):
            return super().from_payload(payload, type_hint)
        # Validating the JSON directly would first build a tree of it, several times its size.
        return type_hint.read(from_json(payload.data))


class _Converter(CompositePayloadConverter):
    # Shared, since the SDK builds a converter some forty times a run.
    _encodings = (BinaryNullPayloadConverter(), _Messages())

    def __init__(self) -> None:
        super().__init__(*self._encodings)


class PayloadStore(StorageDriver):
    """Files named by their content, in one folder for each root execution and its synchronous children."""

    def __init__(self, url: str) -> None:
        self._files, self._root = fsspec.url_to_fs(url)

    def name(self) -> str:
        return "headrace"

    async def store(self, context: StorageDriverStoreContext, payloads: Sequence[Payload]) -> list[StorageDriverClaim]:
        owner = quote((context.target and context.target.id) or "unowned", safe="").partition(".")[0]
        keys = [await self._write_patiently(owner, payload) for payload in payloads]
        return [StorageDriverClaim({"key": key}) for key in keys]

    async def retrieve(
        self, context: StorageDriverRetrieveContext, claims: Sequence[StorageDriverClaim]
    ) -> list[Payload]:
        await room_to_load(sum([await self._size(claim) for claim in claims]))
        return [await asyncio.to_thread(self._read, claim.claim_data["key"]) for claim in claims]

    async def _size(self, claim: StorageDriverClaim) -> int:
        size: int = await asyncio.to_thread(self._files.size, f"{self._root}/{claim.claim_data['key']}")
        return size

    async def _write_patiently(self, owner: str, payload: Payload) -> str:
        """An activity waits out a full disk. Failing would use up its attempts in seconds, each with its effect."""
        while True:
            try:
                return await asyncio.to_thread(self._write, owner, payload)
            except OSError as error:
                fault = f"a large value cannot be stored: {error.strerror or error}"
                if not activity.in_activity() or activity.is_worker_shutdown():
                    raise UnavailableError(fault) from None
                logger.warning("Waiting, since %s", fault)
                await asyncio.sleep(2)

    def _write(self, owner: str, payload: Payload) -> str:
        data = payload.SerializeToString(deterministic=True)
        key = f"{owner}/{hashlib.sha256(data).hexdigest()}"
        if not self._files.exists(path := f"{self._root}/{key}"):
            # Under another name first, so that a crash leaves no half file under the real one.
            self._files.makedirs(f"{self._root}/{owner}", exist_ok=True)
            partial = f"{path}.{uuid.uuid4().hex}"
            try:
                self._files.pipe_file(partial, data)
            except OSError:
                with suppress(OSError):  # On a full disk, half a file would take the last of the room.
                    self._files.rm_file(partial)
                raise
            self._files.mv(partial, path)
        return key

    def _read(self, key: str) -> Payload:
        return Payload.FromString(self._files.cat_file(f"{self._root}/{key}"))

    async def sweep(self, retention: float, is_retained: Callable[[str], Awaitable[bool]]) -> int:
        """Remove the folders of executions that Temporal has forgotten. Returns how many."""
        removed = 0
        for folder in await asyncio.to_thread(self._untouched_since, time.time() - retention):
            if not await is_retained(unquote(folder.rpartition("/")[2])):
                await asyncio.to_thread(self._files.rm, folder, recursive=True)
                removed += 1
        return removed

    def _untouched_since(self, moment: float) -> list[str]:
        folders = self._files.ls(self._root, detail=False) if self._files.exists(self._root) else []
        return [
            folder
            for folder in folders
            if all(self._files.modified(path).timestamp() < moment for path in self._files.ls(folder, detail=False))
        ]


def data_converter(store: PayloadStore, codec: Encryption) -> DataConverter:
    storage = ExternalStorage(drivers=[store], payload_size_threshold=_LARGEST_INLINE)
    failures = DefaultFailureConverterWithEncodedAttributes if codec.enabled else DefaultFailureConverter
    return DataConverter(_Converter, codec, failures, external_storage=storage)
