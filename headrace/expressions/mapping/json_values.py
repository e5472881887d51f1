"""The functions of JSON values."""

from collections.abc import Hashable, Iterator
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.mapping.arrays import append, converted, for_each, get, keep
from headrace.expressions.mapping.expressions import Context
from headrace.expressions.mapping.function import (
    Converter,
    Function,
    anything,
    array,
    array_or_empty,
    integer,
    per_element,
    present,
    string,
    structure,
)
from headrace.expressions.mapping.sizes import check_bytes, checked, checked_set, checked_size
from headrace.expressions.mapping.strings import to_boolean, to_double, to_int
from headrace.expressions.paths import Path, get_path, parse_path, remove_path
from headrace.expressions.references import expand
from headrace.expressions.values import quote, same, to_text


def _path(value: Any, name: str) -> Path:
    """A member of exactly this name wins, whatever dots and brackets it holds."""
    if isinstance(value, dict) and name in value:
        return (name,)
    return parse_path(name) or (name,)


def _container(value: Any) -> Any:
    parsed = structure(present(value))
    if not isinstance(parsed, dict | list):
        raise InvalidError(f"{quote(value)} is neither an object nor an array")
    return parsed


def _flatten(items: list[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, list):
            yield from _flatten(item)
        else:
            yield item


def _flatten_once(items: list[Any]) -> list[Any]:
    return [inner for item in items for inner in (item if isinstance(item, list) else [item])]


def identity(value: Any) -> Hashable:
    """A set member that two values share exactly when they are `same`."""
    if isinstance(value, dict):
        return frozenset(zip(value, map(identity, value.values()), strict=True))
    if isinstance(value, list):
        return tuple(map(identity, value))
    return (bool, value) if isinstance(value, bool) else value


def _merge(value: Any, other: Any) -> Any:
    if value is None:
        return other
    if isinstance(value, dict) and isinstance(other, dict):
        return checked(value | other)
    if isinstance(value, list) and isinstance(other, list):
        held = set(map(identity, value))
        return checked(value + [item for item in other if identity(item) not in held])
    raise InvalidError(f"it cannot be merged with {quote(other)}; give two objects or two arrays")


def _resolve_template(context: Context, template: Any) -> Any:
    """Expands string by string, to stop as soon as many references to a large variable add up to the limit."""
    size = 0

    def resolve(value: Any) -> Any:
        nonlocal size
        if isinstance(value, dict):
            return dict(zip(value, map(resolve, value.values()), strict=True))
        if isinstance(value, list):
            return list(map(resolve, value))
        context.check_deadline()
        expanded = expand(value, context.variables)
        size += checked_size(expanded)
        check_bytes(size)
        return expanded

    return checked(resolve(template))


def _to_array(element: Converter) -> Function:
    return Function(lambda items: converted(items, element), array)


JSON_FUNCTIONS = {
    "APPEND_ELEMENT": Function(append, array_or_empty, (anything,)),
    "EQUALS": Function(same, anything, (anything,)),
    "FILTER_ELEMENTS": Function(keep, array, (per_element,)),
    "FLATTEN": Function(lambda items: list(_flatten(items)), array),
    "FLATTEN_ONCE": Function(_flatten_once, array),
    "FOR_EACH": Function(for_each, array, (per_element,)),
    "GET_ELEMENT": Function(get, array, (integer,)),
    "GET_PROPERTY": Function(lambda value, name: get_path(value, _path(value, name)), structure, (string,)),
    "MERGE": Function(_merge, structure, (_container,)),
    "REMOVE_PROPERTY": Function(lambda value, name: remove_path(value, _path(value, name)), structure, (string,)),
    "RESOLVE_TEMPLATE": Function(_resolve_template, present, needs_context=True),
    "SET_PROPERTY": Function(
        lambda value, new, name: checked_set(value, _path(value, name), new), structure, (anything, string)
    ),
    "SIZE": Function(len, _container),
    "TO_BOOLEAN": Function(to_boolean, present),
    "TO_BOOLEAN_ARRAY": _to_array(to_boolean),
    "TO_DOUBLE": Function(to_double, present),
    "TO_DOUBLE_ARRAY": _to_array(to_double),
    "TO_INT": Function(to_int, present),
    "TO_INT_ARRAY": _to_array(to_int),
    "TO_STRING": Function(to_text, anything),
    "TO_STRING_ARRAY": Function(lambda items: checked(list(map(to_text, items))), array),
}
