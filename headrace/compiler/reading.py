"""Validates parsed data against the document model, and goes on past faults."""

from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel, to_snake

from headrace.compiler.findings import Findings
from headrace.document.model import SKIP_FAULTS, Document, Part
from headrace.expressions.values import to_text
from headrace.validation import explain, field_path

# The lists of a document: what one item is called, and the key that tells the items apart.
_ITEMS = {
    "taskConfigs": ("task", "taskId"),
    "triggerConfigs": ("trigger", "triggerId"),
    "errorCatcherConfigs": ("catcher", "errorCatcherId"),
    "integrationParameters": ("variable", "key"),
}


def read_document(data: dict[str, Any], findings: Findings) -> Document:
    try:
        document = Document.model_validate(data)
    except ValidationError as failure:
        for error in failure.errors(include_url=False):
            findings.error(*_locate(data, error["loc"]), explain(error))
        return Document.model_validate(data, context=SKIP_FAULTS)
    _check_spelling(document, (), data, findings)
    return document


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


def _check_spelling(part: Part, location: tuple[int | str, ...], data: dict[str, Any], findings: Findings) -> None:
    fields = type(part).model_fields
    if part.model_extra:
        place, field = _locate(data, location)
        absent = [to_camel(name) for name in fields if name not in part.model_fields_set]
        findings.warn_of_misspelling(place, field and f"{field}.", part.model_extra, absent)
    for name in fields:
        value = getattr(part, name)
        if isinstance(value, Part):
            _check_spelling(value, (*location, to_camel(name)), data, findings)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                if isinstance(item, Part):
                    _check_spelling(item, (*location, to_camel(name), index), data, findings)
