"""`:generateOpenApiSpec`: an OpenAPI document for API triggers, with which agents and tools call them."""

import hashlib
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter

from api.access import Role, allow
from api.google.names import Location
from api.google.versions import FileFormat, as_format
from api.service import UsesService
from api.wire import Json, JsonRoute
from headrace.document.source import Source
from headrace.errors import InvalidError
from headrace.expressions.values import DataType, json_text, parse_json
from headrace.plan import Plan, Trigger, Variable
from headrace.service.payload import Payload

router = APIRouter(tags=["Firing"], route_class=JsonRoute)

_SCHEMAS: dict[DataType, dict[str, Any]] = {
    DataType.STRING: {"type": "string"},
    DataType.INT: {"type": "integer", "format": "int64"},
    DataType.DOUBLE: {"type": "number"},
    DataType.BOOLEAN: {"type": "boolean"},
    DataType.JSON: {},
}


class Resource(Payload):
    integration_resource: str
    trigger_id: list[str] = []
    """When empty, every API trigger."""


class Generate(Payload):
    api_trigger_resources: list[Resource]
    file_format: FileFormat = "JSON"


def _schema(variable: Variable) -> dict[str, Any]:
    if element := variable.type.element:
        return {"type": "array", "items": _SCHEMAS[element]}
    with suppress(InvalidError):
        own = parse_json(variable.json_schema) if isinstance(variable.json_schema, str) else variable.json_schema
        # A `$ref` would point into our document, and not into the schema that it was written for.
        if variable.type is DataType.JSON and isinstance(own, dict) and '"$ref"' not in json_text(own):
            return {key: value for key, value in own.items() if key != "$schema"}
    return _SCHEMAS[variable.type]


def _operation(plan: Plan, trigger: Trigger) -> dict[str, Any]:
    def content(names: list[str], required: list[str]) -> dict[str, Any]:
        schema = {"type": "object", "properties": {name: _schema(plan.variables[name]) for name in names}}
        return {"application/json": {"schema": schema | {"required": required} if required else schema}}

    # Some tools cut an id to 60 characters, so what sets it apart has to come early.
    words = re.sub(r"\W", "_", trigger.id.partition("/")[2])[:36]
    digest = hashlib.sha256(f"{plan.integration} {trigger.id}".encode()).hexdigest()[:6]
    return {
        "operationId": f"{words}_{digest}",
        "summary": f"Run the integration {plan.integration}",
        "requestBody": {"content": content(trigger.inputs, trigger.required)},
        "responses": {"200": {"description": "Its outputs", "content": content(trigger.outputs, [])}},
    }


@router.post("/v1/projects/{project}/locations/{location}:generateOpenApiSpec")
@allow(Role.INVOKER, Role.VIEWER)
async def generate(service: UsesService, parent: Location, body: Generate) -> Json:
    paths = {}
    for resource in body.api_trigger_resources:
        plan = (await service.integrations.published(resource.integration_resource.rpartition("/")[2])).plan
        every = [trigger.id for trigger in plan.triggers.values() if trigger.is_api]
        for trigger in map(plan.find_trigger, resource.trigger_id or every):
            path = f"/v2/{quote(parent)}/integrations/{plan.integration}:execute?triggerId={quote(trigger.id)}"
            paths[path] = {"post": _operation(plan, trigger)}
    document: dict[str, Any] = {
        "openapi": "3.1.0",
        "info": {"title": "Integrations", "version": "1"},
        "servers": [{"url": service.settings.link_url}],
        "paths": paths,
    }
    if service.settings.admin_key:
        document["components"] = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
        document["security"] = [{"key": []}]
    return Json({"openApiSpec": Source(json_text(document), "JSON", document).text_as(as_format(body.file_format))})
