import pytest

from tests.engine.test_replay import FROM_FAILURE, replay
from tests.support.documents import document, plus, post, retry, task, var
from tests.support.server import Server
from tests.support.waiting import eventually

N = var("n", "INT", "IN_OUT", 0)


def express(*tasks, **fields):
    return document(*tasks, variables=[N], executionProfile="EXPRESS", **fields)


def on_the_server(run):
    """The tasks that ran as regular activities."""
    ids = (event.activity_task_scheduled_event_attributes.activity_id for event in run.history().events)
    return sorted(key.rpartition("/")[2] for key in ids if "/" in key)


def keys(calls):
    return [call.headers["Idempotency-Key"] for call in calls]


def test_a_chain_is_one_local_activity_and_every_task_is_logged(engine, service):
    script = task("JsonnetMapperTask", "double", "b", {"template": '{n: 2 * std.extVar("n")}'})
    flow = express(
        post(service, "a", "add", "$n$"), plus("add", "n", then="double"), script, post(service, "b", body="$n$")
    )
    run = engine.publish(flow).fire(n=4).reaches("SUCCEEDED")
    assert [(call.path, call.body) for call in service.calls] == [("/a", "4"), ("/b", "10")]
    assert run.tasks == dict.fromkeys(("a", "add", "double", "b"), "SUCCEED")
    assert on_the_server(run) == []
    assert len(set(keys(service.calls))) == 2


def test_retries_compensation_and_parallel_branches_stay_on_the_server(engine, service):
    service.on("/flaky", 503, 200)
    service.on("/last", 500)
    gate = service.hold("/left")
    flow = express(
        post(service, "plain", "flaky"),
        post(service, "flaky", "reserve", **retry("FIXED_INTERVAL", 1)),
        post(service, "reserve", ["left", "right"], compensationCatcherId="undo"),
        *(
            post(service, "left", "last"),
            post(service, "right", "last"),
            post(service, "last"),
            post(service, "release"),
        ),
        catchers={"undo": "release"},
    )
    run = engine.publish(flow).fire()
    eventually(lambda: service.to("/left") and service.to("/right"))
    gate.set()
    run.reaches("FAILED")
    assert on_the_server(run) == ["flaky", "left", "reserve", "right"]
    assert service.paths[-2:] == ["/last", "/release"]


def test_a_failure_ends_the_chain_and_a_replay_keeps_its_key(engine, service):
    service.on("/b", 500, 200)
    flow = express(post(service, "a", "b"), post(service, "b", "c"), post(service, "c"))
    failed = engine.publish(flow).fire().reaches("FAILED")
    assert failed.tasks == {"a": "SUCCEED", "b": "FAILED", "c": "SKIPPED"}
    replay(failed, **FROM_FAILURE).reaches("SUCCEEDED")
    assert service.paths == ["/a", "/b", "/b", "/c"]
    assert len(set(keys(service.to("/b")))) == 1


def test_a_cancel_waits_for_the_chains_call_and_logs_it(server, service):
    gate = service.hold("/b")
    run = server.publish(express(post(service, "a", "b"), post(service, "b", "c"), post(service, "c"))).fire()
    eventually(lambda: service.to("/b"))
    run.cancel()
    # The workflow hears of it when its task is renewed.
    eventually(
        lambda: sum(event.HasField("workflow_task_started_event_attributes") for event in run.history().events) > 1
    )
    gate.set()
    assert run.reaches("CANCELLED").tasks == {"a": "SUCCEED", "b": "SUCCEED", "c": "SKIPPED"}


@pytest.mark.slow
def test_slow_calls_leave_the_worker_room_for_other_runs(tmp_path, service):
    gate = service.hold("/slow")
    with Server(tmp_path, workflow_cache=20, worker_timeout=10) as server:
        slow = server.publish(express(post(service, "slow")))
        runs = [slow.fire() for _ in range(20)]
        eventually(lambda: len(service.calls) >= 20)
        assert server.publish(document(plus("add", "n"), variables=[N])).call() == {"n": 1}
        gate.set()
        assert sum(on_the_server(run.reaches("SUCCEEDED")) == ["slow"] for run in runs) >= 10


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_when_the_worker_ends_midway_the_calls_are_repeated_under_their_keys(tmp_path, service, ending):
    gate = service.hold("/b")
    with Server(tmp_path, drain=1, worker_timeout=10) as server:
        run = server.publish(express(post(service, "a", "b"), post(service, "b"))).fire()
        eventually(lambda: service.to("/b"))
        getattr(server, ending)()
        gate.set()
        server.start()
        assert run.reaches("SUCCEEDED").tasks == {"a": "SUCCEED", "b": "SUCCEED"}
    assert len(service.to("/b")) > 1
    assert len({*keys(service.to("/a")), *keys(service.to("/b"))}) == 2
