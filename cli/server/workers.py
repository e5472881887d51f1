"""The further worker processes of `serve --workers`.

Each is tied to `serve` by a socket. It sends its metrics there, and stops when the other end closes, which it does
however `serve` ends.
"""

import asyncio
import json
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from prometheus_client import generate_latest

from headrace import health, metrics
from headrace.chores import surviving
from headrace.errors import HeadraceError
from headrace.settings import Settings

logger = logging.getLogger("headrace")

_REPORT_SECONDS = 1
_LONGEST_REPORT = 64 * 2**20
_LONGEST_PAUSE = 30
# After the drain, for handing tasks back to a Temporal that may be gone.
_LAST_SECONDS = 10
# With -P and this, a module of the user's that is named like one of our packages cannot hide it.
_PROGRAM = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r}); import cli; del sys.path[0]; " + (
    "from cli.main import app; app(prog_name='headrace')"
)


class FurtherWorkers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._supervisors: list[asyncio.Task[None]] = []

    @asynccontextmanager
    async def collected(self) -> AsyncIterator[None]:
        """Around the worker of `serve` itself, so that all drain at the same time."""
        try:
            yield
        finally:
            await asyncio.gather(*self._supervisors, return_exceptions=True)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        numbers = range(2, self._settings.workers + 1)
        self._supervisors = [asyncio.create_task(self._supervise(number)) for number in numbers]
        try:
            yield
        finally:
            for supervisor in self._supervisors:
                supervisor.cancel()

    async def _supervise(self, number: int) -> None:
        pause = 0.0
        while True:
            began = time.monotonic()
            with surviving(f"worker {number}"):
                status = await self._run(number)
                raise HeadraceError(f"its process ended with status {status}, and is started again")
            pause = 1 if time.monotonic() - began > 2 * _LONGEST_PAUSE else min(2 * pause or 1, _LONGEST_PAUSE)
            await asyncio.sleep(pause)

    async def _run(self, number: int) -> int:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                # In a session of its own, so that Ctrl-C reaches us alone, and the API stops first.
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-c", _PROGRAM, "worker", f"--tied-to={theirs.fileno()}"),
                    env=self._environment(),
                    stdin=asyncio.subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            listening = asyncio.create_task(_take_reports(number, ours.dup()))
            try:
                return await process.wait()
            finally:
                listening.cancel()
                metrics.OF_FURTHER_WORKERS.pop(number, None)
                with suppress(OSError):
                    ours.shutdown(socket.SHUT_RDWR)
                await self._see_end(process)

    async def _see_end(self, process: asyncio.subprocess.Process) -> None:
        try:
            await asyncio.wait_for(process.wait(), self._settings.drain + _LAST_SECONDS)
        except TimeoutError:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    def _environment(self) -> dict[str, str]:
        """Ours, which has the custom tasks too, with what flags and the start have settled since."""
        settings = self._settings
        settled = {
            "DATA_DIR": settings.data_dir.absolute(),
            "PUBLIC_URL": settings.link_url,
            "TEMPORAL_ADDRESS": settings.temporal_address,
            "TEMPORAL_UI": settings.temporal_ui,
            "WORKERS": settings.workers,
        }
        return {**os.environ, **{f"HEADRACE_{name}": str(value) for name, value in settled.items() if value}}


async def _take_reports(number: int, tie: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=tie, limit=_LONGEST_REPORT)
    try:
        with suppress(OSError):
            while (line := await reader.readline()).endswith(b"\n"):
                if number not in metrics.OF_FURTHER_WORKERS:
                    logger.info("Worker %d is ready", number)
                    health.clear(f"worker {number}")
                metrics.OF_FURTHER_WORKERS[number] = json.loads(line)
    finally:
        writer.close()


class Tie:
    """A further worker's end of the socket. Its threads go on even when the event loop is stuck."""

    def __init__(self, descriptor: int, settings: Settings) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._drain = settings.drain
        threading.Thread(target=self._stop_when_it_closes, daemon=True).start()

    def begin_reports(self) -> None:
        threading.Thread(target=self._report, daemon=True).start()

    def _report(self) -> None:
        while True:
            with surviving("reporting metrics"):
                health.troubles()  # Those whose time is over end.
                report = json.dumps(generate_latest().decode())
                try:
                    self._socket.sendall(f"{report}\n".encode())
                except OSError:
                    return
            time.sleep(_REPORT_SECONDS)

    def _stop_when_it_closes(self) -> None:
        with suppress(OSError):
            self._socket.recv(1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(self._drain + _LAST_SECONDS)
        os._exit(1)
