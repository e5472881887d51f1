"""Calls that wait through pauses, and work that is taken up where it stopped."""

from tests.support.calls import FROM_FAILURE, ITEMS, N, call, for_each, parallel, replay
from tests.support.documents import document, post, private, retry, task
from tests.support.server import Execution
from tests.support.waiting import eventually


def a_loop_that_waits_through_pauses(server, stub):
    child = server.publish(document(task("SuspendTask", "wait"), variables=[N]), "waited-for")
    middle = server.publish(document(call(child.name, executionStrategy="WAIT"), variables=[N]), "waits-in-between")
    loop = for_each(middle.name, "api_trigger/main", executionStrategy="WAIT")
    answer = server.publish(document(loop, variables=ITEMS), "waits").post({"items": [1, 2]}, wait=True).json()
    run = Execution(server, answer["executionId"])
    run.children[0].children[0].decide("wait")
    eventually(lambda: len(run.children) == 2)
    assert run.cancel().reaches("CANCELLED").children[1].state == "CANCELLED"


def a_replay_that_goes_on_in_a_loop(server, stub):
    stub.on("/resumed", lambda given: 503 if given.body == "2" else 200)
    body = [task("TimerTask", "rest", "resumed", {"maxSuspensionTime": "50ms"}), post(stub, "resumed", body="$n$")]
    loop = parallel(maxParallelScatters=2)
    flow = server.publish(document(loop, *body, triggers=[private("each", "rest")], variables=ITEMS), "resumed-loop")
    again = replay(flow.fire(items=[0, 1, 2, 3]).reaches("FAILED"), **FROM_FAILURE).reaches("FAILED")
    stub.on("/resumed", 200)
    assert replay(again, **FROM_FAILURE).reaches("SUCCEEDED").outputs["out"] == [0, 1, 2, 3]


def a_cancel_that_keeps_the_attempts(server, stub):
    stub.on("/closed", 503)
    flow = server.publish(document(post(stub, "closed", **retry("FIXED_INTERVAL", 3, "1h"))), "keeps-attempts")
    run = flow.fire().reaches("RETRY_ON_HOLD").cancel().reaches("CANCELLED")
    assert "503" in str(server.ok("GET", f"/executions/{run.id}")["entries"])


def a_final_answer(server, stub):
    answer = task("ReturnTask", "answer", parameters={"httpErrorCode": 404, "final": True})
    assert server.publish(document(answer), "final-answer").fire().reaches("FAILED").outputs["ErrorInfo"]["code"] == 404
