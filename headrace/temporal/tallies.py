"""Keeps the console's counts within a cluster's quota of searches, which is 10 a second unless it was raised."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from cachetools import TTLCache

from headrace.engine.records import State

Tally = dict[State, int]

_COUNTS_A_SECOND = 4
_FRESH_SECONDS = 30


class SharedTallies:
    """However many people look, an integration is counted once in a while, and one at a time."""

    def __init__(self) -> None:
        self._known: TTLCache[str, Tally] = TTLCache(10_000, _FRESH_SECONDS)
        self._turn = asyncio.Lock()
        self._next_at = 0.0

    async def get(self, integration: str, count: Callable[[], Awaitable[Tally]]) -> Tally:
        if tally := self._known.get(integration):
            return tally
        async with self._turn:
            if not (tally := self._known.get(integration)):
                await asyncio.sleep(self._next_at - time.monotonic())
                self._next_at = time.monotonic() + 1 / _COUNTS_A_SECOND
                tally = self._known[integration] = await count()
            return tally
