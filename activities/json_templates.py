"""Puts values into JSON that is written as text, so that one between quotes cannot end them."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from headrace.expressions.references import BEGINS_AS_JSON, Reference, expand_text, join_within_limit, split, text_of

_QUOTE_OR_ESCAPE = re.compile(r'\\.|"', re.DOTALL)


def fill_text(template: str, variables: Mapping[str, Any], log: Callable[[str], None]) -> str:
    """Outside quotes a value is put in as it is, since it may be a piece of JSON."""
    if not BEGINS_AS_JSON.match(template):
        return expand_text(template, variables)
    is_quoted = False

    def fill(piece: str | Reference) -> str:
        nonlocal is_quoted
        if isinstance(piece, str):
            is_quoted ^= _QUOTE_OR_ESCAPE.findall(piece).count('"') % 2 == 1
            return piece
        text = text_of(piece, variables)
        if is_quoted and not _fits_between_quotes(text):
            return json.dumps(text, ensure_ascii=False)[1:-1]
        if is_quoted and "\\" in text:  # Flows made for Google have to escape their values themselves.
            log(f"The backslashes in {piece} were kept as JSON's escapes. If they are text, write JSON as a structure")
        return text

    return join_within_limit(map(fill, split(template, variables)))


def _fits_between_quotes(text: str) -> bool:
    try:
        json.loads(f'"{text}"')
    except ValueError:
        return False
    return True
