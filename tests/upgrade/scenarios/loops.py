"""Sub-integrations and loops, in each place where their passes run."""

import json
from functools import partial

from temporalio.client import WorkflowFailureError

from headrace import limits
from tests.support.documents import RESTART, document, mapping, plus, post, private, retry, task, var, when
from tests.support.stubs import Answer
from tests.support.waiting import eventually
from tests.upgrade.scenarios.steps import N, answered, child_of, failing, has_event, lose_activity

_VARIABLES = [N, var("items", "INT_ARRAY", "IN", [1, 2]), var("out", "INT_ARRAY", "OUT")]
_PRIVATE, _API = "private_trigger/each", "api_trigger/each"


def _call(trigger, fields=None, task_id="call", **parameters):
    given = {"triggerId": trigger, "requestParamsMap": {"n": "n"}, "responseParamsMap": {"n": "n"}, **parameters}
    return task("SubWorkflowExecutorV2Task", task_id, (), given, **fields or {})


def _for_each(trigger, fields=None, **parameters):
    given = {"listToIterate": "$items$", "iterationElementMapping": "n", "aggregatorParameterMapping": {"n": "out"}}
    return task(
        "SubWorkflowForEachLoopV2Task", "loop", (), {"triggerId": trigger, **given, **parameters}, **fields or {}
    )


def _parallel(trigger, **parameters):
    given = {"listToScatter": "$items$", "subworkflowInput": "n", "responseAggregatorMap": {"n": "out"}}
    return task("SubWorkflowScatterGatherTask", "loop", (), {"triggerId": trigger, **given, **parameters})


def _while(trigger, condition="$n$ < 2"):
    given = {"requestParameterMapping": {"n": "n"}, "overrideParameterMapping": {"n": "n"}}
    return task("SubWorkflowWhileLoopV2Task", "loop", (), {"triggerId": trigger, "whileCondition": condition, **given})


def _publish(server, name, caller, *body, variables=(), triggers=(), **fields):
    """The caller and the flow that it calls are in one document. Returns what fires the caller."""
    called = {"triggerId": caller["parameters"]["triggerId"], "startTasks": body[0]["taskId"]}
    caller = caller | {"parameters": {"workflowName": name, **caller["parameters"]}}
    flow = document(caller, *body, triggers=[called, *triggers], variables=[*_VARIABLES, *variables], **fields)
    integration = server.publish(flow, name)
    fire = integration.post
    integration.post = lambda *arguments, **query: fire(*arguments, trigger="main", **query)
    return integration


def _places(stub):
    """For each place where passes run: the trigger, and the tasks after which `n` is one more."""
    add, visit = plus("add", "n"), post(stub, "visit", "add", "$n$")
    return {
        "batch": (_PRIVATE, [add]),
        "inline": (_PRIVATE, [visit, add]),
        "child": (_API, [add]),
        "detached": (_API, [plus("add", "n", then=[when("$n$ > 9", "wait")]), task("SuspendTask", "wait")]),
    }


def every_loop_in_every_place(server, stub):
    for place, (trigger, body) in _places(stub).items():
        assert _publish(server, f"call-{place}", _call(trigger), *body).call()["n"] == 1
        assert _publish(server, f"each-{place}", _for_each(trigger), *body).call()["out"] == [2, 3]
        assert _publish(server, f"while-{place}", _while(trigger), *body).call()["n"] == 2
        parallel = _publish(server, f"parallel-{place}", _parallel(trigger, maxParallelScatters=2), *body)
        assert parallel.call(items=[1, 2, 3])["out"] == [2, 3, 4]


def what_moves_passes_elsewhere(server, stub):
    add = plus("add", "n")
    _publish(server, "each-long", _for_each(_API), add).call(items=list(range(101)))

    stub.on("/flaky", 503, 200)
    _publish(server, "each-restarting", _for_each(_PRIVATE), post(stub, "flaky", **retry(RESTART, 1))).call(items=[1])

    inner = _call("private_trigger/inner", task_id="inner")
    _publish(server, "each-nested", _for_each(_PRIVATE), inner, add, triggers=[private("inner", "add")]).call(items=[1])

    body = [post(stub, "visit", "t1"), *(plus(f"t{n}", "n", then=[f"t{n + 1}"] if n < 5 else []) for n in range(1, 6))]
    _publish(server, "parallel-wide", _parallel(_PRIVATE, maxParallelScatters=100), *body).call(items=[1])

    express = _publish(server, "each-express", _for_each(_PRIVATE), post(stub, "visit"), executionProfile="EXPRESS")
    express.call(items=[1])


def what_passes_hand_on(server, stub):
    maps = {
        "requestParameterMapping": {"count": "count", "unset": "unset"},
        "overrideParameterMapping": {"count": "count", "unset": "unset"},
        "aggregatorParameterMapping": {"n": "json", "items": "out", "unset": "words"},
    }
    variables = [
        var("count", "INT", "OUT", 0),
        var("unset", "STRING"),
        var("json", "JSON", "OUT"),
        var("words", "STRING_ARRAY", "OUT"),
    ]
    body = [post(stub, "visit", "count", "$n$/$count$"), plus("count", "count")]
    flow = _publish(server, "each-hands-on", _for_each(_PRIVATE, **maps), *body, variables=variables)
    assert [flow.call(items=items)["count"] for items in ([7, 8], [])] == [2, 0]

    counted = _while(_PRIVATE, "$`Task_loop_loopMetadata`$.current_iteration_count < 2")
    _publish(server, "while-counted", counted, post(stub, "visit")).call()


def loops_that_fail_by_themselves(server, stub):
    word, visit = [var("word", "STRING", default="one")], post(stub, "visit")
    callers = {
        "condition": _while(_PRIVATE, "$n$ < $word$"),
        "request": _for_each(_PRIVATE, requestParameterMapping={"word": "out"}),
        "override": _for_each(_PRIVATE, overrideParameterMapping={"word": "n"}),
        "collecting": _for_each(_PRIVATE, aggregatorParameterMapping={"word": "out"}),
    }
    for name, caller in callers.items():
        _publish(server, f"loop-bad-{name}", caller, visit, variables=word).failure()


def passes_that_fail(server, stub):
    stub.on("/visit", lambda call: 500 if call.body == "2" else 200)
    visit = post(stub, "visit", body="$n$")
    for place, trigger in {"inline": _PRIVATE, "child": _API}.items():
        assert "pass 2" in _publish(server, f"each-fails-{place}", _for_each(trigger), visit).failure(items=[1, 2, 3])
        lenient = _parallel(trigger, ignoreIndividualFailures=True)
        assert _publish(server, f"parallel-lenient-{place}", lenient, visit).call()["out"] == [1]
    divide = mapping("divide", "n", "n", ("int", "DIVIDE", 0))
    _publish(server, "each-fails-batch", _for_each(_PRIVATE), divide).failure()


def a_failed_pass_stops_the_others(server, stub):
    for place, trigger in {"inline": _PRIVATE, "child": _API}.items():
        stub.forget()
        stub.hold("/1")
        failing(stub, "2", after="1")
        visit = post(stub, "visit", parameters={"url": f"{stub.url}/$n$"})
        assert "pass 2" in _publish(server, f"parallel-fails-{place}", _parallel(trigger), visit).failure()


def two_passes_that_fail(server, stub):
    """The first in the list is named, and the log shows failed passes however late they come."""
    steps = [task("FieldMappingTask", "idle", [when("$n$ > 20", "refuse")]), task("ReturnTask", "refuse")]
    assert "pass 21" in _publish(server, "parallel-fails-twice", _parallel(_PRIVATE), *steps).failure(
        items=[0] * 20 + [21, 22]
    )


def callers_that_retry(server, stub):
    broken = failing(stub, "broken")
    for strategy in ("FIXED_INTERVAL", "LINEAR_BACKOFF", "EXPONENTIAL_BACKOFF"):
        name = f"call-{strategy.partition('_')[0].lower()}"
        _publish(server, name, _call(_PRIVATE, retry(strategy, 3)), broken).failure()

    policy = {
        "retryStrategy": "FIXED_INTERVAL",
        "maxRetries": 5,
        "intervalTime": "20ms",
        "condition": "$`ErrorInfo`.code$ = 429",
    }
    stub.on("/visit", 200, 429, 404)
    loop = _for_each(_PRIVATE, {"conditionalFailurePolicies": {"failurePolicies": [policy]}})
    assert "404" in _publish(server, "each-retried", loop, post(stub, "visit")).failure()

    resting = _publish(server, "call-resting", _call(_PRIVATE, retry("FIXED_INTERVAL", 1, "1h")), broken)
    resting.fire().reaches("RETRY_ON_HOLD").cancel().reaches("CANCELLED")


async def _failure_of(name, start, client):
    try:
        await client.execute_workflow(name, start, id=name, task_queue="headrace")
    except WorkflowFailureError as error:
        return str(error.cause)


def calls_that_go_too_deep(server, stub):
    """No retry or restart follows. A copy of a run begins just above the limit, which spares fifty histories."""
    inner, triggers = _call("private_trigger/inner", task_id="inner"), [private("inner", "add")]
    for strategy in ("FIXED_INTERVAL", RESTART):
        name = f"too-deep-{strategy.partition('_')[0].lower()}"
        run = answered(
            _publish(server, name, _call(_API, retry(strategy, 1)), inner, plus("add", "n"), triggers=triggers)
        )
        (given,) = run.history().events[0].workflow_execution_started_event_attributes.input.payloads
        start = json.loads(given.data) | {"execution_id": name, "depth": limits.CALL_DEPTH - 1}
        assert "deeper than" in server.temporal(partial(_failure_of, name, start))


def a_cancel_reaches_the_passes(server, stub):
    body = [post(stub, "do", "slow", compensationCatcherId="undo"), post(stub, "undo")]
    slow, pausing = [post(stub, "slow")], [post(stub, "slow", "wait"), task("SuspendTask", "wait")]
    shapes = {
        "call-inline": (_call(_PRIVATE), slow),
        "call-child": (_call(_API), slow),
        "call-detached": (_call(_API), pausing),
        "each-inline": (_for_each(_PRIVATE), slow),
        "each-child": (_for_each(_API), slow),
    }
    for name, (caller, rest) in shapes.items():
        stub.forget()
        stub.hold("/slow")
        run = _publish(server, f"cancelled-{name}", caller, *body, *rest, catchers={"undo": "undo"}).fire()
        eventually(lambda: stub.to("/slow"))
        run.cancel().reaches("CANCELLED")
        assert stub.paths == ["/do", "/slow", "/undo"]


def a_cancel_while_passes_wait_for_room(server, stub):
    """Only four passes with large inputs run at once."""
    loop, text = _parallel(_API, requestParamsMap={"text": "text"}), [var("text", "STRING", "IN")]
    for place, rest in {"child": "FieldMappingTask", "detached": "SuspendTask"}.items():
        stub.forget()
        stub.hold("/slow")
        flow = _publish(
            server, f"cancelled-waiting-{place}", loop, post(stub, "slow", "rest"), task(rest, "rest"), variables=text
        )
        run = flow.fire(items=[0] * 5, text="x" * (2**20 + 1))
        eventually(lambda: len(stub.calls) == 4)
        run.cancel().reaches("CANCELLED")


def a_cancel_whose_messenger_is_lost(server, stub):
    gate = stub.hold("/slow")
    body = [post(stub, "slow", "wait", compensationCatcherId="undo"), task("SuspendTask", "wait"), post(stub, "undo")]
    run = _publish(server, "cancelled-call-lost", _call(_API), *body, catchers={"undo": "undo"}).fire()
    eventually(lambda: stub.to("/slow"))
    run.cancel()
    eventually(lambda: has_event(run, "activity_task_cancel_requested"))
    lose_activity(run)
    eventually(lambda: has_event(run, "external_workflow_execution_cancel_requested"))
    gate.set()
    run.reaches("CANCELLED")
    eventually(lambda: stub.to("/undo"))


def children_that_are_stopped_alone(server, stub):
    for name, caller in {"call": _call(_API), "loop": _for_each(_PRIVATE)}.items():
        flow = _publish(server, f"stopped-{name}", caller, post(stub, "slow"))
        for method in ("cancel", "terminate"):
            stub.forget()
            stub.hold("/slow")
            child = child_of(run := flow.fire())
            eventually(lambda: stub.to("/slow"))
            server.temporal(
                lambda client, child=child, method=method: getattr(client.get_workflow_handle(child.id), method)()
            )
            run.reaches("FAILED")


def asynchronous_passes(server, stub):
    loop = _parallel(_API, executionStrategy="ASYNC", maxParallelScatters=1, staggeredScheduleByBatch="1s")
    children = answered(_publish(server, "parallel-async", loop, post(stub, "visit"))).children
    assert len([child.reaches("SUCCEEDED") for child in children]) == 2


def a_history_that_grows_by_its_size(server, stub):
    """The loop continues as new long before its count of events asks for that."""
    stub.on("/visit", Answer(body="y" * 30_000))
    loop = _for_each(_PRIVATE, requestParameterMapping={"text": "text"})
    text = [var("text", "STRING", default="x" * 30_000)]
    run = _publish(server, "each-heavy", loop, post(stub, "visit", body="$text$"), variables=text).fire(items=[0] * 140)
    first = child_of(run)
    run.reaches("SUCCEEDED", 200)
    assert first.history().events[0].workflow_execution_started_event_attributes.continued_execution_run_id
