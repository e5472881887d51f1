"""The types of reflected columns, changed wherever SQLAlchemy's own would alter a value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Dialect, Inspector, Table, types
from sqlalchemy.dialects import mysql, postgresql

MYSQL = ("mysql", "mariadb")

_SQLITE_BOOLEANS = {"true": True, "t": True, "false": False, "f": False}


@dataclass(frozen=True)
class Storage:
    """What a column does to values, beyond what its type says. It is kept in the column's `info`."""

    places: int | None = None  # The decimals that it keeps, of a number or of a second.
    is_sqlite: bool = False
    has_doubles: bool = False  # Text that spells a number becomes an integer or a double.
    makes_numbers: bool = False  # The same, though it may be meant for text, as STRING is.


class Untyped(types.UserDefinedType[str]):
    """Text that is sent with no cast, so that PostgreSQL reads it as the column's type."""

    cache_ok = True

    def __init__(self, is_array: bool = False) -> None:
        self.is_array = is_array


class _Duration(mysql.TIME):
    """MySQL's TIME spans 838 hours either way, which SQLAlchemy would fold into one day."""

    def result_processor(self, dialect: Dialect, coltype: object) -> Any:
        return None


class _Bits(types.Integer):
    """MySQL's BIT, as a number. Given text, it would store the characters' codes."""

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], Any]:
        return lambda value: int.from_bytes(value) if isinstance(value, bytes) else value


class _LooseBoolean(types.Boolean):
    """SQLAlchemy would take any text for true, even 'false'."""

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], Any]:
        def read(value: Any) -> Any:
            if isinstance(value, str):
                return _SQLITE_BOOLEANS.get(value.lower(), value)
            return bool(value) if isinstance(value, (int, float)) else value

        return read


def keep_values_whole(inspector: Inspector, table: Table, column: dict[str, Any]) -> None:
    """A listener for `column_reflect`."""
    kind, storage = column["type"], Storage()
    if isinstance(kind, types.Float):
        kind.asdecimal = False  # MySQL's doubles would be rounded to ten places.
    if inspector.dialect.name == "sqlite":
        kind, storage = _in_sqlite(kind)
    elif inspector.dialect.name == "postgresql":
        kind, storage = _in_postgresql(kind)
    elif inspector.dialect.name in MYSQL:
        kind, storage = _in_mysql(kind)
    column.update(type=kind, info={"storage": storage})


def _in_sqlite(kind: Any) -> tuple[Any, Storage]:
    if isinstance(kind, types.Boolean):
        return _LooseBoolean(), Storage(is_sqlite=True)
    if isinstance(kind, types.Float) or not isinstance(kind, (types.Numeric, types.Date, types.DateTime, types.Time)):
        return kind, Storage(is_sqlite=True)
    # SQLite has no such types, and SQLAlchemy's stand-ins round and reformat. A name that neither knows is NUMERIC.
    is_decimal = isinstance(kind, types.DECIMAL) or bool(getattr(kind, "precision", None))
    return types.NullType(), Storage(is_sqlite=True, has_doubles=True, makes_numbers=not is_decimal)


def _in_postgresql(kind: Any) -> tuple[Any, Storage]:
    """Parameters are cast to the type, and a cast to one with a size cuts or rounds without a word."""
    places = None
    match kind:
        case types.NullType() | postgresql.BIT():
            kind = Untyped()
        case postgresql.DOMAIN():
            return _in_postgresql(kind.data_type)
        case types.ARRAY():
            item, storage = _in_postgresql(kind.item_type)
            # With no cast at all, the server takes the column's own type and refuses what is too long.
            is_text = isinstance(item, (Untyped, types.VARCHAR, types.CHAR))
            return (Untyped(is_array=True) if is_text else postgresql.ARRAY(item)), storage
        case types.NUMERIC():
            places, kind = kind.scale, types.NUMERIC()
        case postgresql.TIMESTAMP() | postgresql.TIME():
            places, kind.precision = kind.precision, None
    return kind, Storage(places)


def _in_mysql(kind: Any) -> tuple[Any, Storage]:
    match kind:
        case mysql.BIT():
            return _Bits(), Storage()
        case mysql.YEAR():
            return types.Integer(), Storage()
        case mysql.TIME():
            return _Duration(), Storage(kind.fsp or 0)
        case mysql.DATETIME() | mysql.TIMESTAMP():
            return kind, Storage(kind.fsp or 0)
    return kind, Storage(getattr(kind, "scale", None))
