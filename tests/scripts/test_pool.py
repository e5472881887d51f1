import asyncio
import os
import signal
import sys
from contextlib import suppress

import psutil
import pytest

from activities.scripts import Script, ScriptPool
from activities.scripts import pool as pool_module
from headrace.errors import TaskError


def js(body):
    return Script("javascript", f"function executeScript(event) {{ {body} }}", {}, "v", 1)


def jsonnet(source):
    return Script("jsonnet", source, {}, "v", 1)


POLITE = js("event.setParameter('n', 1)")
ENDLESS = js("for (;;) {}")
ENDLESS_JSONNET = jsonnet("local g(n) = if n == 0 then 1 else g(n - 1) + g(n - 1); {n: g(99)}")


def children(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            if "activities.scripts.child" in child.cmdline():
                found.append(child)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def until(condition):
    async with asyncio.timeout(60):
        while not (result := condition()):
            await asyncio.sleep(0.02)
    return result


async def spinning_child(parent=None):
    return await until(lambda: next((child for child in children(parent) if child.cpu_times().user > 1), None))


async def failure(attempt):
    with pytest.raises(TaskError) as caught:
        await attempt
    return caught.value


async def test_children_start_late_are_reused_and_end_with_the_pool():
    async with ScriptPool(60, 1024) as pool:
        assert children() == []
        await pool.run(POLITE)
        (child,) = children()
        assert (await failure(pool.run(js("throw 1")))).code == 400
        assert (await pool.run(POLITE)).writes == {"n": 1}
        assert children() == [child]
    assert not child.is_running()
    assert (await failure(pool.run(POLITE))).code == 503


async def test_each_of_many_scripts_gets_its_own_answer():
    scripts = [jsonnet(f"{{n: {n}}}") if n % 2 else js(f"event.setParameter('n', {n})") for n in range(100)]
    async with ScriptPool(60, 1024) as pool:
        results = await asyncio.gather(*map(pool.run, scripts))
    assert [result.writes["n"] for result in results] == list(range(100))


@pytest.mark.parametrize("script", [ENDLESS, ENDLESS_JSONNET, js("(async () => { for (;;) await 1 })()")])
async def test_time_limit(script):
    async with ScriptPool(0.5, 1024) as pool:
        error = await failure(pool.run(script))
        assert (error.code, children()) == (504, [])
    assert error.message == "the script ran longer than the time limit of 0.5 s (HEADRACE_SCRIPT_TIMEOUT)"


@pytest.mark.parametrize(
    "script",
    [
        js("const all = []; for (;;) all.push({n: all.length})"),
        js("const all = []; while (all.length < 100) all.push(new Uint8Array(1e7).fill(1)); for (;;) {}"),
        js("new Array(3e7).fill(1.5).concat(new Array(3e7).fill(1.5))"),
        jsonnet("{n: std.length(std.range(1, 2e7))}"),
    ],
)
async def test_memory_limit(script):
    async with ScriptPool(60, 200) as pool:
        error = await failure(pool.run(script))
        assert (await pool.run(POLITE)).writes == {"n": 1}
    assert error.code == 507 and "200 MB (HEADRACE_SCRIPT_MEMORY_MB)" in error.message


async def test_runaways_hold_up_nobody_and_closing_ends_them():
    async with ScriptPool(200, 1024) as pool:
        runaways = [asyncio.create_task(pool.run(script)) for script in 3 * [ENDLESS, ENDLESS_JSONNET]]
        await until(lambda: len(children()) == 6)
        assert (await pool.run(POLITE)).writes == {"n": 1}
        assert not any(runaway.done() for runaway in runaways)
    assert children() == []
    assert [(await failure(runaway)).code for runaway in runaways] == 6 * [503]


async def test_waiting_for_a_slot_is_not_timed(monkeypatch):
    monkeypatch.setattr(pool_module, "SCRIPTS_AT_ONCE", 1)
    async with ScriptPool(1.5, 1024) as pool:
        *errors, result = await asyncio.gather(*map(pool.run, [ENDLESS, ENDLESS, POLITE]), return_exceptions=True)
    assert [error.code for error in errors] == [504, 504] and result.writes == {"n": 1}


async def test_idle_children_retire(monkeypatch):
    monkeypatch.setattr(pool_module, "IDLE_SECONDS", 0.1)
    async with ScriptPool(60, 1024) as pool:
        await pool.run(POLITE)
        await until(lambda: not children())
        assert (await pool.run(POLITE)).writes == {"n": 1}


async def test_cancelling_kills_the_child():
    async with ScriptPool(200, 1024) as pool:
        running = asyncio.create_task(pool.run(ENDLESS))
        child = await spinning_child()
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert not child.is_running()


async def test_a_child_that_is_killed_fails_only_what_it_was_running():
    async with ScriptPool(200, 1024) as pool:
        running = asyncio.create_task(pool.run(ENDLESS))
        (await spinning_child()).kill()
        assert "ended unexpectedly" in (await failure(running)).message
        await pool.run(POLITE)
        (idle,) = children()
        idle.kill()
        await until(lambda: not idle.is_running())
        assert (await pool.run(POLITE)).writes == {"n": 1}


async def test_children_are_apart_from_the_parents_surroundings(monkeypatch, tmp_path):
    for name in ("activities", "json", "psutil"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEADRACE_TEST_SECRET", "secret")
    async with ScriptPool(60, 1024) as pool:
        assert (await pool.run(POLITE)).writes == {"n": 1}
        (child,) = children()
        assert "HEADRACE_TEST_SECRET" not in child.environ()
        assert os.getpgid(child.pid) != os.getpgrp()  # Ctrl-C goes to the terminal's foreground group.


@pytest.mark.parametrize("script", [ENDLESS, ENDLESS_JSONNET])
async def test_a_child_does_not_outlive_a_killed_parent(script):
    program = f"""
import asyncio
from activities.scripts import Script, ScriptPool
asyncio.run(ScriptPool(600, 1024).run({script!r}))
"""
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", program)
    try:
        child = await spinning_child(parent.pid)
    finally:
        parent.kill()
    assert await parent.wait() == -signal.SIGKILL
    assert await until(lambda: has_ended(child))
