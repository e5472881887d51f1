"""The functions of integers, doubles and booleans, with Java's arithmetic."""

import math
import operator

from headrace.errors import InvalidError
from headrace.expressions.mapping.function import Function, anything, boolean, double, integer, string
from headrace.expressions.mapping.times import format_time
from headrace.expressions.values import INT_RANGE, to_text


def wrapped(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def _quotient(dividend: int, divisor: int) -> int:
    """Rounded toward zero, where Python's `//` rounds down."""
    if divisor == 0:
        raise InvalidError("division by zero")
    whole = abs(dividend) // abs(divisor)
    return whole if (dividend < 0) == (divisor < 0) else -whole


def _int_power(base: int, exponent: int) -> int:
    if exponent < 0:
        base, exponent = _quotient(1, base), -exponent
    if (abs(base) > 1 and exponent > 63) or base**exponent not in INT_RANGE:
        raise InvalidError(f"its power of {exponent} is above the limit of 64 bits for an integer")
    return int(base**exponent)


# Python raises in the next three where IEEE 754 gives an infinity or NaN.
def _divide(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def _remainder(dividend: float, divisor: float) -> float:
    return math.nan if divisor == 0 or math.isinf(dividend) else math.fmod(dividend, divisor)


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and not exponent.is_integer():
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def _whole_sized(value: object) -> float:
    """A double that can be rounded to a 64-bit integer."""
    number: float = double(value)
    integer(number)
    return number


def _round(number: float) -> int:
    """Halves go up. Adding 0.5 first would itself round."""
    floor = math.floor(number)
    return floor + (number - floor >= 0.5)


INT_FUNCTIONS = {
    "ADD": Function(lambda a, b: wrapped(a + b), integer, (integer,)),
    "SUBTRACT": Function(lambda a, b: wrapped(a - b), integer, (integer,)),
    "MULTIPLY": Function(lambda a, b: wrapped(a * b), integer, (integer,)),
    "DIVIDE": Function(lambda a, b: wrapped(_quotient(a, b)), integer, (integer,)),
    "MOD": Function(lambda a, b: a - b * _quotient(a, b), integer, (integer,)),
    "EXPONENT": Function(_int_power, integer, (integer,)),
    "EQUALS": Function(operator.eq, integer, (integer,)),
    "GREATER_THAN": Function(operator.gt, integer, (integer,)),
    "GREATER_THAN_EQUAL_TO": Function(operator.ge, integer, (integer,)),
    "LESS_THAN": Function(operator.lt, integer, (integer,)),
    "LESS_THAN_EQUAL_TO": Function(operator.le, integer, (integer,)),
    "EPOCH_TO_HUMAN_READABLE_TIME": Function(format_time, integer, (string, string)),
    "TO_DOUBLE": Function(float, integer),
    "TO_JSON": Function(anything, integer),
    "TO_STRING": Function(str, integer),
}

DOUBLE_FUNCTIONS = {
    "ADD": Function(operator.add, double, (double,)),
    "SUBTRACT": Function(operator.sub, double, (double,)),
    "MULTIPLY": Function(operator.mul, double, (double,)),
    "DIVIDE": Function(_divide, double, (double,)),
    "MOD": Function(_remainder, double, (double,)),
    "EXPONENT": Function(_power, double, (double,)),
    "EQUALS": Function(operator.eq, double, (double,)),
    "GREATER_THAN": Function(operator.gt, double, (double,)),
    "GREATER_THAN_EQUALS": Function(operator.ge, double, (double,)),
    "LESS_THAN": Function(operator.lt, double, (double,)),
    "LESS_THAN_EQUALS": Function(operator.le, double, (double,)),
    "CEIL": Function(math.ceil, _whole_sized),
    "FLOOR": Function(math.floor, _whole_sized),
    "ROUND": Function(_round, _whole_sized),
    "TO_JSON": Function(anything, double),
    "TO_STRING": Function(to_text, double),
}

BOOLEAN_FUNCTIONS = {
    "NOT": Function(operator.not_, boolean),
    "AND": Function(operator.and_, boolean, (boolean,)),
    "OR": Function(operator.or_, boolean, (boolean,)),
    "NAND": Function(lambda a, b: not (a and b), boolean, (boolean,)),
    "NOR": Function(lambda a, b: not (a or b), boolean, (boolean,)),
    "XOR": Function(operator.ne, boolean, (boolean,)),
    "XNOR": Function(operator.eq, boolean, (boolean,)),
    "EQUALS": Function(operator.eq, boolean, (boolean,)),
    "TO_JSON": Function(anything, boolean),
    "TO_STRING": Function(to_text, boolean),
}
