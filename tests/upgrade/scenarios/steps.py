"""What scenarios share."""

from temporalio.exceptions import ApplicationError

from tests.support.documents import post, var
from tests.support.server import Execution
from tests.support.waiting import eventually

N = var("n", "INT", "IN_OUT", 0)
FIRST_MATCH = {"nextTasksExecutionPolicy": "RUN_FIRST_MATCH"}
ANY = {"taskExecutionStrategy": "WHEN_ANY_SUCCEED"}
EVERY_EDGE = {"taskExecutionStrategy": "WHEN_ALL_TASKS_AND_CONDITIONS_SUCCEED"}


def failing(stub, task_id, then=(), after=None, **fields):
    """A call that gets 500, and with `after` only once that other call has been made."""
    stub.on(f"/{task_id}", lambda _: (not after or eventually(lambda: stub.to(f"/{after}"))) and 500)
    return post(stub, task_id, then, **fields)


def answered(integration, **inputs):
    """Run synchronously, whatever the end. A failure then leaves no outbox event, whose workflow would be kept too."""
    return Execution(integration.server, integration.post(inputs, wait=True).json()["executionId"])


def replayed_from_failure(run):
    reply = run.server.ok("POST", f"{run.path}:replay", {"replayMode": "REPLAY_MODE_POINT_OF_FAILURE"})
    return Execution(run.server, reply["executionId"])


def child_of(run):
    """The first child workflow, once it has begun."""

    def started():
        return [event.child_workflow_execution_started_event_attributes for event in run.history().events]

    found = eventually(lambda: [item.workflow_execution.workflow_id for item in started() if item.ByteSize()])
    return Execution(run.server, found[0])


def lose_activity(run):
    """End the one activity under way as the workflow sees it end when its worker is gone: with no outcome."""

    async def fail(client):
        (pending,) = (await client.get_workflow_handle(run.id).describe()).raw_description.pending_activities
        handle = client.get_async_activity_handle(workflow_id=run.id, run_id=None, activity_id=pending.activity_id)
        await handle.fail(ApplicationError("lost", non_retryable=True))

    run.server.temporal(fail)


def has_event(run, kind):
    return any(event.HasField(f"{kind}_event_attributes") for event in run.history().events)
