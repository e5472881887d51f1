"""A line in which names take turns, so that a thousand of one name hold up another no more than one does."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class _Place:
    weight: int
    called: asyncio.Future[Exception | None]


class Line:
    """Serves `size` at once, by weight, and of one name `share` at most. What is heavier than that is served alone."""

    def __init__(self, size: int, share: int | None = None) -> None:
        self._size = size
        self._share = share or size
        self._served: Counter[str] = Counter()
        self._queues: dict[str, deque[_Place]] = {}  # In the order of their next turns.

    @property
    def waiting(self) -> int:
        return sum(map(len, self._queues.values()))

    @property
    def served(self) -> int:
        return self._served.total()

    @asynccontextmanager
    async def turn(
        self, name: str, patience: float | None, too_late: Callable[[], Exception], weight: int = 1
    ) -> AsyncIterator[None]:
        place = _Place(weight, asyncio.get_running_loop().create_future())
        self._queues.setdefault(name, deque()).append(place)
        self._call_next()
        try:
            if not place.called.done():
                await asyncio.wait([place.called], timeout=patience)
            if refusal := (place.called.result() if place.called.done() else too_late()):
                raise refusal
            yield
        finally:
            if not place.called.done():
                self._queues[name].remove(place)
                if not self._queues[name]:
                    del self._queues[name]
            elif place.called.result() is None:
                self._served -= Counter({name: weight})
            self._call_next()

    def turn_away(self, refusal: Callable[[], Exception]) -> None:
        """All who are waiting."""
        for queue in self._queues.values():
            for place in queue:
                place.called.set_result(refusal())
        self._queues.clear()

    def _call_next(self) -> None:
        while self.served < self._size and (name := next(filter(self._fits, self._queues), None)) is not None:
            queue = self._queues.pop(name)
            place = queue.popleft()
            self._served[name] += place.weight
            place.called.set_result(None)
            if queue:
                self._queues[name] = queue

    def _fits(self, name: str) -> bool:
        weight, own, served = self._queues[name][0].weight, self._served[name], self.served
        return (not own or own + weight <= self._share) and (not served or served + weight <= self._size)
