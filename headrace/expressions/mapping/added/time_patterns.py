"""Reads a time by the same patterns that write one."""

import re
from datetime import UTC, datetime, tzinfo
from functools import lru_cache

from headrace.errors import InvalidError
from headrace.expressions.mapping.times import DAYS, MONTHS, TOKEN, zone_named
from headrace.expressions.values import quote

_NUMBERS = {"y": "year", "u": "year", "M": "month", "d": "day", "H": "hour", "h": "clock", "m": "minute", "s": "second"}
_ZONE = r"Z|(?:UTC|GMT)?[+-][0-9]{2}(?::?[0-9]{2})?|UTC|GMT|[A-Za-z_]+(?:/[\w+-]+){1,2}"


def _names(names: tuple[str, ...]) -> str:
    return "|".join(f"{name[:3]}(?:{name[3:]})?" for name in names)


def _part(letter: str, width: int) -> tuple[str, str]:
    if letter == "M" and width > 2:
        return "month", _names(MONTHS)
    if letter in "yu":
        return "year", "[0-9]{2}" if width == 2 else "[0-9]{4}"
    if letter in _NUMBERS:
        return _NUMBERS[letter], "[0-9]{1,2}" if width == 1 else "[0-9]{2}"
    if letter in "XxZVz":
        return "zone", _ZONE
    if part := {"S": ("fraction", "[0-9]{1,9}"), "a": ("half", "AM|PM"), "E": ("weekday", _names(DAYS))}.get(letter):
        return part
    raise InvalidError(f"{quote(letter * width)} cannot be read in a time; use y M d H h m s S a E X Z V z")


@lru_cache(maxsize=64)
def reader(pattern: str) -> re.Pattern[str]:
    pieces, parts, done = [], set(), 0
    for token in TOKEN.finditer(pattern):
        pieces.append(re.escape(pattern[done : token.start()]))
        done = token.end()
        if token[1] is not None:
            pieces.append(re.escape(token[1].replace("''", "'") or "'"))
            continue
        name, expression = _part(token[0][0], len(token[0]))
        if name in parts:
            raise InvalidError(f"the pattern {quote(pattern)} has the {name} twice")
        parts.add(name)
        pieces.append(f"(?P<{name}>{expression})")
    if not parts >= {"year", "month"}:
        raise InvalidError(f"the pattern {quote(pattern)} needs a year (yyyy) and a month (MM); mm is the minute")
    if ("clock" in parts) != ("half" in parts):
        raise InvalidError(f"the pattern {quote(pattern)} needs both h and a (AM or PM), or else H for 24 hours")
    return re.compile("".join(pieces) + re.escape(pattern[done:]), re.IGNORECASE | re.ASCII)


def read_time(text: str, pattern: str) -> datetime:
    """It has no zone unless the text names one."""
    if not (match := reader(pattern).fullmatch(text.strip())):
        raise InvalidError(f"it does not fit the pattern {quote(pattern)}")
    parts = match.groupdict()
    year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
    month = parts["month"]
    number = int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month[:3].title()) + 1
    hour = int(parts.get("hour", 0))
    if "clock" in parts:
        if not 1 <= (clock := int(parts["clock"])) <= 12:
            raise InvalidError(f"{clock} is no hour of a clock with AM and PM")
        hour = clock % 12 + 12 * (parts["half"].upper() == "PM")
    rest = int(parts.get("minute", 0)), int(parts.get("second", 0)), int(parts.get("fraction", "").ljust(6, "0")[:6])
    zone: tzinfo | None = None
    if name := parts.get("zone"):
        zone = UTC if name.upper() == "Z" else zone_named(name)
    return datetime(year, number, int(parts.get("day", 1)), hour, *rest, tzinfo=zone)
