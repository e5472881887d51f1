"""Integrations and their versions."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import Body, Query

from api.backend import Backend, UsesBackend
from api.google.listing import Listing, UpdateMask, patched, text_fields
from api.google.names import ANY, Location, google_router
from api.wire import Json, Payload
from headrace.document.source import Format, Source, check_name, read_text
from headrace.errors import ConflictError, NotFoundError
from headrace.expressions.references import is_config
from headrace.expressions.values import check_value, json_text
from headrace.store.versions import Version

router = google_router("Versions")

FileFormat = Literal["FILE_FORMAT_UNSPECIFIED", "JSON", "YAML"]
Document = Annotated[dict[str, Any], Body(examples=[{"triggerConfigs": [], "taskConfigs": []}])]
Files = Annotated[list[str], Query()]

_VERSION = "/integrations/{name}/versions/{version_id}"


class Upload(Payload):
    content: str
    """The document's text."""
    file_format: FileFormat = "JSON"

    async def read(self) -> Source:
        return await asyncio.to_thread(read_text, self.content, as_format(self.file_format))


class Publish(Payload):
    config_parameters: dict[str, Any] | None = None
    validate_only: bool = False


def as_format(given: FileFormat) -> Format:
    return "YAML" if given == "YAML" else "JSON"


async def source_of(version: Version) -> Source:
    return await asyncio.to_thread(read_text, version.content, version.format)


async def source_from(data: dict[str, Any]) -> Source:
    check_value(data, "the document")
    return await asyncio.to_thread(read_text, json_text(data))


async def _render(location: str, version: Version) -> dict[str, Any]:
    return {
        **(await source_of(version)).data,
        "name": f"{location}/integrations/{version.integration}/versions/{version.id}",
        "snapshotNumber": str(version.number),
        "state": version.state,
        "status": version.state,
        "createTime": version.create_time,
        "updateTime": version.update_time,
    }


async def _config_of(backend: Backend, version: Version) -> dict[str, Any]:
    variables = (await backend.versions.plan(version.plan)).variables if version.plan else {}
    return {name: item.default for name, item in variables.items() if is_config(name) and not item.masked}


@router.get("/integrations")
async def list_integrations(backend: UsesBackend, parent: Location, listing: Listing) -> Json:
    rows = [
        {
            "name": f"{parent}/integrations/{item.name}",
            "active": item.published_number is not None,
            "createTime": item.create_time,
            "updateTime": item.update_time,
        }
        for item in await backend.versions.integrations()
    ]
    return listing.reply("integrations", rows, text_fields("name", "active"))


@router.delete("/integrations/{name}")
async def delete_integration(backend: UsesBackend, name: str) -> Json:
    """Delete every version. Executions that have started go on."""
    await backend.publisher.delete(name)
    return Json({})


@router.get("/integrations/{name}/versions")
async def list_versions(backend: UsesBackend, parent: Location, name: str, listing: Listing) -> Json:
    """Newest first."""
    names = [item.name for item in await backend.versions.integrations()] if name == ANY else [name]
    rows = [await _render(parent, version) for each in names for version in await backend.versions.of(each)]
    if not rows and name != ANY:
        raise NotFoundError(f"there is no integration {name}")
    fields = text_fields("state", "status", "snapshotNumber", "userLabel", "description")
    return listing.reply("integrationVersions", rows, fields)


@router.post("/integrations/{name}/versions")
async def create_version(
    backend: UsesBackend,
    parent: Location,
    name: str,
    document: Document,
    new: Annotated[bool, Query(alias="newIntegration")] = False,
) -> Json:
    if new and await backend.versions.of(name):
        raise ConflictError(f"there is an integration {name} already")
    return Json(await _render(parent, await backend.versions.add(check_name(name), await source_from(document))))


@router.post("/integrations/{name}/versions:upload")
async def upload(backend: UsesBackend, parent: Location, name: str, body: Upload) -> Json:
    """Store a draft whole. It is compiled when it is published."""
    source = await body.read()
    return Json({"integrationVersion": await _render(parent, await backend.versions.add(check_name(name), source))})


@router.post(_VERSION + ":publish")
async def publish(backend: UsesBackend, name: str, version_id: str, body: Publish | None = None) -> Json:
    """Compile a version and make it the one that answers triggers. `warnings` in the reply is Headrace's own."""
    body = body or Publish()
    version = await backend.versions.get(name, version_id)
    compiled = await backend.publisher.compile(name, await source_of(version), body.config_parameters)
    if not body.validate_only:
        await backend.publisher.publish(version, compiled)
    warnings = [str(problem) for problem in await backend.publisher.warnings(compiled)]
    return Json({"warnings": warnings} if warnings else {})


@router.post(_VERSION + ":unpublish")
@router.post(_VERSION + ":deactivate", include_in_schema=False)
async def unpublish(backend: UsesBackend, name: str, version_id: str) -> Json:
    """Stop answering triggers. Executions that have started go on."""
    await backend.publisher.unpublish(name, version_id)
    return Json({})


@router.get(_VERSION + ":download")
async def download(
    backend: UsesBackend,
    name: str,
    version_id: str,
    file_format: Annotated[FileFormat | None, Query(alias="fileFormat")] = None,
    files: Files = [],  # noqa: B006
) -> Json:
    """The text that was uploaded, or its translation into the other format."""
    version = await backend.versions.get(name, version_id)
    content = await asyncio.to_thread((await source_of(version)).text_as, as_format(file_format or version.format))
    texts = {"INTEGRATION": content, "INTEGRATION_CONFIG_VARIABLES": json_text(await _config_of(backend, version))}
    asked = [{"file": kind, "content": text} for kind, text in texts.items() if kind in files]
    return Json({"content": content} | ({"files": asked} if asked else {}))


@router.get(_VERSION + ":downloadJsonPackage")
async def download_package(backend: UsesBackend, parent: Location, name: str, version_id: str) -> Json:
    version = await backend.versions.get(name, version_id)
    integration = {"type": "INTEGRATION", "integrationVersion": await _render(parent, version)}
    config = {"type": "INTEGRATION_CONFIG_VARIABLES", "integrationConfig": await _config_of(backend, version)}
    return Json({"files": [integration, config]})


@router.get(_VERSION)
async def get_version(backend: UsesBackend, parent: Location, name: str, version_id: str) -> Json:
    return Json(await _render(parent, await backend.versions.get(name, version_id)))


@router.patch(_VERSION)
async def edit_draft(
    backend: UsesBackend, parent: Location, name: str, version_id: str, document: Document, mask: UpdateMask = ""
) -> Json:
    version = await backend.versions.get(name, version_id)
    source = await source_from(patched((await source_of(version)).data, document, mask))
    return Json(await _render(parent, await backend.versions.edit(version, source)))


@router.delete(_VERSION)
@router.post(_VERSION + ":archive", include_in_schema=False)
async def delete_version(backend: UsesBackend, name: str, version_id: str) -> Json:
    await backend.publisher.delete(name, version_id)
    return Json({})
