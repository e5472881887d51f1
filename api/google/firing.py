"""`:execute` and `:schedule`."""

from datetime import UTC, datetime
from typing import Any

from pydantic import AwareDatetime

from api.backend import Backend, UsesBackend, deadline_in
from api.errors import failure_reply
from api.google.logs import typed
from api.google.names import google_router
from api.wire import Json, Payload, ServerTimeout
from headrace.engine.records import Start
from headrace.errors import InvalidError
from headrace.plan import Mode
from headrace.typed import unwrap
from headrace.values import Variables

router = google_router("Firing")


class Execute(Payload):
    trigger_id: str = ""
    input_parameters: dict[str, Any] | None = None
    """Typed values, such as `{"n": {"intValue": "5"}}`."""
    request_id: str = ""


class Schedule(Execute):
    schedule_time: AwareDatetime | None = None


def plain(parameters: dict[str, Any] | None) -> Variables:
    values = {}
    for name, value in (parameters or {}).items():
        try:
            values[name] = unwrap(value)
        except InvalidError as error:
            raise InvalidError(f"input {name}: {error}") from None
    return values


async def _prepare(backend: Backend, name: str, body: Execute, mode: Mode) -> Start:
    published = await backend.versions.published(name)
    return backend.prepare(published, body.trigger_id, plain(body.input_parameters), mode, body.request_id)


@router.post("/integrations/{name}:execute")
async def execute(backend: UsesBackend, name: str, body: Execute | None = None, patience: ServerTimeout = None) -> Json:
    """Run synchronously, to the end or the first pause."""
    start = await _prepare(backend, name, body or Execute(), Mode.SYNC)
    start.deadline = deadline_in(patience)
    record = await backend.executions.execute(start)
    if record.error:
        return failure_reply(record)
    parameters = typed(record.outputs, await backend.versions.plan(record.plan))
    return Json({"executionId": record.execution_id, "outputParameters": record.outputs, "parameters": parameters})


@router.post("/integrations/{name}:schedule")
async def schedule(backend: UsesBackend, name: str, body: Schedule | None = None) -> Json:
    """Run asynchronously, now or at `scheduleTime`."""
    body = body or Schedule()
    start = await _prepare(backend, name, body, Mode.ASYNC)
    if body.schedule_time and body.schedule_time > datetime.now(UTC):
        start.start_at = body.schedule_time
    await backend.executions.start(start)
    return Json({"executionInfoIds": [start.execution_id]})
