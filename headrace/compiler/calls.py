"""What follows for a task from the pauses and policies of the sub-integration that it waits for."""

from collections.abc import Iterator, Mapping
from functools import cache

from headrace.compiler.findings import Findings
from headrace.document.enums import RetryStrategy
from headrace.errors import Problem
from headrace.expressions.values import to_text
from headrace.plan import Mode, Need, Node, Plan, Trigger, reachable

_USE_WAIT = "set executionStrategy to WAIT"


def settle_pauses(plan: Plan, awaited: list[Need], pausing: Mapping[str, bool | None], findings: Findings) -> None:
    """A short timer is no pause, and a task that waits through another flow's pauses has them too.

    `pausing` tells of each task whether it pauses, with None where only a run can tell.
    """
    tasks_of = cache(lambda trigger: plan.tasks_of(plan.triggers[trigger]))
    for node in plan.tasks.values():
        node.pauses = node.pauses and pausing.get(node.id) is not False
    own_parts = []
    for call in awaited:
        trigger = plan.triggers.get(call.trigger)
        if trigger and trigger.is_private and call.name in ("", plan.integration):
            own_parts.append(call)
            certain = next(filter(pausing.get, reachable(plan.tasks, [trigger.start])), None)
            if certain and not call.through_pauses:
                message = f"{trigger.id} leads to {plan.tasks[certain]}, which pauses; {_USE_WAIT}"
                findings.error(f"task {call.task}", "parameters.triggerId", message)
        elif call.through_pauses:
            plan.tasks[call.task].pauses = True
    unsettled = {call.trigger for call in own_parts}
    while paused := {trigger for trigger in unsettled if any(node.pauses for node in tasks_of(trigger))}:
        unsettled -= paused
        for call in own_parts:
            plan.tasks[call.task].pauses |= call.trigger in paused
    for call in awaited:
        # Under another name too: it is this document as long as no integration has that name.
        if call.trigger in plan.triggers and call not in own_parts:
            tasks = tasks_of(call.trigger)
            if all(node.id != call.task for node in tasks):
                findings.warnings += _about_pauses(call, plan.triggers[call.trigger], tasks)


def surprises(plan: Plan, others: Mapping[str, Plan]) -> Iterator[Problem]:
    """Where SYNC does not do what the author of another integration meant."""
    for call in plan.needs:
        other = others.get(call.name) if call.what == "integration" and call.name != plan.integration else None
        if other and to_text(plan.bodies[call.task].parameters.get("executionStrategy", "SYNC")).upper() == "SYNC":
            for trigger in other.triggers.values():
                if call.trigger in (trigger.id, trigger.id.partition("/")[2]):
                    tasks = other.tasks_of(trigger)
                    yield from _about_pauses(call, trigger, tasks) or _about_policies(call, tasks)


def _about_pauses(call: Need, trigger: Trigger, tasks: list[Node]) -> list[Problem]:
    if call.through_pauses or (node := next((node for node in tasks if node.pauses), None)) is None:
        return []
    return [_warning(call, f"{trigger.id} leads to {node}, and SYNC goes on as soon as that pauses; to wait,")]


def _about_policies(call: Need, tasks: list[Node]) -> list[Problem]:
    if (node := next(filter(_has_only_failure_policy, tasks), None)) is None:
        return []
    return [_warning(call, f"the failurePolicy of {node} in {call.name} never applies under SYNC; for that,")]


def _has_only_failure_policy(node: Node) -> bool:
    return {policy.mode for policy in node.policies if policy.strategy is not RetryStrategy.NONE} == {Mode.ASYNC}


def _warning(call: Need, surprise: str) -> Problem:
    return Problem(f"task {call.task}", "parameters.executionStrategy", f"{surprise} {_USE_WAIT}", "warning")
