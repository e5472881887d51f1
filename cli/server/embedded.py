"""The Temporal server that `serve` and `run` start for themselves."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from cli.server.temporal_binary import find_temporal
from headrace.chores import surviving
from headrace.errors import HeadraceError
from headrace.settings import Settings
from headrace.temporal.protocol import SEARCH_ATTRIBUTES

TEMPORAL_FILE = "temporal.db"

logger = logging.getLogger("headrace.temporal")

# Always loopback: the server has no authentication, and its UI shows every variable.
HOST = "127.0.0.1"

_TUNING = (
    "history.transferProcessorMaxPollRPS=1000",  # The default adds 50 ms to each activity.
    "system.enableActivityEagerExecution=true",
    'history.timerProcessorMaxTimeShift="10ms"',  # The default makes every retry wait at least 1 s.
    "matching.enableFairness=true",
    "frontend.namespaceRPS.visibility=10000",  # Nobody else is there to keep a quota for.
)
# Priorities and fairness are exact only within a partition. But a database of the first release has four, and runs that
# wait in one which is no longer read would never start. So this is only for a database that began with it.
_ONE_PARTITION = ("matching.numTaskqueueReadPartitions=1", "matching.numTaskqueueWritePartitions=1")
# Ends Temporal when the pipe on standard input closes, which it does however we die.
_WATCHDOG = 'exec 3<&0; (read -r _ <&3; kill 0) & exec "$@" </dev/null'
_START_SECONDS = 90


def free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server((HOST, preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return free_port()


class EmbeddedTemporal:
    def __init__(self, binary: Path, folder: Path, namespace: str, durable: bool, codec_url: str | None) -> None:
        """One that is not durable keeps its state in memory and has no web UI."""
        self.port = self.ui_port = 0
        self._binary = binary
        self._codec_url = codec_url
        self._namespace = namespace
        self._database = folder.resolve() / TEMPORAL_FILE if durable else None
        self._log = folder / "temporal.log"
        self._process: asyncio.subprocess.Process | None = None

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def ui(self) -> str | None:
        return f"http://{HOST}:{self.ui_port}" if self._database else None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The caller must hold the folder's lock."""
        try:
            await asyncio.to_thread(self._end_leftovers)
            await self._start_on_free_ports()
            supervisor = asyncio.create_task(self._restart_when_it_dies())
            try:
                yield
            finally:
                supervisor.cancel()
        finally:
            await self._stop()

    def _end_leftovers(self) -> None:
        """A server that outlived an earlier Headrace still has our database open."""
        if self._database is None:
            return
        leftovers = [
            process
            for process in psutil.process_iter(["cmdline"])
            if {"start-dev", f"--db-filename={self._database}"} <= set(process.info["cmdline"] or ())
        ]
        for process in leftovers:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in leftovers:
            with suppress(psutil.NoSuchProcess):
                # Polled, since nobody may be there to collect an orphan's exit status.
                while process.status() != psutil.STATUS_ZOMBIE:
                    psutil.wait_procs([process], timeout=0.05)

    async def _start_on_free_ports(self) -> None:
        # Another program can take a port between our look and Temporal's start.
        for usual in (self._database is not None, False, False):
            self.port, self.ui_port = free_port(7233 * usual), free_port(8233 * usual)
            if await self._start():
                return
        raise HeadraceError(f"Temporal ({self._binary}) did not start:\n{self._log_text()[-2000:]}")

    async def _start(self) -> bool:
        await self._stop()
        arguments = [f"--ip={HOST}", f"--port={self.port}", f"--namespace={self._namespace}", "--log-level=error"]
        arguments += [f"--dynamic-config-value={setting}" for setting in self._tuning()]
        # Attributes that are there from the start may be cached, which saves 14 reads of the database a run.
        arguments.append("--dynamic-config-value=system.forceSearchAttributesCacheRefreshOnRead=false")
        arguments += [
            f"--search-attribute={key.name}={key.indexed_value_type.name.title()}" for key in SEARCH_ATTRIBUTES
        ]
        if self._database:
            arguments += [f"--db-filename={self._database}", "--sqlite-pragma=journal_mode=WAL"]
        arguments.append(f"--ui-port={self.ui_port}" if self._database else "--headless")
        arguments += [f"--ui-codec-endpoint={self._codec_url}"] if self._codec_url else []
        with self._log.open("wb") as log:
            # In a session of its own, so that Ctrl-C reaches us alone and the worker can still drain.
            self._process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _WATCHDOG, "sh", str(self._binary), "server", "start-dev", *arguments),
                stdin=asyncio.subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_SECONDS):
                # Its own word that it is up. A health check could be answered by another server on that port.
                while self._process.returncode is None and "Metrics:" not in self._log_text():
                    await asyncio.sleep(0.02)
                return self._process.returncode is None
        return False

    def _tuning(self) -> tuple[str, ...]:
        if self._database:
            mark = self._database.with_name("temporal.one-partition")
            if not self._database.exists():
                mark.touch()
            if not mark.exists():
                return _TUNING
        return _TUNING + _ONE_PARTITION

    def _log_text(self) -> str:
        return self._log.read_text(errors="replace")

    async def _restart_when_it_dies(self) -> None:
        while True:
            await asyncio.sleep(0.5)
            if self._process is None or self._process.returncode is not None:
                with surviving("starting Temporal again"):
                    said = self._log_text()[-500:] if self._log.exists() else ""
                    logger.warning("Temporal stopped, and is started again. It last said: %s", said)
                    await self._start()

    async def _stop(self) -> None:
        if process := self._process:
            assert process.stdin
            process.stdin.close()
            try:
                await asyncio.wait_for(process.wait(), 5 if self._database else 0)
            except TimeoutError:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
            self._process = None


@asynccontextmanager
async def temporal_server(settings: Settings, durable: bool, codec_url: str | None = None) -> AsyncIterator[bool]:
    """Start Temporal and put its address into the settings, unless they name one. Yields whether it did."""
    if settings.temporal_address:
        yield False
        return
    server = EmbeddedTemporal(
        await find_temporal(settings), settings.data_dir, settings.temporal_namespace, durable, codec_url
    )
    async with server.running():
        settings.temporal_address, settings.temporal_ui = server.address, server.ui
        yield True
