"""The inbox of pending suspensions, and deciding them."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from api.access import Role, Who, allow, like
from api.backend import UsesBackend
from api.console.formats import url
from api.console.pages import back, console_router, page
from api.google import suspensions
from api.google.names import ANY

router = console_router("/console/approvals")

_PAGE = 10  # Each is read from its worker.


@router.get("")
@allow(Role.APPROVER, Role.VIEWER)
async def inbox(request: Request, backend: UsesBackend, token: str = "") -> Response:
    records, following = await backend.search.awaiting_decision(_PAGE, token)
    shown = [await backend.fit_to_show(record) for record in records]
    pending = [(record, item) for record in shown for item in record.suspensions if not item.decision]
    return await page(
        request,
        "approvals.html",
        pending=sorted(pending, key=lambda pair: pair[1].create_time),
        first=url("approvals") if token else "",
        more=url("approvals", token=following) if following else "",
    )


@router.post("/{suspension_id}/lift")
@like(suspensions.lift)
async def lift(
    request: Request, backend: UsesBackend, caller: Who, suspension_id: str, result: Annotated[str, Form()] = ""
) -> Response:
    await suspensions.lift(caller, backend, ANY, ANY, suspension_id, suspensions.Lift(suspension_result=result))
    return back(request, "Resumed.")


@router.post("/{suspension_id}/resolve")
@like(suspensions.resolve)
async def resolve(
    request: Request,
    backend: UsesBackend,
    caller: Who,
    suspension_id: str,
    state: Annotated[Literal["LIFTED", "REJECTED"], Form()],
) -> Response:
    decision = suspensions.Resolve(suspension=suspensions.Resolved(state=state))
    await suspensions.resolve(caller, backend, ANY, ANY, suspension_id, decision)
    return back(request, "Approved." if state == "LIFTED" else "Rejected.")
