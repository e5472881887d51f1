"""The kinds of trigger. To add one, write its module and add its line here."""

from collections.abc import Callable
from pkgutil import resolve_name

from headrace.plan import Trigger
from headrace.triggers.base import EventKind, Route, TriggerKind
from headrace.triggers.idle import IdleTrigger

_BUILT_IN = (
    "called:ApiTrigger",
    "called:PrivateTrigger",
    "connector_event:ConnectorEventTrigger",
    "idle:IdleTrigger",
    "pubsub:InternalPubSubTrigger",
    "pubsub:PubSubTrigger",
    "schedule:CloudSchedulerTrigger",
    "schedule:CronTrigger",
)

TRIGGER_KINDS: dict[str, type[TriggerKind]] = {}


def register(kind: type[TriggerKind]) -> None:
    TRIGGER_KINDS.update(dict.fromkeys(kind.names, kind))


for _line in _BUILT_IN:
    register(resolve_name(f"{__package__}.{_line}"))


def kind_of(trigger: Trigger) -> type[TriggerKind]:
    """One that a later release published is idle here, so that its events are left to that release's processes."""
    return TRIGGER_KINDS.get(trigger.type, IdleTrigger)


def event_kind_of(trigger: Trigger) -> type[EventKind] | None:
    kind = kind_of(trigger)
    return kind if issubclass(kind, EventKind) else None


def listens_at(route: Route) -> Callable[[Trigger], bool]:
    return lambda trigger: (kind := event_kind_of(trigger)) is not None and kind.route == route
