"""What every request passes first: who may send it, and how large it may be."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.errors import error_reply
from headrace import limits
from headrace.settings import Settings

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_TOO_LARGE = f"the request is above the limit of {limits.REQUEST_BYTES // limits.MB} MB"


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return (name if name and port.isdigit() else host).lower()


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._public = urlsplit(settings.public_url or settings.own_url).netloc

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        if refusal := self._foreign(headers):
            await error_reply(403, refusal)(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.REQUEST_BYTES:
                # Clients write the whole body before they read, and would see a broken pipe in place of the answer.
                while message.get("more_body") and received < 8 * limits.REQUEST_BYTES:
                    message = await receive()
                    received += len(message.get("body", b""))
                raise HTTPException(413, _TOO_LARGE)
            return message

        await self._app(scope, receive_within_limit, send)

    def _foreign(self, headers: Headers) -> str:
        """Any web page that the user opens can send requests to loopback, or point its own name there."""
        host, origin = headers.get("host", ""), headers.get("origin")
        if _without_port(host) not in (*_LOOPBACK, _without_port(self._public)):
            return f"this server does not answer as {host}; set HEADRACE_PUBLIC_URL to the address that callers use"
        if origin is not None and origin.partition("://")[2] not in (host, self._public):
            return f"requests from pages of {origin} are refused"
        return ""
