"""The form that fires a trigger, and the same call as curl."""

import shlex
from dataclasses import dataclass
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

from api import events
from api.access import Role, holds, like
from api.backend import Backend, UsesBackend
from api.console.fields import Field, field_for, values_of
from api.console.formats import sentence, url
from api.console.pages import answer_of, console_router, go, page
from headrace.errors import InvalidError, NotFoundError
from headrace.expressions.values import json_text
from headrace.plan import Published, Trigger

router = console_router("/console/integrations/{name}")


@dataclass(frozen=True)
class _Call:
    published: Published
    triggers: list[Trigger]
    trigger: Trigger | None
    fields: list[Field]
    wait: bool


async def _call(request: Request, backend: Backend, name: str, wanted: str) -> _Call:
    published, form = await backend.versions.published(name), await request.form()
    plan = published.plan
    triggers = [item for item in plan.triggers.values() if item.is_api or item.takes_events]
    trigger = plan.find_trigger(wanted) if wanted else next(iter(triggers), None)
    may_read = holds(request.scope["caller"], Role.VIEWER)
    inputs = trigger.inputs if trigger else []
    fields = [field_for(key, plan.variables[key], form, shows_default=may_read) for key in inputs]
    return _Call(published, triggers, trigger, fields, "wait" in form)


def _curl(request: Request, backend: Backend, name: str, call: _Call) -> str:
    try:
        inputs = values_of([field for field in call.fields if not field.masked])
    except InvalidError as error:
        return f"# {' '.join(sentence(error.message).split())}"
    inputs |= {field.name: "MASKED" for field in call.fields if field.masked and field.text}
    query = {"trigger": call.trigger.id} if call.trigger and len(call.triggers) > 1 else {}
    query |= {"wait": "true"} if call.wait else {}
    base = backend.settings.public_url or str(request.base_url).rstrip("/")
    lines = ["curl " + shlex.quote(f"{base}/integrations/{name}/events?{urlencode(query, safe='/')}".rstrip("?"))]
    lines += ['-H "Authorization: Bearer $HEADRACE_KEY"'] if backend.settings.admin_key else []
    return " \\\n  ".join([*lines, "-H 'Content-Type: application/json'", f"-d {shlex.quote(json_text(inputs))}"])


async def _form(request: Request, backend: Backend, name: str, call: _Call, problem: str = "") -> Response:
    values = {"name": name, "published": call.published, "curl": _curl(request, backend, name, call)}
    return await page(request, "fire.html", 400 if problem else 200, call=call, problem=problem, **values)


@router.get("/fire")
@like(events.inputs_of)
async def show(request: Request, backend: UsesBackend, name: str, trigger: str = "") -> Response:
    return await _form(request, backend, name, await _call(request, backend, name, trigger))


@router.post("/curl")
@like(events.inputs_of)
async def curl(request: Request, backend: UsesBackend, name: str, trigger: str = "") -> Response:
    return PlainTextResponse(_curl(request, backend, name, await _call(request, backend, name, trigger)))


@router.post("/fire")
@like(events.fire)
async def fire(request: Request, backend: UsesBackend, name: str, trigger: str = "") -> Response:
    call = await _call(request, backend, name, trigger)
    try:
        answer = await answer_of(events.fire(backend, name, values_of(call.fields), trigger, call.wait))
    except (InvalidError, NotFoundError) as error:
        return await _form(request, backend, name, call, error.message)
    return go(request, url("executions", answer["executionId"]))
