"""Versions: upload, publish, unpublish and download."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import Query

from api.backend import UsesBackend
from api.google.names import Location, google_router
from api.wire import Json, Payload
from headrace.document.source import Format, check_name, read_text
from headrace.store.versions import Version

router = google_router("Versions")

FileFormat = Literal["FILE_FORMAT_UNSPECIFIED", "JSON", "YAML"]


class Upload(Payload):
    content: str
    """The document's text."""
    file_format: FileFormat = "JSON"


class Publish(Payload):
    config_parameters: dict[str, Any] | None = None
    validate_only: bool = False


def _format(given: FileFormat) -> Format:
    return "YAML" if given == "YAML" else "JSON"


def render(location: str, version: Version, data: dict[str, Any]) -> dict[str, Any]:
    return {
        **data,
        "name": f"{location}/integrations/{version.integration}/versions/{version.id}",
        "snapshotNumber": str(version.number),
        "state": version.state,
        "status": version.state,
        "createTime": version.create_time,
        "updateTime": version.update_time,
    }


@router.post("/integrations/{name}/versions:upload")
async def upload(backend: UsesBackend, parent: Location, name: str, body: Upload) -> Json:
    """Store a draft whole. It is compiled when it is published."""
    source = await asyncio.to_thread(read_text, body.content, _format(body.file_format))
    version = await backend.versions.add(check_name(name), source)
    return Json({"integrationVersion": render(parent, version, source.data)})


@router.post("/integrations/{name}/versions/{version_id}:publish")
async def publish(backend: UsesBackend, name: str, version_id: str, body: Publish | None = None) -> Json:
    """Compile a version and make it the one that answers triggers. `warnings` in the reply is Headrace's own."""
    body = body or Publish()
    version = await backend.versions.get(name, version_id)
    compiled = await backend.publisher.compile(version, body.config_parameters or {})
    if not body.validate_only:
        await backend.publisher.publish(version, compiled)
    warnings = [str(problem) for problem in await backend.publisher.warnings(compiled)]
    return Json({"warnings": warnings} if warnings else {})


@router.post("/integrations/{name}/versions/{version_id}:unpublish")
async def unpublish(backend: UsesBackend, name: str, version_id: str) -> Json:
    """Stop answering triggers. Executions that have started go on."""
    await backend.publisher.unpublish(name, version_id)
    return Json({})


@router.get("/integrations/{name}/versions/{version_id}:download")
async def download(
    backend: UsesBackend,
    name: str,
    version_id: str,
    file_format: Annotated[FileFormat | None, Query(alias="fileFormat")] = None,
) -> Json:
    """The text that was uploaded, or its translation into the other format."""
    version = await backend.versions.get(name, version_id)
    source = await asyncio.to_thread(read_text, version.content, version.format)
    return Json({"content": await asyncio.to_thread(source.text_as, _format(file_format or version.format))})
