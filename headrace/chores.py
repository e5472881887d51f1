"""Background work that outlasts any failure of what it stands on, and reports it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from headrace import health
from headrace.errors import HeadraceError, shorten

logger = logging.getLogger("headrace.health")

_RETRY_SECONDS = 15


def describe(error: Exception) -> str:
    if isinstance(error, HeadraceError):
        return error.message
    return shorten(getattr(error, "strerror", None) or f"{type(error).__name__}: {error}", 500)


@contextmanager
def surviving(name: str) -> Iterator[None]:
    """An error inside is the trouble `name`, which ends when the block next succeeds."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, HeadraceError | OSError) and name not in health.troubles():
            logger.exception("Unexpected error in %s", name)
        health.report(name, describe(error))
    else:
        health.clear(name)


async def every(seconds: float, name: str, chore: Callable[[], Awaitable[object]]) -> None:
    """One that has failed is tried again sooner, so that its trouble does not outlast the cause."""
    while True:
        pause = min(seconds, _RETRY_SECONDS)
        with surviving(name):
            await chore()
            pause = seconds
        await asyncio.sleep(pause)
