"""Times. One is given as ISO 8601 text or as milliseconds since 1970, and is returned as text with its offset."""

import calendar
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from headrace.errors import InvalidError, suggest
from headrace.expressions.mapping.added.numbers import number, result, whole
from headrace.expressions.mapping.added.texts import text
from headrace.expressions.mapping.added.time_patterns import read_time, reader
from headrace.expressions.mapping.function import Converter, Function, anything, present
from headrace.expressions.mapping.times import EPOCH, format_moment, zone_named
from headrace.expressions.values import is_number, quote

_MILLISECOND = timedelta(milliseconds=1)
_MILLIS = {
    "millisecond": 1,
    "second": 1000,
    "minute": 60_000,
    "hour": 3_600_000,
    "day": 86_400_000,
    "week": 604_800_000,
}
_MONTHS = {"month": 1, "year": 12}


def _zone(value: Any) -> tzinfo:
    return zone_named(text(value))


def _unit(value: Any) -> str:
    if (unit := text(value).lower().removesuffix("s")) not in _MILLIS | _MONTHS:
        raise InvalidError(f"{quote(value)} is not a unit of time; {suggest(unit, _MILLIS | _MONTHS)}")
    return unit


def _fixed_unit(value: Any) -> str:
    if (unit := _unit(value)) in _MONTHS:
        raise InvalidError(f"{unit}s differ in length; count in days")
    return unit


def _written(value: Any) -> str:
    if pattern := text(value):
        reader(pattern)
    return pattern


def _pattern(value: Any) -> str:
    format_moment(EPOCH, pattern := text(value))
    return pattern


def _placed(time: datetime, zone: tzinfo | None) -> datetime:
    """In the zone, which is also where a time without an offset is taken to be. A skipped hour moves forward."""
    known = time if time.tzinfo else time.replace(tzinfo=zone or UTC)
    return known.astimezone(UTC).astimezone(zone or known.tzinfo)


def _moment(value: Any, zone: tzinfo | None = None) -> datetime:
    if is_number(value):
        return _placed(EPOCH + _span(number(value)), zone)
    try:
        if not isinstance(value, str) or value.strip().isdigit():
            raise ValueError
        time = datetime.fromisoformat(value.strip())
    except ValueError:
        remedy = "give text such as 2030-01-31T09:00:00Z, milliseconds as a number, or a pattern to PARSE_TIME"
        raise InvalidError(f"{quote(value)} is not a time; {remedy}") from None
    return _placed(time, zone)


def _span(millis: Decimal) -> timedelta:
    return timedelta(microseconds=round(millis * 1000))


def _iso(time: datetime) -> str:
    digits = "microseconds" if time.microsecond % 1000 else "milliseconds" if time.microsecond else "seconds"
    return time.isoformat(timespec=digits).replace("+00:00", "Z")


def _parse(value: Any, pattern: str = "", zone: tzinfo | None = None) -> str:
    return _iso(_placed(read_time(text(value), pattern), zone) if pattern else _moment(value, zone))


def _format(value: Any, pattern: str, zone: tzinfo | None = None) -> str:
    return format_moment(_moment(value, zone), pattern)


def _add(value: Any, amount: Decimal, unit: str, zone: tzinfo | None = None) -> str:
    """Days and longer units keep the time on the clock, and shorter ones count the time that passes."""
    time = _moment(value, zone)
    if unit in _MONTHS:
        year, month = divmod(time.year * 12 + time.month - 1 + whole(amount) * _MONTHS[unit], 12)
        first = time.replace(year=year, month=month + 1, day=1)
        later = first.replace(day=min(time.day, calendar.monthrange(year, month + 1)[1]))
    else:
        later = (time if unit in ("day", "week") else time.astimezone(UTC)) + _span(amount * _MILLIS[unit])
    return _iso(_placed(later, time.tzinfo))


def _start_of(value: Any, unit: str, zone: tzinfo | None = None) -> str:
    time = _moment(value, zone)
    if unit == "week":
        time, unit = time - timedelta(days=time.weekday()), "day"
    least: dict[str, Any] = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0, "microsecond": 0}
    if unit == "millisecond":
        return _iso(time.replace(microsecond=time.microsecond // 1000 * 1000))
    smaller = list(least)[["year", *least].index(unit) :]
    start = time.replace(**{name: least[name] for name in smaller}, fold=0 if "hour" in smaller else time.fold)
    return _iso(_placed(start, time.tzinfo))


def _until(value: Any, other: Any, unit: str) -> int | float:
    micros = (_moment(other) - _moment(value)) // timedelta(microseconds=1)
    return result(Decimal(micros) / (1000 * _MILLIS[unit]))


def _function(apply: Callable[..., Any], *parameters: Converter, optional: int = 0) -> Function:
    def within_range(*operands: Any) -> Any:
        try:
            return apply(*operands)
        except OverflowError:
            raise InvalidError("the time is outside the years 1 to 9999") from None

    def check(*constants: Any) -> None:
        for convert, constant in zip(parameters, constants, strict=False):
            if constant is not None:
                convert(constant)

    return Function(within_range, present, parameters, optional=optional, check=check)


def _now(_: None, zone: tzinfo = UTC) -> str:
    return _start_of(datetime.now(UTC).isoformat(), "millisecond", zone)


FUNCTIONS = {
    "PARSE_TIME": _function(_parse, _written, _zone, optional=2),
    "FORMAT_TIME": _function(_format, _pattern, _zone, optional=1),
    "ADD_TIME": _function(_add, number, _unit, _zone, optional=1),
    "START_OF": _function(_start_of, _unit, _zone, optional=1),
    "TIME_UNTIL": _function(_until, present, _fixed_unit),
    "TO_MILLIS": _function(lambda value: (_moment(value) - EPOCH) // _MILLISECOND),
}

START_FUNCTIONS = {"NOW": replace(_function(_now, _zone, optional=1), receiver=anything)}
