"""Values for the inputs that an export leaves open, from their types and schemas alone."""

import json
from typing import Any

from headrace.document.model import IntegrationParameter

# Text is a mail address, which serves as a name or a subject too.
_SCALARS = {"string": "sample@example.com", "integer": 1, "number": 1.5, "boolean": True, "null": None}
_SCHEMA_TYPES = {"STRING": "string", "INT": "integer", "DOUBLE": "number", "BOOLEAN": "boolean"}


def value_for(variable: IntegrationParameter, text: str = _SCALARS["string"]) -> Any:
    element, _, shape = variable.data_type.name.partition("_")
    if element in _SCHEMA_TYPES:
        scalar = text if element == "STRING" else _SCALARS[_SCHEMA_TYPES[element]]
        return [scalar] if shape == "ARRAY" else scalar
    schema = variable.json_schema or {}
    return _instance(json.loads(schema) if isinstance(schema, str) else schema)


def _instance(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return {}
    if choices := schema.get("enum"):
        return choices[0]
    kind = schema.get("type", "object")
    if isinstance(kind, list):
        kind = next((item for item in kind if item != "null"), "null")
    if kind == "array":
        return [_instance(schema.get("items"))]
    if kind in _SCALARS:
        return _SCALARS[kind]
    return {name: _instance(inner) for name, inner in schema.get("properties", {}).items()}
