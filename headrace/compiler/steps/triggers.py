"""Expands a trigger's short key and its settings."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic.alias_generators import to_camel

from headrace.compiler.findings import Findings
from headrace.compiler.steps.keys import extras, keys_of, not_known, notes_of, refuse_unknown, short_keys
from headrace.compiler.steps.origins import Origins, Spot
from headrace.compiler.steps.variables import ConfigNames
from headrace.compiler.triggers import identify
from headrace.document.model import SKIP_FAULTS, TriggerConfig
from headrace.document.steps import Box, Trigger
from headrace.errors import InvalidError
from headrace.expressions.values import to_text
from headrace.plan import API_TRIGGER, Fork
from headrace.plan import Trigger as CompiledTrigger
from headrace.spelling import Location
from headrace.triggers.base import Draft, EventKind, TriggerKind
from headrace.triggers.registry import TRIGGER_KINDS
from headrace.validation import read_model

Data = dict[str, Any]

_IN_GOOGLES_FORM = {"triggerType", "triggerId", "trigger_type", "trigger_id"}
_RENAMED = {"triggerId": "id", "inputVariables.names": "inputs", "outputVariables.names": "outputs"}


def labels_of(box: Box, name_key: str) -> Data:
    labels = {name_key: box.name, "description": box.description}
    position = {"position": {"x": _whole(box.position.x), "y": _whole(box.position.y)}} if box.position else {}
    return {key: value for key, value in labels.items() if value} | position


def _whole(number: float) -> float:
    return int(number) if float(number).is_integer() else number


def settings_of(kind: type[TriggerKind]) -> dict[str, str]:
    """The name of each of its properties, by its key in the steps form."""
    return {to_camel(name): field.alias or name for name, field in kind.model_fields.items()}


def expand_trigger(
    trigger: Trigger, path: Location, integration: str, config: ConfigNames, origins: Origins
) -> tuple[Data, Spot]:
    """Without its edges and its catcher."""
    unnamed, others = Spot("", ()), extras(trigger)
    keys = short_keys(TRIGGER_KINDS)
    named = [key for key in others if key in keys]
    expanded: Data = {}
    if others.keys() & _IN_GOOGLES_FORM:
        expanded = dict(others)
    else:
        for key in others.keys() - set(named):
            origins.error(unnamed, (*path, key), not_known(key, others[key], [*keys, *keys_of(Trigger)]))
        if len(named) > 1:
            origins.error(unnamed, (*path, named[1]), f"a trigger has one kind; put `- ` before {named[1]}")
        elif not others and not trigger.id:
            origins.error(unnamed, path, f"it needs a kind; add one of {', '.join(keys)}")
        if named:
            given = config.expand(others[named[0]], unnamed, (*path, named[0]))
            properties = _properties(TRIGGER_KINDS[keys[named[0]]], given, (*path, named[0]), origins)
            expanded = {"triggerType": keys[named[0]], **TRIGGER_KINDS[keys[named[0]]].in_googles_form(properties)}
    given = {"triggerId": trigger.id, "triggerNumber": trigger.number, "errorCatcherId": trigger.error_catcher_id}
    lists = {"inputVariables": trigger.inputs, "outputVariables": trigger.outputs}
    expanded |= {key: value for key, value in given.items() if value} | labels_of(trigger, "label") | notes_of(trigger)
    expanded |= {key: {"names": names} for key, names in lists.items() if names}
    identifier = identify(integration, TriggerConfig.model_validate(expanded, context=SKIP_FAULTS), 1, Findings())[1]
    spot = Spot(f"trigger {identifier}", path)
    origins.note(spot)
    for field, written in _RENAMED.items():
        origins.note(spot, field, written)
    for field in ("properties", TRIGGER_KINDS[keys[named[0]]].faults_in) if named else ():
        origins.note(spot, field, named[0])
    refuse_unknown(trigger, spot, origins)
    return expanded, spot


def _properties(kind: type[TriggerKind], given: Any, path: Location, origins: Origins) -> dict[str, str]:
    settings = settings_of(kind)
    if not isinstance(given, dict):
        given = {} if given is None else {to_camel(kind.main_property): given}
    properties = {}
    for key, value in given.items():
        if settings and key not in settings and key not in settings.values():
            origins.error(Spot(), (*path, key), not_known(key, value, settings))
        elif isinstance(value, dict | list):
            origins.error(Spot(), (*path, key), "it should be text; for several, write several triggers")
        elif value is not None:
            properties[settings.get(key, key)] = to_text(value)
    return properties


def event_variables(configs: Iterable[Data]) -> list[str]:
    """Those in which triggers hand over their events. They need no declaring."""
    names: list[str] = []
    for data in configs:
        config = TriggerConfig.model_validate(data, context=SKIP_FAULTS)
        kind = TRIGGER_KINDS[identify("", config, 1, Findings())[0]]
        if issubclass(kind, EventKind):
            draft = Draft(CompiledTrigger(id="", type=API_TRIGGER, start=Fork()), config, {}, {})
            with suppress(InvalidError):
                read_model(kind, config.properties).complete(draft)
            names += draft.variables
    return names
