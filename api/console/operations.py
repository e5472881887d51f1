"""Failed events, ordered groups, recipes and connections."""

from collections import defaultdict
from typing import Annotated, Literal

from fastapi import Depends, Form, Query, Request, Response
from pydantic import Field

from api import connections, groups, outbox, recipes
from api.access import like
from api.backend import UsesBackend
from api.console.formats import counted, pretty, url
from api.console.pages import answer_of, back, console_router, download, page
from api.wire import Json
from headrace.errors import InvalidError, NotFoundError
from headrace.operations.outbox import Where, matching
from headrace.store.tables import events

router = console_router("/console/operations")

Position = Annotated[int, Query(ge=0, lt=2**31)]
EventIds = list[Annotated[int, Field(ge=0, lt=2**63)]]

_EVENTS = 25
_TASKS = 100


@router.get("")
async def list_causes(request: Request, backend: UsesBackend) -> Response:
    box = backend.operations.outbox
    return await page(
        request,
        "causes.html",
        causes=await box.causes(matching(0)),
        failed=await box.count(matching(0)),
        queued=await box.count([events.c.remaining_retries > 0]),
    )


async def _of_cause(integration: str | None = None, cause: str | None = None) -> Where:
    """An event that was stopped by hand has no cause, and its link an empty one."""
    wanted = matching(0, integration)
    return wanted if integration is None and cause is None else [*wanted, events.c.cause == cause]


OfCause = Annotated[Where, Depends(_of_cause)]


@router.get("/events")
async def list_events(
    request: Request,
    backend: UsesBackend,
    where: OfCause,
    integration: str = "",
    cause: str = "",
    queued: bool = False,
    event: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> Response:
    """The failed events of one cause, those that are still being tried, or a single one."""
    where = [events.c.id == event] if event else [events.c.remaining_retries > 0] if queued else where
    listed = await answer_of(outbox.list_events(backend, request.scope["caller"], where, size=_EVENTS, after=after))
    query = {"integration": integration, "cause": cause, "queued": queued}
    following = listed.get("nextPageToken")
    return await page(
        request,
        "events.html",
        events=listed["events"],
        count=await backend.operations.outbox.count(where),
        query=query,
        first=url("operations", "events", **query) if after else "",
        more=url("operations", "events", **query, after=following) if following else "",
    )


@router.get("/events/{event_id}/value")
async def download_parameter(backend: UsesBackend, event_id: outbox.EventId, name: str) -> Response:
    parameters = (await answer_of(outbox.get_event(backend, event_id)))["parameters"]
    if name not in parameters:
        raise NotFoundError(f"event {event_id} has no such parameter")
    return download(f"{name}.{'txt' if isinstance(parameters[name], str) else 'json'}", pretty(parameters[name]))


@router.post("/events/{action}")
async def change_events(
    request: Request,
    backend: UsesBackend,
    action: Literal["revive", "delete"],
    where: OfCause,
    every: bool = False,
    event: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    chosen: Annotated[EventIds, Form()] = [],  # noqa: B006
    from_beginning: Annotated[bool, Form()] = False,
) -> Response:
    """Acts on one event, on those that are ticked, or with `every` on all of a cause."""
    if not (every or event or chosen):
        raise InvalidError("tick the events first")
    where = where if every else [*where, events.c.id.in_([event] if event else chosen)]
    if action == "delete":
        return back(request, f"Deleted {counted(await backend.operations.outbox.delete_failed(where), 'event')}.")
    count, _ = await backend.operations.outbox.set_retries(where, 1, from_beginning, 0)
    return back(request, f"Revived {counted(count, 'event')}. One that fails again comes back here.")


@router.get("/groups")
async def list_groups(request: Request, backend: UsesBackend, skip: Position = 0) -> Response:
    listed = await answer_of(groups.list_tasks(backend, None, _TASKS, skip))
    by_group = defaultdict(list)
    for task in listed["tasks"]:
        by_group[task["groupKey"]].append(task)
    return await page(
        request,
        "groups.html",
        groups=[(await backend.operations.groups.policy(key), tasks) for key, tasks in by_group.items()],
        tasks={task["id"]: task for task in listed["tasks"]},
        first=url("operations", "groups") if skip else "",
        more=url("operations", "groups", skip=listed["nextPageToken"]) if "nextPageToken" in listed else "",
    )


@router.post("/groups/{task_id}/{action}")
@like(groups.pause_task)
async def switch_task(
    request: Request, backend: UsesBackend, task_id: str, action: Literal["pause", "resume"]
) -> Response:
    await (groups.pause_task if action == "pause" else groups.resume_task)(backend, task_id)
    return back(request, "Paused. Its group goes on without it." if action == "pause" else "Resumed.")


@router.get("/recipes")
async def list_recipes(request: Request, backend: UsesBackend) -> Response:
    found = (await answer_of(recipes.list_recipes(backend)))["recipes"]
    logs = {item["name"]: (await answer_of(recipes.get_log(backend, item["name"])))["entries"] for item in found}
    return await page(request, "recipes.html", recipes=found, logs=logs)


@router.post("/recipes/{name}/poll")
@like(recipes.run_recipe)
async def poll_recipe(request: Request, backend: UsesBackend, name: str) -> Response:
    await recipes.run_recipe(backend, name)
    return back(request, f"{name} has polled. Any error is in its log.")


@router.post("/recipes/{name}/{action}")
async def switch_recipe(
    request: Request, backend: UsesBackend, name: str, action: Literal["enable", "disable"]
) -> Response:
    await (recipes.enable_recipe if action == "enable" else recipes.disable_recipe)(backend, name)
    return back(request, f"{name} is switched {'on' if action == 'enable' else 'off'}.")


@router.get("/connections")
async def list_connections(request: Request, backend: UsesBackend) -> Response:
    bound = (await answer_of(connections.list_connections(backend)))["connections"]
    users: dict[str, set[str]] = defaultdict(set)
    for published in await backend.versions.all_published():
        for need in published.plan.needs:
            if need.what == "connection":
                users[need.name].add(published.plan.integration)
    known = {*(item["name"] for item in bound), *backend.publisher.served_by_functions}
    return await page(request, "connections.html", bound=bound, unbound=sorted(users.keys() - known), users=users)


@router.post("/connections/{name}")
@like(connections.test_connection)
async def check_connection(backend: UsesBackend, name: str) -> Json:
    return await connections.test_connection(backend, name)
