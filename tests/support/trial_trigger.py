"""A kind of trigger that the product does not have, written as CONTRIBUTING.md says."""

from pydantic import Field

from headrace.errors import InvalidError
from headrace.triggers.base import EventKind, Subscription


class DoorbellTrigger(EventKind):
    """Fired when someone rings."""

    names = ("DOORBELL",)
    prefix = "doorbell_trigger"
    title = "Doorbell"
    icon = "bell"

    floor: int = Field(0, alias="Floor")
    """Where the door is."""

    def subscription(self, draft):
        if self.floor > 99:
            raise InvalidError("the house has 99 floors")
        return Subscription("Ring", f"floor-{self.floor}", ["doorbells"])

    @classmethod
    def payload(cls, event):
        return {"visitor": event.data}
