"""Serves the API inside a running event loop."""

import asyncio
import math
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from api.app import create_app
from cli.server.wiring import Parts


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are ours, since the worker and Temporal have to stop too, and in order."""
        yield


@asynccontextmanager
async def serving(parts: Parts, listener: socket.socket, only_health: bool = False) -> AsyncIterator[None]:
    config = uvicorn.Config(
        create_app(parts.service, only_health),
        access_log=False,  # Paths hold approval links, and query strings can hold secrets.
        log_config=None,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=math.ceil(parts.settings.drain),
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
