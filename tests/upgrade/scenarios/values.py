"""Values whose type decides the way: text that spells a number, and a variable that is not set."""

from tests.support.calls import N, call
from tests.support.documents import document, mapping, post, private, task, var, when
from tests.upgrade.scenarios.steps import answered


def text_that_spells_a_number(server, stub):
    edges = [when("$total$ > 500", "large"), when("$total$ <= 500", "small")]
    flow = document(post(stub, "large"), post(stub, "small"), start=edges, variables=[var("total", "STRING", "IN")])
    assert answered(server.publish(flow, "spelt-number"), total="1200.00").tasks["large"] == "SUCCEED"


def pages_from_an_unset_token(server, stub):
    loop = {
        "triggerId": "private_trigger/page",
        "whileCondition": '$token$ != "last"',
        "requestParameterMapping": {"token": "given"},
        "overrideParameterMapping": {"following": "token"},
    }
    fetch = {"url": f"{stub.url}/pages", "urlQueryStrings": {"token": "$asked$"}}
    unset = [var(name, "STRING") for name in ("token", "given", "asked", "following")]
    copy = mapping("copy", "asked", "given", then="fetch")
    flow = document(
        task("SubWorkflowWhileLoopV2Task", "loop", (), loop),
        copy,
        task("GenericRestV2Task", "fetch", "end", fetch),
        mapping("end", "following", "last"),
        triggers=[private("page", "copy")],
        variables=[*unset, var("last", "STRING", default="last")],
    )
    (row,) = copy["parameters"]["FieldMappingConfigTaskParameterKey"]["mappedFields"]
    row["outputField"]["cardinality"] = "OPTIONAL"
    server.publish(flow, "unset-token").call()


def a_request_in_the_log(server, stub):
    given = {"additionalHeaders": {"X-Api-Key": "not-for-the-history"}}
    run = answered(server.publish(document(post(stub, "send", body={"n": 1}, parameters=given)), "logged-request"))
    assert run.logged["`Task_send_sentRequest`"]


def a_required_input_that_a_caller_leaves_out(server, stub):
    callee = server.publish(document(post(stub, "ran"), variables=[var("n", "INT", "IN", required=True)]), "requires")
    caller = server.publish(document(call(callee.name), variables=[N]), "leaves-out")
    assert "required input n" in caller.failure()
    caller.call(n=1)
