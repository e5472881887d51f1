"""The pool of child processes: it grows when scripts are slow, and shrinks when children are idle."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Self

from activities.scripts.process import ScriptProcess
from activities.scripts.script import Language, Script, ScriptResult
from headrace.chores import surviving
from headrace.errors import TaskError
from headrace.lanes import Places

SCRIPTS_AT_ONCE = 32
SPARE_SCRIPTS = 8  # For integrations that have none running.
IDLE_SECONDS = 60.0
CORE_SECONDS = 0.25


class ScriptPool:
    def __init__(self, timeout_seconds: float, memory_mb: int) -> None:
        self._timeout_seconds = timeout_seconds
        self._memory_mb = memory_mb
        self._slots = Places(SCRIPTS_AT_ONCE, SPARE_SCRIPTS)
        self._cores = asyncio.Semaphore(os.cpu_count() or 1)
        self._busy: set[ScriptProcess] = set()
        self._idle_since: dict[ScriptProcess, float] = {}
        self._closed = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._retiring = asyncio.create_task(self._retire_until_closed())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closed.set()
        for child in self._busy:
            child.kill()
        # A run holds its slot until it has reaped its child.
        await self._slots.until_all_are_free()
        await self._retiring
        await self._retire(idle_for=0)

    async def run(self, script: Script) -> ScriptResult:
        self._check_open()
        async with self._slots.one(), self._core(), self._child(script.language) as child:
            return await child.run(script)

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise TaskError("the script cannot run, since the worker is stopping", 503)

    @asynccontextmanager
    async def _core(self) -> AsyncIterator[None]:
        """A burst of quick scripts queues for a few children. A slow one soon stops holding up the queue."""
        await self._cores.acquire()
        with ExitStack() as core:
            core.callback(self._cores.release)
            core.callback(asyncio.get_running_loop().call_later(CORE_SECONDS, core.close).cancel)
            yield

    @asynccontextmanager
    async def _child(self, language: Language) -> AsyncIterator[ScriptProcess]:
        self._check_open()
        child = self._take_idle(language) or await ScriptProcess.start(language, self._timeout_seconds, self._memory_mb)
        self._busy.add(child)
        try:
            self._check_open()
            yield child
        except TaskError:
            self._check_open()  # If closing killed the child, that is the cause to report.
            raise
        finally:
            self._busy.remove(child)
            if child.is_reusable():
                self._idle_since[child] = time.monotonic()
            else:
                await child.end()

    def _take_idle(self, language: Language) -> ScriptProcess | None:
        # The last one used goes first, so that those which are not needed grow old.
        for child in reversed(self._idle_since):
            if child.language == language and child.is_reusable():
                del self._idle_since[child]
                return child
        return None

    async def _retire_until_closed(self) -> None:
        while not self._closed.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closed.wait(), IDLE_SECONDS / 4)
            with surviving("idle scripts"):
                await self._retire(idle_for=IDLE_SECONDS)

    async def _retire(self, idle_for: float) -> None:
        old = [child for child, since in self._idle_since.items() if time.monotonic() - since >= idle_for]
        for child in old:
            del self._idle_since[child]
        await asyncio.gather(*(child.end() for child in old))
