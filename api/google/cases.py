"""`testCases`. They run as under `headrace test`, in this process, and reach nothing."""

import uuid
from typing import Annotated, Any

from fastapi import Depends, Query

from api.backend import Backend, UsesBackend
from api.google.firing import plain
from api.google.listing import Listing, Row, UpdateMask, patched, text_fields
from api.google.names import Location, google_router
from api.google.versions import Document, FileFormat, Upload, as_format, source_from, source_of
from api.wire import Json, Payload
from headrace.document.cases import Case
from headrace.expressions.values import Variables, check_value
from headrace.plan import Published
from headrace.store.versions import Version
from headrace.validation import read_model

router = google_router("Test cases")

_CASES = "/integrations/{name}/versions/{version_id}/testCases"
_CASE = _CASES + "/{case_id}"


class Execute(Payload):
    input_parameters: dict[str, Any] | None = None


async def _version(backend: UsesBackend, name: str, version_id: str) -> Version:
    return await backend.versions.get(name, version_id)


Owner = Annotated[Version, Depends(_version)]


def _render(parent: str, version: Version, case_id: str, body: Row) -> Row:
    return {**body, "name": f"{parent}/integrations/{version.integration}/versions/{version.id}/testCases/{case_id}"}


async def _keep(
    backend: Backend, parent: str, version: Version, case_id: str, body: Row, may_replace: bool = False
) -> Row:
    check_value(body, "the test case")
    read_model(Case, body)
    await backend.cases.put(version.id, case_id, body, may_replace)
    return _render(parent, version, case_id, body)


async def _execute(backend: Backend, version: Version, body: Row, inputs: Variables) -> Row:
    if version.plan:  # With the config values that it was published with.
        plan = await backend.versions.plan(version.plan)
    else:
        plan = (await backend.publisher.compile(version.integration, await source_of(version), None)).plan
    trial = await backend.try_case(Published(version.id, version.number, plan), read_model(Case, body), inputs)
    declared = [
        assertion
        for task in body.get("testTaskConfigs") or ()
        if isinstance(task, dict)
        for assertion in task.get("assertions") or ()
    ]
    results = [
        {"taskNumber": verdict.task, "taskName": verdict.label, "status": "FAILED" if verdict.failure else "SUCCEEDED"}
        | ({"failureMessage": verdict.failure} if verdict.failure else {})
        | ({"assertion": declared[index]} if index < len(declared) else {})
        for index, verdict in enumerate(trial.verdicts)
    ]
    return {
        "executionId": trial.record.execution_id,
        "outputParameters": trial.record.outputs,
        "testExecutionState": "FAILED" if trial.failures else "PASSED",
        "assertionResults": results,
    }


@router.post(_CASES)
async def create_case(
    backend: UsesBackend,
    parent: Location,
    version: Owner,
    body: Document,
    case_id: Annotated[str, Query(alias="testCaseId", pattern=r"^[\w-]{0,100}$")] = "",
) -> Json:
    return Json(await _keep(backend, parent, version, case_id or str(uuid.uuid4()), body))


@router.post(_CASES + ":upload")
async def upload_case(backend: UsesBackend, parent: Location, version: Owner, body: Upload) -> Json:
    source = await body.read()
    return Json({"testCase": await _keep(backend, parent, version, str(uuid.uuid4()), source.data)})


@router.get(_CASES)
async def list_cases(backend: UsesBackend, parent: Location, version: Owner, listing: Listing) -> Json:
    """All on one page, since integrationcli would ask for the first page for ever."""
    rows = [_render(parent, version, key, body) for key, body in (await backend.cases.of(version.id)).items()]
    return Json({"testCases": listing.masked(listing.matching(rows, text_fields("displayName", "triggerId")))})


@router.post(_CASES + ":execute")
async def execute_cases(backend: UsesBackend, version: Owner) -> Json:
    cases = await backend.cases.of(version.id)
    return Json({"executeTestCaseResponses": [await _execute(backend, version, body, {}) for body in cases.values()]})


@router.post(_CASE + ":executeTest")
async def execute_case(backend: UsesBackend, version: Owner, case_id: str, body: Execute | None = None) -> Json:
    inputs = plain(body.input_parameters if body else None)
    return Json(await _execute(backend, version, await backend.cases.get(version.id, case_id), inputs))


@router.get(_CASE + ":download")
async def download_case(
    backend: UsesBackend,
    version: Owner,
    case_id: str,
    file_format: Annotated[FileFormat, Query(alias="fileFormat")] = "JSON",
) -> Json:
    return Json(
        {"content": (await source_from(await backend.cases.get(version.id, case_id))).text_as(as_format(file_format))}
    )


@router.get(_CASE)
async def get_case(backend: UsesBackend, parent: Location, version: Owner, case_id: str) -> Json:
    return Json(_render(parent, version, case_id, await backend.cases.get(version.id, case_id)))


@router.patch(_CASE)
async def edit_case(
    backend: UsesBackend, parent: Location, version: Owner, case_id: str, body: Document, mask: UpdateMask = ""
) -> Json:
    changed = patched(await backend.cases.get(version.id, case_id), body, mask)
    return Json(await _keep(backend, parent, version, case_id, changed, may_replace=True))


@router.delete(_CASE)
async def delete_case(backend: UsesBackend, version: Owner, case_id: str) -> Json:
    await backend.cases.remove(version.id, case_id)
    return Json({})
