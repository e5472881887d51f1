"""What a Temporal Schedule starts. A Schedule freezes its arguments, so the version is looked up at each tick."""

from temporalio import workflow

from headrace.temporal import protocol
from workflows.dispatch import call


@workflow.defn(name=protocol.TICK_WORKFLOW)
class TickWorkflow:
    @workflow.run
    async def run(self, tick: protocol.Tick) -> list[str]:
        """Returns the id of the execution that it started, unless the trigger has gone."""
        tick.request_id = workflow.info().workflow_id
        return await call(protocol.FIRE_ACTIVITY, tick, list[str], tick.integration)
