"""Takes in a message for an event trigger. Once that returns, the message is durable and may be acknowledged."""

import uuid
from dataclasses import dataclass

from headrace.errors import HeadraceError
from headrace.operations.outbox import EventContent, NewEvent, Outbox
from headrace.plan import Mode, Trigger
from headrace.store.versions import Versions
from headrace.temporal.executions import Executions, derive_id
from headrace.triggers.base import Event
from headrace.triggers.registry import event_kind_of


@dataclass(frozen=True)
class Intake:
    versions: Versions
    executions: Executions
    outbox: Outbox

    async def take(self, integration: str, trigger: Trigger, event: Event) -> str:
        """Returns the execution's id, which a redelivery shares. What cannot start now goes to the outbox."""
        kind = event_kind_of(trigger)
        assert kind, "feeds and routes look only among event triggers"
        message_id = event.id or str(uuid.uuid4())
        execution_id, inputs = derive_id(integration, trigger.id, message_id), {trigger.variable: kind.payload(event)}
        try:
            published = await self.versions.published(integration)
            current = published.plan.find_trigger(trigger.id)
            start = self.executions.prepare(
                published, current, published.plan.accept(current, inputs, True), Mode.ASYNC, message_id
            )
            await self.executions.start(start)
        except HeadraceError:
            await self.outbox.add(
                NewEvent(execution_id, integration, EventContent(inputs=inputs, from_text=True), trigger.id)
            )
        return execution_id
