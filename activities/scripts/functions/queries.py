"""Finding things: regular expressions, JSONPath and groups."""

from collections import defaultdict
from typing import Any

import jsonpath
import re2  # type: ignore[import-untyped]


def match(text: str, pattern: str) -> list[str]:
    try:
        return [found.group() for found in re2.finditer(pattern, text)]
    except re2.error as error:
        raise ValueError(f"the pattern is not valid RE2: {error.args[0].decode()}") from None


def resolve_json_path(value: Any, path: str) -> Any:
    query = jsonpath.compile(path)
    found = query.findall(value)
    if isinstance(query, jsonpath.JSONPath) and query.singular_query():
        return found[0] if found else None
    return found


def positions_by_key(keys: list[str]) -> dict[str, list[int]]:
    """The core of groupBy, which in Jsonnet would take quadratic time."""
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        positions[key].append(position)
    return positions
