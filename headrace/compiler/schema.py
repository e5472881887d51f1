"""The JSON Schema of a document, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from headrace.compiler.descriptions import Description, describe
from headrace.compiler.kinds import Kinds, TaskKind
from headrace.compiler.steps.schema import describe_steps
from headrace.document.model import Document
from headrace.document.short_cases import ShortCases
from headrace.document.steps import StepsDocument
from headrace.triggers.schema import describe_triggers

# Any parameter may be a reference, or come in Google's wrapper.
_REFERENCE = {"type": "string", "pattern": r"\$.+\$"}
_WRAPPER = {"type": "object", "anyOf": [{"required": ["key"]}, {"required": ["value"]}]}


def document_schema(kinds: Kinds) -> dict[str, Any]:
    models: list[type[BaseModel]] = [Document, StepsDocument, ShortCases, *dict.fromkeys(kinds.values())]
    _, schema = models_json_schema([(model, "validation") for model in models])
    definitions = schema["$defs"]
    for definition in definitions.values():
        if "enum" in definition:
            definition["enum"].append("")  # What some tools write for "unspecified".
    for kind in dict.fromkeys(kinds.values()):
        _complete(definitions[kind.__name__], kind)
    task = definitions["TaskConfig"]
    task["required"] = ["task", "taskId"]
    task["properties"]["task"]["examples"] = list(kinds)
    task["allOf"] = [
        {
            "if": {"properties": {"task": {"const": name}}, "required": ["task"]},
            "then": {
                "properties": {"parameters": {"$ref": f"#/$defs/{kind.__name__}"}},
                "required": ["parameters"] if kind.required else [],
            },
        }
        for name, kind in kinds.items()
    ]
    describe_triggers(definitions)
    describe_steps(definitions, kinds)
    # One object with the keys of all three, so that an editor can offer them in an empty file.
    forms = [definitions.pop(model.__name__) for model in (StepsDocument, ShortCases, Document)]
    keys: dict[str, Any] = {}
    for form in forms:
        keys |= {key: value for key, value in form["properties"].items() if key not in keys}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **forms[-1],
        "title": "Headrace",
        "description": "An integration, as steps or in Google's form, or the test cases of one.",
        "properties": keys,
        "$defs": definitions,
    }


def _complete(definition: dict[str, Any], kind: type[TaskKind]) -> None:
    """Add to pydantic's schema of a kind what only the declaration knows."""
    outputs, typed = describe(kind.Outputs), definition["properties"]
    definition["title"] = kind.title
    definition["properties"] = {item.key: _parameter(item, typed[item.key]) for item in describe(kind)}
    for item in outputs:
        description = f"The variable that gets this output, as $name$. {item.text}".strip()
        naming = {"description": description, "x-type": "variable", "anyOf": [{"type": ["string", "array"]}, _WRAPPER]}
        definition["properties"].setdefault(item.key, naming)
    definition["x-outputs"] = {
        item.key: {"dataType": kind.outputs[item.key], "description": item.text} for item in outputs
    }
    for field in kind.required:
        keys = dict.fromkeys([kind.key(field), *(key for key, meant in kind.spellings.items() if meant == field)])
        if len(keys) == 1:
            definition.setdefault("required", []).extend(keys)
        else:
            definition.setdefault("allOf", []).append({"anyOf": [{"required": [key]} for key in keys]})


def _parameter(item: Description, typed: dict[str, Any]) -> dict[str, Any]:
    plain = {key: value for key, value in typed.items() if key not in ("title", "description", "default")}
    about = {"description": item.text or None, "x-type": item.type or None, "default": item.default}
    return {key: value for key, value in about.items() if value is not None} | {"anyOf": [plain, _REFERENCE, _WRAPPER]}
