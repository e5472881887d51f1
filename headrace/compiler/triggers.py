"""Compiles what all triggers have, and lets each one's kind do the rest."""

from headrace.compiler.findings import Findings
from headrace.compiler.graph import compile_fork
from headrace.compiler.unused import unread_by_trigger
from headrace.document.enums import ExternalTaskType, InOutType
from headrace.document.model import Document, TriggerConfig
from headrace.errors import suggest
from headrace.expressions.values import quote
from headrace.plan import API_TRIGGER, PRIVATE_TRIGGER, Edge, Fork, Node, Trigger, Variable
from headrace.triggers.base import Draft, TriggerKind
from headrace.triggers.registry import TRIGGER_KINDS
from headrace.validation import read_model


def compile_triggers(
    name: str,
    document: Document,
    tasks: dict[str, Node],
    catchers: dict[str, Fork],
    variables: dict[str, Variable],
    findings: Findings,
) -> dict[str, Trigger]:
    if not document.trigger_configs:
        findings.error("", "triggerConfigs", f"there is no trigger; add one, such as triggerId: api_trigger/{name}")
    defaults = {key: variable.default for key, variable in variables.items()}
    triggers: dict[str, Trigger] = {}
    for number, config in enumerate(document.trigger_configs, 1):
        type_name, identifier = identify(name, config, number, findings)
        kind = TRIGGER_KINDS[type_name]
        place = f"trigger {identifier}"
        if identifier in triggers:
            findings.error(place, "triggerId", "two triggers have this id; change one")
        if len(identifier) > 400:
            findings.error(place, "triggerId", "it is longer than the limit of 400 characters")
        start = compile_fork(place, "startTasks", config.start_tasks, config.next_tasks_execution_policy, findings)
        start.edges = start.edges or _default_start(document, tasks, catchers)
        triggers[identifier] = Trigger(
            id=identifier,
            type=type_name,
            number=config.trigger_number or str(number),
            start=start,
            catcher=config.error_catcher_id,
            inputs=_variables(config.input_variables.names, InOutType.IN, document, variables),
            outputs=_variables(config.output_variables.names, InOutType.OUT, document, variables),
        )
        _complete(kind, Draft(triggers[identifier], config, variables, defaults), findings)
        findings.warn_of(place, unread_by_trigger(config, kind, variables))
    return triggers


def identify(integration: str, config: TriggerConfig, number: int, findings: Findings) -> tuple[str, str]:
    """A trigger's type and its id."""
    type_name = _type_of(config, number, findings)
    kind = TRIGGER_KINDS[type_name]
    steps = [kind.prefix or type_name.lower(), *kind.id_steps(integration, config)]
    return type_name, config.trigger_id or "/".join(filter(None, steps))


def _type_of(config: TriggerConfig, number: int, findings: Findings) -> str:
    """The type that is given, or else the one that the id stands for."""
    if config.trigger_type in TRIGGER_KINDS:
        return config.trigger_type
    if given := config.trigger_type:
        message = f"{quote(given)} is no kind of trigger; {suggest(given, TRIGGER_KINDS)}"
        if config.trigger_id:
            findings.error(f"trigger {config.trigger_id}", "triggerType", message)
        else:
            findings.error("", f"triggerConfigs[{number - 1}].triggerType", message)
    by_prefix = {kind.prefix: kind.names[0] for kind in TRIGGER_KINDS.values() if kind.prefix}
    return by_prefix.get(config.trigger_id.partition("/")[0], API_TRIGGER)


def _complete(kind: type[TriggerKind], draft: Draft, findings: Findings) -> None:
    place = f"trigger {draft.trigger.id}"
    with findings.at(place, kind.faults_in):
        described = read_model(kind, {key: draft.expand(text) for key, text in draft.config.properties.items()})
        described.complete(draft)
        for field, message in described.warnings(draft.trigger):
            findings.warn(place, field, message)


def _default_start(document: Document, tasks: dict[str, Node], catchers: dict[str, Fork]) -> list[Edge]:
    """The normal tasks that nothing else leads to: no edge, no catcher, and no private trigger."""
    led_to = {edge.to for fork in (*(node.next for node in tasks.values()), *catchers.values()) for edge in fork.edges}
    led_to |= {task.task_id for task in document.task_configs if task.external_task_type is ExternalTaskType.ERROR_TASK}
    for trigger in document.trigger_configs:
        if trigger.trigger_type == PRIVATE_TRIGGER or trigger.trigger_id.startswith("private_trigger/"):
            led_to |= {edge.task_id for edge in trigger.start_tasks}
    return [Edge(to=task) for task in tasks if task not in led_to]


def _variables(named: list[str], role: InOutType, document: Document, variables: dict[str, Variable]) -> list[str]:
    by_role = [
        item.key for item in document.integration_parameters if item.input_output_type in (role, InOutType.IN_OUT)
    ]
    return [name for name in dict.fromkeys(named or by_role) if name in variables]
