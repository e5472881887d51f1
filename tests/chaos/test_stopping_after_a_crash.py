"""A run is cancelled while the worker that held its task is dead."""

import pytest

from benchmarks.chaos.stack import separate_processes
from tests.support.documents import document, post, retry, task
from tests.support.server import V1
from tests.support.waiting import eventually


def undoable(service, name, **fields):
    steps = [post(service, name, compensationCatcherId="undo", **fields), post(service, "undo", body=name)]
    return document(*steps, catchers={"undo": "undo"})


@pytest.mark.slow
def test_an_effect_whose_answer_was_lost_is_undone_and_a_called_run_is_cancelled(tmp_path, service):
    hourly = retry("FIXED_INTERVAL", 3, "1h")
    policies = {"plain": {}, "unnoticed": hourly, "noticed": hourly}
    gates = [service.hold(f"/{name}") for name in policies]
    service.hold("/child")
    with separate_processes(tmp_path) as stack:
        server, (_, victim, survivor, _) = stack.api, stack.kills
        survivor.begin()  # So that the victim holds every task.
        runs = {name: server.publish(undoable(service, name, **fields)).fire() for name, fields in policies.items()}
        child = server.publish(document(post(service, "child", "wait"), task("SuspendTask", "wait")))
        call = {"workflowName": child.name, "triggerId": "api_trigger/main"}
        caller = undoable(service, "caller", then="call")
        caller["taskConfigs"].append(task("SubWorkflowExecutorV2Task", "call", (), call))
        runs["caller"] = server.publish(caller).fire()
        eventually(lambda: all(service.to(f"/{name}") for name in (*policies, "child")))
        survivor.end()
        victim.begin()
        for gate in gates:
            gate.set()

        async def cancel_at_once(client):
            for name in ("plain", "unnoticed", "caller"):
                await client.get_workflow_handle(runs[name].id).cancel()

        async def is_noticed(client):
            described = await client.get_workflow_handle(runs["noticed"].id).describe()
            return described.raw_description.pending_activities[0].attempt > 1

        server.temporal(cancel_at_once)
        eventually(lambda: server.temporal(is_noticed))
        runs["noticed"].cancel()
        for run in runs.values():
            run.reaches("CANCELLED")
        listed = f"{V1}/integrations/{child.name}/executions"
        eventually(lambda: server.ok("GET", listed)["executions"][0]["executionDetails"]["state"] == "CANCELLED")
    assert sorted(call.body for call in service.to("/undo")) == sorted(runs)
    for name in policies:
        first, again = (call.headers["Idempotency-Key"] for call in service.to(f"/{name}"))
        assert first == again


@pytest.mark.slow
def test_a_task_that_rests_after_a_failure_is_not_tried_again(engine, service):
    service.on("/declined", 402)
    run = engine.publish(undoable(service, "declined", **retry("FIXED_INTERVAL", 3, "1h"))).fire()
    run.reaches("RETRY_ON_HOLD").cancel().reaches("CANCELLED")
    assert service.paths == ["/declined"]
