"""Builds addresses from a flow's values, so that they stay values and the call stays under its base URL."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from activities.http.messages import Pairs
from headrace.errors import InvalidError
from headrace.expressions import values

# As in URI templates, {+name} may hold slashes and {name} is one segment.
PLACEHOLDER = re.compile(r"\{(\+?)([^{}]+)\}")


def fill_path(template: str, parameters: Mapping[str, Any]) -> str:
    def fill(match: re.Match[str]) -> str:
        if (value := parameters.get(match[2])) in (None, ""):
            raise InvalidError(f"the path parameter {match[2]} has no value")
        return quote(_text(value), safe="/" if match[1] else "")

    return PLACEHOLDER.sub(fill, template)


def under(base_url: str, path: str) -> str:
    """Add a percent-encoded path to that of the base URL, which keeps its query."""
    # Some servers decode a path, take \ for /, or drop what follows a ; before they resolve it.
    if any(segment.partition(";")[0] in (".", "..") for segment in re.split(r"[/\\]", unquote(path))):
        raise InvalidError(f"the path {values.quote(unquote(path))} may not hold the segments . or ..")
    if not path:
        return base_url
    base, mark, query = base_url.partition("#")[0].partition("?")
    escaped = quote(path.lstrip("/"), safe="/%:@!$&'()*+,;=")
    return f"{base.rstrip('/')}/{escaped}{mark}{query}"


def to_pairs(fields: Mapping[str, Any]) -> Pairs:
    """For a query or headers: a list repeats its name, and null leaves it out."""
    lists = {name: value if isinstance(value, list) else [value] for name, value in fields.items()}
    return [(name, _text(item)) for name, items in lists.items() for item in items if item is not None]


def _text(value: Any) -> str:
    """Scripts and exports spell whole numbers as doubles, which an API refuses for an id or a page size."""
    return values.to_text(int(value) if isinstance(value, float) and value.is_integer() else value)
