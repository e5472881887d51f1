"""Connections, and the routes by which other systems push to event triggers."""

import asyncio
import base64
import hmac
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import ValidationError

from api.access import Role, anyone, require
from api.errors import describe_faults
from api.service import UsesService
from api.wire import Json, JsonRoute
from headrace import limits
from headrace.bodies import charset_of, unpack
from headrace.charsets import decode, encode, from_base64
from headrace.errors import HeadraceError, InvalidError, NotFoundError
from headrace.plan import Trigger
from headrace.service.payload import Payload
from headrace.service.use_cases import Service
from headrace.triggers.base import Event, Route
from headrace.triggers.registry import listens_at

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


@router.get("/connections")
async def list_connections(service: UsesService) -> Json:
    return Json({"connections": await service.connections.all()})


@router.put("/connections/{name}")
async def bind(service: UsesService, name: str, given: Given) -> Json:
    """Bind a connection's name to a system. Nothing is reached yet."""
    is_new, described = await service.connections.bind(name, given)
    return Json(described, 201 if is_new else 200)


@router.delete("/connections/{name}", status_code=204)
async def unbind(service: UsesService, name: str) -> Response:
    await service.connections.unbind(name)
    return Response(status_code=204)


@router.post("/connections/{name}:test")
async def test_connection(service: UsesService, name: str) -> Json:
    """Reach the system from the API's process, without changing it."""
    return Json(await service.connections.test(name))


async def _admit(
    service: Service, request: Request, name: str, wanted: str | None, route: Route
) -> tuple[Trigger, dict[str, Any]]:
    """The trigger, and the options of its webhook connection. Without such a connection, the caller needs a key."""
    try:
        trigger = (await service.integrations.published(name)).plan.find_trigger(wanted, listens_at(route))
    except (InvalidError, NotFoundError):
        require(request, Role.INVOKER)  # A stranger learns nothing of what is published.
        raise
    if (options := await service.connections.webhook_options(trigger)) is not None:
        return trigger, options
    require(request, Role.INVOKER)
    return trigger, {}


async def _take(service: Service, name: str, trigger: Trigger, event: Event) -> Json:
    return Json({"executionId": await service.intake.take(name, trigger, event)}, 202)


def _is_among(given: str, *accepted: str) -> bool:
    return any(hmac.compare_digest(given.encode(), text.encode()) for text in accepted)


@router.post("/integrations/{name}/push", status_code=202)
@anyone
async def push(service: UsesService, request: Request, name: str, trigger: str | None = None, token: str = "") -> Json:
    """Fire a Pub/Sub trigger with the body of a push subscription, `{"message": {"data", "messageId", ...}}`."""
    found, options = await _admit(service, request, name, trigger, "push")
    if options and not _is_among(token, options["secret"]):
        raise HeadraceError("the token is wrong", 401)
    try:
        message = Push.model_validate(await request.json()).message
    except ValidationError as failure:
        raise InvalidError(describe_faults(failure.errors())) from None
    except ValueError:
        raise InvalidError("the body is not valid JSON") from None
    data = from_base64(message.data, "message.data")
    event = Event(message.message_id, data, message.attributes, message.publish_time, message.ordering_key)
    return await _take(service, name, found, event)


@router.post("/integrations/{name}/webhook", status_code=202)
@anyone
async def webhook(service: UsesService, request: Request, name: str, trigger: str | None = None) -> Json:
    """Fire a connector-event trigger with any text. With a secret bound, its HMAC-SHA256 admits the caller."""
    found, options = await _admit(service, request, name, trigger, "webhook")
    body = await request.body()
    if options:
        header = str(options.get("signatureHeader", "X-Hub-Signature-256"))
        signature = request.headers.get(header, "").removeprefix("sha256=")
        digest = hmac.digest(options["secret"].encode(), body, "sha256")
        if not _is_among(signature, digest.hex(), digest.hex().upper(), base64.b64encode(digest).decode()):
            raise HeadraceError(f"the header {header} does not hold this body's signature", 401)
    identifier = request.headers.get(str(options.get("idHeader", "Idempotency-Key")), "")
    return await _take(service, name, found, Event(identifier, await asyncio.to_thread(_in_utf8, body, request)))


def _in_utf8(body: bytes, request: Request) -> bytes:
    try:
        content = unpack(body, request.headers.get("Content-Encoding", ""), limits.REQUEST_BYTES)
        return encode(decode(content, charset_of(request.state.content_type)), "UTF-8")
    except InvalidError as error:
        remedy = "send UTF-8 or declare the charset in Content-Type, and send other bytes as base64"
        raise InvalidError(f"the body cannot be read: {error}; {remedy}", error.code) from None
