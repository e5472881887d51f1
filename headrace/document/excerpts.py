"""Quotes the line of a problem. That ends up in CI logs, so whatever could be a secret is starred out."""

import re
from bisect import bisect_left
from functools import cached_property

from headrace.document.positions import Layout, Node, Span
from headrace.document.steps import DECLARATIONS
from headrace.errors import Position

_WIDTH = 110
_BEFORE = 60
_DECLARES = {*DECLARATIONS, "integrationparameters", "integrationconfigparameters", "testinputparameters"}
_ABOUT_A_VARIABLE = {"key", "type", "datatype", "inputoutputtype", "masked", "required"}
_CREDENTIAL = re.compile(r"secret|passw|passphrase|credential|authoriz|token$|[a-z]key$|cookie|signature")
_NO_CREDENTIAL = re.compile(r"(reference|parameter|business|idempotency)key$|pagetoken$")
_IN_TEXT = re.compile(
    r"(?:://[^/:@\s]{0,200}:(?=[^/\s]{0,200}@)|[?&][\w-]{0,40}(?:key|token|secret|sig)=|Bearer )([^\s@&\"']+)"
)


class Excerpts:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def position(self, start: int, end: int) -> Position:
        line, column = self._layout.position(start)
        first, last = self._layout.line_around(start)
        begin = first if min(end, last) - first <= _WIDTH else max(first, start - _BEFORE)
        excerpt = self._starred(begin, min(last, begin + _WIDTH)).rstrip()
        return Position(line, column, column + max(min(end, last) - start, 1), excerpt, begin - first + 1)

    def shown(self, start: int, end: int) -> str:
        """The start of a text that is at fault."""
        return self._starred(start, min(end, self._layout.line_around(start)[1], start + _WIDTH))

    def _starred(self, start: int, end: int) -> str:
        text = self._layout.text
        characters = list(text[start:end])
        in_text = [match.span(1) for match in _IN_TEXT.finditer(text, max(start - 500, 0), end + 500)]
        for spans, cover in ((self._secrets, "*"), (in_text, "*"), (self._layout.comments, " ")):
            for left, right in spans[max(bisect_left(spans, (start, 0)) - 1, 0) : bisect_left(spans, (end, 0))]:
                left, right = max(left, start) - start, min(right, end) - start
                characters[left : max(right, left)] = cover * (right - left)
        return "".join(character if character.isprintable() else " " for character in characters)

    @cached_property
    def _secrets(self) -> list[Span]:
        """A misspelt `masked` or `default` must not give a value away, so no variable's value is shown."""
        found: set[Span] = set()
        pending: list[tuple[Node, tuple[str, ...], bool]] = [(self._layout.root, (), False)]
        seen = set()
        while pending:
            node, keys, is_secret = pending.pop()
            if (id(node), is_secret) in seen:  # Anchors share their nodes.
                continue
            seen.add((id(node), is_secret))
            if node.is_scalar and (is_secret or _is_a_variables_value(keys)):
                found.add((node.start, node.end))
            pending += [(item, keys, is_secret) for item in node.items or ()]
            for name, (_, value) in (node.members or {}).items():
                key = re.sub(r"[^a-z]", "", name[-100:].lower())
                is_masked = key == "value" and "masked" in (node.members or ())
                is_credential = bool(_CREDENTIAL.search(key) and not _NO_CREDENTIAL.search(key))
                is_credential &= not re.fullmatch(r"(\w+ )?\$[^$]+\$", value.text) and keys[:1] != ("inputs",)
                is_value = key.startswith("default") and bool(keys) and keys[0] in _DECLARES
                pending.append((value, (*keys, key), is_secret or is_masked or is_credential or is_value))
        return sorted(found)


def _is_a_variables_value(keys: tuple[str, ...]) -> bool:
    if not keys or keys[0] not in _DECLARES:
        return False
    if keys[0] in DECLARATIONS and len(keys) == 2:  # A type alone, or a config variable's value.
        return keys[0] == "config"
    return keys[-1] not in _ABOUT_A_VARIABLE
