"""The commands for firing, executions and suspensions."""

from __future__ import annotations

import asyncio
import json
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from cli.arguments import AsJson, Inputs, TriggerName, Url, local_time, plain_text, print_json, print_table
from cli.commands.session import V1, ask, fetch_all, segment, talk
from headrace.errors import shorten

if TYPE_CHECKING:
    from cli.remote import Remote

executions = typer.Typer(name="executions", help="List, show, cancel and replay executions.")
suspensions = typer.Typer(name="suspensions", help="List and decide what waits for a decision.")

ExecutionId = Annotated[str, typer.Argument(metavar="EXECUTION")]
SuspensionId = Annotated[str, typer.Argument(metavar="SUSPENSION")]
Integration = Annotated[str, typer.Argument(help="By default, all.", show_default=False)]
Reason = Annotated[str, typer.Option(help="For the execution's log.")]


def _path(execution_id: str) -> str:
    return f"{V1}/integrations/-/executions/{segment(execution_id)}"


async def _follow(server: Remote, execution_id: str) -> Any:
    """Print an execution's progress until it ends, and return its record."""
    from cli.progress import ProgressPrinter
    from headrace.engine.callees import decisions_below
    from headrace.engine.records import Record

    async def read(child: str) -> Record:
        return Record.model_validate(await server.call("GET", f"/executions/{segment(child)}"))

    progress, pause, ended = ProgressPrinter(), 0.05, set[str]()
    while True:
        found = await server.call("GET", f"/executions/{segment(execution_id)}")
        progress.show(record := Record.model_validate(found))
        if record.state.final:
            return found
        progress.show_decisions(await decisions_below(record, read, ended))
        await asyncio.sleep(pause := min(pause * 1.5, 1))


def fire(
    integration: str,
    inputs: Inputs = None,
    trigger: TriggerName = None,
    wait: Annotated[bool, typer.Option("--wait", help="Show its progress, and print its outputs at the end.")] = False,
    key: Annotated[str, typer.Option("--idempotency-key", help="A repeated key starts no second run.")] = "",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Start an asynchronous execution on a server, and print its id."""
    from cli.files.inputs import read_inputs

    async def conversation(server: Remote) -> Any:
        path = f"/integrations/{segment(integration)}"
        described = await server.call("GET", f"{path}/inputs", trigger=trigger)
        given = read_inputs(inputs or [], described["triggerId"], described["inputs"])
        started = await server.call("POST", f"{path}/events", given, {"Idempotency-Key": quote(key)}, trigger=trigger)
        return await _follow(server, started["executionId"]) if wait else started

    result = talk(url, conversation)
    if as_json or wait:
        print_json(result if as_json else result["outputs"])
    else:
        typer.echo(result["executionId"])
    raise typer.Exit(1 if wait and result["state"] != "SUCCEEDED" else 0)


@executions.command("list")
def list_executions(
    integration: Integration = "-",
    state: Annotated[str | None, typer.Option(help="Such as FAILED or SUSPENDED.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 20,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """The running executions, and then the latest."""
    path = f"{V1}/integrations/{segment(integration)}/executions"
    mask = "name,triggerId,createTime,updateTime,executionDetails.state"
    found = fetch_all(url, path, "executions", limit, filter=state and f"state={state}", pageSize=limit, readMask=mask)
    rows = [
        {
            "id": item["name"].split("/")[-1],
            "integration": item["name"].split("/")[-3],
            "state": item.pop("executionDetails")["state"],
            **item,
        }
        for item in found
    ]
    if as_json:
        return print_json(rows)
    cells = [(row["id"], row["integration"], row["state"], local_time(row["createTime"])) for row in rows]
    return print_table(("Execution", "Integration", "State", "Started"), cells, "No execution matches.")


def _one_line(request: dict[str, Any]) -> str:
    """`--json` has the headers, and the whole body."""
    parts = (value for part, value in request.items() if part != "headers")
    return " ".join(
        shorten(part if isinstance(part, str) else json.dumps(part, ensure_ascii=False), 300) for part in parts
    )


@executions.command()
def show(
    execution_id: ExecutionId,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Show its progress until it ends.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """An execution's tasks, errors, requests and outputs."""
    path = f"/executions/{segment(execution_id)}"
    record = talk(url, lambda server: _follow(server, execution_id)) if follow else ask(url, "GET", path)
    if as_json:
        return print_json(record)
    version, started = record["origin"]["version_number"], local_time(record["create_time"])
    typer.echo(
        f"{record['integration']} (version {version}) {record['state']}, fired by {record['trigger_id']} at {started}\n"
    )
    rows = [
        (
            entry["task"],
            entry["label"],
            entry["state"],
            entry["tries"]["count"] or "",
            (entry["error"] or {}).get("message", ""),
        )
        for entry in record["entries"]
    ]
    print_table(("Task", "Name", "State", "Attempts", "Error"), rows, "It has no task.")
    if calls := [entry for entry in record["entries"] if entry.get("request")]:
        typer.echo("\nRequests:")
        for entry in calls:
            typer.echo(plain_text(f"{entry['task']}: {_one_line(entry['request'])}"))
    typer.echo("\nOutputs:")
    return print_json(record["outputs"])


@executions.command()
def cancel(execution_id: ExecutionId, reason: Reason = "", url: Url = None) -> None:
    """Stop an execution. It undoes what it can first."""
    ask(url, "POST", f"{_path(execution_id)}:cancel", {"cancelReason": reason})
    typer.echo(f"Asked {execution_id} to stop")


@executions.command()
def replay(
    execution_id: ExecutionId,
    from_failure: Annotated[
        bool, typer.Option("--from-failure", help="Do not repeat the tasks that finished.")
    ] = False,
    reason: Reason = "",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Run an ended execution again, on the version now published, and print the new one's id."""
    mode = "REPLAY_MODE_POINT_OF_FAILURE" if from_failure else "REPLAY_MODE_FROM_BEGINNING"
    reply = ask(url, "POST", f"{_path(execution_id)}:replay", {"replayMode": mode, "replayReason": reason})
    return print_json(reply) if as_json else typer.echo(reply["executionId"])


@suspensions.command("list")
def list_suspensions(integration: Integration = "-", url: Url = None, as_json: AsJson = False) -> None:
    """The suspensions that are pending."""
    found = fetch_all(url, f"{V1}/integrations/{segment(integration)}/executions/-/suspensions", "suspensions")
    if as_json:
        return print_json([{"id": item["name"].split("/")[-1], **item} for item in found])
    rows = [
        (
            item["name"].split("/")[-1],
            item["integration"],
            item["taskId"],
            local_time(item["createTime"]),
            item["approvalConfig"]["customMessage"],
        )
        for item in found
    ]
    return print_table(("Suspension", "Integration", "Task", "Since", "Message"), rows, "Nothing waits for a decision.")


def _suspension_path(identifier: str) -> str:
    """An execution's id stands for its one pending suspension."""
    if "_" in identifier:
        return f"{_path('-')}/suspensions/{segment(identifier)}"
    return f"{_path(identifier)}/suspensions/-"


@suspensions.command()
def approve(
    identifier: SuspensionId, result: Annotated[str, typer.Option(help="Text for the flow.")] = "", url: Url = None
) -> None:
    """Approve, or lift. An execution's id will do when it has one pending suspension."""
    ask(url, "POST", f"{_suspension_path(identifier)}:lift", {"suspensionResult": result})
    typer.echo(f"Approved {identifier}")


@suspensions.command()
def reject(identifier: SuspensionId, url: Url = None) -> None:
    """Reject. The flow goes on, with isApproved false."""
    ask(url, "POST", f"{_suspension_path(identifier)}:resolve", {"suspension": {"state": "REJECTED"}})
    typer.echo(f"Rejected {identifier}")
