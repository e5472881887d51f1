"""Publishes and runs each export in a folder against a stub, and reports how far it gets.

The stub answers every call with 200 and `{}`. Triggers that wait for a clock or an event become API triggers, which
take the event as an input. Inputs with no default are made up, and approvals are granted. Nothing else is changed.
"""

import argparse
import copy
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import from_json
from temporalio.client import Client
from temporalio.service import RPCError

from benchmarks.harness import fresh_server
from benchmarks.made_up import value_for
from headrace.document.enums import InOutType, TriggerType
from headrace.document.model import Document, TriggerConfig
from headrace.document.source import Source, integration_name, read_file
from headrace.errors import HeadraceError, shorten
from headrace.references import ERROR_INFO
from headrace.typed import unwrap
from tests.support.server import Execution, Integration, Server
from tests.support.stubs import Answer, Call, Service

_ENDED = ("SUCCEEDED", "FAILED", "CANCELLED")
_REFUSED = "REFUSED"
_PATIENCE_SECONDS = 30
_EVENT_VARIABLES = ["CloudPubSubMessage", "ConnectorEventPayload"]


class Stub(Service):
    """Stands in for every outside host."""

    def answer(self, call: Call) -> Answer:
        return Answer(200, {}, {"Content-Type": "application/json"})


class RefusedError(Exception):
    pass


@dataclass
class Export:
    path: Path
    source: Source
    data: dict[str, Any]  # What is published.
    document: Document
    converted: dict[str, str]  # The new API triggers, with the type that each had.

    @property
    def uses_connectors(self) -> bool:
        # Google's service tasks are named like "Firestore - Document Get".
        return any(task.task == "GenericConnectorTask" or " - " in task.task for task in self.document.task_configs)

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
        """The API triggers that the export does not call itself. Where it calls them all, the first."""
        public = [item for item in self.document.trigger_configs if item.trigger_type is TriggerType.API]
        called = {trigger for _, trigger in self.calls}
        return [item for item in public if item.trigger_id not in called] or public[:1]


@dataclass
class Result:
    export: Export
    state: str = "NOT FIRED"
    notes: list[str] = field(default_factory=list)


def load(path: Path) -> Export:
    source = read_file(path)
    data, converted = copy.deepcopy(source.data), {}
    for number, trigger in enumerate(data.get("triggerConfigs", []), 1):
        if trigger.setdefault("triggerType", "API") not in ("API", "PRIVATE_TRIGGER"):
            name = f"{trigger['triggerType'].lower()}_{number}"
            converted[f"api_trigger/{name}"] = trigger["triggerType"]
            trigger |= {"triggerType": "API", "triggerId": f"api_trigger/{name}", "properties": {"Trigger name": name}}
            trigger["inputVariables"] = {"names": _EVENT_VARIABLES}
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


def made_up_inputs(export: Export, trigger: TriggerConfig) -> dict[str, Any]:
    variables = export.document.integration_parameters
    by_role = [item.key for item in variables if item.input_output_type in (InOutType.IN, InOutType.IN_OUT)]
    taken = trigger.input_variables.names or by_role
    # Google's editor writes "" or {} where the author gave no default.
    return {
        item.key: value_for(item) for item in variables if item.key in taken and item.default_value in (None, "", {})
    }


def publish(server: Server, export: Export, name: str | None = None) -> Integration:
    try:
        return server.publish(export.data, name or integration_name(export.source, export.path))
    except HeadraceError as error:
        raise RefusedError(error.message) from None
    except AssertionError as error:  # It holds the start of the server's reply.
        message = from_json(str(error), allow_partial="trailing-strings")["error"]["message"]
        raise RefusedError(message.splitlines()[0]) from None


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


def fire(integration: Integration, export: Export, trigger: TriggerConfig) -> tuple[str, list[str]]:
    inputs = made_up_inputs(export, trigger)
    notes = [f"made up: {', '.join(inputs)}"] if inputs else []
    # Failure policies depend on the mode, and clocks and events start asynchronous runs.
    reply = integration.post(inputs, trigger=trigger.trigger_id, wait=trigger.trigger_id not in export.converted)
    if "executionId" not in reply.json():
        return "NOT FIRED", [*notes, f"{trigger.trigger_id}: {reply.json()['error']['message']}"]
    run = Execution(integration.server, reply.json()["executionId"])
    state, messages = finish(run), errors(run)
    if messages or state != "SUCCEEDED":
        reason = messages[0] if messages else f"not ended after {_PATIENCE_SECONDS} s"
        notes.append(f"{trigger.trigger_id}: {state}{' despite' if state == 'SUCCEEDED' else ''}: {reason}")
    return state, notes


async def terminate_all(client: Client) -> None:
    async for workflow in client.list_workflows("ExecutionStatus = 'Running'"):
        with suppress(RPCError):  # It has ended meanwhile.
            await client.get_workflow_handle(workflow.id).terminate()


def attempt(server: Server, export: Export, exports: list[Export]) -> Result:
    try:
        integration = publish(server, export)
    except RefusedError as error:
        return Result(export, _REFUSED, [str(error)])
    changes = [f"changed: the {kind} trigger became {trigger}" for trigger, kind in export.converted.items()]
    result, published = Result(export, notes=changes), [integration]
    for name, callee in callees(export, exports).items():
        try:
            published.append(publish(server, callee, name))
            result.notes.append(f"calls {name}: published from {callee.path.name}")
        except RefusedError as error:
            result.notes.append(f"calls {name}: {callee.path.name} is refused: {error}")
    states = []
    for trigger in export.entries:
        state, notes = fire(integration, export, trigger)
        states.append(state)
        result.notes += notes
    if states:
        result.state = next((state for state in states if state != "SUCCEEDED"), "SUCCEEDED")
    # Exports share names, and some poll for ever, so nothing is left for the next one.
    for item in published:
        server.ok("POST", f"{item.version}:unpublish", {})
    server.temporal(terminate_all)
    return result


def totals(label: str, results: list[Result]) -> str:
    states = Counter(result.state for result in results)
    counts = ", ".join(f"{count} {state}" for state, count in states.most_common())
    return f"{label}: {len(results) - states[_REFUSED]} of {len(results)} publish; {counts}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for *.json, with its subfolders")
    parser.add_argument("--only", default="", metavar="TEXT", help="run only the exports whose path holds this")
    arguments = parser.parse_args()
    exports = [load(path) for path in sorted(arguments.folder.rglob("*.json"))]
    chosen = [export for export in exports if arguments.only in str(export.path)]
    if not chosen:
        parser.error(f"there is no such export in {arguments.folder}")
    results = []
    with Stub() as stub, fresh_server(stub) as server:
        for export in chosen:
            results.append(result := attempt(server, export, exports))
            print(f"{result.state:<10} {export.path.relative_to(arguments.folder)}")
            for note in dict.fromkeys(result.notes):
                print(f"{'':<13}{shorten(' '.join(note.split()), 400)}")
            sys.stdout.flush()
    print(f"\n{totals('All', results)}")
    print(totals("With no connector or Google-service task", [r for r in results if not r.export.uses_connectors]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
