"""Names from a task are only ever looked up among the database's own, and never put into a statement."""

import time
from collections.abc import Collection
from typing import Any

from sqlalchemy import Column, Connection, Inspector, MetaData, Table, inspect

from activities.connectors.base import Call
from activities.connectors.sql.columns import keep_values_whole
from headrace.errors import InvalidError, NotFoundError, suggest
from headrace.expressions.values import quote

_FRESH_SECONDS = 5


def find_name(name: str, known: Collection[str]) -> str | None:
    """Case matters only between names that differ in nothing else."""
    if name in known:
        return name
    alike = [other for other in known if other.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None


def find_column(table: Table, name: str) -> Column[Any]:
    names = table.columns.keys()
    if found := find_name(name, names) or find_name(_unquoted(name), names):
        return table.columns[found]
    raise InvalidError(f"{table.name} has no column {quote(name)}; {suggest(name, names)}")


def split_name(inspector: Inspector, name: str, system: str) -> tuple[str | None, str]:
    """The schema and the last part of a name such as `project.dataset.table`."""
    *qualifiers, last = map(_unquoted, name.split("."))
    if not qualifiers:
        return None, last
    schema = find_name(qualifiers[-1], inspector.get_schema_names())
    # A BigQuery dataset that is no schema here stands for the connection's own.
    if schema is None and system != "bigquery":
        raise NotFoundError(f"there is no schema {quote(qualifiers[-1])}")
    return schema, last


def _unquoted(name: str) -> str:
    return name.strip().strip('`"[]')


class Tables:
    """Remembers definitions for a moment, as reading one takes several queries."""

    def __init__(self, allow_rounding: bool) -> None:
        self._allow_rounding = allow_rounding
        self._known: dict[tuple[str, str], tuple[float, Table]] = {}

    def find(self, database: Connection, call: Call) -> Table:
        key = call.entity_type, call.system
        expiry, table = self._known.get(key, (0, None))
        if table is None or expiry < time.monotonic():
            table = _reflect(database, *key)
            table.info["allow_rounding"] = self._allow_rounding
            self._known[key] = time.monotonic() + _FRESH_SECONDS, table
        return table

    def forget(self) -> None:
        self._known.clear()


def _reflect(database: Connection, entity_type: str, system: str) -> Table:
    inspector = inspect(database)
    schema, name = split_name(inspector, entity_type, system)
    if is_bigquery := database.dialect.name == "bigquery":
        from activities.connectors.sql import bigquery

        schema = schema or bigquery.default_dataset(database, entity_type)
    names = inspector.get_table_names(schema) + inspector.get_view_names(schema)
    if is_bigquery:  # Without a dataset in the URL, it puts one before each name.
        names = [known.removeprefix(f"{schema}.") for known in names]
    if database.dialect.name == "postgresql":
        names += inspector.get_materialized_view_names(schema)
    if not (found := find_name(name, names)):
        raise NotFoundError(f"there is no table {quote(entity_type)}; {suggest(name, names)}")
    if is_bigquery:
        return bigquery.reflect(database, str(schema), found)
    listeners = [("column_reflect", keep_values_whole)]
    return Table(found, MetaData(), schema=schema, autoload_with=database, resolve_fks=False, listeners=listeners)
