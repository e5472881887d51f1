"""`executionStrategy: WAIT`, timers in sub-integrations, and what a cancel keeps."""

from subprocess import PIPE, Popen

import pytest

from tests.support.calls import ITEMS, N, call, for_each, parallel
from tests.support.documents import document, plus, post, private, retry, task, var
from tests.support.outbox import events_of, failed_events
from tests.support.server import HEADRACE, Execution, environment
from tests.support.waiting import eventually

WAIT = {"executionStrategy": "WAIT"}
FAILURE_POLICY = {"failurePolicy": {"retryStrategy": "FIXED_INTERVAL", "maxRetries": 1, "intervalTime": "20ms"}}


def timer(length, then=()):
    return task("TimerTask", "timer", then, {"maxSuspensionTime": length})


def entry_of(run, task_id):
    (found,) = (item for item in run.server.ok("GET", f"/executions/{run.id}")["entries"] if item["task"] == task_id)
    return found


def test_a_loop_waits_for_each_decision_and_its_caller_is_answered_at_the_first(engine, service):
    body = [task("SuspendTask", "wait", "visit"), post(service, "visit", body="$n$ $`ExecutionMode`$")]
    flow = document(for_each(**WAIT), *body, triggers=[private("each", "wait")], variables=ITEMS)
    answer = engine.publish(flow).post({"items": [1, 2]}, wait=True).json()
    run = Execution(engine, answer["executionId"])
    assert (answer["state"], service.calls) == ("SUSPENDED", [])
    for index in range(2):
        eventually(lambda: len(run.children) > index)  # noqa: B023
        assert len(service.calls) == index
        run.reaches("SUSPENDED").children[index].decide("wait")
    assert run.reaches("SUCCEEDED").outputs == {"out": [1, 2]}
    assert ([item.body for item in service.calls], len(run.children)) == (["1 ASYNC", "2 ASYNC"], 2)


def test_a_pause_reaches_every_caller_and_so_does_the_result(engine):
    inner = engine.publish(document(task("SuspendTask", "wait", "add"), plus("add", "n"), variables=[N]))
    middle = engine.publish(document(call(inner.name, **WAIT), variables=[N]))
    outer = engine.publish(document(parallel(middle.name, "api_trigger/main", **WAIT), variables=ITEMS))
    run = outer.fire(items=[1, 2]).reaches("SUSPENDED")
    for child in eventually(lambda: len(found := run.children) == 2 and found):
        child.children[0].decide("wait")
    assert run.reaches("SUCCEEDED").outputs == {"out": [2, 3]}


def test_a_cancel_reaches_a_pass_that_has_paused(engine, service):
    tasks = [post(service, "do", "timer", compensationCatcherId="undo"), timer("1h"), post(service, "undo")]
    child = engine.publish(document(*tasks, catchers={"undo": "undo"}))
    run = engine.publish(document(for_each(child.name, "api_trigger/main", **WAIT), variables=ITEMS)).fire(items=[1, 2])
    run.reaches("SUSPENDED").cancel().reaches("CANCELLED")
    assert (service.paths, [item.state for item in run.children]) == (["/do", "/undo"], ["CANCELLED"])


def test_the_callee_has_the_callers_policies_and_leaves_its_failure_to_the_caller(server, service):
    service.on("/visit", 500)
    child = server.publish(document(post(service, "visit", **FAILURE_POLICY)))
    caller = server.publish(document(call(child.name, **WAIT), variables=[N]))
    caller.failure()
    assert len(service.calls) == 1
    caller.fire().reaches("FAILED")
    assert (len(service.calls), len(failed_events(server, caller.name)), events_of(server, child.name)) == (3, 1, [])


@pytest.mark.parametrize("length", ["300ms", "$length$"])
def test_a_short_timer_works_in_a_private_flow(engine, service, length):
    variables = [*ITEMS, var("length", "STRING", default="300ms")]
    body = [timer(length, "visit"), post(service, "visit")]
    flow = engine.publish(document(for_each(), *body, triggers=[private("each", "timer")], variables=variables))
    assert (flow.warnings, flow.call(items=[1, 2]), len(service.calls)) == ([], {"out": [1, 2]}, 2)


def test_a_synchronous_call_of_what_pauses_is_pointed_out_before_and_after(server, service):
    child = server.publish(document(timer("60s", "visit"), post(service, "visit", **FAILURE_POLICY), variables=[N]))
    caller = server.publish(document(for_each(child.name, "api_trigger/main"), variables=ITEMS))
    (warning,) = caller.warnings
    assert "task timer (Timer)" in warning
    assert "WAIT" in warning
    run = caller.fire(items=[1, 2]).reaches("SUCCEEDED")
    assert "It went on without 2 of its sub-integrations" in entry_of(run, "loop")["lines"][0]


def test_a_policy_of_another_integration_that_sync_leaves_out_is_pointed_out(server, service):
    child = server.publish(document(post(service, "visit", **FAILURE_POLICY)))
    (warning,) = server.publish(document(call(child.name), variables=[N])).warnings
    assert "failurePolicy" in warning
    assert server.publish(document(call(child.name, **WAIT), variables=[N])).warnings == []


@pytest.mark.parametrize("undo", [{}, {"compensationCatcherId": "undo"}], ids=["plain", "undoable"])
def test_a_cancel_keeps_the_failed_attempts(engine, service, undo):
    service.on("/charge", 503)
    charge = post(service, "charge", **retry("FIXED_INTERVAL", 5, "1h"), **undo)
    run = engine.publish(document(charge, post(service, "undo"), catchers={"undo": "undo"})).fire()
    run.reaches("RETRY_ON_HOLD").cancel().reaches("CANCELLED")
    (attempt,) = entry_of(run, "charge")["tries"]["latest"]
    assert attempt["error"]["code"] == 503


@pytest.mark.parametrize("retries", [0, 3])
def test_a_cancel_shows_the_attempt_under_way(engine, service, retries):
    service.hold("/charge")
    run = engine.publish(document(post(service, "charge", **retry("FIXED_INTERVAL", retries)))).fire()
    eventually(lambda: service.calls)
    entry = entry_of(run.cancel().reaches("CANCELLED"), "charge")
    assert (entry["tries"]["count"], "may have had its effect" in entry["lines"][0]) == (1, True)


def test_the_callers_page_and_progress_show_what_its_callee_waits_for(server):
    inner = server.publish(document(task("SuspendTask", "wait"), variables=[N]))
    run = server.publish(document(call(inner.name, **WAIT), variables=[N])).fire(n=1).reaches("SUSPENDED")
    (pending,) = server.ok("GET", f"/executions/{run.children[0].id}")["suspensions"]
    assert f'id="suspension-{pending["id"]}"' in server.http.get(f"/console/executions/{run.id}").text
    follow = [HEADRACE, "executions", "show", "--follow", run.id]
    with Popen(follow, env=environment(url=server.url), stdout=PIPE, stderr=PIPE, text=True) as following:
        try:
            assert any(f"suspensions approve {pending['id']}" in line for line in following.stderr)
        finally:
            run.children[0].decide("wait")
        following.communicate()
