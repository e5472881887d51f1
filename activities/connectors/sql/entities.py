"""The five entity operations, on a table or a view."""

import re
from collections.abc import Callable
from typing import Any, cast

from sqlalchemy import Column, Connection, DefaultClause, Select, Table, and_, literal, select, tuple_, types

from activities.connectors.base import Call, Result
from activities.connectors.sql.arguments import bound, stored
from activities.connectors.sql.cells import Row, json_rows
from activities.connectors.sql.filters import Clause, condition
from activities.connectors.sql.tables import find_column
from headrace import limits
from headrace.errors import InvalidError, NotFoundError
from headrace.expressions.values import quote

_DEFAULT_PAGE_SIZE = 25
_KEYS_AT_ONCE = 500
_SORTABLE = (types.String, types.Integer, types.Numeric, types.Float, types.Date, types.DateTime, types.Uuid)


def page_size(call: Call) -> int:
    if call.page_size < 0:
        raise InvalidError(f"the page size {call.page_size} is below 0")
    return min(call.page_size or _DEFAULT_PAGE_SIZE, limits.ARRAY_LENGTH)


def list_rows(database: Connection, table: Table, call: Call) -> Result:
    if not re.fullmatch("[0-9]{0,18}", call.page_token):
        raise InvalidError(f"{quote(call.page_token)} is not a page token that a listing gave")
    start, size = int(call.page_token or 0), page_size(call)
    query = select(table).order_by(*_order(table, call.sort_by)).offset(start).limit(size + 1)
    if call.filter_clause.strip():
        query = query.where(condition(table, call.filter_clause, call.system))
    with database.execute(query, execution_options={"stream_results": True}) as result:
        found = iter(result.mappings())
        rows = json_rows(row for _, row in zip(range(size), found, strict=False))
        return Result(rows, None if next(found, None) is None else str(start + size))


def get_row(database: Connection, table: Table, call: Call) -> Result:
    if not call.entity_id:
        raise InvalidError("getting an entity needs an entityId")
    rows = _read(database, select(table).where(_selection(table, call)))
    _check_found(call, len(rows))
    return Result(rows[0])


def create_row(database: Connection, table: Table, call: Call) -> Result:
    values = _values(table, call.payload)
    # A key that is given as null is the database's to choose.
    for name, value in call.payload.items():
        if value is None and (column := find_column(table, name)).primary_key:
            values.pop(column.name, None)
    keys = list(table.primary_key)
    if keys and database.dialect.insert_returning:
        return Result(json_rows(database.execute(table.insert().values(values).returning(*keys)).mappings())[0])
    for column in keys:
        # Without RETURNING only an AUTO_INCREMENT is reported, so a key such as DEFAULT (uuid()) is worked out first.
        if column.name not in values and isinstance(column.server_default, DefaultClause):
            default = database.scalar(select(cast(Clause, column.server_default.arg)))
            values[column.name] = literal(default, column.type)
    chosen = database.execute(table.insert().values(values)).inserted_primary_key or ()
    key = {column.name: value for column, value in zip(keys, chosen, strict=False)}
    return Result(json_rows([key | {name: value for name, value in _plain(values).items() if name in key}])[0])


def update_rows(database: Connection, table: Table, call: Call) -> Result:
    where, values = _selection(table, call), _values(table, call.payload)
    if not values:
        raise InvalidError("an update needs a payload with at least one column")
    update = table.update().where(where).values(values)
    if database.dialect.update_returning:
        with database.execute(update.returning(table)) as result:
            rows = json_rows(result.mappings())
    elif database.dialect.name == "bigquery":
        # It has no locks and rolls nothing back, so whatever can fail comes before the change.
        rows = json_rows(dict(row) | _plain(values) for row in database.execute(select(table).where(where)).mappings())
        database.execute(update)
    else:
        keys = list(table.primary_key)
        before = database.execute(select(*keys or table.columns).where(where).with_for_update()).mappings().all()
        database.execute(update)
        after = [dict(row) | _plain(values) for row in before]
        rows = _read_again(database, table, after) if keys else json_rows(after)
    _check_found(call, len(rows))
    return Result(rows)


def delete_rows(database: Connection, table: Table, call: Call) -> Result:
    _check_found(call, database.execute(table.delete().where(_selection(table, call))).rowcount)
    return Result()


OPERATIONS: dict[str, Callable[[Connection, Table, Call], Result]] = {
    "LIST_ENTITIES": list_rows,
    "GET_ENTITY": get_row,
    "CREATE_ENTITY": create_row,
    "UPDATE_ENTITY": update_rows,
    "DELETE_ENTITY": delete_rows,
}


def _order(table: Table, sort_by: list[str]) -> list[Clause]:
    order: dict[str, Clause] = {}
    for item in filter(None, map(str.strip, sort_by)):
        direction = re.search(r"\s(asc|desc)$", item, re.IGNORECASE)
        column = find_column(table, item[: direction.start()] if direction else item)
        order.setdefault(column.name, column.desc() if direction and direction[1].lower() == "desc" else column)
    # Ties are broken, or pages could overlap.
    for column in list(table.primary_key) or [column for column in table.columns if isinstance(column.type, _SORTABLE)]:
        order.setdefault(column.name, column)
    return list(order.values())


def _selection(table: Table, call: Call) -> Clause:
    parts = []
    if call.entity_id:
        if len(table.primary_key) != 1:
            raise InvalidError(f"{table.name} has no primary key of one column; use a filterClause, not an entityId")
        (key,) = table.primary_key
        parts.append(_has_id(key, call.entity_id))
    if call.filter_clause.strip():
        parts.append(condition(table, call.filter_clause, call.system))
    if not parts:
        raise InvalidError(f"give an entityId or a filterClause; without one, every row of {table.name} would change")
    return and_(*parts)


def _has_id(key: Column[Any], entity_id: str) -> Clause:
    is_loose = isinstance(key.type, types.NullType) and key.info["storage"].is_sqlite
    if is_loose and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", entity_id):
        return key.in_([literal(entity_id), literal(int(entity_id))])  # In a column of no type, 7 is not '7'.
    return key == bound(entity_id, key.type, key.name)


def _values(table: Table, payload: Any) -> dict[str, Clause]:
    if not isinstance(payload, dict):
        raise InvalidError(f"the payload must be an object of columns, not {quote(payload)}")
    values = {}
    for name, value in payload.items():
        column = find_column(table, name)
        if column.name in values:
            raise InvalidError(f"the payload has the column {column.name} twice, in different spellings; remove one")
        values[column.name] = stored(value, column)
    return values


def _plain(values: dict[str, Clause]) -> Row:
    return {name: getattr(parameter, "value", None) for name, parameter in values.items()}


def _read(database: Connection, query: Select[Any]) -> list[Row]:
    with database.execute(query) as result:
        return json_rows(result.mappings())


def _read_again(database: Connection, table: Table, rows: list[Row]) -> list[Row]:
    keys = [tuple(row[column.name] for column in table.primary_key) for row in rows]
    batches = (keys[start : start + _KEYS_AT_ONCE] for start in range(0, len(keys), _KEYS_AT_ONCE))
    queries = (select(table).where(tuple_(*table.primary_key).in_(batch)) for batch in batches)
    return json_rows(row for query in queries for row in database.execute(query).mappings().all())


def _check_found(call: Call, count: int) -> None:
    if call.entity_id and count == 0:
        raise NotFoundError(f"{call.entity_type} has no row with the id {quote(call.entity_id)}")
