"""Writes data as YAML that reads well: what is short on one line, and text of several lines as a block."""

import io
import math
import re
from typing import Any

import yaml as libyaml
from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from headrace.document.unquoted import Unquoted
from headrace.expressions.values import to_text

_WIDTH = 110
_TAG = "tag:yaml.org,2002:"
_TAGS = {type(None): "null", bool: "bool", int: "int", float: "float"}
# A block cannot hold these, or they would be read back as something else.
_NEEDS_ESCAPES = re.compile(r"[^\n\t\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\U00010000-\U0010ffff]")
_NOT_FOR_A_BLOCK = re.compile(r"^[ -]*(\w+:)?\xa0|\A\s*\Z|```\s*\Z", re.MULTILINE)


class Lines(dict[str, Any]):
    """An object that has a line for each key, however short it is."""


class Code(str):
    """Text that is a block unless it can stand plain, since quotes would need escapes in it."""


def to_yaml(data: dict[str, Any]) -> str:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.width, yaml.allow_unicode = 2**30, True
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.serialize(_node(Lines(data), 0)[0], stream)
    return stream.getvalue().removesuffix("\n...\n") + "\n" * stream.getvalue().endswith("\n...\n")


def _node(value: Any, depth: int, label: int = 0) -> tuple[Node, float]:
    """With about the width that it takes on one line, which is infinite for what must not be on one."""
    if isinstance(value, dict):
        pairs = [(_node(str(key), 0), _node(item, depth + 2, len(key))) for key, item in value.items()]
        width = sum(key[1] + item[1] + 4 for key, item in pairs) + (math.inf if isinstance(value, Lines) else 0)
        is_flat = not value or depth + label + width < _WIDTH
        return MappingNode(f"{_TAG}map", [(key[0], item[0]) for key, item in pairs], flow_style=is_flat), width
    if isinstance(value, list):
        items = [_node(item, depth + 2) for item in value]
        width = sum(item[1] + 2 for item in items)
        is_flat = not value or depth + label + width < _WIDTH
        return SequenceNode(f"{_TAG}seq", [item[0] for item in items], flow_style=is_flat), width
    if isinstance(value, Unquoted):
        return ScalarNode(_TAG + _TAGS[type(value.value)], str(value)), len(value)
    if isinstance(value, str):
        style = _style(value)
        return ScalarNode(f"{_TAG}str", str(value), style=style), math.inf if style == "|" else len(value)
    text = {"NaN": ".nan", "Infinity": ".inf", "-Infinity": "-.inf"}.get(text := to_text(value), text)
    return ScalarNode(_TAG + _TAGS[type(value)], text), len(text)


def _style(text: str) -> str | None:
    if _NEEDS_ESCAPES.search(text):
        return '"'
    if "\n" in text or (isinstance(text, Code) and re.search(r": | #", text)):
        return '"' if _NOT_FOR_A_BLOCK.search(text) else "|"
    return None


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
