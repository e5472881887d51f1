"""Polling recipes."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Response

from api.access import Role, allow
from api.backend import Backend, UsesBackend
from api.wire import Json, JsonRoute
from headrace.errors import ConflictError, InvalidError
from headrace.operations.recipe_model import Recipe
from headrace.temporal.protocol import Poll
from headrace.validation import checked

router = APIRouter(prefix="/recipes", tags=["Recipes"], route_class=JsonRoute)

_EXAMPLE = {
    "name": "new-orders",
    "interval": "PT5M",
    "trigger": {"url": "https://shop.example.com/orders", "itemsPath": "orders", "idPath": "id"},
    "action": {"integration": "order"},
}
# Not a Recipe, since FastAPI's errors would quote its credentials.
Given = Annotated[dict[str, Any], Body(examples=[_EXAMPLE])]


async def _describe(backend: Backend, name: str) -> dict[str, Any]:
    recipe, state = await backend.operations.recipes.definition(name), await backend.operations.recipes.state(name)
    return {
        **{"name": name, "interval": recipe.interval, "maxErrors": recipe.max_errors},
        **{"trigger": recipe.trigger.shown(), "action": recipe.action.shown()},
        "enabled": not state["disabled_reason"],
        "disabledReason": state["disabled_reason"],
        "errorsInARow": state["errors_in_a_row"],
        "nextPoll": None if state["disabled_reason"] else state["next_poll"],
    }


@router.post("", status_code=201)
async def create_recipe(backend: UsesBackend, given: Given) -> Json:
    """Saving calls nothing. The first poll comes one interval later."""
    await backend.operations.recipes.put(recipe := checked(Recipe, given), may_replace=False)
    return Json(await _describe(backend, recipe.name), 201)


@router.get("")
async def list_recipes(backend: UsesBackend) -> Json:
    return Json({"recipes": [await _describe(backend, name) for name in await backend.operations.recipes.names()]})


@router.get("/{name}")
async def get_recipe(backend: UsesBackend, name: str) -> Json:
    return Json(await _describe(backend, name))


@router.put("/{name}")
async def put_recipe(backend: UsesBackend, name: str, given: Given) -> Json:
    """Create or replace a recipe. It keeps its saved data and the items that it has seen."""
    is_new = await backend.operations.recipes.put(checked(Recipe, {**given, "name": name}), may_replace=True)
    return Json(await _describe(backend, name), 201 if is_new else 200)


@router.patch("/{name}")
async def edit_recipe(backend: UsesBackend, name: str, given: Given) -> Json:
    """Replace the fields that are given."""
    return await put_recipe(backend, name, (await backend.operations.recipes.definition(name)).as_json() | given)


@router.delete("/{name}", status_code=204)
async def delete_recipe(backend: UsesBackend, name: str) -> Response:
    await backend.operations.recipes.remove(name)
    return Response(status_code=204)


@router.post("/{name}:run")
@allow(Role.INVOKER)
async def run_recipe(backend: UsesBackend, name: str, trial: bool = False) -> Json:
    """Poll once, now. A `trial` shows what it finds, and neither saves nor acts."""
    if (reason := (await backend.operations.recipes.state(name))["disabled_reason"]) and not trial:
        raise ConflictError(f"the recipe {name} is disabled: {reason}")
    return Json(await backend.operations.relay.poll(Poll(recipe=name, purpose="trial" if trial else "run")))


@router.post("/{name}:validate")
async def validate_recipe(backend: UsesBackend, name: str) -> Json:
    """Ask the applications about their functions, their forms and the markers. Problems come as a 400."""
    await backend.operations.recipes.state(name)
    if problems := (await backend.operations.relay.poll(Poll(recipe=name, purpose="validate"))).get("problems"):
        raise InvalidError("; ".join(problems))
    return Json({"valid": True})


@router.post("/{name}:enable")
async def enable_recipe(backend: UsesBackend, name: str) -> Json:
    await backend.operations.recipes.switch(name, None)
    return await get_recipe(backend, name)


@router.post("/{name}:disable")
async def disable_recipe(backend: UsesBackend, name: str) -> Json:
    await backend.operations.recipes.switch(name, "it was switched off")
    return await get_recipe(backend, name)


@router.get("/{name}/log")
async def get_log(backend: UsesBackend, name: str) -> Json:
    """One entry for each of the latest errors, oldest first."""
    return Json({"entries": (await backend.operations.recipes.state(name))["log"]})


@router.get("/{name}/state")
@allow(Role.ADMIN)
async def get_state(backend: UsesBackend, name: str) -> Json:
    recipes = backend.operations.recipes
    return Json({"savedData": (await recipes.state(name))["saved"], "itemsSeen": await recipes.items_seen(name)})


@router.delete("/{name}/state", status_code=204)
async def reset_state(backend: UsesBackend, name: str) -> Response:
    """The next poll is a first one again."""
    await backend.operations.recipes.forget(name)
    return Response(status_code=204)
