"""Each kind of workflow and each feature, once."""

import uuid
from datetime import UTC, datetime, timedelta

from tests.support.documents import RESTART, document, mapping, plus, post, private, retry, task, var, when
from tests.support.outbox import EVENTS, events_of, failed_events, post_event
from tests.support.server import V1, Execution
from tests.support.stubs import Answer
from tests.support.waiting import eventually

N = [var("n", "INT", "IN_OUT", 0), var("items", "INT_ARRAY", "IN")]


def data_tasks(server, stub):
    chain = document(plus("a", "n", then="b"), plus("b", "n"), variables=N)
    assert server.publish(chain, "data-chain").call() == {"n": 2}
    # Conditions keep these from being one chain, and every fiftieth is a regular activity.
    steps = [plus(f"t{n}", "n", then=[when("$n$ > 0", f"t{n + 1}")] if n < 51 else []) for n in range(52)]
    assert server.publish(document(*steps, variables=N), "data-steps").call() == {"n": 52}


def forks_scripts_and_timers(server, stub):
    script = "function executeScript(event) { event.setParameter('n', 7); }"
    flow = document(
        *(post(stub, "call", "join"), task("TimerTask", "nap", "join", {"maxSuspensionTime": "50ms"})),
        *(task("JavaScriptTask", "script", "join", {"script": script}), plus("join", "n")),
        start=["call", "nap", "script"],
        variables=N,
    )
    assert server.publish(flow, "fork").call() == {"n": 8}


def express(server, stub):
    stub.on("/quick", 503, 200)
    steps = [plus("a", "n", then="quick"), post(stub, "quick", "b", **retry("FIXED_INTERVAL", 1))]
    flow = document(*steps, post(stub, "b", "c"), plus("c", "n"), variables=N, executionProfile="EXPRESS")
    assert server.publish(flow, "express").call() == {"n": 2}


def large_values(server, stub):
    flow = document(
        post(stub, "send", "copy", "$text$"),
        mapping("copy", "copy", "text"),
        variables=[var("text", "STRING", "IN"), var("copy", "STRING", "OUT")],
    )
    server.publish(flow, "large-value").call(text="x" * 40_000)


def retries_and_restarts(server, stub):
    for name, strategy in {"retry": "LINEAR_BACKOFF", "restart": RESTART}.items():
        stub.on(f"/{name}", 503, 200)
        server.publish(document(post(stub, name, **retry(strategy, 1))), name).fire().reaches("SUCCEEDED")


def catchers_and_returns(server, stub):
    stub.hold("/slow")
    stub.on("/fatal", lambda _: eventually(lambda: stub.to("/slow")) and 500)
    flow = document(
        *(post(stub, "slow"), post(stub, "fatal", errorCatcherId="own", **retry("FATAL"))),
        *(post(stub, "caught", "give-up"), task("ReturnTask", "give-up")),
        start=["slow", "fatal"],
        catchers={"own": "caught"},
    )
    server.publish(flow, "catcher").failure()


def compensation(server, stub):
    def saga(name, last):
        steps = [post(stub, "do", last["taskId"], compensationCatcherId="undo"), last, post(stub, "undo")]
        return server.publish(document(*steps, catchers={"undo": "undo"}), name)

    stub.on("/broken", 500)
    stub.hold("/hangs")
    saga("compensation", post(stub, "broken")).failure()
    saga("cancel", task("SuspendTask", "wait")).fire().reaches("SUSPENDED").cancel().reaches("CANCELLED")
    late = saga("deadline", post(stub, "hangs")).post(headers={"X-Server-Timeout": "3"}, wait=True)
    assert late.status_code == 504

    stub.on("/resting", 503)
    resting = post(stub, "resting", compensationCatcherId="undo", **retry("FIXED_INTERVAL", 1, "1h"))
    saga("cancel-in-back-off", resting).fire().reaches("RETRY_ON_HOLD").cancel().reaches("CANCELLED")


def suspensions(server, stub):
    reminding = {"notifications": "desk@example.com", "suspensionExpiration": {"remindAfterMs": 1_000}}
    run = server.publish(document(task("SuspensionTask", "ask", parameters=reminding)), "approval").fire()
    eventually(lambda: "Remind the approvers" in str(run.history().events))
    run.decide("ask", "REJECTED").reaches("SUCCEEDED")

    waiting = server.publish(document(task("SuspendTask", "wait")), "suspend")
    run = Execution(server, waiting.post(wait=True).json()["executionId"])
    decision = {"taskId": "wait", "state": "LIFTED"}
    server.temporal(lambda client: client.get_workflow_handle(run.id).signal("resolve_suspension", decision))
    run.reaches("SUCCEEDED")
    waiting.fire().reaches("SUSPENDED")  # Its history is kept unfinished.

    brief = task("SuspendTask", "wait", parameters={"maxSuspensionTime": "50ms"})
    server.publish(document(brief), "expiry").fire().reaches("SUCCEEDED")


def sub_integrations(server, stub):
    def calling(name, child, fields=None, **parameters):
        given = {"workflowName": child, "triggerId": "api_trigger/main", **parameters}
        return server.publish(document(task("SubWorkflowExecutorV2Task", "call", (), given, **fields or {})), name)

    stub.on("/child", 503, 200)
    server.publish(document(post(stub, "child")), "child")
    server.publish(document(task("SuspendTask", "wait")), "pausing-child")
    calling("call-retried", "child", retry("FIXED_INTERVAL", 1)).call()
    calling("call-async", "child", executionStrategy="ASYNC").call()
    calling("call-pausing", "pausing-child").call()


def loops(server, stub):
    def looping(name, kind, parameters, body, trigger="private_trigger/each"):
        loop = task(kind, "loop", (), {"triggerId": trigger, **parameters})
        flow = document(loop, body, triggers=[{**private("each", "body"), "triggerId": trigger}], variables=N)
        assert server.publish(flow, name).post({"items": [1, 2]}, wait=True, trigger="main").status_code == 200

    each = {"listToIterate": "$items$", "iterationElementMapping": "n"}
    scatter = {"listToScatter": "$items$", "subworkflowInput": "n"}
    counting = {
        "whileCondition": "$n$ < 2",
        "requestParameterMapping": {"n": "n"},
        "overrideParameterMapping": {"n": "n"},
    }
    looping("loop-inline", "SubWorkflowForEachLoopV2Task", each, post(stub, "body"))
    looping("loop-batched", "SubWorkflowWhileLoopV2Task", counting, plus("body", "n"))
    looping("loop-children", "SubWorkflowScatterGatherTask", scatter, post(stub, "body"), "api_trigger/each")


def long_histories(server, stub):
    """A loop and a keeper continue as new."""
    each = {"triggerId": "private_trigger/each", "listToIterate": "$items$", "iterationElementMapping": "n"}
    steps = [task("SubWorkflowForEachLoopV2Task", "loop", (), each), post(stub, "pass")]
    flow = server.publish(document(*steps, triggers=[private("each", "pass")], variables=N), "loop-long")
    flow.fire(items=[0] * 680).reaches("SUCCEEDED", 600)

    server.ok("POST", "/scheduled-tasks", {"name": "loop-long", "groupKey": "busy", "trigger": {"delay": "1d"}})

    async def wake_until_renewed(client):
        keeper = client.get_workflow_handle("headrace:group:busy")
        first = (await keeper.describe()).run_id
        while (await keeper.describe()).run_id == first:
            await keeper.signal("wake")

    eventually(
        lambda: server.temporal(lambda client: client.count_workflows("WorkflowId = 'headrace:group:busy'")).count
    )
    server.temporal(wake_until_renewed)


def delays_and_brakes(server, stub):
    flow = server.publish(document(plus("add", "n"), variables=N), "held")
    soon = {"triggerId": "api_trigger/main", "scheduleTime": (datetime.now(UTC) + timedelta(seconds=2)).isoformat()}
    (identifier,) = server.ok("POST", f"{V1}/integrations/held:schedule", soon)["executionInfoIds"]
    Execution(server, identifier).reaches("SUCCEEDED")
    server.ok("PUT", "/brakes/held", {"paused": True})
    run = flow.fire()
    eventually(lambda: server.ok("GET", "/brakes/held")["waiting"])
    server.ok("PUT", "/brakes/held", {"paused": False})
    run.reaches("SUCCEEDED")


def an_event_posted_with_a_key(server, stub):
    def post_with(n):
        body = {"integration": "keyed", "parameters": {"n": n}}
        return server.http.post(EVENTS, json=body, headers={"Idempotency-Key": "kept"})

    server.publish(document(plus("a", "n"), variables=N), "keyed")
    first = post_with(1).json()
    eventually(lambda: not events_of(server, "keyed"))
    Execution(server, first["executionId"]).reaches("SUCCEEDED")
    assert post_with(2).status_code == 409


def outbox_and_alerts(server, stub):
    stub.on("/mended", 500, 200)
    server.publish(document(post(stub, "first", "mended"), post(stub, "mended")), "revived")
    post_event(server, "revived")
    (event,) = failed_events(server, "revived")
    server.ok("PATCH", f"{EVENTS}/{event['id']}", {"remainingRetries": 1})
    eventually(lambda: not events_of(server, "revived"))
    alerted = "WorkflowType = 'headrace:alerts' AND ExecutionStatus = 'Completed'"
    eventually(lambda: server.temporal(lambda client: client.count_workflows(alerted)).count)


def groups(server, stub):
    server.publish(document(post(stub, "grouped")), "grouped")
    path = f"/scheduled-tasks/{uuid.uuid4()}"
    server.ok("PUT", path, {"name": "grouped", "groupKey": "group", "trigger": {"delay": 2}})
    eventually(lambda: server.ok("GET", path)["state"] == "DONE")


def recipes(server, stub):
    stub.on("/list", Answer(body={"items": []}), Answer(body={"items": [{"id": 1}]}))
    server.publish(document(post(stub, "acted")), "action")
    trigger = {"url": f"{stub.url}/list", "itemsPath": "items", "idPath": "id"}
    server.ok(
        "POST",
        "/recipes",
        {"name": "recipe", "interval": "1d", "trigger": trigger, "action": {"integration": "action"}},
    )
    assert [server.ok("POST", "/recipes/recipe:run")["outcome"] for _ in range(2)] == ["NOTHING_NEW", "ACTED"]
    eventually(lambda: stub.to("/acted"))


def schedule_triggers(server, stub):
    cron = {"triggerType": "CRON", "properties": {"Timer Name": "timer", "Scheduled Time spec": "30 4 1 Jan *"}}
    server.publish({"triggerConfigs": [cron], "taskConfigs": [post(stub, "tick")]}, "scheduled")

    async def trigger(client):
        return [await client.get_schedule_handle(item.id).trigger() async for item in await client.list_schedules()]

    eventually(lambda: server.temporal(trigger))
    eventually(lambda: stub.to("/tick"))
