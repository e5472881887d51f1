"""A crash or a slow store can come between the last steps of a run."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.outbox import EVENTS, events_of, failed_events, reporting
from tests.support.server import Execution
from tests.support.waiting import eventually


@pytest.mark.slow
def test_a_run_reads_as_failed_only_once_it_is_in_the_outbox(server, service):
    service.on("/ran", 500)
    flow = server.publish(reporting(service))
    with closing(sqlite3.connect(server.data / "headrace.db", timeout=30)) as store:
        store.execute("BEGIN IMMEDIATE")  # Nobody else can write.
        run = flow.fire(label="x")
        eventually(lambda: run.tasks == {"ran": "FAILED"})
        assert run.state == "PROCESSING"
    run.reaches("FAILED")
    assert [event["executionId"] for event in events_of(server, flow.name)] == [run.id]


@pytest.mark.slow
def test_the_end_of_a_revived_run_is_noticed_soon_even_without_a_wake_up(server, service):
    service.on("/ran", 500)
    flow = server.publish(reporting(service))
    flow.fire(label="x")
    (event,) = failed_events(server, flow.name)
    service.hold("/ran")
    path = f"{EVENTS}/{event['id']}"
    server.ok("PATCH", path, {"remainingRetries": 1})
    keeper = Execution(server, f"headrace:event:{event['id']}")
    eventually(lambda: len(service.calls) == 2)
    eventually(lambda: any(item.HasField("timer_started_event_attributes") for item in keeper.history().events))
    revived = server.ok("GET", path)["executionId"]
    server.temporal(lambda client: client.get_workflow_handle(revived).terminate())
    eventually(lambda: not server.ok("GET", path)["running"], 90)
