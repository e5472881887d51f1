"""Executions: get, list, cancel and replay."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import Query

from api.access import Role, allow
from api.backend import Backend, UsesBackend, deadline_in
from api.errors import failure_reply
from api.google.firing import plain
from api.google.listing import Listing
from api.google.logs import V2_STATES, render_execution, render_execution_v2, render_task_v2, started_tasks
from api.google.names import ANY, Location, google_router
from api.wire import Json, Payload
from headrace.engine.records import Original, Record, State
from headrace.errors import ConflictError, InvalidError, NotFoundError, shorten
from headrace.expressions.filters import Comparison, Fields, Filter, parse_filter, timestamp
from headrace.expressions.values import Variables, json_text
from headrace.operations.outbox import left_by
from headrace.plan import Mode, Plan

router = google_router("Executions")
router_v2 = google_router("Executions", "v2")

_EXECUTIONS = "/integrations/{name}/executions"
_EXECUTION = _EXECUTIONS + "/{execution_id}"


def _state(text: str) -> State:
    return State({v2: v1 for v1, v2 in V2_STATES.items()}.get(text.upper(), text.upper()))


_FIELDS: Fields = {
    **dict.fromkeys(("state", "event_execution_state"), ("state", _state)),
    **dict.fromkeys(("integration_name", "workflow_name"), ("integration", str)),
    **dict.fromkeys(("create_time", "create_timestamp"), ("create_time", timestamp)),
    "update_time": ("update_time", timestamp),
    **{name: (name, str) for name in ("execution_id", "trigger_id", "parameter_type")},
}


class Cancel(Payload):
    cancel_reason: str = ""


class Replay(Payload):
    replay_reason: str = ""
    replay_mode: Literal["REPLAY_MODE_UNSPECIFIED", "REPLAY_MODE_FROM_BEGINNING", "REPLAY_MODE_POINT_OF_FAILURE"] = (
        "REPLAY_MODE_FROM_BEGINNING"
    )
    modified_parameters: dict[str, Any] | None = None
    update_mask: str = ""
    """The inputs that `modifiedParameters` changes. Without it, they replace all inputs."""


async def find(backend: Backend, name: str, execution_id: str) -> Record:
    record = await backend.log_of(execution_id)
    if name not in (ANY, record.integration):
        raise NotFoundError(f"execution {execution_id} belongs to {record.integration}, not to {name}")
    return record


async def _whole(backend: Backend, parent: str, name: str, execution_id: str) -> dict[str, Any]:
    record = await find(backend, name, execution_id)
    rendered = render_execution(parent, record, await backend.versions.plan(record.plan))
    if record.state.final and (replays := await backend.search.replays_of(execution_id)):
        rendered["replayInfo"]["replayedExecutionInfoIds"] = replays
    return rendered


async def _list(
    backend: Backend, parent: str, name: str, listing: Listing, render: Callable[[str, Record, Plan], dict[str, Any]]
) -> dict[str, Any]:
    wanted = parse_filter(listing.filter, _FIELDS)
    wanted = wanted if name == ANY else Filter((Comparison("integration", "=", name), wanted))
    records, token = await backend.search.page(wanted, listing.page_size, listing.page_token)
    rows = [
        render(parent, await backend.fit_to_show(record), await backend.versions.plan(record.plan))
        for record in sorted(records, key=lambda record: record.create_time, reverse=True)
    ]
    return {"executions": listing.masked(rows)} | ({"nextPageToken": token} if token else {})


@router.get(_EXECUTIONS)
async def list_executions(
    backend: UsesBackend,
    parent: Location,
    name: str,
    listing: Listing,
    without_params: Annotated[bool, Query(alias="snapshotMetadataWithoutParams")] = False,
) -> Json:
    """`filter` takes state, integration_name, execution_id, trigger_id, create_time and update_time."""
    page = await _list(backend, parent, name, listing, render_execution)
    for execution in page["executions"] if without_params else ():
        for snapshot in execution.get("executionDetails", {}).get("executionSnapshots", ()):
            del snapshot["params"]
    return Json(page)


@router.get(_EXECUTION + ":download")
async def download_execution(backend: UsesBackend, parent: Location, name: str, execution_id: str) -> Json:
    return Json({"content": json_text(await _whole(backend, parent, name, execution_id))})


@router.get(_EXECUTION)
@allow(*Role)
async def get_execution(backend: UsesBackend, parent: Location, name: str, execution_id: str) -> Json:
    """An execution with its log, oldest snapshot first. A snapshot's `params` hold what its task changed."""
    return Json(await _whole(backend, parent, name, execution_id))


@router.post(_EXECUTION + ":cancel")
@allow(Role.INVOKER)
async def cancel(backend: UsesBackend, name: str, execution_id: str, body: Cancel | None = None) -> Json:
    """Ask an execution to stop. It compensates first, so its state follows later."""
    if (state := (await find(backend, name, execution_id)).state).final:
        raise InvalidError(f"execution {execution_id} has ended already, as {state}")
    await backend.executions.cancel(execution_id, shorten(body.cancel_reason if body else "", 500))
    return Json({"isCanceled": True})


@router.post(_EXECUTION + ":replay")
@allow(Role.INVOKER)
async def replay(backend: UsesBackend, name: str, execution_id: str, body: Replay | None = None) -> Json:
    """Run the version now published with an ended execution's inputs, in its mode."""
    body, record = body or Replay(), await find(backend, name, execution_id)
    if not record.state.final:
        raise InvalidError(f"execution {execution_id} is {record.state}; only one that has ended can be replayed")
    progress = None
    if body.replay_mode == "REPLAY_MODE_POINT_OF_FAILURE":
        progress = (await backend.executions.result(execution_id)).progress
        if progress is None:
            raise InvalidError(f"execution {execution_id} left no point of failure; replay it from the beginning")
    published, original = (
        await backend.versions.published(record.integration),
        await backend.executions.start_of(execution_id),
    )
    start = backend.executions.prepare_replay(
        published, Original.of(original), progress, shorten(body.replay_reason, 500)
    )
    start.inputs = _changed_inputs(
        start.inputs, published.plan.accept(start.flow.trigger, plain(body.modified_parameters)), body
    )
    answer = {"executionId": start.execution_id, "replayedExecutionId": execution_id}
    # The replay takes the place of the failure's event, or reviving that would repeat the work.
    outbox, its_event = backend.operations.outbox, left_by(record.integration, execution_id)
    if any(event["is_running"] for event in await outbox.page(its_event, 0, 2)):
        raise ConflictError(f"the outbox is reviving execution {execution_id} already")
    if start.mode is Mode.ASYNC:
        await backend.executions.start(start)
        await outbox.delete_replayed(its_event)
        return Json(answer)
    start.deadline = deadline_in(600)
    ended = await backend.executions.execute(start)
    if ended.error:
        return failure_reply(ended)
    await outbox.delete_replayed(its_event)
    return Json({**answer, "outputParameters": ended.outputs})


def _changed_inputs(original: Variables, modified: Variables, body: Replay) -> Variables:
    named = [path.strip().split(".", 1)[-1] for path in body.update_mask.split(",") if path.strip()]
    if missing := [name for name in named if name not in modified]:
        raise InvalidError(f"updateMask names {missing[0]}, but modifiedParameters gives no such input")
    if named:
        return original | {name: modified[name] for name in named}
    return modified if body.modified_parameters else original


@router_v2.get(_EXECUTIONS)
async def list_executions_v2(backend: UsesBackend, parent: Location, name: str, listing: Listing) -> Json:
    return Json(await _list(backend, parent, name, listing, render_execution_v2))


@router_v2.get(_EXECUTION)
@allow(*Role)
async def get_execution_v2(backend: UsesBackend, parent: Location, name: str, execution_id: str) -> Json:
    record = await find(backend, name, execution_id)
    return Json(render_execution_v2(parent, record, await backend.versions.plan(record.plan)))


@router_v2.get(_EXECUTION + "/taskExecutions/{number}")
@allow(*Role)
async def get_task_execution(backend: UsesBackend, parent: Location, name: str, execution_id: str, number: int) -> Json:
    record = await find(backend, name, execution_id)
    if number - 1 not in started_tasks(record):
        raise NotFoundError(f"execution {execution_id} has no task execution {number}")
    return Json(render_task_v2(parent, record, await backend.versions.plan(record.plan), number - 1))
