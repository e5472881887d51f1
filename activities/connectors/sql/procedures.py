"""Stored procedures and functions, as actions. The payload's keys name their parameters."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NamedTuple

from sqlalchemy import Connection, inspect, text, types

from activities.connectors.base import Call
from activities.connectors.sql.arguments import as_text, driver_value
from activities.connectors.sql.cells import Row, json_rows, named_rows
from activities.connectors.sql.columns import MYSQL
from activities.connectors.sql.tables import find_name, split_name
from headrace.errors import InvalidError, NotFoundError, TaskError, suggest
from headrace.expressions.values import quote

_ROUTINES = """
    SELECT r.specific_name, r.routine_name, r.routine_type, p.parameter_name, p.parameter_mode, p.data_type, {default}
    FROM information_schema.routines r LEFT JOIN information_schema.parameters p
        ON p.specific_schema = r.routine_schema AND p.specific_name = r.specific_name AND p.ordinal_position > 0 {same}
    WHERE r.routine_schema = :schema AND r.routine_type IN ('FUNCTION', 'PROCEDURE')
    ORDER BY p.ordinal_position
"""
_POSTGRESQL_ROUTINES = text(_ROUTINES.format(default="p.parameter_default", same=""))
_MYSQL_ROUTINES = text(_ROUTINES.format(default="NULL", same="AND p.routine_type = r.routine_type"))
_MYSQL_INTEGERS = ("bit", "tinyint", "smallint", "mediumint", "int", "bigint")


class Parameter(NamedTuple):
    name: str
    mode: str
    data_type: str
    has_default: bool


@dataclass
class Routine:
    name: str
    is_function: bool
    parameters: list[Parameter] = field(default_factory=list)


def run(database: Connection, call: Call) -> list[Row]:
    is_mysql = database.dialect.name in MYSQL
    if not is_mysql and database.dialect.name != "postgresql":
        raise TaskError(f"actions need PostgreSQL, MySQL or MariaDB; on {database.dialect.name}, use a query", 501)
    payload = call.payload or {}
    if not isinstance(payload, dict):
        raise InvalidError(f"the payload must be an object of parameters, not {quote(payload)}")
    schema, name = split_name(inspect(database), call.action, call.system)
    schema = schema or database.dialect.default_schema_name or ""
    routines = _routines(database, schema, is_mysql)
    names = {routine.name for routine in routines}
    if not (found := find_name(name, names)):
        raise NotFoundError(f"there is no stored procedure {quote(call.action)}; {suggest(name, sorted(names))}")
    routine = max((routine for routine in routines if routine.name == found), key=lambda one: _fit(one, payload))
    _check_spelling(routine, payload)
    quoted = database.dialect.identifier_preparer.quote_identifier
    rows = _call_mysql if is_mysql else _call_postgresql
    with closing(rows(database, f"{quoted(schema)}.{quoted(routine.name)}", routine, payload)) as result:
        return json_rows(result)


def _routines(database: Connection, schema: str, is_mysql: bool) -> list[Routine]:
    routines: dict[tuple[str, str], Routine] = {}
    rows = database.execute(_MYSQL_ROUTINES if is_mysql else _POSTGRESQL_ROUTINES, {"schema": schema})
    for key, name, kind, parameter, mode, data_type, default in rows:
        routine = routines.setdefault((key, kind), Routine(name, kind == "FUNCTION"))
        if data_type:
            parameter = parameter or f"${len(routine.parameters) + 1}"
            routine.parameters.append(Parameter(parameter, mode or "IN", data_type, default is not None))
    return list(routines.values())


def _fit(routine: Routine, payload: Row) -> tuple[int, int]:
    """Of several with one name, the best takes the most of the payload and lacks the least."""
    given = [find_name(one.name, payload) is not None for one in routine.parameters if one.mode != "OUT"]
    return given.count(True), -given.count(False)


def _check_spelling(routine: Routine, payload: Row) -> None:
    """A payload may hold more than the parameters, but a misspelt one would be NULL without a word."""
    names = [parameter.name for parameter in routine.parameters]
    others = {key.lower(): key for key in payload if not find_name(key, names)}
    for parameter in routine.parameters:
        is_missing = parameter.mode != "OUT" and not find_name(parameter.name, payload)
        if is_missing and (close := get_close_matches(parameter.name.lower(), others, 1, cutoff=0.85)):
            raise InvalidError(
                f"{routine.name} has no parameter {quote(others[close[0]])}; did you mean {parameter.name}?"
                " If not, give that as null"
            )


def _argument(parameter: Parameter, payload: Row, is_mysql: bool) -> Any:
    """Text, which the database converts to the declared type."""
    value = payload.get(find_name(parameter.name, payload) or "")
    if value is None or parameter.mode == "OUT":
        return None
    if parameter.data_type.endswith(("bytea", "blob", "binary")):
        return driver_value(value, types.LargeBinary(), parameter.name)
    if parameter.data_type in _MYSQL_INTEGERS and is_mysql:
        return driver_value(value, types.Integer(), parameter.name)  # MySQL would round it, or take its bytes.
    if isinstance(value, list) and parameter.data_type == "ARRAY":
        return [None if item is None else as_text(item) for item in value]
    return as_text(value)


def _call_postgresql(database: Connection, name: str, routine: Routine, payload: Row) -> Generator[Row, None, None]:
    places, values = [], []
    for parameter in routine.parameters:
        is_left_out = parameter.has_default and find_name(parameter.name, payload) is None
        if is_left_out or (routine.is_function and parameter.mode == "OUT"):
            continue
        label = database.dialect.identifier_preparer.quote_identifier(parameter.name)
        is_positional = any(other.name.startswith("$") for other in routine.parameters)
        places.append("%s" if is_positional else f"{label} => %s")
        values.append(_argument(parameter, payload, is_mysql=False))
    statement = f"{'SELECT * FROM' if routine.is_function else 'CALL'} {name}({', '.join(places)})"
    with database.exec_driver_sql(statement, tuple(values)) as result:
        if result.returns_rows:
            yield from named_rows(result.keys(), result)


def _call_mysql(database: Connection, name: str, routine: Routine, payload: Row) -> Generator[Row, None, None]:
    """The rows of every result set, and then one of the OUT parameters."""
    quoted = database.dialect.identifier_preparer.quote_identifier
    places, values, outputs = [], [], []
    with closing(database.connection.cursor()) as cursor:
        for index, parameter in enumerate(routine.parameters):
            if parameter.mode == "IN":
                places.append("%s")
                values.append(_argument(parameter, payload, is_mysql=True))
            else:
                cursor.execute(f"SET @headrace_{index} = %s", [_argument(parameter, payload, is_mysql=True)])
                places.append(f"@headrace_{index}")
                outputs.append(f"@headrace_{index} AS {quoted(parameter.name)}")
        call = f"{name}({', '.join(places)})"
        cursor.execute(f"SELECT {call} AS {quoted(routine.name)}" if routine.is_function else f"CALL {call}", values)
        yield from _result_sets(cursor)
        if outputs:
            cursor.execute(f"SELECT {', '.join(outputs)}", [])
            yield from _result_sets(cursor)


def _result_sets(cursor: Any) -> Iterator[Row]:
    while True:
        if cursor.description:
            yield from named_rows((column[0] for column in cursor.description), cursor)
        if not cursor.nextset():
            return
