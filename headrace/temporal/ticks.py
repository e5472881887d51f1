"""Which late ticks are dropped. A schedule's catch-up window covers only the time that Temporal itself is down."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from temporalio.client import Client, ScheduleActionExecutionStartWorkflow
from temporalio.common import SearchAttributeKey

from headrace import metrics
from headrace.errors import NotFoundError
from headrace.temporal import protocol
from headrace.temporal.faults import translated

logger = logging.getLogger("headrace.schedules")

LATE = timedelta(minutes=1)
_SCHEDULE = SearchAttributeKey.for_keyword("TemporalScheduledById")


async def drop_if_overtaken(client: Client, tick: protocol.Tick) -> bool:
    """A late tick gives way to a later one, so an outage ends with one run of each trigger, and not with hundreds."""
    with translated("tick"):
        sent = await client.get_workflow_handle(tick.request_id).describe()
    # From when Temporal sent it, and not from when it was due, so that a backfill runs.
    waited, schedule = datetime.now(UTC) - sent.start_time, sent.typed_search_attributes.get(_SCHEDULE)
    if waited <= LATE or schedule is None or await _latest_tick(client, schedule) == tick.request_id:
        return False
    metrics.DROPPED_TICKS.labels(tick.integration).inc()
    logger.warning(
        "Dropped the tick of %s for %s (%s): it waited %d s for a worker, and is no longer its schedule's latest",
        f"{sent.start_time:%Y-%m-%d %H:%M:%S} UTC",
        tick.integration,
        tick.trigger_id,
        waited.total_seconds(),
    )
    return True


async def _latest_tick(client: Client, schedule: str) -> str | None:
    with suppress(NotFoundError), translated("schedule"):  # A new cron expression is a new schedule.
        for result in (await client.get_schedule_handle(schedule).describe()).info.recent_actions[-1:]:
            if isinstance(result.action, ScheduleActionExecutionStartWorkflow):
                return result.action.workflow_id
    return None
