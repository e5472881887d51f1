"""Regular expressions, by RE2. It never backtracks, so a search takes time in proportion to the text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.mapping.added.texts import text
from headrace.expressions.mapping.expressions import Context
from headrace.expressions.mapping.function import Function
from headrace.expressions.mapping.sizes import check_bytes, check_length, checked_size
from headrace.expressions.values import quote

_GROUP = re.compile(r"\$([0-9$])")


@lru_cache(maxsize=32)
def _compiled(pattern: str) -> Any:
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise InvalidError(f"{quote(pattern)} is not a regular expression of RE2: {cause}") from None


def _pattern(value: Any) -> Any:
    return _compiled(text(value))


def _check(pattern: Any, replacement: Any = None) -> None:
    if pattern is not None and replacement is not None:
        _check_groups(_pattern(pattern), text(replacement))
    elif pattern is not None:
        _pattern(pattern)


def _check_groups(pattern: Any, replacement: str) -> None:
    for found in _GROUP.finditer(replacement):
        if found[1] != "$" and int(found[1]) > pattern.groups:
            raise InvalidError(f"the pattern has no group {found[1]}; write $$ for a dollar")


def _matches(context: Context, value: str, pattern: Any) -> Iterator[Any]:
    latest = None
    for match in pattern.finditer(value):
        context.check_deadline()
        if match.span() != latest:  # The library gives an empty match twice where it lies ahead of the search.
            yield match
        latest = match.span()


def _found(match: Any) -> Any:
    groups = match.groups()
    return list(groups) if len(groups) > 1 else groups[0] if groups else match.group()


def _extract(value: str, pattern: Any) -> Any:
    return _found(match) if (match := pattern.search(value)) else None


def _extract_all(context: Context, value: str, pattern: Any) -> list[Any]:
    found, size = [], 0
    for match in _matches(context, value, pattern):
        found.append(_found(match))
        check_bytes(size := size + checked_size(found[-1]))
        check_length(len(found))
    return found


def _replace(context: Context, value: str, pattern: Any, replacement: str) -> str:
    _check_groups(pattern, replacement)
    parts = _GROUP.split(replacement)  # Every second one names a group.
    pieces, done, size = [], 0, 0
    for match in _matches(context, value, pattern):
        pieces.append(value[done : match.start()])
        for index, part in enumerate(parts):
            pieces.append(match.group(int(part)) or "" if index % 2 and part != "$" else part)
            check_bytes(size := size + len(pieces[-1]) + 1)
        done = match.end()
    return "".join(pieces) + value[done:]


FUNCTIONS = {
    "MATCHES": Function(lambda value, pattern: pattern.search(value) is not None, text, (_pattern,), check=_check),
    "EXTRACT": Function(_extract, text, (_pattern,), check=_check),
    "EXTRACT_ALL": Function(_extract_all, text, (_pattern,), needs_context=True, check=_check),
    "REPLACE_REGEX": Function(_replace, text, (_pattern, text), needs_context=True, check=_check),
}
