"""Plays stories against a server, with outages at seeded moments."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Semaphore

from benchmarks.chaos.caller import Caller, StuckError
from benchmarks.chaos.flows import Document
from benchmarks.chaos.ledger import Ledger
from benchmarks.chaos.stories import Story
from tests.support.server import Server

_STORIES_AT_ONCE = 48


@dataclass(frozen=True, eq=False)
class Outage:
    name: str
    begin: Callable[[], object]
    end: Callable[[], object]  # Returns when the part works again.
    seconds: tuple[float, float] = (0, 2)  # The least and the most that it lasts.


@dataclass
class Result:
    events: int = 0
    calls: int = 0
    repeats: int = 0
    seconds: float = 0
    outages: list[tuple[str, int]] = field(default_factory=list)  # With the events in flight as each began.
    refusals: Counter[tuple[int, str]] = field(default_factory=Counter)
    checks: dict[str, list[str]] = field(default_factory=dict)
    unacknowledged: list[str] = field(default_factory=list)

    @property
    def faults(self) -> list[str]:
        found = [f"{check}: {fault}" for check, faults in self.checks.items() for fault in faults]
        unclear = [f"refused with {status}: {message}" for status, message in self.refusals if status not in (429, 503)]
        return [*found, *unclear, *(f"never acknowledged: {event}" for event in self.unacknowledged)]


def in_turns(outages: Sequence[Outage], count: int, seed: int) -> list[Outage]:
    """Each as often as the others, in a seeded order."""
    chance = random.Random(seed)
    return [outage for _ in range(count) for outage in chance.sample(outages, len(outages))][:count]


def run(
    server: Server,
    ledger: Ledger,
    flows: dict[str, Document],
    stories: list[Story],
    outages: Sequence[Outage] = (),
    seed: int = 0,
    patience: float = 180,
    at_once: int = _STORIES_AT_ONCE,
    may_repeat: bool = True,
) -> Result:
    """`patience` is how long any one step of a story may take. Without `may_repeat`, a repeated call is a fault."""
    caller, result, chance = Caller(server, ledger.url, patience), Result(), random.Random(seed)
    for name, flow in flows.items():
        server.publish(flow, caller.named(name))
    for story in (story for story in stories if story.copy_of):
        server.publish(flows[story.copy_of], caller.named(story.events[0].flow))
    # Not at the very start or end, where little is in flight.
    moments = sorted(chance.sample(range(len(stories) // 10 + 1, len(stories) * 9 // 10), len(outages)))
    due = dict(zip(moments, outages, strict=True))
    slots, began = Semaphore(at_once), time.monotonic()
    playing: list[Future[None]] = []
    ending: dict[Outage, Future[None]] = {}

    def play(story: Story) -> None:
        try:
            story.play(caller)
        except StuckError as error:
            for event in story.events:
                event.ended_as = event.ended_as or str(error)
        finally:
            slots.release()

    def end(outage: Outage, seconds: float) -> None:
        time.sleep(seconds)
        outage.end()

    with ThreadPoolExecutor(at_once + len(outages)) as threads:
        try:
            for number, story in enumerate(stories):
                outage = due.get(number)
                if outage in ending:
                    ending[outage].result()
                slots.acquire()
                ledger.called.clear()
                playing.append(threads.submit(play, story))
                if outage:
                    # Just after an effect, whose answer has yet to reach Headrace.
                    ledger.called.wait(patience)
                    time.sleep(chance.uniform(0, 0.05))
                    result.outages.append((outage.name, ledger.in_flight))
                    outage.begin()
                    ending[outage] = threads.submit(end, outage, chance.uniform(*outage.seconds))
            for future in (*ending.values(), *playing):
                future.result()
        finally:
            caller.gave_up = True

    events = ledger.events.values()
    result.seconds, result.refusals = time.monotonic() - began, caller.refusals
    result.events, result.calls = sum(event.acknowledged for event in events), sum(len(e.entries) for e in events)
    result.unacknowledged = [f"{event.name}, {event.ended_as}" for event in events if not event.acknowledged]
    result.repeats, result.checks = ledger.repeats, ledger.audit()
    if not may_repeat:
        result.checks["repeats"] = [f"{event.name} repeated a call" for event in events if event.repeats]
    return result
