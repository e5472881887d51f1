"""The console's cookies: a session, and a notice for the next page. The API takes neither."""

import base64
from contextlib import suppress

from fastapi import Request, Response
from itsdangerous import BadData

from api.service import service_of
from headrace.errors import HeadraceError, shorten
from headrace.store.access_keys import Caller

SESSION = "headrace_session"
NOTICE = "headrace_notice"

_LIFETIMES = {SESSION: 12 * 3600, NOTICE: 60}


def _write(request: Request, response: Response, name: str, value: object) -> None:
    service = service_of(request)
    over_tls = request.headers.get("origin", "").startswith("https://")
    signed = service.keyring.signer(name).dumps(value)
    response.set_cookie(name, signed, _LIFETIMES[name], httponly=True, samesite="lax", secure=over_tls)


def _read(request: Request, name: str) -> list[str]:
    service = service_of(request)
    with suppress(BadData):
        return list(service.keyring.signer(name).loads(request.cookies.get(name, ""), max_age=_LIFETIMES[name]))
    return []


def begin_session(request: Request, response: Response, key: str) -> None:
    """The cookie holds the key, encrypted. Each request looks it up again, so that revoking it ends the session."""
    service = service_of(request)
    _write(request, response, SESSION, [base64.b64encode(service.keyring.encrypt(key.encode())).decode()])


async def session_holder(request: Request) -> Caller | None:
    service = service_of(request)
    if not (session := _read(request, SESSION)):
        return None
    try:
        key = service.keyring.decrypt(base64.b64decode(session[0])).decode()
    except HeadraceError:
        return None
    return await service.keys.holder_of(key)


def leave_notice(request: Request, response: Response, tone: str, text: str) -> None:
    _write(request, response, NOTICE, [tone, shorten(text, 500)])


def read_notice(request: Request) -> list[str]:
    """Its tone and its text, or nothing."""
    return _read(request, NOTICE)
