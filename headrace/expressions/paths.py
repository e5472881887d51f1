"""Paths into JSON values, such as `rows[0].id`. No function here changes its arguments."""

import re
from functools import lru_cache
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.values import quote

Path = tuple[str | int, ...]

_STEP = re.compile(r"\[(\d{1,9})\]|((?:(?!\[\d{1,9}\])[^.])+)")


@lru_cache(maxsize=4096)
def parse_path(text: str) -> Path:
    return tuple(int(index) if index else key for index, key in _STEP.findall(text))


def _member(container: dict[str, Any], path: Path) -> tuple[str, Path]:
    """The key that a path starts with, and the rest. A key that itself holds dots is preferred where it exists."""
    for length in range(min(len(path), 16), 1, -1):
        if (key := ".".join(map(str, path[:length]))) in container:
            return key, path[length:]
    return str(path[0]), path[1:]


def get_path(value: Any, path: Path) -> Any:
    """What a path leads to, or None. A name that meets an array is read from each element."""
    if not path:
        return value
    if isinstance(value, dict):
        key, rest = _member(value, path)
        return get_path(value.get(key), rest)
    if not isinstance(value, list):
        return None
    if isinstance(index := path[0], int):
        return get_path(value[index], path[1:]) if index < len(value) else None
    return [found for item in value if (found := get_path(item, path)) is not None]


def set_path(value: Any, path: Path, new: Any) -> Any:
    """A copy with `new` at the path. Missing objects on the way are made."""
    if not path:
        return new
    step = path[0]
    if isinstance(value, list):
        if isinstance(step, str):
            return [set_path(item, path, new) for item in value]
        if step < len(value):
            return [*value[:step], set_path(value[step], path[1:], new), *value[step + 1 :]]
    if isinstance(step, int) or not isinstance(value, dict | None):
        raise InvalidError(f"cannot set {quote(step)} in {quote(value)}")
    members = value or {}
    key, rest = _member(members, path)
    return {**members, key: set_path(members.get(key), rest, new)}


def remove_path(value: Any, path: Path) -> Any:
    """A copy without what the path leads to. A name that meets an array is removed from each element."""
    if path and isinstance(value, dict):
        key, rest = _member(value, path)
        if not rest:
            return {name: item for name, item in value.items() if name != key}
        return {**value, key: remove_path(value[key], rest)} if key in value else value
    if path and isinstance(value, list):
        if isinstance(index := path[0], str):
            return [remove_path(item, path) for item in value]
        kept = [remove_path(item, path[1:]) for item in value[index : index + 1] if path[1:]]
        return [*value[:index], *kept, *value[index + 1 :]]
    return value
