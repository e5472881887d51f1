import pytest

from activities.tasks.registry import KINDS
from headrace.compiler import compile_document
from tests.support.calls import ITEMS, N, call, for_each
from tests.support.documents import document, mapping, plus, private, var
from tests.support.outbox import EVENTS
from tests.support.server import Execution

MISSING = "api_trigger/main was not given its required input n"
REQUIRED = var("n", "INT", "IN_OUT", required=True)


@pytest.fixture(scope="module")
def flow(server):
    return server.publish(document(plus("add", "n"), variables=[REQUIRED, var("note", "STRING", "IN")]))


def test_every_way_of_firing_refuses_a_call_without_it(server, flow):
    google = flow.version.partition("/versions/")[0]
    case = server.ok("POST", f"{flow.version}/testCases?testCaseId=bare", {"displayName": "bare"})
    later = {"name": flow.name, "groupKey": "required", "order": 1, "trigger": {"delay": "1h"}}
    for reply in (
        flow.post({"n": None}),
        flow.post({"note": "x"}, wait=True),
        server.http.post(f"{google}:execute", json={"triggerId": "api_trigger/main"}),
        server.http.post(f"{google}:schedule", json={"triggerId": "api_trigger/main"}),
        server.http.post(EVENTS, json={"integration": flow.name, "parameters": {}}),
        server.http.post("/scheduled-tasks", json=later),
        server.http.post(f"/v1/{case['name']}:executeTest", json={}),
    ):
        assert (reply.status_code, MISSING in reply.text) == (400, True), (reply.url, reply.text)
    assert flow.call(n=0) == {"n": 1}
    assert server.ok("GET", f"/integrations/{flow.name}/inputs")["required"] == ["n"]
    assert "int, required" in server.http.get(f"/console/integrations/{flow.name}/fire").text


def test_a_replay_may_change_other_inputs_but_not_drop_it(server, flow):
    run = flow.fire(n=1)
    run.reaches("SUCCEEDED")
    change = {"modifiedParameters": {"note": {"stringValue": "again"}}}
    assert MISSING in server.http.post(f"{run.path}:replay", json=change).text
    again = server.ok("POST", f"{run.path}:replay", change | {"updateMask": "note"})
    Execution(server, again["executionId"]).reaches("SUCCEEDED")


@pytest.mark.parametrize("strategy", ["SYNC", "ASYNC"])
def test_a_caller_that_leaves_it_out_fails(server, flow, strategy):
    caller = server.publish(document(call(flow.name, executionStrategy=strategy), variables=[N]))
    assert MISSING in caller.failure()
    assert caller.call(n=1)["n"] == (2 if strategy == "SYNC" else 1)


def test_a_loop_need_not_hand_its_body_the_inputs_of_the_document():
    variables = [*ITEMS, var("sku", "STRING", "IN", required=True)]
    data = document(for_each(), plus("add", "n"), triggers=[private("each", "add")], variables=variables)
    triggers = compile_document("flow", data, KINDS).plan.triggers
    assert [trigger.required for trigger in triggers.values()] == [["sku"], []]


def test_where_it_cannot_work_there_is_a_warning():
    nightly = {"triggerType": "CRON", "properties": {"Scheduled Time spec": "0 2 * * *"}}
    variables = [var("a", "INT", "IN", 1, required=True), var("b", "INT", required=True)]
    data = document(mapping("copy", "b", "a"), triggers=[nightly], variables=variables)
    warnings = "\n".join(map(str, compile_document("flow", data, KINDS).warnings))
    assert all(words in warnings for words in ("cannot give it", "never applies", "no trigger takes it"))
