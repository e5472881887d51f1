"""Compiles triggers."""

import re
from urllib.parse import quote_plus, unquote_plus

from headrace.compiler.findings import Findings
from headrace.compiler.graph import compile_fork
from headrace.document.enums import ExternalTaskType, InOutType, TriggerType
from headrace.document.model import Document, TriggerConfig
from headrace.document.names import short_name
from headrace.expressions.references import expand_text
from headrace.expressions.values import DataType
from headrace.plan import CALLED_TRIGGERS, EVENT_TRIGGERS, PUBSUB_TRIGGERS, Edge, Fork, Node, Trigger, Variable
from headrace.triggers.cron import parse_cron

_PREFIXES = {
    TriggerType.API: "api_trigger",
    TriggerType.PRIVATE_TRIGGER: "private_trigger",
    TriggerType.CRON: "cron_trigger",
    TriggerType.CLOUD_SCHEDULER: "cloud_scheduler_trigger",
    TriggerType.CLOUD_PUBSUB_EXTERNAL: "cloud_pubsub_external_trigger",
    TriggerType.INTEGRATION_CONNECTOR_TRIGGER: "integration_connector_trigger",
}
_TYPES = {prefix: kind for kind, prefix in _PREFIXES.items()}
# Each with the field that holds its cron expression.
_SCHEDULES = {TriggerType.CRON: "Scheduled Time spec", TriggerType.CLOUD_SCHEDULER: "cloudSchedulerConfig.cronTab"}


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
        kind = config.trigger_type
        if kind is TriggerType.UNSPECIFIED:
            kind = _TYPES.get(config.trigger_id.partition("/")[0], TriggerType.API)
        cron = _cron(config) if kind in _SCHEDULES else ""
        identifier = config.trigger_id or _derive_id(name, kind, config, cron)
        place = f"trigger {identifier}"
        if identifier in triggers:
            findings.error(place, "triggerId", "two triggers have this id; change one")
        if len(identifier) > 400:
            findings.error(place, "triggerId", "it is longer than the limit of 400 characters")
        if kind in _SCHEDULES:
            with findings.at(place, _SCHEDULES[kind]):
                parse_cron(cron := expand_text(cron, defaults))
        elif kind not in (*CALLED_TRIGGERS, *EVENT_TRIGGERS):
            findings.warn(place, "triggerType", f"nothing feeds a {kind} trigger, so it stays idle")
        start = compile_fork(place, "startTasks", config.start_tasks, config.next_tasks_execution_policy, findings)
        start.edges = start.edges or _default_start(document, tasks, catchers)
        triggers[identifier] = Trigger(
            id=identifier,
            type=kind,
            number=config.trigger_number or str(number),
            start=start,
            catcher=config.error_catcher_id,
            inputs=_variables(config.input_variables.names, InOutType.IN, document, variables),
            outputs=_variables(config.output_variables.names, InOutType.OUT, document, variables),
            cron=cron,
        )
        if kind in EVENT_TRIGGERS:
            properties = {key: expand_text(value, defaults) for key, value in config.properties.items()}
            _describe_event(triggers[identifier], properties, variables)
    return triggers


def _describe_event(trigger: Trigger, properties: dict[str, str], variables: dict[str, Variable]) -> None:
    subscription = properties.get("Subscription name") or trigger.id.rpartition("/")[2]
    if trigger.type in PUBSUB_TRIGGERS:
        # Google joins project and topic with an underscore, which a project's id cannot hold.
        trigger.variable, trigger.topic = "CloudPubSubMessage", subscription.split("_", 1)[-1]
        trigger.connections = [trigger.topic, "pubsub"]
    else:
        numbered = f"ConnectorEventPayload_{trigger.number}"
        trigger.variable, trigger.topic = numbered if numbered in variables else "ConnectorEventPayload", subscription
        in_id = re.search(r"/connections/([^/]+)", trigger.id)
        trigger.connections = [short_name(properties.get("Connection name") or (in_id[1] if in_id else subscription))]
    variables.setdefault(trigger.variable, Variable(type=DataType.JSON))
    trigger.inputs = list(dict.fromkeys([trigger.variable, *trigger.inputs]))


def _cron(config: TriggerConfig) -> str:
    in_id = unquote_plus("".join(config.trigger_id.split("/", 2)[2:]))
    return config.properties.get("Scheduled Time spec") or config.cloud_scheduler_config.cron_tab or in_id


def _derive_id(integration: str, kind: TriggerType, config: TriggerConfig, cron: str) -> str:
    keys = ("Trigger name", "Timer Name", "Subscription name")
    name = next(filter(None, map(config.properties.get, keys)), integration)
    return "/".join(filter(None, [_PREFIXES.get(kind, kind.lower()), name, quote_plus(cron, safe="*")]))


def _default_start(document: Document, tasks: dict[str, Node], catchers: dict[str, Fork]) -> list[Edge]:
    """The normal tasks that nothing else leads to: no edge, no catcher, and no private trigger."""
    led_to = {edge.to for fork in (*(node.next for node in tasks.values()), *catchers.values()) for edge in fork.edges}
    led_to |= {task.task_id for task in document.task_configs if task.external_task_type is ExternalTaskType.ERROR_TASK}
    for trigger in document.trigger_configs:
        if trigger.trigger_type is TriggerType.PRIVATE_TRIGGER or trigger.trigger_id.startswith("private_trigger/"):
            led_to |= {edge.task_id for edge in trigger.start_tasks}
    return [Edge(to=task) for task in tasks if task not in led_to]


def _variables(named: list[str], role: InOutType, document: Document, variables: dict[str, Variable]) -> list[str]:
    by_role = [
        item.key for item in document.integration_parameters if item.input_output_type in (role, InOutType.IN_OUT)
    ]
    return [name for name in dict.fromkeys(named or by_role) if name in variables]
