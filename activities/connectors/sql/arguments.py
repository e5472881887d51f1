"""Values on their way from JSON to a database. One that a column would change is refused."""

import math
import re
from base64 import b64decode
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from sqlalchemy import Column, ColumnElement, literal, null, types
from sqlalchemy.dialects.mysql import SET
from sqlalchemy.dialects.postgresql import HSTORE
from sqlalchemy.dialects.postgresql.ranges import AbstractMultiRange

from activities.connectors.sql.columns import Storage, Untyped
from headrace.errors import InvalidError
from headrace.expressions.values import INT_RANGE, is_number, json_text, quote, to_number

# What databases have and Python lacks goes as text. Other text does not, or 01/02/2024 would be the server's to guess.
_CLOCK = r"\d\d:\d\d(:\d\d(\.\d+)?)?([+-][\d:]+)?"
_ZERO_OR_FAR = r"(0000|\d{5,})-\d\d-\d\d|\d{4}-00-\d\d|\d{4}-\d\d-00"
_ODD_DAY = re.compile(rf"-?[Ii]nfinity|\d{{4}}-\d\d-\d\d( {_CLOCK})? BC|({_ZERO_OR_FAR})( {_CLOCK})?")
_ODD_TIME = re.compile(r"(-\d+|2[4-9]|[3-9]\d|\d{3}):\d\d(:\d\d(\.\d+)?)?([+-][\d:]+)?")


def bound(value: Any, kind: types.TypeEngine[Any], name: str) -> ColumnElement[Any]:
    """A value as a parameter that is compared with a column of this type."""
    return _parameter(driver_value(value, kind, name), kind)


def stored(value: Any, column: Column[Any]) -> ColumnElement[Any]:
    """A value as a parameter that is written to a column."""
    converted = driver_value(value, column.type, column.name)
    storage = column.info.get("storage", Storage())
    if storage.is_sqlite and isinstance(converted, float) and math.isnan(converted):
        raise InvalidError(f"{column.name} cannot hold NaN, which SQLite would store as NULL")
    if isinstance(column.type, types.Integer) and isinstance(value, float) and abs(value) >= 2**53:
        raise InvalidError(f"{quote(value)} for {column.name} is a double that may have lost digits; send it as text")
    if storage.makes_numbers and isinstance(value, str) and re.fullmatch(r"0\d+", value):
        raise InvalidError(f"SQLite would drop the leading zero of {quote(value)}; declare {column.name} as TEXT")
    if not column.table.info.get("allow_rounding") and (reason := _loss(value, column.type, storage)):
        raise InvalidError(
            f"{column.name} {reason}, so {quote(value)} would be changed; round it first, or set the connection's"
            " option allow_rounding"
        )
    return _parameter(converted, column.type)


def driver_value(value: Any, kind: types.TypeEngine[Any], name: str) -> Any:
    try:
        return _convert(value, kind)
    except (ValueError, TypeError, ArithmeticError, KeyError):
        title = kind.__visit_name__.upper()
        raise InvalidError(f"{name} is of type {title}, which {quote(value)} is not") from None


def as_text(value: Any) -> str:
    """Mappings turn whole numbers into doubles, so 7.0 stands for 7."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value) if isinstance(value, (str, Decimal)) else json_text(value)


def _parameter(converted: Any, kind: types.TypeEngine[Any]) -> ColumnElement[Any]:
    if converted is None:
        return null()
    return literal(converted, None if isinstance(kind, types.NullType) else kind)


def _convert(value: Any, kind: types.TypeEngine[Any]) -> Any:
    if value is None or isinstance(kind, types.JSON):
        return value
    match kind:
        case Untyped(is_array=True) if isinstance(value, list):
            return [_convert(item, kind) for item in value]
        case types.ARRAY():
            if not isinstance(value, list):
                raise TypeError
            items = [_convert(item, kind if isinstance(item, list) else kind.item_type) for item in value]
            # One array cannot mix dates with the text of those that Python lacks.
            return [str(item) if isinstance(item, (date, time)) else item for item in items]
        case types.Boolean():
            return {"true": True, "false": False, "1": True, "0": False}[as_text(value).lower()]
        case types.Integer():
            number = Decimal(int(value) if isinstance(value, bool) else as_text(value))
            if number != number.to_integral_value() or number.adjusted() > 40:
                raise ValueError
            return int(number)
        case types.Float():
            if math.isinf(double := float(value)) and Decimal(value).is_finite():
                raise OverflowError
            return double
        case types.Numeric():
            return Decimal(as_text(value))
        case types.DateTime() | types.Date() if _ODD_DAY.fullmatch(value):
            return value
        case types.DateTime():
            moment = datetime.fromisoformat(value)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment
            return moment.replace(tzinfo=UTC if kind.timezone else None)
        case types.Date():
            return datetime.fromisoformat(value).date()
        case types.Time():
            return value if _ODD_TIME.fullmatch(value) else time.fromisoformat(value)
        case types._Binary():  # The only base that MySQL's BLOB types share.
            return b64decode(value, validate=True)
        case types.String() | types.Uuid() | Untyped():
            return value if isinstance(value, list) and isinstance(kind, SET) else as_text(value)
        case AbstractMultiRange() if isinstance(value, list):
            return "{" + ",".join(value) + "}"
        case HSTORE() if isinstance(value, dict):
            return {key: None if item is None else as_text(item) for key, item in value.items()}
    return json_text(value) if isinstance(value, (dict, list)) else value


def _loss(value: Any, kind: types.TypeEngine[Any], storage: Storage) -> str | None:
    """What the column lacks to keep all of a value that is of its type."""
    if value is None:
        return None
    match kind:
        case types.ARRAY():
            losses = (_loss(item, kind if isinstance(item, list) else kind.item_type, storage) for item in value)
            return next(filter(None, losses), None)
        case types.Date() if not _ODD_DAY.fullmatch(value):
            return "holds no time of day" if datetime.fromisoformat(value).time() != time() else None
        case types.Time(timezone=False) if re.search(r"\d[+-]0*:?0*[1-9]", value):
            return "holds no time zone"
        case types.DateTime() | types.Time() if storage.places is not None:
            fraction = re.search(r"[.,](\d{1,6})", value)  # No database here goes below microseconds.
            is_finer = fraction and len(fraction[1].rstrip("0")) > storage.places
            return f"keeps {storage.places} decimals of a second" if is_finer else None
        case types.Numeric() | types.Float() if storage.places is not None:
            return None if _fits(Decimal(as_text(value)), storage.places) else f"keeps {storage.places} decimals"
        case types.Float() if is_number(value) and float(value) != value:
            return "holds a double"
        case types.NullType() if storage.has_doubles and isinstance(value, str) and to_number(value) is not None:
            return None if _fits_sqlite(Decimal(value)) else "is held as a double by SQLite"
    return None


def _fits(number: Decimal, places: int) -> bool:
    _, digits, exponent = number.as_tuple()
    if not isinstance(exponent, int) or exponent >= -places or not any(digits[exponent + places :]):
        return True
    # The noise of doubles, as in 0.1 + 0.2, is no part of the value.
    double = float(number)
    is_noise = math.isclose(double, round(double, places), rel_tol=1e-15, abs_tol=10.0 ** -(places + 6))
    return is_noise and _is_double(number)


def _fits_sqlite(number: Decimal) -> bool:
    if not number.is_finite() or _is_double(number):
        return True
    return number.as_tuple().exponent == 0 and INT_RANGE.start <= number < INT_RANGE.stop


def _is_double(number: Decimal) -> bool:
    """As JSON prints one, or as Jsonnet does."""
    return number in (Decimal(repr(float(number))), Decimal(f"{float(number):.17g}"))
