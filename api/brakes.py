"""An integration's pause, and its limit on concurrent runs."""

from fastapi import APIRouter

from api.service import UsesService
from api.wire import Json, JsonRoute
from headrace.service.brakes import Change

router = APIRouter(prefix="/brakes", tags=["Brakes"], route_class=JsonRoute)


@router.get("")
async def list_brakes(service: UsesService) -> Json:
    return Json({"brakes": await service.brakes.all()})


@router.get("/{name}")
async def get_brake(service: UsesService, name: str) -> Json:
    return Json(await service.brakes.get(name))


@router.put("/{name}")
async def set_brake(service: UsesService, name: str, body: Change) -> Json:
    return Json(await service.brakes.change(name, body))


@router.post("/{name}:pause")
async def pause(service: UsesService, name: str) -> Json:
    """Schedule triggers rest, and asynchronous events wait as PENDING executions."""
    return Json(await service.brakes.change(name, Change(paused=True)))


@router.post("/{name}:resume")
async def resume(service: UsesService, name: str) -> Json:
    return Json(await service.brakes.change(name, Change(paused=False)))
