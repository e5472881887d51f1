"""The first release leaves work under way, and today's code finishes it on the same data folder."""

import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.documents import RESTART, config, document, plus, post, private, retry, task, var
from tests.support.outbox import EVENTS, events_of, failed_events
from tests.support.server import HEADRACE, V1, Server
from tests.support.stubs import Answer, Service
from tests.support.waiting import eventually
from tests.upgrade.release import released_program

N = var("n", "INT", "IN_OUT", 0)
LARGE = "x" * 40_000
# Longer than it takes to begin the work that follows it and to stop.
WAIT = "25s"


class Work:
    """Each piece of work is a generator: it begins, yields once it is under way, and ends after the upgrade."""

    def __init__(self, server, stub):
        self.server, self.stub = server, stub
        self.upgraded, self.upgraded_at = threading.Event(), None

    def held(self, call):
        """Answers only after the upgrade."""
        return self.upgraded.wait(200) and 200

    def around(self, name, middle, *more, **fields):
        """A flow that makes a call and adds 1 to `n`, both before and after a task."""
        steps = [post(self.stub, f"{name}-before", "add", "$n$"), plus("add", "n", then=middle["taskId"])]
        steps += [middle | {"nextTasks": "again"}, plus("again", "n", then=f"{name}-after")]
        steps += [post(self.stub, f"{name}-after", body="$n$"), *more]
        fields["variables"] = [N, *fields.get("variables", ())]
        return self.server.publish(document(*steps, **fields), name)

    def bodies(self, path):
        return [call.body for call in self.stub.to(path)]

    def keys(self, path):
        return [call.headers["Idempotency-Key"] for call in self.stub.to(path)]

    def check_ended(self, name, run):
        assert run.reaches("SUCCEEDED", 90).outputs["n"] == 2
        assert (self.bodies(f"/{name}-before"), self.bodies(f"/{name}-after")) == (["0"], ["2"])


def a_suspended_run(work):
    text = var("text", "STRING", "IN_OUT")
    run = work.around("approval", task("SuspensionTask", "ask"), variables=[text]).fire(text=LARGE).reaches("SUSPENDED")
    yield
    work.check_ended("approval", run.decide("ask"))
    assert run.outputs["text"] == LARGE


def a_run_that_is_then_cancelled(work):
    steps = [post(work.stub, "do", "wait", compensationCatcherId="undo"), task("SuspendTask", "wait")]
    flow = document(*steps, post(work.stub, "undo"), catchers={"undo": "undo"})
    run = work.server.publish(flow).fire().reaches("SUSPENDED")
    yield
    run.cancel().reaches("CANCELLED")
    assert [path for path in work.stub.paths if path in ("/do", "/undo")] == ["/do", "/undo"]


def a_call_in_flight(work):
    work.stub.on("/slow", work.held)
    run = work.around("flight", post(work.stub, "slow")).fire()
    eventually(lambda: work.stub.to("/slow"))
    yield
    work.check_ended("flight", run)
    first, second = work.keys("/slow")  # Nobody saw its answer, so it is made again, under the same key.
    assert first == second


def a_loop_part_way(work):
    work.stub.on("/pass", lambda call: work.held(call) if call.body == "3" else 200)
    each = {"triggerId": "private_trigger/each", "listToIterate": "$items$", "iterationElementMapping": "item"}
    loop = task("SubWorkflowForEachLoopV2Task", "loop", (), each | {"aggregatorParameterMapping": {"item": "out"}})
    body = [post(work.stub, "pass", "raise", "$item$"), plus("raise", "item", 10)]
    variables = [var("items", "INT_ARRAY", "IN"), var("item", "INT"), var("out", "INT_ARRAY", "OUT")]
    flow = work.around("loop", loop, *body, triggers=[private("each", "pass")], variables=variables)
    run = flow.fire(items=[1, 2, 3, 4, 5])
    eventually(lambda: "3" in work.bodies("/pass"))
    yield
    work.check_ended("loop", run)
    assert (work.bodies("/pass"), run.outputs["out"]) == (["1", "2", "3", "3", "4", "5"], [11, 12, 13, 14, 15])
    assert len(set(work.keys("/pass"))) == 5


def a_failed_event(work):
    work.stub.on("/ship", 500, 200)
    work.around("failed", post(work.stub, "ship")).fire().reaches("FAILED")
    (event,) = failed_events(work.server, "failed")
    yield
    work.server.ok("PATCH", f"{EVENTS}/{event['id']}", {"remainingRetries": 1})
    eventually(lambda: not events_of(work.server, "failed"))
    assert (work.bodies("/failed-before"), work.bodies("/failed-after")) == (["0"], ["2"])
    first, second = work.keys("/ship")
    assert first == second


def an_ordered_group(work):
    work.stub.on("/ordered", lambda call: work.held(call) if call.body == "2" else 200)
    work.server.publish(document(post(work.stub, "ordered", body="$n$"), variables=[N]), "ordered")
    when = {"triggerTime": (datetime.now(UTC) + timedelta(seconds=3)).isoformat()}
    for order in (3, 2, 1):
        given = {"name": "ordered", "groupKey": "group", "order": order, "parameters": {"n": order}, "trigger": when}
        work.server.ok("POST", "/scheduled-tasks", given)
    eventually(lambda: "2" in work.bodies("/ordered"))
    yield

    def states():
        return [item["state"] for item in work.server.ok("GET", "/scheduled-tasks?groupKey=group")["tasks"]]

    eventually(lambda: states() == ["DONE"] * 3, 90)
    assert work.bodies("/ordered") == ["1", "2", "2", "3"]


def a_run_behind_a_brake(work):
    flow = work.around("braked", plus("nothing", "n", 0))
    work.server.ok("PUT", "/brakes/braked", {"paused": True})
    run = flow.fire()
    eventually(lambda: work.server.ok("GET", "/brakes/braked")["waiting"])
    yield
    assert (run.state, work.bodies("/braked-before")) == ("PENDING", [])
    work.server.ok("PUT", "/brakes/braked", {"paused": False})
    work.check_ended("braked", run)


def a_recipe(work):
    def poll(*identifiers):
        work.stub.on("/customers", Answer(body={"items": [{"id": identifier} for identifier in identifiers]}))
        return work.server.ok("POST", "/recipes/customers:run")["outcome"]

    flow = document(post(work.stub, "welcome", body="$id$"), variables=[var("id", "STRING", "IN")])
    work.server.publish(flow, "welcome")
    trigger = {"url": f"{work.stub.url}/customers", "itemsPath": "items", "idPath": "id"}
    recipe = {"name": "customers", "interval": "1d", "trigger": trigger, "action": {"integration": "welcome"}}
    work.stub.on("/customers", Answer(body={"items": [{"id": "old"}]}))
    work.server.ok("POST", "/recipes", recipe)
    assert (poll("old"), poll("old", "before")) == ("NOTHING_NEW", "ACTED")
    eventually(lambda: has_succeeded(work.server, "welcome"))
    yield
    assert (poll("old", "before"), poll("old", "before", "after")) == ("NOTHING_NEW", "ACTED")
    eventually(lambda: "after" in work.bodies("/welcome"))
    assert work.bodies("/welcome") == ["before", "after"]


def a_schedule(work):
    cron = {"triggerType": "CRON", "properties": {"Timer Name": "timer", "Scheduled Time spec": "* * * * *"}}
    work.server.publish({"triggerConfigs": [cron], "taskConfigs": [post(work.stub, "tick")]}, "scheduled")
    yield
    eventually(lambda: [call for call in work.stub.to("/tick") if call.time > work.upgraded_at], 90)


def a_timer(work):
    run = work.around("timer", task("TimerTask", "nap", parameters={"maxSuspensionTime": WAIT})).fire()
    eventually(lambda: any(event.HasField("timer_started_event_attributes") for event in run.history().events))
    yield
    work.check_ended("timer", run)


def a_retry_in_its_back_off(work):
    work.stub.on("/flaky", 503, 200)
    run = work.around("retry", post(work.stub, "flaky", **retry("FIXED_INTERVAL", 1, WAIT))).fire()
    run.reaches("RETRY_ON_HOLD")
    yield
    work.check_ended("retry", run)
    first, second = work.keys("/flaky")
    assert first == second


def a_restart_in_its_back_off(work):
    work.stub.on("/restarts", 503, 200)
    flow = document(
        plus("add", "n", then="restarts"), post(work.stub, "restarts", **retry(RESTART, 1, WAIT)), variables=[N]
    )
    run = work.server.publish(flow).fire().reaches("RETRY_ON_HOLD")
    yield
    assert (run.reaches("SUCCEEDED", 90).outputs, len(set(work.keys("/restarts")))) == ({"n": 1}, 2)


def config_values_and_a_rollback(work):
    def flow(tag):
        calling = post(work.stub, "config", body="$`CONFIG_site`$ $`CONFIG_tag`$")
        return document(calling, integrationConfigParameters=[config("site", "dev"), config("tag", tag)])

    work.server.publish(flow("one"), "config", site="blue")
    work.server.publish(flow("two"), "config", site="green")
    yield
    integration = work.server.publish(flow("three"), "config")
    integration.call()
    for _ in range(2):
        work.server.ok("POST", "/integrations/config:rollback")
        integration.call()
    assert work.bodies("/config") == ["green three", "green two", "blue one"]


# Those that end by themselves come last.
PIECES = (
    config_values_and_a_rollback,
    *(a_suspended_run, a_run_that_is_then_cancelled, a_failed_event, a_run_behind_a_brake, a_recipe, a_schedule),
    *(a_call_in_flight, a_loop_part_way, an_ordered_group, a_timer, a_retry_in_its_back_off, a_restart_in_its_back_off),
)


def has_succeeded(server, name):
    listed = server.ok("GET", f"{V1}/integrations/{name}/executions")["executions"]
    return any(item["executionDetails"]["state"] == "SUCCEEDED" for item in listed)


@pytest.fixture(scope="module", params=["stop", "kill"])
def upgraded(request, tmp_path_factory):
    """The pieces of work, each waiting to be finished."""
    with Service() as stub, Server(tmp_path_factory.mktemp("upgrade"), program=released_program(), drain=1) as server:
        work = Work(server, stub)
        pieces = {piece: piece(work) for piece in PIECES}
        for piece in pieces.values():
            next(piece)
        getattr(server, request.param)()
        early = [path for path in stub.paths if path.endswith("-after")]
        assert not early and len(stub.to("/restarts")) == 1, "the first release finished work that it was to leave"
        work.upgraded_at = time.monotonic()
        work.upgraded.set()
        logged = len(server.log)
        server.program = HEADRACE
        server.start()
        yield pieces
    assert "Traceback" not in server.log[logged:], server.log[-8000:]


@pytest.mark.timeout(900)  # The first one may have to install the release.
@pytest.mark.parametrize("piece", PIECES, ids=lambda piece: piece.__name__)
def test_todays_code_finishes(upgraded, piece):
    next(upgraded[piece], None)  # Its checks follow its `yield`.
