"""A query that replays a workflow task which then times out. The test plays the worker that loses that task."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import TaskQueueKind, TaskQueueType
from temporalio.api.taskqueue.v1 import StickyExecutionAttributes, TaskQueue
from temporalio.api.workflowservice.v1 import (
    DescribeTaskQueueRequest,
    PollWorkflowTaskQueueRequest,
    ResetStickyTaskQueueRequest,
    RespondWorkflowTaskCompletedRequest,
)
from temporalio.client import Client
from temporalio.worker import Worker

from cli.server.workflow_runner import Runner
from tests.support.server import unique

_WORKFLOW_TASKS = TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW


@workflow.defn
class CountsSignals:
    signals = 0

    @workflow.run
    async def run(self) -> int:
        """Returns how many it saw at its first look."""
        await workflow.wait_condition(lambda: self.signals > 0)
        first = self.signals
        await workflow.wait_condition(lambda: self.signals == 2)
        return first

    @workflow.signal
    def signal(self) -> None:
        self.signals += 1

    @workflow.query
    def seen(self) -> int:
        return self.signals


async def test_a_run_goes_on_from_its_history_and_not_from_what_a_query_saw(server):
    client, name = await Client.connect(server.ok("GET", "/status")["temporalAddress"]), unique()
    service, queue = client.workflow_service, TaskQueue(name=name)
    own_queue = TaskQueue(name=unique(), kind=TaskQueueKind.TASK_QUEUE_KIND_STICKY, normal_name=name)

    def take_task(queue):
        request = PollWorkflowTaskQueueRequest(namespace="default", task_queue=queue, identity="lost")
        return asyncio.create_task(service.poll_workflow_task_queue(request))

    handle = await client.start_workflow(
        CountsSignals.run, id=name, task_queue=name, task_timeout=timedelta(seconds=12)
    )
    first, own_task = await take_task(queue), take_task(own_queue)
    described = DescribeTaskQueueRequest(namespace="default", task_queue=own_queue, task_queue_type=_WORKFLOW_TASKS)
    while not (await service.describe_task_queue(described)).pollers:
        await asyncio.sleep(0.02)
    sticky = StickyExecutionAttributes(worker_task_queue=own_queue, schedule_to_start_timeout=timedelta(seconds=6))
    await service.respond_workflow_task_completed(
        RespondWorkflowTaskCompletedRequest(namespace="default", task_token=first.task_token, sticky_attributes=sticky)
    )
    # It goes unanswered, so Temporal will ask another worker.
    query = asyncio.create_task(handle.query(CountsSignals.seen))
    assert (await own_task).HasField("query")
    await service.reset_sticky_task_queue(
        ResetStickyTaskQueueRequest(namespace="default", execution=WorkflowExecution(workflow_id=name))
    )
    await handle.signal(CountsSignals.signal)
    await take_task(queue)
    await handle.signal(CountsSignals.signal)

    runner = Runner()
    async with Worker(client, task_queue=name, workflows=[CountsSignals], workflow_runner=runner) as runner.worker:
        await query
        assert await handle.result() == 2
