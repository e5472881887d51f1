"""What is wrong with this process, and how busy it is. Any part reports here, from any thread.

A trouble shows in the log, in `/readyz` and as `headrace_trouble`. It may be reported as often as it is met.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from prometheus_client import Gauge

logger = logging.getLogger("headrace.health")

_REMINDER_SECONDS = 60

_TROUBLE = Gauge("headrace_trouble", "1 while a trouble lasts", ["name"])


@dataclass(frozen=True)
class Trouble:
    message: str
    unready: bool
    ends: float


_lock = threading.Lock()
_troubles: dict[str, Trouble] = {}
_logged_at: dict[str, float] = {}
_announced: set[str] = set()  # Those whose end is worth a line, since the log has told of them.
_gauges: dict[str, Gauge] = {}


def report(name: str, message: str, *, unready: bool = False, lasts: float = math.inf) -> None:
    """Note a trouble, until it is cleared or `lasts` seconds have passed. The log gets one line a minute at most.

    The name is a metric's label, so it is one of a fixed few. `unready` makes `/readyz` answer 503. It is for what
    another process could do better, and not for being busy: a balancer would put the load on the others.
    """
    now = time.monotonic()
    with _lock:
        _troubles[name] = Trouble(message, unready, now + lasts)
        _TROUBLE.labels(name).set(1)
        if now - _logged_at.get(name, -math.inf) < _REMINDER_SECONDS:
            return
        _logged_at[name] = now
        _announced.add(name)
    logger.warning("Trouble with %s: %s", name, message)


def clear(name: str) -> None:
    """Note that all is well. This costs next to nothing when it was well already."""
    if name in _troubles:
        with _lock:
            _end(name)


def troubles() -> dict[str, Trouble]:
    with _lock:
        for name in [name for name, trouble in _troubles.items() if trouble.ends <= time.monotonic()]:
            _end(name)
        return dict(_troubles)


def _end(name: str) -> None:
    _troubles.pop(name, None)
    _TROUBLE.labels(name).set(0)
    if name in _announced:
        _announced.remove(name)
        logger.info("The trouble with %s is over", name)


def gauge(name: str, description: str, read: Callable[[], float]) -> None:
    """Offer `headrace_NAME` in `/metrics`, read at each scrape. A later call with the name takes its place."""
    with _lock:
        if name not in _gauges:
            _gauges[name] = Gauge(f"headrace_{name}", description)
        _gauges[name].set_function(read)
