"""Says which inputs each trigger must be given."""

from headrace.compiler.findings import Findings
from headrace.document.model import Document
from headrace.plan import Plan


def require_inputs(document: Document, plan: Plan, findings: Findings) -> None:
    for setting in document.integration_config_parameters:
        if setting.parameter.required:
            message = "this has no effect; a config variable without a value is always required"
            findings.warn(f"variable {setting.parameter.key}", "required", message)
    for item in document.integration_parameters:
        if not isinstance(item.required, bool):
            findings.warn(f"variable {item.key}", "required", "this is ignored; it should be true or false")
    required = {item.key: item for item in document.integration_parameters if item.required is True}
    if not required:
        return
    for config, trigger in zip(document.trigger_configs, plan.triggers.values(), strict=False):
        # A loop's body has the document's inputs by default, and its caller maps only those that it needs.
        if trigger.is_api or (trigger.is_private and config.input_variables.names):
            trigger.required = [name for name in trigger.inputs if name in required]
        elif not trigger.is_called:
            read = {name for node in plan.tasks_of(trigger) for name in node.reads or ()} - {trigger.variable}
            for name in (name for name in required if name in read):
                message = f"{trigger.id} cannot give it, and leads to a task that reads it; set a default instead"
                findings.warn(f"variable {name}", "required", message)
    taken = {name for trigger in plan.triggers.values() for name in trigger.inputs}
    for name, item in required.items():
        if name not in taken:
            findings.warn(f"variable {name}", "required", "this has no effect, since no trigger takes it as an input")
        elif item.default_value is not None:
            findings.warn(
                f"variable {name}", "defaultValue", "the input is required, so this never applies; remove one"
            )
