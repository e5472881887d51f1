"""A busy worker is not taken for a lost one, and one that is really lost leaves nothing undone."""

import asyncio
import gzip
import json

import pytest

from activities.slots import Slots
from headrace.limits import MB, VALUE_BYTES
from headrace.temporal.room import Room
from tests.support.documents import document, mapping, plus, post, retry, task, var
from tests.support.server import Server
from tests.support.stubs import Answer
from tests.support.waiting import eventually
from tests.upgrade.scenarios.steps import lose_activity

TASKS = """
import time

import headrace

@headrace.task
async def block(seconds: float) -> None:
    time.sleep(seconds)
"""


@pytest.mark.slow
def test_a_call_is_not_repeated_while_the_event_loop_stands_still(tmp_path, service):
    (tmp_path / "blocking.py").write_text(TASKS)
    gate = service.hold("/charge")
    with Server(tmp_path, "--tasks=blocking", worker_timeout=5) as server:
        charging = server.publish(document(post(service, "charge"))).fire()
        eventually(lambda: service.calls)
        server.publish(document(task("block", "1", parameters={"seconds": 12}))).fire().reaches("SUCCEEDED", 90)
        gate.set()
        charging.reaches("SUCCEEDED")
    assert len(service.calls) == 1


def test_large_replies_wait_for_each_other_and_all_arrive(server, service):
    rows = [{"id": n, "name": "x" * 500} for n in range(8_000)]
    service.on("/report", Answer(body=json.dumps(rows)))
    service.on("/bomb", Answer(body=gzip.compress(b" " * (VALUE_BYTES + MB)), headers={"Content-Encoding": "gzip"}))
    pick = mapping("pick", "last", "rows[7999].id")
    variables = [var("rows", "JSON"), var("last", "INT", "OUT")]
    reporting, bombed = (
        server.publish(
            document(post(service, path, "pick", parameters={"responseBody": "$rows$"}), pick, variables=variables)
        )
        for path in ("report", "bomb")
    )
    runs = [(reporting.fire(), bombed.fire()) for _ in range(6)]
    for good, bad in runs:
        assert good.reaches("SUCCEEDED", 120).outputs == {"last": 7999}
        assert "above the limit" in bad.reaches("FAILED", 120).outputs["ErrorInfo"]["message"]
    assert len(service.calls) == 12


def test_an_express_chain_holds_no_room_for_large_values_while_a_host_hangs(server, service):
    service.on("/report", Answer(body=gzip.compress(b"x" * MB), headers={"Content-Encoding": "gzip"}))
    gate = service.hold("/hangs")
    chain = document(post(service, "report", "hangs"), post(service, "hangs"), executionProfile="EXPRESS")
    hanging = server.publish(chain).fire()
    eventually(lambda: service.to("/hangs"))
    server.publish(document(post(service, "report"))).fire().reaches("SUCCEEDED", 20)
    gate.set()
    hanging.reaches("SUCCEEDED")
    assert service.paths == ["/report", "/hangs", "/report"]


@pytest.mark.slow
def test_large_inputs_for_a_host_that_hangs_leave_room_for_other_integrations(tmp_path, service):
    (tmp_path / "cramped.py").write_text(TASKS + "\nheadrace.limits.INPUTS_AT_ONCE = 1_500_000\n")
    gate, variables = service.hold("/hangs"), [var("text", "STRING", "IN")]
    with Server(tmp_path, "--tasks=cramped") as server:
        hanging, healthy = (
            server.publish(document(post(service, path, body="$text$"), variables=variables))
            for path in ("hangs", "fine")
        )
        runs = [hanging.fire(text="x" * 300_000) for _ in range(6)]
        eventually(lambda: len(service.calls) >= 2)
        healthy.fire(text="x" * 300_000).reaches("SUCCEEDED", 20)
        assert len(service.to("/hangs")) == 2
        gate.set()
        for run in runs:
            run.reaches("SUCCEEDED")
    assert len(service.calls) == 7


def test_a_task_that_was_lost_for_good_is_caught_and_undone(engine, service):
    service.hold("/charge")
    charge = post(service, "charge", compensationCatcherId="undo", errorCatcherId="catch")
    flow = document(
        charge, post(service, "refund"), post(service, "tell"), catchers={"undo": "refund", "catch": "tell"}
    )
    run = engine.publish(flow).fire()
    eventually(lambda: service.calls)
    lose_activity(run)
    run.reaches("FAILED")
    assert service.paths == ["/charge", "/tell", "/refund"]


def test_a_data_task_that_fails_after_a_call_does_not_repeat_it(engine, service):
    service.on("/charge", 503, 200)
    broken = mapping("broken", "n", "words", ("stringArray", "GET", 5))
    variables = [var("n", "INT", "OUT", 0), var("words", "STRING_ARRAY", default=["a"])]
    charge = post(service, "charge", "add", **retry("FIXED_INTERVAL", 5))
    run = engine.publish(document(charge, plus("add", "n", then="broken"), broken, variables=variables)).fire()
    assert run.reaches("FAILED").tasks == {"charge": "SUCCEED", "add": "SUCCEED", "broken": "FAILED"}
    entries = engine.ok("GET", f"/executions/{run.id}")["entries"]
    assert ([entry["tries"]["count"] for entry in entries], len(service.calls)) == ([2, 1, 1], 2)


def test_one_integration_always_leaves_slots_for_the_next():
    slots, held = Slots(100), []
    for name in "abc":
        while slots.has_one_for(name):
            held.append((name, holding := slots.held_by(name)))
            holding.__enter__()
    assert [[name for name, _ in held].count(name) for name in "abc"] == [50, 25, 13]


async def test_a_room_admits_by_size_the_urgent_first_and_forgets_who_gave_up():
    room, order = Room(10), []

    async def work(name, size, is_urgent=False):
        await room.take(size, is_urgent)
        order.append(name)

    await work("larger than the room", 50)
    waiting = [
        asyncio.create_task(work(*item)) for item in [("gave up", 9), ("first", 6), ("second", 6), ("urgent", 4, True)]
    ]
    await asyncio.sleep(0)
    waiting[0].cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting[0]
    room.give_back(50)
    await waiting[1]
    assert (order[1:], room.waiting) == (["urgent", "first"], 1)
    room.give_back(6)
    await waiting[2]
