"""Masked values that travel between executions."""

from tests.support.documents import document, mapping, post, task, var
from tests.support.stubs import Answer


def a_masked_value_that_goes_down_and_comes_back(server, stub):
    stub.on("/masked-login", lambda call: Answer(200, f"token for {call.body}"))
    login = post(stub, "masked-login", body="$text$", parameters={"responseBody": "$token$"})
    inner = [var("text", "STRING", "IN"), var("token", "STRING", "OUT", masked=True)]
    server.publish(document(login, variables=inner, enableVariableMasking=True), "masked-callee")
    pairs = {"requestParamsMap": {"word": "text"}, "responseParamsMap": {"token": "got"}}
    callee = {"workflowName": "masked-callee", "triggerId": "api_trigger/main"}
    outer = [var("word", "STRING", "IN", masked=True), var("got", "STRING"), var("copy", "STRING", "OUT")]
    tasks = [task("SubWorkflowExecutorV2Task", "call", "keep", callee | pairs), mapping("keep", "copy", "got")]
    flow = server.publish(document(*tasks, variables=outer, enableVariableMasking=True), "masked-caller")
    run = flow.fire(word="open sesame").reaches("SUCCEEDED")
    assert run.outputs == {"copy": "[masked]"}
    assert run.children[0].get()["requestParameters"] == {"text": {"stringValue": "[masked]"}}
