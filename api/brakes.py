"""An integration's pause, and its limit on concurrent runs."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from api.backend import Backend, UsesBackend
from api.wire import Json, JsonRoute, Payload
from headrace.document.source import check_name

router = APIRouter(prefix="/brakes", tags=["Brakes"], route_class=JsonRoute)


class Change(Payload):
    """A field that is left out stays as it is."""

    paused: bool = False
    max_runs: Annotated[int | None, Field(alias="maxConcurrentRuns", ge=1, le=1_000_000)] = None


async def _change(backend: Backend, name: str, **changes: Any) -> Json:
    await backend.operations.brakes.change(check_name(name), **changes)
    return await get_brake(backend, name)


@router.get("")
async def list_brakes(backend: UsesBackend) -> Json:
    return Json({"brakes": await backend.operations.brakes.describe()})


@router.get("/{name}")
async def get_brake(backend: UsesBackend, name: str) -> Json:
    return Json((await backend.operations.brakes.describe(name))[0])


@router.put("/{name}")
async def set_brake(backend: UsesBackend, name: str, body: Change) -> Json:
    return await _change(backend, name, **body.model_dump(exclude_unset=True))


@router.post("/{name}:pause")
async def pause(backend: UsesBackend, name: str) -> Json:
    """Schedule triggers rest, and asynchronous events wait as PENDING executions."""
    return await _change(backend, name, paused=True)


@router.post("/{name}:resume")
async def resume(backend: UsesBackend, name: str) -> Json:
    return await _change(backend, name, paused=False)
