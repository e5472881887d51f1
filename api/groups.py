"""Scheduled tasks in ordered groups."""

import uuid
from typing import Annotated

from fastapi import APIRouter, Query, Response

from api.access import Role, allow
from api.service import UsesService
from api.wire import Json, JsonRoute
from headrace.operations.timetable import ScheduledTask
from headrace.service.groups import Policy

router = APIRouter(tags=["Ordered groups"], route_class=JsonRoute)


@router.post("/scheduled-tasks", status_code=201)
@allow(Role.INVOKER)
async def create_task(service: UsesService, task: ScheduledTask) -> Json:
    _, described = await service.groups.put(task)
    return Json(described, 201)


@router.put("/scheduled-tasks/{task_id}")
@allow(Role.INVOKER)
async def put_task(service: UsesService, task_id: uuid.UUID, task: ScheduledTask) -> Json:
    """Create or replace a task under an id of your own. Sending the same again changes nothing."""
    is_new, described = await service.groups.put(task, task_id)
    return Json(described, 201 if is_new else 200)


@router.get("/scheduled-tasks")
@allow(Role.INVOKER, Role.VIEWER)
async def list_tasks(
    service: UsesService,
    group_key: Annotated[str | None, Query(alias="groupKey")] = None,
    size: Annotated[int, Query(alias="pageSize", ge=1, le=1_000)] = 100,
    offset: Annotated[int, Query(alias="pageToken", ge=0, lt=2**31)] = 0,
) -> Json:
    """By group, and within one in the order in which they will run."""
    page = await service.groups.page(group_key, offset, size)
    return Json({"tasks": page} | ({"nextPageToken": str(offset + size)} if len(page) == size else {}))


@router.get("/scheduled-tasks/{task_id}")
@allow(Role.INVOKER, Role.VIEWER)
async def get_task(service: UsesService, task_id: str) -> Json:
    return Json(await service.groups.get(task_id))


@router.post("/scheduled-tasks/{task_id}:pause")
@allow(Role.INVOKER)
async def pause_task(service: UsesService, task_id: str) -> Json:
    """Its group goes on without it."""
    return Json(await service.groups.set_paused(task_id, True))


@router.post("/scheduled-tasks/{task_id}:resume")
@allow(Role.INVOKER)
async def resume_task(service: UsesService, task_id: str) -> Json:
    return Json(await service.groups.set_paused(task_id, False))


@router.delete("/scheduled-tasks/{task_id}", status_code=204)
@allow(Role.INVOKER)
async def delete_task(service: UsesService, task_id: str) -> Response:
    """A run that has started goes on."""
    await service.groups.delete(task_id)
    return Response(status_code=204)


@router.get("/scheduled-groups/{key:path}")
async def get_group(service: UsesService, key: str) -> Json:
    return Json(await service.groups.policy(key))


@router.put("/scheduled-groups/{key:path}")
async def set_group(service: UsesService, key: str, body: Policy) -> Json:
    return Json(await service.groups.set_policy(key, body))
