"""One failure has one successor at a time, be that a replay or a revival."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.calls import FROM_FAILURE, replay
from tests.support.documents import document, post, task, when
from tests.support.outbox import EVENTS, events_of, failed_events, reporting
from tests.support.server import Execution, unique
from tests.support.waiting import eventually

REVIVE = {"remainingRetries": 1}


def failed(server, service, flow=None):
    flow = server.publish(flow or reporting(service))
    run = flow.fire(label="x").reaches("FAILED")
    return flow, run, f"{EVENTS}/{failed_events(server, flow.name)[0]['id']}"


def test_what_was_finished_since_is_not_resumed_again(server, service):
    service.on("/ran", 500, 200)
    _, run, _ = failed(server, service)
    mended = replay(run, **FROM_FAILURE).reaches("SUCCEEDED")
    refusal = server.http.post(f"{run.path}:replay", json=FROM_FAILURE)
    assert (refusal.status_code, mended.id in refusal.text, len(service.calls)) == (409, True, 2)
    replay(run).reaches("SUCCEEDED")  # From the beginning, as for any run that succeeded.


def test_while_a_replay_runs_it_is_named_to_other_replays_and_to_a_revival(server, service):
    service.on("/ran", 500)
    flow, run, event = failed(server, service)
    gate = service.hold("/ran")
    running = replay(run, **FROM_FAILURE)
    refusals = [server.http.post(f"{run.path}:replay", json=body) for body in ({}, FROM_FAILURE)]
    refusals += [server.http.patch(event, json=REVIVE), server.http.delete(event)]
    assert [(item.status_code, running.id in item.text) for item in refusals] == [(409, True)] * 4
    gate.set()
    running.reaches("SUCCEEDED")
    assert events_of(server, flow.name) == []


def test_replays_and_a_revival_that_race_make_one_call(server, service):
    service.on("/ran", 500, 200)
    flow, run, event = failed(server, service)
    attempts = [lambda: server.http.patch(event, json=REVIVE)]
    attempts += [lambda: server.http.post(f"{run.path}:replay", json=FROM_FAILURE)] * 7
    with ThreadPoolExecutor(8) as pool:
        _, *statuses = pool.map(lambda attempt: attempt().status_code, attempts)
    eventually(lambda: not events_of(server, flow.name))
    assert (statuses.count(409) >= 6, len(service.calls)) == (True, 2)


def test_the_first_failure_stands_for_the_latest(server, service):
    service.on("/a", 500, 200)
    service.on("/b", 500, 500, 200)
    flow, run, event = failed(server, service, document(post(service, "a", "b"), post(service, "b")))
    again = replay(run, **FROM_FAILURE).reaches("FAILED")
    assert [item["executionId"] for item in events_of(server, flow.name)] == [again.id]
    server.ok("PATCH", event, REVIVE)
    eventually(lambda: len(server.ok("GET", event)["attempts"]) == 3)
    Execution(server, server.ok("GET", event)["executionId"]).reaches("FAILED")
    replay(run, **FROM_FAILURE).reaches("SUCCEEDED")
    assert (service.paths, events_of(server, flow.name)) == (["/a", "/a", "/b", "/b", "/b"], [])


def test_a_group_is_held_until_a_replay_succeeds(server, service):
    service.on("/ran", 500, 500, 200)
    flow, key = server.publish(reporting(service)), unique()
    server.ok("PUT", f"/scheduled-groups/{key}", {"onFailure": "hold"})
    for order in range(2):
        scheduled = {"name": flow.name, "groupKey": key, "order": order, "parameters": {"label": str(order)}}
        server.ok("POST", "/scheduled-tasks", {**scheduled, "trigger": {"triggerTime": "2020-01-01T00:00:00Z"}})
    (event,) = failed_events(server, flow.name)
    run = Execution(server, event["executionId"]).reaches("FAILED")
    replay(run, **FROM_FAILURE).reaches("FAILED")
    eventually(lambda: server.ok("GET", f"/scheduled-groups/{key}")["heldByEvents"] == [event["id"]])
    replay(run, **FROM_FAILURE)
    eventually(lambda: len(service.calls) == 4)
    assert [call.body for call in service.calls] == ["0", "0", "0", "1"]


def test_a_final_answer_stays_out_of_the_outbox_and_settles_an_event(server, service):
    service.on("/ran", 500, 200)
    answer = task("ReturnTask", "answer", parameters={"httpErrorCode": 404, "final": True})
    flow, run, _ = failed(server, service, document(post(service, "ran", [when("", "answer")]), answer))
    assert replay(run, **FROM_FAILURE).reaches("FAILED").outputs["ErrorInfo"]["code"] == 404
    flow.fire().reaches("FAILED")
    assert events_of(server, flow.name) == []
