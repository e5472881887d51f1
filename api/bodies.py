"""Lets a request's body in: within the limit of its size, and when there is room for it."""

import asyncio
from contextlib import AsyncExitStack, suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from headrace import limits
from headrace.errors import BusyError
from headrace.service.admission import Admission

_TOO_LARGE = f"the request is above the limit of {limits.REQUEST_BYTES // limits.MB} MB"
_STALL_SECONDS = 30
_UNPACKS_TO = 20  # Times its size, as packed JSON may.


class Body:
    """Stands in for ASGI's `receive`. A large body waits unread, and keeps its room until `held` is closed."""

    def __init__(self, scope: Scope, receive: Receive, admission: Admission, held: AsyncExitStack) -> None:
        self._scope, self._receive, self._admission, self._held = scope, receive, admission, held
        headers = Headers(scope=scope)
        self._announced = int(headers.get("content-length", 0))
        self._growth = _UNPACKS_TO if "content-encoding" in headers else 1
        self._awaits_a_word = "expect" in headers  # Such a client sends its body only once we read.
        self._received = 0
        self._has_room = self._is_complete = False

    async def __call__(self) -> Message:
        if self._is_complete:
            return await self._receive()
        try:
            await self._make_room(self._announced)
            message = await self._next()
            await self._make_room(self._received)
        except TimeoutError:
            raise HTTPException(408, f"not started: no more of the body came for {_STALL_SECONDS} s") from None
        except (HTTPException, BusyError):
            await self._discard_the_rest()
            raise
        return message

    async def _next(self) -> Message:
        async with asyncio.timeout(_STALL_SECONDS if self._has_room else None):
            message = await self._receive()
        self._received += len(message.get("body", b""))
        self._is_complete = not message.get("more_body")
        return message

    async def _make_room(self, size: int) -> None:
        if size > limits.REQUEST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        if size * self._growth > limits.SMALL_REQUEST_BYTES and not self._has_room:
            # One in chunks does not say how large it will be.
            expected = size if self._announced or self._is_complete else limits.REQUEST_BYTES
            weight = min(expected * self._growth, limits.REQUEST_BYTES)
            # Those without a key have one share between them, or two slow uploads could take all the room.
            route = self._scope["path"] if self._scope.get("caller") else ""
            await self._held.enter_async_context(self._admission.room_for_body(route, weight))
            self._has_room = True

    async def _discard_the_rest(self) -> None:
        """Clients write the whole body before they read, and would see a broken pipe in place of the answer."""
        if self._received or not self._awaits_a_word:
            with suppress(TimeoutError):
                while not self._is_complete and self._received < 8 * limits.REQUEST_BYTES:
                    await self._next()
