"""dateFormat, whose patterns are those of Moment.js, with E for the time since the epoch."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from headrace.expressions.values import quote, to_number

# As seconds this is in the year 5138, as milliseconds in 1973. So nowInMillis() can be passed as it is.
_FIRST_IN_MILLISECONDS = 1e11
_PIECE = re.compile(r"\[([^\]]*)\]|(([A-SU-Za-z])\3*)|(.)", re.DOTALL)


class _Element(NamedTuple):
    directive: str
    write: Callable[[datetime], object] | None = None  # Where strftime has no portable directive.


def _decimals(width: int, moment: datetime) -> str:
    return f"{moment.microsecond:06}000"[:width]


_ELEMENTS = {
    "YYYY": _Element("%Y", lambda moment: f"{moment.year:04}"),
    "YY": _Element("%y"),
    "MMMM": _Element("%B"),
    "MMM": _Element("%b"),
    "MM": _Element("%m"),
    "M": _Element("%m", lambda moment: moment.month),
    "DD": _Element("%d"),
    "D": _Element("%d", lambda moment: moment.day),
    "dddd": _Element("%A"),
    "ddd": _Element("%a"),
    "HH": _Element("%H"),
    "H": _Element("%H", lambda moment: moment.hour),
    "hh": _Element("%I"),
    "h": _Element("%I", lambda moment: moment.hour % 12 or 12),
    "mm": _Element("%M"),
    "m": _Element("%M", lambda moment: moment.minute),
    "ss": _Element("%S"),
    "s": _Element("%S", lambda moment: moment.second),
    **{"S" * width: _Element("%f", partial(_decimals, width)) for width in range(1, 10)},
    "A": _Element("%p"),
    "a": _Element("%p", lambda moment: f"{moment:%p}".lower()),
    "ZZ": _Element("%z"),
    "Z": _Element("%z", lambda moment: f"{moment:%z}"[:3] + ":" + f"{moment:%z}"[3:5]),
    "E": _Element("%s", lambda moment: int(moment.timestamp() // 1)),
}


def reformat(timestamp: Any, pattern: str, timezone: str, current_pattern: str) -> str:
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{quote(timezone)} is not a time zone, such as Europe/Paris") from None
    moment = _from_epoch(timestamp, zone) if current_pattern == "E" else _read(timestamp, current_pattern, zone)
    return "".join(_write(piece, moment) for piece in _pieces(pattern))


def _from_epoch(timestamp: Any, zone: ZoneInfo) -> datetime:
    if (number := to_number(timestamp)) is None:
        raise ValueError(f"{quote(timestamp)} is not a time since the epoch; give its pattern as current_format")
    return datetime.fromtimestamp(number / 1000 if abs(number) >= _FIRST_IN_MILLISECONDS else number, zone)


def _read(timestamp: Any, pattern: str, zone: ZoneInfo) -> datetime:
    directives = [piece.replace("%", "%%") if isinstance(piece, str) else piece.directive for piece in _pieces(pattern)]
    text = str(timestamp)
    # Both are common, and strptime takes neither: more than six decimals, and an offset of whole hours.
    if "%f" in directives:
        text = re.sub(r"(?<=[.,][0-9]{6})[0-9]+", "", text)
    if directives[-1:] == ["%z"]:
        text = re.sub(r"[+-][0-9]{2}$", r"\g<0>00", text)
    try:
        moment = datetime.strptime(text, "".join(directives))  # noqa: DTZ007
    except ValueError:
        raise ValueError(f"{quote(timestamp)} is not a date of the form {quote(pattern)}") from None
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _write(piece: str | _Element, moment: datetime) -> str:
    if isinstance(piece, str):
        return piece
    return str(piece.write(moment)) if piece.write else moment.strftime(piece.directive)


def _pieces(pattern: str) -> Iterator[str | _Element]:
    for bracketed, letters, _, other in _PIECE.findall(pattern):
        if letters and letters not in _ELEMENTS:
            raise ValueError(f"{quote(letters)} is none of {' '.join(_ELEMENTS)}; put plain text in [brackets]")
        yield _ELEMENTS[letters] if letters else bracketed + other
