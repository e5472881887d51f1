"""Hides masked variables in an execution's log. Temporal's own history is not masked."""

from typing import Any

from headrace.engine.records import Attempt, Failure, Record
from headrace.plan import Plan
from headrace.values import DataType, Variables, to_text

_WORDS = {DataType.INT: "Int", DataType.DOUBLE: "Double", DataType.BOOLEAN: "Bool", DataType.JSON: "JSON"}
# Replacing shorter values inside messages would garble them.
_SHORTEST_SCRUBBED = 4


def masked(record: Record, plan: Plan) -> Record:
    """A record that is fit to show. What a replay needs is dropped, since it holds whole values."""
    record = record.model_copy(update={"progress": None, "returned": {}})
    names = [name for name, variable in plan.variables.items() if variable.masked]
    if not names:
        return record
    record = record.model_copy(deep=True)
    groups = [record.inputs, record.outputs, *(entry.writes for entry in record.entries)]
    known = [plan.variables[name].default for name in names] + [group.get(name) for group in groups for name in names]
    texts = sorted({text for value in known for text in _texts(value)}, key=len, reverse=True)

    def scrub(text: str) -> str:
        for secret in texts:
            text = text.replace(secret, "[masked]")
        return text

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


def masks(values: Variables, plan: Plan) -> Variables:
    """What stands for those of the values that are masked."""

    def mask(value: Any, kind: DataType) -> str:
        if kind is DataType.STRING:
            return f"Masked String of length {len(to_text(value))}."
        return f"Masked {_WORDS.get(kind, 'Array')}."

    hidden = (name for name, variable in plan.variables.items() if variable.masked and values.get(name) is not None)
    return {name: mask(values[name], plan.types[name]) for name in hidden}


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _texts(item)]
    text = "" if value is None or isinstance(value, bool) else to_text(value)
    return [text] if len(text) >= _SHORTEST_SCRUBBED else []
