"""Google-service tasks, such as "Firestore - Document Get". Each is one REST call."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from activities.http.messages import Request
from activities.http.urls import PLACEHOLDER, fill_path, to_pairs, under
from headrace.errors import InvalidError
from headrace.expressions.values import quote, to_text


@dataclass(frozen=True)
class ServiceMethod:
    service: str  # The name of its discovery document.
    verb: Literal["GET", "POST"]
    path: str
    query: tuple[str, ...] = ()  # As the API spells them.
    needs_request: bool = True  # For POST, whose body is the parameter `request`.

    @property
    def parameters(self) -> tuple[str, ...]:
        return (*self._path_keys, *map(_key, self.query), *(["request"] if self.verb == "POST" else []))

    @property
    def required(self) -> tuple[str, ...]:
        return (*self._path_keys, *(["request"] if self.verb == "POST" and self.needs_request else []))

    @property
    def _path_keys(self) -> list[str]:
        return [name for _, name in PLACEHOLDER.findall(self.path)]


_HOSTS = {"drive": "www", "translate": "translation"}  # Where it is not the service's name.
_REGIONAL = ("aiplatform", "documentai")

_LOCATION = "projects/{projectsId}/locations/{locationsId}"
_KEY = f"v1/{_LOCATION}/keyRings/{{keyRingsId}}/cryptoKeys/{{cryptoKeysId}}"
_PROCESSOR = f"v1/{_LOCATION}/processors/{{processorsId}}"
_DOCUMENTS = "v1/projects/{projectsId}/databases/{databasesId}/documents"
_VALUES = "v4/spreadsheets/{spreadsheetId}/values"
_READ_VALUES = ("dateTimeRenderOption", "majorDimension", "valueRenderOption")
_APPEND_VALUES = (
    "includeValuesInResponse",
    "insertDataOption",
    "responseDateTimeRenderOption",
    "responseValueRenderOption",
    "valueInputOption",
)
_LIST_FILES = (
    "corpora",
    "corpus",
    "driveId",
    "includeItemsFromAllDrives",
    "includeLabels",
    "includePermissionsForView",
    "includeTeamDriveItems",
    "orderBy",
    "pageSize",
    "pageToken",
    "q",
    "spaces",
    "supportsAllDrives",
    "supportsTeamDrives",
    "teamDriveId",
)

SERVICES: dict[str, ServiceMethod] = {
    "AI Platform - Prediction": ServiceMethod("ml", "POST", "v1/projects/{+projectsId}:predict"),
    "Apps Script": ServiceMethod("script", "POST", "v1/scripts/{scriptId}:run"),
    "Cloud KMS - decrypt": ServiceMethod("cloudkms", "POST", f"{_KEY}:decrypt"),
    "Cloud KMS - encrypt": ServiceMethod("cloudkms", "POST", f"{_KEY}:encrypt"),
    "Dataflow - Create Job": ServiceMethod(
        "dataflow", "POST", "v1b3/projects/{projectsId}/locations/{location}/jobs", ("replaceJobId", "view")
    ),
    "Doc AI - Batch Process": ServiceMethod("documentai", "POST", f"{_PROCESSOR}:batchProcess"),
    "Doc AI - Operation": ServiceMethod("documentai", "GET", f"v1/{_LOCATION}/operations/{{operationsId}}"),
    "Doc AI - Process": ServiceMethod("documentai", "POST", f"{_PROCESSOR}:process"),
    "Drive - List": ServiceMethod("drive", "GET", "drive/v3/files", _LIST_FILES),
    "Firestore - Batch Get": ServiceMethod("firestore", "POST", f"{_DOCUMENTS}:batchGet"),
    "Firestore - Batch Write": ServiceMethod("firestore", "POST", f"{_DOCUMENTS}:batchWrite"),
    "Firestore - Document Get": ServiceMethod(
        "firestore", "GET", f"{_DOCUMENTS}/{{+documentsId}}", ("mask.fieldPaths", "readTime", "transaction")
    ),
    "Language - Annotate Text": ServiceMethod("language", "POST", "v1/documents:annotateText"),
    "Language - Classify Text": ServiceMethod("language", "POST", "v1/documents:classifyText"),
    "Secret Manager - Access": ServiceMethod(
        "secretmanager", "GET", "v1/projects/{projectsId}/secrets/{secretsId}/versions/{versionsId}:access"
    ),
    "Sheets - Append": ServiceMethod("sheets", "POST", f"{_VALUES}/{{range}}:append", _APPEND_VALUES),
    "Sheets - Batch Get": ServiceMethod("sheets", "GET", f"{_VALUES}:batchGet", ("ranges", *_READ_VALUES)),
    "Sheets - Get": ServiceMethod("sheets", "GET", f"{_VALUES}/{{range}}", _READ_VALUES),
    "Translate - Document": ServiceMethod("translate", "POST", f"v3/{_LOCATION}:translateDocument"),
    "Translate - Text": ServiceMethod("translate", "POST", f"v3/{_LOCATION}:translateText"),
    "Vertex AI - Predict": ServiceMethod("aiplatform", "POST", f"v1/{_LOCATION}/{{+endpoint}}:predict"),
    "Workflows - Execute": ServiceMethod(
        "workflowexecutions", "POST", f"v1/{_LOCATION}/workflows/{{workflowsId}}/executions", needs_request=False
    ),
}


def build_request(method: ServiceMethod, parameters: dict[str, Any], base_url: str | None) -> Request:
    # Exports hold an empty string for each field that was left blank.
    given = {key: value for key, value in parameters.items() if value not in (None, "")}
    if missing := [key for key in method.required if key not in given]:
        raise InvalidError(f"the task needs a value for {', '.join(missing)}")
    if given.get("valueInputOption") in (None, "INPUT_VALUE_OPTION_UNSPECIFIED"):
        given["valueInputOption"] = "RAW"  # Sheets refuses its own default. This one makes no formula of a text.
    url = under(base_url or _google_url(method.service, given), fill_path(method.path, given))
    query = to_pairs({name: given.get(_key(name)) for name in method.query})
    if method.verb == "GET":
        return Request("GET", url, query)
    body = to_text(given.get("request", {})).encode()
    return Request("POST", url, query, [("Content-Type", "application/json")], body)


def _key(name: str) -> str:
    """The task's key for a query parameter."""
    return name.replace(".", "_")


def _google_url(service: str, parameters: dict[str, Any]) -> str:
    host = _HOSTS.get(service, service)
    if service in _REGIONAL and (location := to_text(parameters["locationsId"])) != "global":
        if not re.fullmatch(r"[a-z][a-z0-9-]{0,40}", location):  # It becomes part of the host's name.
            raise InvalidError(f"locationsId must be a location such as us-central1, not {quote(location)}")
        host = f"{location}-{host}"
    return f"https://{host}.googleapis.com"
