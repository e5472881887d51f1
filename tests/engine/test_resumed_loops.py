"""A replay or a revival goes on at the passes that did not finish."""

import pytest

from tests.support.calls import FROM_FAILURE, ITEMS, N, call, for_each, parallel, replay
from tests.support.documents import document, plus, post, private, retry, task, var
from tests.support.outbox import EVENTS, events_of, failed_events
from tests.support.waiting import eventually


def fail_once(service, path, body):
    service.on(path, lambda given: 503 if given.body == body and bodies(service, path).count(body) == 1 else 200)


def bodies(service, path):
    return [item.body for item in service.to(path)]


def keys(service, path):
    return {item.headers["Idempotency-Key"] for item in service.to(path)}


def charging(service):
    return [post(service, "reserve", "charge", "$n$"), post(service, "charge", "add", "$n$"), plus("add", "n", 10)]


@pytest.mark.parametrize("shape", ["private", "another integration", "one that can pause"])
def test_a_replay_goes_on_within_the_failed_pass(engine, service, shape):
    fail_once(service, "/charge", "3")
    if shape == "private":
        flow = document(for_each(), *charging(service), triggers=[private("each", "reserve")], variables=ITEMS)
    else:
        reserve, charge, add = charging(service)
        if shape == "one that can pause":
            add["nextTasks"] = [{"taskId": "wait", "condition": "$n$ < 0"}]
        child = engine.publish(document(reserve, charge, add, task("SuspendTask", "wait"), variables=[N]))
        flow = document(for_each(child.name, "api_trigger/main"), variables=ITEMS)
    failed = engine.publish(flow).fire(items=[1, 2, 3, 4]).reaches("FAILED")
    if shape != "private":
        assert engine.http.post(f"{failed.children[-1].path}:replay", json=FROM_FAILURE).status_code == 409
    mended = replay(failed, **FROM_FAILURE).reaches("SUCCEEDED")
    assert (mended.outputs["out"], bodies(service, "/reserve")) == ([11, 12, 13, 14], ["1", "2", "3", "4"])
    assert (bodies(service, "/charge"), len(keys(service, "/charge"))) == (["1", "2", "3", "3", "4"], 4)
    assert mended.logged["`Task_loop_loopMetadata`"]["current_iteration_count"] == 4


@pytest.mark.parametrize("is_private", [True, False])
def test_parallel_passes_that_were_stopped_keep_their_work_and_their_keys(engine, service, is_private):
    def charge(given):
        if len(bodies(service, "/charge")) > 3 or given.body == "3":
            return 200
        eventually(lambda: len(service.to("/charge")) >= 3)
        return 503 if given.body == "1" else eventually(lambda: len(service.to("/charge")) > 3) and 200

    service.on("/charge", charge)
    if is_private:
        loop, rest = parallel(maxParallelScatters=3), {"triggers": [private("each", "reserve")]}
        flow = document(loop, *charging(service), variables=ITEMS, **rest)
    else:
        child = engine.publish(document(*charging(service), variables=[N]))
        flow = document(parallel(child.name, "api_trigger/main", maxParallelScatters=3), variables=ITEMS)
    integration = engine.publish(flow)
    integration.fire(items=[1, 2, 3, 4]).reaches("FAILED")
    (event,) = failed_events(engine, integration.name)
    engine.ok("PATCH", f"{EVENTS}/{event['id']}", {"remainingRetries": 1})
    eventually(lambda: not events_of(engine, integration.name))
    assert (sorted(bodies(service, "/reserve")), len(keys(service, "/charge"))) == (["1", "2", "3", "4"], 4)


def test_a_while_loop_goes_on_with_what_it_had_overridden(server, service):
    fail_once(service, "/charge", "20")
    maps = {"requestParameterMapping": {"n": "n"}, "overrideParameterMapping": {"n": "n"}}
    given = {"triggerId": "private_trigger/each", "whileCondition": "$n$ < 40", **maps}
    loop = task("SubWorkflowWhileLoopV2Task", "loop", (), given)
    flow = document(loop, *charging(service), triggers=[private("each", "reserve")], variables=[N])
    mended = replay(server.publish(flow).fire(n=0).reaches("FAILED"), **FROM_FAILURE).reaches("SUCCEEDED")
    assert (mended.outputs["n"], bodies(service, "/reserve")) == (40, ["0", "10", "20", "30"])


def test_a_called_integration_goes_on_in_its_own_loop_and_not_by_itself(server, service):
    fail_once(service, "/charge", "2")
    variables = [var("items", "INT_ARRAY", "IN", [1, 2, 3]), *ITEMS[1:]]
    child = document(for_each(), *charging(service), triggers=[private("each", "reserve")], variables=variables)
    failed = server.publish(document(call(server.publish(child).name), variables=[N])).fire().reaches("FAILED")
    refusal = server.http.post(f"{failed.children[0].path}:replay", json=FROM_FAILURE)
    assert (refusal.status_code, f"replay {failed.id}" in refusal.text) == (409, True)
    replay(failed, **FROM_FAILURE).reaches("SUCCEEDED")
    assert bodies(service, "/reserve") == ["1", "2", "3"]


def test_a_cancelled_loop_shows_the_call_under_way_and_goes_on_from_it(server, service):
    gate = service.hold("/charge")
    flow = document(for_each(), *charging(service), triggers=[private("each", "reserve")], variables=ITEMS)
    run = server.publish(flow).fire(items=[1, 2])
    eventually(lambda: service.to("/charge"))
    assert run.cancel().reaches("CANCELLED").tasks["charge"] == "CANCELLED"
    gate.set()
    replay(run, **FROM_FAILURE).reaches("SUCCEEDED")
    assert (bodies(service, "/reserve"), len(keys(service, "/charge"))) == (["1", "2"], 2)


def test_what_the_failed_pass_undid_is_done_again_under_a_new_key(server, service):
    fail_once(service, "/charge", "2")
    reserve, *rest = charging(service)
    flow = document(
        *(for_each(), {**reserve, "compensationCatcherId": "undo"}, *rest, post(service, "release")),
        triggers=[private("each", "reserve")],
        catchers={"undo": "release"},
        variables=ITEMS,
    )
    replay(server.publish(flow).fire(items=[1, 2]).reaches("FAILED"), **FROM_FAILURE).reaches("SUCCEEDED")
    assert (bodies(service, "/reserve"), len(keys(service, "/reserve"))) == (["1", "2", "2"], 3)


def test_a_failure_policy_starts_the_loop_afresh(server, service):
    fail_once(service, "/charge", "2")
    loop = for_each() | retry("FIXED_INTERVAL", 1)
    flow = document(loop, *charging(service), triggers=[private("each", "reserve")], variables=ITEMS)
    assert server.publish(flow).call(items=[1, 2]) == {"out": [11, 12]}
    assert (bodies(service, "/reserve"), len(keys(service, "/reserve"))) == (["1", "2", "1", "2"], 4)


def test_what_one_integration_had_finished_does_not_count_for_another(server, service):
    service.on("/charge", 503)
    first, second = (server.publish(document(*charging(service), variables=[N])) for _ in range(2))
    caller = server.publish(document(call(first.name), variables=[N]))
    failed = caller.fire(n=1).reaches("FAILED")
    server.publish(document(call(second.name), variables=[N]), caller.name)
    error = replay(failed, **FROM_FAILURE).reaches("FAILED").outputs["ErrorInfo"]
    assert f"now calls api_trigger/main of {second.name}" in error["message"]


def test_a_call_that_a_retry_made_up_for_is_not_resumed(server, service):
    fail_once(service, "/charge", "1")
    child = server.publish(document(*charging(service), variables=[N]))
    caller = server.publish(document(call(child.name, fields=retry("FIXED_INTERVAL", 1)), variables=[N]))
    run = caller.fire(n=1).reaches("SUCCEEDED")
    refusal = server.http.post(f"{run.children[0].path}:replay", json=FROM_FAILURE)
    assert (refusal.status_code, run.id in refusal.text, bodies(service, "/charge")) == (409, True, ["1", "1"])
