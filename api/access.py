"""Who the caller is, and what each role may do.

A route that says nothing is for viewers to GET and for admins to change.
"""

import hmac
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from starlette.datastructures import Headers

from headrace.errors import ForbiddenError, HeadraceError
from headrace.settings import Settings
from headrace.store.access_keys import AccessKeys, Caller, Role, digest

__all__ = ["Role", "Who", "allow", "anyone", "authorize", "holder_of", "holds", "identify", "like", "require"]

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_ROLES: dict[Callable[..., Any], tuple[Role, ...] | None] = {}


def allow(*roles: Role) -> Callable[[Endpoint], Endpoint]:
    """An admin is always allowed."""

    def register(endpoint: Endpoint) -> Endpoint:
        _ROLES[endpoint] = roles
        return endpoint

    return register


def anyone(endpoint: Endpoint) -> Endpoint:
    _ROLES[endpoint] = None
    return endpoint


def like(other: Callable[..., Any]) -> Callable[[Endpoint], Endpoint]:
    """The roles of another route with the same method."""

    def register(endpoint: Endpoint) -> Endpoint:
        if other in _ROLES:
            _ROLES[endpoint] = _ROLES[other]
        return endpoint

    return register


def holds(caller: Caller, *roles: Role) -> bool:
    return any(role in caller.roles for role in (*roles, Role.ADMIN))


async def identify(headers: Headers, settings: Settings, keys: AccessKeys) -> Caller | None:
    """With no admin key the server is on loopback, and whoever reaches it is its admin."""
    if settings.admin_key is None:
        return Caller("local", [Role.ADMIN])
    scheme, _, key = headers.get("authorization", "").partition(" ")
    return await holder_of(key.strip(), settings, keys) if scheme.lower() == "bearer" else None


async def holder_of(key: str, settings: Settings, keys: AccessKeys) -> Caller | None:
    if settings.admin_key and hmac.compare_digest(digest(key), digest(settings.admin_key.get_secret_value())):
        return Caller("admin", [Role.ADMIN])
    return await keys.find(key)


def authorize(request: Request, endpoint: Callable[..., Any]) -> None:
    roles = _ROLES.get(endpoint, (Role.VIEWER,) if request.method == "GET" else ())
    if roles is not None:
        require(request, *roles)


def require(request: Request, *roles: Role) -> None:
    if (caller := request.scope["caller"]) is None:
        raise HeadraceError("this needs a valid key, sent as `Authorization: Bearer KEY`", 401)
    if not holds(caller, *roles):
        raise ForbiddenError(f"this needs the role {' or '.join(roles) or Role.ADMIN}, which {caller.name} lacks")


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Who = Annotated[Caller, Depends(_caller)]
