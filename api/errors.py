"""Every error leaves in Google's envelope, and is put into it here."""

from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from api.wire import Json
from headrace import limits
from headrace.engine.records import CANCELLED, Record, State
from headrace.errors import DocumentError, HeadraceError, InDoubtError, StrictError, UnavailableError
from headrace.validation import list_faults

_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    405: "UNIMPLEMENTED",
    408: "DEADLINE_EXCEEDED",
    409: "ALREADY_EXISTS",
    410: "NOT_FOUND",
    412: "FAILED_PRECONDITION",
    413: "RESOURCE_EXHAUSTED",
    429: "RESOURCE_EXHAUSTED",
    499: "CANCELLED",
    500: "INTERNAL",
    501: "UNIMPLEMENTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


def error_reply(code: int, message: str, status: str = "", **more: Any) -> Json:
    error = {"code": code, "message": message, "status": status or _STATUSES.get(code, "UNKNOWN")}
    return Json({"error": error, **more}, code)


def reply_to(error: HeadraceError) -> Json:
    about: dict[str, Any] = {}
    if isinstance(error, DocumentError | StrictError):
        about = {"problems": [problem.as_data() for problem in error.problems[: limits.PROBLEMS_SHOWN]]}
    if isinstance(error, InDoubtError):
        about = {"executionId": error.execution_id} | ({"idempotencyKey": error.key} if error.key else {})
    reply = error_reply(error.code, error.message, **about)
    if error.retry_after:
        reply.headers["Retry-After"] = str(error.retry_after)
    return reply


def failure_reply(record: Record) -> Json:
    """The answer to a synchronous run that did not succeed.

    A task's own status is not passed on: a 404 would read as "no such integration", and clients repeat a 503.
    """
    error = record.error or CANCELLED
    about: dict[str, Any] = {"executionId": record.execution_id, "state": record.state, "outputs": record.outputs}
    if error.returned:
        return error_reply(error.code, error.message, **about)
    message = f"{error.message} (execution {record.execution_id})"
    if record.state is State.CANCELLED:
        return error_reply(error.code, message, **about)
    return error_reply(400, message, "FAILED_PRECONDITION", **about)


def describe_faults(errors: Iterable[Any]) -> str:
    return list_faults(errors, whole="the body")


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(HeadraceError)
    async def ours(request: Request, error: HeadraceError) -> Json:
        if isinstance(error, UnavailableError) and request.method == "GET":
            error.allow_repeat()
        return reply_to(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Json:
        return error_reply(400, describe_faults({**item, "loc": item["loc"][1:]} for item in error.errors()))

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Json:
        if isinstance(error.__cause__, HeadraceError):  # FastAPI wraps what is raised while it reads the body.
            return reply_to(error.__cause__)
        unrouted = error.status_code in (404, 405)
        message = f"there is no route {request.method} {request.scope['path']}; see /docs" if unrouted else error.detail
        return error_reply(error.status_code, message)

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> Json:
        return error_reply(500, f"unexpected {type(error).__name__}; the server's log has the details")
