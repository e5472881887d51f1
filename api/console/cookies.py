"""The console's cookies: a session, and a notice for the next page. The API takes neither."""

import base64
from contextlib import suppress

from fastapi import Request, Response
from itsdangerous import BadData

from api.access import holder_of
from api.backend import Backend
from headrace.errors import HeadraceError, shorten
from headrace.store.access_keys import Caller

SESSION = "headrace_session"
NOTICE = "headrace_notice"

_LIFETIMES = {SESSION: 12 * 3600, NOTICE: 60}


def _write(request: Request, response: Response, name: str, value: object) -> None:
    backend: Backend = request.app.state.backend
    over_tls = request.headers.get("origin", "").startswith("https://")
    signed = backend.keyring.signer(name).dumps(value)
    response.set_cookie(name, signed, _LIFETIMES[name], httponly=True, samesite="lax", secure=over_tls)


def _read(request: Request, name: str) -> list[str]:
    backend: Backend = request.app.state.backend
    with suppress(BadData):
        return list(backend.keyring.signer(name).loads(request.cookies.get(name, ""), max_age=_LIFETIMES[name]))
    return []


def begin_session(request: Request, response: Response, key: str) -> None:
    """The cookie holds the key, encrypted. Each request looks it up again, so that revoking it ends the session."""
    backend: Backend = request.app.state.backend
    _write(request, response, SESSION, [base64.b64encode(backend.keyring.encrypt(key.encode())).decode()])


async def session_holder(request: Request) -> Caller | None:
    backend: Backend = request.app.state.backend
    if not (session := _read(request, SESSION)):
        return None
    try:
        key = backend.keyring.decrypt(base64.b64decode(session[0])).decode()
    except HeadraceError:
        return None
    return await holder_of(key, backend.settings, backend.access_keys)


def leave_notice(request: Request, response: Response, tone: str, text: str) -> None:
    _write(request, response, NOTICE, [tone, shorten(text, 500)])


def read_notice(request: Request) -> list[str]:
    """Its tone and its text, or nothing."""
    return _read(request, NOTICE)
