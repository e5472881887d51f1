"""Reads the folder that `integrationcli integrations scaffold` writes."""

import copy
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cli.files.declarations import Declaration, declarations_in
from headrace.document.source import Source, read_file, read_text
from headrace.errors import DocumentError, InvalidError, Problem, suggest
from headrace.expressions.typed import unwrap
from headrace.expressions.values import json_text

Json = dict[str, Any]

_CODE = {
    "JavaScriptTask": ("script", "javascript/javascript_{}.js"),
    "JsonnetMapperTask": ("template", "datatransformer/datatransformer_{}.jsonnet"),
}
_PARTS = ("overrides", "config-variables", "authconfigs", "tests")
_OVERRIDES = [f"{what}_overrides" for what in ("trigger", "task", "param", "connection", "integration")]
_SCHEDULER = {
    "cloudSchedulerCronTab": "cronTab",
    "cloudSchedulerLocation": "location",
    "cloudSchedulerServiceAccount": "serviceAccountEmail",
}


@dataclass
class Scaffold:
    name: str
    source: Source
    config: Json
    declarations: list[Declaration]
    cases: list[tuple[Path, Json, Json]]  # Each with its typed inputs.
    warnings: list[Problem] = field(default_factory=list)


def is_scaffold(folder: Path) -> bool:
    return any((folder / "src").glob("*.json"))


def environment_folder(folder: Path, environment: str | None) -> Path:
    found = sorted(path.name for path in folder.iterdir() if any((path / part).is_dir() for part in _PARTS))
    if environment and environment not in found:
        raise InvalidError(f"it has no environment {environment}; {suggest(environment, found)}")
    if not environment and len(found) > 1:
        raise InvalidError(f"it has several environments; choose one of {', '.join(found)} with --env")
    return folder / (environment or "".join(found))


def _case(path: Path, configs: Path) -> tuple[Path, Json, Json]:
    """Its inputs are in the file that has its display name, or else its own file's name."""
    data, files = _read(path), {file.stem: file for file in configs.glob("*.json")}
    config = files.get(str(data.get("displayName")), configs / path.name)
    return path, data, dict(_read(config).get("inputParameters") or {})


def read_scaffold(folder: Path, environment: str | None) -> Scaffold:
    main, chosen = min((folder / "src").glob("*.json")), environment_folder(folder, environment)
    data = copy.deepcopy(_read(main))
    overrides = _read(chosen / "overrides" / "overrides.json")
    try:
        _inline_code(data, folder / "src")
        unmatched = _override(data, overrides)
    except (AttributeError, LookupError, TypeError, OSError, UnicodeError) as error:
        raise InvalidError(f"its overrides or code files do not fit {main.name}: {error!r}") from None
    profiles = sorted((chosen / "authconfigs").glob("*.json"))
    return Scaffold(
        name=main.stem,
        source=read_text(json.dumps(data, indent=2)),
        config=_read(chosen / "config-variables" / f"{main.stem}-config.json"),
        declarations=[item for path in profiles for item in declarations_in(path, _read(path))],
        cases=[_case(path, chosen / "test-configs") for path in sorted((chosen / "tests").glob("*.json"))],
        warnings=[
            *read_file(main).warnings,
            *(Problem("overrides.json", key, "this entry matches nothing", "warning") for key in unmatched),
        ],
    )


def _read(path: Path) -> Json:
    try:
        return read_file(path).data if path.exists() else {}
    except DocumentError as error:
        raise InvalidError(f"{path}: {error.problems[0].message}") from None


def _set_parameter(task: Json, key: str, text: str, wrapper: str = "stringValue") -> None:
    task.setdefault("parameters", {})[key] = {"key": key, "value": {wrapper: text}}


def _inline_code(data: Json, source: Path) -> None:
    for task in data.get("taskConfigs", []):
        key, pattern = _CODE.get(task.get("task"), ("", ""))
        if key and (file := source / pattern.format(Path(str(task.get("taskId"))).name)).exists():
            _set_parameter(task, key, file.read_text("utf-8-sig"))


def _override(data: Json, overrides: Json) -> list[str]:
    """Returns the entries that matched nothing."""
    unmatched = [key for key, value in overrides.items() if value and key not in _OVERRIDES]
    for section, target, keys, change in (
        ("trigger_overrides", "triggerConfigs", ["triggerNumber"], _override_trigger),
        ("task_overrides", "taskConfigs", ["taskId", "task"], _override_task),
        ("param_overrides", "integrationParameters", ["key"], _override_variable),
        ("connection_overrides", "taskConfigs", ["taskId", "task"], _override_connection),
    ):
        for index, entry in enumerate(overrides.get(section) or []):
            items = data.get(target, [])
            matching = [item for item in items if all(item.get(key) == entry.get(key) for key in keys)]
            if "cloudSchedulerCronTab" in entry and "triggerNumber" not in entry:  # As scaffold writes them.
                matching = [item for item in items if item.get("triggerType") == "CLOUD_SCHEDULER"]
            for item in matching:
                change(item, entry)
            if not matching:
                unmatched.append(f"{section}[{index}]")
            elif change is _override_task:
                left_out = [key for key in entry.get("parameters") or {} if not _takes_override(matching[0], key)]
                unmatched += [f"{section}[{index}].parameters.{key}" for key in left_out]
    data.update(overrides.get("integration_overrides") or {})
    return unmatched


def _override_trigger(trigger: Json, entry: Json) -> None:
    if entry.get("properties"):
        trigger["properties"] = entry["properties"]
    properties = trigger.setdefault("properties", {})
    if entry.get("apiPath"):
        trigger["triggerId"] = f"api_trigger/{entry['apiPath']}"
    elif entry.get("topicName"):
        properties["Subscription name"] = subscription = f"{entry['projectId']}_{entry['topicName']}"
        trigger["triggerId"] = (
            f"cloud_pubsub_external_trigger/projects/{entry['projectId']}/subscriptions/{subscription}"
        )
    elif trigger.get("triggerType") == "INTEGRATION_CONNECTOR_TRIGGER":
        project, region, connection = (properties[key] for key in ("Project name", "Region", "Connection name"))
        path = f"projects/{project}/locations/{region}/connections/{connection}"
        trigger["triggerId"] = (
            f"integration_connector_trigger/{path}/eventSubscriptions/{properties['Subscription name']}"
        )
    for key, name in _SCHEDULER.items():
        if entry.get(key):
            trigger.setdefault("cloudSchedulerConfig", {})[name] = entry[key]


def _takes_override(task: Json, key: str) -> bool:
    return key in task.get("parameters", {}) and task["task"] != "GenericConnectorTask"


def _override_task(task: Json, entry: Json) -> None:
    for key, parameter in (entry.get("parameters") or {}).items():
        if _takes_override(task, key):
            task["parameters"][key] = parameter
            if key == "authConfig":  # An override names the profile, and that must win over the task's own name for it.
                task["parameters"].pop("authConfigName", None)


def _override_variable(variable: Json, entry: Json) -> None:
    variable["defaultValue"] = entry["defaultValue"]


def _override_connection(task: Json, entry: Json) -> None:
    given = entry["parameters"]
    if name := given.get("connectionName"):
        path = f"projects/-/locations/{given.get('connectionLocation') or '-'}/connections/{name}"
        if config := unwrap(task["parameters"].get("config", {}).get("value")):
            config["connection"]["connectionName"] = path
            _set_parameter(task, "config", json_text(config), "jsonValue")
        else:
            _set_parameter(task, "connectionName", path)
    if given.get("entityType"):
        _set_parameter(task, "entityType", given["entityType"])
