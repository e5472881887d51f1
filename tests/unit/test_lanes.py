import asyncio
import socket
import threading

import pytest

from activities.connectors.base import Call
from activities.tasks.custom import CustomConnector
from headrace.lanes import Places, Threads, lane


async def in_lane(name, work):
    lane.set(name)
    return await work()


async def test_threads_that_one_integration_blocks_hold_up_neither_another_nor_dns():
    loop, gate = asyncio.get_running_loop(), threading.Event()
    loop.set_default_executor(Threads())
    slow = [asyncio.create_task(in_lane("slow", lambda: asyncio.to_thread(gate.wait))) for _ in range(300)]
    try:
        async with asyncio.timeout(30):
            assert await asyncio.create_task(in_lane("quiet", lambda: asyncio.to_thread(int, "7"))) == 7
            assert await asyncio.create_task(in_lane("slow", lambda: loop.getaddrinfo("127.0.0.1", 80)))
            with pytest.raises(ValueError, match="seven"):
                await asyncio.to_thread(int, "seven")
        slow.pop().cancel()
    finally:
        gate.set()
    assert await asyncio.gather(*slow) == [True] * 299


async def test_a_host_whose_look_ups_hang_holds_up_no_other(monkeypatch):
    loop, gate = asyncio.get_running_loop(), threading.Event()
    loop.set_default_executor(Threads())
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_: host if host == "quick" else gate.wait())
    hung = [asyncio.create_task(loop.getaddrinfo("hung", port)) for port in range(300)]
    try:
        assert await asyncio.wait_for(loop.getaddrinfo("quick", 80), 30) == "quick"
    finally:
        gate.set()
    await asyncio.gather(*hung)


async def test_a_slow_custom_function_holds_up_no_other_and_no_other_thread():
    gate, call = threading.Event(), Call.__new__(Call)
    slow, quick = CustomConnector(lambda: gate.wait()), CustomConnector(lambda: "done")
    waiting = [asyncio.create_task(slow.call(call)) for _ in range(100)]
    try:
        async with asyncio.timeout(30):
            assert (await asyncio.create_task(quick.call(call))).payload == "done"
            assert await asyncio.to_thread(int, "7") == 7
    finally:
        gate.set()
    assert [result.payload for result in await asyncio.gather(*waiting)] == [True] * 100


async def test_a_lane_with_no_place_gets_a_spare_one_and_a_freed_one_goes_to_who_holds_fewest():
    places, inside, gates = Places(3, spare=1), [], {}

    async def hold(label):
        lane.set(label[0])
        gates[label] = asyncio.Event()
        async with places.one():
            inside.append(label)
            await gates[label].wait()

    async def settle():
        for _ in range(5):
            await asyncio.sleep(0)

    tasks = {label: asyncio.create_task(hold(label)) for label in ["a1", "a2", "a3", "a4", "a5", "b1", "b2", "c1"]}
    await settle()
    assert inside == ["a1", "a2", "a3", "b1"]
    tasks["a4"].cancel()
    for label in ("a1", "c1", "b1"):
        gates[label].set()
        await settle()
    assert inside[4:] == ["c1", "b2"]
    for gate in gates.values():
        gate.set()
    await asyncio.wait_for(places.until_all_are_free(), 30)
    assert inside[6:] == ["a5"]
