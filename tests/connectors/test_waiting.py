"""More calls than a connection's pool holds."""

import asyncio
import threading

from activities.connectors.base import Call, Result
from activities.connectors.blocking import BlockingConnector
from headrace.security.connections import Connection


class Slow(BlockingConnector):
    def __init__(self, seconds):
        super().__init__(Connection(name="slow", family="sql", url="sqlite://"), default_pool_size=1)
        self.seconds, self.calls, self.over = seconds, 0, threading.Event()

    def _call(self, call, attempt):
        self.calls += 1
        self.over.wait(self.seconds)
        return Result("done")

    _test = _close = _explain = None


async def test_a_call_does_not_time_out_behind_calls_that_are_answered():
    connector = Slow(0.05)
    results = await asyncio.gather(*(connector.call(Call("LIST", timeout=1)) for _ in range(30)))
    assert ([result.payload for result in results], connector.calls) == (["done"] * 30, 30)


async def test_behind_a_server_that_hangs_the_time_outs_do_not_add_up():
    connector = Slow(60)
    calls = [connector.call(Call("LIST", timeout=0.2)) for _ in range(200)]
    try:
        errors = await asyncio.wait_for(asyncio.gather(*calls, return_exceptions=True), 20)
    finally:
        connector.over.set()
    assert {error.code for error in errors} == {504}
