"""What a plan names outside itself, and whether that is there."""

from collections.abc import Container

from headrace.errors import Problem
from headrace.plan import Need, Plan
from headrace.triggers.registry import kind_of

_UNMET = {
    "integration": (
        "parameters.workflowName",
        "it calls {}, which is not published; publish it too, with NAME=PATH if need be",
    ),
    "auth profile": ("parameters.authConfigName", "there is no auth profile {}; create it, or this task will fail"),
    "connection": ("connection", "the connection {} is not bound; `headrace check` prints a starter file"),
    "config value": ("integrationConfigParameters", "{} has no value; give one when publishing, as with --config"),
}


def serves_itself(plan: Plan, need: Need) -> bool:
    """Whether a call that names a missing integration is meant for the caller's own other trigger.

    Many exports call themselves by a name that the file does not hold.
    """
    return need.trigger in plan.flows and need.task not in plan.flows[need.trigger].tasks


def missing(plan: Plan, present: Container[tuple[str, str]]) -> list[Need]:
    """`present` holds what exists, as pairs of a need's `what` and `name`."""
    unfed = [need for trigger in plan.triggers.values() for need in kind_of(trigger).missing(trigger, present)]
    return unfed + [
        need
        for need in plan.needs
        if (need.what, need.name) not in present
        and not (need.what == "integration" and (need.name == plan.integration or serves_itself(plan, need)))
    ]


def unmet_needs(plan: Plan, present: Container[tuple[str, str]]) -> list[Problem]:
    """Warnings, since each may be provided before a run reaches its task."""
    problems = []
    for need in missing(plan, present):
        field, message = _UNMET[need.what]
        place = f"task {need.task}" if need.task else need.trigger and f"trigger {need.trigger}"
        problems.append(Problem(place, field, message.format(need.name), "warning"))
    return problems
