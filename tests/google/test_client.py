import json
import re

import pytest
from googleapiclient.errors import HttpError

from tests.support.documents import document, plus, post, task, var
from tests.support.google import PARENT, discovery_document, methods
from tests.support.server import V1, Execution, unique
from tests.support.stubs import Answer
from tests.support.waiting import eventually

N = var("n", "INT", "IN_OUT", 0)
COUNTER = document(plus("add", "n"), variables=[N])


def exported(url):
    """In Google's own long form, since replies echo it and are checked against Google's schemas."""
    parameters = {"url": {"key": "url", "value": {"stringValue": url}}}
    return {
        "triggerConfigs": [{"triggerId": "api_trigger/main", "triggerType": "API", "startTasks": [{"taskId": "1"}]}],
        "taskConfigs": [{"taskId": "1", "task": "GenericRestV2Task", "parameters": parameters}],
    }


def path_of(integration):
    return f"{PARENT}/integrations/{integration.name}"


def refusal(call, method, **arguments):
    with pytest.raises(HttpError) as caught:
        call(method, **arguments)
    return caught.value.status_code, caught.value.reason


def test_the_life_of_versions(v1, service):
    name = f"{PARENT}/integrations/{unique()}"

    def states(**query):
        listed = v1("integrations.versions.list", parent=name, **query)["integrationVersions"]
        return [(item["snapshotNumber"], item["state"]) for item in listed]

    first = v1("integrations.versions.create", parent=name, newIntegration=True, body=exported(f"{service.url}/1"))[
        "name"
    ]
    assert refusal(v1, "integrations.versions.create", parent=name, newIntegration=True, body={})[0] == 409
    edited = v1(
        "integrations.versions.patch", name=first, updateMask="user_label", body={"userLabel": "x", "description": "no"}
    )
    assert (edited["userLabel"], "description" in edited, len(edited["taskConfigs"])) == ("x", False, 1)
    v1("integrations.versions.publish", name=first, body={"validateOnly": True})
    assert states() == [("1", "DRAFT")]
    v1("integrations.versions.publish", name=first, body={})
    assert refusal(v1, "integrations.versions.patch", name=first, body={"userLabel": "y"})[0] == 400

    upload = {"content": json.dumps(exported(f"{service.url}/2")), "fileFormat": "JSON"}
    second = v1("integrations.versions.upload", parent=name, body=upload)["integrationVersion"]["name"]
    v1("integrations.versions.test", name=second, body={"triggerId": "api_trigger/main"})
    v1("integrations.execute", name=name, body={"triggerId": "api_trigger/main"})
    assert service.paths == ["/2", "/1"]
    v1("integrations.versions.publish", name=second, body={})
    assert states() == [("2", "ACTIVE"), ("1", "SNAPSHOT")]
    assert states(orderBy="snapshot_number", pageSize=1) == states(filter="state=ACTIVE") == [("2", "ACTIVE")]
    assert states(filter="userLabel=x") == states(pageSize=1, pageToken="1") == [("1", "SNAPSHOT")]
    assert v1("integrations.versions.download", name=second)["content"] == upload["content"]
    assert (
        v1("integrations.versions.downloadJsonPackage", name=second)["files"][0]["integrationVersion"]["name"] == second
    )
    assert v1("integrations.list", parent=PARENT, filter=f'name="{name}"')["integrations"][0]["active"] is True

    v1("integrations.versions.delete", name=second)
    assert (
        refusal(v1, "integrations.versions.get", name=second)[0]
        == refusal(v1, "integrations.execute", name=name, body={})[0]
        == 404
    )
    assert v1("integrations.versions.create", parent=name, body={})["snapshotNumber"] == "3"
    v1("integrations.delete", name=name)
    assert v1("integrations.list", parent=PARENT, filter=f'name="{name}"')["integrations"] == []


def test_firing_in_every_way(server, v1, v2):
    name = path_of(server.publish(COUNTER))
    body = {"triggerId": "api_trigger/main", "inputParameters": {"n": {"intValue": "1"}}}
    once = v1("integrations.execute", name=name, body={**body, "requestId": "r"})
    assert (once["outputParameters"], v1("integrations.execute", name=name, body={**body, "requestId": "r"})) == (
        {"n": 2},
        once,
    )
    assert refusal(v1, "integrations.execute", name=name, body={"requestId": "r"})[0] == 409
    chosen = {**body, "userGeneratedExecutionId": unique("own")}
    assert v1("integrations.schedule", name=name, body=chosen) == {
        "executionInfoIds": [chosen["userGeneratedExecutionId"]]
    }
    assert refusal(v1, "integrations.schedule", name=path_of(server.publish(COUNTER)), body=chosen)[0] == 409
    inline = v1("integrations.test", name=f"{PARENT}/integrations/inline", body={**body, "integrationVersion": COUNTER})
    assert inline["parameters"] == {"n": {"intValue": "2"}}
    assert v2("integrations.execute", parent=name, triggerId="api_trigger/main", body={"n": 4}) == {"n": 5}
    later = v2("integrations.schedule", parent=name, scheduleTime="2199-01-01T00:00:00Z", body={})["executionInfoIds"][
        0
    ]
    assert v1("integrations.executions.cancel", name=f"{name}/executions/{later}", body={"cancelReason": "too late"})[
        "isCanceled"
    ]
    assert "too late" in Execution(server, later).reaches("CANCELLED").outputs["ErrorInfo"]["message"]
    assert refusal(v1, "integrations.executions.cancel", name=f"{name}/executions/{later}", body={})[0] == 400


def test_a_dash_fires_every_integration_with_the_trigger(server, v1, service):
    trigger = f"api_trigger/{unique()}"
    for name in "ab":
        server.publish({"triggerConfigs": [{"triggerId": trigger}], "taskConfigs": [post(service, name)]})
    v1("integrations.execute", name=f"{PARENT}/integrations/-", body={"triggerId": trigger})
    assert sorted(service.paths) == ["/a", "/b"]


def test_an_error_can_be_kept_from_propagating(server, v1, service):
    service.on("/a", Answer(500, "out of stock"))
    name = path_of(server.publish(document(post(service, "a"))))
    assert "out of stock" in refusal(v1, "integrations.execute", name=name, body={})[1]
    reply = v1("integrations.execute", name=name, body={"doNotPropagateError": True})
    assert "out of stock" in reply["outputParameters"]["PostWithTriggerIdExecutionException"]


def test_executions_are_listed_filtered_and_paged(server, v1, v2, service):
    service.on("/a", 500, 200)
    integration = server.publish(document(post(service, "a", "wait"), task("SuspendTask", "wait"), variables=[N]))
    failed = integration.fire().reaches("FAILED")
    done, waiting, ended = (integration.fire().reaches("SUSPENDED") for _ in range(3))
    done.decide("wait").reaches("SUCCEEDED")
    server.temporal(lambda client: client.get_workflow_handle(ended.id).terminate())

    def listed(text, call=v1, **query):
        page = call("integrations.executions.list", parent=path_of(integration), filter=text, **query)
        rest = listed(text, call, **{**query, "pageToken": page["nextPageToken"]}) if "nextPageToken" in page else []
        return sorted([*(item["name"].rpartition("/")[2] for item in page["executions"]), *rest])

    eventually(lambda: listed("state=CANCELLED") == [ended.id] and listed("state=SUCCEEDED") == [done.id])
    assert listed("", pageSize=1) == sorted(run.id for run in (failed, done, waiting, ended))
    assert listed('state="SUSPENDED"', v2) == listed(f"executionId={waiting.id}") == [waiting.id]
    assert listed("NOT (state=SUCCEEDED OR state=CANCELLED) AND state!=SUSPENDED") == [failed.id]
    assert listed(f'CreateTimestamp<"{done.get()["createTime"]}"') == [failed.id]
    assert listed(f"create_time>{waiting.get()['createTime']}") == [ended.id]
    assert listed('''trigger_id="x' OR 'a'='a\\\\"''') == []
    assert listed(" OR ".join(["state=FAILED"] * 200)) == [failed.id]  # So long that the client sends it as a POST.
    assert refusal(v1, "integrations.executions.list", parent=path_of(integration), filter="colour=red")[0] == 400

    (row,) = v2("integrations.executions.list", parent=path_of(integration), filter="state=FAILED")["executions"]
    assert (
        v2("integrations.executions.taskExecutions.get", name=row["taskExecutions"][0]["name"])
        == row["taskExecutions"][0]
    )
    whole = v1("integrations.executions.get", name=row["name"])
    assert json.loads(v1("integrations.executions.download", name=row["name"])["content"]) == whole
    (pending,) = v1("integrations.executions.suspensions.list", parent=f"{path_of(integration)}/executions/-")[
        "suspensions"
    ]
    assert v1("integrations.executions.suspensions.lift", name=pending["name"], body={}) == {
        "eventExecutionInfoId": waiting.id
    }


def test_masked_variables_stay_out_of_logs_and_their_messages(server, service):
    service.on("/a", lambda call: Answer(402, f"card {call.body} was declined"))
    variables = [var("card", "STRING", "IN_OUT", masked=True), var("pin", "INT", "IN", masked=True)]
    run = server.publish(
        document(post(service, "a", body="$card$"), variables=variables, enableVariableMasking=True)
    ).fire(card="4111-1111", pin=7)
    shown = run.reaches("FAILED").get()
    assert shown["requestParameters"] == {
        "card": {"stringValue": "Masked String of length 9."},
        "pin": {"stringValue": "Masked Int."},
    }
    assert "card [masked] was declined" in run.outputs["ErrorInfo"]["message"]
    assert "4111" not in json.dumps(shown["responseParameters"]).replace(service.url, "")


def test_the_generated_spec_can_be_called(server, v1):
    order = var("order", "JSON", "IN", jsonSchema='{"type": "object", "required": ["sku"]}')
    resources = [{"integrationResource": server.publish(document(plus("add", "n"), variables=[N, order])).name}]
    spec = json.loads(v1("generateOpenApiSpec", name=PARENT, body={"apiTriggerResources": resources})["openApiSpec"])
    ((path, operations),) = spec["paths"].items()
    schema = operations["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert schema["properties"] == {
        "n": {"type": "integer", "format": "int64"},
        "order": {"type": "object", "required": ["sku"]},
    }
    assert server.ok("POST", spec["servers"][0]["url"] + path, {"n": 1}) == {"n": 2}


def test_the_spellings_of_older_clients(server):
    integration = server.publish(COUNTER)
    old = f"{V1}/products/apigee/integrations/{integration.name}"
    assert server.ok("POST", f"{old}/:execute", {"inputParameters": {"n": {"intValue": 0}}})["outputParameters"] == {
        "n": 1
    }
    assert server.ok("GET", f"{old}/versions?page_size=1&field_mask=state") == {
        "integrationVersions": [{"state": "ACTIVE"}]
    }
    server.ok("POST", f"{integration.version}:deactivate")
    server.ok("POST", f"{integration.version}:archive")
    assert server.http.get(integration.version).status_code == 404


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_every_method_of_googles_is_offered_or_says_that_it_is_not(server, version):
    for method in methods(discovery_document(version)):
        reply = server.http.request(method["httpMethod"], "/" + re.sub(r"\{\w+\}", "absent", method["flatPath"]))
        message = reply.json().get("error", {}).get("message", "")
        assert "there is no route" not in message, method["id"]
        assert reply.status_code < 500 or (reply.status_code, message.split()[-1]) == (501, method["id"])
