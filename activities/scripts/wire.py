"""Messages between the pool and a child: a JSON header, then the JSON text of each variable.

The texts stay apart so that a child can hand large ones to its engine without building Python objects from them.
"""

import json
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import StreamReader

Message = tuple[dict[str, Any], dict[str, bytes]]

_LENGTH_BYTES = 8


def pack(header: dict[str, Any], texts: dict[str, bytes]) -> list[bytes]:
    head = json.dumps([header, {name: len(text) for name, text in texts.items()}]).encode()
    return [len(head).to_bytes(_LENGTH_BYTES) + head, *texts.values()]


def read(stream: IO[bytes]) -> Message:
    header, sizes = json.loads(stream.read(int.from_bytes(stream.read(_LENGTH_BYTES))))
    return header, {name: stream.read(size) for name, size in sizes.items()}


async def receive(stream: "StreamReader") -> Message:
    header, sizes = json.loads(await stream.readexactly(int.from_bytes(await stream.readexactly(_LENGTH_BYTES))))
    return header, {name: await stream.readexactly(size) for name, size in sizes.items()}
