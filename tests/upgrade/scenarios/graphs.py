"""Forks, joins, chains, and where a task runs."""

from tests.support.documents import document, mapping, plus, post, retry, task, var, when
from tests.support.server import V1, Execution
from tests.support.waiting import eventually
from tests.upgrade.scenarios.steps import ANY, EVERY_EDGE, FIRST_MATCH, N, answered, failing, has_event


def forks(server, stub):
    edges = [when("$n$ > 5", "big"), when("$n$ > 0", "small"), "other"]
    below = [post(stub, "big", "after"), post(stub, "after"), post(stub, "small"), post(stub, "other")]
    first = server.publish(document(plus("add", "n", then=edges, **FIRST_MATCH), *below, variables=[N]), "first-match")
    assert [answered(first, n=n).tasks["other"] for n in (0, -9)] == ["SKIPPED", "SUCCEED"]
    every = server.publish(document(plus("add", "n", then=edges), *below, variables=[N]), "every-match")
    assert answered(every, n=0).tasks["other"] == "SUCCEED"

    at_start = document(*below, start=edges, variables=[N])
    at_start["triggerConfigs"][0] |= FIRST_MATCH
    assert answered(server.publish(at_start, "first-match-at-start"), n=9).tasks["small"] == "SKIPPED"


def joins(server, stub):
    """Each kind of join, after each way in which two edges can arrive."""
    ways = {
        "both": ([post(stub, "left", ["all", "any", "every"])], {"all", "any", "every"}),
        "false": ([post(stub, "left", [when("$n$ > 0", to) for to in ("all", "any", "every")])], {"all", "any"}),
        "skipped": ([plus("left", "n", then=[when("$n$ > 9", "mid")])], {"all", "any"}),
        "failed": ([failing(stub, "broken", ["all", "any", "every"])], {"any"}),
        "failed-above": ([failing(stub, "broken", "mid")], {"any"}),
    }
    ends = [post(stub, "all"), post(stub, "any", **ANY), post(stub, "every", **EVERY_EDGE)]
    onward = [item["taskId"] for item in ends]
    for name, (left, expected) in ways.items():
        middle = [post(stub, "mid", onward)] if name in ("skipped", "failed-above") else []
        start = [left[0]["taskId"], "right"]
        flow = document(*left, *middle, post(stub, "right", onward), *ends, start=start, variables=[N])
        states = answered(server.publish(flow, f"join-{name}")).tasks
        assert {end for end in onward if states[end] == "SUCCEED"} == expected

    never = document(plus("add", "n", then=[when("$n$ > 9", end) for end in onward]), *ends, variables=[N])
    assert list(answered(server.publish(never, "join-none")).tasks.values()).count("SKIPPED") == 3


def joins_that_wait(server, stub):
    slow = stub.hold("/slow")
    both = [post(stub, name, ["any", "all"]) for name in ("fast", "slow")]
    flow = document(*both, post(stub, "any", **ANY), post(stub, "all"), start=["fast", "slow"])
    run = server.publish(flow, "join-waits").fire()
    eventually(lambda: run.tasks.get("any") == "SUCCEED")
    slow.set()
    run.reaches("SUCCEEDED")


def a_failure_with_another_path(server, stub):
    flow = document(
        failing(stub, "broken", "end"), post(stub, "other", "end"), post(stub, "end", **ANY), start=["broken", "other"]
    )
    server.publish(flow, "harmless-failure").call()


def broken_conditions(server, stub):
    variables = [N, var("word", "STRING", default="one")]
    broken = [when("$n$ < $word$", "second")]
    rest = [post(stub, "second"), post(stub, "caught", body="$`ErrorInfo.message`$")]
    caught = {"variables": variables, "catchers": {"all": "caught"}, "on_error": "all"}
    server.publish(document(post(stub, "first", broken), *rest, **caught), "broken-condition").failure()
    server.publish(document(*rest, start=broken, **caught), "broken-start").failure()
    inside = [failing(stub, "first"), post(stub, "caught", broken), post(stub, "second")]
    server.publish(document(*inside, **caught), "broken-in-catcher").failure()


def chains(server, stub):
    def divide(**fields):
        return mapping("divide", "n", "n", ("int", "DIVIDE", 0), then="after", **fields)

    variables = [N, var("ErrorMessage", "STRING", "OUT")]
    for name, fields in {"fails": {}, "ignores": retry("IGNORE"), "retries": retry("FIXED_INTERVAL", 1)}.items():
        flow = document(plus("before", "n", then="divide"), divide(**fields), plus("after", "n"), variables=variables)
        assert answered(server.publish(flow, f"chain-{name}")).tasks["divide"] == "FAILED"

    sides = [plus("left", "n", then="join"), plus("right", "n", then="join")]
    flow = document(*sides, plus("join", "n", then="last"), plus("last", "n"), start=["left", "right"], variables=[N])
    server.publish(flow, "chain-at-join").call()

    stop = task("ReturnTask", "stop")
    flow = document(stop, plus("a", "n", then="b"), plus("b", "n"), start=["stop", "a"], variables=[N])
    server.publish(flow, "chain-halted").failure()


def what_a_task_is_given(server, stub):
    reads_any = "function executeScript(event) { var name = 'us' + 'ed'; event.getParameter(name); }"
    script = task("JavaScriptTask", "script", (), {"script": reads_any})
    variables = [var("used", "STRING", "IN"), var("other", "STRING", "IN")]
    flow = document(post(stub, "call", "script", "$used$"), script, variables=variables)
    server.publish(flow, "variables-read").call(used="needed", other="unrelated")


def large_values_take_turns(server, stub):
    names = [f"send{number}" for number in range(5)]
    sends = [post(stub, name, body="$text$") for name in names]
    flow = document(*sends, start=names, variables=[var("text", "STRING", "IN"), var("list", "JSON", "IN")])
    integration, large = server.publish(flow, "large-values"), "x" * (2**20 + 1)
    integration.call(text=large, list=["y" * 70_000])

    stub.forget()
    for name in names:
        stub.hold(f"/{name}")
    run = integration.fire(text=large)
    eventually(lambda: len(stub.calls) == 4)
    run.cancel().reaches("CANCELLED")


def express_and_regular_activities(server, stub):
    flow = document(
        *(post(stub, "plain", "add"), plus("add", "n", then="second"), post(stub, "second", "reserve")),
        post(stub, "reserve", ["left", "right"], compensationCatcherId="undo"),
        *(post(stub, "left", "last"), post(stub, "right", "last"), failing(stub, "last"), post(stub, "release")),
        catchers={"undo": "release"},
        variables=[N],
        executionProfile="EXPRESS",
    )
    server.publish(flow, "express-mixed").failure()


def a_cancel_in_an_express_chain(server, stub):
    gate = stub.hold("/b")
    flow = document(post(stub, "a", "b"), post(stub, "b", "c"), post(stub, "c"), executionProfile="EXPRESS")
    run = server.publish(flow, "express-cancelled").fire()
    eventually(lambda: stub.to("/b"))
    run.cancel()
    eventually(lambda: has_event(run, "workflow_execution_cancel_requested"))
    gate.set()
    assert run.reaches("CANCELLED").tasks == {"a": "SUCCEED", "b": "SUCCEED", "c": "SKIPPED"}


def a_test_of_a_draft(server, stub):
    """It stays out of the outbox."""
    given = {"triggerId": "api_trigger/main", "integrationVersion": document(failing(stub, "broken"))}
    reply = server.ok("POST", f"{V1}/integrations/draft:test", given | {"asyncExecution": True})
    Execution(server, reply["executionId"]).reaches("FAILED")
