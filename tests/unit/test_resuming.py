"""Whatever fails, and wherever: replays finish a flow of nested loops with each effect once, and the right results."""

import random
from collections import defaultdict
from datetime import UTC, datetime

import pytest

from activities.tasks.registry import KINDS
from headrace.compiler import compile_document
from headrace.engine.loop import Ended, Placement
from headrace.engine.outcome import Calls, Outcome
from headrace.engine.records import Failure, Origin, Progress, Record, Start, State, Tries
from headrace.engine.run import Run
from headrace.plan import ENGINE, Mode
from tests.support.calls import ITEMS, for_each
from tests.support.documents import document, private, task

ORIGIN = Origin(version_id="v", version_number=1, project="p", region="r")
EFFECT = {"url": "http://shop.example"}
PLAN = compile_document(
    "nested",
    document(
        for_each(),
        task("GenericRestV2Task", "reserve", "inner", EFFECT),
        {**for_each(trigger="private_trigger/line"), "taskId": "inner", "nextTasks": "charge"},
        task("GenericRestV2Task", "charge", (), EFFECT),
        task("GenericRestV2Task", "ship", (), EFFECT),
        triggers=[private("each", "reserve"), private("line", "ship")],
        variables=ITEMS,
    ),
    KINDS,
).plan


def start_of(trigger, **fields):
    return Start(engine=ENGINE, mode=Mode.SYNC, origin=ORIGIN, flow=PLAN.flows[trigger], **fields)


class World:
    """Drives runs as a workflow would. A batch's passes after a failed one succeed, are stopped, or never begin."""

    def __init__(self, seed, failure_rate=0.2):
        self.random, self.failure_rate = random.Random(seed), failure_rate
        self.done, self.keys = [], defaultdict(set)

    def replay(self, progress, items):
        stored = progress and Progress.read(progress.model_dump(mode="json", exclude_defaults=True))
        start = start_of("api_trigger/main", execution_id=f"run-{self.random.random()}", resume=stored)
        return self.run(start.model_copy(update={"inputs": {"items": items}}))

    def run(self, start) -> Record:
        run = Run(start, lambda: datetime.now(UTC))
        while not run.ended:
            for step in run.start_ready():
                run.finish(step, (self.loop if "Loop" in step.node.kind else self.effect)(run, step))
        return run.record()

    def effect(self, run, step):
        name = (step.node.id, run.variables["n"])
        self.keys[name].add(step.entry.key)
        if self.random.random() < self.failure_rate:
            return Outcome(error=Failure(message="down", code=503, task=step.node.id))
        self.done.append(name)
        return Outcome()

    def loop(self, run, step):
        outer = step.node.id == "loop"
        calls = Calls(
            task=step.node,
            child=start_of(f"private_trigger/{'each' if outer else 'line'}", execution_id="x", returns=["n"]),
            elements=run.variables["items"] if outer else [100 * run.variables["n"] + line for line in range(3)],
            element_variable="n",
            collects=[("n", "out")],
            at_once=self.random.choice([1, 3]),
        )
        loop = run.begin_loop(step, calls, Tries(count=1))
        while starts := loop.next_passes(Placement.INLINE):
            batch = []
            for start in starts:
                is_over = any(item.record is None or item.record.error for item in batch) and self.random.random() < 0.3
                batch.append(Ended(start, None, True) if is_over else Ended(start, self.run(start)))
            loop.absorb(batch)
        return loop.outcome()


@pytest.mark.parametrize("seed", range(25))
def test_each_effect_happens_once_under_one_key(seed):
    world, items = World(seed), list(range(1, 8))
    record = world.replay(None, items)
    while record.state is State.FAILED:
        record = world.replay(record.progress, items)
    expected = [(name, n) for n in items for name in ("reserve", "charge")]
    expected += [("ship", 100 * n + line) for n in items for line in range(3)]
    assert (sorted(world.done), record.outputs["out"]) == (sorted(expected), items)
    assert {len(keys) for keys in world.keys.values()} == {1}
    assert len(set.union(*world.keys.values())) == len(expected)


def failed_midway(items):
    worlds = ((world := World(seed, 0.1), world.replay(None, items)) for seed in range(100))
    return next((world, run) for world, run in worlds if run.error and run.progress.loops[0].done == 2)


def test_an_element_that_had_not_finished_can_be_corrected():
    world, failed = failed_midway([1, 2, 3])
    world.failure_rate = 0
    assert world.replay(failed.progress, [1, 2, 9, 4]).outputs["out"] == [1, 2, 9, 4]
    assert [world.done.count(("reserve", n)) for n in (1, 2, 9, 4)] == [1, 1, 1, 1]


def test_a_list_that_begins_otherwise_is_refused_and_the_progress_is_kept():
    world, failed = failed_midway([1, 2, 3])
    done, refused = list(world.done), world.replay(failed.progress, [2, 1, 3])
    assert "its list no longer begins with the 2 elements" in refused.error.message
    assert (refused.error.permanent, world.done, refused.progress.loops) == (True, done, failed.progress.loops)
