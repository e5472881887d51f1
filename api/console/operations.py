"""Failed events, ordered groups, recipes and connections."""

from collections import defaultdict
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import Depends, Form, Path, Query, Request, Response
from pydantic import Field

from api.access import Role, allow
from api.console.formats import counted, pretty, url
from api.console.pages import back, console_router, download, page
from api.service import UsesService
from api.wire import Json
from headrace.errors import InvalidError, NotFoundError
from headrace.operations.outbox import EventFilter
from headrace.service.events import Revival

router = console_router("/console/operations")

Position = Annotated[int, Query(ge=0, lt=2**31)]
EventIds = list[Annotated[int, Field(ge=0, lt=2**63)]]

_EVENTS = 25
_TASKS = 100


@router.get("")
async def list_causes(request: Request, service: UsesService) -> Response:
    return await page(
        request,
        "causes.html",
        causes=await service.events.causes(EventFilter()),
        failed=await service.events.count(EventFilter(retries=0)),
        queued=await service.events.count(EventFilter(queued=True)),
    )


async def _of_cause(integration: str | None = None, cause: str | None = None) -> EventFilter:
    """An event that was stopped by hand has no cause, and its link an empty one."""
    return EventFilter(0, integration, cause, without_cause=integration is not None and cause is None)


OfCause = Annotated[EventFilter, Depends(_of_cause)]


@router.get("/events")
async def list_events(
    request: Request,
    service: UsesService,
    wanted: OfCause,
    integration: str = "",
    cause: str = "",
    queued: bool = False,
    event: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> Response:
    """The failed events of one cause, those that are still being tried, or a single one."""
    wanted = EventFilter(ids=[event]) if event else EventFilter(queued=True) if queued else wanted
    events = await service.events.page(wanted, after, _EVENTS)
    query = {"integration": integration, "cause": cause, "queued": queued}
    following = events[-1]["id"] if len(events) == _EVENTS else None
    return await page(
        request,
        "events.html",
        events=events,
        count=await service.events.count(wanted),
        query=query,
        first=url("operations", "events", **query) if after else "",
        more=url("operations", "events", **query, after=following) if following else "",
    )


@router.get("/events/{event_id}/value")
async def download_parameter(
    service: UsesService, event_id: Annotated[int, Path(ge=0, lt=2**63)], name: str
) -> Response:
    parameters = (await service.events.get(event_id))["parameters"]
    if name not in parameters:
        raise NotFoundError(f"event {event_id} has no such parameter")
    return download(f"{name}.{'txt' if isinstance(parameters[name], str) else 'json'}", pretty(parameters[name]))


@router.post("/events/{action}")
async def change_events(
    request: Request,
    service: UsesService,
    action: Literal["revive", "delete"],
    wanted: OfCause,
    every: bool = False,
    event: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    chosen: Annotated[EventIds, Form()] = [],  # noqa: B006
    from_beginning: Annotated[bool, Form()] = False,
) -> Response:
    """Acts on one event, on those that are ticked, or with `every` on all of a cause."""
    if not (every or event or chosen):
        raise InvalidError("tick the events first")
    wanted = wanted if every else replace(wanted, ids=[event] if event else chosen)
    if action == "delete":
        return back(request, f"Deleted {counted(await service.events.delete_failed(wanted), 'event')}.")
    count, _ = await service.events.revive(wanted, Revival(from_beginning=from_beginning))
    return back(request, f"Revived {counted(count, 'event')}. One that fails again comes back here.")


@router.get("/groups")
async def list_groups(request: Request, service: UsesService, skip: Position = 0) -> Response:
    listed = await service.groups.page(None, skip, _TASKS)
    by_group = defaultdict(list)
    for task in listed:
        by_group[task["groupKey"]].append(task)
    return await page(
        request,
        "groups.html",
        groups=[(await service.groups.policy(key), tasks) for key, tasks in by_group.items()],
        tasks={task["id"]: task for task in listed},
        first=url("operations", "groups") if skip else "",
        more=url("operations", "groups", skip=skip + _TASKS) if len(listed) == _TASKS else "",
    )


@router.post("/groups/{task_id}/{action}")
@allow(Role.INVOKER)
async def switch_task(
    request: Request, service: UsesService, task_id: str, action: Literal["pause", "resume"]
) -> Response:
    await service.groups.set_paused(task_id, action == "pause")
    return back(request, "Paused. Its group goes on without it." if action == "pause" else "Resumed.")


@router.get("/recipes")
async def list_recipes(request: Request, service: UsesService) -> Response:
    found = await service.recipes.all()
    logs = {item["name"]: await service.recipes.log(item["name"]) for item in found}
    return await page(request, "recipes.html", recipes=found, logs=logs)


@router.post("/recipes/{name}/poll")
@allow(Role.INVOKER)
async def poll_recipe(request: Request, service: UsesService, name: str) -> Response:
    await service.recipes.run(name)
    return back(request, f"{name} has polled. Any error is in its log.")


@router.post("/recipes/{name}/{action}")
async def switch_recipe(
    request: Request, service: UsesService, name: str, action: Literal["enable", "disable"]
) -> Response:
    await service.recipes.set_enabled(name, action == "enable")
    return back(request, f"{name} is switched {'on' if action == 'enable' else 'off'}.")


@router.get("/connections")
async def list_connections(request: Request, service: UsesService) -> Response:
    usage = await service.connections.usage()
    return await page(request, "connections.html", bound=usage.bound, unbound=usage.unbound, users=usage.users)


@router.post("/connections/{name}")
async def check_connection(service: UsesService, name: str) -> Json:
    return Json(await service.connections.test(name))


@router.get("/health")
@allow(Role.ADMIN)
async def show_health(request: Request, service: UsesService) -> Response:
    return await page(request, "doctor.html", findings=await service.doctor.examine())
