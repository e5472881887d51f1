"""The triggers that a caller names."""

from pydantic import Field

from headrace.plan import API_TRIGGER, PRIVATE_TRIGGER
from headrace.triggers.base import TriggerKind


class _Called(TriggerKind):
    name: str = Field("", alias="Trigger name")
    """The end of the trigger's id, where that is not given. By default the integration's name."""


class ApiTrigger(_Called):
    """Fired over the HTTP API, or by a sub-integration task."""

    names = (API_TRIGGER,)
    short_key = "api"
    prefix = "api_trigger"
    title = "API trigger"
    icon = "zap"


class PrivateTrigger(_Called):
    """Fired only by a sub-integration task."""

    names = (PRIVATE_TRIGGER,)
    short_key = "private"
    prefix = "private_trigger"
    title = "Private trigger"
    icon = "lock"
