"""Failure policies, catchers, compensation, and replays from a failure."""

from tests.support.documents import RESTART, document, mapping, plus, post, retry, task, var, when
from tests.support.outbox import EVENTS, events_of, failed_events
from tests.support.waiting import eventually
from tests.upgrade.scenarios.steps import N, answered, failing, has_event, lose_activity, replayed_from_failure


def policies(server, stub):
    for strategy in ("NONE", "IGNORE", "FATAL", "FIXED_INTERVAL", "LINEAR_BACKOFF", "EXPONENTIAL_BACKOFF", RESTART):
        flow = document(failing(stub, "broken", "after", **retry(strategy, 2)), post(stub, "after"))
        run = answered(server.publish(flow, f"policy-{strategy.partition('_')[0].lower()}"))
        assert run.state == ("SUCCEEDED" if strategy == "IGNORE" else "FAILED")


def other_branches_after_a_failure(server, stub):
    for strategy, slow_task in {"NONE": "SUCCEED", "FATAL": "CANCELLED", RESTART: "CANCELLED"}.items():
        stub.forget()
        gate = stub.hold("/slow")
        broken = failing(stub, "broken", after="slow", **retry(strategy, 1, "1h"))
        flow = document(broken, post(stub, "slow", "after"), post(stub, "after"), start=["broken", "slow"])
        run = server.publish(flow, f"beside-{strategy.partition('_')[0].lower()}").fire()
        eventually(lambda run=run: run.tasks.get("broken") in ("FAILED", "FATAL"))
        gate.set()
        eventually(lambda run=run, state=slow_task: run.tasks["slow"] == state)
    run.reaches("RETRY_ON_HOLD").cancel().reaches("CANCELLED")


def policies_by_mode(server, stub):
    modes = {
        "failurePolicy": {"retryStrategy": "FIXED_INTERVAL", "maxRetries": 1, "intervalTime": "30ms"},
        "synchronousCallFailurePolicy": {"retryStrategy": "IGNORE"},
    }
    flow = server.publish(document(failing(stub, "broken", "after", **modes), post(stub, "after")), "policy-by-mode")
    flow.call()
    flow.fire().reaches("FAILED")


def conditional_policies(server, stub):
    def choosing(*policies, default="NONE"):
        fields = {"failurePolicies": list(policies), "defaultFailurePolicy": {"retryStrategy": default}}
        variables = [N, var("word", "STRING", default="one")]
        return document(
            post(stub, "call", "after", conditionalFailurePolicies=fields), post(stub, "after"), variables=variables
        )

    again = {"retryStrategy": "FIXED_INTERVAL", "maxRetries": 3, "intervalTime": "20ms"}
    flow = choosing(
        again | {"condition": "$`ErrorInfo`.code$ = 429"},
        {"retryStrategy": "IGNORE", "condition": "$n$ > 1"},
        {"retryStrategy": "NONE", "condition": "$n$ > 0"},
        default="FATAL",
    )
    stub.on("/call", 429, 404)
    integration = server.publish(flow, "policy-conditional")
    assert [answered(integration, n=n).tasks["call"] for n in (2, 1, 0)] == ["FAILED", "FAILED", "FATAL"]
    server.publish(choosing({"retryStrategy": "IGNORE", "condition": "$n$ < $word$"}), "policy-broken").failure()


def restarts(server, stub):
    """Each task has restarts of its own, and each restart undoes the work before it."""
    stub.on("/first", 503, 200)
    stub.on("/second", 503, 200)
    flow = document(
        post(stub, "do", "first", compensationCatcherId="undo"),
        *(post(stub, "first", "second", **retry(RESTART, 1)), post(stub, "second", **retry(RESTART, 1))),
        *(post(stub, "undo"), post(stub, "caught")),
        catchers={"undo": "undo", "all": "caught"},
        on_error="all",
    )
    server.publish(flow, "restart-twice").call()

    stub.on("/flaky", 503, 200)
    wait = task("SuspendTask", "wait", "flaky", {"maxSuspensionTime": "50ms"})
    flow = document(wait, post(stub, "flaky", **retry(RESTART, 1)))
    answered(server.publish(flow, "restart-after-pause")).reaches("SUCCEEDED")


def catchers(server, stub):
    def caught(name, *tasks, start=(), own="own"):
        flow = document(
            *tasks, post(stub, "general"), start=start, catchers={"own": own, "all": "general"}, on_error="all"
        )
        return answered(server.publish(flow, f"catcher-{name}")).tasks

    def with_catcher(name="a", **fields):
        return failing(stub, name, errorCatcherId="own", **fields)

    own = post(stub, "own", body="$`ErrorInfo`$")
    assert "general" not in caught("own", with_catcher(), own)
    assert "own" not in caught("of-trigger", failing(stub, "a"), failing(stub, "b", after="a"), own, start=["a", "b"])
    assert "own" not in caught("ignored", with_catcher(**retry("IGNORE")), own)
    fatal = failing(stub, "fatal", after="early", **retry("FATAL"))
    assert "general" in caught("fatal", failing(stub, "early"), fatal, own, start=["early", "fatal"])
    for strategy in ("NONE", "FATAL", "IGNORE"):
        inner = failing(stub, "inner", "own", **retry(strategy))
        assert "general" not in caught(f"fails-{strategy.lower()}", with_catcher(), inner, own, own="inner")
    refuse = task("ReturnTask", "refuse", parameters={"httpErrorCode": 404, "errorMessage": "no such order"})
    assert caught("returns", with_catcher(), refuse, own="refuse")["refuse"] == "FAILED"
    stub.forget()
    stub.on("/b", lambda _: eventually(lambda: stub.to("/a")) and 200)
    assert "general" not in caught(
        "not-after-return", failing(stub, "a"), own, post(stub, "b", "refuse"), refuse, start=["a", "b"]
    )


def runs_of_one_catcher_take_turns(server, stub):
    gate = stub.hold("/own")
    broken = [failing(stub, name, errorCatcherId="own") for name in "ab"]
    flow = document(*broken, post(stub, "own", body="$`ErrorInfo`$"), start=["a", "b"], catchers={"own": "own"})
    run = server.publish(flow, "catcher-shared").fire()
    eventually(lambda: run.tasks.get("a") == run.tasks.get("b") == "FAILED")
    gate.set()
    run.reaches("FAILED")


def _saga(stub, *last, **charge):
    return document(
        post(stub, "reserve", "charge", compensationCatcherId="release"),
        post(stub, "charge", [item["taskId"] for item in last[:1]], compensationCatcherId="refund", **charge),
        *(*last, post(stub, "release"), post(stub, "refund"), post(stub, "caught")),
        catchers={"release": "release", "refund": "refund", "all": "caught"},
        on_error="all",
    )


def compensation(server, stub):
    server.publish(_saga(stub), "saga-succeeds").call()
    server.publish(_saga(stub, task("ReturnTask", "refuse")), "saga-returns").failure()
    paused = _saga(stub, successPolicy={"finalState": "SUSPENDED"})
    server.publish(paused, "saga-paused").fire().reaches("SUSPENDED").cancel().reaches("CANCELLED")

    stub.forget()
    stub.on("/refund", 500)
    server.publish(_saga(stub, failing(stub, "ship")), "saga-undo-fails").failure()
    assert stub.paths == ["/reserve", "/charge", "/ship", "/caught", "/refund", "/release"]


def a_return_while_undoing(server, stub):
    steps = [post(stub, "a", "b", compensationCatcherId="a"), post(stub, "b", "ship", compensationCatcherId="b")]
    steps += [failing(stub, "ship"), post(stub, "undo"), task("ReturnTask", "refuse")]
    flow = document(*steps, catchers={"a": "undo", "b": "refuse"})
    assert "task ship" in server.publish(flow, "saga-undo-returns").failure()


def a_cancel_while_undoing(server, stub):
    """A failed run keeps its cause, and one that was to restart does not."""
    for name, fields, end in (("failed", {}, "FAILED"), ("restart", retry(RESTART, 1), "CANCELLED")):
        stub.forget()
        gate = stub.hold("/refund")
        run = server.publish(_saga(stub, failing(stub, "ship", **fields)), f"saga-undoing-{name}").fire()
        eventually(lambda: stub.to("/refund"))
        run.cancel()
        gate.set()
        run.reaches(end)


def a_cancel_while_a_task_that_can_be_undone_runs(server, stub):
    retried = retry("FIXED_INTERVAL", 1, "1h")
    policy = {"retryStrategy": "FIXED_INTERVAL", "maxRetries": 1, "condition": "$`ErrorInfo`.code$ = 503"}
    cases = {
        "done": ({}, 200),
        "retried": (retried, 200),
        "failed": (retried, 500),
        "failed-for-good": ({"conditionalFailurePolicies": {"failurePolicies": [policy]}}, 500),
        "lost": (retried, 200),
    }
    for name, (fields, status) in cases.items():
        stub.forget()
        gate = stub.hold("/charge", status)
        run = server.publish(_saga(stub, post(stub, "ship"), **fields), f"saga-cancelled-{name}").fire()
        eventually(lambda: stub.to("/charge"))
        run.cancel()
        eventually(lambda run=run: run.tasks["ship"] == "SKIPPED")
        if fields:
            eventually(lambda run=run: has_event(run, "activity_task_cancel_requested"))
        if name == "lost":
            lose_activity(run)
            eventually(lambda: len(stub.to("/charge")) == 2)
        gate.set()
        run.reaches("CANCELLED")
        assert bool(stub.to("/refund")) == (status == 200)


def a_lost_worker(server, stub):
    stub.hold("/slow")
    run = server.publish(document(post(stub, "slow")), "lost-worker").fire()
    eventually(lambda: stub.to("/slow"))
    lose_activity(run)
    run.reaches("FAILED")


def replays(server, stub):
    stub.on("/last", 500, 500, 200)
    flow = document(
        failing(stub, "ignored", [when("$n$ = 1", "add"), when("$n$ != 1", "never")], **retry("IGNORE")),
        *(post(stub, "never"), plus("add", "n", then="last"), post(stub, "last", body="$n$")),
        variables=[N],
    )
    failed = server.publish(flow, "replay").fire(n=1).reaches("FAILED")
    replayed_from_failure(replayed_from_failure(failed).reaches("FAILED")).reaches("SUCCEEDED")
    assert len(stub.to("/ignored")) == 1


def a_replay_after_compensation(server, stub):
    stub.on("/ship", 500, 200)
    flow = document(
        post(stub, "reserve", "copy", compensationCatcherId="undo"),
        mapping("copy", "ticket", "`Task_reserve_responseBody`", then="notify"),
        *(post(stub, "notify", "ship"), post(stub, "ship", body="$ticket$"), post(stub, "release")),
        catchers={"undo": "release"},
    )
    replayed_from_failure(server.publish(flow, "replay-undone").fire().reaches("FAILED")).reaches("SUCCEEDED")
    assert stub.paths == ["/reserve", "/notify", "/ship", "/release", "/reserve", "/ship"]


def a_replay_that_restarts(server, stub):
    stub.on("/flaky", 500, 500, 500, 200)
    flow = document(post(stub, "first", "flaky"), post(stub, "flaky", **retry(RESTART, 1)))
    replayed_from_failure(server.publish(flow, "replay-restarts").fire().reaches("FAILED")).reaches("SUCCEEDED")
    assert len(stub.to("/first")) == 3


def a_replay_of_an_express_chain(server, stub):
    stub.on("/b", 500, 200)
    flow = document(post(stub, "a", "b"), post(stub, "b", "c"), post(stub, "c"), executionProfile="EXPRESS")
    replayed_from_failure(server.publish(flow, "replay-express").fire().reaches("FAILED")).reaches("SUCCEEDED")


def a_revival_that_fails(server, stub):
    server.publish(document(failing(stub, "broken")), "revived-in-vain").fire()
    (event,) = failed_events(server, "revived-in-vain")
    server.ok("PATCH", f"{EVENTS}/{event['id']}", {"remainingRetries": 1})
    eventually(lambda: len(stub.to("/broken")) == 2 and not events_of(server, "revived-in-vain")[0]["running"])
