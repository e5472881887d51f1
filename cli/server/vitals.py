"""Watches for what no request would report: a disk that fails, work that piles up, and a process with no time."""

import asyncio
import math
import os
import shutil
import tempfile
import time
from pathlib import Path

from cli.server.embedded import TEMPORAL_FILE
from cli.server.wiring import Parts
from headrace import health, limits
from headrace.chores import every
from headrace.operations.outbox import EventFilter
from headrace.settings import Settings
from headrace.temporal import namespace
from headrace.temporal.payloads import PAYLOAD_FOLDER

_LOOK_SECONDS = 5
_DISK_SECONDS = 2
_TICK_SECONDS = 0.25
_LONG_DELAY_SECONDS = 2
_LITTLE_ROOM = 100 * limits.MB
_NO_ROOM = limits.MB


def _folders(settings: Settings) -> list[Path]:
    """Those on a disk of this machine that the process writes to."""
    is_elsewhere = settings.database_url and settings.payload_url and not (settings.data_dir / TEMPORAL_FILE).exists()
    folders = [] if is_elsewhere else [settings.data_dir]
    payloads = (settings.payload_url or str(settings.data_dir / PAYLOAD_FOLDER)).removeprefix("file://")
    return folders + ([Path(payloads)] if "://" not in payloads and Path(payloads).exists() else [])


def check_disks(folders: list[Path]) -> float:
    """Returns the free bytes of the fullest."""
    free = {}
    for folder in folders:
        try:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
                probe.write(b"probe")
                os.fsync(probe.fileno())
            free[folder] = shutil.disk_usage(folder).free
        except OSError as error:
            health.report("disk", f"{folder.absolute()} cannot be written to: {error.strerror}", unready=True)
            return 0
    if free and (least := min(free.values())) < _LITTLE_ROOM:
        fullest = min(free, key=free.__getitem__).absolute()
        health.report("disk", f"{fullest} has {least // limits.MB} MB left", unready=least < _NO_ROOM)
    else:
        health.clear("disk")
    return min(free.values(), default=math.nan)


class Vitals:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._free = self._tasks = self._age = self._due = math.nan
        self._delay = 0.0

    async def watch(self) -> None:
        health.gauge("disk_free_bytes", "The room on the fullest disk that is written to", lambda: self._free)
        health.gauge("backlog_tasks", "Tasks that wait in Temporal for any worker", lambda: self._tasks)
        health.gauge("backlog_seconds", "How long the oldest of them has waited", lambda: self._age)
        health.gauge("outbox_due_events", "Events in the outbox whose time has come", lambda: self._due)
        health.gauge("loop_delay_seconds", "The event loop's longest recent delay", lambda: self._delay)
        self._parts.service.admission.offer_gauges()
        await asyncio.gather(
            every(_DISK_SECONDS, "looking at the disks", self._look_at_disks),
            every(_LOOK_SECONDS, "counting the backlog", self._count_backlog),
            every(_LOOK_SECONDS, "counting the outbox", self._count_outbox),
            self._watch_the_loop(),
        )

    async def _look_at_disks(self) -> None:
        self._free = await asyncio.to_thread(lambda: check_disks(_folders(self._parts.settings)))

    async def _count_backlog(self) -> None:
        settings = self._parts.settings
        self._tasks, self._age = await namespace.backlog(self._parts.client, settings.task_queue)
        if self._tasks and self._age > settings.backlog_warning:
            message = f"{self._tasks:,} tasks wait for a worker, the oldest for {self._age:.0f} s"
            health.report("backlog", message, lasts=4 * _LOOK_SECONDS)
        else:
            health.clear("backlog")

    async def _count_outbox(self) -> None:
        self._due = await self._parts.service.events.count(EventFilter(due=True))

    async def _watch_the_loop(self) -> None:
        while True:
            delays = []
            for _ in range(int(_LOOK_SECONDS / _TICK_SECONDS)):
                began = time.monotonic()
                await asyncio.sleep(_TICK_SECONDS)
                delays.append(time.monotonic() - began - _TICK_SECONDS)
                self._delay = max(self._delay, delays[-1])
            self._delay = max(delays)
            if self._delay > _LONG_DELAY_SECONDS:
                message = f"this process was too busy to answer for {self._delay:.1f} s"
                health.report("processor", message, lasts=3 * _LOOK_SECONDS)
