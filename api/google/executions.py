"""Executions: get, list, cancel and replay."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import Query

from api.access import Role, allow
from api.errors import failure_reply
from api.google.firing import plain
from api.google.listing import Listing
from api.google.logs import V2_STATES, render_execution, render_execution_v2, render_task_v2, started_tasks
from api.google.names import ANY, Location, google_router, unless_any
from api.service import UsesService
from api.wire import Json
from headrace.engine.records import Record, State
from headrace.errors import NotFoundError
from headrace.expressions.filters import Comparison, Fields, Filter, parse_filter, timestamp
from headrace.expressions.values import json_text
from headrace.plan import Plan
from headrace.service import replays
from headrace.service.payload import Payload
from headrace.service.use_cases import Service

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


async def _whole(service: Service, parent: str, name: str, execution_id: str) -> dict[str, Any]:
    record = await service.runs.read(execution_id, unless_any(name))
    rendered = render_execution(parent, record, await service.runs.plan_of(record))
    if replays := await service.runs.replays_of(record):
        rendered["replayInfo"]["replayedExecutionInfoIds"] = replays
    return rendered


async def _list(
    service: Service, parent: str, name: str, listing: Listing, render: Callable[[str, Record, Plan], dict[str, Any]]
) -> dict[str, Any]:
    wanted = parse_filter(listing.filter, _FIELDS)
    wanted = wanted if name == ANY else Filter((Comparison("integration", "=", name), wanted))
    records, token = await service.runs.page(wanted, listing.page_size, listing.page_token)
    rows = [render(parent, record, await service.runs.plan_of(record)) for record in records]
    return {"executions": listing.masked(rows)} | ({"nextPageToken": token} if token else {})


@router.get(_EXECUTIONS)
async def list_executions(
    service: UsesService,
    parent: Location,
    name: str,
    listing: Listing,
    without_params: Annotated[bool, Query(alias="snapshotMetadataWithoutParams")] = False,
) -> Json:
    """`filter` takes state, integration_name, execution_id, trigger_id, create_time and update_time."""
    page = await _list(service, parent, name, listing, render_execution)
    for execution in page["executions"] if without_params else ():
        for snapshot in execution.get("executionDetails", {}).get("executionSnapshots", ()):
            del snapshot["params"]
    return Json(page)


@router.get(_EXECUTION + ":download")
async def download_execution(service: UsesService, parent: Location, name: str, execution_id: str) -> Json:
    return Json({"content": json_text(await _whole(service, parent, name, execution_id))})


@router.get(_EXECUTION)
@allow(*Role)
async def get_execution(service: UsesService, parent: Location, name: str, execution_id: str) -> Json:
    """An execution with its log, oldest snapshot first. A snapshot's `params` hold what its task changed."""
    return Json(await _whole(service, parent, name, execution_id))


@router.post(_EXECUTION + ":cancel")
@allow(Role.INVOKER)
async def cancel(service: UsesService, name: str, execution_id: str, body: Cancel | None = None) -> Json:
    """Ask an execution to stop. It compensates first, so its state follows later."""
    await service.runs.cancel(execution_id, body.cancel_reason if body else "", unless_any(name))
    return Json({"isCanceled": True})


@router.post(_EXECUTION + ":replay")
@allow(Role.INVOKER)
async def replay(service: UsesService, name: str, execution_id: str, body: Replay | None = None) -> Json:
    """Run the version now published with an ended execution's inputs, in its mode."""
    body = body or Replay()
    wanted = replays.Replay(
        reason=body.replay_reason,
        from_failure=body.replay_mode == "REPLAY_MODE_POINT_OF_FAILURE",
        inputs=plain(body.modified_parameters),
        only=[path.strip().split(".", 1)[-1] for path in body.update_mask.split(",") if path.strip()],
    )
    fired = await service.runs.replay(execution_id, wanted, unless_any(name))
    answer = {"executionId": fired.execution_id, "replayedExecutionId": execution_id}
    if fired.record is None:
        return Json(answer)
    if fired.record.error:
        return failure_reply(fired.record)
    return Json({**answer, "outputParameters": fired.record.outputs})


@router_v2.get(_EXECUTIONS)
async def list_executions_v2(service: UsesService, parent: Location, name: str, listing: Listing) -> Json:
    return Json(await _list(service, parent, name, listing, render_execution_v2))


@router_v2.get(_EXECUTION)
@allow(*Role)
async def get_execution_v2(service: UsesService, parent: Location, name: str, execution_id: str) -> Json:
    record = await service.runs.read(execution_id, unless_any(name))
    return Json(render_execution_v2(parent, record, await service.runs.plan_of(record)))


@router_v2.get(_EXECUTION + "/taskExecutions/{number}")
@allow(*Role)
async def get_task_execution(service: UsesService, parent: Location, name: str, execution_id: str, number: int) -> Json:
    record = await service.runs.read(execution_id, unless_any(name))
    if number - 1 not in started_tasks(record):
        raise NotFoundError(f"execution {execution_id} has no task execution {number}")
    return Json(render_task_v2(parent, record, await service.runs.plan_of(record), number - 1))
