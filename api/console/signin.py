"""Signing in with a key, and out again."""

from typing import Annotated

from fastapi import Form, Request, Response

from api.access import anyone
from api.console import cookies
from api.console.formats import url
from api.console.pages import console_router, go, own_address, page
from api.service import UsesService

router = console_router()


@router.get("/sign-in")
@anyone
async def ask_for_key(request: Request, to: str = "") -> Response:
    if request.scope["caller"]:
        return go(request, own_address(to))
    return await page(request, "sign_in.html", to=to)


@router.post("/sign-in")
@anyone
async def sign_in(request: Request, service: UsesService, key: Annotated[str, Form()] = "", to: str = "") -> Response:
    if await service.keys.holder_of(key.strip()) is None:
        return go(request, url("sign-in", to=to), "That key is not valid. It may have been revoked.", "bad")
    response = go(request, own_address(to))
    cookies.begin_session(request, response, key.strip())
    return response


@router.post("/sign-out")
@anyone
async def sign_out(request: Request) -> Response:
    response = go(request, url("sign-in"))
    response.delete_cookie(cookies.SESSION)
    return response
