"""Comparisons and choices. They agree with conditions: text compares by what it spells, and null is not true."""

import operator
from collections.abc import Callable
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.comparing import equal, orderable
from headrace.expressions.mapping.expressions import Context, Expression
from headrace.expressions.mapping.function import Function, anything, present
from headrace.expressions.values import is_number, quote

_MANY = 100_000


def truth(value: Any) -> bool:
    if not isinstance(value, bool | None):
        raise InvalidError(f"{quote(value)} is neither true nor false; compare it with something")
    return bool(value)


def _ordering(holds: Callable[[Any, Any], bool]) -> Function:
    def apply(left: Any, right: Any) -> bool:
        if pair := orderable(left, right):
            return holds(*pair)
        if (is_number(left) and is_number(right)) or (isinstance(left, str) and isinstance(right, str)):
            return holds(left, right)
        raise InvalidError(f"it cannot be ordered against {quote(right)}; give two numbers, two times or two texts")

    return Function(apply, present, (present,))


def _and(context: Context, left: bool, right: Expression) -> bool:
    return left and truth(right.evaluate(context))


def _or(context: Context, left: bool, right: Expression) -> bool:
    return left or truth(right.evaluate(context))


def _if(context: Context, _: None, *parts: Expression) -> Any:
    for test, value in zip(parts[::2], parts[1::2], strict=False):
        if truth(test.evaluate(context)):
            return value.evaluate(context)
    return parts[-1].evaluate(context)


def _coalesce(context: Context, _: None, *choices: Expression) -> Any:
    for choice in choices[:-1]:
        if (value := choice.evaluate(context, stop_at_null=True)) is not None:
            return value
    return choices[-1].evaluate(context)


FUNCTIONS = {
    "EQUALS": Function(equal, anything, (anything,), tests_null=True),
    "NOT_EQUALS": Function(lambda left, right: not equal(left, right), anything, (anything,), tests_null=True),
    "LESS_THAN": _ordering(operator.lt),
    "LESS_THAN_EQUAL_TO": _ordering(operator.le),
    "GREATER_THAN": _ordering(operator.gt),
    "GREATER_THAN_EQUAL_TO": _ordering(operator.ge),
    "AND": Function(_and, truth, (truth,), lazy=True, tests_null=True),
    "OR": Function(_or, truth, (truth,), lazy=True, tests_null=True),
    "NOT": Function(operator.not_, truth, tests_null=True),
    "IS_EMPTY": Function(lambda value: value in (None, "", [], {}), anything, tests_null=True),
}

START_FUNCTIONS = {
    "IF": Function(_if, anything, lazy=True, counts=range(3, _MANY, 2)),
    "COALESCE": Function(_coalesce, anything, lazy=True, counts=range(2, _MANY)),
}
