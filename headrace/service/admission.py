"""Decides which callers are served now, which wait, and which are told to come back. Each process decides alone."""

import math
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager

from headrace import health, limits, metrics
from headrace.errors import BusyError, NoTemporalError, shorten
from headrace.service.line import Line
from headrace.settings import Settings

# An integration with fewer callers than this is not what fills the server, and is let in even when it is full.
_FEW_CALLERS = 10
_POSTS_AT_ONCE = 2  # The store has one writer, whom runs need too.
_TROUBLE_SECONDS = 15


def _busy(reason: str, cause: str, code: int) -> BusyError:
    metrics.REFUSED.labels(reason).inc()
    health.report("load", f"callers are refused, since {cause}", lasts=_TROUBLE_SECONDS)
    return BusyError(cause, code)


def _too_late(integration: str) -> BusyError:
    return _busy("wait", f"the line for {shorten(integration, 128)} moved too slowly (HEADRACE_WAIT_IN_LINE)", 503)


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._callers: Counter[str] = Counter()
        self._starts = Line(settings.starts_at_once)
        self._posts = Line(_POSTS_AT_ONCE)
        room = settings.request_mb_at_once * limits.MB
        self._bodies = Line(room, share=room // 2)

    def offer_gauges(self) -> None:
        lines = (self._starts, self._posts, self._bodies)
        health.gauge("callers", "Callers who wait for a start or for a run's answer", self._callers.total)
        health.gauge("callers_in_line", "Callers whose turn has yet to come", lambda: sum(x.waiting for x in lines))
        health.gauge("request_bytes", "The size of the large requests under way", lambda: self._bodies.served)

    def callers_of(self, integration: str) -> int:
        return self._callers[integration]

    @contextmanager
    def caller(self, integration: str) -> Iterator[None]:
        """Count a caller for as long as it is kept waiting, or refuse it at once."""
        own, settings = self._callers[integration], self._settings
        if own >= settings.callers_per_integration:
            cause = f"{shorten(integration, 128)} has {own:,} callers waiting (HEADRACE_CALLERS_PER_INTEGRATION)"
            raise _busy("integration", cause, 429)
        if own >= _FEW_CALLERS and self._callers.total() >= settings.callers:
            raise _busy("server", f"the server has {settings.callers:,} callers waiting (HEADRACE_CALLERS)", 503)
        self._callers[integration] += 1
        try:
            yield
        finally:
            self._callers[integration] -= 1
            if not self._callers[integration]:
                del self._callers[integration]

    def turn_to_start(self, integration: str, patience: float | None = None) -> AbstractAsyncContextManager[None]:
        """A turn lasts until the run is on Temporal's disk. So a run that only waits keeps nobody out."""
        return self._turn_to_start(integration, min(self._settings.wait_in_line, patience or math.inf))

    def turn_for_a_feed(self, integration: str) -> AbstractAsyncContextManager[None]:
        """It waits for as long as it takes."""
        return self._turn_to_start(integration, None)

    @asynccontextmanager
    async def _turn_to_start(self, integration: str, wait: float | None) -> AsyncIterator[None]:
        async with self._starts.turn(integration, wait, lambda: _too_late(integration)):
            try:
                yield
            except NoTemporalError as error:
                cause = error.cause  # Each in the line would take seconds to find out the same.
                self._starts.turn_away(lambda: NoTemporalError(cause))
                raise

    @asynccontextmanager
    async def turn_to_post(self, integration: str) -> AsyncIterator[None]:
        """For what goes to the store. It has its own line, which moves while Temporal is away."""
        with self.caller(integration):
            async with self._posts.turn(integration, self._settings.wait_in_line, lambda: _too_late(integration)):
                yield

    def room_for_body(self, route: str, size: int) -> AbstractAsyncContextManager[None]:
        wait = self._settings.wait_in_line
        cause = f"other large requests left no room for {wait:g} s (HEADRACE_REQUEST_MB_AT_ONCE)"
        return self._bodies.turn(route, wait, lambda: _busy("bytes", cause, 503), size)
