"""Keeps a worker from making the calls of an EXPRESS chain twice.

What a local activity returns is on disk only once its workflow's step is. When that step fails, as it does while a
large value cannot be stored, Temporal runs the activity again.
"""

from collections.abc import Awaitable, Callable

from cachetools import LRUCache
from temporalio import activity

from headrace.engine.outcome import Outcome
from headrace.expressions.values import is_larger_than
from headrace.temporal import payloads

# Only those that were in flight as an outage began are asked for again, and none is added while it lasts.
_REMEMBERED = 200


class ExpressChains:
    def __init__(self) -> None:
        self._done: LRUCache[tuple[str | None, str, int], list[Outcome]] = LRUCache(_REMEMBERED)

    async def run(self, given: bytes, work: Callable[[], Awaitable[list[Outcome]]]) -> list[Outcome]:
        """No outcomes leave the chain to activities on the server, each of whose results is recorded by itself."""
        info = activity.info()
        if (key := (info.workflow_run_id, info.activity_id, hash(given))) in self._done:
            return self._done[key]
        if payloads.is_out():
            return []
        payloads.waits_out_outages.set(True)
        outcomes = await work()
        # A large result waits until it has been stored, and by then the outage is over.
        if outcomes and not is_larger_than([outcome.writes for outcome in outcomes], payloads.LARGEST_INLINE):
            self._done[key] = outcomes
        return outcomes
