"""Compares text by what it spells. Many services send amounts and times as text."""

import math
import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

from headrace.expressions.values import is_number, same

_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,9})?")
_CODE = re.compile(r"[0+][0-9]")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)", re.ASCII)


def number_in(value: Any) -> Decimal | None:
    """Exact, so that long numbers and cents compare as they are written."""
    if isinstance(value, str):
        return Decimal(value) if _NUMBER.fullmatch(value := value.strip()) else None
    if isinstance(value, Decimal):
        return value
    if not is_number(value) or (isinstance(value, float) and math.isnan(value)):
        return None
    return Decimal(repr(value) if isinstance(value, float) else value)


def moment_in(value: Any) -> tuple[datetime, Decimal] | None:
    """With the decimals of its second apart, since a datetime keeps only six."""
    if isinstance(value, str) and (match := _TIME.fullmatch(value)):
        with suppress(ValueError):
            return datetime.fromisoformat(value).replace(microsecond=0), Decimal(match[2] or 0)
    return None


def orderable(left: Any, right: Any) -> tuple[Any, Any] | None:
    """The two as numbers or as moments, where one is text and both spell such a thing."""
    if isinstance(left, str) or isinstance(right, str):
        for read in (number_in, moment_in):
            if (first := read(left)) is not None and (second := read(right)) is not None:
                return first, second
    return None


def is_code(value: Any) -> bool:
    """Digits after a zero or a plus, such as a postcode or a telephone number, equal only themselves."""
    return isinstance(value, str) and bool(_CODE.match(value))


def equal(left: Any, right: Any) -> bool:
    """Text equals the number that it spells, but only the same text."""
    if isinstance(left, str) != isinstance(right, str) and not (is_code(left) or is_code(right)):
        left, right = orderable(left, right) or (left, right)
    return same(left, right)
