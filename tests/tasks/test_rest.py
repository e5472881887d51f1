import gzip
import json
from ipaddress import ip_network
from urllib.parse import parse_qsl

import pytest

from activities.http.guard import AddressGuard
from activities.tasks.rest import expand_url
from headrace.errors import InvalidError
from headrace.settings import Settings
from tests.support.documents import document, post, task, var
from tests.support.server import Server
from tests.support.stubs import Answer, Service, free_port

TEXT = var("text", "STRING", "IN")


def fetch(server, service, **parameters):
    outputs = {"responseBody": "$body$", "responseStatus": "$status$", "responseHeader": "$headers$"}
    variables = [TEXT, var("body", "STRING", "OUT"), var("status", "STRING", "OUT"), var("headers", "JSON", "OUT")]
    return server.publish(document(post(service, "a", parameters=outputs | parameters), variables=variables))


def test_values_stay_values_in_query_headers_and_a_structured_body(server, service):
    text = 'a&b=c #"ü" $text$\r\nX-Injected: 1'
    integration = fetch(
        server,
        service,
        url=f"{service.url}/a?inline=$text$",
        urlQueryStrings={"mapped": "$text$", "many": [1, 2]},
        additionalHeaders={"X-Note": "$text$"},
        requestBody={"note": "$text$", "id": 2**63 - 1},
    )
    integration.call(text=text)
    (call,) = service.calls
    assert parse_qsl(call.query) == [("inline", text), ("mapped", text), ("many", "1"), ("many", "2")]
    assert (call.headers["X-Injected"], call.headers["X-Note"].endswith("$text$ X-Injected: 1")) == (None, True)
    assert (json.loads(call.body), call.headers["Content-Type"]) == (
        {"note": text, "id": 2**63 - 1},
        "application/json",
    )


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("$v$", " https://h/p?q=1\n", "https://h/p?q=1"),
        ("$v$/x", "https://h/p", "https://h/p/x"),
        ("https://\nh/$v$/x", "projects/p:run", "https://h/projects/p:run/x"),
        ("https://h/$v$", "a?b#c d", "https://h/a%3Fb%23c%20d"),
        ("https://$v$/x", "h:8443/base", "https://h:8443/base/x"),
        ("https://$v$.h/x", "other.example/", "https://other.example%2F.h/x"),
        ("https://h$v$", "@other.example", "https://h%40other.example"),
        ("https://h$v$", "/p", "https://h/p"),
        ("https://h/?$filter=$v$&$top=1", "a+b&c", "https://h/?$filter=a%2Bb%26c&$top=1"),
    ],
)
def test_a_value_stays_in_its_part_of_a_url(template, value, expected):
    assert expand_url(template, {"v": value}) == expected


@pytest.mark.parametrize("value", ["..", "a/../../b", "%2e%2e/b"])
def test_a_value_cannot_climb_a_path(value):
    with pytest.raises(InvalidError, match="leave its place"):
        expand_url("https://h/users/$v$/name", {"v": value})


@pytest.mark.parametrize(
    ("answer", "body"),
    [
        (Answer(200, gzip.compress("grüß".encode()), {"Content-Encoding": "gzip"}), "grüß"),
        (Answer(200, "grüß".encode("latin-1"), {"Content-Type": "text/plain; charset=ISO-8859-1"}), "grüß"),
        (Answer(200, "東京".encode("shift_jis"), {"Content-Type": 'text/plain; charset="Shift_JIS"'}), "東京"),
        (Answer(200, "\ufeffé".encode(), {"Content-Type": "text/plain; charset=unheard-of"}), "é"),
        (Answer(200, b"\xff"), "\ufffd"),
        (Answer(204), ""),
    ],
)
def test_replies_become_text(server, service, answer, body):
    service.on("/a", answer)
    assert fetch(server, service).call()["body"] == body


def test_an_error_is_an_output_unless_it_is_thrown(server, service):
    service.on("/a", Answer(409, "taken", {"X-Reason": "duplicate"}))
    outputs = fetch(server, service, throwError=False).call()
    assert (outputs["status"], outputs["body"], outputs["headers"]["x-reason"]) == (
        "409 Conflict",
        "taken",
        "duplicate",
    )
    message = fetch(server, service, urlQueryStrings={"key": "hush"}).failure()
    assert f"POST {service.url}/a answered 409 Conflict: taken" in message
    assert "hush" not in message


def test_redirects_are_followed_and_headers_stay_with_their_origin(server, service):
    with Service() as other:
        service.on("/a", Answer(307, headers={"Location": "b"}))
        service.on("/b", Answer(303, headers={"Location": f"{other.url}/c"}))
        fetch(server, service, requestBody="x", additionalHeaders={"X-Key": "k"}).call()
    seen = [(call.method, call.body, call.headers["X-Key"]) for call in service.calls + other.calls]
    assert seen == [("POST", "x", "k"), ("POST", "x", "k"), ("GET", "", None)]
    assert fetch(server, service, followRedirects=False).call()["status"] == "307 Temporary Redirect"
    service.on("/b", Answer(302, headers={"Location": "b"}))
    assert "limit of 10 times" in fetch(server, service).failure()


def test_what_is_no_http_answer_fails_whatever_throw_error_says(server, service):
    service.hold("/a")
    assert "timed out" in fetch(server, service, timeout="200ms", throwError=False).failure()
    by_url = fetch(server, service, url="$text$", throwError=False)
    assert "could not connect" in by_url.failure(text=f"http://127.0.0.1:{free_port()}/")
    assert "begins with http://" in by_url.failure(text="file:///etc/hostname")
    assert "$text$, which is not set" in by_url.failure()


def test_a_reply_past_the_limit_is_refused_even_when_compressed(server, service):
    service.on("/a", Answer(200, gzip.compress(b"0" * 60 * 2**20, 1), {"Content-Encoding": "gzip"}))
    assert "limit of 50 MB" in fetch(server, service).failure()


def test_connections_are_reused_and_cookies_are_not(server, service):
    service.on("/0", Answer(headers={"Set-Cookie": "session=1"}))
    server.publish(document(*(post(service, str(n), [str(n + 1)] if n < 4 else []) for n in range(5)))).call()
    assert len({call.client_port for call in service.calls}) < 5
    assert not any(call.headers["Cookie"] for call in service.calls)


def test_a_missing_auth_profile_is_a_warning_and_then_no_call(server, service):
    integration = fetch(server, service, authConfigName="billing")
    assert "no auth profile billing" in integration.warnings[0]
    assert "no auth profile billing" in integration.failure()
    assert service.calls == []


@pytest.mark.parametrize(
    ("address", "permitted"),
    [
        *((address, True) for address in ("127.0.0.1", "10.1.2.3", "8.8.8.8", "::1", "169.254.7.7")),
        *((address, False) for address in ("169.254.169.254", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe")),
        *((address, False) for address in ("fe80::1%eth0", "fd00:ec2::254", "100.100.100.200")),
    ],
)
def test_the_guards_decision(address, permitted):
    assert AddressGuard(Settings().deny_networks, [ip_network("169.254.7.0/24")]).permits(address) is permitted


def test_hosts_are_rewritten_and_the_guard_holds_after_dns_and_redirects(tmp_path):
    with Service("127.0.0.2") as allowed, Service() as denied:
        settings = {"deny_networks": "127.0.0.0/8, ::1", "allow_networks": "127.0.0.2"}
        with Server(tmp_path, host_rewrites=f"*.shop.test={allowed.url}/base", **settings) as server:
            calling = server.publish(document(task("GenericRestV2Task", "a", (), {"url": "$text$"}), variables=[TEXT]))
            calling.call(text="https://api.shop.test/a%2Fb?q=1")
            assert [(call.path, call.query) for call in allowed.calls] == [("/base/a%2Fb", "q=1")]
            allowed.on("/away", Answer(302, headers={"Location": denied.url}))
            for url in (denied.url, f"http://localhost:{denied.server_port}", f"{allowed.url}/away"):
                assert "refused by HEADRACE_DENY_NETWORKS" in calling.failure(text=url)
    assert denied.calls == []


def test_a_cloud_function_gets_typed_variables_and_writes_some_back(server, service):
    def answer(**values):
        return Answer(body={"eventParameters": {"parameters": [{"key": k, "value": v} for k, v in values.items()]}})

    proto = {"protoValue": {"@type": "type.googleapis.com/google.protobuf.Value", "value": {"a": [1]}}}
    service.on(
        "/f",
        answer(n={"intValue": 2**53 + 1}, doc=proto, CloudFunctionLogging={"stringValue": "worked"}),
        answer(CloudFunctionException={"stringValue": "KeyError: sku"}),
    )
    function = task("CloudFunctionTask", "f", (), {"TriggerUrl": f"{service.url}/f", "own": "$n$"})
    integration = server.publish(document(function, variables=[var("n", "INT", "IN_OUT"), var("doc", "JSON", "OUT")]))
    run = integration.fire(n=1).reaches("SUCCEEDED")
    assert (run.outputs, run.logged["`Task_f_log`"]) == ({"n": 2**53 + 1, "doc": {"a": [1]}}, ["worked"])
    sent = json.loads(service.calls[0].body)
    assert {"key": "n", "value": {"intValue": "1"}} in sent["eventParameters"]["parameters"]
    assert {"key": "own", "value": {"stringValue": "$n$"}} in sent["taskParameters"]["parameters"]
    assert "KeyError: sku" in integration.failure(n=1)


def test_a_cloud_function_can_turn_a_number_into_a_boolean(server, service):
    changed = {"key": "doc", "value": {"jsonValue": '{"paid": true}'}}
    service.on("/f", Answer(body={"eventParameters": {"parameters": [changed]}}))
    function = task("CloudFunctionTask", "f", (), {"TriggerUrl": f"{service.url}/f"})
    integration = server.publish(document(function, variables=[var("doc", "JSON", "IN_OUT")]))
    assert integration.call(doc={"paid": 1})["doc"]["paid"] is True


def test_a_header_in_latin_1_is_read(server, service):
    service.on("/a", Answer(headers={"Content-Disposition": "attachment; filename=résumé.txt"}))
    assert fetch(server, service).call()["headers"]["content-disposition"] == "attachment; filename=résumé.txt"


def test_a_path_into_a_large_text_is_refused_with_a_remedy(server, service):
    service.on("/a", Answer(body={"kind": "a", "padding": "x" * 2**20}))
    edge = {"taskId": "b", "condition": "$`Task_a_responseBody`.kind$ = a"}
    assert (
        "declare it as JSON_VALUE" in server.publish(document(post(service, "a", [edge]), post(service, "b"))).failure()
    )
