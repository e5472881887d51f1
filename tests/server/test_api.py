import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.documents import document, mapping, plus, post, private, task, var
from tests.support.server import V1, Execution, unique
from tests.support.stubs import Answer
from tests.support.waiting import eventually

COUNTER = document(plus("add", "n"), variables=[var("n", "INT", "IN_OUT", 0)])


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (b'{"n": "many"}', 400, 'input n: "many"'),
        (b'{"n": 1.5}', 400, "1.5"),
        (b'{"n": true}', 400, "true"),
        (b'{"n": 9223372036854775808}', 400, "9223372036854775808"),
        (b'{"n":\n1,,}', 400, "line 2"),
        (b"[1]", 400, "should be an object"),
        (b"\xff", 400, "not valid JSON"),
        (b'{"n": ' + b"[" * 5000 + b"]" * 5000 + b"}", 400, "limit of 128 levels"),
        (b'{"n": ' + b"[" * 150 + b"]" * 150 + b"}", 400, "limit of 128 levels"),
        (b'{"n": "' + b"x" * 33 * 2**20 + b'"}', 413, "limit of 32 MB"),
    ],
    ids=range(10),
)
def test_a_bad_event_is_refused_by_name(server, body, status, named):
    reply = server.http.post(f"/integrations/{server.publish(COUNTER).name}/events", content=body)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, status)
    assert named in reply.json()["error"]["message"]


@pytest.mark.parametrize(("body", "n"), [(b"", 1), (b'\xef\xbb\xbf{"n": 1.0, "other": 5}', 2), (b'{"n": "7"}', 8)])
def test_events_as_curl_sends_them(server, body, n):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = server.http.post(
        f"/integrations/{server.publish(COUNTER).name}/events?wait=true", content=body, headers=form
    )
    assert reply.json()["outputs"] == {"n": n}


def test_racing_requests_with_one_key_are_one_run(server, service):
    integration = server.publish(document(post(service, "a")))
    with ThreadPoolExecutor(6) as pool:
        replies = list(
            pool.map(lambda _: integration.post(headers={"Idempotency-Key": "k"}, wait=True).json(), range(6))
        )
    assert (replies, service.paths) == ([replies[0]] * 6, ["/a"])


def test_a_trigger_is_named_only_when_there_are_several_and_a_private_one_never(server, service):
    second = {"properties": {"Trigger name": "second"}, "startTasks": "b"}
    integration = server.publish(
        document(post(service, "a"), post(service, "b"), triggers=[second, private("own", "b")])
    )
    assert "api_trigger/main, api_trigger/second" in integration.post().json()["error"]["message"]
    assert integration.post(trigger="private_trigger/own").status_code == 404
    assert (integration.post(trigger="second", wait=True).status_code, service.paths) == (200, ["/b"])


def test_execute_and_schedule_take_typed_values(server):
    path = f"{V1}/integrations/{server.publish(COUNTER).name}"
    request = {"trigger_id": "api_trigger/main", "input_parameters": {"n": {"int_value": str(2**63 - 2)}}}
    reply = server.ok("POST", f"{path}:execute", request)
    assert (reply["outputParameters"], reply["parameters"]) == ({"n": 2**63 - 1}, {"n": {"intValue": str(2**63 - 1)}})
    soon = datetime.now(UTC) + timedelta(seconds=4)
    (identifier,) = server.ok("POST", f"{path}:schedule", {"scheduleTime": soon.isoformat()})["executionInfoIds"]
    run = Execution(server, identifier)
    assert (run.state, run.tasks) == ("PENDING", {"add": "PENDING_EXECUTION"})
    assert run.reaches("SUCCEEDED").get()["executionMethod"] == "SCHEDULE"
    assert datetime.fromisoformat(run.get()["updateTime"]) >= soon - timedelta(milliseconds=50)


def test_infinity_survives_payloads_and_replies(server):
    flow = document(mapping("divide", "x", "x", ("double", "DIVIDE", 0.0)), variables=[var("x", "DOUBLE", "IN_OUT")])
    assert server.publish(flow).call(x=1) == {"x": "Infinity"}


def test_a_draft_is_kept_whole_and_refused_only_when_published(server):
    text = "# A comment\ntaskConfigs:\n  - {taskId: 1, task: Teleport, nextTasks: 9}\nunheardOf: [1]\n"
    version = server.upload(unique(), text)
    assert server.ok("GET", f"{version}:download") == {"content": text}
    assert json.loads(server.ok("GET", f"{version}:download?fileFormat=JSON")["content"])["unheardOf"] == [1]
    reply = server.http.post(f"{version}:publish")
    assert reply.status_code == 400
    assert all(word in reply.json()["error"]["message"] for word in ("Teleport", 'no task "9"', "no trigger"))


def test_unpublishing_stops_new_events_but_no_running_execution(server):
    integration = server.publish(
        document(task("SuspendTask", "wait", "add"), plus("add", "n"), variables=[var("n", "INT", "OUT", 0)])
    )
    run = integration.fire()
    server.ok("POST", f"{integration.version}:unpublish")
    assert integration.post().status_code == 404
    assert server.http.post(f"{integration.version}:unpublish").status_code == 400
    assert run.decide("wait").reaches("SUCCEEDED").outputs == {"n": 1}


def test_config_values_and_system_variables(server, service):
    declared = [{"parameter": var("`CONFIG_size`", "INT", default=1)}]
    body = "$`CONFIG_size`$ $`ProjectId`$ $`Region`$ $`IntegrationName`$ $`ExecutionId`$"
    integration = server.publish(
        document(post(service, "a", body=body), integrationConfigParameters=declared), **{"`CONFIG_size`": 2}
    )
    run = integration.fire().reaches("SUCCEEDED")
    assert service.calls[0].body == f"2 default default {integration.name} {run.id}"


def test_large_values_stay_out_of_the_history_and_are_shortened_in_the_log(engine, service):
    service.on("/get", Answer(body="é" * 2**20))
    flow = document(
        post(service, "get", "put", parameters={"responseBody": "$big$"}),
        post(service, "put", body="$big$"),
        variables=[var("big", "STRING", "OUT")],
    )
    run = engine.publish(flow).fire().reaches("SUCCEEDED")
    assert service.to("/put")[0].body == run.outputs["big"] == "é" * 2**20
    assert "shortened in this log" in run.logged["big"]
    assert sum(event.ByteSize() for event in run.history().events) < 20_000


def test_temporal_shows_the_integration_and_its_tasks(server, service):
    flow = document(
        plus("add", "n", then="a", displayName="Count"),
        post(service, "a", displayName="Tell the shop"),
        variables=[var("n", "INT", default=0)],
    )
    integration = server.publish(flow)
    run = integration.fire().reaches("SUCCEEDED")

    async def search(client):
        query = f"Integration = '{integration.name}' AND IntegrationState = 'SUCCEEDED'"
        return [(item.id, item.workflow_type) async for item in client.list_workflows(query)]

    assert eventually(lambda: server.temporal(search)) == [(run.id, integration.name)]
    history = b"".join(event.SerializeToString() for event in run.history().events)
    assert b'"activity_type":"Count"' in history
    assert b'"Tell the shop"' in b"".join(event.user_metadata.summary.data for event in run.history().events)


def test_the_docs_page_needs_no_other_host(server):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', server.http.get("/docs").text)
    assert len(addresses) >= 2
    assert all(address.startswith("/") and server.http.get(address).is_success for address in addresses)
    assert "/integrations/{name}/events" in server.ok("GET", "/openapi.json")["paths"]


@pytest.mark.parametrize(
    "path", ["/nothing", f"{V1}/integrations/x/executions/none", f"{V1}/integrations/x/versions/none:download"]
)
def test_what_is_missing_is_a_404_in_googles_envelope(server, path):
    assert server.http.get(path).json()["error"]["status"] == "NOT_FOUND"


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Host": "other.example"}]
)
def test_other_sites_are_kept_out(server, headers):
    assert server.publish(COUNTER).post(headers=headers).status_code == 403


@pytest.mark.parametrize(("number", "cause"), [("NaN", "NaN"), ("-Infinity", "Infinity"), ("1e999", "above 1.8e308")])
def test_a_number_that_json_cannot_carry_is_named(server, number, cause):
    flow = server.publish(
        document(plus("add", "n"), variables=[var("n", "INT", default=0), var("order", "JSON", "IN")])
    )
    reply = server.http.post(f"/integrations/{flow.name}/events", content=f'{{"order": [{number}]}}')
    assert (reply.status_code, cause in reply.text) == (400, True)
