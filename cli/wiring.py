"""Puts the parts together: data folder, Temporal, store, worker and API."""

import asyncio
import logging
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import SecretStr
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.http import Http
from activities.mail import Mailer
from activities.scripts import ScriptPool
from activities.services import Services
from activities.tasks import KINDS
from activities.worker import Activities
from cli.embedded import HOST
from headrace.errors import HeadraceError, UnavailableError
from headrace.links import Links
from headrace.publishing import Publisher
from headrace.settings import Settings
from headrace.store.database import Database
from headrace.store.versions import Versions
from headrace.temporal import namespace, protocol
from headrace.temporal.executions import Executions
from headrace.temporal.payloads import PayloadStore, data_converter
from headrace.temporal.schedules import Schedules
from workflows import WORKFLOWS

_DRAIN = timedelta(seconds=5)


@dataclass(frozen=True)
class Parts:
    settings: Settings
    client: Client
    database: Database
    payloads: PayloadStore
    versions: Versions
    publisher: Publisher
    executions: Executions
    links: Links

    async def check_ready(self) -> None:
        await self.database.ping()
        await namespace.ping(self.client)


@contextmanager
def own_folder(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(folder / "lock")
        lock.acquire(timeout=1)
    except Timeout:
        raise HeadraceError(
            f"another Headrace is already using the data folder {folder}, and two would damage its databases; "
            "stop it, or choose another --data-dir"
        ) from None
    except OSError as error:
        raise HeadraceError(f"cannot use the data folder {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def listen(settings: Settings) -> socket.socket:
    """Take the API's port. With port 0, the settings learn which one that is."""
    try:
        listener = socket.create_server((HOST, settings.port), backlog=2048)
    except OSError as error:
        raise HeadraceError(
            f"cannot listen on port {settings.port} ({error.strerror}); choose another --port"
        ) from None
    settings.port = listener.getsockname()[1]
    return listener


def _secret_key(settings: Settings) -> SecretStr:
    if settings.secret_key:
        return settings.secret_key
    path = settings.data_dir / "secret.key"
    if not path.exists() or not path.stat().st_size:
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(32))
    return SecretStr(path.read_text().strip())


@asynccontextmanager
async def open_parts(settings: Settings, schedules: bool = True) -> AsyncIterator[Parts]:
    """Connect to Temporal and to the store."""
    async with AsyncExitStack() as stack:
        database = stack.enter_context(closing(Database(settings.data_dir / "headrace.db")))
        await database.migrate()
        payloads = PayloadStore(settings.payload_url or str(settings.data_dir.absolute() / "payloads"))
        client = await _connect(settings, payloads)
        await namespace.add_search_attributes(client)
        versions = Versions(database)
        yield Parts(
            settings=settings,
            client=client,
            database=database,
            payloads=payloads,
            versions=versions,
            publisher=Publisher(versions, KINDS, Schedules(client, settings) if schedules else None),
            executions=Executions(client, settings),
            links=Links(settings.public_url or settings.own_url, _secret_key(settings).get_secret_value()),
        )


async def _connect(settings: Settings, payloads: PayloadStore) -> Client:
    assert settings.temporal_address
    try:
        return await Client.connect(
            settings.temporal_address, namespace=settings.temporal_namespace, data_converter=data_converter(payloads)
        )
    except (RuntimeError, ValueError) as error:
        raise UnavailableError(f"cannot reach Temporal at {settings.temporal_address}: {error}") from None


@asynccontextmanager
async def working(parts: Parts) -> AsyncIterator[None]:
    """Run a worker. On the way out, running tasks get a few seconds; the rest are taken up at the next start."""
    settings = parts.settings
    async with (
        aclosing(Http(settings)) as http,
        ScriptPool(settings.script_timeout, settings.script_memory_mb) as scripts,
    ):
        services = Services(parts.versions, parts.executions, http, Mailer(settings), scripts, parts.links)
        async with Worker(
            parts.client,
            task_queue=settings.task_queue,
            workflows=WORKFLOWS,
            activities=Activities(services, KINDS).all,
            # The sandbox costs milliseconds a run. Import rules and tests that replay every step stand in for it.
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=settings.workflow_cache,
            # A task that finds the cache full evicts a run, and one with a local activity in flight then stalls.
            max_concurrent_workflow_tasks=min(max(settings.workflow_cache, 1), 100),
            # Most activities only wait, some of them for a sub-integration that needs activities of its own.
            max_concurrent_activities=5_000,
            # How long a run waits for a worker that has died before another may take it.
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
            max_heartbeat_throttle_interval=protocol.HEARTBEAT_INTERVAL,
            graceful_shutdown_timeout=_DRAIN,
        ):
            yield


def configure_logging(level: int) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("headrace").setLevel(level)
    # A task's failure is part of its execution's log. The SDK would print a traceback for each.
    logging.getLogger("temporalio.activity").addFilter(_is_no_task_failure)


def _is_no_task_failure(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, ApplicationError | asyncio.CancelledError)
