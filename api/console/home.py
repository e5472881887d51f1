"""Where each role begins, the counts beside the navigation, and addresses that lead nowhere."""

from contextlib import suppress

from fastapi import Request, Response

from api.access import Role, Who, allow, holds
from api.backend import UsesBackend
from api.console.formats import url
from api.console.pages import console_router, go, page
from api.wire import Json
from headrace.errors import NotFoundError, UnavailableError
from headrace.operations.outbox import matching

router = console_router("")


@router.get("/")
@router.get("/console")
@allow(*Role)
async def home(request: Request, caller: Who, fire: str = "", execution: str = "") -> Response:
    """An invoker may list nothing, and so names what to open."""
    if fire.strip():
        return go(request, url("integrations", fire.strip(), "fire"))
    if execution.strip():
        return go(request, url("executions", execution.strip()))
    if holds(caller, Role.VIEWER):
        return go(request, url("integrations"))
    if holds(caller, Role.APPROVER) and not holds(caller, Role.INVOKER):
        return go(request, url("approvals"))
    return await page(request, "start.html")


@router.get("/console/counts")
@allow(*Role)
async def counts(backend: UsesBackend, caller: Who) -> Response:
    found = {}
    if holds(caller, Role.VIEWER):
        found["operations"] = await backend.operations.outbox.count(matching(0))
    if holds(caller, Role.VIEWER, Role.APPROVER):
        with suppress(UnavailableError):
            found["approvals"] = await backend.search.count_awaiting_decision()
    return Json(found)


@router.get("/console/{rest:path}")
@allow(*Role)
async def nowhere() -> Response:
    raise NotFoundError("the console has no such page")
