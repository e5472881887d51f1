"""Reviving must neither repeat finished work nor skip any."""

import time

from tests.support.documents import document, post, var
from tests.support.outbox import EVENTS, events_of, failed_events, post_event, reporting
from tests.support.server import V1, Execution, unique
from tests.support.stubs import Answer
from tests.support.waiting import eventually


def revive(server, event):
    server.ok("PATCH", f"{EVENTS}/{event['id']}", {"remainingRetries": 1})


def after(seconds, status):
    """A slow service's answer."""
    return lambda _: time.sleep(seconds) or Answer(status)


def numbered(service, *paths):
    calls = [post(service, str(n), str(n + 1) if n < len(paths) else None) for n in range(1, len(paths) + 1)]
    for call, path in zip(calls, paths, strict=True):
        call["parameters"]["url"] = f"{service.url}/{path}"
    return document(*calls)


def test_a_renumbered_task_does_not_pass_for_finished(server, service):
    service.on("/second", Answer(500))
    flow = server.publish(numbered(service, "first", "second"))
    flow.fire()
    (event,) = failed_events(server, flow.name)
    server.publish(numbered(service, "new", "first", "second"), flow.name)
    revive(server, event)
    eventually(lambda: "renumbered" in events_of(server, flow.name)[0]["error"]["message"])
    assert [call.path for call in service.calls] == ["/first", "/second"]


def test_a_replay_that_succeeds_settles_the_event(server, service):
    service.on("/ran", Answer(500), Answer(200))
    flow = server.publish(reporting(service))
    run = flow.fire(label="x")
    failed_events(server, flow.name)
    run.reaches("FAILED")
    Execution(server, server.ok("POST", f"{run.path}:replay", {})["executionId"]).reaches("SUCCEEDED")
    assert events_of(server, flow.name) == []


def test_a_failed_test_run_leaves_no_event(server, service):
    service.on("/ran", Answer(500))
    body = {"integrationVersion": reporting(service), "asyncExecution": True, "inputParameters": {"label": "x"}}
    name = unique()
    Execution(server, server.ok("POST", f"{V1}/integrations/{name}:test", body)["executionId"]).reaches("FAILED")
    assert events_of(server, name) == []


def test_a_revived_run_may_outlast_its_keepers_wait(server, service):
    service.on("/ran", Answer(500), after(5, 200))
    flow = server.publish(reporting(service))
    flow.fire(label="x")
    revive(server, *failed_events(server, flow.name))
    eventually(lambda: not events_of(server, flow.name))
    assert len(service.calls) == 2


def test_a_task_that_could_not_start_holds_its_group_until_its_run_succeeds(server, service):
    gone, other, key = server.publish(reporting(service)).name, server.publish(reporting(service)).name, unique()
    server.ok("PUT", f"/scheduled-groups/{key}", {"onFailure": "hold"})
    for order, name in enumerate((gone, other)):
        task = {"name": name, "groupKey": key, "order": order, "parameters": {"label": str(order)}}
        server.ok("POST", "/scheduled-tasks", {**task, "trigger": {"delay": "5s"}})
    server.ok("DELETE", f"{V1}/integrations/{gone}")
    (event,) = failed_events(server, gone)
    service.on("/ran", after(1, 500), Answer(200))
    server.publish(reporting(service), gone)
    revive(server, event)
    eventually(lambda: service.calls and failed_events(server, gone))
    revive(server, event)
    eventually(lambda: len(service.calls) == 3)
    assert [call.body for call in service.calls] == ["0", "0", "1"]


def test_a_task_that_is_put_again_after_deletion_runs_again(server, service):
    path = "/scheduled-tasks/0b0e9f0e-5a0c-4c1b-9d53-3f4f7f0c2a11"
    task = {"name": server.publish(reporting(service)).name, "groupKey": unique(), "parameters": {"label": "x"}}
    for _ in range(2):
        server.ok("PUT", path, {**task, "trigger": {"triggerTime": "2020-01-01T00:00:00Z"}})
        eventually(lambda: server.ok("GET", path)["state"] == "DONE")
        server.ok("DELETE", path)
    assert len(service.calls) == 2


def test_a_route_refuses_the_parameters_that_it_would_ignore(server):
    post_event(server, name := unique())
    failed_events(server, name)
    for ignored in ("preview=true", "retries=3"):
        assert server.http.post(f"{EVENTS}/delete-failed-events?integration={name}&{ignored}").status_code == 400
    assert len(events_of(server, name)) == 1


def test_masked_values_stay_masked_in_events_and_scheduled_tasks(server, service):
    variables = [var("word", "STRING", "IN", masked=True), var("pin", "INT", "IN", masked=True)]
    post_event(server, name := unique(), word="SECRET-WORD", pin="SECRET-PIN")
    (event,) = failed_events(server, name)
    server.publish(document(post(service, "ran"), variables=variables, enableVariableMasking=True), name)
    revive(server, event)
    eventually(lambda: "input pin" in events_of(server, name)[0]["error"]["message"])
    task = {"name": name, "groupKey": name, "parameters": {"word": "SECRET-WORD"}, "trigger": {"delay": "1h"}}
    server.ok("POST", "/scheduled-tasks", task)
    shown = [*events_of(server, name), *server.ok("GET", "/scheduled-tasks", params={"groupKey": name})["tasks"]]
    assert [row["parameters"]["word"] for row in shown] == ["Masked String of length 11."] * 2
    assert "SECRET" not in str(shown)
