"""Schedule triggers, as Temporal Schedules. The store says which should exist, and this makes it so."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleCalendarSpec,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleRange,
    ScheduleSpec,
    ScheduleUpdate,
    ScheduleUpdateInput,
)

from headrace.errors import NotFoundError
from headrace.plan import Plan, Trigger
from headrace.settings import Settings
from headrace.temporal import protocol
from headrace.temporal.faults import translated
from headrace.triggers.cron import parse_cron

# As at Google, ticks that were missed while the server was down are not made up for. One that is merely late is.
_POLICY = SchedulePolicy(overlap=ScheduleOverlapPolicy.ALLOW_ALL, catchup_window=timedelta(minutes=1))


def _ranges(values: list[int]) -> list[ScheduleRange]:
    return [ScheduleRange(value) for value in values]


class Schedules:
    def __init__(self, client: Client, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        # Installations that share a namespace have different task queues, and leave each other's schedules alone.
        self._prefix = f"{settings.task_queue}:trigger:"

    def ids_of(self, plans: Iterable[Plan]) -> list[str]:
        return list(self._wanted(plans))

    async def existing_ids(self) -> list[str]:
        """A schedule that was made a moment ago may be missing."""
        with translated("schedules"):
            return [item.id async for item in await self._client.list_schedules() if item.id.startswith(self._prefix)]

    async def reconcile(self, published: Iterable[Plan], suspects: Iterable[str]) -> None:
        """Create or update the schedules of the plans, and delete those of the suspects that they do not have."""
        wanted = self._wanted(published)
        for identifier, schedule in wanted.items():
            with translated(f"schedule {identifier}"):
                await self._put(identifier, schedule)
        for identifier in set(suspects) - wanted.keys():
            with suppress(NotFoundError), translated(f"schedule {identifier}"):
                await self._client.get_schedule_handle(identifier).delete()

    async def _put(self, identifier: str, schedule: Schedule) -> None:
        def update(current: ScheduleUpdateInput) -> ScheduleUpdate | None:
            """Leaves the rest as it is, so that a schedule paused in Temporal's UI stays paused."""
            found = current.description.schedule
            if found.spec.time_zone_name == schedule.spec.time_zone_name:
                return None
            found.spec = schedule.spec
            return ScheduleUpdate(found)

        try:
            await self._client.create_schedule(identifier, schedule)
        except ScheduleAlreadyRunningError:
            await self._client.get_schedule_handle(identifier).update(update)

    def _wanted(self, plans: Iterable[Plan]) -> dict[str, Schedule]:
        """An id stands for a trigger and its cron expression, so only the time zone can change under it."""
        wanted = {}
        for plan in plans:
            for trigger in plan.triggers.values():
                if trigger.cron:
                    digest = hashlib.sha256(f"{trigger.id} {trigger.cron}".encode()).hexdigest()[:12]
                    identifier = f"{self._prefix}{plan.integration}:{digest}"
                    wanted[identifier] = self._schedule(identifier, plan.integration, trigger)
        return wanted

    def _schedule(self, identifier: str, integration: str, trigger: Trigger) -> Schedule:
        calendars = [
            ScheduleCalendarSpec(
                minute=_ranges(calendar.minutes),
                hour=_ranges(calendar.hours),
                day_of_month=_ranges(calendar.days),
                month=_ranges(calendar.months),
                day_of_week=_ranges(calendar.weekdays),
                comment=trigger.cron,
            )
            for calendar in parse_cron(trigger.cron)
        ]
        action = ScheduleActionStartWorkflow(
            protocol.TICK_WORKFLOW,
            protocol.Tick(integration=integration, trigger_id=trigger.id),
            id=identifier,
            task_queue=self._settings.task_queue,
        )
        return Schedule(action, ScheduleSpec(calendars=calendars, time_zone_name=self._settings.time_zone), _POLICY)
