"""Suspensions, timers, deadlines, delays and brakes."""

from datetime import UTC, datetime, timedelta

from tests.support.documents import RESTART, document, post, retry, task, var
from tests.support.server import V1, Execution
from tests.support.waiting import eventually
from tests.upgrade.scenarios.steps import answered, failing

_DECISION = [var("`Task_wait_isApproved`", "BOOLEAN", "OUT"), var("`Task_wait_suspensionResult`", "STRING", "OUT")]


def _signal(run, *arguments):
    run.server.temporal(lambda client: client.get_workflow_handle(run.id).signal("resolve_suspension", args=arguments))


def decisions(server, stub):
    after = post(stub, "after", body="$`ExecutionMode`$")
    flow = server.publish(document(task("SuspensionTask", "wait", "after"), after, variables=_DECISION), "decided")
    assert list(answered(flow).decide("wait").reaches("SUCCEEDED").outputs.values()) == [True, "Resolved"]
    assert list(answered(flow).decide("wait", "REJECTED").reaches("SUCCEEDED").outputs.values()) == [False, "Rejected"]


def two_suspensions_and_signals_that_are_ignored(server, stub):
    flow = document(
        task("SuspendTask", "one"), task("SuspendTask", "two"), post(stub, "free"), start=["one", "two", "free"]
    )
    run = server.publish(flow, "signalled").fire().reaches("SUSPENDED")
    _signal(run, "text")
    _signal(run, {"state": "LIFTED"})
    _signal(run, {"taskId": "other", "state": "LIFTED"})
    _signal(run, {"taskId": "two", "state": "REJECTED", "result": "too dear"})
    _signal(run, {"taskId": "two", "state": "LIFTED"})
    _signal(run, {"state": "LIFTED"})
    run.reaches("SUCCEEDED")


def expiry(server, stub):
    def expiring(name, kind, expiration, **fields):
        given = {"suspensionExpiration": {"expireAfterMs": 100, **expiration}}
        if kind == "SuspensionTask":
            given["notifications"] = "desk@example.com"
        flow = document(task(kind, "wait", parameters=given, **fields), variables=_DECISION)
        return server.publish(flow, f"expiry-{name}").fire().reaches("SUCCEEDED").outputs["`Task_wait_isApproved`"]

    assert expiring("lifts", "SuspensionTask", {"liftWhenExpired": True})
    assert not expiring("after-reminders", "SuspensionTask", {"expireAfterMs": 3_000, "remindAfterMs": 1_000})
    assert not expiring("after-work", "FieldMappingTask", {}, successPolicy={"finalState": "SUSPENDED"})


def a_suspension_that_is_withdrawn(server, stub):
    expiration = {"remindAfterMs": "1d"}
    ask = task(
        "SuspensionTask", "ask", parameters={"notifications": "desk@example.com", "suspensionExpiration": expiration}
    )
    gate = stub.hold("/fatal", 500)
    run = server.publish(
        document(ask, post(stub, "fatal", **retry("FATAL")), start=["ask", "fatal"]), "withdrawn"
    ).fire()
    eventually(lambda: "Remind of" in str(run.history().events))
    gate.set()
    run.reaches("FAILED")


def a_pause_that_comes_too_late(server, stub):
    flow = document(task("ReturnTask", "stop"), task("SuspendTask", "wait"), start=["stop", "wait"])
    assert answered(server.publish(flow, "pause-halted")).tasks["wait"] == "CANCELLED"


def timers(server, stub):
    timer = task("TimerTask", "timer", "after", {"maxSuspensionTime": "$seconds$"})
    flow = server.publish(document(timer, post(stub, "after"), variables=[var("seconds", "DOUBLE", "IN")]), "timer")
    flow.call(seconds=0)
    flow.call(seconds=0.2)
    answered(flow, seconds=60).reaches("SUSPENDED").cancel().reaches("CANCELLED")
    flow.fire(seconds=86_400).reaches("SUSPENDED")  # Its history is kept unfinished.


def deadlines(server, stub):
    flows = {
        "timer": document(task("TimerTask", "timer", parameters={"maxSuspensionTime": "59s"})),
        "restart": document(failing(stub, "broken", **retry(RESTART, 1, "1h"))),
    }
    for name, flow in flows.items():
        reply = server.publish(flow, f"deadline-in-{name}").post(headers={"X-Server-Timeout": "2"}, wait=True)
        assert reply.status_code == 504


def a_cancel_before_the_start(server, stub):
    flow = server.publish(document(post(stub, "never")), "not-begun")
    later = {"triggerId": "api_trigger/main", "scheduleTime": (datetime.now(UTC) + timedelta(days=1)).isoformat()}
    for _ in range(2):  # The first one's history is kept unfinished.
        (identifier,) = server.ok("POST", f"{V1}/integrations/not-begun:schedule", later)["executionInfoIds"]
        run = Execution(server, identifier)
        run.get()
    server.ok("POST", f"{run.path}:cancel", {"cancelReason": "not needed"})
    run.reaches("CANCELLED")

    server.ok("PUT", "/brakes/not-begun", {"paused": True})
    run = flow.fire()
    eventually(lambda: server.ok("GET", "/brakes/not-begun")["waiting"])
    run.cancel().reaches("CANCELLED")


def a_limit_on_runs(server, stub):
    gate = stub.hold("/slow")
    flow = server.publish(document(post(stub, "slow")), "limited")
    server.ok("PUT", "/brakes/limited", {"maxConcurrentRuns": 1})
    runs = [flow.fire(), flow.fire()]
    eventually(lambda: server.ok("GET", "/brakes/limited")["waiting"])
    gate.set()
    for run in runs:
        run.reaches("SUCCEEDED")
