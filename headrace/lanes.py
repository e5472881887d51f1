"""Shares a process's threads and script processes, so that one slow integration or host holds up only itself."""

import asyncio
import socket
import threading
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

# The integration that the current task works for. The server's own work has the lane with no name.
lane: ContextVar[str] = ContextVar("lane", default="")

# Most of this work computes, and every further thread that does slows the event loop.
_THREADS_A_LANE = 4
_THREADS = 256


class Threads(ThreadPoolExecutor):
    """An event loop's default executor, behind `asyncio.to_thread` and DNS. Each lane queues for its own threads."""

    def __init__(self) -> None:
        super().__init__(_THREADS, thread_name_prefix="lane")
        self._lock = threading.Lock()
        self._serving: Counter[str] = Counter()
        self._lines: dict[str, deque[tuple[Future[Any], Callable[[], Any]]]] = {}

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        name = f"host {args[0]}" if fn is socket.getaddrinfo else lane.get()
        result: Future[T] = Future()
        with self._lock:
            if self._serving[name] < _THREADS_A_LANE:
                super().submit(self._serve, name)
                self._serving[name] += 1
            self._lines.setdefault(name, deque()).append((result, partial(fn, *args, **kwargs)))
        return result

    def _serve(self, name: str) -> None:
        while self._run_next(name):
            pass

    def _run_next(self, name: str) -> bool:
        with self._lock:
            if not self._lines[name]:
                self._serving[name] -= 1
                if not self._serving[name]:
                    del self._serving[name], self._lines[name]
                return False
            result, work = self._lines[name].popleft()
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)
        return True


class Places:
    """So many at once. A freed place goes to the lane that holds fewest, and a lane with none may take a spare one."""

    def __init__(self, size: int, spare: int) -> None:
        self._size = size
        self._spare = spare
        self._held: Counter[str] = Counter()
        self._lines: dict[str, deque[asyncio.Future[None]]] = {}
        self._all_free = asyncio.Event()

    @asynccontextmanager
    async def one(self) -> AsyncIterator[None]:
        name, admitted = lane.get(), asyncio.get_running_loop().create_future()
        self._lines.setdefault(name, deque()).append(admitted)
        self._admit()
        try:
            await admitted
            yield
        finally:
            if not admitted.cancelled():
                self._held -= Counter([name])
                self._admit()

    async def until_all_are_free(self) -> None:
        while self._held:
            self._all_free.clear()
            await self._all_free.wait()

    def _admit(self) -> None:
        while self._lines:
            name = min(self._lines, key=self._held.__getitem__)
            if self._held.total() >= self._size + (0 if self._held[name] else self._spare):
                return
            line = self._lines.pop(name)
            if not (admitted := line.popleft()).cancelled():
                self._held[name] += 1
                admitted.set_result(None)
            if line:  # At the end, so that lanes which hold equally many take turns.
                self._lines[name] = line
        if not self._held:
            self._all_free.set()
