"""Checks what a document reads against what it declares and sets."""

import re
from collections.abc import Callable, Collection, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from headrace.errors import InvalidError, Problem
from headrace.expressions.paths import Path
from headrace.expressions.references import SYSTEM_VARIABLES, Reference, is_config, meant_references
from headrace.expressions.values import DataType, parse_json
from headrace.plan import Plan, Variable, reachable
from headrace.spelling import nearest

_MOST_NAMES_COMPARED = 1_000
_ERROR_INFO = Variable(
    type=DataType.JSON, json_schema={"properties": {"message": {}, "code": {}}, "additionalProperties": False}
)
_WITHOUT_MEMBERS = (DataType.INT, DataType.DOUBLE, DataType.BOOLEAN)
# With one of these, a schema may allow members that its `properties` lack.
_BEYOND_PROPERTIES = {"$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas", "prefixItems"}


@dataclass(frozen=True)
class Wording:
    """What differs between the two forms."""

    is_of_steps: bool = False
    lenient_places: Container[str] = ()  # In the steps form, those that were written in Google's.
    unset_on_purpose: Container[str] = ()

    def severity(self, place: str) -> Literal["invalid", "warning"]:
        return "invalid" if self.is_of_steps and place not in self.lenient_places else "warning"


@dataclass
class Usage:
    written: set[str] = field(default_factory=set)  # By a mapping or from a sub-integration, perhaps only in part.
    given: set[str] = field(default_factory=set)  # As a task's output, or to a sub-integration.
    scripts: list[Callable[[str], bool]] = field(default_factory=list)  # Each tells whether it may set a variable.
    functions: list[Callable[[str], bool]] = field(default_factory=list)  # The same, for code that is not here.
    never_set: set[str] = field(default_factory=set)  # The declared variables that `problems` has reported so.
    _texts: list[tuple[str, str, Any, Collection[str] | None]] = field(default_factory=list)

    def reads(self, place: str, field: str, value: Any, only: Collection[str] | None = None) -> None:
        """The references in a value, or those to the variables in `only`."""
        self._texts.append((place, field, value, only))

    def problems(self, plan: Plan, wording: Wording) -> Iterator[Problem]:
        is_set = {*self.written, *self.given, *SYSTEM_VARIABLES, "ErrorMessage"}
        is_set.update(name for trigger in plan.triggers.values() for name in trigger.inputs)
        is_set.update(name for name, item in plan.variables.items() if item.default is not None or is_config(name))
        from_outside, seen = _called_from_outside(plan), set()
        for place, where, value, only in self._texts:
            for reference in meant_references(value, plan.variables):
                name = reference.name
                if (only is not None and name not in only) or (place, reference) in seen:
                    continue
                if name not in plan.variables and name not in SYSTEM_VARIABLES:
                    fault, subject = self._undeclared(reference, plan, wording), Reference(name)
                elif name not in is_set and place not in from_outside and not _is_the_editors(name, place):
                    fault, subject = self._unset(name, wording), Reference(name)
                else:
                    fault, subject = self._misfit(reference, plan), reference
                if fault and (place, subject, fault[:20]) not in seen:
                    yield Problem(place, where, fault, wording.severity(place), str(reference))
                seen |= {(place, reference), (place, subject, fault[:20])}
        for name in dict.fromkeys(name for trigger in plan.triggers.values() for name in trigger.outputs):
            if name not in is_set and not from_outside and (fault := self._unset(name, wording, "this output")):
                yield Problem(f"variable {name}", "", fault, wording.severity(f"variable {name}"))

    def _undeclared(self, reference: Reference, plan: Plan, wording: Wording) -> str:
        name = reference.name
        if name in self.given or any(may_set(name) for may_set in self.scripts):
            return ""
        known = [*islice(plan.variables, _MOST_NAMES_COMPARED), *SYSTEM_VARIABLES]
        meant = _nearest_variable(name, known)
        remedy = meant and f"did you mean {Reference(meant, reference.path)}?"
        if not wording.is_of_steps:
            return f"${name}$ is not declared; {remedy or 'declare it or, if it is a placeholder, replace it'}"
        if name == "config" and reference.path:
            return f"{reference} is not declared; add {reference.path[0]} to config"
        if is_config(name) or any(may_set(name) for may_set in self.functions):  # The first has an error already.
            return ""
        return f"nothing sets ${name}$; {remedy or 'add it to inputs, or set it in a step'}"

    def _unset(self, name: str, wording: Wording, what: str = "") -> str:
        if name in wording.unset_on_purpose or any(may_set(name) for may_set in (*self.scripts, *self.functions)):
            return ""
        self.never_set.add(name)
        if wording.is_of_steps:
            return f"nothing sets {what or f'${name}$'}; set it in a step, or give it a default, which may be null"
        return f"nothing sets {what or f'${name}$'}; set it in a task, make it an input, or give it a defaultValue"

    def _misfit(self, reference: Reference, plan: Plan) -> str:
        """Why a path leads nowhere."""
        if not reference.path:
            return ""
        variable = _ERROR_INFO if reference.name == "`ErrorInfo`" else plan.variables.get(reference.name)
        if variable is None:
            return ""
        kind, path = variable.type, reference.path
        if kind in _WITHOUT_MEMBERS or (kind.element and any(isinstance(step, str) for step in path)):
            shown = kind.name.lower().replace("_array", "[]")
            return f"{reference} is never set, since {reference.name} is of type {shown}, which has no such member"
        is_extended = reference.name in self.written or any(may_set(reference.name) for may_set in self.scripts)
        with suppress(InvalidError):
            schema = parse_json(variable.json_schema) if isinstance(variable.json_schema, str) else variable.json_schema
            return _against_schema(reference, schema, path, is_extended)
        return ""


def _is_the_editors(name: str, place: str) -> bool:
    """Google's editor gives each optional parameter of a connector a variable, which mostly stays unset."""
    return name.startswith(f"`Task_{place.removeprefix('task ')}_")


def _nearest_variable(name: str, known: list[str]) -> str:
    """The long names of outputs look alike whatever they stand for."""
    return nearest(name, known, 0.9 if name.startswith("`") else 0.7, in_part=not name.startswith("`"))


def _against_schema(reference: Reference, schema: Any, path: Path, is_extended: bool) -> str:
    """Most schemas allow further members, so one that they lack is a fault only where it looks like a slip."""
    for index, step in enumerate(path):
        while isinstance(step, str) and isinstance(schema, dict) and "items" in schema and "properties" not in schema:
            schema = schema["items"]  # A name that meets an array is read from each element.
        if not isinstance(schema, dict) or schema.keys() & _BEYOND_PROPERTIES:
            break
        members, before = schema.get("properties"), str(Reference(reference.name, path[:index])).strip("$")
        if schema.get("type") in ("number", "integer", "boolean", "string") and index:
            return f"{reference} is never set, since the schema gives {before} the type {schema['type']}"
        if isinstance(step, int):
            schema = schema.get("items")
        elif not isinstance(members, dict) or any(key.startswith(f"{step}.") for key in members):
            break
        elif step in members:
            schema = members[step]
        else:
            is_closed = schema.get("additionalProperties") is False
            meant = nearest(step, islice(members, _MOST_NAMES_COMPARED), 0.7 if is_closed else 0.8, in_part=is_closed)
            is_slip = (
                meant and not is_extended and "additionalProperties" not in schema and not _is_sibling(step, meant)
            )
            if not (is_closed or is_slip):
                break
            mended = Reference(reference.name, (*path[:index], meant, *path[index + 1 :]))
            remedy = f"did you mean {mended}?" if meant else f"it has {', '.join(islice(members, 20)) or 'none'}"
            return f"the schema of {before} has no member {step}; {remedy}"
    return ""


def _is_sibling(one: str, other: str) -> bool:
    """As line2 is of line1."""
    return re.sub(r"\d", "", one) == re.sub(r"\d", "", other)


def _called_from_outside(plan: Plan) -> set[str]:
    """The places behind a private trigger that the document does not call. Its caller can set any variable."""
    called = {str(body.parameters.get("triggerId")) for body in plan.bodies.values()}
    starts = [item.start for item in plan.triggers.values() if item.is_private and item.id not in called]
    return {f"task {task}" for task in reachable(plan.tasks, starts)}
