"""Tells Temporal that this worker's activities are alive, however busy its event loop is."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from temporalio.bridge.proto import ActivityHeartbeat
from temporalio.bridge.proto.activity_task import Start

from headrace import health
from headrace.temporal import protocol

_TICK_SECONDS = 0.25
# Each costs Temporal a write. With few activities they come sooner, since a cancel travels in their answers.
_BEATS_A_SECOND = 25
_BUSY_SECONDS = 5
# An event loop that stands still for this long is not busy, but stuck. Its activities are then left to another worker.
_STUCK_SECONDS = 300


@dataclass
class _Beating:
    heartbeat: ActivityHeartbeat
    longest_pause: float
    last: float


class Heartbeats:
    """A thread beats for each activity, from before its input is read until after its result is stored."""

    def __init__(self, send: Callable[[ActivityHeartbeat], None]) -> None:
        self._send = send
        self._beating: dict[bytes, _Beating] = {}
        self._lock = threading.Lock()
        self._loop_ran_at = time.monotonic()

    def __len__(self) -> int:
        return len(self._beating)

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._run, args=(asyncio.get_running_loop(), stop), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    @contextmanager
    def beating(self, token: bytes, start: Start) -> Iterator[None]:
        if timeout := start.heartbeat_timeout.ToTimedelta().total_seconds():
            heartbeat = ActivityHeartbeat(task_token=token, details=start.heartbeat_details)
            self._beating[token] = _Beating(heartbeat, timeout / 2, time.monotonic())
        try:
            yield
        finally:
            with self._lock:
                self._beating.pop(token, None)

    def record(self, heartbeat: ActivityHeartbeat) -> None:
        """An activity's own heartbeat. Those that follow repeat its details."""
        with self._lock:
            if beating := self._beating.get(heartbeat.task_token):
                beating.heartbeat = heartbeat
            self._send(heartbeat)

    def _run(self, loop: asyncio.AbstractEventLoop, stop: threading.Event) -> None:
        while not stop.wait(_TICK_SECONDS):
            now = time.monotonic()
            if (lag := now - self._loop_ran_at) > _BUSY_SECONDS:
                message = f"its event loop has stood still for {lag:.0f} s; does an async custom task block?"
                health.report("worker", message, lasts=_BUSY_SECONDS)
            if lag < _STUCK_SECONDS:
                self._beat(now)
            loop.call_soon_threadsafe(self._note_that_the_loop_runs)

    def _note_that_the_loop_runs(self) -> None:
        self._loop_ran_at = time.monotonic()

    def _beat(self, now: float) -> None:
        pause = max(protocol.HEARTBEAT_INTERVAL.total_seconds(), len(self._beating) / _BEATS_A_SECOND)
        for token, beating in self._beating.copy().items():
            if now - beating.last >= min(pause, beating.longest_pause):
                with self._lock:
                    if token in self._beating:
                        beating.last = now
                        self._send(beating.heartbeat)
