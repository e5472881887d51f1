"""Builds addresses from a flow's values, so that they stay values and the call stays under its base URL."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from activities.http.messages import Pairs
from headrace.charsets import encode
from headrace.errors import InvalidError
from headrace.expressions import values
from headrace.expressions.references import Reference, split, text_of
from headrace.expressions.values import Variables

# As in URI templates, {+name} may hold slashes and {name} is one segment.
PLACEHOLDER = re.compile(r"\{(\+?)([^{}]+)\}")
# What a segment of a path may hold as it is (RFC 3986).
_IN_SEGMENT = ":@!$&'()*+,;="
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def escape(text: str, safe: str = f"/?{_IN_SEGMENT}", charset: str = "utf-8") -> str:
    """Escape what cannot stand in a URL, and keep the escapes that are there."""
    # A Location header's bytes that are no UTF-8 come as surrogates.
    raw = text.encode(errors="surrogateescape") if charset == "utf-8" else encode(text, charset)
    return _STRAY_PERCENT.sub("%25", quote(raw, safe=f"%{safe}"))


def fill_url(template: str, variables: Variables) -> str:
    """Put values into a URL so that each stays in the part where its author put it."""
    url = ""
    pieces = list(split(re.sub(r"[\r\n\t]", "", template).strip(), variables))
    for piece, following in zip(pieces, [*pieces[1:], "/"], strict=False):
        if not isinstance(piece, Reference):
            url += piece
            continue
        text = _text_in_url(piece.read(variables))
        in_host = re.fullmatch(r"\w+://[^/]*", url) and not text.startswith("/")
        is_whole_host = url.endswith("://") and str(following).startswith(("/", "?"))
        if "?" in url or "#" in url:
            url += quote(text, safe="")
            continue
        _check_present(piece, variables, url, str(following))
        if not url:
            url = text.strip()
        elif in_host and not is_whole_host:
            url += quote(text, safe="")
        elif ".." in re.split(r"[/\\]", unquote(text)) or (unquote(text) == "." and url.endswith("/")):
            raise InvalidError(f"{piece} is {values.quote(text)}, which would leave its place in the URL's path")
        else:
            # Slashes are kept, since Google's resource names hold them.
            url += escape(text, f"/{_IN_SEGMENT}".replace("@", "" if in_host else "@"))
    return url


def _text_in_url(value: Any) -> str:
    """An id that is held as a double would otherwise read 1.2345678E7."""
    if isinstance(value, float) and 1e7 <= abs(value) < 2**53:
        return _text(value)
    return "" if value is None else values.to_text(value)


def check_path(template: str, variables: Variables) -> None:
    pieces = list(split(template, variables))
    for before, piece, following in zip(["/", *pieces], pieces, [*pieces[1:], "/"], strict=False):
        if isinstance(piece, Reference) and len(pieces) > 1:
            _check_present(piece, variables, str(before), str(following))


def _check_present(reference: Reference, variables: Variables, before: str, after: str) -> None:
    """Without its id, a call about one thing goes to all of them: DELETE /posts/."""
    value = reference.read(variables)
    if isinstance(value, dict | list):  # A path that meets an array gives one, even an empty one.
        raise InvalidError(f"its URL needs one value for {reference}, which is {values.quote(value)}")
    is_whole_part = not before or (before.endswith("/") and after.startswith(("/", "?", ":", "#")))
    if value is None or (value == "" and is_whole_part):
        state = "not set" if value is None else "empty"
        raise InvalidError(f"its URL needs {reference}, which is {state}; set it, or skip the task with a condition")


def fill_form(template: str, variables: Variables, charset: str = "utf-8") -> str:
    """Put values into `a=$a$&b=$b$`, so that each stays one value. Flows made for Google may have escaped them."""
    pieces, in_value = [], False
    for piece in split(template, variables):
        if isinstance(piece, Reference):
            text = text_of(piece, variables)
            pieces.append(escape(text, "", charset) if in_value else text)
        else:
            pieces.append(piece)
            in_value = "=" in piece.rpartition("&")[2] or (in_value and "&" not in piece)
    return "".join(pieces)


def fill_path(template: str, parameters: Mapping[str, Any]) -> str:
    def fill(match: re.Match[str]) -> str:
        if (value := parameters.get(match[2])) in (None, ""):
            raise InvalidError(f"the path parameter {match[2]} has no value")
        return quote(_text(value), safe=":@!$'()*," + ("/" if match[1] else ""))

    return PLACEHOLDER.sub(fill, template)


def under(base_url: str, path: str) -> str:
    """Add a percent-encoded path to that of the base URL, which keeps its query."""
    # Some servers decode a path, take \ for /, or drop what follows a ; before they resolve it.
    if any(segment.partition(";")[0] in (".", "..") for segment in re.split(r"[/\\]", unquote(path))):
        raise InvalidError(f"the path {values.quote(unquote(path))} may not hold the segments . or ..")
    if not path:
        return base_url
    base, mark, query = base_url.partition("#")[0].partition("?")
    escaped = escape(path.lstrip("/"), f"/{_IN_SEGMENT}")
    return f"{base.rstrip('/')}/{escaped}{mark}{query}"


def with_query(url: str, query: str) -> str:
    """Add a query that is written already."""
    if not query:
        return url
    url = url.partition("#")[0]
    return f"{url}{'&' if '?' in url else '?'}{escape(query)}"


def to_pairs(fields: Mapping[str, Any]) -> Pairs:
    """For a query or headers: a list repeats its name, and null leaves it out."""
    lists = {name: value if isinstance(value, list) else [value] for name, value in fields.items()}
    return [(name, _text(item)) for name, items in lists.items() for item in items if item is not None]


def _text(value: Any) -> str:
    """Scripts and exports spell whole numbers as doubles, which an API refuses for an id or a page size."""
    return values.to_text(int(value) if isinstance(value, float) and value.is_integer() else value)
