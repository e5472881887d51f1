"""Takes in a message for an event trigger. Once that returns, the message is durable and may be acknowledged."""

import hashlib
import uuid
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace

from headrace.engine.records import Failure
from headrace.errors import BusyError, HeadraceError, ReusedKeyError, UnavailableError
from headrace.operations.outbox import EventContent, NewEvent, Outbox
from headrace.plan import Mode, Trigger
from headrace.service.admission import Admission
from headrace.service.large import work_on
from headrace.service.repeats import fingerprint, has_inputs
from headrace.store.versions import Versions
from headrace.temporal.executions import Executions, derive_id
from headrace.triggers.base import Event
from headrace.triggers.registry import event_kind_of

_SAME_ID = Failure(message="an earlier message had its id, and other content; revive it to run it too", code=409)


def _for_the_outbox(integration: str, trigger: Trigger, event: Event) -> NewEvent:
    kind = event_kind_of(trigger)
    assert kind, "feeds and routes look only among event triggers"
    key = derive_id(integration, trigger.id, event.id or str(uuid.uuid4()))
    content = EventContent(inputs={trigger.variable: kind.payload(event)}, from_text=True)
    mark = fingerprint(event.id, hashlib.sha256(event.content).hexdigest()) if event.id else ""
    return NewEvent(key, integration, content, trigger.id, fingerprint=mark)


@dataclass(frozen=True)
class Intake:
    versions: Versions
    executions: Executions
    outbox: Outbox
    admission: Admission

    async def take(self, integration: str, trigger: Trigger, event: Event) -> str:
        """For a sender that can be refused. Returns the execution's id, which a redelivery shares."""
        new = await work_on(event.content, lambda: _for_the_outbox(integration, trigger, event))
        with self.admission.caller(integration):
            try:
                await self._take(new, self.admission.turn_to_start(integration))
            except UnavailableError as error:
                if event.id:
                    error.allow_repeat()
                raise
        return new.key

    async def take_from_broker(self, integration: str, trigger: Trigger, event: Event) -> None:
        """A broker would only send again what is refused. It sends no more while this waits."""
        new = await work_on(event.content, lambda: _for_the_outbox(integration, trigger, event))
        try:
            await self._take(new, self.admission.turn_for_a_feed(integration))
        except ReusedKeyError:
            # It may be a new event, or an old one sent again with a change. Only a person can tell.
            await self.outbox.add_failed(replace(new, key=derive_id(new.key, new.fingerprint)), _SAME_ID)

    async def _take(self, new: NewEvent, turn: AbstractAsyncContextManager[None]) -> None:
        """What cannot start now goes to the outbox."""
        try:
            async with turn:
                await self._start(new)
        except (BusyError, ReusedKeyError):
            raise
        except HeadraceError:
            await self.outbox.add(new)

    async def _start(self, new: NewEvent) -> None:
        published, given = await self.versions.published(new.integration), new.content.inputs
        trigger = published.plan.find_trigger(new.trigger)
        inputs = await work_on(given, lambda: published.plan.accept(trigger, given, from_text=True))
        start = self.executions.prepare(published, trigger, inputs, Mode.ASYNC)
        start.execution_id = new.key
        if not await self.executions.start(start, self.admission.callers_of(new.integration)):
            earlier = await self.executions.start_of(new.key)
            if not await has_inputs(self.versions, earlier, given, from_text=True):
                raise ReusedKeyError(new.key)
