"""Serves the API inside a running event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from api.app import create_app
from api.backend import Backend
from cli.wiring import Parts


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are ours, since the worker and Temporal have to stop too, and in order."""
        yield


@asynccontextmanager
async def serving(parts: Parts, listener: socket.socket) -> AsyncIterator[None]:
    backend = Backend(parts.settings, parts.versions, parts.publisher, parts.executions, parts.links, parts.check_ready)
    # No access log: paths hold approval links, and query strings can hold secrets.
    config = uvicorn.Config(
        create_app(backend), access_log=False, log_config=None, lifespan="off", timeout_graceful_shutdown=3
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
