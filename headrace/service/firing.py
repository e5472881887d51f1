"""Starts the executions that callers ask for."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from headrace import limits
from headrace.document.source import Source, check_name
from headrace.engine.records import Record, Start
from headrace.errors import ConflictError, InvalidError, NotFoundError, Problem
from headrace.expressions.values import Variables
from headrace.plan import Mode, Published, Trigger, any_trigger
from headrace.service.config_values import Given, settle
from headrace.service.integrations import source_of
from headrace.service.publishing import Publisher
from headrace.store.versions import Versions
from headrace.temporal.executions import Executions

_LATEST_START = datetime(2200, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Call:
    integration: str | None  # With None, every integration that has the trigger.
    trigger: str | None
    inputs: Mapping[str, Any]
    request_id: str = ""  # A repeated id starts no second run.


@dataclass(frozen=True)
class Fired:
    execution_id: str
    record: Record | None = None  # Of a synchronous run, at its end or its first pause. It is not masked.
    warnings: Sequence[Problem] = ()


def deadline_in(seconds: float | None) -> datetime:
    return datetime.now(UTC) + (timedelta(seconds=seconds) if seconds else limits.SYNC_DEADLINE)


async def launch(executions: Executions, start: Start, patience: float | None = None) -> Fired:
    """A synchronous run is waited for, and is cancelled after `patience` seconds."""
    if start.mode is Mode.ASYNC:
        await executions.start(start)
        return Fired(start.execution_id)
    start.deadline = deadline_in(patience)
    return Fired(start.execution_id, await executions.execute(start))


@dataclass(frozen=True)
class Firing:
    versions: Versions
    executions: Executions
    publisher: Publisher

    async def execute(self, call: Call, patience: float | None = None) -> Record:
        """Run synchronously, to the end or the first pause. Of several runs, the first that failed answers."""
        starts = await self._prepare(call, Mode.SYNC)
        for start in starts:
            start.deadline = deadline_in(patience)
        records = await asyncio.gather(*map(self.executions.execute, starts))
        return next((record for record in records if record.error), records[0])

    async def schedule(self, call: Call, time: datetime | None = None, chosen_id: str = "") -> list[str]:
        """Run asynchronously, now or at `time`. Returns the executions' ids once they are on disk."""
        starts = await self._prepare(call, Mode.ASYNC)
        if chosen_id:
            if len(starts) > 1:
                raise InvalidError(
                    "userGeneratedExecutionId names one execution, but several integrations have the trigger"
                )
            starts[0].execution_id = chosen_id
        if time and time > _LATEST_START:
            raise InvalidError(f"scheduleTime is after the limit of {_LATEST_START:%Y-%m-%d}")
        for start in starts:
            start.start_at = time if time and time > datetime.now(UTC) else None
            await self.executions.start(start)
        # The same id for the same integration is a repeated request. For another, the event would be dropped unseen.
        if chosen_id and (owner := await self.executions.integration_of(chosen_id)) != starts[0].flow.integration:
            raise ConflictError(f"the execution id {chosen_id} is taken by {owner}")
        return [start.execution_id for start in starts]

    async def fire(self, call: Call, wait: bool, patience: float | None = None) -> Fired:
        """One or the other, for one integration."""
        if not wait:
            return Fired((await self.schedule(call))[0])
        record = await self.execute(call, patience)
        return Fired(record.execution_id, record)

    async def begin(self, integration: str, trigger: Trigger, inputs: Variables, mode: Mode) -> str:
        """Start any trigger with accepted inputs. In either mode, this neither waits nor sets a deadline."""
        start = self.executions.prepare(await self.versions.published(integration), trigger, inputs, mode)
        await self.executions.start(start)
        return start.execution_id

    async def try_document(self, call: Call, mode: Mode, source: Source, config: Mapping[str, Any] | None) -> Fired:
        """Run a document without storing it. Its tasks have their real effects."""
        return await self._try(call, mode, source, config, "", 0)

    async def try_version(self, call: Call, mode: Mode, version_id: str, config: Mapping[str, Any] | None) -> Fired:
        """Run a version, published or not. Its tasks have their real effects."""
        version = await self.versions.get(call.integration or "", version_id)
        return await self._try(call, mode, await source_of(version), config, version.id, version.number)

    async def _try(
        self, call: Call, mode: Mode, source: Source, config: Mapping[str, Any] | None, version_id: str, number: int
    ) -> Fired:
        """A trial keeps none of the config values in use, which would send it to production."""
        settled = await asyncio.to_thread(settle, source.data, Given(config or {}), None)
        plan = (await self.publisher.compile(check_name(call.integration or ""), source, settled.values)).plan
        trigger = plan.find_trigger(call.trigger, any_trigger)
        inputs = plan.accept(trigger, call.inputs)
        await self.versions.keep_plan(plan)
        start = self.executions.prepare(Published(version_id, number, plan), trigger, inputs, mode)
        start.is_test = True
        return replace(await launch(self.executions, start), warnings=settled.warnings)

    async def _prepare(self, call: Call, mode: Mode) -> list[Start]:
        """Raises when the trigger or an input is wrong, before any run has started."""
        starts = []
        for published in await self._addressed(call):
            trigger = published.plan.find_trigger(call.trigger)
            inputs = published.plan.accept(trigger, call.inputs)
            starts.append(self.executions.prepare(published, trigger, inputs, mode, call.request_id))
        return starts

    async def _addressed(self, call: Call) -> list[Published]:
        if call.integration is not None:
            return [await self.versions.published(call.integration)]
        if found := [item for item in await self.versions.all_published() if call.trigger in item.plan.triggers]:
            return found
        raise NotFoundError(f"no published integration has the trigger {call.trigger}")
