"""Keeps a task that calls out from going on in silence with a value that is not there."""

import re
from collections.abc import Iterable
from typing import Any

from activities.tasks.base import Context
from headrace.errors import InvalidError, TaskError
from headrace.expressions.conditions import parse_condition
from headrace.expressions.references import Reference, parse_reference, references_in
from headrace.expressions.values import json_text
from headrace.plan import Plan

_HOLDS_JSON = re.compile(r"\s*([{\[]|null\s*$|$)")


def note_unset(context: Context, *keys: str) -> None:
    """As at Google, what is not set is empty or left out. But a path into text that is no JSON is always a mistake."""
    for key in keys:
        for reference in dict.fromkeys(references_in(context.body.parameters.get(key))):
            if reference.name not in context.variables or reference.read(context.variables) is not None:
                continue
            if isinstance(text := context.variables[reference.name], str) and not _HOLDS_JSON.match(text):
                raise InvalidError(f"{key} reads {reference}, but the text in {reference.name} is no JSON")
            context.log(f"{reference} is not set, so {key} went without it")


def go_without(context: Context, output: str, error: TaskError, member: str = "") -> None:
    """An output, or a member of it, cannot be had. That fails the task only where the flow looks at it."""
    name = context.body.outputs[output]
    returned = [item for item in map(parse_reference, context.assignment.returns) if item.name == name]
    if (returned and _reaches(returned, name, member)) or _looks_at(context.plan, name, member):
        raise error
    context.log(f"{error.message}. Nothing in the flow reads it")


def _looks_at(plan: Plan, name: str, member: str) -> bool:
    if any(name in trigger.outputs for trigger in plan.triggers.values()):
        return True
    forks = [*(node.next for node in plan.tasks.values()), *plan.catchers.values()]
    forks += [trigger.start for trigger in plan.triggers.values()]
    conditions = [edge.condition for fork in forks for edge in fork.edges]
    conditions += [policy.condition for node in plan.tasks.values() for policy in node.policies]
    readers: list[Any] = [text for text in conditions if name in parse_condition(text).reads]
    for node in plan.tasks.values():
        parameters = plan.bodies[node.id].parameters
        if node.reads is None:
            # A function gets every variable, but hardly looks for one that nobody has named.
            if not name.startswith("`Task_") or name.strip("`") in json_text(parameters):
                return True
        elif name in node.reads:
            readers.append(parameters)
    return any(_reaches(references_in(reader), name, member) for reader in readers)


def _reaches(references: Iterable[Reference], name: str, member: str) -> bool:
    """False only where each reference to the variable leads to another member."""
    firsts = [
        next((step for step in reference.path if isinstance(step, str)), member)
        for reference in references
        if reference.name == name
    ]
    return not (member and firsts) or member in firsts
