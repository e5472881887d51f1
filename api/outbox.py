"""The outbox, with the routes and field names of the TASKANA adapter's."""

import uuid
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from pydantic import AwareDatetime, Field
from pydantic_core import from_json

from api.access import Role, Who, allow, holds
from api.backend import Backend, UsesBackend
from api.wire import Json, JsonRoute, Payload
from headrace.document.source import check_name
from headrace.errors import ForbiddenError, InvalidError, NotFoundError, suggest
from headrace.expressions.durations import Seconds
from headrace.expressions.values import check_value
from headrace.operations.outbox import Event, EventContent, NewEvent, Where, is_due, matching
from headrace.security.masking import masks
from headrace.store.tables import events
from headrace.temporal.executions import derive_id

router = APIRouter(prefix="/outbox-rest/events", tags=["Outbox"], route_class=JsonRoute)

_MOST_RETRIES = 1_000_000

EventId = Annotated[int, Path(ge=0, lt=2**63)]
Retries = Annotated[int, Query(ge=0, le=_MOST_RETRIES, description="Exactly this many remaining")]


class Post(Payload):
    integration: str
    trigger: Annotated[str | None, Field(max_length=400, pattern=r"^[^\x00]*$")] = None
    parameters: dict[str, Any] | None = None


class Revive(Payload):
    remaining_retries: Annotated[int, Field(ge=0, le=_MOST_RETRIES, strict=True)]
    from_beginning: bool = False
    """Start a failed run afresh, and not from its point of failure."""
    spread_over: Seconds = 0
    """Let the events become due one by one over this time."""


class Report(Payload):
    error_log: str = ""
    lock_expires_at: AwareDatetime | None = None


class Acknowledge(Payload):
    task_creation_ids: Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], Field(max_length=1_000)]


async def _narrowed(request: Request, integration: str | None = None, cause: str | None = None) -> Where:
    """A misspelt filter would otherwise widen a change to every event."""
    known = ["integration", "cause", *(field.alias for field in request.scope["route"].dependant.query_params)]
    for name in request.query_params:
        if name not in known:
            raise InvalidError(f"there is no parameter {name} here; {suggest(name, known)}")
    return matching(integration=integration, cause=cause)


Narrowed = Annotated[Where, Depends(_narrowed)]


async def _shown(backend: Backend, rows: list[Event]) -> list[dict[str, Any]]:
    return await backend.mask_parameters(list(map(_render, rows)), "integration")


def _render(event: Event) -> dict[str, Any]:
    return {
        "id": event["id"],
        "integration": event["integration"],
        "trigger": event["trigger"] or None,
        "recipe": event["recipe"],
        "parameters": from_json(event["parameters"]),
        "executionId": event["execution_id"],
        "remainingRetries": event["remaining_retries"],
        "running": event["is_running"],
        "blockedUntil": event["blocked_until"],
        "lockExpiresAt": event["lock_expires_at"],
        "created": event["created"],
        "error": event["attempts"][-1]["error"] if event["attempts"] else None,
        "cause": event["cause"],
        "attempts": event["attempts"],
    }


@router.post("", status_code=201)
@allow(Role.INVOKER)
async def post_event(backend: UsesBackend, body: Post, idempotency_key: Annotated[str, Header()] = "") -> Json:
    """Store an event. This works while Temporal is down, and before the integration is published."""
    inputs = body.parameters or {}
    check_value(inputs, "parameters")
    key = derive_id(body.integration, "outbox", idempotency_key) if idempotency_key else str(uuid.uuid4())
    published = await backend.versions.find_published(check_name(body.integration))
    shown = inputs | masks(inputs, published.plan) if published else inputs
    new = NewEvent(key, body.integration, EventContent(inputs=inputs), body.trigger or "", shown=shown)
    return Json(_render(await backend.operations.outbox.add(new)), 201)


@router.get("")
async def list_events(
    backend: UsesBackend,
    caller: Who,
    where: Narrowed,
    retries: Annotated[int | None, Query(ge=0, le=_MOST_RETRIES)] = None,
    kind: Annotated[str, Query(alias="type", description="`create` lists only the events that are due")] = "",
    lock_for: Annotated[
        int | None, Query(alias="lock-for", ge=0, le=31 * 86400, description="Claim for so many seconds")
    ] = None,
    size: Annotated[int, Query(alias="pageSize", ge=1, le=1_000)] = 100,
    after: Annotated[int, Query(alias="pageToken", ge=0, lt=2**63)] = 0,
) -> Json:
    """Oldest first."""
    if lock_for is not None and not holds(caller):
        raise ForbiddenError("a claim holds events back, and so needs the role admin")
    where = [*where, *matching(retries), *(is_due() if kind == "create" else ())]
    page = await backend.operations.outbox.page(where, after, size, lock_for)
    return Json(
        {"events": await _shown(backend, page)} | ({"nextPageToken": str(page[-1]["id"])} if len(page) == size else {})
    )


@router.get("/count")
async def count_events(backend: UsesBackend, where: Narrowed, retries: Retries = 0) -> Json:
    return Json({"eventsCount": await backend.operations.outbox.count([*where, *matching(retries)])})


@router.get("/causes")
async def count_by_cause(backend: UsesBackend, where: Narrowed) -> Json:
    """The failed events, counted by integration and cause."""
    rows = await backend.operations.outbox.causes([*where, *matching(0)])
    return Json(
        {"causes": [{"integration": name, "cause": cause, "eventsCount": count} for name, cause, count in rows]}
    )


@router.patch("")
async def revive_events(
    backend: UsesBackend, where: Narrowed, retries: Retries, body: Revive, preview: bool = False
) -> Json:
    """Set the retries of all events that match. The reply lists the first of them. `preview` changes nothing."""
    outbox, where = backend.operations.outbox, [*where, *matching(retries)]
    if preview:
        count, changed = await outbox.count(where), await outbox.page(where, 0, 100)
    else:
        count, changed = await outbox.set_retries(where, body.remaining_retries, body.from_beginning, body.spread_over)
    return Json({"events": await _shown(backend, changed), "eventsCount": count})


@router.post("/delete-failed-events", status_code=204)
async def delete_failed_events(backend: UsesBackend, where: Narrowed) -> Response:
    await backend.operations.outbox.delete_failed(where)
    return Response(status_code=204)


@router.post("/delete-successful-events", status_code=204)
async def acknowledge(backend: UsesBackend, body: Acknowledge) -> Response:
    """For a consumer that has claimed events and dealt with them itself."""
    await backend.operations.outbox.delete_delivered(body.task_creation_ids)
    return Response(status_code=204)


@router.post("/unlock-event/{event_id}", status_code=204)
async def unlock_event(backend: UsesBackend, event_id: EventId) -> Response:
    await backend.operations.outbox.unlock(event_id)
    return Response(status_code=204)


@router.get("/{event_id}")
async def get_event(backend: UsesBackend, event_id: EventId) -> Json:
    return Json((await _shown(backend, [await backend.operations.outbox.get(event_id)]))[0])


@router.patch("/{event_id}")
async def revive_event(backend: UsesBackend, event_id: EventId, body: Revive) -> Json:
    """Set its retries. It is due at once, unless it is claimed."""
    _, changed = await backend.operations.outbox.set_retries(
        [events.c.id == event_id], body.remaining_retries, body.from_beginning, 0
    )
    if not changed:
        raise NotFoundError(f"there is no event {event_id}")
    return Json((await _shown(backend, changed))[0])


@router.delete("/{event_id}", status_code=204)
async def delete_event(backend: UsesBackend, event_id: EventId) -> Response:
    """Only a failed event can be deleted."""
    await backend.operations.outbox.delete_one_failed(event_id)
    return Response(status_code=204)


@router.post("/{event_id}/decrease-remaining-retries", status_code=204)
async def report_failure(backend: UsesBackend, event_id: EventId, body: Report) -> Response:
    """For a consumer that has claimed the event and failed at it."""
    await backend.operations.outbox.report_failure(event_id, body.error_log, body.lock_expires_at)
    return Response(status_code=204)
