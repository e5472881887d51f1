"""Custom queries, with `?` for their parameters."""

import re
from functools import cache
from itertools import islice
from typing import Any

import sqlglot
from sqlalchemy import Connection, inspect, text, types
from sqlglot import Dialect, ErrorLevel, TokenType, exp
from sqlglot.errors import SqlglotError

from activities.connectors.base import Call, Result
from activities.connectors.sql.arguments import driver_value
from activities.connectors.sql.cells import json_rows, named_rows
from activities.connectors.sql.entities import page_size
from activities.connectors.sql.filters import dialect_of
from activities.connectors.sql.tables import split_name
from headrace.errors import InvalidError
from headrace.expressions.values import quote

# Stands for a `?` while the query is translated, which may reorder its parts.
_MARK = "headrace_parameter_"
_CREATION = re.compile(r"\bCREATE\s+(VIRTUAL\s+)?(TABLE|VIEW)\b|\bDROP\s+\w+\s+IF\s+EXISTS\b", re.IGNORECASE)
_DATA_TYPES: dict[str, types.TypeEngine[Any]] = {
    **dict.fromkeys(("INT", "INTEGER", "TINYINT", "SMALLINT", "BIGINT", "LONG"), types.Integer()),
    **dict.fromkeys(("DOUBLE", "FLOAT", "REAL"), types.Float()),
    **dict.fromkeys(("DECIMAL", "NUMERIC"), types.Numeric()),
    **dict.fromkeys(("BOOLEAN", "BIT"), types.Boolean()),
    **dict.fromkeys(("BINARY", "VARBINARY", "LONGVARBINARY", "BLOB"), types.LargeBinary()),
}


def run(database: Connection, call: Call) -> Result:
    own = dialect_of(database.dialect.name)
    written_in = dialect_of(call.system) or own
    try:
        tokens = _tokenizer(written_in)(written_in).tokenize(call.query)
        if not tokens:
            raise InvalidError("the query is empty")
        query = _marked(call, tokens, written_in)
        if own and written_in != own:
            query = _translated(database, query, call.system, own)
    except (SqlglotError, RecursionError) as error:
        reason = str(error).partition("\n")[0].replace(_MARK, "?")
        raise InvalidError(f"the query cannot be read: {reason}") from None
    values = {f"p{index}": _parameter(database, value, index) for index, value in enumerate(call.query_parameters)}

    def placeholder(mark: re.Match[str]) -> str:
        name = f"p{mark[1]}"
        # BigQuery's parameters need a type, which it takes from the value.
        return "NULL " if own == "bigquery" and values.get(name) is None else f":{name} "

    statement = text(re.sub(rf"{_MARK}(\d+)", placeholder, query.replace(":", r"\:")))
    if own == "bigquery":
        values = {name: value for name, value in values.items() if value is not None}
    # PostgreSQL streams nothing but a plain SELECT.
    kinds = [token.token_type for token in tokens]
    streams = kinds[0] is TokenType.SELECT and TokenType.INTO not in kinds
    size = page_size(call)
    with database.execute(statement, values, execution_options={"stream_results": streams}) as result:
        if not result.returns_rows:
            return Result([])
        found = named_rows(result.keys(), result)
        rows = json_rows(islice(found, size))
        if next(found, None) is None:
            return Result(rows)
        return Result(rows, note=f"The query has more rows than the {size} of a page; raise listEntitiesPageSize")


def creates(call: Call) -> bool:
    """Whether it may be the first step in a database that is yet to be made."""
    return call.operation == "EXECUTE_QUERY" and bool(_CREATION.search(call.query))


@cache
def _tokenizer(dialect: str | None) -> Any:
    """sqlglot's own would take all that follows a word such as CALL for one token."""
    return type("Tokenizer", (Dialect.get_or_raise(dialect).tokenizer_class,), {"COMMANDS": set()})


def _marked(call: Call, tokens: list[Any], dialect: str | None) -> str:
    query, given = call.query, len(call.query_parameters)
    if dialect == "postgres" and not given:
        return query  # There, ? is also an operator.
    places = [token.start for token in tokens if query[token.start] == "?"]
    if len(places) != given:
        raise InvalidError(f"the query has {len(places)} ? but {given} parameters")
    for index, place in reversed(list(enumerate(places))):
        query = f"{query[:place]} {_MARK}{index} {query[place + 1 :]}"
    return query


def _translated(database: Connection, query: str, system: str, dialect: str) -> str:
    statements = [statement for statement in sqlglot.parse(query, read=dialect_of(system)) if statement]
    for statement in statements:
        for table in statement.find_all(exp.Table):
            if table.db:
                schema, _ = split_name(inspect(database), f"{table.db}.{table.name}", system)
                table.set("catalog", None)
                table.set("db", exp.to_identifier(schema, quoted=True))
                table.meta.pop("quoted_table", None)
    return "; ".join(statement.sql(dialect, unsupported_level=ErrorLevel.RAISE) for statement in statements)


def _parameter(database: Connection, value: Any, index: int) -> Any:
    """A plain value, or Google's `{value, dataType}`."""
    name, kind = f"parameter {index + 1}", None
    if isinstance(value, dict) and "dataType" in value and value.keys() <= {"value", "dataType"}:
        value, kind = value.get("value"), _DATA_TYPES.get(str(value["dataType"]).removeprefix("DATA_TYPE_"))
    if isinstance(value, list):
        raise InvalidError(f"{name} is the array {quote(value)}, but a ? stands for one value")
    if isinstance(kind, types.Numeric) and database.dialect.name == "sqlite":
        kind = types.Float()  # It has no decimals.
    return driver_value(value, kind or types.NullType(), name)
