"""Polling recipes."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Response

from api.access import Role, allow
from api.service import UsesService
from api.wire import Json, JsonRoute

router = APIRouter(prefix="/recipes", tags=["Recipes"], route_class=JsonRoute)

_EXAMPLE = {
    "name": "new-orders",
    "interval": "PT5M",
    "trigger": {"url": "https://shop.example.com/orders", "itemsPath": "orders", "idPath": "id"},
    "action": {"integration": "order"},
}
# Not a Recipe, since FastAPI's errors would quote its credentials.
Given = Annotated[dict[str, Any], Body(examples=[_EXAMPLE])]


@router.post("", status_code=201)
async def create_recipe(service: UsesService, given: Given) -> Json:
    """Saving calls nothing. The first poll comes one interval later."""
    return Json(await service.recipes.create(given), 201)


@router.get("")
async def list_recipes(service: UsesService) -> Json:
    return Json({"recipes": await service.recipes.all()})


@router.get("/{name}")
async def get_recipe(service: UsesService, name: str) -> Json:
    return Json(await service.recipes.get(name))


@router.put("/{name}")
async def put_recipe(service: UsesService, name: str, given: Given) -> Json:
    """Create or replace a recipe. It keeps its saved data and the items that it has seen."""
    is_new, described = await service.recipes.put(name, given)
    return Json(described, 201 if is_new else 200)


@router.patch("/{name}")
async def edit_recipe(service: UsesService, name: str, given: Given) -> Json:
    """Replace the fields that are given."""
    return Json(await service.recipes.edit(name, given))


@router.delete("/{name}", status_code=204)
async def delete_recipe(service: UsesService, name: str) -> Response:
    await service.recipes.delete(name)
    return Response(status_code=204)


@router.post("/{name}:run")
@allow(Role.INVOKER)
async def run_recipe(service: UsesService, name: str, trial: bool = False) -> Json:
    """Poll once, now. A `trial` shows what it finds, and neither saves nor acts."""
    return Json(await service.recipes.run(name, trial))


@router.post("/{name}:validate")
async def validate_recipe(service: UsesService, name: str) -> Json:
    """Ask the applications about their functions, their forms and the markers. Problems come as a 400."""
    await service.recipes.validate(name)
    return Json({"valid": True})


@router.post("/{name}:enable")
async def enable_recipe(service: UsesService, name: str) -> Json:
    return Json(await service.recipes.set_enabled(name, True))


@router.post("/{name}:disable")
async def disable_recipe(service: UsesService, name: str) -> Json:
    return Json(await service.recipes.set_enabled(name, False))


@router.get("/{name}/log")
async def get_log(service: UsesService, name: str) -> Json:
    """One entry for each of the latest errors, oldest first."""
    return Json({"entries": await service.recipes.log(name)})


@router.get("/{name}/state")
@allow(Role.ADMIN)
async def get_state(service: UsesService, name: str) -> Json:
    return Json(await service.recipes.saved_state(name))


@router.delete("/{name}/state", status_code=204)
async def reset_state(service: UsesService, name: str) -> Response:
    """The next poll is a first one again."""
    await service.recipes.reset(name)
    return Response(status_code=204)
