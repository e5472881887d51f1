"""Walks over the tokens of a formula, and words what is wrong with one."""

import json
import math
import re
from typing import Any

from headrace import limits
from headrace.errors import shorten
from headrace.expressions.formulas.faults import Fault
from headrace.expressions.formulas.tokens import Token

_INSTEAD = {
    "&&": "write AND",
    "||": "write OR, or ?? for a default",
    "!": "write NOT",
    "?": "write IF(test, then, otherwise)",
    ";": "begin each formula on a line of its own",
    "^": "write .EXPONENT(power)",
    "$": "write a variable as $name$",
    '"': "close the text on its line, and write a line break as \\n",
    "'": "close the text on its line",
    "“": "use straight quotes",
    "\u2018": "use straight quotes",
}


class UnreadableError(Exception):
    """The rest of a formula cannot be read. The fault is noted already."""


class Cursor:
    def __init__(self, tokens: list[Token], faults: list[Fault]) -> None:
        last = tokens[-1]
        self._tokens = [*tokens, Token("end", "", last.line, last.column + len(last.text))]
        self._index = 0
        self.faults = faults

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._index + ahead, len(self._tokens) - 1)]

    def take(self) -> Token:
        token = self.peek()
        self._index += 1
        return token

    def accept(self, text: str) -> bool:
        found = self.peek().text == text
        self._index += found
        return found

    def expect(self, text: str, wanted: str = "") -> None:
        if not self.accept(text):
            raise self.unexpected(self.peek(), wanted or text)

    def note(self, token: Token, message: str, suggestion: str = "") -> None:
        self.faults.append(Fault(token.line, token.column, shown(token), message, suggestion))
        if len(self.faults) > limits.PROBLEMS_SHOWN:  # Finding the nearest name for each takes time.
            raise UnreadableError

    def stop(self, token: Token, message: str) -> UnreadableError:
        self.note(token, message)
        return UnreadableError()

    def unexpected(self, token: Token, wanted: str) -> UnreadableError:
        if token.kind == "end":
            return self.stop(token, f"the formula ends too early; it needs {wanted}")
        instead = token.kind == "stray" and (_INSTEAD.get(token.text) or _INSTEAD.get(token.text[0]))
        return self.stop(token, f"unexpected {shown(token)}; {instead or f'this needs {wanted}'}")

    def text(self, token: Token) -> str:
        if token.text.startswith("'"):
            return token.text[1:-1].replace("''", "'")
        try:
            text: str = json.loads(token.text, strict=False)
            text.encode()
        except ValueError:
            remedy = "double the backslash, or use single quotes, in which it is an ordinary character"
            self.note(token, f"{shown(token)} has an escape that JSON does not know; {remedy}")
            return ""
        return text

    def number(self, token: Token) -> Any:
        if re.match("0[0-9]", token.text):
            self.note(token, f"{shown(token)} begins with a zero; remove it, or put the digits in quotes")
        elif len(token.text) > 400 or math.isinf(float(token.text)):
            self.note(token, f"{shown(token)} is too long or too large for a number; put it in quotes")
        else:
            return json.loads(token.text)
        return 0


def shown(token: Token) -> str:
    return shorten(token.text, 100)
