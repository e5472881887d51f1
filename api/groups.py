"""Scheduled tasks in ordered groups."""

import uuid
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import TypeAdapter, ValidationError

from api.access import Role, allow
from api.backend import Backend, UsesBackend
from api.wire import Json, JsonRoute, Payload
from headrace.errors import InvalidError
from headrace.expressions.values import check_value
from headrace.operations.timetable import GroupKey, OnFailure, ScheduledTask

router = APIRouter(tags=["Ordered groups"], route_class=JsonRoute)


class Policy(Payload):
    on_failure: OnFailure
    """`skip` leaves out the rest of the round. `hold` waits until the failed event is revived or deleted."""


async def _put(backend: Backend, task_id: uuid.UUID, task: ScheduledTask, is_declared: bool) -> Json:
    check_value(task.parameters, "parameters")
    plan = (await backend.versions.published(task.name)).plan
    plan.accept(plan.find_trigger(task.trigger_id), task.parameters, from_text=True)
    is_new, described = await backend.operations.groups.put(str(task_id), task, is_declared)
    return Json((await backend.mask_parameters([described], "name"))[0], 201 if is_new else 200)


@router.post("/scheduled-tasks", status_code=201)
@allow(Role.INVOKER)
async def create_task(backend: UsesBackend, task: ScheduledTask) -> Json:
    return await _put(backend, uuid.uuid4(), task, is_declared=False)


@router.put("/scheduled-tasks/{task_id}")
@allow(Role.INVOKER)
async def put_task(backend: UsesBackend, task_id: uuid.UUID, task: ScheduledTask) -> Json:
    """Create or replace a task under an id of your own. Sending the same again changes nothing."""
    return await _put(backend, task_id, task, is_declared=True)


@router.get("/scheduled-tasks")
@allow(Role.INVOKER, Role.VIEWER)
async def list_tasks(
    backend: UsesBackend,
    group_key: Annotated[str | None, Query(alias="groupKey")] = None,
    size: Annotated[int, Query(alias="pageSize", ge=1, le=1_000)] = 100,
    offset: Annotated[int, Query(alias="pageToken", ge=0, lt=2**31)] = 0,
) -> Json:
    """By group, and within one in the order in which they will run."""
    page = await backend.mask_parameters(await backend.operations.groups.page(group_key, offset, size), "name")
    return Json({"tasks": page} | ({"nextPageToken": str(offset + size)} if len(page) == size else {}))


@router.get("/scheduled-tasks/{task_id}")
@allow(Role.INVOKER, Role.VIEWER)
async def get_task(backend: UsesBackend, task_id: str) -> Json:
    return Json((await backend.mask_parameters([await backend.operations.groups.get(task_id)], "name"))[0])


@router.post("/scheduled-tasks/{task_id}:pause")
@allow(Role.INVOKER)
async def pause_task(backend: UsesBackend, task_id: str) -> Json:
    """Its group goes on without it."""
    await backend.operations.groups.set_state(task_id, "PAUSED")
    return await get_task(backend, task_id)


@router.post("/scheduled-tasks/{task_id}:resume")
@allow(Role.INVOKER)
async def resume_task(backend: UsesBackend, task_id: str) -> Json:
    await backend.operations.groups.set_state(task_id, "SCHEDULED")
    return await get_task(backend, task_id)


@router.delete("/scheduled-tasks/{task_id}", status_code=204)
@allow(Role.INVOKER)
async def delete_task(backend: UsesBackend, task_id: str) -> Response:
    """A run that has started goes on."""
    await backend.operations.groups.set_state(task_id, "DELETED")
    return Response(status_code=204)


@router.get("/scheduled-groups/{key:path}")
async def get_group(backend: UsesBackend, key: str) -> Json:
    return Json(await backend.operations.groups.policy(key))


@router.put("/scheduled-groups/{key:path}")
async def set_group(backend: UsesBackend, key: str, body: Policy) -> Json:
    try:
        await backend.operations.groups.set_policy(TypeAdapter(GroupKey).validate_python(key), body.on_failure)
    except ValidationError:
        raise InvalidError("a group's key has 1 to 256 characters") from None
    return await get_group(backend, key)
