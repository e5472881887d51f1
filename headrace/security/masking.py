"""Hides masked variables in an execution's log. Temporal's own history is not masked."""

import re
from collections.abc import Callable
from os.path import commonprefix
from typing import Any
from urllib.parse import quote, quote_plus

from headrace.engine.records import Attempt, Failure, Record
from headrace.expressions.values import DataType, Variables, to_text
from headrace.plan import Plan

_WORDS = {DataType.INT: "Int", DataType.DOUBLE: "Double", DataType.BOOLEAN: "Bool", DataType.JSON: "JSON"}
# Replacing shorter values inside messages would garble them.
_SHORTEST_SCRUBBED = 4
_LONGEST_IN_URL = 8_192
_SHORTEST_FRAGMENT = 24


def masked(record: Record, plan: Plan) -> Record:
    """A record that is fit to show. What a replay needs is dropped, since it holds whole values."""
    record = record.model_copy(update={"progress": None, "returned": {}})
    names = [name for name, variable in plan.variables.items() if variable.masked]
    if not names:
        return record
    record = record.model_copy(deep=True)
    groups = [record.inputs, record.outputs, *(entry.writes for entry in record.entries)]
    known = [plan.variables[name].default for name in names] + [group.get(name) for group in groups for name in names]
    scrub = scrubber(known)
    for group in groups:
        group.update(masks(group, plan))
    attempts: list[Attempt] = [*record.attempts, *(item for entry in record.entries for item in entry.tries.latest)]
    failures: list[Failure | None] = [
        record.error,
        *(item.error for item in attempts),
        *(entry.error for entry in record.entries),
    ]
    for failure in filter(None, failures):
        failure.message = scrub(failure.message)
    for entry in record.entries:
        entry.lines = list(map(scrub, entry.lines))
    for suspension in record.suspensions:
        suspension.pause.message = scrub(suspension.pause.message)
    return record


def scrubber(secrets: list[Any]) -> Callable[[str], str]:
    """What takes the values out of a message, also where a URL has escaped them."""
    texts = sorted({form for text in _texts(secrets) for form in _forms(text)}, key=len, reverse=True)

    def scrub(text: str) -> str:
        for secret in texts:
            text = text.replace(secret, "[masked]")
        # A message that was cut to length may hold only the start or the end of a long value.
        for secret in (secret for secret in texts if len(secret) > 2 * _SHORTEST_FRAGMENT):
            if secret[:_SHORTEST_FRAGMENT] in text:
                text = "[masked]".join(_around_starts(text, secret))
            if secret[-_SHORTEST_FRAGMENT:] in text:
                text = "[masked]".join(part[::-1] for part in reversed(_around_starts(text[::-1], secret[::-1])))
        return text

    return scrub


def _around_starts(text: str, secret: str) -> list[str]:
    """The text, split at each stretch with which the secret begins."""
    parts = []
    while (at := text.find(secret[:_SHORTEST_FRAGMENT])) >= 0:
        parts.append(text[:at])
        text = text[at + len(commonprefix([text[at:], secret])) :]  # noqa: RUF071
    return [*parts, text]


def _forms(text: str) -> list[str]:
    if len(text) > _LONGEST_IN_URL:
        return [text]
    raw = text.encode(errors="replace")
    return [text, quote_plus(raw), quote(raw, ""), quote(raw, "/:@!$&'()*+,;=")]


def masks(values: Variables, plan: Plan) -> Variables:
    """What stands for those of the values that are masked."""

    def mask(value: Any, kind: DataType) -> str:
        if kind is DataType.STRING:
            return f"Masked String of length {len(to_text(value))}."
        return f"Masked {_WORDS.get(kind, 'Array')}."

    hidden = (name for name, variable in plan.variables.items() if variable.masked and values.get(name) is not None)
    return {name: mask(values[name], plan.types[name]) for name in hidden}


def is_mask(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(r"Masked (String of length \d+|[A-Z][A-Za-z]+)\.", value) is not None


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _texts(item)]
    text = "" if value is None or isinstance(value, bool) else to_text(value)
    return [text] if len(text) >= _SHORTEST_SCRUBBED else []
