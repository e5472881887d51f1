"""The steps form's part of the JSON Schema: the keys that name kinds, which no model has as fields."""

import re
from collections.abc import Iterable
from typing import Any

from headrace.compiler.kinds import Kinds, TaskKind
from headrace.compiler.steps.keys import short_keys
from headrace.compiler.steps.tasks import MAPPING_TASK, PAUSE_OUTPUTS
from headrace.compiler.steps.triggers import settings_of
from headrace.triggers.base import TriggerKind
from headrace.triggers.registry import TRIGGER_KINDS

Schema = dict[str, Any]

_OWN_KEYS: Schema = {"^x-": {}}
_WITHOUT_FURTHER_KEYS = ("Declared", "Setting", "Jump", "Retry", "ForEach", "While", "Catcher")
_FORMULAS = {
    "description": "Sets variables by formulas, one `$target$ = expression` a line.",
    "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}],
}


def describe_steps(definitions: Schema, kinds: Kinds) -> None:
    """Complete the `$defs` of the steps form's models. Those of the kinds are there already."""
    for name in _WITHOUT_FURTHER_KEYS:
        definitions[name] |= {"additionalProperties": False, "patternProperties": _OWN_KEYS}
    tasks = {key: _task(kinds[name], name, definitions) for key, name in short_keys(kinds).items()}
    _add_kinds(definitions["Step"], tasks, ["task"])
    triggers = {key: _trigger(TRIGGER_KINDS[name], definitions) for key, name in short_keys(TRIGGER_KINDS).items()}
    _add_kinds(definitions["Trigger"], triggers, ["triggerType", "triggerId", "trigger_type", "trigger_id"])


def _add_kinds(definition: Schema, kinds: Schema, in_googles_form: list[str]) -> None:
    del definition["title"]  # An editor would put it above the description of each kind.
    definition["properties"] |= kinds
    definition["if"] = {"anyOf": [{"required": [key]} for key in in_googles_form]}
    definition["else"] = {
        "patternProperties": _any_of(definition["properties"]) | _OWN_KEYS,
        "additionalProperties": False,
    }


def _any_of(keys: Iterable[str]) -> Schema:
    """Keys that are allowed, and that an editor need not offer."""
    escaped = (re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", key) for key in keys)
    return {f"^({'|'.join(escaped)})$": {}}


def _task(kind: type[TaskKind], name: str, definitions: Schema) -> Schema:
    if name == MAPPING_TASK:
        return _FORMULAS
    parameters = {
        key: value for key, value in definitions[kind.__name__].items() if key not in ("title", "description")
    }
    if kind.model_config.get("extra") != "allow":
        googles = [key for base in kind.__mro__ for key in vars(base).get("google_only", ())]
        further = [*kind.model_fields, *kind.spellings, *googles, *PAUSE_OUTPUTS, "suspensionExpiration", "@type"]
        parameters |= {"additionalProperties": False, "patternProperties": _any_of(further) | _OWN_KEYS}
    description, forms = f"{kind.title}.", [parameters]
    if kind.main_parameter:
        main = parameters["properties"][key := kind.key(kind.main_parameter)]
        description += f" Its parameters, or `{key}` alone: {main.get('description', '')}"
        forms.append({"type": ["string", "number", "array"]})
    forms += [] if kind.required else [{"type": "null"}]
    about = definitions[kind.__name__].get("description", "")
    return {"description": f"{description} {about}".strip(), "anyOf": forms, "doNotSuggest": name != kind.names[0]}


def _trigger(kind: type[TriggerKind], definitions: Schema) -> Schema:
    described = definitions[kind.__name__]
    settings = {key: described["properties"][alias] for key, alias in settings_of(kind).items()}
    whole: Schema = {"type": "object", "properties": settings}
    if settings:
        whole |= {"additionalProperties": False, "patternProperties": _any_of(settings_of(kind).values())}
    forms = [{"type": ["string", "number", "null"]}, whole]
    return {"description": described["description"], "anyOf": forms, "doNotSuggest": not kind.short_key}
