"""The functions of text. Unlike Google's, they do not take an object or an array for its JSON."""

import hashlib
from dataclasses import replace
from decimal import Decimal
from typing import Any
from urllib import parse

from headrace.errors import InvalidError
from headrace.expressions.mapping.added.numbers import whole
from headrace.expressions.mapping.function import Function, integer, present
from headrace.expressions.mapping.sizes import check_bytes
from headrace.expressions.mapping.strings import STRING_FUNCTIONS
from headrace.expressions.values import quote, to_text

_GOOGLES = "CONCAT DECODE_BASE64_STRING EQUALS_IGNORE_CASE REPLACE_ALL SPLIT SUBSTRING TO_LOWERCASE TO_UPPERCASE"


def text(value: Any) -> str:
    if isinstance(present(value), dict | list):
        remedy = "use FOR_EACH for the elements of an array, or TO_STRING() for the JSON"
        raise InvalidError(f"{quote(value)} is not text; {remedy}")
    return f"{Decimal(repr(value)):f}" if isinstance(value, float) else to_text(value)


def _strict(function: Function) -> Function:
    parameters = tuple(whole if parameter is integer else text for parameter in function.parameters)
    return replace(function, receiver=text, parameters=parameters)


def _padding(value: str, width: int, filler: str = " ") -> str:
    if len(filler) != 1:
        raise InvalidError(f"the filler must be one character, not {quote(filler)}")
    check_bytes(width)
    return filler * (width - len(value))


def _url_decode(value: str) -> str:
    try:
        return parse.unquote_plus(value, errors="strict")
    except UnicodeError:
        raise InvalidError("the bytes that it stands for are not UTF-8") from None


FUNCTIONS = {name: _strict(STRING_FUNCTIONS[name]) for name in _GOOGLES.split()} | {
    "TRIM": Function(str.strip, text, (text,), optional=1),
    "STARTS_WITH": Function(str.startswith, text, (text,)),
    "ENDS_WITH": Function(str.endswith, text, (text,)),
    "PAD_LEFT": Function(lambda value, *how: _padding(value, *how) + value, text, (whole, text), optional=1),
    "PAD_RIGHT": Function(lambda value, *how: value + _padding(value, *how), text, (whole, text), optional=1),
    "URL_ENCODE": Function(lambda value: parse.quote(value, safe=""), text),
    "URL_DECODE": Function(_url_decode, text),
    "SHA_256": Function(lambda value: hashlib.sha256(value.encode()).hexdigest(), text),
}
