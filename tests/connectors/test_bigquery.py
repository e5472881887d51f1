"""Google's client and dialect for BigQuery, against a stand-in that runs no SQL."""

import asyncio
import json

import pytest
from google.auth.credentials import AnonymousCredentials

from tests.support.sql_cases import Sql, failure
from tests.support.stubs import Answer
from tests.support.waiting import eventually

PROJECT = "/bigquery/v2/projects/p"
QUERIES = f"{PROJECT}/queries"
FIELDS = [
    {"name": "id", "type": "STRING", "defaultValueExpression": "GENERATE_UUID()"},
    {"name": "price", "type": "NUMERIC"},
    {"name": "owner", "type": "RECORD", "fields": [{"name": "name", "type": "STRING"}]},
]
ROW = {"id": "a", "price": 1.5, "owner": {"name": "Ada"}}


def answer_to(call):
    query, fields, cells = json.loads(call.body)["query"], FIELDS, ["a", "1.5", {"f": [{"v": "Ada"}]}]
    if not query.startswith("SELECT"):
        return Answer(body={"jobComplete": True, "numDmlAffectedRows": "1"})
    if "FROM" not in query:
        fields, cells = FIELDS[:1], ["new"]
    rows = [{"f": [{"v": cell} for cell in cells]}]
    return Answer(body={"jobComplete": True, "schema": {"fields": fields}, "rows": rows, "totalRows": "1"})


def refusal(status, reason):
    return Answer(status, {"error": {"code": status, "message": reason, "errors": [{"reason": reason}]}})


def sent(service):
    return [json.loads(call.body) for call in service.to(QUERIES)]


@pytest.fixture
def connect(service, monkeypatch):
    monkeypatch.setattr("google.auth.default", lambda **_: (AnonymousCredentials(), "p"))
    dataset = {"projectId": "p", "datasetId": "ds"}
    table = {"tableReference": dataset | {"tableId": "boats"}, "type": "TABLE"}
    details = {"schema": {"fields": FIELDS}, "tableConstraints": {"primaryKey": {"columns": ["id"]}}}
    service.on(f"{PROJECT}/datasets", Answer(body={"datasets": [{"datasetReference": dataset}]}))
    service.on(f"{PROJECT}/datasets/ds/tables", Answer(body={"tables": [table]}))
    service.on(f"{PROJECT}/datasets/ds/tables/boats", Answer(body=table | details))
    service.on(QUERIES, answer_to)
    return lambda url="bigquery://p/ds": Sql(url, client_options={"api_endpoint": service.url})


@pytest.fixture
async def sql(connect):
    async with connect() as sql:
        yield sql


async def test_a_table_is_found_without_a_dataset_in_the_url(connect):
    async with connect("bigquery://p") as sql:
        assert (await sql.page("p.ds.boats")).payload == (await sql.page("ds.Boats")).payload == [ROW]
        error = await failure(sql.page("boats"))
    assert (error.code, "names no dataset" in error.message) == (404, True)


async def test_an_update_asks_for_no_lock(sql, service):
    assert await sql("UPDATE", filter_clause="price > 1", payload={"price": 2}) == [ROW | {"price": 2}]
    assert [request["query"].split()[0] for request in sent(service)] == ["SELECT", "UPDATE"]
    assert "FOR UPDATE" not in sent(service)[0]["query"]


async def test_a_declared_key_is_the_entity_id(sql, service):
    assert await sql("GET", entity_id="a") == ROW
    assert "WHERE `boats`.`id` = @" in sent(service)[-1]["query"]
    assert await sql("CREATE", payload={"price": 1}) == {"id": "new"}
    assert {"value": "new"} in [one["parameterValue"] for one in sent(service)[-1]["queryParameters"]]


async def test_a_decimal_is_not_rounded(sql):
    assert "keeps 9 decimals" in (await failure(sql("CREATE", payload={"price": "1.0123456789"}))).message


async def test_a_null_parameter(sql, service):
    await sql.query("UPDATE boats SET price = ? WHERE id = ?", None, "a")
    request = sent(service)[-1]
    assert " ".join(request["query"].split()) == "UPDATE boats SET price = NULL WHERE id = @`p1`"
    assert [one["parameterValue"] for one in request["queryParameters"]] == [{"value": "a"}]


@pytest.mark.parametrize(
    ("status", "reason", "code"),
    [(403, "accessDenied", 403), (403, "quotaExceeded", 429), (404, "notFound", 404), (400, "invalidQuery", 400)],
)
async def test_a_refusal_keeps_its_code(sql, service, status, reason, code):
    assert await sql.connector.test() == "bigquery"
    service.on(QUERIES, refusal(status, reason))
    assert (await failure(sql.query("DELETE boats WHERE true"))).code == code
    assert (await failure(sql.connector.test())).code == code


async def test_a_statement_is_never_sent_again_as_a_new_one(sql, service):
    service.on(QUERIES, refusal(503, "backendError"), refusal(500, "jobInternalError"), answer_to)
    assert (await failure(sql.query("INSERT boats (id) VALUES ('b')"))).code == 500
    first, second = sent(service)
    assert first["requestId"] == second["requestId"]


async def test_a_statement_ends_with_its_task(sql, service):
    await sql.query("SELECT 1")
    service.hold(QUERIES)
    assert (await failure(sql.query("DELETE boats WHERE true", timeout=0.5))).code == 504
    assert 0 < int(sent(service)[-1]["jobTimeoutMs"]) <= 500
    await asyncio.to_thread(eventually, lambda: sql.connector._started().pool.checkedout() == 0, 10)
