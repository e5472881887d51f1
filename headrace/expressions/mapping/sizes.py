"""Checks that stop a growing value at the limits, before it takes the memory."""

from typing import Any, TypeVar

from headrace import limits
from headrace.errors import InvalidError
from headrace.expressions.paths import Path, set_path

T = TypeVar("T")

_SLOT_BYTES = 8


def check_bytes(size: int) -> None:
    if size > limits.VALUE_BYTES:
        raise InvalidError(f"the result would be above the limit of {limits.VALUE_BYTES // limits.MB} MB")


def check_length(length: int) -> None:
    if length > limits.ARRAY_LENGTH:
        raise InvalidError(f"the result would have {length:,} elements, above the limit of {limits.ARRAY_LENGTH:,}")


def check_depth(depth: int) -> None:
    if depth > limits.NESTING:
        raise InvalidError(f"the result would be nested deeper than the limit of {limits.NESTING} levels")


def checked_size(value: Any) -> int:
    """Roughly how many bytes a value takes, once it is known to be within the limits."""
    if not isinstance(value, dict | list):
        return len(value) if isinstance(value, str) else _SLOT_BYTES
    size, depth = _measure(value, {})
    check_bytes(size)
    check_depth(depth)
    return size


def checked(value: T) -> T:
    checked_size(value)
    return value


def checked_set(value: Any, path: Path, new: Any) -> Any:
    check_depth(len(path))
    return checked(set_path(value, path, new))


def _measure(container: dict[str, Any] | list[Any], known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """Size and depth. Values share their parts, so one that is small in memory can be too large to write out."""
    size, depth = 2, 0
    if isinstance(container, dict):
        size += sum(map(len, container))
    for item in container.values() if isinstance(container, dict) else container:
        if type(item) is str:
            size += len(item) + 3
        elif type(item) is dict or type(item) is list:
            item_size, item_depth = known.get(id(item)) or _measure(item, known)
            size += item_size
            depth = max(depth, item_depth)
        else:
            size += _SLOT_BYTES
    known[id(container)] = size, depth + 1
    return size, depth + 1
