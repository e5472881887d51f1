"""The functions of strings."""

import base64
from typing import Any

from headrace.charsets import UTF_8, decode, from_base64
from headrace.errors import InvalidError
from headrace.expressions.mapping.expressions import Context
from headrace.expressions.mapping.function import Function, double, integer, string
from headrace.expressions.mapping.sizes import check_bytes, check_length, checked
from headrace.expressions.references import expand_text
from headrace.expressions.values import parse_json, quote, to_number


def _concat(text: str, more: str) -> str:
    check_bytes(len(text) + len(more))
    return text + more


def _equals_ignore_case(text: str, other: str) -> bool:
    if len(text) != len(other):
        return False
    # One character at a time, as in Java, so that ß does not equal ss.
    folded = {ord(c): (c.upper() if len(c.upper()) == 1 else c).lower()[0] for c in {*text, *other}}
    return text.translate(folded) == other.translate(folded)


def _length(text: str) -> int:
    """In UTF-16 code units, as in Java."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def _substring(text: str, start: int, end: int) -> str:
    length = _length(text)
    if not 0 <= start <= end <= length:
        raise InvalidError(f"{start} to {end} is not a range within its {length:,} characters")
    if length == len(text):
        return text[start:end]
    return text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le", errors="replace")


def _split(text: str, delimiter: str) -> list[str]:
    check_length(text.count(delimiter) + 1 if delimiter else len(text))
    return text.split(delimiter) if delimiter else list(text)


def _replace_all(text: str, search: str, replacement: str) -> str:
    check_bytes(len(text) + text.count(search) * (len(replacement) - len(search)))
    return text.replace(search, replacement)


def looks_like_a_pattern(search: Any) -> bool:
    return isinstance(search, str) and any(character in search for character in "\\.^$*+?()[]{}|")


def _decode_base64(text: str) -> str:
    remedy = "leave other bytes as Base64, which a file, a mail and a call all take"
    return decode(from_base64(text, "it"), UTF_8, "what it stands for", remedy)


def _resolve_template(context: Context, text: str) -> str:
    return expand_text(text, context.variables)


def to_int(value: Any) -> Any:
    """A number loses its fraction, but a text must spell a whole number."""
    if isinstance(value, str) and not isinstance(to_number(value), int):
        raise InvalidError(f"{quote(value)} is not a whole number of at most 64 bits")
    return integer(value)


def to_double(value: Any) -> Any:
    return double(value.strip() if isinstance(value, str) else value)


def to_boolean(value: Any) -> bool:
    if not isinstance(value, str | bool):
        raise InvalidError(f"{quote(value)} is neither a boolean nor a string")
    return value if isinstance(value, bool) else value.lower() == "true"


STRING_FUNCTIONS = {
    "CONCAT": Function(_concat, string, (string,)),
    "CONTAINS": Function(str.__contains__, string, (string,)),
    "DECODE_BASE64_STRING": Function(_decode_base64, string),
    "EQUALS": Function(str.__eq__, string, (string,)),
    "EQUALS_IGNORE_CASE": Function(_equals_ignore_case, string, (string,)),
    "LENGTH": Function(_length, string),
    "REPLACE_ALL": Function(_replace_all, string, (string, string)),
    "RESOLVE_TEMPLATE": Function(_resolve_template, string, needs_context=True),
    "SPLIT": Function(_split, string, (string,)),
    "SUBSTRING": Function(_substring, string, (integer, integer)),
    "TO_BASE_64": Function(lambda text: base64.b64encode(text.encode()).decode(), string),
    "TO_BOOLEAN": Function(to_boolean, string),
    "TO_DOUBLE": Function(to_double, string),
    "TO_INT": Function(to_int, string),
    "TO_JSON": Function(lambda text: checked(parse_json(text)), string),
    "TO_LOWERCASE": Function(str.lower, string),
    "TO_UPPERCASE": Function(str.upper, string),
}
