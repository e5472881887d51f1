"""Values on their way between JSON and a database, with nothing lost."""

import math
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, literal, null, types
from sqlalchemy.dialects.mysql import SET

from headrace import limits
from headrace.errors import InvalidError
from headrace.expressions.values import INT_RANGE, json_text, quote

Row = dict[str, Any]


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
        case list() | tuple():
            return [json_value(item) for item in value]
        case set():
            return sorted(value)
    return str(value)


def _json_decimal(value: Decimal) -> int | float | str:
    """A number where an integer or a double holds it exactly, and otherwise text."""
    if value.is_finite():
        if value == value.to_integral_value() and INT_RANGE.start <= value < INT_RANGE.stop:
            return int(value)
        if Decimal(repr(float(value))) == value:
            return float(value)
    return format(value, "f")


def bound(value: Any, kind: types.TypeEngine[Any], name: str) -> ColumnElement[Any]:
    """A value as a parameter for a column of this type."""
    if value is None:
        return null()
    return literal(driver_value(value, kind, name), None if isinstance(kind, types.NullType) else kind)


def driver_value(value: Any, kind: types.TypeEngine[Any], name: str) -> Any:
    try:
        return _convert(value, kind)
    except (ValueError, TypeError, ArithmeticError, KeyError):
        raise InvalidError(f"{name} is of type {type(kind).__name__.upper()}, which {quote(value)} is not") from None


def _convert(value: Any, kind: types.TypeEngine[Any]) -> Any:
    if value is None or isinstance(kind, types.JSON):
        return value
    match kind:
        case types.ARRAY() if isinstance(value, list):
            return [_convert(item, kind if isinstance(item, list) else kind.item_type) for item in value]
        case types.Boolean():
            return {"true": True, "false": False, "1": True, "0": False}[as_text(value).lower()]
        case types.Integer():
            number = Decimal(int(value) if isinstance(value, bool) else as_text(value))
            if number != number.to_integral_value() or number.adjusted() > 40:
                raise ValueError
            return int(number)
        case types.Float():
            return float(value)
        case types.Numeric():
            return Decimal(as_text(value))
        case types.DateTime():
            moment = datetime.fromisoformat(value)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment
            return moment.replace(tzinfo=UTC if kind.timezone else None)
        case types.Date():
            return date.fromisoformat(value) if len(value) <= 10 else datetime.fromisoformat(value).date()
        case types.Time():
            return time.fromisoformat(value)
        case types._Binary():  # The only base that MySQL's BLOB types share.
            return b64decode(value, validate=True)
        case types.String() | types.Uuid():
            return value if isinstance(value, list) and isinstance(kind, SET) else as_text(value)
    return json_text(value) if isinstance(value, (dict, list)) else value


def as_text(value: Any) -> str:
    """Mappings turn whole numbers into doubles, so 7.0 stands for 7."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value) if isinstance(value, (str, Decimal)) else json_text(value)
