"""Times as text, by the patterns of Java's DateTimeFormatter, in English."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from headrace.errors import InvalidError
from headrace.expressions.values import quote

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_OFFSET = re.compile(r"(UTC|GMT|)([+-])(1[0-8]|0?[0-9])(?::?([0-5][0-9]))?")
TOKEN = re.compile(r"'((?:[^']|'')*+)'|([A-Za-z])\2*+|'")

# The standard library's names follow the machine's locale.
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_zone_names = cache(available_timezones)


def zone_named(name: str) -> tzinfo:
    if name in ("UTC", "GMT"):
        return timezone(timedelta(0), name)
    if match := _OFFSET.fullmatch(name):
        prefix, sign, hours, minutes = match.groups("00")
        offset = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(offset if sign == "+" else -offset, f"{prefix}{sign}{hours:0>2}:{minutes}")
    if "/" in name and name in _zone_names():
        return ZoneInfo(name)
    raise InvalidError(f"{quote(name)} is not a time zone; use UTC, GMT, UTC+05:30 or a name such as Europe/Paris")


def _year(year: int, width: int) -> str:
    return f"{year % 100:02}" if width == 2 else f"{year:0{width}}"


def _week_year(time: datetime) -> int:
    """In English, weeks start on Sunday and belong to the year in which they end."""
    days_left = (5 - time.weekday()) % 7
    return time.year + (time.month == 12 and time.day + days_left > 31)


def _name(name: str, width: int) -> str:
    return name[:3] if width <= 3 else name if width == 4 else name[0]


def _offset(time: datetime, width: int) -> str:
    """The letter x: -07, -0700 or -07:00."""
    digits = f"{time:%z}"
    hours, minutes = digits[:3], digits[3:5]
    if width == 1 and minutes == "00":
        return hours
    return f"{hours}:{minutes}" if width in (3, 5) else hours + minutes


def _offset_or_z(time: datetime, width: int) -> str:
    return _offset(time, width) if time.utcoffset() else "Z"


def _zone_offset(time: datetime, width: int) -> str:
    if width == 4:
        return f"GMT{_offset(time, 3)}" if time.utcoffset() else "GMT"
    return _offset_or_z(time, 3) if width == 5 else _offset(time, 2)


# For each letter, how often it may be repeated and what it gives. Numbers are padded to that width.
_LETTERS: dict[str, tuple[int, Callable[[datetime, int], str | int]]] = {
    "y": (9, lambda time, width: _year(time.year, width)),
    "u": (9, lambda time, width: _year(time.year, width)),
    "Y": (9, lambda time, width: _year(_week_year(time), width)),
    "M": (5, lambda time, width: time.month if width < 3 else _name(MONTHS[time.month - 1], width)),
    "d": (2, lambda time, _: time.day),
    "D": (3, lambda time, _: time.timetuple().tm_yday),
    "E": (5, lambda time, width: _name(DAYS[time.weekday()], width)),
    "a": (1, lambda time, _: "AM" if time.hour < 12 else "PM"),
    "H": (2, lambda time, _: time.hour),
    "h": (2, lambda time, _: time.hour % 12 or 12),
    "k": (2, lambda time, _: time.hour or 24),
    "K": (2, lambda time, _: time.hour % 12),
    "m": (2, lambda time, _: time.minute),
    "s": (2, lambda time, _: time.second),
    "S": (9, lambda time, width: f"{time.microsecond:06}000"[:width]),
    "z": (3, lambda time, _: str(time.tzname())),
    "V": (2, lambda time, _: str(time.tzinfo)),
    "Z": (5, _zone_offset),
    "X": (5, _offset_or_z),
    "x": (5, _offset),
}


def _format_token(token: re.Match[str], time: datetime) -> str:
    literal, letter = token.groups()
    if literal is not None:
        return literal.replace("''", "'") or "'"
    if letter is None:
        raise InvalidError(f"the pattern {quote(token.string)} has a quote that is not closed")
    width = len(token[0])
    if letter not in _LETTERS or width > _LETTERS[letter][0]:
        raise InvalidError(f"{quote(token[0])} is not a known part of a time pattern; put plain text in single quotes")
    part = _LETTERS[letter][1](time, width)
    return part if isinstance(part, str) else f"{part:0{width}}"


def format_time(millis: int, pattern: str, zone: str) -> str:
    try:
        time = (EPOCH + timedelta(milliseconds=millis)).astimezone(zone_named(zone))
    except OverflowError:
        raise InvalidError("as milliseconds since 1970, it is outside the years 1 to 9999") from None
    return format_moment(time, pattern)


def format_moment(time: datetime, pattern: str) -> str:
    return TOKEN.sub(lambda token: _format_token(token, time), pattern)
