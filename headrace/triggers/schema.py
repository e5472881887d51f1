"""The triggers' part of a document's JSON Schema."""

from typing import Any

from headrace.document.model import UNSPECIFIED_TRIGGER
from headrace.triggers.base import TriggerKind
from headrace.triggers.registry import TRIGGER_KINDS

_REFERENCE = {"type": "string", "pattern": r"\$.+\$"}


def describe_triggers(definitions: dict[str, Any]) -> None:
    """Add each kind to the schema's `$defs`, and have `TriggerConfig` choose among them."""
    kinds = dict.fromkeys(TRIGGER_KINDS.values())
    definitions |= {kind.__name__: _properties(kind) for kind in kinds}
    config = definitions["TriggerConfig"]
    config["properties"]["triggerType"]["enum"] = [*TRIGGER_KINDS, UNSPECIFIED_TRIGGER, ""]
    config["allOf"] = [
        {"if": _is_of(kind), "then": {"properties": {"properties": {"$ref": f"#/$defs/{kind.__name__}"}}}}
        for kind in kinds
    ]


def _is_of(kind: type[TriggerKind]) -> dict[str, Any]:
    by_type = {"properties": {"triggerType": {"enum": list(kind.names)}}, "required": ["triggerType"]}
    untyped = {"triggerType": {"enum": [UNSPECIFIED_TRIGGER, ""]}}
    by_id = {"properties": {**untyped, "triggerId": {"pattern": f"^{kind.prefix}/"}}, "required": ["triggerId"]}
    return {"anyOf": [by_type, by_id]} if kind.prefix else by_type


def _properties(kind: type[TriggerKind]) -> dict[str, Any]:
    schema = kind.model_json_schema()
    for key, declared in schema["properties"].items():
        description = declared.pop("description", "")
        # The document's model takes a number or a boolean for its text.
        other = {"type": ["number", "boolean"]} if declared.get("type") == "string" else _REFERENCE
        schema["properties"][key] = {"description": description, "anyOf": [declared, other]}
    return schema | {"title": kind.title}
