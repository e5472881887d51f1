import json
from itertools import pairwise

import pytest

from tests.support.documents import RESTART, document, mapping, plus, post, retry, task, var
from tests.support.server import Execution
from tests.support.stubs import Answer
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("strategy", "waits", "coefficient"),
    [("FIXED_INTERVAL", [1, 1, 1], 1), ("LINEAR_BACKOFF", [1, 2, 3], 1), ("EXPONENTIAL_BACKOFF", [1, 2, 4], 2)],
)
def test_a_failure_policy_is_the_activitys_retry_policy(engine, service, strategy, waits, coefficient):
    service.on("/a", 503)
    run = engine.publish(document(post(service, "a", **retry(strategy, 3, "200ms")))).fire().reaches("FAILED")
    gaps = [later.time - earlier.time for earlier, later in pairwise(service.calls)]
    assert all(gap >= wait * 0.2 - 0.01 for gap, wait in zip(gaps, waits, strict=True)), gaps
    assert len({call.headers["Idempotency-Key"] for call in service.calls}) == 1
    (scheduled,) = (e for e in run.history().events if e.HasField("activity_task_scheduled_event_attributes"))
    policy = scheduled.activity_task_scheduled_event_attributes.retry_policy
    assert (policy.initial_interval.ToMilliseconds(), policy.backoff_coefficient) == (200, coefficient)
    assert policy.maximum_attempts == 4 + 5
    assert len(run.snapshots[0]["taskExecutionDetails"][0]["taskAttemptStats"]) == 4


def test_a_waiting_retry_shows_in_the_log_with_its_error(engine, service):
    service.on("/a", Answer(503, "x" * 5000))
    run = (
        engine.publish(document(post(service, "a", **retry("FIXED_INTERVAL", 1, "1h")))).fire().reaches("RETRY_ON_HOLD")
    )
    assert run.tasks == {"a": "RETRY_ON_HOLD"}
    assert run.logged["`ErrorInfo`"]["code"] == 503
    assert run.cancel().reaches("CANCELLED").tasks == {"a": "CANCELLED"}


def test_the_policy_is_chosen_again_at_each_failure_and_may_read_variables(engine, service):
    service.on("/a", 429, 429, 404)
    policies = [
        {
            "retryStrategy": "FIXED_INTERVAL",
            "maxRetries": 9,
            "intervalTime": 0,
            "condition": "$`ErrorInfo`.code$ = 429",
        },
        {"retryStrategy": "IGNORE", "condition": "$lenient$"},
    ]
    flow = document(
        post(service, "a", "b", conditionalFailurePolicies={"failurePolicies": policies}),
        post(service, "b", body="$`Task_a_responseStatus`$"),
        variables=[var("lenient", "BOOLEAN", "IN")],
    )
    integration = engine.publish(flow)
    assert integration.fire(lenient=True).reaches("SUCCEEDED").tasks == {"a": "FAILED", "b": "SUCCEED"}
    assert (service.paths, service.calls[-1].body) == (["/a", "/a", "/a", "/b"], "404 Not Found")
    assert "404 Not Found" in integration.failure(lenient=False)


def test_a_data_task_can_be_retried(engine):
    divide = mapping("divide", "n", "n", ("int", "DIVIDE", 0), **retry("FIXED_INTERVAL", 2))
    run = engine.publish(document(divide, variables=[var("n", "INT", default=1)])).fire().reaches("FAILED")
    assert run.snapshots[0]["executionSnapshotMetadata"]["taskAttempt"] == 3


def test_fatal_cancels_running_tasks_and_still_runs_its_catcher(engine, service):
    service.hold("/slow")
    service.on("/fatal", lambda _: eventually(lambda: service.to("/slow")) and 500)
    flow = document(
        *(post(service, "slow", "never"), post(service, "never"), post(service, "caught")),
        post(service, "fatal", errorCatcherId="own", **retry("FATAL")),
        start=["slow", "fatal"],
        catchers={"own": "caught"},
    )
    run = engine.publish(flow).fire().reaches("FAILED")
    assert run.tasks == {"slow": "CANCELLED", "never": "SKIPPED", "fatal": "FATAL", "caught": "SUCCEED"}


def test_a_restart_keeps_the_log_and_answers_the_synchronous_caller(engine, service):
    service.on("/flaky", 503, 503, 200)
    flow = document(
        plus("add", "n", then="flaky"),
        post(service, "flaky", "wait", **retry(RESTART, 5)),
        task("SuspendTask", "wait"),
        variables=[var("n", "INT", "IN_OUT")],
    )
    reply = engine.publish(flow).post({"n": 1}, wait=True).json()
    assert (reply["state"], reply["outputs"]) == ("SUSPENDED", {"n": 2})
    assert len({call.headers["Idempotency-Key"] for call in service.calls}) == 3
    run = Execution(engine, reply["executionId"]).decide("wait").reaches("SUCCEEDED")
    assert [shot["executionSnapshotMetadata"]["executionAttempt"] for shot in run.snapshots] == [1] * 3 + [2] * 3 + [
        3
    ] * 3


def test_cancelling_during_a_restarts_wait_ends_the_run(engine, service):
    service.on("/a", 503)
    run = engine.publish(document(post(service, "a", **retry(RESTART, 5, "1h")))).fire().reaches("RETRY_ON_HOLD")
    run.cancel().reaches("CANCELLED")
    assert service.paths == ["/a"]


def test_a_shared_catcher_runs_for_each_failure_with_its_own_error_and_key(engine, service):
    service.on("/a", 418)
    service.on("/b", 502)
    flow = document(
        *(post(service, name, errorCatcherId="shared") for name in "ab"),
        post(service, "caught", body="$`ErrorInfo`$"),
        start=["a", "b"],
        catchers={"shared": "caught"},
    )
    engine.publish(flow).fire().reaches("FAILED")
    assert sorted(json.loads(call.body)["code"] for call in service.to("/caught")) == [418, 502]
    assert len({call.headers["Idempotency-Key"] for call in service.to("/caught")}) == 2


def test_a_failure_in_a_catcher_is_not_caught_and_the_first_error_stands(engine, service):
    service.on("/a", Answer(500, "first"))
    service.on("/own", Answer(500, "second"))
    flow = document(
        *(post(service, "a", errorCatcherId="own"), post(service, "own"), post(service, "general")),
        catchers={"own": "own", "all": "general"},
        on_error="all",
    )
    assert "500 Internal Server Error: first" in engine.publish(flow).failure()
    assert service.paths == ["/a", "/own"]


def saga(service, *last, **fields):
    return document(
        post(service, "reserve", "charge", compensationCatcherId="release"),
        post(service, "charge", [item["taskId"] for item in last[:1]], compensationCatcherId="refund", **fields),
        *(*last, post(service, "release"), post(service, "refund"), post(service, "caught")),
        catchers={"release": "release", "refund": "refund", "all": "caught"},
        on_error="all",
    )


def test_compensation_follows_the_catcher_in_reverse_and_survives_a_failure(engine, service):
    service.on("/ship", 500)
    service.on("/refund", 500)
    run = engine.publish(saga(service, post(service, "ship"))).fire().reaches("FAILED")
    assert service.paths == ["/reserve", "/charge", "/ship", "/caught", "/refund", "/release"]
    assert (run.tasks["refund"], run.tasks["release"]) == ("FAILED", "SUCCEED")
    assert "task ship" in run.outputs["ErrorInfo"]["message"]


def test_an_effect_that_completes_after_a_cancel_is_undone_too(engine, service):
    charging = service.hold("/charge")
    run = engine.publish(saga(service, post(service, "ship"))).fire()
    eventually(lambda: service.to("/charge"))
    run.cancel()
    eventually(lambda: run.tasks["ship"] == "SKIPPED")
    charging.set()
    run.reaches("CANCELLED")
    assert service.paths == ["/reserve", "/charge", "/refund", "/release"]


def test_a_task_that_suspended_after_its_effect_is_undone(engine, service):
    run = engine.publish(saga(service, successPolicy={"finalState": "SUSPENDED"})).fire().reaches("SUSPENDED")
    run.cancel().reaches("CANCELLED")
    assert service.paths == ["/reserve", "/charge", "/refund", "/release"]
    assert [item["state"] for item in run.suspensions] == ["REJECTED"]


def test_a_synchronous_run_past_its_deadline_is_cancelled_without_a_catcher(engine, service):
    service.hold("/ship")
    reply = engine.publish(saga(service, post(service, "ship"))).post(headers={"X-Server-Timeout": "4"}, wait=True)
    assert (reply.status_code, reply.json()["error"]["status"]) == (504, "DEADLINE_EXCEEDED")
    assert Execution(engine, reply.json()["executionId"]).state == "CANCELLED"
    assert service.paths == ["/reserve", "/charge", "/ship", "/refund", "/release"]


def test_a_run_terminated_from_temporal_reads_as_cancelled(engine, service):
    run = engine.publish(document(task("SuspendTask", "wait", "a"), post(service, "a"))).fire().reaches("SUSPENDED")
    engine.temporal(lambda client: client.get_workflow_handle(run.id).terminate())
    assert (run.state, run.tasks) == ("CANCELLED", {"wait": "CANCELLED", "a": "SKIPPED"})


def test_a_caller_is_answered_soon_after_the_deadline_while_the_run_still_undoes_its_work(engine, service):
    service.on("/ship", 500)
    refunding = service.hold("/refund")
    reply = engine.publish(saga(service, post(service, "ship"))).post(headers={"X-Server-Timeout": "5"}, wait=True)
    assert reply.status_code == 504
    refunding.set()
    run = Execution(engine, reply.json()["error"]["message"].split()[1]).reaches("FAILED")
    assert "task ship" in run.outputs["ErrorInfo"]["message"]
