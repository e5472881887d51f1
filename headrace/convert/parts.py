"""Writes the single parts of a document in the steps form: a task, a trigger's kind, and the variables."""

import re
from collections import defaultdict
from contextlib import suppress
from enum import IntEnum
from typing import Any

from pydantic.alias_generators import to_camel

from headrace.compiler.findings import Findings
from headrace.compiler.parameters import EXPIRATION_FORMS
from headrace.compiler.steps.keys import keys_of, short_keys
from headrace.compiler.steps.origins import Spot
from headrace.compiler.steps.tasks import MAPPING, MAPPING_TASK, outputs_of, uses_of
from headrace.compiler.steps.triggers import settings_of
from headrace.compiler.triggers import identify
from headrace.convert.original import EXPIRATION, Data, Original, extras_of, policies_of, said
from headrace.convert.yaml_text import Lines
from headrace.document.enums import InOutType, RetryStrategy
from headrace.document.model import IntegrationParameter, TriggerConfig
from headrace.document.steps import ON_ERROR, STRATEGIES, TYPES, Step
from headrace.errors import InvalidError
from headrace.expressions.durations import exact_duration
from headrace.expressions.formulas import to_formulas
from headrace.expressions.typed import wrap
from headrace.expressions.values import DataType, is_number, type_of
from headrace.plan import Style, Trigger
from headrace.triggers.registry import TRIGGER_KINDS, kind_of

_CONFIG = re.compile(r"\$`CONFIG_([^$.\[\n`]+)`(?=\$|[.\[][^$\n]*\$)")
_TYPE_NAMES = {kind: name for name, kind in TYPES.items()}
# Google's editor writes these by itself.
_EDITORS = {"urlFetchingService": "HARPOON"}
_EDITORS_LABELS = {"schedule trigger", "cloud pub/sub trigger", "connector event trigger", "cloud scheduler"}
_OF_A_VARIABLE = {"jsonSchema": "schema", "displayName": "name"}
_SECTIONS = {InOutType.IN: "inputs", InOutType.IN_OUT: "inputs", InOutType.OUT: "outputs"}


class Form(IntEnum):
    """How a part is written. One that does not compile to the same is tried in the next."""

    SHORT = 0
    GOOGLES = 1
    AS_WRITTEN = 2


class Parts:
    def __init__(self, original: Original) -> None:
        self._original = original
        keys = short_keys(original.kinds)
        self._keys = {name: key for key, name in keys.items() if key not in keys_of(Step)}
        # Where `$config.` stands in the document already, it must go on meaning what it does.
        self.names_config = "config" not in original.types and "$config." not in str(original.data)

    def renamed(self, value: Any) -> Any:
        """With `$config.NAME$` for Google's names of config variables."""
        if isinstance(value, dict):
            return {key: self.renamed(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.renamed, value))
        if not isinstance(value, str) or not self.names_config or "`CONFIG_" not in value:
            return value
        known = self._original.types
        return _CONFIG.sub(lambda match: f"$config.{match[1]}" if f"`CONFIG_{match[1]}`" in known else match[0], value)

    def is_short(self, task: str, form: Form) -> bool:
        return form is Form.SHORT and self._original.tasks[task].task in self._keys

    def action(self, task: str, form: Form) -> Data:
        """The keys that say what a step does."""
        original = self._original
        config, kind = original.tasks[task], original.kind(task)
        if form is Form.AS_WRITTEN:
            written = original.written_tasks[task].get("parameters") or {}
            # In YAML, a number in some places is taken for text.
            exact = {
                key: wrap(value) if is_number(value) or isinstance(value, bool) else value
                for key, value in written.items()
            }
            return {"task": config.task, "parameters": exact}
        # A key that Google's form ignores must not come to mean something.
        taken = {*keys_of(Step), *self._keys.values(), *original.kinds}
        extras = {f"x-{key}" if key in taken else key: value for key, value in extras_of(config).items()}
        is_short = self.is_short(task, form)
        parameters = self.parameters(task, is_short)
        if not is_short:
            return {"task": config.task, **extras, "parameters": parameters}
        main = kind.key(kind.main_parameter) if kind.main_parameter else ""
        is_alone = list(parameters) == [main] and not isinstance(parameters[main], dict)
        return {self._keys[config.task]: parameters[main] if is_alone else parameters, **extras}

    def parameters(self, task: str, is_short: bool) -> Data:
        original = self._original
        kind, body = original.kind(task), original.plan.bodies[task]
        parameters = dict(body.parameters)
        if original.tasks[task].task == MAPPING_TASK and MAPPING in parameters:
            with suppress(InvalidError):
                rename = self.renamed if is_short else str
                text = to_formulas(parameters[MAPPING], original.types, rename).rstrip("\n")
                parameters[MAPPING] = text + "\n" * bool(re.search(r"\n|: | #", text))  # That makes it a block.
        elif is_short and kind.style is not Style.SCRIPT:
            parameters = self.renamed(parameters)
        ours = {to_camel(key) for base in kind.__mro__ for key in vars(base).get("google_only", ())}
        for key, value in original.unread_parameters(task).items():
            if key == EXPIRATION and original.plan.tasks[task].pause_after:
                parameters[key] = EXPIRATION_FORMS.short(value)
            elif key == EXPIRATION and isinstance(value, dict) and "@type" in value:
                continue  # It is left over from a pause that was switched off.
            elif to_camel(key) in ours and value == [f"$`Task_{task}_{key}`$"]:
                continue
            elif _EDITORS.get(key) != value and (value or not (to_camel(key) in ours or key in kind.unsupported)):
                parameters[key] = value
        own = {key: f"${name}$" for key, name in body.outputs.items() if name != f"`Task_{task}_{key}`"}
        first = [key for key in map(kind.key, kind.required) if key in parameters]
        return {key: parameters[key] for key in first} | parameters | own

    def policies(self, task: str) -> Data:
        found: Data = self.renamed(policies_of(self._original.tasks[task], exact_duration))
        conditional = found.get("conditionalFailurePolicies", {})
        default = conditional.get("defaultFailurePolicy")
        listed = [*conditional.get("failurePolicies", ()), *([default] if default else [])]
        if len(found) != 1 or not listed:
            return found
        for word, strategy in ON_ERROR.items():
            if listed == [{"retryStrategy": strategy}]:
                return {"onError": word}
        retries = list(map(_retry, listed))
        if all(retries) and all("if" in retry for retry in retries[:-1]):
            return {"retry": retries if len(retries) > 1 else retries[0]}
        return found

    def trigger(self, config: TriggerConfig, trigger: Trigger, form: Form) -> Data:
        """Its kind, id, label and variables."""
        kind, rest = kind_of(trigger), said(config, "startTasks", "nextTasksExecutionPolicy", "position")
        label = rest.pop("label", "")
        own = {"name": "" if label.lower() in {kind.title.lower(), *_EDITORS_LABELS} else label}
        own |= {key: rest.pop(key, "") for key in ("description", "errorCatcherId")}
        own |= {f"{side}s": rest.pop(f"{side}Variables", {}).get("names") for side in ("input", "output")}
        own = {key: value for key, value in own.items() if value}
        rest.pop("triggerNumber", None)
        properties = dict(config.properties)
        if rest.get("cloudSchedulerConfig", {}).keys() == {"cronTab"} and trigger.type == "CLOUD_SCHEDULER":
            properties.setdefault("Scheduled Time spec", rest.pop("cloudSchedulerConfig")["cronTab"])
        if trigger.is_called and not properties:
            properties["Trigger name"] = trigger.id.partition("/")[2]
        if form is not Form.SHORT or rest.keys() - {"triggerType", "triggerId", "properties"}:
            others = said(config, "startTasks", "nextTasksExecutionPolicy", "position", "triggerNumber", "label")
            rest = {key: others[key] for key in others if key in rest or key == "cloudSchedulerConfig"}
            named = {"properties": properties} if trigger.is_called else {}
            return {"triggerType": trigger.type, "triggerId": trigger.id} | named | rest | own
        key = next(key for key, name in short_keys(TRIGGER_KINDS).items() if name == trigger.type)
        names = {name: setting for setting, name in settings_of(kind).items()}
        settings = self.renamed({names.get(name, name): value for name, value in properties.items()})
        short = {key: settings[kind.main_property] if list(settings) == [kind.main_property] else settings}
        bare = TriggerConfig.model_validate({"triggerType": trigger.type, **kind.in_googles_form(properties)})
        return short | ({} if identify("", bare, 1, Findings())[1] == trigger.id else {"id": trigger.id}) | own

    def variables(self, short_tasks: set[str], elements: set[str], passed_on: set[str]) -> Data:
        """Without those that say no more than the steps do. `passed_on` stay in Google's form."""
        original, implied = self._original, self._implied(short_tasks, elements)
        sections: Data = {key: Lines() for key in ("inputs", "outputs", "config", "variables")}
        sections |= {"integrationParameters": [], "integrationConfigParameters": []}
        for item in original.variables:
            short, section = self._variable(item), _SECTIONS.get(item.input_output_type, "variables")
            if item.key in passed_on or short is None:
                sections["integrationParameters"].append(self._in_googles_form(item))
            elif section != "variables" or implied[item.key] != {original.types[item.key]} or len(short) > 1:
                sections[section][item.key] = short if len(short) > 1 else short["type"]
                if item.input_output_type is InOutType.IN_OUT:
                    sections["outputs"][item.key] = short["type"]
        for setting in original.document.integration_config_parameters:
            item, name = setting.parameter, re.fullmatch(r"`CONFIG_([^`]+)`", setting.parameter.key)
            short, value = self._variable(item), setting.value
            if (
                item.key in passed_on
                or short is None
                or not name
                or "config" in original.types
                or item.input_output_type in _SECTIONS
            ):
                long = {} if value is None else {"value": wrap(value, original.types[item.key])}
                sections["integrationConfigParameters"].append({"parameter": self._in_googles_form(item)} | long)
            else:
                sections["config"][name[1]] = _setting(short, value)
        # Those that Google's editor made come last.
        sections["variables"] = Lines(sorted(sections["variables"].items(), key=lambda item: item[0][0] == "`"))
        return sections

    def _implied(self, short_tasks: set[str], elements: set[str]) -> dict[str, set[DataType]]:
        """The types that each variable could get if it were not declared."""
        original, implied = self._original, defaultdict(set)
        for task, config in original.tasks.items():
            outputs = outputs_of(config, original.kind(task))
            for name, kind in outputs.items():
                is_parsed = task in short_tasks and kind is DataType.STRING and name[:1] != "`"
                implied[name].add(DataType.JSON if is_parsed else kind)
            settled = config.model_copy(update={"parameters": original.plan.bodies[task].parameters})
            for use in uses_of(settled, original.kind(task), Spot()):
                for name in set(use.writes) - set(outputs_of(settled, original.kind(task))):
                    implied[name].add(DataType.JSON)
        for name in (*elements, *(trigger.variable for _, trigger in original.triggers)):
            if not name.startswith("ConnectorEventPayload_"):  # Declaring that one is what chooses it.
                implied[name].add(DataType.JSON)
        return implied

    def _variable(self, item: IntegrationParameter) -> Data | None:
        """None for one that only Google's form can hold."""
        variable = self._original.plan.variables[item.key]
        if extras_of(item) or item.data_type.name not in ("UNSPECIFIED", variable.type.name):
            return None
        rest = said(item, "key", "dataType", "defaultValue", "inputOutputType", "isTransient", "producer")
        if rest.get("displayName") in (item.key, item.key.strip("`")):
            del rest["displayName"]
        if "jsonSchema" in rest:
            rest["jsonSchema"] = variable.json_schema
        # In the steps form, a variable that nothing sets must say so.
        has_default = item.default_value is not None or item.key in self._original.never_set
        default = {"default": item.default_value} if has_default else {}
        rest = {_OF_A_VARIABLE.get(key, key): value for key, value in rest.items()}
        return {"type": _TYPE_NAMES[variable.type], **default, **rest}

    def _in_googles_form(self, item: IntegrationParameter) -> Data:
        kind = self._original.types[item.key]
        long = {"key": item.key, "dataType": kind.value} | said(item, "isTransient", "producer")
        if long.get("displayName") == item.key:
            del long["displayName"]
        return long | ({} if item.default_value is None else {"defaultValue": wrap(item.default_value, kind)})


def _setting(short: Data, value: Any) -> Any:
    if (value is not None and "default" not in short) or short.get("default") == value:
        short = {"type": short["type"], **({} if value is None else {"default": value})} | short
    elif value is not None:
        short |= {"value": value}
    default = short.get("default")
    is_plain = isinstance(default, str | int) and default not in TYPES and TYPES[short["type"]] is type_of(default)
    return default if is_plain and len(short) == 2 else short


def _retry(policy: Data) -> Data:
    """Empty for a policy that `retry` cannot say."""
    names = {strategy: name for name, strategy in STRATEGIES.items()}
    name = names.get(RetryStrategy(policy.get("retryStrategy", "")))
    if (
        not name
        or "maxRetries" not in policy
        or policy.keys() - {"retryStrategy", "maxRetries", "intervalTime", "condition"}
    ):
        return {}
    retry = {"strategy": name, "times": policy["maxRetries"], "interval": policy.get("intervalTime", "1s")}
    return retry | ({"if": policy["condition"]} if policy.get("condition") else {})
