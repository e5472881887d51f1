"""A document's own text, comments included, with other values in place of its secrets."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from headrace.document.positions import Layout, Node
from headrace.document.source import Source, read_text
from headrace.errors import InvalidError
from headrace.expressions.values import json_text

Edit = tuple[int, int, str]

_COMMENT_LEFT_OUT = {"YAML": "# [masked: comment left out]", "JSON": "/* [masked: comment left out] */"}


def redacted(source: Source, shown: dict[str, Any], scrub: Callable[[str], str]) -> Source:
    """The text that reads as `shown`, which is the source's data with some values replaced.

    `scrub` takes secrets out of comments. Where the text could keep one, it is written anew.
    """
    layout, edits, around = Layout(source), list[Edit](), list[Node]()
    if not layout.is_known:
        return source if shown == source.data else _written_anew(source, shown)
    for parent, key, node, new in _differences(layout.root, None, layout.root, source.data, shown):
        around.append(parent if parent is not layout.root else node)
        edits.append(_replacement(layout, key, node, new))
    edits += _comments(layout, around, scrub, _COMMENT_LEFT_OUT[source.format])
    pieces, done = [], 0
    for start, end, text in sorted(edits):
        if start >= done:
            pieces += [source.text[done:start], text]
            done = end
    with suppress(InvalidError):
        edited = read_text("".join([*pieces, source.text[done:]]), source.format)
        if json_text(edited.data) == json_text(shown) and not (around and layout.has_hidden_values):
            return Source(edited.text, source.format, shown)
    return _written_anew(source, shown)


def _written_anew(source: Source, shown: dict[str, Any]) -> Source:
    other_format = Source("", "YAML" if source.format == "JSON" else "JSON", shown)
    return Source(other_format.text_as(source.format), source.format, shown)


def _differences(
    parent: Node, key: Node | None, node: Node, old: Any, new: Any
) -> Iterator[tuple[Node, Node | None, Node, Any]]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys() and node.members:
        for name in old.keys() & node.members.keys():
            yield from _differences(node, *node.members[name], old[name], new[name])
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and node.items:
        for item, before, after in zip(node.items, old, new, strict=False):
            yield from _differences(node, None, item, before, after)
    else:
        yield parent, key, node, new


def _replacement(layout: Layout, key: Node | None, node: Node, value: Any) -> Edit:
    """Where it can, it takes as many lines as the value did, so that the line numbers of problems still hold."""
    text = json.dumps(value, ensure_ascii=False)
    start, text = (key.end, f": {text}") if key and not node.is_scalar else (node.start, text)
    ends_its_line = layout.line_around(node.end)[1] == node.end
    return start, node.end, text + "".join(re.findall(r"\r?\n", layout.text[start : node.end]) if ends_its_line else ())


def _comments(layout: Layout, around: list[Node], scrub: Callable[[str], str], left_out: str) -> Iterator[Edit]:
    """One on the lines of a secret's declaration, or a value that was commented out, may well be an earlier secret."""
    beside: set[int] = set()
    for node in around:
        first, last = layout.line_around(node.start)[0], layout.line_around(node.end)[1]
        beside.update(range(bisect_left(layout.comments, (first, 0)), bisect_left(layout.comments, (last, 0))))
    for index, (start, end) in enumerate(layout.comments):
        comment = layout.text[start:end]
        is_old_value = around and re.search(r"\b(default|default_?[vV]alue|value)\W?\s*:", comment)
        if (shown := left_out if index in beside or is_old_value else scrub(comment)) != comment:
            yield start, end, shown
