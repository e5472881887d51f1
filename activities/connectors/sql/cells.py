"""Values on their way from a database to JSON, with nothing lost."""

import json
import math
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from pydantic_core import to_json

from headrace import limits
from headrace.errors import InvalidError
from headrace.expressions.values import INT_RANGE, json_text

Row = dict[str, Any]

_DIGITS_OF_A_DOUBLE = 17
_LONGEST_NUMERIC = 131_072  # In PostgreSQL. A JSON column can hold 1e999999999.


class UnclearBits(bytes):
    """MySQL sends a BIT column as bytes but its MAX as digits, under one type. These could be either."""


def read_bits(data: bytes) -> int | UnclearBits:
    return UnclearBits(data) if data.isdigit() else int.from_bytes(data)


def named_rows(columns: Iterable[str], rows: Iterable[Sequence[Any]]) -> Iterator[Row]:
    """Of columns with one name the last has it, as with most drivers, and those before it are numbered."""
    names = list(columns)
    last, taken = {name: index for index, name in enumerate(names)}, set(names)
    numbers: Counter[str] = Counter()
    for index, name in enumerate(names):
        while index != last[name] and names[index] in taken:
            numbers[name] += 1
            names[index] = f"{name}__{numbers[name]}"
        taken.add(names[index])
    return (dict(zip(names, row, strict=True)) for row in rows)


def json_rows(rows: Iterable[Mapping[Any, Any]]) -> list[Row]:
    """It stops reading at the limit on a value's size."""
    converted, size = [], 0
    for row in rows:
        converted.append({str(name): json_value(value) for name, value in row.items()})
        size += len(to_json(converted[-1]))
        if size > limits.VALUE_BYTES:
            raise InvalidError(f"the rows are above the limit of {limits.VALUE_BYTES // limits.MB} MB; ask for fewer")
    return converted


def json_value(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return json_text(value)
        case int() if int(value) not in INT_RANGE:
            return str(value)
        case None | str() | int() | float():
            return value
        case Decimal():
            return _json_decimal(value)
        case UnclearBits():
            raise InvalidError("a BIT value in the result can be read in two ways; select CAST(... AS UNSIGNED)")
        case bytes() | bytearray() | memoryview():
            return b64encode(value).decode()
        case datetime():  # As Google writes it: 2007-02-16 17:00:28.0
            moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            fraction = f"{moment.microsecond:06}".rstrip("0") or "0"
            return f"{moment.isoformat(' ', 'seconds')}.{fraction}{'+00:00' if value.tzinfo else ''}"
        case timedelta():
            minutes, rest = divmod(abs(value), timedelta(minutes=1))
            return f"{'-' if value.days < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{str(rest)[5:]}"
        case dict():
            return {str(key): json_value(item) for key, item in value.items()}
        case MutableSequence() | tuple():
            return [json_value(item) for item in value]
        case set():
            return sorted(value)
    if hasattr(value, "isempty") and not value.isempty:  # A range. psycopg would write a missing end as None.
        lower, upper = ("" if end is None else end for end in (value.lower, value.upper))
        return f"{value.bounds[0]}{lower},{upper}{value.bounds[1]}"
    return str(value)


def _json_decimal(value: Decimal) -> int | float | str:
    """A number where an integer or a double holds it exactly, and otherwise text."""
    if value.is_finite():
        if value == value.to_integral_value() and INT_RANGE.start <= value < INT_RANGE.stop:
            return int(value)
        if Decimal(repr(float(value))) == value:
            return float(value)
    return format(value, "f" if abs(value.adjusted()) <= _LONGEST_NUMERIC else "E")


def read_json(text: str | bytes) -> Any:
    """The content of a JSON column. SQLite lets any text into one."""
    try:
        return json.loads(text, parse_float=_json_fraction)
    except json.JSONDecodeError:
        return text


def _json_fraction(text: str) -> float | Decimal:
    """Up to 17 digits are how some programs print a double."""
    exact, double = Decimal(text), float(text)
    is_double = len(exact.as_tuple().digits) <= _DIGITS_OF_A_DOUBLE and math.isfinite(double)
    return double if is_double else exact
