"""Variables' values. Inside Headrace they are plain JSON values, and None means "not set"."""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from enum import StrEnum
from itertools import chain
from typing import Any

import pyjson5
from pydantic_core import PydanticSerializationError, from_json, to_json

from headrace import limits
from headrace.errors import InvalidError, shorten

Variables = dict[str, Any]

INT_RANGE = range(-(2**63), 2**63)
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_DOUBLE = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?|NaN|[+-]?Infinity")
# An escaped backslash, a surrogate pair, or half of one.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


class DataType(StrEnum):
    STRING = "STRING_VALUE"
    INT = "INT_VALUE"
    DOUBLE = "DOUBLE_VALUE"
    BOOLEAN = "BOOLEAN_VALUE"
    JSON = "JSON_VALUE"
    STRING_ARRAY = "STRING_ARRAY"
    INT_ARRAY = "INT_ARRAY"
    DOUBLE_ARRAY = "DOUBLE_ARRAY"
    BOOLEAN_ARRAY = "BOOLEAN_ARRAY"

    @property
    def element(self) -> "DataType | None":
        """The type of an array's elements; None for the other types."""
        return DataType[self.name.removesuffix("_ARRAY")] if self.name.endswith("_ARRAY") else None


_SCALARS = {str: DataType.STRING, int: DataType.INT, float: DataType.DOUBLE, bool: DataType.BOOLEAN}


def type_of(value: Any) -> DataType:
    """The type of a value that no declaration covers."""
    return _SCALARS.get(type(value), DataType.JSON)


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def same(left: Any, right: Any) -> bool:
    """Structural equality in which 1 equals 1.0 but, unlike in Python, not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(item, right[key]) for key, item in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def json_text(value: Any) -> str:
    return to_json(value).decode()


def to_text(value: Any) -> str:
    """A string as it is, a double as Java prints it, and anything else as compact JSON."""
    if isinstance(value, str):
        return value
    if not isinstance(value, float) or not math.isfinite(value):
        return json_text(value)
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    digits, exponent = f"{Decimal(repr(value)).normalize():E}".split("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def quote(value: Any) -> str:
    """A value as an error message shows it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return shorten(text, 200).encode(errors="backslashreplace").decode()


def read_given_json(text: str | bytes) -> Any:
    """What a caller gives. Unlike a service's reply it can be corrected, so nothing is mended. Raises ValueError."""
    check_finite(value := from_json(text))
    return value


def check_finite(value: Any) -> None:
    """JSON has no NaN and no Infinity, which is also what a number such as 1e999 is read as."""
    pending = [value] if re.search(b"NaN|Infinity", to_json(value)) else []
    for item in pending:
        if isinstance(item, float) and not math.isfinite(item):
            found = "NaN" if math.isnan(item) else "Infinity, or a number above 1.8e308"
            raise InvalidError(f"it holds {found}, which JSON cannot carry; write null, or put it in quotes")
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()


def parse_typed_json(text: str) -> Any:
    """JSON as a person types it. A plain word is a string, but JSON with a slip is an error."""
    try:
        return read_given_json(text)
    except ValueError as error:
        if not re.search(r'[{}\[\]"]', text):
            if isinstance(number := to_number(text.strip()), float):
                check_finite(number)
            return parse_json(text)
        values: list[Any] = []
        with suppress(InvalidError):
            values = parse_json(f"[{text}\n]")  # The brackets let a comment come first.
        if len(values) != 1:
            raise InvalidError(f"{quote(text)} is not valid JSON: {error}") from None
        check_finite(values)
        return values[0]


def parse_json(text: str) -> Any:
    """Read JSON as exports hold it: keys may be bare, quotes single, and text that is no JSON is a string."""
    check_nesting(value := _parse_leniently(text), "the JSON")
    return value


def read_json(text: str) -> Any:
    """Read JSON and nothing else. Raises ValueError."""
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return from_json(_without_half_pairs(text), allow_inf_nan=False)


def _without_half_pairs(text: str) -> str:
    """A service that shortens text can cut an emoji in two. JSON allows the half, and it becomes U+FFFD."""
    return _ESCAPE.sub(lambda match: r"\ufffd" if match[1] else match[0], text)


def _parse_leniently(text: str) -> Any:
    try:
        return read_json(text)
    except ValueError as error:
        stripped = _without_half_pairs(text).strip()
        if not stripped.startswith(("{", "[", "'")):
            return text if stripped else None
        try:
            # There and back, since this parser lets through lone surrogates and numbers that no payload can hold.
            return from_json(to_json(pyjson5.decode(stripped, limits.NESTING)))
        except pyjson5.Json5NestingTooDeep:
            raise InvalidError(f"the JSON is nested deeper than the limit of {limits.NESTING} levels") from None
        except (pyjson5.Json5Exception, OverflowError, ValueError):
            if stripped.startswith("'"):
                return text
            raise InvalidError(f"{quote(text)} is not valid JSON: {error}") from None


def convert(value: Any, kind: DataType) -> Any:
    """Give a value the declared type, as leniently as a running integration needs."""
    if value is None or kind is DataType.JSON:
        return value
    if kind is DataType.STRING:
        return to_text(value)
    if element := kind.element:
        items = parse_json(value) if isinstance(value, str) else value
        if isinstance(items, list):
            return [convert(to_text(item) if item is None else item, element) for item in items]
    elif kind is DataType.BOOLEAN:
        if isinstance(value, bool):
            return value
        if isinstance(value, str) and value.lower() in ("true", "false"):
            return value.lower() == "true"
    elif (number := to_number(value)) is not None:
        if kind is DataType.DOUBLE and (isinstance(number, float) or number.bit_length() < 1024):
            return float(number)
        if kind is DataType.INT and INT_RANGE.start <= number < INT_RANGE.stop:
            return int(number)
    raise InvalidError(f"{quote(value)} is not of type {kind}")


def adopt(value: Any, kind: DataType | None) -> Any:
    """Convert a value from outside the run, where text given to a JSON variable stands for the JSON in it."""
    if kind is DataType.JSON and isinstance(value, str) and re.match(r"\s*[{\[]", value):
        with suppress(InvalidError):
            return parse_json(value)
    return convert(value, kind or DataType.JSON)


def to_number(value: Any) -> int | float | None:
    """A number, or the number that a string spells; otherwise None."""
    if isinstance(value, str):
        return int(value) if _INTEGER.fullmatch(value) else float(value) if _DOUBLE.fullmatch(value) else None
    return value if is_number(value) else None


def convert_exactly(value: Any, kind: DataType) -> Any:
    """Give a caller's input the declared type, refusing where `convert` would round or turn it into text."""
    if value is not None and (element := kind.element):
        if not isinstance(value, list) or None in value:
            raise InvalidError(f"{quote(value)} is not of type {kind}")
        return [convert_exactly(item, element) for item in value]
    converted = convert(value, kind)
    if isinstance(value, str) and converted in (math.inf, -math.inf) and "Infinity" not in value:
        raise InvalidError(f"{quote(value)} is above 1.8e308, the largest number of type {kind}")
    if (kind is DataType.STRING and converted != value) or (kind is DataType.INT and not _is_exactly(converted, value)):
        raise InvalidError(f"{quote(value)} is not of type {kind}")
    return converted


def _is_exactly(integer: int | None, given: Any) -> bool:
    """A double above 2^53 may have been rounded on its way here."""
    number = to_number(given)
    return integer == number and not (isinstance(number, float) and abs(number) >= 2**53)


def is_larger_than(value: Any, size: int) -> bool:
    """Whether its JSON is, roughly. This takes time by `size`, however large the value."""
    pending = [value]
    while pending and size >= 0:
        item = pending.pop()
        size -= 4 + (len(item) if isinstance(item, str | list | dict) else 0)
        if size >= 0 and isinstance(item, list | dict):
            pending += [*item, *item.values()] if isinstance(item, dict) else item
    return size < 0


def check_nesting(value: Any, what: str) -> None:
    level: Iterable[Any] = [value]
    for _ in range(limits.NESTING + 1):
        # The first test is for speed: most items are scalars.
        containers = [item for item in level if type(item) not in _SCALARS and isinstance(item, (dict, list))]
        if not containers:
            return
        level = chain.from_iterable([item.values() if isinstance(item, dict) else item for item in containers])
    raise InvalidError(f"{what} is nested deeper than the limit of {limits.NESTING} levels")


def check_value(value: Any, what: str) -> None:
    """Refuse a value that is past a limit, or that a Temporal payload could not carry."""
    check_nesting(value, what)
    try:
        size = len(value.encode() if isinstance(value, str) else to_json(value))
    except (UnicodeError, PydanticSerializationError):
        raise InvalidError(f"{what} holds text that is not valid Unicode") from None
    if size > limits.VALUE_BYTES:
        raise InvalidError(f"{what} takes {size:,} bytes, above the limit of {limits.VALUE_BYTES // limits.MB} MB")
