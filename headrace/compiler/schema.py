"""The JSON Schema of a document, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from headrace.compiler.kinds import Kinds
from headrace.document.model import Document

# Any parameter may be a reference, or come in Google's wrapper.
_OTHER_FORMS = [
    {"type": "string", "pattern": r"\$.+\$"},
    {"type": "object", "anyOf": [{"required": ["key"]}, {"required": ["value"]}]},
]


def document_schema(kinds: Kinds) -> dict[str, Any]:
    models: list[type[BaseModel]] = [Document, *dict.fromkeys(kinds.values())]
    _, schema = models_json_schema([(model, "validation") for model in models])
    definitions = schema["$defs"]
    for definition in definitions.values():
        if "enum" in definition:
            definition["enum"].append("")  # What some tools write for "unspecified".
    for kind in dict.fromkeys(kinds.values()):
        parameters = definitions[kind.__name__]
        parameters["title"] = kind.title
        for key, parameter in parameters["properties"].items():
            description = {"description": parameter.pop("description")} if "description" in parameter else {}
            parameters["properties"][key] = {**description, "anyOf": [parameter, *_OTHER_FORMS]}
    task = definitions["TaskConfig"]
    task["required"] = ["task", "taskId"]
    task["properties"]["task"]["examples"] = list(kinds)
    task["allOf"] = [
        {
            "if": {"properties": {"task": {"const": name}}, "required": ["task"]},
            "then": {"properties": {"parameters": {"$ref": f"#/$defs/{kind.__name__}"}}},
        }
        for name, kind in kinds.items()
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **definitions.pop("Document"),
        "$defs": definitions,
    }
