"""A full outbox, and many ordered groups. Exits with 1 when a figure misses its limit."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from sqlite3 import connect
from statistics import median

from benchmarks.harness import Figure, fresh_server, report
from tests.support.outbox import EVENTS, failed_events, reporting
from tests.support.server import Server
from tests.support.stubs import Service
from tests.support.waiting import eventually

_EVENTS = 100_000
_GROUPS, _ORDERS = 200, (3, 1, 5, 2, 4)
_TIME_TO_QUEUE = timedelta(seconds=30)


def milliseconds(server: Server, path: str, is_right: Callable[[dict[str, object]], bool]) -> float:
    times = []
    for _ in range(11):
        began = time.perf_counter()
        reply = server.ok("GET", path)
        times.append(1000 * (time.perf_counter() - began))
        assert is_right(reply), path
    return median(times)


def full_outbox(stub: Service) -> Iterator[Figure]:
    stub.on("/ran", 503)
    with fresh_server(stub) as server:
        integration = server.publish(reporting(stub))
        integration.fire(label="x")
        failed_events(server, integration.name)
        # One real failure is copied, since making them all would take an hour.
        with closing(connect(server.data / "headrace.db")) as database, database:
            copied = [
                f'"{row[1]}"' for row in database.execute("PRAGMA table_info(events)") if row[1] not in ("id", "key")
            ]
            copy = (
                f"INSERT INTO events (key, {', '.join(copied)}) SELECT ?, {', '.join(copied)} FROM events WHERE id = 1"
            )
            database.executemany(copy, ((str(number),) for number in range(_EVENTS - 1)))
        for label, query in (("first", ""), ("last", f"&pageToken={_EVENTS - 100}&integration={integration.name}")):
            taken = milliseconds(server, f"{EVENTS}?retries=0{query}", lambda reply: len(reply["events"]) == 100)
            yield Figure(f"{_EVENTS:,} failed events: the {label} page of 100", taken, "ms", 100)
        taken = milliseconds(server, f"{EVENTS}/count?retries=0", lambda reply: reply == {"eventsCount": _EVENTS})
        yield Figure(f"{_EVENTS:,} failed events: their count", taken, "ms", 100)


def many_groups(stub: Service) -> Iterator[Figure]:
    places = [(group, order) for group in range(_GROUPS) for order in _ORDERS]
    with fresh_server(stub) as server, ThreadPoolExecutor(8) as pool:
        integration = server.publish(reporting(stub))
        integration.call(label="warm-up")

        def seconds_until_all_ran(began: float) -> float:
            eventually(lambda: len(stub.calls) >= len(places), 900)
            return stub.calls[-1].time - began

        stub.calls.clear()
        began = time.monotonic()
        list(pool.map(lambda place: integration.fire(label="direct"), places))
        direct = seconds_until_all_ran(began)

        def schedule(place: tuple[int, int]) -> None:
            task = {"name": integration.name, "groupKey": str(place[0]), "order": place[1]}
            server.ok(
                "POST", "/scheduled-tasks", task | {"parameters": {"label": "{} {}".format(*place)}, "trigger": timing}
            )

        stub.calls.clear()
        due = datetime.now(UTC).replace(microsecond=0) + _TIME_TO_QUEUE
        timing, began = {"triggerTime": due.isoformat()}, time.monotonic()
        list(pool.map(schedule, places))
        queueing, left = time.monotonic() - began, (due - datetime.now(UTC)).total_seconds()
        assert left > 0, "the tasks were not all queued before they were due"
        running = seconds_until_all_ran(time.monotonic() + left)

    orders = defaultdict(list)
    for call in stub.calls:
        orders[call.body.split()[0]].append(int(call.body.split()[1]))
    assert list(orders.values()) == [sorted(_ORDERS)] * _GROUPS, "a group ran out of order"
    yield Figure(f"{len(places):,} runs fired directly", direct, "s")
    yield Figure(f"{_GROUPS} groups of {len(_ORDERS)}: queueing", queueing, "s")
    yield Figure(f"{_GROUPS} groups of {len(_ORDERS)}: running", running, "s")
    yield Figure("Both, against firing directly", (queueing + running) / direct, "times", 2)


def measure() -> Iterator[Figure]:
    for case in (full_outbox, many_groups):
        with Service() as stub:
            yield from case(stub)


if __name__ == "__main__":
    sys.exit(report(measure()))
