"""The Pub/Sub trigger."""

from typing import Any

from pydantic import Field

from headrace.expressions.values import DataType, adopt
from headrace.triggers.base import Draft, Event, EventKind, Subscription


class PubSubTrigger(EventKind):
    """Fired by each message of a topic, which the flow reads as CloudPubSubMessage."""

    names = ("CLOUD_PUBSUB_EXTERNAL",)
    short_key = "pubsub"
    prefix = "cloud_pubsub_external_trigger"
    route = "push"
    system = "pubsub"

    name: str = Field("", alias="Subscription name")
    """`PROJECT_TOPIC`. The connection named after the topic feeds the trigger, or else the one named `pubsub`."""
    project: str = Field("", alias="IP Project name")
    """Only for Google. Here the connection says which project it is."""
    service_account: str = Field("", alias="Service account")
    """Only for Google. Here the connection holds the credentials."""

    @classmethod
    def in_googles_form(cls, properties: dict[str, str]) -> dict[str, Any]:
        """In the steps form a topic may be named alone, even one with an underscore, unless a project is given too."""
        name = properties.get("Subscription name", "")
        if "_" in name and properties.keys() == {"Subscription name"}:
            return {"properties": {"Subscription name": f"_{name}"}}
        return super().in_googles_form(properties)

    def subscription(self, draft: Draft) -> Subscription:
        # Google joins project and topic with an underscore, which a project's id cannot hold.
        topic = (self.name or draft.trigger.id.rpartition("/")[2]).split("_", 1)[-1]
        return Subscription("CloudPubSubMessage", topic, [topic, "pubsub"])

    @classmethod
    def payload(cls, event: Event) -> dict[str, Any]:
        """`data` is text, and not base64."""
        return {
            **(event.as_bytes() if event.data is None else {"data": event.data}),
            "attributes": event.attributes,
            "messageId": event.id,
            "publishTime": event.time,
            "orderingKey": event.ordering_key,
        }

    @classmethod
    def content_of(cls, payload: Any) -> Any:
        message = adopt(payload, DataType.JSON)
        return [message.get("data"), message.get("dataBytes")] if isinstance(message, dict) else message


class InternalPubSubTrigger(PubSubTrigger):
    """The same as CLOUD_PUBSUB_EXTERNAL."""

    names = ("CLOUD_PUBSUB",)
    short_key = ""
    prefix = ""
