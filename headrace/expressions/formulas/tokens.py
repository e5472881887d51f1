"""Cuts a text into tokens, and those into formulas, so that a fault in one does not hide the faults of the others."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""
    (?P<blank>(?:[^\S\n]|\ufeff)++|\#[^\n]*+)
    | (?P<newline>\n)
    | (?P<reference>\$[^$\n]++\$)
    | (?P<element>~\w*+)
    | (?P<number>[0-9]++(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?)
    | (?P<text>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\n]|'')*+')
    | (?P<word>\w++)
    | (?P<sign>->|\?\?|\?=|[=!<>]=|[-+*/%=<>()\[\]{}.,:])
    | (?P<stray>["'][^\n]*+|\$[\w.]*+|&&|\|\||.)
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Token:
    kind: str
    text: str
    line: int
    column: int


def split_formulas(text: str) -> Iterator[list[Token]]:
    """A formula ends before the next line that begins with `$name$ =` and is indented no further than it is."""
    tokens = list(_tokens(text))
    start = 0
    for index in range(1, len(tokens) - 1):
        token = tokens[index]
        begins_line = token.line > tokens[index - 1].line and token.column <= tokens[start].column
        if begins_line and token.kind == "reference" and tokens[index + 1].text in ("=", "?="):
            yield tokens[start:index]
            start = index
    if tokens:
        yield tokens[start:]


def _tokens(text: str) -> Iterator[Token]:
    line, line_start = 1, 0
    for match in _TOKEN.finditer(text):
        if match.lastgroup == "newline":
            line, line_start = line + 1, match.end()
        elif match.lastgroup != "blank":
            yield Token(str(match.lastgroup), match[0], line, match.start() - line_start + 1)
