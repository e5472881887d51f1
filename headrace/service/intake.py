"""Takes in a message for an event trigger. Once that returns, the message is durable and may be acknowledged."""

from dataclasses import dataclass
from typing import Any

from headrace.errors import HeadraceError
from headrace.operations.outbox import EventContent, NewEvent, Outbox
from headrace.plan import Mode, Trigger
from headrace.store.versions import Versions
from headrace.temporal.executions import Executions, derive_id


def pubsub_message(
    data: str, attributes: dict[str, str], identifier: str, time: str, ordering_key: str
) -> dict[str, Any]:
    """What a flow reads as CloudPubSubMessage. `data` is text, and not base64."""
    return {
        "data": data,
        "attributes": attributes,
        "messageId": identifier,
        "publishTime": time,
        "orderingKey": ordering_key,
    }


@dataclass(frozen=True)
class Intake:
    versions: Versions
    executions: Executions
    outbox: Outbox

    async def take(self, integration: str, trigger: Trigger, payload: Any, message_id: str) -> str:
        """Returns the execution's id, which a redelivery shares. What cannot start now goes to the outbox."""
        execution_id, inputs = derive_id(integration, trigger.id, message_id), {trigger.variable: payload}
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
