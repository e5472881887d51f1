"""Warns of what a document sets to no effect. What Google's editor writes by itself is no finding."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from pydantic.alias_generators import to_camel

from headrace.compiler.findings import Findings
from headrace.compiler.kinds import TaskKind
from headrace.compiler.parameters import Expiration, OnlyWith
from headrace.document.enums import DatabasePersistencePolicy, InOutType
from headrace.document.model import Document, TaskConfig, TriggerConfig
from headrace.expressions.values import to_text
from headrace.spelling import dropped_keys, is_empty, nearest
from headrace.triggers.base import ScheduleKind, TriggerKind
from headrace.triggers.idle import IdleTrigger
from headrace.validation import field_path

_EXPIRATION = "suspensionExpiration"
_TASK_FIELDS = set(map(to_camel, TaskConfig.model_fields))


def check_settings(document: Document, findings: Findings) -> None:
    if document.database_persistence_policy is DatabasePersistencePolicy.DATABASE_PERSISTENCE_DISABLED:
        message = "this is not supported and is ignored; each run's log is kept, since it makes the run durable"
        findings.warn("", "databasePersistencePolicy", message)
    configs = [item.parameter for item in document.integration_config_parameters]
    for variable in (*document.integration_parameters, *configs):
        if variable.masked and not document.enable_variable_masking:
            message = "the value is not masked; set enableVariableMasking: true at the top of the document"
            findings.warn(f"variable {variable.key}", "masked", message)
    for variable in configs:
        if variable.input_output_type is not InOutType.UNSPECIFIED:
            message = "this has no effect on a config variable; declare inputs and outputs in integrationParameters"
            findings.warn(f"variable {variable.key}", "inputOutputType", message)


def unread_parameters(
    task: TaskConfig, kind: type[TaskKind], outputs: list[str], suspends: bool
) -> Iterator[tuple[str, str]]:
    """The parameters that the kind does not read, each with the reason."""
    given = dict(task.parameters)
    for key, value in given.items():
        if isinstance(value, dict) and value.get("key") == key:
            message = "this is taken as a plain object; write the value itself, or {key, value: {stringValue: ...}}"
            yield f"parameters.{key}", message
    if "suspension_expiration" not in kind.model_fields:
        yield from _unread_expiration(given.pop(_EXPIRATION, None), suspends)
    passes_on = kind.model_config.get("extra") == "allow"
    own = [*map(kind.key, kind.model_fields)]
    for location, message in dropped_keys(kind, given, also=outputs):
        key = str(location[0])
        if len(location) == 1 and passes_on:
            if (meant := nearest(key, own, 0.88, in_part=False)) and meant not in given:
                yield f"parameters.{key}", f"this is only passed on; did you mean {meant}?"
        elif key in _TASK_FIELDS and key not in own:
            yield f"parameters.{key}", "this is ignored here; put it beside parameters"
        else:
            yield field_path(["parameters", *location]), message


def _unread_expiration(given: Any, suspends: bool) -> Iterator[tuple[str, str]]:
    field = f"parameters.{_EXPIRATION}"
    is_the_editors = isinstance(given, dict) and "@type" in given
    if suspends:
        yield from ((field_path([field, *at]), message) for at, message in dropped_keys(Expiration, given))
        if isinstance(given, dict) and not is_the_editors and any(to_camel(key) == "remindAfterMs" for key in given):
            yield f"{field}.remindAfterMs", "this has no effect, since only an Approval task sends mail"
    elif not is_empty(given) and not is_the_editors:
        yield field, "this is ignored; it is for Approval, and for a task that successPolicy suspends"


def idle_parameters(task: TaskKind, parameters: Mapping[str, Any], varying: list[str]) -> Iterator[tuple[str, str]]:
    """The parameters that the kind reads, but not with the value that another one has."""
    for name, field in type(task).model_fields.items():
        key = task.key(name)
        is_set = key in varying or (key in parameters and getattr(task, name) not in (field.default, {}, [], ""))
        for mark in field.metadata:
            if is_set and isinstance(mark, OnlyWith) and task.key(mark.field) not in varying:
                value = getattr(task, mark.field)
                if value is not None and value not in mark.values:
                    message = f"this has no effect with {task.key(mark.field)} {to_text(value)}"
                    yield f"parameters.{key}", f"{message}; it is for {', '.join(mark.values)}"


def unread_by_trigger(
    config: TriggerConfig, kind: type[TriggerKind], variables: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    if kind is not IdleTrigger:  # That one has no effect as a whole, and says so.
        yield from ((field_path(["properties", *at]), message) for at, message in dropped_keys(kind, config.properties))
    if cron := config.cloud_scheduler_config.cron_tab:
        if not issubclass(kind, ScheduleKind):
            yield "cloudSchedulerConfig", "this is ignored, since the trigger is no schedule; set triggerType"
        elif kind.expression(config) != cron:
            yield "cloudSchedulerConfig.cronTab", "this is ignored, since the property Scheduled Time spec is set"
    for field, listed in (("inputVariables", config.input_variables), ("outputVariables", config.output_variables)):
        for index, name in enumerate(listed.names):
            if name not in variables:
                meant = nearest(name, islice(variables, 1_000))
                remedy = f"did you mean {meant}?" if meant else "declare it in integrationParameters"
                yield f"{field}.names[{index}]", f"{name} is no variable, and is left out; {remedy}"
