"""Reads, lists, cancels and replays executions.

Where a use case takes `integration`, an execution of any other is not found.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from headrace.engine.records import Original, Record, State
from headrace.errors import ConflictError, InvalidError, NotFoundError, shorten
from headrace.expressions.filters import Filter
from headrace.expressions.values import Variables
from headrace.operations.outbox import Outbox, left_by
from headrace.plan import Plan
from headrace.security.masking import masked, masks
from headrace.service.firing import Fired, launch
from headrace.store.versions import Versions
from headrace.temporal.executions import Executions
from headrace.temporal.search import Search, Summary

_REPLAY_PATIENCE = 600  # Seconds.


@dataclass(frozen=True)
class Inspection:
    record: Record
    plan: Plan
    unmasked: Record  # To work things out from, and never to show.


@dataclass(frozen=True)
class Replay:
    reason: str = ""
    from_failure: bool = False
    inputs: Mapping[str, Any] = field(default_factory=dict)
    only: Sequence[str] = ()  # The inputs that change. With none named, those that are given replace all.


@dataclass(frozen=True)
class Runs:
    versions: Versions
    executions: Executions
    search: Search
    outbox: Outbox

    async def read(self, execution_id: str, integration: str | None = None) -> Record:
        """Its record, masked."""
        record = await self.fit_to_show(await self.executions.get(execution_id))
        if integration not in (None, record.integration):
            raise NotFoundError(f"execution {execution_id} belongs to {record.integration}, not to {integration}")
        return record

    async def inspect(self, execution_id: str) -> Inspection:
        record = await self.executions.get(execution_id)
        return Inspection(await self.fit_to_show(record), await self.plan_of(record), record)

    async def fit_to_show(self, record: Record) -> Record:
        return masked(record, await self.plan_of(record))

    async def plan_of(self, record: Record) -> Plan:
        return await self.versions.plan(record.plan)

    async def whole_inputs(self, record: Record) -> Variables:
        """The log shortens the largest, but the run's start has them whole."""
        inputs = (await self.executions.start_of(record.execution_id)).inputs
        return inputs | masks(inputs, await self.plan_of(record))

    async def replays_of(self, record: Record) -> list[str]:
        return await self.search.replays_of(record.execution_id) if record.state.final else []

    async def page(self, wanted: Filter, size: int, token: str) -> tuple[list[Record], str]:
        """Masked records, newest first, and the token of the next page."""
        records, following = await self.search.page(wanted, size, token)
        records.sort(key=lambda record: record.create_time, reverse=True)
        return [await self.fit_to_show(record) for record in records], following

    async def summaries(self, wanted: Filter, size: int, token: str) -> tuple[list[Summary], str]:
        return await self.search.summaries(wanted, size, token)

    async def tally(self, integration: str, since: datetime) -> dict[State, int]:
        return await self.search.tally(integration, since)

    async def cancel(self, execution_id: str, reason: str, integration: str | None = None) -> None:
        """Ask an execution to stop. It compensates first, so its state follows later."""
        if (state := (await self.read(execution_id, integration)).state).final:
            raise InvalidError(f"execution {execution_id} has ended already, as {state}")
        await self.executions.cancel(execution_id, shorten(reason, 500))

    async def replay(self, execution_id: str, wanted: Replay, integration: str | None = None) -> Fired:
        """Run the version now published with an ended execution's inputs, in its mode."""
        record = await self.read(execution_id, integration)
        if not record.state.final:
            raise InvalidError(f"execution {execution_id} is {record.state}; only one that has ended can be replayed")
        progress = None
        if wanted.from_failure:
            progress = (await self.executions.result(execution_id)).progress
            if progress is None:
                raise InvalidError(f"execution {execution_id} left no point of failure; replay it from the beginning")
        published = await self.versions.published(record.integration)
        original = Original.of(await self.executions.start_of(execution_id))
        start = self.executions.prepare_replay(published, original, progress, shorten(wanted.reason, 500))
        start.inputs = _changed_inputs(start.inputs, published.plan.accept(start.flow.trigger, wanted.inputs), wanted)
        # The replay takes the place of the failure's event, or reviving that would repeat the work.
        its_event = left_by(record.integration, execution_id)
        if any(event["is_running"] for event in await self.outbox.page(its_event, 0, 2)):
            raise ConflictError(f"the outbox is reviving execution {execution_id} already")
        fired = await launch(self.executions, start, _REPLAY_PATIENCE)
        if not (fired.record and fired.record.error):
            await self.outbox.delete_replayed(its_event)
        return fired


def _changed_inputs(original: Variables, modified: Variables, wanted: Replay) -> Variables:
    if missing := [name for name in wanted.only if name not in modified]:
        raise InvalidError(f"updateMask names {missing[0]}, but modifiedParameters gives no such input")
    if wanted.only:
        return original | {name: modified[name] for name in wanted.only}
    return modified if wanted.inputs else original
