import json
from urllib.parse import parse_qsl

import pytest

from activities.connectors.base import Call
from activities.connectors.http_actions import build_request, read_reply
from activities.http.client import Http
from activities.http.messages import Reply
from headrace.errors import InvalidError, TaskError
from headrace.settings import Settings
from tests.support.stubs import Answer

BASE = "http://127.0.0.1:1/api"


def action(name, payload=None, **fields):
    return Call("EXECUTE_ACTION", action=name, payload=payload, **fields)


@pytest.fixture
async def send(service):
    http = Http(Settings())

    async def send(call):
        return read_reply(call, await http.send(build_request(f"{service.url}/api/", call))).payload

    yield send
    await http.aclose()


async def test_http_request(service, send):
    service.on("/api/orders;v=2", Answer(201, {"id": 7}, {"ETag": "x"}))
    url = {"scheme": "https", "path": "/orders", "params": "v=2", "query": "a=1%262&a=&b=c"}
    headers = {"content-type": "text/csv", "X-Tag": ["a", "b"], "Host": "other.example"}
    payload = {"Url": url, "Method": "post", "Headers": headers, "Body": "ä,b"}
    [result] = await send(action("HttpRequest", payload, idempotency_key="run/1"))
    [call] = service.calls
    assert (call.method, call.body, parse_qsl(call.query, True)) == (
        "POST",
        "ä,b",
        [("a", "1&2"), ("a", ""), ("b", "c")],
    )
    assert call.headers.get_all("Content-Type") == ["text/csv"]
    assert call.headers.get_all("X-Tag") == ["a", "b"]
    assert (call.headers["Host"], call.headers["Idempotency-Key"]) == (service.url.removeprefix("http://"), "run/1")
    assert (result["StatusCode"], result["ResponseBody"], result["ResponseHeaders"]["etag"]) == (201, '{"id": 7}', "x")


async def test_a_named_action_takes_a_resource_name(service, send):
    payload = {
        "Path parameters": {"model": "projects/p/models/m"},
        "Query parameters": {"mask.paths": ["a", "b&c=d"], "exists": True, "size": 5.0, "unset": None},
        "RequestBody": {"contents": []},
    }
    service.on("/api/v1/projects/p/models/m:generate", Answer(body={"text": "hi"}))
    [result] = await send(action("POST_v1/%7Bmodel%7D%3Agenerate**notused**0a1b", payload))
    [call] = service.calls
    assert parse_qsl(call.query) == [("mask.paths", "a"), ("mask.paths", "b&c=d"), ("exists", "true"), ("size", "5")]
    assert (json.loads(call.body), call.headers["Content-Type"]) == ({"contents": []}, "application/json")
    assert (result["Status"], json.loads(result["ResponseBody"])) == (200, {"text": "hi"})


@pytest.mark.parametrize(
    ("call", "path"),
    [
        (action("GET_users/{id}/cart", {"Path parameters": {"id": "a/b?c#d"}}), "/api/users/a%2Fb%3Fc%23d/cart"),
        (action("GET_v1/{name}", {"Path parameters": {"name": "a/%2e%2e/b c"}}), "/api/v1/a/%252e%252e/b%20c"),
        (action("GET_files/{+path}", {"Path parameters": {"path": "a/{b}"}}), "/api/files/a/%7Bb%7D"),
        (action("GET_users/{id}", {"Path parameters": {"id": 0}}), "/api/users/0"),
        (action("HttpRequest", {"Url": {"path": "//127.0.0.2/x?y#z"}}), "/api/127.0.0.2/x%3Fy%23z"),
        (action("HttpRequest", {"Url": {"path": "a%20b", "netloc": "127.0.0.1"}}), "/api/a%20b"),
        (action("HttpRequest"), "/api/"),
    ],
)
async def test_values_stay_values_on_the_wire(service, send, call, path):
    await send(call)
    assert [(seen.method, seen.path, seen.query) for seen in service.calls] == [("GET", path, "")]


@pytest.mark.parametrize("path", ["..", "a/../../b", "%2e%2E/b", "a%2F..%2Fb", "..\\b", "..;x/b", "./a"])
def test_a_path_cannot_climb(path):
    with pytest.raises(InvalidError, match="may not hold the segments"):
        build_request(BASE, action("HttpRequest", {"Url": {"path": path}}))


async def test_a_redirect_is_reported_and_not_followed(service, send):
    service.on("/api/old", Answer(302, headers={"Location": "/outside"}))
    [result] = await send(action("GET_old"))
    assert (result["Status"], service.paths) == (302, ["/api/old"])


def test_the_base_keeps_its_query_and_the_call_its_time_limit():
    request = build_request(f"{BASE}?key=k", action("GET_a", timeout=7))
    assert (request.url, request.timeout, request.body, request.headers) == (f"{BASE}/a?key=k", 7, None, [])


async def test_a_written_query_is_sent_as_it_is(service, send):
    await send(action("HttpRequest", {"Url": {"path": "a%3Ab", "query": "?flag&sig=a%2Fb%20c"}}))
    assert [(call.path, call.query) for call in service.calls] == [("/api/a%3Ab", "flag&sig=a%2Fb%20c")]


@pytest.mark.parametrize(
    ("asked", "body"), [({"ResponseHasBytes": True}, "gP8="), ({"ResponseCharset": "cp1252"}, "€ÿ")]
)
def test_a_reply_as_bytes_or_in_a_charset(asked, body):
    assert read_reply(action("GET_a", asked), Reply("GET /a", 200, {}, b"\x80\xff")).payload[0]["ResponseBody"] == body


def test_a_body_of_bytes():
    request = build_request(BASE, action("PUT_a", {"RequestBody": "AP8=", "RequestHasBytes": True}))
    assert (request.body, request.headers) == (b"\x00\xff", [("Content-Type", "application/octet-stream")])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (Call("LIST_ENTITIES"), "runs actions"),
        (action("SendFax"), "HttpRequest and VERB_path"),
        (action("GET_a", [1]), "the payload must be a JSON object"),
        (action("GET_a/{id}"), "id has no value"),
        (action("GET_v1/{name}", {"Path parameters": {"name": "a/../../b"}}), "may not hold"),
        (action("GET_a/{id}", {"Path parameters": {"id": ".."}}), "may not hold"),
        (action("GET_a", {"ResponseHasBytes": "perhaps"}), "not of type BOOLEAN"),
        (action("GET_a", {"ResponseCharset": "klingon"}), "klingon is not known"),
        (action("PUT_a", {"RequestBody": "é", "RequestHasBytes": True}), "Base64"),
        (action("HttpRequest", {"Method": "CONNECT"}), "not one of"),
        (action("HttpRequest", {"Url": "http://127.0.0.2/"}), "Url must be a JSON object"),
        (action("HttpRequest", {"Url": {"netloc": "127.0.0.2:1"}}), "another host"),
        (action("HttpRequest", {"Url": {"netloc": "127.0.0.1:2"}}), "another host"),
    ],
)
def test_wrong_calls(call, words):
    with pytest.raises(InvalidError, match=words):
        build_request(BASE, call)


def test_an_error_fails_the_task_unless_told_otherwise():
    reply = Reply("GET /a", 429, {}, b"slow down")
    with pytest.raises(TaskError, match="slow down") as caught:
        read_reply(action("GET_a"), reply)
    assert caught.value.code == 429
    assert read_reply(action("HttpRequest", {"FailOnError": False}), reply).payload[0]["StatusCode"] == 429
