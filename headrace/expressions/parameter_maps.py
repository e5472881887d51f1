"""Google's ParameterMap, in which headers, queries and a token request's parameters come."""

from collections.abc import Iterable
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.typed import unwrap
from headrace.expressions.values import parse_json, quote, to_text


def field_value(field: Any) -> Any:
    """One side of an entry in Google's ParameterMap."""
    if not isinstance(field, dict):
        return field
    reference = field.get("referenceKey", field.get("reference_key"))
    return unwrap(field.get("literalValue", field.get("literal_value"))) if reference is None else reference


def entries(given: Any) -> Any:
    """The pairs of a ParameterMap or of a plain object. A list stands for a repeated key; unset values are left out."""
    given = parse_json(given) if isinstance(given, str) else given
    if not given:
        return []
    if not isinstance(given, dict):
        raise InvalidError(f"{quote(given)} should be an object of names and values")
    pairs: Iterable[tuple[Any, Any]] = given.items()
    if "@type" in given or isinstance(given.get("entries"), list):
        listed = given.get("entries") or []
        if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
            raise InvalidError(f"{quote(listed)} should be a list of objects with a key and a value")
        pairs = [(field_value(entry.get("key")), field_value(entry.get("value"))) for entry in listed]
    return [
        (to_text(key), to_text(item))
        for key, value in pairs
        for item in (value if isinstance(value, list) else [value])
        if key not in (None, "") and item is not None
    ]
