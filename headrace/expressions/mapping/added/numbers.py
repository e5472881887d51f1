"""Arithmetic in decimal, as it is done on paper: 0.1 + 0.2 is 0.3, and 7 / 2 is 3.5."""

import decimal
import math
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.comparing import number_in
from headrace.expressions.mapping.function import Function, anything, array, present
from headrace.expressions.mapping.sizes import check_bytes, checked
from headrace.expressions.values import INT_RANGE, is_number, quote

# Enough digits for the exact sum of any two doubles.
_EXACT = decimal.Context(prec=800, Emax=9999, Emin=-9999)
_POWERS = decimal.Context(prec=40, Emax=9999, Emin=-9999)
_MOST_DECIMALS = 100


def number(value: Any) -> Decimal:
    """Many services send amounts as text."""
    found = number_in(present(value))
    if found is None or not found.is_finite() or abs(found.adjusted()) > 400:
        raise InvalidError(f"{quote(value)} is not a number" + ("" if found is None else " that can be worked with"))
    return found


def whole(value: Any) -> int:
    if type(value) is int and value in INT_RANGE:
        return value
    if (found := number(value)) != found.to_integral_value():
        raise InvalidError(f"{found:.20g} is not a whole number; use ROUND(), FLOOR() or CEIL()")
    return _integer(found)


def _integer(exact: Decimal) -> int:
    if not INT_RANGE.start <= exact < INT_RANGE.stop:
        raise InvalidError(f"{exact:.6g} is above the limit of 64 bits for an integer")
    return int(exact)


def result(exact: Decimal, *operands: Decimal) -> int | float:
    """An integer where it is whole. Integers give an exact integer or fail, and any other the nearest double."""
    of_integers = all(operand.as_tuple().exponent == 0 for operand in operands)
    if exact == exact.to_integral_value() and (of_integers or exact.copy_abs() < 2**53):
        return _integer(exact)
    if math.isinf(nearest := float(exact)) or not nearest:
        raise InvalidError(f"{exact:.6g} is outside the range of a double")
    return nearest


def _arithmetic(operation: Callable[[Decimal, Decimal], Decimal]) -> Callable[[Decimal, Decimal], int | float]:
    def apply(left: Decimal, right: Decimal) -> int | float:
        try:
            return result(operation(left, right), left, right)
        except decimal.DecimalException:
            raise InvalidError(f"with {right}, the result is no number, or is far too large") from None

    return apply


def _divisor(value: Any) -> Decimal:
    if not (found := number(value)):
        raise InvalidError("division by zero")
    return found


_add = _arithmetic(_EXACT.add)


def _plus(left: Any, right: Any) -> Any:
    if is_number(left) and is_number(right):
        return _add(number(left), number(right))
    if isinstance(left, list) and isinstance(right, list):
        return checked(left + right)
    if isinstance(left, str) and isinstance(right, str) and (number_in(left) is None or number_in(right) is None):
        check_bytes(len(left) + len(right))
        return left + right
    raise InvalidError(f"+ cannot tell what to do with {quote(right)}; use ADD() for numbers, or CONCAT() for text")


def _decimals(value: Any) -> int:
    if abs(count := whole(value)) > _MOST_DECIMALS:
        raise InvalidError(f"{count} decimals are above the limit of {_MOST_DECIMALS}")
    return count


def _rounded(value: Decimal, decimals: int) -> Decimal:
    return _EXACT.plus(value.quantize(Decimal(1).scaleb(-decimals), decimal.ROUND_HALF_UP, _EXACT))


def _round(value: Decimal, decimals: int | None = None) -> int | float:
    if decimals is None:  # As Google's ROUND, which sends -2.5 to -2.
        return _integer(value.to_integral_value(decimal.ROUND_HALF_UP if value > 0 else decimal.ROUND_HALF_DOWN))
    return result(_rounded(value, decimals), value)


def _numbers(value: Any) -> list[Decimal]:
    if None in (items := array(value)):
        raise InvalidError(f"element {items.index(None)} is null")
    return list(map(number, items))


def _total(items: list[Decimal]) -> Decimal:
    return reduce(_EXACT.add, items, Decimal(0))


def _average(items: list[Decimal]) -> int | float:
    if not items:
        raise InvalidError("the array is empty")
    return result(_EXACT.divide(_total(items), len(items)), *items)


def _all_whole(value: Any) -> Any:
    if isinstance(value, list) or (isinstance(value, str) and value.lstrip().startswith("[")):
        return list(map(whole, _numbers(value)))
    return None if value is None else whole(value)


FUNCTIONS = {
    "PLUS": Function(_plus, present, (present,)),
    "ADD": Function(_add, number, (number,)),
    "SUBTRACT": Function(_arithmetic(_EXACT.subtract), number, (number,)),
    "MULTIPLY": Function(_arithmetic(_EXACT.multiply), number, (number,)),
    "DIVIDE": Function(_arithmetic(_EXACT.divide), number, (_divisor,)),
    "MOD": Function(_arithmetic(_EXACT.remainder), number, (_divisor,)),
    "EXPONENT": Function(_arithmetic(_POWERS.power), number, (number,)),
    "ABS": Function(lambda value: result(value.copy_abs(), value), number),
    "ROUND": Function(_round, number, (_decimals,), optional=1),
    "FLOOR": Function(lambda value: _integer(value.to_integral_value(decimal.ROUND_FLOOR)), number),
    "CEIL": Function(lambda value: _integer(value.to_integral_value(decimal.ROUND_CEILING)), number),
    "TO_FIXED": Function(lambda value, decimals: f"{_rounded(value, decimals):f}", number, (_decimals,)),
    "WHOLE": Function(_all_whole, anything),
    "SUM": Function(lambda items: result(_total(items), *items), _numbers),
    "AVG": Function(_average, _numbers),
}
