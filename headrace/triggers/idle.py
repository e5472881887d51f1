"""Google's kinds of trigger that nothing feeds here."""

from collections.abc import Iterable

from headrace.plan import Trigger
from headrace.triggers.base import TriggerKind


class IdleTrigger(TriggerKind):
    """It publishes with a warning, and nothing fires it."""

    names = ("SFDC_CHANNEL", "SFDC_CDC_CHANNEL", "EVENTARC_TRIGGER")
    title = "Event trigger"
    icon = "radio"

    def warnings(self, trigger: Trigger) -> Iterable[tuple[str, str]]:
        yield "triggerType", f"nothing feeds a {trigger.type} trigger, so it stays idle"
