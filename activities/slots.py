"""Shares a worker's activity slots between integrations."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class Slots:
    """An integration gets another only while it holds fewer than are free, so some are always left for the others."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._held: Counter[str] = Counter()

    def has_one_for(self, integration: str) -> bool:
        return self._held[integration] < self._free

    @contextmanager
    def held_by(self, integration: str) -> Iterator[None]:
        self._free -= 1
        self._held[integration] += 1
        try:
            yield
        finally:
            self._free += 1
            self._held[integration] -= 1
