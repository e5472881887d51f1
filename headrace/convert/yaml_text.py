"""Writes data as YAML that reads well: what is short on one line, and text of several lines as a block.

ruamel's writer loses the indentation of some blocks, and PyYAML's makes none of a script with a space at a line's end.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml as libyaml
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver

from headrace.document.unquoted import Unquoted
from headrace.expressions.values import to_text

_WIDTH = 120
_LONGEST_PLAIN_KEY = 1_000  # YAML's limit for a key on its value's line is a little above this.
_RESOLVER = VersionedResolver()
_NOT_FINITE = {"NaN": ".nan", "Infinity": ".inf", "-Infinity": "-.inf"}
_UNPRINTABLE = r"[^\n\t\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\U00010000-\U0010ffff]"
_NEEDS_ESCAPES = re.compile(rf"{_UNPRINTABLE}|[\n\t\xa0]")
# Reading takes a no-break space before a key for a plain one.
_NOT_FOR_A_BLOCK = re.compile(rf"{_UNPRINTABLE}|^[ -]*(\w+:)?\xa0|\A\s*\Z|\A\n*\t", re.MULTILINE)
_NOT_PLAIN = re.compile(r"""\A([-?:,\[\]{}#&*!|>'"%@` ]|\.\.\.|\Z)|: | #|[: ]\Z""")
_NOT_PLAIN_IN_BRACKETS = re.compile(r"[,\[\]{}?]")


class Lines(dict[str, Any]):
    """An object that has a line for each key, however short it is."""


def to_yaml(data: dict[str, Any]) -> str:
    return "".join(f"{line}\n" for line in _block(data, 0))


def _block(value: dict[str, Any] | list[Any], indent: int) -> Iterator[str]:
    margin = " " * indent
    if isinstance(value, list):
        for item in value:
            if isinstance(item, dict | list) and _on_one_line(item, _WIDTH - indent - 2) is None:
                lines = _block(item, indent + 2)
                yield f"{margin}- {next(lines)[indent + 2 :]}"
                yield from lines
            else:
                yield from _entry(f"{margin}-", item, indent)
        return
    for key, item in value.items():
        if len(name := _scalar(key)) > _LONGEST_PLAIN_KEY:
            yield f"{margin}? {name}"
            name = ""
        yield from _entry(f"{margin}{name}:", item, indent)


def _entry(start: str, value: Any, indent: int) -> Iterator[str]:
    if isinstance(value, dict | list):
        line = _on_one_line(value, _WIDTH - len(start) - 1)
        yield f"{start} {line}" if line else start
        yield from () if line else _block(value, indent + 2)
    elif _is_for_a_block(value):
        body = value.removesuffix("\n")
        ending = "-" if body == value else "+" if body.endswith("\n") else ""
        hint = "2" if value[0].isspace() else ""  # Or else its first line would set the indentation.
        yield f"{start} |{hint}{ending}"
        yield from (line and " " * (indent + 2) + line for line in body.split("\n"))
    else:
        yield f"{start} {_scalar(value)}"


def _is_for_a_block(value: Any) -> bool:
    return isinstance(value, str) and "\n" in value and not _NOT_FOR_A_BLOCK.search(value)


def _on_one_line(value: Any, room: int) -> str | None:
    """None when it does not fit in so many columns."""
    if not isinstance(value, dict | list):
        text = None if _is_for_a_block(value) else _scalar(value, in_brackets=True)
        return text if text and len(text) <= room else None
    if value and (isinstance(value, Lines) or room < 3):
        return None
    parts = []
    for key, item in value.items() if isinstance(value, dict) else ((None, item) for item in value):
        label = "" if key is None else f"{_scalar(key, in_brackets=True)}: "
        room -= len(label) + 2
        if room < 2 or (text := _on_one_line(item, room)) is None:
            return None
        room -= len(text)
        parts.append(label + text)
    return f"{{{', '.join(parts)}}}" if isinstance(value, dict) else f"[{', '.join(parts)}]"


def _scalar(value: Any, in_brackets: bool = False) -> str:
    if isinstance(value, Unquoted):
        return str(value)
    if not isinstance(value, str):
        return _NOT_FINITE.get(text := to_text(value), text)
    if _NEEDS_ESCAPES.search(value):
        return _NEEDS_ESCAPES.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))
    if _NOT_PLAIN.search(value) or (in_brackets and _NOT_PLAIN_IN_BRACKETS.search(value)) or not _is_text(value):
        return "'" + value.replace("'", "''") + "'" if '"' in value or "\\" in value else f'"{value}"'
    return value


@lru_cache(maxsize=1024)
def _is_text(plain: str) -> bool:
    return str(_RESOLVER.resolve(ScalarNode, plain, (True, False))).endswith(":str")


def comments_in(text: str) -> list[str]:
    """They are what stands between YAML's tokens, or after the sign that opens a block."""
    comments, end = [], 0
    try:
        for token in libyaml.scan(text, libyaml.SafeLoader):
            start = token.start_mark.index
            opening = text[start : token.end_mark.index].partition("\n")[0] if _is_block(token) else ""
            comments += re.findall(r"#.*", text[end:start] + opening)
            end = max(end, token.end_mark.index)
    except libyaml.YAMLError:
        comments += re.findall(r"(?m)^\s*(#.*)", text[end:])
    return [comment.strip() for comment in comments]


def _is_block(token: Any) -> bool:
    return isinstance(token, libyaml.ScalarToken) and token.style in ("|", ">")
