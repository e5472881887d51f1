import json
import re
from functools import cache
from importlib.resources import files

import pytest

from activities.tasks.google_catalogue import SERVICES, build_request
from activities.tasks.registry import KINDS
from headrace.compiler.descriptions import describe
from headrace.errors import InvalidError

# Each task's method in Google's discovery documents.
METHODS = {
    "AI Platform - Prediction": "ml.v1 projects.predict",
    "Apps Script": "script.v1 scripts.run",
    "Cloud KMS - decrypt": "cloudkms.v1 projects.locations.keyRings.cryptoKeys.decrypt",
    "Cloud KMS - encrypt": "cloudkms.v1 projects.locations.keyRings.cryptoKeys.encrypt",
    "Dataflow - Create Job": "dataflow.v1b3 projects.locations.jobs.create",
    "Doc AI - Batch Process": "documentai.v1 projects.locations.processors.batchProcess",
    "Doc AI - Operation": "documentai.v1 projects.locations.operations.get",
    "Doc AI - Process": "documentai.v1 projects.locations.processors.process",
    "Drive - List": "drive.v3 files.list",
    "Firestore - Batch Get": "firestore.v1 projects.databases.documents.batchGet",
    "Firestore - Batch Write": "firestore.v1 projects.databases.documents.batchWrite",
    "Firestore - Document Get": "firestore.v1 projects.databases.documents.get",
    "Language - Annotate Text": "language.v1 documents.annotateText",
    "Language - Classify Text": "language.v1 documents.classifyText",
    "Secret Manager - Access": "secretmanager.v1 projects.secrets.versions.access",
    "Sheets - Append": "sheets.v4 spreadsheets.values.append",
    "Sheets - Batch Get": "sheets.v4 spreadsheets.values.batchGet",
    "Sheets - Get": "sheets.v4 spreadsheets.values.get",
    "Translate - Document": "translate.v3 projects.locations.translateDocument",
    "Translate - Text": "translate.v3 projects.locations.translateText",
    "Vertex AI - Predict": "aiplatform.v1 projects.locations.publishers.models.predict",
    "Workflows - Execute": "workflowexecutions.v1 projects.locations.workflows.executions.create",
}
SAMPLES = {"locationsId": "global", "documentsId": "users/ada", "endpoint": "publishers/google/models/m", "request": {}}
PREDICT = {"projectsId": "p", "locationsId": "europe-west4", "endpoint": "endpoints/1", "request": {"instances": [1]}}


@cache
def discovery(name):
    return json.loads((files("googleapiclient") / "discovery_cache" / "documents" / f"{name}.json").read_bytes())


@pytest.mark.parametrize("task", sorted(SERVICES.keys() | METHODS.keys()))
def test_a_row_agrees_with_its_discovery_document(task):
    name, dotted = METHODS[task].split()
    *resources, last = dotted.split(".")
    document = node = discovery(name)
    for resource in resources:
        node = node["resources"][resource]
    described, row = node["methods"][last], SERVICES[task]

    request = build_request(row, {key: SAMPLES.get(key, "x") for key in row.parameters}, None)

    assert (row.service, request.method) == (document["name"], described["httpMethod"])
    literals = re.split(r"\{\w+\}", document["baseUrl"] + described["flatPath"])
    assert re.fullmatch("[^/]+".join(map(re.escape, literals)), request.url)
    query = {key for key, parameter in described["parameters"].items() if parameter["location"] == "query"}
    assert {key for key, _ in request.query} == set(row.query) <= query
    assert (request.body is not None) == ("request" in described)
    declared = {item.key: item for item in describe(KINDS[task])}
    assert {key for key, item in declared.items() if item.required} == set(row.required)
    for key in row.query:
        ours, theirs = declared[key.replace(".", "_")], described["parameters"][key]
        usual = {"string": "text, or a list" if theirs.get("repeated") else "text"}.get(theirs["type"], theirs["type"])
        assert (ours.type, list(ours.choices)) == (("choice", theirs["enum"]) if "enum" in theirs else (usual, []))


def test_a_regional_service_is_called_in_its_region():
    request = build_request(SERVICES["Vertex AI - Predict"], PREDICT, None)
    host, _, path = request.url.partition("v1/")
    assert host in [endpoint["endpointUrl"] for endpoint in discovery("aiplatform.v1")["endpoints"]]
    assert (host, path) == (
        "https://europe-west4-aiplatform.googleapis.com/",
        "projects/p/locations/europe-west4/endpoints/1:predict",
    )
    assert (json.loads(request.body), request.headers) == ({"instances": [1]}, [("Content-Type", "application/json")])


def test_a_base_url_replaces_googles_and_blank_fields_are_left_out():
    parameters = {"projectsId": "p", "databasesId": "d", "documentsId": "users/a b?", "readTime": "", "other": "x"}
    parameters["mask_fieldPaths"] = ["name", "age"]
    request = build_request(SERVICES["Firestore - Document Get"], parameters, "http://127.0.0.1:1/store/")
    assert request.url == "http://127.0.0.1:1/store/v1/projects/p/databases/d/documents/users/a%20b%3F"
    assert request.query == [("mask.fieldPaths", "name"), ("mask.fieldPaths", "age")]


def test_an_id_is_one_segment():
    parameters = {"projectsId": 12, "secretsId": "a/versions/1:access#", "versionsId": "latest"}
    request = build_request(SERVICES["Secret Manager - Access"], parameters, None)
    assert request.url.endswith("/projects/12/secrets/a%2Fversions%2F1:access%23/versions/latest:access")


def test_a_request_may_be_text_and_is_optional_for_a_workflow():
    row, parameters = SERVICES["Workflows - Execute"], {"projectsId": "p", "locationsId": "l", "workflowsId": "w"}
    assert build_request(row, parameters, None).body == b"{}"
    assert build_request(row, parameters | {"request": '{"argument": "1"}'}, None).body == b'{"argument": "1"}'


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"projectsId": "", "request": None}, "needs a value for projectsId, request"),
        ({"locationsId": "other.example/"}, "must be a location"),
        ({"endpoint": "../../other"}, "may not hold"),
    ],
)
def test_wrong_parameters(changes, words):
    with pytest.raises(InvalidError, match=words):
        build_request(SERVICES["Vertex AI - Predict"], PREDICT | changes, None)


@pytest.mark.parametrize(
    ("given", "sent"), [("", "RAW"), ("INPUT_VALUE_OPTION_UNSPECIFIED", "RAW"), ("USER_ENTERED", "USER_ENTERED")]
)
def test_an_append_always_says_how_its_values_are_read(given, sent):
    parameters = {"spreadsheetId": "s", "range": "A1", "request": {}, "valueInputOption": given}
    assert build_request(SERVICES["Sheets - Append"], parameters, None).query == [("valueInputOption", sent)]
