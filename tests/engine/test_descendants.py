"""Brakes, cancels and a limit reach sub-integrations at any depth."""

import threading

import pytest

from tests.support.calls import ITEMS, N, call, for_each, parallel
from tests.support.documents import document, plus, post, task, when
from tests.support.server import Server, unique
from tests.support.waiting import eventually


def multiplying(server, service, strategy="SYNC", **fields):
    name = unique()
    again = {"workflowName": name, "triggerId": "api_trigger/main", "executionStrategy": strategy}
    twice = [task("SubWorkflowExecutorV2Task", side, (), again) for side in "ab"]
    visit = post(service, "visit", ["a", "b"], "$`ExecutionId`$", **fields)
    undo = post(service, "undo", body="$`ExecutionId`$")
    return server.publish(document(visit, *twice, undo, catchers={"undo": "undo"}), name)


def brake(server, flow, **changes):
    return server.ok("PUT", f"/brakes/{flow.name}", changes)


def test_a_cancel_ends_a_flow_that_multiplies_and_all_that_it_did_is_undone(server, service):
    run = multiplying(server, service, compensationCatcherId="undo").fire()
    eventually(lambda: len(service.calls) >= 20)
    run.cancel().reaches("CANCELLED", 120)
    assert sorted(item.body for item in service.to("/undo")) == sorted(item.body for item in service.to("/visit"))


def test_a_pause_holds_a_flow_that_multiplies(server, service):
    flow = multiplying(server, service)
    brake(server, flow, maxConcurrentRuns=1)
    run = flow.fire()
    eventually(lambda: len(service.calls) >= 4)
    brake(server, flow, maxConcurrentRuns=1, paused=True)
    # Every run that has made its call has two children, and those that have not made theirs wait.
    eventually(lambda: server.ok("GET", f"/brakes/{flow.name}")["waiting"] == len(service.to("/visit")) + 1, 90)
    run.cancel().reaches("CANCELLED", 120)


def test_a_limit_counts_the_passes_of_anothers_loop(server, service):
    at_once, seen = threading.Semaphore(1), []

    def visit(_):
        seen.append(is_alone := at_once.acquire(blocking=False))
        eventually(lambda: len(seen) > 1 or server.ok("GET", f"/brakes/{child.name}")["waiting"] == 2)
        at_once.release(is_alone)
        return 200

    service.on("/visit", visit)
    child = server.publish(document(post(service, "visit"), variables=[N]))
    brake(server, child, maxConcurrentRuns=1)
    flow = server.publish(document(parallel(child.name, "api_trigger/main"), variables=ITEMS))
    assert (flow.call(items=[1, 2, 3]), seen) == ({"out": [1, 2, 3]}, [True] * 3)


def test_a_pause_reaches_a_loop_under_way_but_not_a_caller_who_waits(engine, service):
    gate = service.hold("/visit")
    child = engine.publish(document(post(service, "visit"), variables=[N]))
    flow = engine.publish(document(for_each(child.name, "api_trigger/main"), variables=ITEMS))
    run = flow.fire(items=[1, 2])
    eventually(lambda: service.calls)
    brake(engine, child, paused=True)
    gate.set()
    eventually(lambda: engine.ok("GET", f"/brakes/{child.name}")["waiting"] == 1)
    assert (flow.call(items=[3]), len(service.calls)) == ({"out": [3]}, 2)
    brake(engine, child, paused=False)
    assert run.reaches("SUCCEEDED").outputs == {"out": [1, 2]}


def test_a_flow_that_calls_itself_does_not_wait_for_its_own_turn(server):
    name = unique()
    flow = server.publish(document(plus("add", "n", then=[when("$n$ < 3", "call")]), call(name), variables=[N]), name)
    brake(server, flow, maxConcurrentRuns=1)
    assert flow.call(n=0) == {"n": 3}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("strict"), max_descendants=10) as started:
        yield started


def test_waited_for_descendants_have_a_limit(strict, service):
    assert "more executions than the limit of 10" in multiplying(strict, service).failure()
    assert len(service.calls) <= 13


def test_so_do_those_that_nobody_waits_for(strict, service):
    flow = multiplying(strict, service, "ASYNC")
    flow.fire()

    def states():
        listed = strict.ok("GET", f"/v1/projects/p/locations/l/integrations/{flow.name}/executions")["executions"]
        return [item["executionDetails"]["state"] for item in listed]

    eventually(lambda: len(now := states()) == 13 and set(now) == {"SUCCEEDED", "FAILED"})
    assert len(service.calls) == 13


HICCUPS = """
import headrace
from headrace.temporal.executions import Executions
from headrace.temporal.faults import NoAnswerError

start, seen = Executions.start, set()

async def second_time_lucky(self, run, *more):
    if run.async_depth and run.execution_id not in seen:
        seen.add(run.execution_id)
        raise NoAnswerError("a hiccup")
    return await start(self, run, *more)

Executions.start = second_time_lucky

@headrace.task
def unused() -> None: ...
"""


@pytest.mark.slow
def test_a_start_that_is_tried_again_counts_once(tmp_path, service):
    (tmp_path / "hiccups.py").write_text(HICCUPS)
    with Server(tmp_path, "--tasks=hiccups", max_descendants=4) as server:
        multiplying(server, service, "ASYNC").fire()
        eventually(lambda: len(service.calls) == 7)
        assert server.log.count("a hiccup") == 6
