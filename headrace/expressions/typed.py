"""Google's typed wrappers, such as `{"intValue": "5"}`, to and from plain values."""

import math
from contextlib import suppress
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.values import DataType, convert, convert_exactly, json_text, parse_json, quote, type_of

# Keyed without case or underscores, so that snake_case is read too.
_WRAPPERS = {kind.replace("_", "").lower(): kind for kind in DataType} | {"protovalue": DataType.JSON}


def _normal(key: object) -> str:
    return str(key).replace("_", "").lower()


def is_wrapper(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and _normal(next(iter(value))) in _WRAPPERS


def unwrap(value: Any) -> Any:
    """The plain value in a wrapper. An empty wrapper is "not set", and a value that is plain already is kept."""
    if not is_wrapper(value):
        return None if value == {} else value
    ((key, inner),) = value.items()
    kind = _WRAPPERS[_normal(key)]
    if kind is DataType.JSON:
        if isinstance(inner, dict) and str(inner.get("@type")).endswith("google.protobuf.Value"):
            return inner.get("value")
        return parse_json(inner) if isinstance(inner, str) else inner
    if kind.element and isinstance(inner, dict):
        inner = next(iter(inner.values()), [])
    try:
        return convert_exactly(inner, kind)
    except InvalidError:
        raise InvalidError(f"{quote(inner)} does not fit in {key}") from None


def wrap(value: Any, kind: DataType | None = None) -> dict[str, Any]:
    """A value in the wrapper of its declared type or, where it has none or does not fit it, of its own."""
    if kind is not None:
        with suppress(InvalidError):
            return _wrap(convert_exactly(value, kind), kind)
    with suppress(InvalidError):
        return _wrap(convert(value, type_of(value)), type_of(value))
    return _wrap(value, DataType.JSON)


def _wrap(value: Any, kind: DataType) -> dict[str, Any]:
    if kind is DataType.JSON or value is None:
        return {"jsonValue": json_text(value)}
    if element := kind.element:
        name = element.name.lower()
        return {f"{name}Array": {f"{name}Values": [_scalar(item) for item in value]}}
    return {f"{kind.name.lower()}Value": _scalar(value)}


def _scalar(value: Any) -> Any:
    """Protobuf's JSON writes as text what JavaScript's numbers cannot hold."""
    as_text = type(value) is int or (type(value) is float and not math.isfinite(value))
    return json_text(value) if as_text else value
