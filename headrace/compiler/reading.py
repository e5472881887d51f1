"""Validates parsed data against the document model, and goes on past faults."""

from itertools import islice
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel, to_snake

from headrace.compiler.findings import Findings
from headrace.document.model import SKIP_FAULTS, Document
from headrace.document.withholding import is_in_masked_value
from headrace.expressions.values import to_text
from headrace.spelling import dropped_keys
from headrace.validation import explain, field_path

# The lists of a document: what one item is called, and the key that tells the items apart.
_ITEMS = {
    "taskConfigs": ("task", "taskId"),
    "triggerConfigs": ("trigger", "triggerId"),
    "errorCatcherConfigs": ("catcher", "errorCatcherId"),
    "integrationParameters": ("variable", "key"),
}
_MASKED = "its masked value does not fit the type that is written around it"


def read_document(data: dict[str, Any], findings: Findings) -> Document:
    for location, message in islice(dropped_keys(Document, data), findings.room):
        findings.warn(*_locate(data, location), message)
    try:
        return Document.model_validate(data)
    except ValidationError as failure:
        for error in failure.errors(include_url=False):
            findings.error(
                *_locate(data, error["loc"]), _MASKED if is_in_masked_value(data, error["loc"]) else explain(error)
            )
        return Document.model_validate(data, context=SKIP_FAULTS)


def _locate(data: dict[str, Any], location: tuple[int | str, ...]) -> tuple[str, str]:
    """The task, trigger, catcher or variable at a location, and the field in it."""
    match location:
        case (str(section), int(index), *field) if to_camel(section) in _ITEMS:
            noun, key = _ITEMS[to_camel(section)]
            item = (data.get(section) or data[to_snake(section)])[index]
            name = item.get(key, item.get(to_snake(key))) if isinstance(item, dict) else None
            if name not in (None, ""):
                return f"{noun} {to_text(name)}", field_path(field)
    return "", field_path(location)
