"""Connections, and the routes by which other systems push to event triggers."""

import base64
import hmac
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import ValidationError

from api.access import Role, anyone, require
from api.backend import Backend, UsesBackend
from api.errors import describe_faults
from api.wire import Json, JsonRoute, Payload
from headrace.errors import HeadraceError, InvalidError, NotFoundError, UnavailableError
from headrace.plan import Trigger
from headrace.security.connections import Connection
from headrace.service.intake import Intake
from headrace.store.vault import Item
from headrace.triggers.base import Event, Route
from headrace.triggers.registry import listens_at
from headrace.validation import checked

router = APIRouter(tags=["Connections"], route_class=JsonRoute)

Given = Annotated[dict[str, Any], Body(examples=[{"url": "postgresql://user:password@localhost/shop"}])]


class PushedMessage(Payload):
    data: str = ""
    attributes: dict[str, str] = {}
    message_id: str = ""
    publish_time: str = ""
    ordering_key: str = ""


class Push(Payload):
    message: PushedMessage


def _render(item: Item) -> dict[str, Any]:
    """Of the URL, only the scheme: credentials turn up in every other part."""
    connection = Connection.model_validate(item.body)
    shown = {"name": item.name, "family": connection.family, "scheme": connection.scheme}
    return {**shown, "authProfile": connection.auth_profile, "updateTime": item.update_time}


@router.get("/connections")
async def list_connections(backend: UsesBackend) -> Json:
    return Json({"connections": list(map(_render, await backend.vault.all("connection")))})


@router.put("/connections/{name}")
async def bind(backend: UsesBackend, name: str, given: Given) -> Json:
    """Bind a connection's name to a system. Nothing is reached yet."""
    body = checked(Connection, {**given, "name": name}).as_json()
    with suppress(NotFoundError):
        return Json(_render(await backend.vault.change("connection", name, lambda _: (name, body))))
    return Json(_render(await backend.vault.add("connection", name, name, body)), 201)


@router.delete("/connections/{name}", status_code=204)
async def unbind(backend: UsesBackend, name: str) -> Response:
    await backend.vault.remove("connection", name)
    return Response(status_code=204)


@router.post("/connections/{name}:test")
async def test_connection(backend: UsesBackend, name: str) -> Json:
    """Reach the system from the API's process, without changing it."""
    try:
        return Json({"name": name, "ok": True, "message": await backend.test_connection(name)})
    except (NotFoundError, UnavailableError):
        raise
    except HeadraceError as error:
        return Json({"name": name, "ok": False, "message": error.message})


async def _admit(
    backend: Backend, request: Request, name: str, wanted: str | None, route: Route
) -> tuple[Trigger, dict[str, Any]]:
    """The trigger, and the options of its webhook connection. Without such a connection, the caller needs a key."""
    try:
        trigger = (await backend.versions.published(name)).plan.find_trigger(wanted, listens_at(route))
    except (InvalidError, NotFoundError):
        require(request, Role.INVOKER)  # A stranger learns nothing of what is published.
        raise
    for item in await backend.vault.all("connection"):
        if item.name in trigger.connections and item.body["family"] == "webhook":
            return trigger, item.body["options"]
    require(request, Role.INVOKER)
    return trigger, {}


async def _take(backend: Backend, name: str, trigger: Trigger, event: Event) -> Json:
    intake = Intake(backend.versions, backend.executions, backend.operations.outbox)
    return Json({"executionId": await intake.take(name, trigger, event)}, 202)


def _is_among(given: str, *accepted: str) -> bool:
    return any(hmac.compare_digest(given.encode(), text.encode()) for text in accepted)


@router.post("/integrations/{name}/push", status_code=202)
@anyone
async def push(backend: UsesBackend, request: Request, name: str, trigger: str | None = None, token: str = "") -> Json:
    """Fire a Pub/Sub trigger with the body of a push subscription, `{"message": {"data", "messageId", ...}}`."""
    found, options = await _admit(backend, request, name, trigger, "push")
    if options and not _is_among(token, options["secret"]):
        raise HeadraceError("the token is wrong", 401)
    try:
        message = Push.model_validate(await request.json()).message
        encoded = "".join(message.data.split()).rstrip("=")
        data = base64.b64decode(encoded + "=" * (-len(encoded) % 4), b"-_", validate=True).decode(errors="replace")
    except ValidationError as failure:
        raise InvalidError(describe_faults(failure.errors())) from None
    except ValueError:
        raise InvalidError("message.data should be base64") from None
    event = Event(message.message_id, data, message.attributes, message.publish_time, message.ordering_key)
    return await _take(backend, name, found, event)


@router.post("/integrations/{name}/webhook", status_code=202)
@anyone
async def webhook(backend: UsesBackend, request: Request, name: str, trigger: str | None = None) -> Json:
    """Fire a connector-event trigger with any body. With a secret bound, its HMAC-SHA256 admits the caller."""
    found, options = await _admit(backend, request, name, trigger, "webhook")
    body = await request.body()
    if options:
        header = str(options.get("signatureHeader", "X-Hub-Signature-256"))
        signature = request.headers.get(header, "").removeprefix("sha256=")
        digest = hmac.digest(options["secret"].encode(), body, "sha256")
        if not _is_among(signature, digest.hex(), digest.hex().upper(), base64.b64encode(digest).decode()):
            raise HeadraceError(f"the header {header} does not hold this body's signature", 401)
    identifier = request.headers.get(str(options.get("idHeader", "Idempotency-Key")), "")
    return await _take(backend, name, found, Event(identifier, body.decode("utf-8-sig", "replace")))
