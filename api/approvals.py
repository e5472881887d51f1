"""The page behind an approval link. Mail scanners open links, so only its form decides."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from api.backend import Backend, UsesBackend
from headrace.engine.records import Decision
from headrace.errors import ConflictError, HeadraceError, NotFoundError
from headrace.temporal.executions import execution_of
from headrace.temporal.protocol import Resolution

router = APIRouter(include_in_schema=False)

_PAGES = Environment(loader=PackageLoader("api"), autoescape=True)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _page(status: int, **values: Any) -> HTMLResponse:
    return HTMLResponse(_PAGES.get_template("approval.html").render(values), status, _HEADERS)


async def _show(backend: Backend, token: str, status: int = 200) -> HTMLResponse:
    invitation = backend.links.read(token)
    record = await backend.log_of(execution_of(invitation.suspension_id))
    for suspension in record.suspensions:
        if suspension.id == invitation.suspension_id:
            return _page(status, record=record, suspension=suspension)
    raise NotFoundError("The approval that this link is for no longer exists.")


@router.get("/approvals/{token}")
async def show(backend: UsesBackend, token: str) -> HTMLResponse:
    try:
        return await _show(backend, token)
    except HeadraceError as error:
        return _page(error.code, problem=error.message)


@router.post("/approvals/{token}")
async def decide(
    backend: UsesBackend, token: str, state: Annotated[Literal["LIFTED", "REJECTED"], Form()]
) -> HTMLResponse:
    try:
        invitation = backend.links.read(token)
        decision = Decision(state=state, resolver=invitation.approver)
        resolution = Resolution(decision=decision, suspension_id=invitation.suspension_id)
        try:
            await backend.executions.resolve(execution_of(invitation.suspension_id), resolution)
        except ConflictError as error:
            return await _show(backend, token, error.code)
        return await _show(backend, token)
    except HeadraceError as error:
        return _page(error.code, problem=error.message)
