"""What Headrace needs of its Temporal namespace."""

from datetime import timedelta

from google.protobuf.duration_pb2 import Duration
from temporalio.api.enums.v1 import IndexedValueType, TaskQueueType
from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest, UpdateNamespaceRequest
from temporalio.client import Client

from headrace.temporal import protocol
from headrace.temporal.faults import translated


async def ping(client: Client) -> None:
    with translated("Temporal service"):
        await client.service_client.check_health(timeout=timedelta(seconds=2))


async def backlog(client: Client, task_queue: str) -> tuple[int, float]:
    """Roughly how many tasks wait for a worker, and for how many seconds the oldest has."""
    count, age = 0, 0.0
    for kind in (TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW, TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY):
        request = DescribeTaskQueueRequest(
            namespace=client.namespace, task_queue=TaskQueue(name=task_queue), task_queue_type=kind, report_stats=True
        )
        with translated("task queue"):
            stats = (await client.workflow_service.describe_task_queue(request, timeout=timedelta(seconds=10))).stats
        count += stats.approximate_backlog_count
        age = max(age, stats.approximate_backlog_age.ToTimedelta().total_seconds())
    return count, age


async def add_search_attributes(client: Client) -> None:
    operator = client.operator_service
    with translated(f"Temporal namespace {client.namespace}"):
        present = await operator.list_search_attributes(ListSearchAttributesRequest(namespace=client.namespace))
        missing = {
            key.name: IndexedValueType.ValueType(key.indexed_value_type)
            for key in protocol.SEARCH_ATTRIBUTES
            if key.name not in present.custom_attributes
        }
        if missing:
            request = AddSearchAttributesRequest(namespace=client.namespace, search_attributes=missing)
            await operator.add_search_attributes(request)


async def set_retention(client: Client, seconds: float) -> None:
    config = NamespaceConfig(workflow_execution_retention_ttl=Duration(seconds=int(seconds)))
    with translated("retention period"):
        await client.workflow_service.update_namespace(
            UpdateNamespaceRequest(namespace=client.namespace, config=config)
        )
