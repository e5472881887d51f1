"""The graph decisions, against a naive model that looks at one task at a time."""

import random
from datetime import UTC, datetime
from functools import cache

import pytest

from activities.tasks.registry import KINDS
from headrace.compiler import compile_document
from headrace.document.enums import RetryStrategy
from headrace.engine.outcome import Outcome
from headrace.engine.records import Failure, Origin, Start
from headrace.engine.retry import backoff
from headrace.engine.run import Run
from headrace.engine.version import FIRST_RELEASE
from headrace.plan import ENGINE, Mode, Policy
from tests.support.documents import document, retry, task, var, when

ALL, ANY, EVERY = JOINS = "WHEN_ALL_SUCCEED", "WHEN_ANY_SUCCEED", "WHEN_ALL_TASKS_AND_CONDITIONS_SUCCEED"


class Graph:
    """A random graph. Node -1 is the trigger, and edges lead to higher numbers."""

    def __init__(self, dice):
        self.tasks = range(dice.randint(1, 9))
        self.edges = {
            source: [(target, dice.random() < 0.75) for target in self.tasks if target > source and dice.random() < 0.4]
            for source in (-1, *self.tasks)
        }
        self.edges[-1] = self.edges[-1] or [(0, True)]
        self.first_match = {source: source >= 0 and dice.random() < 0.2 for source in self.edges}
        self.join = {number: dice.choice(JOINS) for number in self.tasks}
        self.result = {number: dice.choice(["ok"] * 4 + ["NONE", "IGNORE"]) for number in self.tasks}

    def document(self):
        def edges(source):
            return [when(str(holds), str(target)) for target, holds in self.edges[source]]

        tasks = [
            task(
                "EmailTask",
                str(number),
                edges(number),
                taskExecutionStrategy=self.join[number],
                nextTasksExecutionPolicy="RUN_FIRST_MATCH" if self.first_match[number] else "",
                **retry("IGNORE" if self.result[number] == "IGNORE" else "NONE"),
            )
            for number in self.tasks
        ]
        return document(*tasks, start=edges(-1))

    def below(self, source):
        return {found for target, _ in self.edges[source] for found in (target, *self.below(target))}

    def expected(self):
        reached = self.below(-1)

        def sources(number):
            return [source for source in (-1, *reached) if number in dict(self.edges[source])]

        def taken(source, number):
            holding = [target for target, holds in self.edges[source] if holds]
            return went_on(source) and number in (holding[:1] if self.first_match[source] else holding)

        def went_on(number):
            return number == -1 or (runs(number) and self.result[number] != "NONE")

        def broken(number):
            return number != -1 and (not went_on(number) if runs(number) else any(map(broken, sources(number))))

        @cache
        def runs(number):
            votes = [taken(source, number) for source in sources(number)]
            return {ANY: any(votes), EVERY: all(votes), ALL: any(votes) and not any(map(broken, sources(number)))}[
                self.join[number]
            ]

        def counts(failed):
            return not all(went_on(leaf) for leaf in self.below(failed) or [failed] if not self.edges[leaf])

        states = {
            str(n): ("SUCCEED" if self.result[n] == "ok" else "FAILED") if runs(n) else "SKIPPED" for n in reached
        }
        failed = any(counts(number) for number in reached if runs(number) and not went_on(number))
        return sorted(states.items()), "FAILED" if failed else "SUCCEEDED"


@pytest.mark.parametrize("seed", range(10))
def test_decisions_match_the_model_in_any_order_of_completion(seed):
    dice = random.Random(seed)
    origin = Origin(version_id="v", version_number=1, project="p", region="r")
    for _ in range(150):
        graph = Graph(dice)
        (flow,) = compile_document("random", graph.document(), KINDS).plan.flows.values()
        run = Run(Start(execution_id="e", mode=Mode.ASYNC, origin=origin, flow=flow), lambda: datetime.now(UTC))
        while run.start_ready() or run.running:
            step = dice.choice(run.running)
            failure = Failure(message="no", code=500, task=step.node.id)
            run.finish(step, Outcome(error=None if graph.result[int(step.node.id)] == "ok" else failure))
        record = run.record()
        assert (sorted((entry.task, entry.state) for entry in record.entries), record.state) == graph.expected()


@pytest.mark.parametrize(
    ("strategy", "waits"),
    [
        (RetryStrategy.FIXED_INTERVAL, [3, 3, 3, 3]),
        (RetryStrategy.LINEAR_BACKOFF, [3, 6, 9, 12]),
        (RetryStrategy.EXPONENTIAL_BACKOFF, [3, 6, 12, 24]),
        (RetryStrategy.RESTART_INTEGRATION_WITH_BACKOFF, [3, 6, 12, 24]),
    ],
)
def test_waits_grow_by_strategy_and_jitter_only_adds(strategy, waits):
    policy = Policy(strategy=strategy, interval=3)
    assert [backoff(policy, n, 0).total_seconds() for n in (1, 2, 3, 4)] == waits
    assert backoff(policy, 1, 1).total_seconds() == pytest.approx(3.6)
    assert backoff(policy, 10**9, 0).days <= 31


@pytest.mark.parametrize(("engine", "edge", "policy"), [(FIRST_RELEASE, "small", False), (ENGINE, "large", True)])
def test_a_run_compares_text_by_the_rules_that_it_began_under(engine, edge, policy):
    policies = {"failurePolicies": [{"retryStrategy": "FIXED_INTERVAL", "maxRetries": 1, "condition": "$total$ > 500"}]}
    tasks = [task("EmailTask", name, conditionalFailurePolicies=policies) for name in ("large", "small")]
    edges = [when("$total$ > 500", "large"), when("$total$ <= 500", "small")]
    data = document(*tasks, start=edges, variables=[var("total", "STRING", default="1200.00")])
    (flow,) = compile_document("spelt", data, KINDS).plan.flows.values()
    origin = Origin(version_id="v", version_number=1, project="p", region="r")
    start = Start(execution_id="e", mode=Mode.ASYNC, origin=origin, flow=flow, engine=engine)
    run = Run(start, lambda: datetime.now(UTC))
    (step,) = run.start_ready()
    failed = Outcome(error=Failure(message="no", code=500, task=edge))
    assert (step.node.id, run.retry_delay(step, failed, lambda: 0) is not None) == (edge, policy)
