"""Suspensions: list, lift and resolve."""

from datetime import timedelta
from typing import Any, Literal

from api.access import Role, Who, allow, holds
from api.backend import Backend, UsesBackend
from api.google.executions import find
from api.google.listing import Listing, text_fields
from api.google.names import ANY, Location, execution_name, google_router
from api.wire import Json, Payload
from headrace.engine.records import Decision, Record, Suspension
from headrace.errors import InvalidError, NotFoundError
from headrace.temporal.executions import execution_of
from headrace.temporal.protocol import Resolution

router = google_router("Suspensions")

_PATH = "/integrations/{name}/executions/{execution_id}/suspensions"
_FIELDS = text_fields("state", "taskId", "integration")


class Lift(Payload):
    suspension_result: str = ""


class Resolved(Payload):
    state: Literal["LIFTED", "REJECTED"]
    task_id: str = ""


class Resolve(Payload):
    suspension: Resolved


def _render(location: str, record: Record, suspension: Suspension) -> dict[str, Any]:
    pause, decision = suspension.pause, suspension.decision
    expiration = {
        "expireTime": suspension.create_time + timedelta(seconds=pause.expire_after),
        "liftWhenExpired": pause.lift_when_expired,
    }
    if pause.remind_after:
        expiration["remindTime"] = suspension.create_time + timedelta(seconds=pause.remind_after)
    rendered = {
        "name": f"{execution_name(location, record.integration, record.execution_id)}/suspensions/{suspension.id}",
        "integration": record.integration,
        "eventExecutionInfoId": record.execution_id,
        "taskId": suspension.task,
        "state": decision.state if decision else "PENDING",
        "createTime": suspension.create_time,
        "lastModifyTime": suspension.resolve_time or suspension.create_time,
        "approvalConfig": {
            "emailAddresses": pause.recipients,
            "customMessage": pause.message,
            "expiration": expiration,
        },
    }
    if decision and suspension.resolve_time:
        rendered["audit"] = {"resolver": decision.resolver or decision.result, "resolveTime": suspension.resolve_time}
    return rendered


async def _decide(
    backend: Backend,
    name: str,
    execution_id: str,
    suspension_id: str,
    decision: Decision,
    task: str = "",
    approves: bool = True,
) -> str:
    """Either id may be `-`, but not both. Returns the execution's."""
    if execution_id == ANY and not (execution_id := execution_of(suspension_id)):
        raise InvalidError("name the execution, or a suspension by the id that Headrace gave it")
    if name != ANY and (owner := await backend.executions.integration_of(execution_id)) != name:
        raise NotFoundError(f"execution {execution_id} belongs to {owner}, not to {name}")
    resolution = Resolution(decision=decision, suspension_id="" if suspension_id == ANY else suspension_id, task=task)
    resolution.may_approve = approves
    await backend.executions.resolve(execution_id, resolution)
    return execution_id


@router.get(_PATH)
@allow(*Role)
async def list_suspensions(
    backend: UsesBackend, parent: Location, name: str, execution_id: str, listing: Listing
) -> Json:
    """With `-` as the execution, the pending suspensions of all."""
    if execution_id == ANY:
        records, token = await backend.search.awaiting_decision(listing.page_size, listing.page_token)
        shown = [await backend.fit_to_show(record) for record in records if name in (ANY, record.integration)]
        rows = [_render(parent, record, item) for record in shown for item in record.suspensions if not item.decision]
        return Json({"suspensions": listing.matching(rows, _FIELDS)} | ({"nextPageToken": token} if token else {}))
    record = await find(backend, name, execution_id)
    return listing.reply("suspensions", [_render(parent, record, item) for item in record.suspensions], _FIELDS)


@router.post(_PATH + "/{suspension_id}:lift")
@allow(Role.APPROVER, Role.INVOKER)
async def lift(
    caller: Who, backend: UsesBackend, name: str, execution_id: str, suspension_id: str, body: Lift | None = None
) -> Json:
    """Resume a suspended execution. The first decision wins, and a later one gets 409.

    An invoker may lift only a Suspend task, which waits for a program.
    """
    decision = Decision(state="LIFTED", result=body.suspension_result if body else "", resolver=caller.name)
    approves = holds(caller, Role.APPROVER)
    return Json(
        {"eventExecutionInfoId": await _decide(backend, name, execution_id, suspension_id, decision, approves=approves)}
    )


@router.post(_PATH + "/{suspension_id}:resolve")
@allow(Role.APPROVER)
async def resolve(
    caller: Who, backend: UsesBackend, name: str, execution_id: str, suspension_id: str, body: Resolve
) -> Json:
    """Approve or reject. A rejection is no failure: the flow goes on with `isApproved` false."""
    decision = Decision(state=body.suspension.state, resolver=caller.name)
    await _decide(backend, name, execution_id, suspension_id, decision, body.suspension.task_id)
    return Json({})
