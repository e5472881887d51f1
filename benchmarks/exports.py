"""Publishes and runs each export in a folder against local stand-ins, and reports how far it gets.

Each export is published unchanged. To fire its schedules at once, a copy in which they are API triggers then replaces
it. Inputs come from stand_ins.yaml or are made up, and approvals are granted. No task is changed or mocked.
"""

import argparse
import copy
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from pydantic_core import from_json
from temporalio.client import Client
from temporalio.service import RPCError

from activities.tasks.registry import KINDS
from benchmarks.harness import fresh_server
from benchmarks.made_up import value_for
from benchmarks.stand_ins import Samples, StandIns, Stub
from headrace.compiler import compile_document
from headrace.document.enums import InOutType
from headrace.document.model import Document, TriggerConfig
from headrace.document.source import Source, integration_name, read_file
from headrace.errors import HeadraceError, shorten
from headrace.expressions.references import ERROR_INFO
from headrace.expressions.typed import unwrap
from headrace.plan import API_TRIGGER, Need
from headrace.triggers.base import EventKind
from headrace.triggers.pubsub import PubSubTrigger
from headrace.triggers.registry import TRIGGER_KINDS
from tests.services.rabbitmq import rabbitmq
from tests.support.server import Execution, Integration, Server

_ENDED = ("SUCCEEDED", "FAILED", "CANCELLED")
_REFUSED = "REFUSED"
_NOT_FIRED = "NOT FIRED"
_PATIENCE_SECONDS = 30
_MESSAGE = "CloudPubSubMessage"
_SCHEDULES = ("CRON", "CLOUD_SCHEDULER")


class RefusedError(Exception):
    pass


@dataclass
class Export:
    path: Path
    source: Source
    data: dict[str, Any]  # With schedules as API triggers.
    document: Document
    converted: list[str]  # The ids of those.

    @property
    def trigger_ids(self) -> list[str]:
        return [trigger.trigger_id for trigger in self.document.trigger_configs]

    @property
    def calls(self) -> list[tuple[str, str]]:
        """The integration and trigger of each sub-integration call."""
        given = [task.parameters for task in self.document.task_configs]
        return [(item.get("workflowName") or "", item["triggerId"]) for item in given if item.get("triggerId")]

    @property
    def entries(self) -> list[TriggerConfig]:
        """The API and event triggers that the export does not call itself. Where it calls them all, the first."""
        fired = (API_TRIGGER, *_types_of(EventKind))
        public = [item for item in self.document.trigger_configs if item.trigger_type in fired]
        called = {trigger for _, trigger in self.calls}
        return [item for item in public if item.trigger_id not in called] or public[:1]


@dataclass
class Result:
    export: Export
    state: str = _NOT_FIRED
    notes: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)  # The stand-ins that its runs reached.
    had_errors: bool = False


def _types_of(family: type) -> list[str]:
    return [name for name, kind in TRIGGER_KINDS.items() if issubclass(kind, family)]


def load(path: Path) -> Export:
    source = read_file(path)
    data, converted = copy.deepcopy(source.data), []
    for number, trigger in enumerate(data.get("triggerConfigs", []), 1):
        if trigger.setdefault("triggerType", "API") in _SCHEDULES:
            converted.append(f"api_trigger/schedule_{number}")
            trigger |= {"triggerType": "API", "triggerId": converted[-1], "properties": {}}
    return Export(path, source, data, Document.model_validate(data), converted)


def callees(export: Export, exports: list[Export]) -> dict[str, Export]:
    """The other exports that this one calls, directly or not, each under the name by which it is called."""
    found: dict[str, Export] = {}
    queue = [export]
    for caller in queue:
        for name, trigger in caller.calls:
            offering = [item for item in exports if trigger in item.trigger_ids]
            if name in found or not offering or trigger in caller.trigger_ids:
                continue
            # Trigger ids repeat where an integration was cloned, so a matching name and then a neighbour win.
            best = max(offering, key=lambda item: (item.path.stem == name, item.path.parent == caller.path.parent))
            found[name or best.path.stem] = best
            queue.append(best)
    return found


def made_up_inputs(export: Export, trigger: TriggerConfig, samples: Samples) -> dict[str, Any]:
    variables = export.document.integration_parameters
    by_role = [item.key for item in variables if item.input_output_type in (InOutType.IN, InOutType.IN_OUT)]
    taken = [] if trigger.trigger_id in export.converted else trigger.input_variables.names or by_role
    message = {_MESSAGE: samples.inputs[_MESSAGE]} if trigger.trigger_type in _types_of(PubSubTrigger) else {}
    # Google's editor writes "" or {} where the author gave no default.
    return message | {
        item.key: samples.inputs.get(item.key, value_for(item))
        for item in variables
        if item.key in taken and (item.key in samples.inputs or item.default_value in (None, "", {}))
    }


def made_up_config(export: Export, samples: Samples) -> dict[str, Any]:
    unset = [item.parameter for item in export.document.integration_config_parameters if not item.value]
    made_up = {
        item.key.strip("`").removeprefix("CONFIG_"): value_for(item, "sample")
        for item in unset
        if item.default_value in (None, "")
    }
    return made_up | samples.config


def publish(server: Server, export: Export, config: dict[str, Any], name: str = "") -> tuple[Integration, list[Need]]:
    try:
        name = name or integration_name(export.source, export.path)
        integration = server.publish(export.source.text, name, **config)
    except HeadraceError as error:
        raise RefusedError(error.message) from None
    except AssertionError as error:  # It holds the start of the server's reply.
        message = from_json(str(error), allow_partial="trailing-strings")["error"]["message"]
        raise RefusedError(message.splitlines()[0]) from None
    if export.converted:
        integration = server.publish(export.data, name, **config)
    return integration, compile_document(name, export.data, KINDS, config).plan.needs


def family(run: Execution) -> Iterator[Execution]:
    yield run
    for child in run.children:
        yield from family(child)


def finish(run: Execution) -> str:
    """Grant every approval until the run ends or time is up. Returns its state."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (state := run.state) not in _ENDED and time.monotonic() < deadline:
        for suspension in run.suspensions:
            if suspension["state"] == "PENDING":
                run.server.ok("POST", f"/v1/{suspension['name']}:lift", {})
        time.sleep(0.1)
    return state


def errors(run: Execution) -> list[str]:
    """Also those that a catcher or a policy absorbed, and those of sub-integrations that nobody waited for."""
    found = []
    for member in family(run):
        finish(member)
        found += [member.outputs.get("ErrorInfo")]
        found += [unwrap(shot["params"].get(ERROR_INFO)) for shot in member.snapshots]
    return [info["message"] for info in found if info]


def succeeded_tasks(run: Execution) -> Iterator[tuple[str, str, str]]:
    """The integration, number and kind of each, in sub-integrations too."""
    for shot in (shot for member in family(run) for shot in member.snapshots):
        if shot["taskExecutionDetails"][0]["taskExecutionState"] == "SUCCEED":
            about = shot["executionSnapshotMetadata"]
            yield about["integrationName"], about["taskNumber"], about["task"]


def fire(integration: Integration, trigger: TriggerConfig, inputs: dict[str, Any], result: Result) -> Execution | None:
    """The result keeps the first state that is no success."""
    # Failure policies depend on the mode, and clocks and events start asynchronous runs.
    waits = trigger.trigger_type == API_TRIGGER and trigger.trigger_id not in result.export.converted
    reply = integration.post(inputs, trigger=trigger.trigger_id, wait=waits).json()
    run = Execution(integration.server, reply["executionId"]) if "executionId" in reply else None
    state, messages = (finish(run), errors(run)) if run else ("NOT STARTED", [reply["error"]["message"]])
    result.notes += [f"inputs: {', '.join(inputs)}"] if inputs else []
    if messages or state != "SUCCEEDED":
        reason = messages[0] if messages else f"not ended after {_PATIENCE_SECONDS} s"
        result.notes.append(f"{trigger.trigger_id}: {state}{' despite' if state == 'SUCCEEDED' else ''}: {reason}")
        result.had_errors = True
    if result.state in (_NOT_FIRED, "SUCCEEDED"):
        result.state = state
    return run


async def terminate_all(client: Client) -> None:
    async for workflow in client.list_workflows("ExecutionStatus = 'Running'"):
        with suppress(RPCError):  # It has ended meanwhile.
            await client.get_workflow_handle(workflow.id).terminate()


def attempt(server: Server, stub: Stub, broker_url: str, export: Export, exports: list[Export]) -> Result:
    called = callees(export, exports)
    samples = Samples.of(export.path, *(item.path for item in called.values()))
    stand_ins = StandIns(server, stub, broker_url, Path(mkdtemp(dir=server.folder)), samples)
    result, published, connections = Result(export), [], {}
    for name, item in {"": export, **called}.items():
        try:
            integration, needs = publish(server, item, made_up_config(item, samples), name)
        except RefusedError as error:
            if not name:
                return Result(export, _REFUSED, [str(error)])
            result.notes.append(f"calls {name}: {item.path.name} is refused: {error}")
            continue
        published.append(integration)
        stand_ins.provide(item.document, needs)
        connections |= {(integration.name, need.task): need.name for need in needs if need.what == "connection"}
        result.notes += [f"calls {name}: published from {item.path.name}"] if name else []
    for trigger in export.entries:
        run = fire(published[0], trigger, made_up_inputs(export, trigger, samples), result)
        for name, task, kind in succeeded_tasks(run) if run else ():
            if kind == "GenericConnectorTask":  # One that takes its connection from an input has it in the samples.
                names = [connections[name, task]] if (name, task) in connections else samples.connections
                result.used |= {stand_ins.bound[name] for name in names}
    result.used |= {"the stub"} if stub.calls else set()
    # Exports share names, and some poll for ever, so nothing is left for the next one.
    for integration in published:
        server.ok("POST", f"{integration.version}:unpublish", {})
    server.temporal(terminate_all)
    return result


def print_totals(results: list[Result]) -> None:
    states = Counter(result.state for result in results)
    counts = ", ".join(f"{count} {state}" for state, count in states.most_common())
    print(f"\n{len(results) - states[_REFUSED]} of {len(results)} publish; {counts}")
    succeeded = [result for result in results if result.state == "SUCCEEDED"]
    for used, count in Counter(" and ".join(sorted(result.used)) for result in succeeded).most_common():
        print(f"{count:>4} succeed with {used or 'no connection and no call'}")
    print(f"{sum(result.had_errors for result in succeeded):>4} of those despite a task that fails on the way")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for *.json, with its subfolders")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the exports whose path matches")
    arguments = parser.parse_args()
    exports = [load(path) for path in sorted(arguments.folder.rglob("*.json"))]
    chosen = [export for export in exports if re.search(arguments.only, str(export.path))]
    if not chosen:
        parser.error(f"there is no such export in {arguments.folder}")
    results = []
    with Stub() as stub, rabbitmq() as broker, fresh_server(stub) as server:
        for export in chosen:
            results.append(result := attempt(server, stub, broker.url, export, exports))
            used = f" (with {' and '.join(sorted(result.used))})" if result.used else ""
            print(f"{result.state:<10} {export.path.relative_to(arguments.folder)}{used}")
            for note in dict.fromkeys(result.notes):
                print(f"{'':<13}{shorten(' '.join(note.split()), 400)}")
            sys.stdout.flush()
    print_totals(results)
    return 0


if __name__ == "__main__":
    sys.exit(main())
