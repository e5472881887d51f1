import asyncio
from contextlib import AsyncExitStack, ExitStack

import pytest

from cli.server.vitals import check_disks
from headrace import health, limits
from headrace.errors import BusyError, NoTemporalError
from headrace.plan import Mode
from headrace.service.admission import Admission
from headrace.service.line import Line
from headrace.settings import Settings
from headrace.temporal.crowds import Crowds


async def test_one_who_comes_after_a_flood_waits_for_one_turn_of_it():
    line, served = Line(1), []

    async def pass_through(name):
        async with line.turn(name, None, TimeoutError):
            served.append(name)
            await asyncio.sleep(0)

    await asyncio.gather(*map(pass_through, ["loud"] * 100 + ["quiet"]))
    assert (served.index("quiet"), len(served), line.served, line.waiting) == (2, 101, 0, 0)


@pytest.mark.parametrize("is_called", [False, True])
async def test_one_who_is_cancelled_leaves_its_place_free(is_called):
    line = Line(1)

    async def pass_through():
        async with line.turn("a", None, TimeoutError):
            pytest.fail("it was cancelled")

    async with line.turn("a", None, TimeoutError):
        waiting = asyncio.create_task(pass_through())
        await asyncio.sleep(0)
        if not is_called:
            waiting.cancel()
            await asyncio.wait([waiting])
    waiting.cancel()
    await asyncio.wait([waiting])
    assert (waiting.cancelled(), line.served, line.waiting) == (True, 0, 0)


async def test_one_route_gets_half_of_the_room_for_bodies_and_a_larger_body_gets_it_alone():
    admission = Admission(Settings(request_mb_at_once=4, wait_in_line=0.01))
    async with AsyncExitStack() as held:
        for route in ("/a", "/a", "/b"):
            await held.enter_async_context(admission.room_for_body(route, limits.MB))
        for route, size in (("/a", limits.MB), ("/c", 2 * limits.MB)):
            with pytest.raises(BusyError, match="HEADRACE_REQUEST_MB_AT_ONCE"):
                await held.enter_async_context(admission.room_for_body(route, size))
    async with admission.room_for_body("/c", 30 * limits.MB):
        pass


def test_a_full_server_still_lets_in_an_integration_with_few_callers():
    admission = Admission(Settings(callers=30, callers_per_integration=20))
    with ExitStack() as callers:
        for name in ["first"] * 20 + ["second"] * 10 + ["quiet"]:
            callers.enter_context(admission.caller(name))
        for name, code in (("first", 429), ("second", 503)):
            with pytest.raises(BusyError) as refusal:
                callers.enter_context(admission.caller(name))
            assert refusal.value.code == code


async def test_when_temporal_is_away_the_whole_line_hears_of_it_but_a_feed_outwaits_a_slow_one():
    admission, tried = Admission(Settings(starts_at_once=1, wait_in_line=0.01)), []

    async def start(turn):
        async with turn:
            tried.append(turn)
            await asyncio.sleep(0)
            raise NoTemporalError("it is away")

    async with admission.turn_to_start("a"):
        feeds = [asyncio.create_task(start(admission.turn_for_a_feed("a"))) for _ in range(5)]
        with pytest.raises(BusyError, match="HEADRACE_WAIT_IN_LINE"):
            await start(admission.turn_to_start("a"))
        assert not any(feed.done() for feed in feeds)
    errors = await asyncio.gather(*feeds, return_exceptions=True)
    assert ({type(error) for error in errors}, len(tried)) == ({NoTemporalError}, 1)


def test_a_long_line_makes_a_crowd_before_any_of_its_runs_is_under_way():
    assert [Crowds(40).place("a", Mode.SYNC, callers).priority_key for callers in (40, 41)] == [None, 4]


def test_a_folder_that_cannot_be_written_to_makes_the_process_unready(tmp_path):
    (blocked := tmp_path / "file").touch()
    check_disks([tmp_path, blocked])
    assert health.troubles()["disk"].unready
    assert (check_disks([tmp_path]) > 0, "disk" in health.troubles()) == (True, False)
