"""Suspensions: list, lift and resolve."""

from datetime import timedelta
from typing import Any, Literal

from api.backend import Backend, UsesBackend
from api.google.executions import find
from api.google.names import ANY, Location, execution_name, google_router
from api.wire import Json, Payload
from headrace.engine.records import Decision, Record, Suspension
from headrace.errors import InvalidError
from headrace.temporal.executions import execution_of
from headrace.temporal.protocol import Resolution

router = google_router("Suspensions")

_PATH = "/integrations/{name}/executions/{execution_id}/suspensions"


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


async def _decide(backend: Backend, execution_id: str, suspension_id: str, decision: Decision, task: str = "") -> str:
    """Either id may be `-`, but not both. Returns the execution's."""
    if execution_id == ANY and not (execution_id := execution_of(suspension_id)):
        raise InvalidError("name the execution, or a suspension by the id that Headrace gave it")
    resolution = Resolution(decision=decision, suspension_id="" if suspension_id == ANY else suspension_id, task=task)
    await backend.executions.resolve(execution_id, resolution)
    return execution_id


@router.get(_PATH)
async def list_suspensions(backend: UsesBackend, parent: Location, name: str, execution_id: str) -> Json:
    record = await find(backend, name, execution_id)
    return Json({"suspensions": [_render(parent, record, suspension) for suspension in record.suspensions]})


@router.post(_PATH + "/{suspension_id}:lift")
async def lift(
    backend: UsesBackend, name: str, execution_id: str, suspension_id: str, body: Lift | None = None
) -> Json:
    """Resume a suspended execution. The first decision wins, and a later one gets 409."""
    decision = Decision(state="LIFTED", result=body.suspension_result if body else "", resolver="API")
    return Json({"eventExecutionInfoId": await _decide(backend, execution_id, suspension_id, decision)})


@router.post(_PATH + "/{suspension_id}:resolve")
async def resolve(backend: UsesBackend, name: str, execution_id: str, suspension_id: str, body: Resolve) -> Json:
    """Approve or reject. A rejection is no failure: the flow goes on with `isApproved` false."""
    decision = Decision(state=body.suspension.state, resolver="API")
    await _decide(backend, execution_id, suspension_id, decision, body.suspension.task_id)
    return Json({})
