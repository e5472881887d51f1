"""Serves the API inside a running event loop."""

import asyncio
import math
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from api.app import create_app
from api.backend import Backend
from api.errors import error_reply
from cli.server.sandbox import open_sandbox
from cli.server.wiring import Parts
from headrace.document.cases import Case
from headrace.engine.verdicts import Trial
from headrace.expressions.values import Variables
from headrace.plan import Published
from headrace.store.access_keys import AccessKeys
from headrace.store.cases import Cases
from headrace.temporal.search import Search


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are ours, since the worker and Temporal have to stop too, and in order."""
        yield


def application(parts: Parts, only_health: bool = False) -> FastAPI:
    async def try_case(published: Published, case: Case, inputs: Variables) -> Trial:
        async with open_sandbox(parts.settings, parts.versions) as sandbox:
            return await sandbox.run(published, case, inputs)

    backend = Backend(
        settings=parts.settings,
        versions=parts.versions,
        publisher=parts.publisher,
        executions=parts.executions,
        links=parts.links,
        keyring=parts.keyring,
        vault=parts.vault,
        access_keys=AccessKeys(parts.database),
        search=Search(parts.client, parts.executions, parts.settings),
        operations=parts.operations,
        cases=Cases(parts.database),
        try_case=try_case,
        test_connection=parts.connectors.test,
        outside=parts.credentials,
        check_ready=parts.check_ready,
    )
    return create_app(backend, only_health)


def _answering_when_stopped(app: ASGIApp) -> ASGIApp:
    """Uvicorn cancels the requests that outlast the drain, and would answer them with a bare 500."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except asyncio.CancelledError:
            with suppress(RuntimeError):  # Its answer had begun.
                await error_reply(503, "the server is stopping; a run that this request started goes on")(
                    scope, receive, send
                )

    return handle


@asynccontextmanager
async def serving(parts: Parts, listener: socket.socket, only_health: bool = False) -> AsyncIterator[None]:
    config = uvicorn.Config(
        _answering_when_stopped(application(parts, only_health)),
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
