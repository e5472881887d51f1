"""The inbox of pending suspensions, and deciding them."""

from typing import Annotated

from fastapi import Form, Request, Response

from api.access import Role, Who, allow
from api.console.formats import url
from api.console.pages import back, console_router, page
from api.service import UsesService
from headrace.service.decisions import Awaited, Verdict

router = console_router("/console/approvals")

_PAGE = 10  # Each is read from its worker.


@router.get("")
@allow(Role.APPROVER, Role.VIEWER)
async def inbox(request: Request, service: UsesService, token: str = "") -> Response:
    pending, following = await service.decisions.pending(_PAGE, token)
    return await page(
        request,
        "approvals.html",
        pending=sorted(pending, key=lambda pair: pair[1].create_time),
        first=url("approvals") if token else "",
        more=url("approvals", token=following) if following else "",
    )


@router.post("/{suspension_id}/lift")
@allow(Role.APPROVER, Role.INVOKER)
async def lift(
    request: Request, service: UsesService, caller: Who, suspension_id: str, result: Annotated[str, Form()] = ""
) -> Response:
    await service.decisions.lift(caller, Awaited(suspension_id), result)
    return back(request, "Resumed.")


@router.post("/{suspension_id}/resolve")
@allow(Role.APPROVER)
async def resolve(
    request: Request,
    service: UsesService,
    caller: Who,
    suspension_id: str,
    state: Annotated[Verdict, Form()],
) -> Response:
    await service.decisions.resolve(caller, Awaited(suspension_id), state)
    return back(request, "Approved." if state == "LIFTED" else "Rejected.")
