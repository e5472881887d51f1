"""Google's resource names."""

from typing import Annotated

from fastapi import APIRouter, Depends

from api.wire import JsonRoute

ANY = "-"


def unless_any(name: str) -> str | None:
    return None if name == ANY else name


async def _location(project: str, location: str) -> str:
    return f"projects/{project}/locations/{location}"


Location = Annotated[str, Depends(_location)]


def google_router(tag: str, version: str = "v1") -> APIRouter:
    prefix = f"/{version}/projects/{{project}}/locations/{{location}}"
    return APIRouter(prefix=prefix, tags=[tag], route_class=JsonRoute, dependencies=[Depends(_location)])


def execution_name(location: str, integration: str, execution_id: str) -> str:
    return f"{location}/integrations/{integration}/executions/{execution_id}"
