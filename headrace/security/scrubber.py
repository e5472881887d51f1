"""Takes masked values, and their parts, out of the values and messages that they were copied into."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from headrace import limits
from headrace.engine.log import before_the_cut
from headrace.expressions.values import json_text, to_text
from headrace.security.finder import Finder

MASK = "[masked]"
WITHHELD = "[masked: the masked values are too many or too large to look for]"

# A key such as `line2` is a field's name. Any other may be data, as in an object of accounts by their numbers.
_FIELD_NAME = re.compile(r"[@$]?[A-Za-z_ -]*[0-9]{0,2}")
# A variable, and what is right inside it: an array's elements, or a loop's current element.
_LEVELS_COMPARED_WHOLE = 2


class Scrubber:
    def __init__(self, values: Iterable[Any], is_complete: bool = True) -> None:
        """Where some values are not known, or there are too many, everything is withheld."""
        values, texts = [before_the_cut(value) for value in values if value is not None], set()
        for text in _texts(values) if is_complete else ():
            texts.add(text)
            if len(texts) > limits.MASKED_TEXTS:
                break
        is_in_bounds = len(texts) <= limits.MASKED_TEXTS and sum(map(len, texts)) <= 2 * limits.MASKED_BYTES
        self._finder = Finder(texts) if is_complete and is_in_bounds else None
        # These are found by comparing, however short their parts are.
        elements = (item for value in values if isinstance(value, list) for item in value)
        self._wholes = set(map(to_text, (*values, *elements))) - {"", "[]", "{}"} if self._finder else set()

    def scrub(self, text: str) -> str:
        if self._finder:
            return self._finder.replace(text, MASK)
        return WITHHELD if text else text

    def hide(self, value: Any, level: int = 1) -> Any:
        """A copy of the value, with the mask wherever it holds a secret."""
        if value is None or isinstance(value, bool):
            return value
        if self._finder is None:
            return WITHHELD
        if level <= _LEVELS_COMPARED_WHOLE and to_text(value) in self._wholes:
            return MASK
        if isinstance(value, str):
            return self.scrub(value)
        if isinstance(value, list):
            return [self.hide(item, level + 1) for item in value]
        if isinstance(value, dict):
            return self._hide_fields(value, level)
        return value if self.scrub(text := to_text(value)) == text else MASK

    def _hide_fields(self, fields: dict[str, Any], level: int) -> dict[str, Any]:
        shown: dict[str, Any] = {}
        for key, value in fields.items():
            name = self.scrub(key)
            shown[f"{name} {len(shown) + 1}" if name in shown else name] = self.hide(value, level + 1)
        return shown


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield from (key for key in item if not _FIELD_NAME.fullmatch(key))
            pending += item.values()
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str):
            yield from {item, item.strip()}
            if item.lstrip().startswith(("{", "[")):  # A reply that is kept as text is taken apart later.
                with suppress(ValueError):
                    pending.append(from_json(item))
        elif isinstance(item, float):
            yield from (to_text(item), json_text(item), repr(item).removesuffix(".0"))
        elif item is not None and not isinstance(item, bool):
            yield str(item)
