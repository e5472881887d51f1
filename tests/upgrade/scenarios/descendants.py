"""Brakes and cancels that reach sub-integrations, and calls that carry data tasks."""

from tests.support.calls import N, call
from tests.support.documents import document, plus, post
from tests.support.waiting import eventually
from tests.upgrade.scenarios.steps import lose_activity


def a_cancel_of_calls_that_nest_and_wait_for_a_turn(server, stub):
    inner = server.publish(document(plus("add", "n"), variables=[N]), "braked-below")
    middle = server.publish(document(call(inner.name), variables=[N]), "calls-in-between")
    server.ok("PUT", f"/brakes/{inner.name}", {"paused": True})
    run = server.publish(document(call(middle.name), variables=[N]), "tells-all-below").fire(n=1)
    eventually(lambda: server.ok("GET", f"/brakes/{inner.name}")["waiting"])
    run.cancel().reaches("CANCELLED")


def a_call_that_carries_data_tasks_and_one_that_is_lost(server, stub):
    stub.hold("/doubtful")
    tasks = [post(stub, "carries", "add"), plus("add", "n", then="doubtful")]
    tasks += [post(stub, "doubtful", compensationCatcherId="undo"), post(stub, "undo")]
    run = server.publish(document(*tasks, catchers={"undo": "undo"}, variables=[N]), "lost-and-undone").fire(n=1)
    eventually(lambda: stub.to("/doubtful"))
    lose_activity(run)
    assert run.reaches("FAILED").tasks["undo"] == "SUCCEED"
