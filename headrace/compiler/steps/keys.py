"""The short keys of kinds, and the keys that a written document should not have."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from pydantic import BaseModel

from headrace.compiler.steps.origins import Origins, Spot
from headrace.document.steps import Step, Trigger
from headrace.spelling import Location, nearest

# An editor's schema, and what an author adds on purpose, such as a home for YAML anchors.
NO_SETTING = ("$schema", "x-")


class Kind(Protocol):
    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def short_key(self) -> str: ...


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def short_keys(kinds: Mapping[str, Kind]) -> dict[str, str]:
    """The name of each kind, by the key that stands for it. Where a kind declares none, that is its name."""
    declared = {kind.short_key: name for name, kind in kinds.items() if kind.short_key and name == kind.names[0]}
    with_a_key = set(declared.values())
    return declared | {name: name for name in kinds if name not in with_a_key}


def not_known(key: str, value: Any, choices: Iterable[str]) -> str:
    choices = list(dict.fromkeys(choices))
    if meant := nearest(key, choices):
        return f"this is not known; did you mean {meant}?"
    if value is None:
        return "this is not known; if it is the end of a text with a comma, put that text in quotes"
    return f"this is not known; use one of {', '.join(choices)}"


def refuse_unknown(part: Any, spot: Spot, origins: Origins, at: Location = ()) -> None:
    """In the objects below a model, but not in steps and triggers, whose kinds have keys of their own."""
    if isinstance(part, list | dict):
        for key, item in part.items() if isinstance(part, dict) else enumerate(part):
            refuse_unknown(item, spot, origins, (*at, key))
    elif isinstance(part, BaseModel) and not (at and isinstance(part, Step | Trigger)):
        if not isinstance(part, Step | Trigger):
            for key, value in extras(part).items():
                origins.error(spot, (*at, key), not_known(key, value, keys_of(type(part))))
        for key, name in zip(keys_of(type(part)), type(part).model_fields, strict=True):
            if name in part.model_fields_set and type(part).model_fields[name].annotation not in (Any, dict[str, Any]):
                refuse_unknown(getattr(part, name), spot, origins, (*at, key))


def notes_of(part: BaseModel) -> dict[str, Any]:
    """What its author has added on purpose."""
    return {key: value for key, value in (part.model_extra or {}).items() if key.startswith(NO_SETTING)}


def extras(part: BaseModel) -> dict[str, Any]:
    return {key: value for key, value in (part.model_extra or {}).items() if not key.startswith(NO_SETTING)}
