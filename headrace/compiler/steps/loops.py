"""Expands a loop, or a group that is called, into the task that runs its steps and their private trigger."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from headrace.compiler.steps.origins import Origins, Spot
from headrace.compiler.steps.sharing import Scope
from headrace.compiler.steps.tasks import condition_reads
from headrace.compiler.steps.variables import ConfigNames
from headrace.document.steps import Step
from headrace.errors import InvalidError
from headrace.expressions.parameter_maps import entries
from headrace.expressions.references import names_in, parse_reference
from headrace.plan import PRIVATE_TRIGGER

Data = dict[str, Any]


@dataclass(frozen=True)
class Caller:
    """One of Google's tasks that call a trigger, and its names for the parameters that they all have."""

    task: str
    inputs: str
    outputs: str = ""
    collect: str = ""
    elements: str = ""
    element: str = ""


_SEQUENTIAL = ("requestParameterMapping", "overrideParameterMapping", "aggregatorParameterMapping")
GROUP = Caller("SubWorkflowExecutorV2Task", "requestParamsMap", "responseParamsMap")
WHILE = Caller("SubWorkflowWhileLoopV2Task", *_SEQUENTIAL)
FOR_EACH = Caller("SubWorkflowForEachLoopV2Task", *_SEQUENTIAL, "listToIterate", "iterationElementMapping")
IN_PARALLEL = Caller(
    "SubWorkflowScatterGatherTask", "requestParamsMap", "", "responseAggregatorMap", "listToScatter", "subworkflowInput"
)
SHARES = "sharesVariables"


@dataclass
class Body:
    caller: Caller
    task: Data
    trigger: Data
    scope: Scope
    reads: list[str]  # Before the first pass.

    def pass_variables(self) -> None:
        """Once it is known which."""
        for key, names in ((self.caller.inputs, self.scope.given), (self.caller.outputs, self.scope.returned)):
            if names:
                self.task["parameters"][key] = {f"${name}$": name for name in names}


def body_trigger_id(step: str) -> str:
    return f"private_trigger/{step}:steps"


def loop_task(name: str, step: Step, spot: Spot, config: ConfigNames, origins: Origins) -> Body:
    loop, key = (step.for_each, "forEach") if step.for_each else (step.while_, "while")
    caller = (IN_PARALLEL if step.for_each.parallel else FOR_EACH) if step.for_each else WHILE if loop else GROUP
    scope = Scope(spot, is_loop=bool(loop), is_parallel=caller is IN_PARALLEL)
    own: Data = {"triggerId": body_trigger_id(name)}
    reads: list[str] = []
    if step.for_each:
        scope.element = step.for_each.element.strip("$ ")
        own |= {
            caller.elements: config.expand(step.for_each.elements, spot, (key, "in")),
            caller.element: scope.element,
        }
        own |= {"maxParallelScatters": step.for_each.parallel} if step.for_each.parallel else {}
        origins.note(spot, f"parameters.{caller.elements}", key, "in")
        reads = names_in(own[caller.elements])
        if not scope.element or parse_reference(scope.element).path:
            origins.error(spot, (key, "as"), "it should name a variable, such as line")
    elif step.while_:
        own["whileCondition"] = config.expand(step.while_.condition, spot, (key,))
        origins.note(spot, "parameters.whileCondition", key)
        scope.condition = reads = list(condition_reads(own["whileCondition"]))
    if loop and loop.collect:
        own[caller.collect] = {f"${source.strip('$ ')}$": target.strip("$ ") for source, target in loop.collect.items()}
        origins.note(spot, f"parameters.{caller.collect}", key, "collect")
        scope.collect = {parse_reference(source).name: target for source, target in own[caller.collect].items()}
    further = config.expand(step.parameters, spot, ("parameters",))
    if step.trigger:
        given, back = _pairs(further.get(caller.inputs)), _pairs(further.get(caller.outputs))
        scope.mapped = [target for _, target in given], [*(source for source, _ in back), *scope.collect]
    else:
        own |= {"executionStrategy": "WAIT", SHARES: True}
    for clash in further.keys() & {*own, *(() if step.trigger else (caller.inputs, caller.outputs))}:
        origins.error(spot, ("parameters", clash), "this follows from the step itself; remove it")
    task = {"task": caller.task, "taskId": name, "parameters": further | own}
    if not (loop or step.trigger):
        task["displayName"] = "Steps"
    trigger = {
        "triggerType": PRIVATE_TRIGGER,
        "triggerId": body_trigger_id(name),
        "properties": {"Trigger name": f"{name}:steps"},
    }
    return Body(caller, task, trigger, scope, reads)


def _pairs(given: Any) -> list[tuple[str, str]]:
    with suppress(InvalidError):
        return [(parse_reference(source).name, parse_reference(target).name) for source, target in entries(given)]
    return []
