"""Executions."""

from api.backend import Backend, UsesBackend
from api.google.logs import render_execution
from api.google.names import ANY, Location, google_router
from api.wire import Json
from headrace.engine.records import Record
from headrace.errors import NotFoundError

router = google_router("Executions")


async def find(backend: Backend, name: str, execution_id: str) -> Record:
    record = await backend.executions.get(execution_id)
    if name not in (ANY, record.integration):
        raise NotFoundError(f"execution {execution_id} belongs to {record.integration}, not to {name}")
    return record


@router.get("/integrations/{name}/executions/{execution_id}")
async def get_execution(backend: UsesBackend, parent: Location, name: str, execution_id: str) -> Json:
    """An execution with its log, oldest snapshot first. A snapshot's `params` hold what its task changed."""
    record = await find(backend, name, execution_id)
    return Json(render_execution(parent, record, await backend.versions.plan(record.plan)))
