"""Fires an integration with plain JSON."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Query

from api.access import Role, allow
from api.backend import UsesBackend, deadline_in
from api.errors import failure_reply
from api.wire import Json, JsonRoute, ServerTimeout
from headrace.plan import Mode

router = APIRouter(tags=["Events"], route_class=JsonRoute)


@router.post(
    "/integrations/{name}/events",
    status_code=202,
    responses={
        202: {"description": "`{executionId}`. The event is on disk."},
        200: {"description": "`{executionId, state, outputs}`, with `wait`."},
    },
)
@allow(Role.INVOKER)
async def fire(
    backend: UsesBackend,
    name: str,
    inputs: Annotated[dict[str, Any] | None, Body(examples=[{}])] = None,
    trigger: Annotated[str | None, Query(description="Needed only when there are several API triggers")] = None,
    wait: Annotated[bool, Query(description="Run synchronously, to the end or the first pause")] = False,
    idempotency_key: Annotated[str, Header(description="A repeated key starts no second run")] = "",
    patience: ServerTimeout = None,
) -> Json:
    """Start an execution. The body is an object of input variables."""
    published = await backend.versions.published(name)
    start = backend.prepare(published, trigger, inputs or {}, Mode.SYNC if wait else Mode.ASYNC, idempotency_key)
    if not wait:
        await backend.executions.start(start)
        return Json({"executionId": start.execution_id}, 202)
    start.deadline = deadline_in(patience)
    record = await backend.executions.execute(start)
    if record.error:
        return failure_reply(record)
    return Json({"executionId": record.execution_id, "state": record.state, "outputs": record.outputs})


@router.get("/integrations/{name}/inputs")
@allow(*Role)
async def inputs_of(backend: UsesBackend, name: str, trigger: str | None = None) -> Json:
    """The inputs that a trigger takes, with their types."""
    plan = (await backend.versions.published(name)).plan
    found = plan.find_trigger(trigger)
    return Json({"triggerId": found.id, "inputs": {key: plan.types[key] for key in found.inputs}})
