"""The `filter` of Google's list methods, such as `state=FAILED AND create_time>"2026-01-01T00:00:00Z"`."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from lark import Lark, Tree, UnexpectedInput
from pydantic import AwareDatetime, TypeAdapter
from pydantic.alias_generators import to_snake

from headrace.errors import InvalidError
from headrace.expressions.values import quote

_GRAMMAR = r"""
?all: any (_AND? any)*
?any: unary (_OR unary)*
?unary: _NOT unary -> negation | "(" all ")" | WORD SIGN (WORD | QUOTED) -> comparison
_AND.2: /AND\b/
_OR.2: /OR\b/
_NOT.2: /NOT\b/
SIGN.2: /<=|>=|!=|[=<>:]|HAS\b/
QUOTED: /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/
WORD: /\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)|[^\s()"'=<>!:]+/
%ignore /\s+/
"""
_LONGEST = 4_000
_DEEPEST = 20
_SIGNS: dict[str, Callable[[Any, Any], bool]] = {
    **{"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge, ">": operator.gt, "<=": operator.le},
    **{":": operator.contains, "!:": lambda whole, part: part not in whole},
}
_OPPOSITES = {"=": "!=", "<": ">=", ">": "<=", ":": "!:"}
_OPPOSITES |= {opposite: sign for sign, opposite in _OPPOSITES.items()}

# For each field that may be asked for: what it is called inside, and how its values are read.
Fields = Mapping[str, tuple[str, Callable[[str], Any]]]


@dataclass(frozen=True)
class Comparison:
    field: str
    sign: str
    value: Any

    def holds(self, row: Mapping[str, Any]) -> bool:
        return _SIGNS[self.sign](row[self.field], self.value)


@dataclass(frozen=True)
class Filter:
    """All of its parts, or any. Negations have been pushed down into the comparisons."""

    parts: tuple["Filter | Comparison", ...] = ()
    needs_all: bool = True

    def holds(self, row: Mapping[str, Any]) -> bool:
        return (all if self.needs_all else any)(part.holds(row) for part in self.parts)


def timestamp(text: str) -> datetime:
    """RFC 3339, or seconds or milliseconds since 1970."""
    return TypeAdapter(AwareDatetime).validate_python(text)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="all", parser="lalr", lexer="basic")


def parse_filter(text: str, fields: Fields) -> Filter:
    if len(text) > _LONGEST:
        raise InvalidError(f"the filter is longer than the limit of {_LONGEST:,} characters")
    try:
        return Filter((_build(_parser().parse(text), fields, False, _DEEPEST),) if text.strip() else ())
    except UnexpectedInput:
        raise InvalidError(f"cannot read the filter {quote(text)}; write one such as state=FAILED") from None


def _build(tree: Tree[Any], fields: Fields, negated: bool, levels: int) -> Filter | Comparison:
    if levels < 0:
        raise InvalidError(f"the filter is nested deeper than the limit of {_DEEPEST} levels")
    parts: list[Any] = tree.children
    if tree.data == "negation":
        return _build(parts[0], fields, not negated, levels - 1)
    if tree.data != "comparison":
        return Filter(
            tuple(_build(part, fields, negated, levels - 1) for part in parts), (tree.data == "all") != negated
        )
    name, sign, token = to_snake(parts[0]), parts[1].replace("HAS", ":"), parts[2]
    if name not in fields:
        raise InvalidError(f"cannot filter by {quote(name)}; use one of {', '.join(fields)}")
    field, read = fields[name]
    text = re.sub(r"\\(.)", r"\1", token[1:-1]) if token.type == "QUOTED" else str(token)
    try:
        value = read(text)
    except ValueError:
        raise InvalidError(f"{quote(text)} is no value of {name}") from None
    if sign == ":" and not isinstance(value, str):
        raise InvalidError(f"{name} is no text, so compare it with = < or >")
    return Comparison(field, _OPPOSITES[sign] if negated else sign, value)
