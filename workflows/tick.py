"""What a Temporal Schedule starts. A Schedule freezes its arguments, so the version is looked up at each tick."""

from temporalio import workflow

from headrace.temporal import protocol
from workflows.dispatch import NO_TIME_LIMIT, UNTIL_IT_WORKS


@workflow.defn(name=protocol.TICK_WORKFLOW)
class TickWorkflow:
    @workflow.run
    async def run(self, tick: protocol.Tick) -> list[str]:
        """Returns the id of the execution that it started, unless the trigger has gone."""
        started: list[str] = await workflow.execute_activity(
            protocol.FIRE_ACTIVITY,
            tick.model_copy(update={"request_id": workflow.info().workflow_id}),
            result_type=list[str],
            summary=tick.integration,
            start_to_close_timeout=NO_TIME_LIMIT,
            heartbeat_timeout=protocol.HEARTBEAT_TIMEOUT,
            retry_policy=UNTIL_IT_WORKS,
        )
        return started
