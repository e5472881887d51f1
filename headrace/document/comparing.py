"""Takes masked values out of a document, and compares documents without showing them."""

import difflib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic.alias_generators import to_snake

from headrace.expressions.values import to_text

Data = dict[str, Any]

MASK = "[masked]"

_VALUES = ("value", "defaultValue", "default_value")
_SECTIONS = {
    "triggerConfigs": ("Trigger", "triggerId"),
    "taskConfigs": ("Task", "taskId"),
    "errorCatcherConfigs": ("Catcher", "errorCatcherId"),
    "integrationParameters": ("Variable", "key"),
    "integrationConfigParameters": ("Config variable", "key"),
}
_MOST_LINES = 400
# Finding the shortest difference takes quadratic time.
_MOST_COMPARED = 5_000


def _declaration(item: Data) -> Data:
    """A config variable keeps its value beside its declaration."""
    return inner if isinstance(inner := item.get("parameter"), dict) else item


def _objects(value: Any) -> Iterator[Data]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(inner)


class Secrets:
    """The variables and parameters that any of the documents marks as masked."""

    def __init__(self, *documents: Data) -> None:
        self._objects = list(_objects(list(documents)))
        self.keys = {to_text(item.get("key")) for item in self._objects if item.get("masked")}

    def _hides(self, item: Data) -> bool:
        declared = _declaration(item)
        return bool(declared.get("masked")) or ("key" in declared and to_text(declared["key"]) in self.keys)

    def values(self) -> list[Any]:
        return [item[key] for item in self._objects if self._hides(item) for key in _VALUES if key in item]

    def hide(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.hide, value))
        if not isinstance(value, dict):
            return value
        hidden = _VALUES if self._hides(value) else ()
        return {key: MASK if key in hidden else self.hide(inner) for key, inner in value.items()}


@dataclass(frozen=True)
class Change:
    subject: str
    verb: str  # added, removed or changed
    lines: list[str]  # Each begins with +, -, @ or a space.
    left_out: int


def _parts(data: Data) -> Data:
    """By their ids, so that a new order is no change."""
    rest, parts = dict(data), {}
    for section, (noun, key) in _SECTIONS.items():
        spelling = section if section in rest else to_snake(section)
        for number, item in enumerate(rest.pop(spelling) if isinstance(rest.get(spelling), list) else (), 1):
            fields = _declaration(item) if isinstance(item, dict) else {}
            subject = f"{noun} {to_text(fields.get(key, fields.get(to_snake(key), number)))}"
            parts[f"{subject} ({number})" if subject in parts else subject] = item
    return {**parts, "Other fields": rest}


def _lines(parts: Data, subject: str) -> list[str]:
    """Scripts are broken at their own line ends."""
    text = json.dumps(parts[subject], indent=2, ensure_ascii=False, sort_keys=True) if subject in parts else ""
    return text.replace("\\n", "\\n\n").splitlines()


def _difference(old: list[str], new: list[str]) -> list[str]:
    if len(old) + len(new) > _MOST_COMPARED:
        in_old, in_new = set(old), set(new)
        return [
            *(f"-{line}" for line in old if line not in in_new),
            *(f"+{line}" for line in new if line not in in_old),
        ]
    return list(difflib.unified_diff(old, new, lineterm=""))[3:]


def compare(old: Data, new: Data) -> list[Change]:
    """A change that has no lines lies in a masked value."""
    secrets, changes = Secrets(old, new), []
    before, after = _parts(old), _parts(new)
    shown_before, shown_after = _parts(secrets.hide(old)), _parts(secrets.hide(new))
    for subject in before | after:
        if _lines(before, subject) != _lines(after, subject):
            verb = "added" if subject not in before else "removed" if subject not in after else "changed"
            lines = _difference(_lines(shown_before, subject), _lines(shown_after, subject))
            changes.append(Change(subject, verb, lines[:_MOST_LINES], len(lines[_MOST_LINES:])))
    return changes
