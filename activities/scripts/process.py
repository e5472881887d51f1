"""One child process as its parent sees it. The limits are enforced from here, where no script can interfere."""

import asyncio
import json
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil
from pydantic_core import to_json

from activities.scripts import wire
from activities.scripts.errors import ScriptError
from activities.scripts.script import Language, Script, ScriptResult
from headrace import limits
from headrace.errors import TaskError

_START_SECONDS = 120
_WATCH_SECONDS = 0.02
# V8 ends its process with one of these when it cannot allocate.
_OUT_OF_MEMORY = (-signal.SIGABRT, -signal.SIGILL, -signal.SIGTRAP)


class ScriptProcess:
    def __init__(
        self, process: asyncio.subprocess.Process, language: Language, timeout_seconds: float, memory_mb: int
    ) -> None:
        assert process.stdin and process.stdout
        self.language = language
        self._process, self._requests, self._replies = process, process.stdin, process.stdout
        self._timeout_seconds, self._memory_mb = timeout_seconds, memory_mb
        self._loaded = False
        self._answered = False
        self._out_of_memory = False

    @classmethod
    async def start(cls, language: Language, timeout_seconds: float, memory_mb: int) -> Self:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "activities.scripts.child", language, str(timeout_seconds), str(memory_mb)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={
                "PYTHONPATH": str(Path(__file__).parents[2]),
                "TZ": "UTC",
                "LC_ALL": "en_US.UTF-8",
                "PYTHONUTF8": "1",
                "GOMEMLIMIT": f"{memory_mb // 2}MiB",  # Otherwise Go lets garbage grow as large as its live data.
            },
            start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
        )
        return cls(process, language, timeout_seconds, memory_mb)

    async def run(self, script: Script) -> ScriptResult:
        self._answered = False
        request = await asyncio.to_thread(_pack, script)
        try:
            await self._wait_until_loaded()
            header, texts = await self._exchange(request)
        except TimeoutError:
            raise self._time_error() from None
        except (asyncio.IncompleteReadError, ConnectionError):
            raise self._death_error(await self._process.wait()) from None
        self._answered = True
        if "error" in header:
            raise ScriptError(header["error"], log=header["log"])
        return ScriptResult(await asyncio.to_thread(_parse, texts), header["log"])

    def is_reusable(self) -> bool:
        """The engines are slow to give memory back, and what they keep would count against the next script."""
        return self._answered and 0 < self._resident_mb() < self._memory_mb / 4

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def end(self) -> None:
        self.kill()
        self._requests.close()
        await self._replies.read()  # A pipe with unread data would never close.
        await self._process.wait()

    async def _wait_until_loaded(self) -> None:
        if not self._loaded:
            try:
                await asyncio.wait_for(wire.receive(self._replies), _START_SECONDS)
            except (TimeoutError, asyncio.IncompleteReadError):
                raise TaskError(f"the {self.language} engine did not start; see the worker's log") from None
            self._loaded = True

    async def _exchange(self, request: list[bytes]) -> wire.Message:
        watching = asyncio.create_task(self._watch_memory())
        try:
            async with asyncio.timeout(self._timeout_seconds):
                for piece in request:
                    self._requests.write(piece)
                    await self._requests.drain()
                return await wire.receive(self._replies)
        finally:
            watching.cancel()

    async def _watch_memory(self) -> None:
        # Limits set by the operating system count reserved addresses, of which V8 and Go take gigabytes.
        while self._resident_mb() <= self._memory_mb:
            await asyncio.sleep(_WATCH_SECONDS)
        self._out_of_memory = True
        self.kill()

    def _resident_mb(self) -> float:
        try:
            return psutil.Process(self._process.pid).memory_info().rss / limits.MB
        except psutil.NoSuchProcess:
            return 0

    def _time_error(self) -> TaskError:
        limit = f"{self._timeout_seconds:g} s (HEADRACE_SCRIPT_TIMEOUT)"
        return TaskError(f"the script ran longer than the time limit of {limit}", 504)

    def _death_error(self, status: int) -> TaskError:
        if self._out_of_memory or status in _OUT_OF_MEMORY:
            limit = f"{self._memory_mb} MB (HEADRACE_SCRIPT_MEMORY_MB)"
            return TaskError(f"the script needed more than the memory limit of {limit}", 507)
        if status == -signal.SIGALRM:
            return self._time_error()
        return TaskError(f"the script's process ended unexpectedly, with status {status}")


def _pack(script: Script) -> list[bytes]:
    texts = {name: to_json(value) for name, value in script.variables.items()}
    return wire.pack({**vars(script), "variables": {}}, texts)


def _parse(texts: dict[str, bytes]) -> dict[str, Any]:
    # The hook is Python code, so the parser lets go of the GIL now and then, and the event loop gets its turns.
    return {name: json.loads(text, object_hook=lambda members: members) for name, text in texts.items()}
