"""Runs workflow code with no sandbox, and guards against a fault of the SDK's cache."""

from collections.abc import Callable

from temporalio.bridge.proto.workflow_activation import WorkflowActivation
from temporalio.bridge.proto.workflow_completion import WorkflowActivationCompletion
from temporalio.worker import UnsandboxedWorkflowRunner, Worker, WorkflowInstance, WorkflowInstanceDetails

_Activate = Callable[[WorkflowActivation], WorkflowActivationCompletion]


class Runner(UnsandboxedWorkflowRunner):
    """Drops a run from the cache when it was rebuilt from its history only to answer a query.

    That history can include a workflow task which another worker has begun. If the task then times out, the SDK (1.38)
    goes on from the cached run as if it had completed, and writes a history from which no worker can rebuild it.
    """

    worker: Worker

    def create_instance(self, det: WorkflowInstanceDetails) -> WorkflowInstance:
        instance = super().create_instance(det)
        instance.activate = self._guarded(instance.activate)  # type: ignore[method-assign, assignment]
        return instance

    def _guarded(self, activate: _Activate) -> _Activate:
        last_step_was_rebuilt = False

        def guarded(activation: WorkflowActivation) -> WorkflowActivationCompletion:
            nonlocal last_step_was_rebuilt
            if not any(job.HasField("query_workflow") for job in activation.jobs):
                last_step_was_rebuilt = activation.is_replaying
            elif last_step_was_rebuilt:
                self.worker._bridge_worker.request_workflow_eviction(activation.run_id)
            return activate(activation)

        return guarded
