"""The functions of the four typed arrays. JSON arrays share some of them."""

import operator
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json, to_json

from headrace.errors import InvalidError
from headrace.expressions.mapping.arithmetic import wrapped
from headrace.expressions.mapping.expressions import Results
from headrace.expressions.mapping.function import (
    Converter,
    Function,
    anything,
    array_or_empty,
    boolean,
    double,
    integer,
    per_element,
    string,
    structure,
)
from headrace.expressions.mapping.sizes import check_bytes, checked
from headrace.expressions.values import check_nesting, quote


def _position(items: list[Any], index: int) -> int:
    if not 0 <= index < len(items):
        raise InvalidError(f"index {index} is out of range for an array of size {len(items):,}")
    return index


def converted(items: list[Any], element: Converter) -> list[Any]:
    if None in items:
        raise InvalidError("an element is null")
    return list(map(element, items))


def get(items: list[Any], index: int) -> Any:
    return items[_position(items, index)]


def append(items: list[Any], item: Any) -> list[Any]:
    return checked([*items, item])


def for_each(items: list[Any], results: Results) -> Any:
    # Gathered as text, which gives the size as it grows and takes a fraction of the memory that values would.
    text = bytearray()
    for result in results(items):
        text += b"," + to_json(result)
        check_bytes(len(text))
    gathered = from_json(b"[" + text[1:] + b"]")
    check_nesting(gathered, "the result")
    return gathered


def keep(items: list[Any], results: Results) -> list[Any]:
    kept = []
    for item, result in zip(items, results(items), strict=True):
        if not isinstance(result, bool):
            raise InvalidError(f"the test gave {quote(result)} for {quote(item)}, and must give true or false")
        if result:
            kept.append(item)
    return kept


def set_at(items: list[Any], index: int, item: Any) -> list[Any]:
    return checked([*items[: _position(items, index)], item, *items[index + 1 :]])


def remove_at(items: list[Any], index: int) -> list[Any]:
    return items[: _position(items, index)] + items[index + 1 :]


def _remove(items: list[Any], item: Any) -> list[Any]:
    return remove_at(items, items.index(item)) if item in items else items


def _not_empty(summary: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
    def apply(items: list[Any]) -> Any:
        if not items:
            raise InvalidError("the array is empty")
        return summary(items)

    return apply


def _array_of(element: Converter) -> Converter:
    # Exports append to arrays that they never set.
    return lambda value: converted(array_or_empty(value), element)


def _functions(element: Converter) -> dict[str, Function]:
    typed = _array_of(element)

    def one_or_many(value: Any) -> Any:
        return typed(value) if isinstance(value, list) else [element(value)]

    return {
        "APPEND": Function(append, typed, (element,)),
        "APPEND_ALL": Function(lambda items, more: checked(items + more), typed, (one_or_many,), repeats=True),
        "CONTAINS": Function(operator.contains, typed, (element,)),
        "FILTER": Function(keep, typed, (per_element,)),
        "FOR_EACH": Function(for_each, typed, (per_element,)),
        "GET": Function(get, typed, (integer,)),
        "REMOVE": Function(_remove, typed, (element,)),
        "REMOVE_AT": Function(remove_at, typed, (integer,)),
        "SET": Function(set_at, typed, (integer, element)),
        "SIZE": Function(len, typed),
        "TO_JSON": Function(anything, typed),
        "TO_SET": Function(lambda items: list(dict.fromkeys(items)), typed),
    }


def _number_functions(element: Converter, total: Converter) -> dict[str, Function]:
    typed = _array_of(element)
    return _functions(element) | {
        "AVG": Function(_not_empty(lambda items: sum(items) / len(items)), typed),
        "MAX": Function(_not_empty(max), typed),
        "MIN": Function(_not_empty(min), typed),
        "SUM": Function(lambda items: total(sum(items)), typed),
    }


STRING_ARRAY_FUNCTIONS = _functions(string) | {
    "TO_JSON": Function(lambda items: checked(list(map(structure, items))), _array_of(string))
}
INT_ARRAY_FUNCTIONS = _number_functions(integer, wrapped)
DOUBLE_ARRAY_FUNCTIONS = _number_functions(double, float)
BOOLEAN_ARRAY_FUNCTIONS = _functions(boolean)
