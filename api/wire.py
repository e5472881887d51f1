"""JSON in and out of HTTP."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Header, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic_core import PydanticSerializationError, to_json

from api.access import authorize
from headrace import limits
from headrace.expressions.values import check_finite, read_given_json

ServerTimeout = Annotated[
    float | None,
    Header(alias="X-Server-Timeout", gt=0, le=86_400, description="Seconds until a synchronous run is cancelled"),
]


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return to_json(content, inf_nan_mode="strings")


def _read_large(body: bytes) -> Any:
    """A thread alone would not help: our usual parser holds the interpreter's lock throughout. A hook lets go of it."""
    with suppress(ValueError, RecursionError, PydanticSerializationError):
        check_finite(value := json.loads(body.decode(), object_hook=lambda members: members))
        return value
    return read_given_json(body)  # For its error.


class _JsonRequest(Request):
    async def json(self) -> Any:
        body = (await self.body()).removeprefix(b"\xef\xbb\xbf")
        try:
            if len(body) > limits.SMALL_REQUEST_BYTES:
                return await asyncio.to_thread(_read_large, body)
            return read_given_json(body)
        except ValueError as error:
            if "recursion" in str(error):
                raise HTTPException(
                    400, f"the body is nested deeper than the limit of {limits.NESTING} levels"
                ) from None
            raise HTTPException(400, f"the body is not valid JSON: {error}") from None


class JsonRoute(APIRoute):
    """Checks the caller's role, and reads the body as JSON whatever type it claims, as `curl -d` needs.

    `Gate` keeps other sites' forms out.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def as_json(request: Request) -> Response:
            authorize(request, self.endpoint)
            request.state.content_type = request.headers.get("Content-Type", "")
            headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
            request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
            return await handle(_JsonRequest(request.scope, request.receive))

        return as_json
