"""What a plan names outside itself, and whether that is there."""

from collections.abc import Container

from headrace.errors import Problem
from headrace.plan import Need, Plan


def serves_itself(plan: Plan, need: Need) -> bool:
    """Whether a call that names a missing integration is meant for the caller's own other trigger.

    Many exports call themselves by a name that the file does not hold.
    """
    return need.trigger in plan.flows and need.task not in plan.flows[need.trigger].tasks


def unmet_needs(plan: Plan, integrations: Container[str]) -> list[Problem]:
    """Warnings, since each may be provided before a run reaches its task."""
    problems = []
    for need in plan.needs:
        if need.what == "auth profile":
            message = f"there is no auth profile {need.name}, so this task will fail"
            problems.append(Problem(f"task {need.task}", "parameters.authConfigName", message, "warning"))
        elif need.name != plan.integration and need.name not in integrations and not serves_itself(plan, need):
            message = f"it calls {need.name}, which is not published; publish it too, with NAME=PATH if need be"
            problems.append(Problem(f"task {need.task}", "parameters.workflowName", message, "warning"))
    return problems
