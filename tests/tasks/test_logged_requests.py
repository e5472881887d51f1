import json

import pytest

from activities.http.logged import describe, describe_values, without_secret_config
from activities.http.messages import Request
from tests.support.documents import document, post, var

FORM = [("Content-Type", "application/x-www-form-urlencoded")]


@pytest.mark.parametrize(
    "request_",
    [
        Request("GET", "https://me:hunter2@example.com/"),
        Request("GET", "https://example.com/?key=hunter2&sig=hunter2", [("access_token", "hunter2")]),
        Request("GET", "https://example.com/", headers=[("Cookie", "hunter2"), ("X-Who", "Bearer hunter2")]),
        Request("GET", "https://example.com/", headers=[("Ocp-Apim-Subscription-Key", "hunter2")]),
        Request("POST", "https://example.com/", headers=FORM, body=b"a=1&client%5Fsecret=hunter2"),
        Request("POST", "https://example.com/", body=b'[{"user": {"password": "hunter2"}}]'),
        Request("POST", "https://example.com/", body=b'{"key": "apiKey", "value": {"stringValue": "hunter2"}}'),
        Request("GET", "https://example.com/", [("nextcloud_password", "hunter2")], [("X-PagerDuty-Token", "hunter2")]),
        Request("GET", "https://example.com/", [("to", "ftp://me:hunter2@a/")], [("Referer", "http://me:hunter2@a")]),
        Request("POST", "https://example.com/", body=b'{"database": "postgresql://me:hunter2@db/shop"}'),
        Request("POST", "https://example.com/", body=b"<hook>https://me:hunter2@example.com</hook>"),
        Request("POST", "https://example.com/", body=b"hunter2" * 10_000),
        Request("POST", "https://example.com/", body=b"\xff\xfehunter2\0"),
    ],
)
def test_credentials_and_large_bodies_are_left_out(request_):
    assert "hunter2" not in json.dumps(describe(request_, is_whole=False))


def test_a_password_may_be_a_number():
    request = Request("POST", "https://example.com/", body=b'{"password": 271828, "resetPassword": true}')
    assert describe(request, is_whole=False)["body"] == {"password": "[credential]", "resetPassword": True}


def test_what_only_looks_like_a_credential_stays():
    body = {"key": "SKU-1", "author": "Ann", "max_tokens": 5}
    request = Request(
        "PUT", "https://example.com/?pageToken=2&keyword=a", [], [("Idempotency-Key", "k")], json.dumps(body).encode()
    )
    shown = {"method": "PUT", "url": request.url, "headers": {"Idempotency-Key": "k"}, "body": body}
    assert describe(request, is_whole=False) == shown


def test_a_config_value_that_is_named_like_a_credential_is_one_anywhere():
    config = {"`CONFIG_botToken`": "hunter2/hunter2", "`CONFIG_shop`": "https://example.com"}
    request = {"url": "https://example.com/bothunter2/hunter2?t=hunter2%2Fhunter2", "body": ["hunter2/hunter2"]}
    shown = {"url": "https://example.com/bot[credential]?t=[credential]", "body": ["[credential]"]}
    assert without_secret_config(request, config) == shown


def test_a_connectors_payload_is_bounded_and_holds_no_credential():
    parts = {
        "body": {"Headers": {"Authorization": ["hunter2"]}, "Body": '{"secret": "hunter2"}'},
        "query": "x" * 20_000,
    }
    assert len(text := json.dumps(describe_values(parts, is_whole=False))) < 200
    assert "hunter2" not in text


def test_the_request_shows_everywhere_masked_and_its_credential_is_in_no_history(server, service):
    given = {"additionalHeaders": {"X-Api-Key": "hunter2-key"}, "urlQueryStrings": {"card": "$card$"}}
    call = post(service, "pay", body={"card": "$card$", "note": "for <b>Ann</b>"}, parameters=given)
    flow = document(call, variables=[var("card", "STRING", "IN", masked=True)], enableVariableMasking=True)
    run = server.publish(flow).fire(card="4111 1111 2222")
    run.reaches("SUCCEEDED")
    assert service.calls[0].headers["X-Api-Key"] == "hunter2-key"
    request = server.ok("GET", f"/executions/{run.id}")["entries"][0]["request"]
    assert (request["method"], request["url"]) == ("POST", f"{service.url}/pay?card=[masked]")
    assert request["body"] == {"card": "[masked]", "note": "for <b>Ann</b>"}
    page = server.http.get(f"/console/executions/{run.id}").text
    for shown in (page, json.dumps(run.get()), server.command_line("executions", "show", run.id)):
        assert ("/pay?card=[masked]" in shown, "4111 1111" in shown, "hunter2" in shown) == (True, False, False)
    assert "for &lt;b&gt;Ann" in page
    history = b"".join(event.SerializeToString() for event in run.history().events)
    assert (b"X-Api-Key" in history, b"hunter2" in history) == (True, False)


def test_a_server_takes_short_cases_and_judges_their_requests(server, service):
    flow = server.publish(document(post(service, "pay", body="$note$"), variables=[var("note", "STRING", "IN")]))
    case = "{name: %s, inputs: {note: 1.10}, expect: {requests: {pay: {body: '%s'}}}}"
    content = f"mocks: {{pay: }}\ntests: [{case % ('right', '1.10')}, {case % ('wrong', '1.1')}]"
    assert len(server.ok("POST", f"{flow.version}/testCases:upload", {"content": content})["testCases"]) == 2
    results = server.ok("POST", f"{flow.version}/testCases:execute")["executeTestCaseResponses"]
    assert (sorted(result["testExecutionState"] for result in results), service.calls) == (["FAILED", "PASSED"], [])
