"""The functions of arrays of any values, and of objects. A few take text too."""

from collections.abc import Callable, Iterable
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.comparing import equal, moment_in, number_in
from headrace.expressions.mapping import arrays
from headrace.expressions.mapping.added.logic import truth
from headrace.expressions.mapping.added.numbers import whole
from headrace.expressions.mapping.added.texts import text
from headrace.expressions.mapping.expressions import Results
from headrace.expressions.mapping.function import (
    Function,
    anything,
    array,
    array_or_empty,
    per_element,
    present,
    structure,
)
from headrace.expressions.mapping.json_values import identity
from headrace.expressions.mapping.sizes import check_bytes, checked, checked_size
from headrace.expressions.mapping.strings import STRING_FUNCTIONS
from headrace.expressions.values import quote


def _object(value: Any) -> dict[str, Any]:
    if not isinstance(members := structure(present(value)), dict):
        raise InvalidError(f"{quote(value)} is not an object")
    return members


def _sequence(value: Any) -> str | list[Any]:
    return value if isinstance(value, list) else text(value)


def _length(value: Any) -> Any:
    return len(value) if isinstance(value, dict | list) else STRING_FUNCTIONS["LENGTH"].apply(text(value))


def _contains(value: Any, part: Any) -> bool:
    if isinstance(value, list):
        return any(equal(item, part) for item in value)
    return text(part) in (value if isinstance(value, dict) else text(value))


def _at(value: Any, place: Any) -> Any:
    if isinstance(value, list):
        return value[index] if -len(value) <= (index := whole(place)) < len(value) else None
    return None if value is None else _object(value).get(text(place))


def _keys(items: list[Any], results: Results | None) -> Iterable[Any]:
    size = 0
    for key in results(items) if results else items:
        check_bytes(size := size + checked_size(key))
        yield key


def _ranks(keys: list[Any]) -> list[Any]:
    """What to order by: numbers or times if all spell one, or else text. Arrays order by their elements in turn."""
    if keys and all(isinstance(key, list) and key and len(key) == len(keys[0]) for key in keys):
        return list(zip(*(_ranks(list(column)) for column in zip(*keys, strict=True)), strict=True))
    for read in (number_in, moment_in):
        if None not in (ranks := [read(key) for key in keys]):
            return ranks
    if {type(key) for key in keys} in ({str}, {bool}):
        return keys
    if None in keys:
        raise InvalidError(f"element {keys.index(None)} has no value to be ordered by; give it one with ??")
    raise InvalidError("only numbers, times, texts or booleans can be ordered, and not a mixture; name one by a lambda")


def _sort(items: list[Any], results: Results | None = None) -> list[Any]:
    ranks = _ranks(list(_keys(items, results)))
    return [items[index] for index in sorted(range(len(items)), key=ranks.__getitem__)]


def _extreme(choose: Callable[..., int]) -> Function:
    def apply(items: list[Any], results: Results | None = None) -> Any:
        if not items:
            raise InvalidError("the array is empty")
        return items[choose(range(len(items)), key=_ranks(list(_keys(items, results))).__getitem__)]

    return Function(apply, array, (per_element,), optional=1)


def _distinct(items: list[Any], results: Results | None = None) -> list[Any]:
    first: dict[Any, Any] = {}
    for item, key in zip(items, _keys(items, results), strict=True):
        first.setdefault(identity(key), item)
    return list(first.values())


def _group(items: list[Any], results: Results) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for index, key in enumerate(_keys(items, results)):
        if key is None:
            raise InvalidError(f"element {index} has no value to be grouped by; give it one with ??")
        groups.setdefault(text(key), []).append(items[index])
    return checked(groups)


def _join(items: list[Any], separator: str) -> str:
    texts = arrays.converted(items, text)
    check_bytes(sum(map(len, texts)) + len(separator) * len(texts))
    return separator.join(texts)


def _chunk(items: list[Any], size: int) -> list[Any]:
    if size < 1:
        raise InvalidError(f"the size must be at least 1, not {size}")
    return checked([items[start : start + size] for start in range(0, len(items), size)])


def _find(items: list[Any], results: Results) -> Any:
    return next((item for item, result in zip(items, results(items), strict=True) if truth(result)), None)


def _remove(items: list[Any], unwanted: Any) -> list[Any]:
    index = next((index for index, item in enumerate(items) if equal(item, unwanted)), len(items))
    return items[:index] + items[index + 1 :]


def _append_all(items: list[Any], more: Any) -> list[Any]:
    return checked(items + (more if isinstance(more, list) else [more]))


FUNCTIONS = {
    "LENGTH": Function(_length, present),
    "CONTAINS": Function(_contains, present, (anything,)),
    "AT": Function(_at, structure, (present,)),
    "SLICE": Function(lambda value, start, end=None: value[start:end], _sequence, (whole, whole), optional=1),
    "FIRST": Function(lambda items: _at(items, 0), array),
    "LAST": Function(lambda items: _at(items, -1), array),
    "JOIN": Function(_join, array, (text,)),
    "SORT": Function(_sort, array, (per_element,), optional=1),
    "REVERSE": Function(lambda items: items[::-1], array),
    "DISTINCT": Function(_distinct, array, (per_element,), optional=1),
    "MIN": _extreme(min),
    "MAX": _extreme(max),
    "FIND": Function(_find, array, (per_element,)),
    "ANY": Function(lambda items, results: any(map(truth, results(items))), array, (per_element,)),
    "ALL": Function(lambda items, results: all(map(truth, results(items))), array, (per_element,)),
    "GROUP_BY": Function(_group, array, (per_element,)),
    "CHUNK": Function(_chunk, array, (whole,)),
    "KEYS": Function(list, _object),
    "VALUES": Function(lambda members: list(members.values()), _object),
    "ENTRIES": Function(lambda members: checked([{"key": k, "value": v} for k, v in members.items()]), _object),
    "APPEND": Function(arrays.append, array_or_empty, (anything,)),
    "APPEND_ALL": Function(_append_all, array_or_empty, (present,), repeats=True),
    "GET": Function(arrays.get, array, (whole,)),
    "SET": Function(arrays.set_at, array, (whole, anything)),
    "REMOVE": Function(_remove, array, (anything,)),
    "REMOVE_AT": Function(arrays.remove_at, array, (whole,)),
    "TO_SET": Function(_distinct, array),
}
