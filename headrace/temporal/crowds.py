"""Keeps one integration's flood of runs from holding up the others in the task queue that they share.

An eager start goes straight to this process's worker, past the queue. That is quick for a few runs, but hundreds would
all go on at once, and slowly. So a crowd waits in the queue, where workers fetch only what they have time for, and
behind everything else. A run's activities and synchronous children inherit its priority.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from temporalio.common import Priority

from headrace.plan import Mode

# Temporal serves 1 first and 5 last. What has no priority has 3.
_BEHIND = {Mode.SYNC: 4, Mode.ASYNC: 5}
_LONGEST_FAIRNESS_KEY = 64
# Nobody here hears of an asynchronous run's end, so it counts for this long.
_ASYNC_SECONDS = 5


class Crowds:
    def __init__(self, size: int) -> None:
        self._size = size
        self._runs: Counter[str] = Counter()

    def place(self, integration: str, mode: Mode, callers: int) -> Priority:
        """For a run that is about to start. One of a crowd has a `priority_key`.

        `callers` has those in line too. On a slow machine few runs are ever under way, however many wait to start.
        """
        is_crowd = self._runs[integration] >= self._size or callers > self._size
        if mode is Mode.ASYNC:
            self._runs[integration] += 1
            asyncio.get_running_loop().call_later(_ASYNC_SECONDS, self._leave, integration)
        return Priority(_BEHIND[mode] if is_crowd else None, integration[-_LONGEST_FAIRNESS_KEY:])

    @contextmanager
    def awaiting(self, integration: str) -> Iterator[None]:
        self._runs[integration] += 1
        try:
            yield
        finally:
            self._leave(integration)

    def _leave(self, integration: str) -> None:
        self._runs[integration] -= 1
        if not self._runs[integration]:
            del self._runs[integration]
