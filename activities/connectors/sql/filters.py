"""A `filterClause` is parsed and rebuilt from known columns, known operators and bound values. Its text is not sent."""

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import sqlglot
from sqlalchemy import ColumnElement, Table, and_, func, literal, not_, or_, types
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from activities.connectors.sql.arguments import bound
from activities.connectors.sql.tables import find_column
from headrace.errors import InvalidError
from headrace.expressions.values import INT_RANGE, quote

# sqlglot's dialect for a word in the name of Google's connector, or of SQLAlchemy's dialect.
_DIALECTS = {
    "bigquery": "bigquery",
    "mysql": "mysql",
    "mariadb": "mysql",
    "postgres": "postgres",
    "alloydb": "postgres",
    "sqlserver": "tsql",
    "mssql": "tsql",
    "oracle": "oracle",
    "snowflake": "snowflake",
    "sqlite": "sqlite",
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: operator.truediv,
    exp.Mod: operator.mod,
}
_FUNCTIONS: dict[type, Callable[..., Any]] = {
    exp.Lower: func.lower,
    exp.Upper: func.upper,
    exp.Trim: func.trim,
    exp.Length: func.char_length,
    exp.Abs: func.abs,
    exp.Coalesce: func.coalesce,
    exp.CurrentDate: func.current_date,
    exp.CurrentTimestamp: func.current_timestamp,
}

Clause = ColumnElement[Any]


def dialect_of(system: str) -> str | None:
    return next((dialect for word, dialect in _DIALECTS.items() if word in system), None)


def parse(text: str, system: str = "") -> Any:
    try:
        # SQLite's dialect takes every way to quote a name.
        statements = sqlglot.parse(text, read=dialect_of(system) or "sqlite")
    except (SqlglotError, RecursionError) as error:
        near = f" near {quote(error.errors[0]['highlight'])}" if isinstance(error, ParseError) and error.errors else ""
        raise InvalidError(f"the filterClause {quote(text)} cannot be read{near}") from None
    if len(statements) != 1 or statements[0] is None:
        raise InvalidError(f"the filterClause {quote(text)} must be one condition")
    return statements[0]


def condition(table: Table, text: str, system: str = "") -> Clause:
    try:
        return _condition(table, parse(text, system))
    except RecursionError:
        raise InvalidError("the filterClause is nested too deeply") from None


def _condition(table: Table, node: Any) -> Clause:
    node = node.unnest() if isinstance(node, exp.Paren) else node
    if isinstance(node, (exp.And, exp.Or)):
        join = and_ if isinstance(node, exp.And) else or_
        return join(*(_condition(table, part) for part in node.flatten(unnest=False)))
    if isinstance(node, exp.Not):
        return not_(_condition(table, node.this))
    escape = None
    if isinstance(node, exp.Escape):
        node, escape = node.this, node.expression.name
        if len(escape) != 1:
            raise InvalidError("ESCAPE in a filterClause takes one character")
    test = _test(table, node, escape)
    return not_(test) if node.args.get("negate") else test


def _test(table: Table, node: Any, escape: str | None) -> Clause:
    if compare := _COMPARISONS.get(type(node)):
        if _is_constant(node.this):
            right = _value(table, node.expression)
            return compare(_value(table, node.this, right), right)  # type: ignore[no-any-return]
        left = _value(table, node.this)
        return compare(left, _value(table, node.expression, left))  # type: ignore[no-any-return]
    match node:
        case exp.Like() | exp.ILike():
            left = _value(table, node.this)
            if not isinstance(left.type, types.String) or isinstance(left.type, types.Enum):
                left = left.cast(types.String)
            return (left.like if isinstance(node, exp.Like) else left.ilike)(_value(table, node.expression), escape)
        case exp.In() if node.expressions:
            left = _value(table, node.this)
            return left.in_([_value(table, item, left) for item in node.expressions])
        case exp.Between() if not node.args.get("symmetric"):
            left = _value(table, node.this)
            return left.between(_value(table, node.args["low"], left), _value(table, node.args["high"], left))
        case exp.Is(expression=exp.Null() | exp.Boolean()):
            return _value(table, node.this).is_(node.expression.to_py())
        case exp.Column() | exp.Boolean():
            value = _value(table, node)
            if isinstance(value.type, (types.Boolean, types.Integer)):
                return value
    raise _refusal(node)


def _value(table: Table, node: Any, beside: Clause | None = None) -> Clause:
    """A constant takes the type of what it is compared with."""
    if _is_constant(node):
        return _constant(node, beside)
    if calculate := _ARITHMETIC.get(type(node)):
        return calculate(_value(table, node.this), _value(table, node.expression))  # type: ignore[no-any-return]
    if (function := _FUNCTIONS.get(type(node))) and not node.args.get("expression") and not node.args.get("position"):
        return function(*(_value(table, item) for item in node.iter_expressions()))  # type: ignore[no-any-return]
    match node:
        case exp.Column() if node.table.lower() in ("", table.name.lower()):
            return find_column(table, node.name)
        case exp.Paren():
            return _value(table, node.this, beside)
        case exp.Neg():
            return -_value(table, node.this)
        case exp.Cast() if node.this.is_string and node.to.is_type(*exp.DataType.TEMPORAL_TYPES):  # DATE '2024-02-29'
            return _constant(node.this, beside)
    raise _refusal(node)


def _is_constant(node: Any) -> bool:
    return isinstance(node, (exp.Literal, exp.Boolean, exp.Null)) or node.is_number


def _constant(node: Any, beside: Clause | None) -> Clause:
    value = node.to_py()
    if value is None:
        return literal(None, types.NullType())  # With null(), SQLAlchemy would turn = into IS.
    kind = types.NullType() if beside is None else beside.type
    if node.is_number and isinstance(kind, (types.Integer, types.Numeric, types.NullType)):
        # It keeps its own type: an integer column can be compared with 2.5, or with a number that it cannot hold.
        fits = isinstance(value, int) and value in INT_RANGE
        return literal(value, types.BigInteger) if fits else literal(Decimal(value))
    if isinstance(kind, types.Date) and ":" in str(value):
        kind = types.DateTime()  # Dropping the time of day would change the comparison.
    return bound(value, kind, getattr(beside, "name", "the other side"))


def _refusal(node: Any) -> InvalidError:
    return InvalidError(f"a filterClause is one condition on the entity's columns, and cannot hold {quote(node.sql())}")
