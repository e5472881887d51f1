"""The services on which test cases run. Nothing in them reaches beyond this machine, or outlives the test."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path
from typing import Any, cast

from activities.auth import Credentials
from activities.connectors.pool import Connectors
from activities.http import Http
from activities.mail import Mailer
from activities.scripts import ScriptPool
from activities.services import Services
from activities.simulation import try_case
from cli.extensions import extensions
from headrace.cases import Case, Trial
from headrace.engine.records import Start
from headrace.keyring import Keyring
from headrace.plan import Published
from headrace.settings import Settings
from headrace.store.database import Database
from headrace.store.vault import Vault
from headrace.store.versions import Versions
from headrace.temporal.executions import Executions
from headrace.values import Variables

# What simulated tasks never use, since it belongs to approval mails, the outbox or Temporal.
_ABSENT = cast(Any, None)


class _NeverStarted(Executions):
    async def start(self, start: Start) -> None:
        """An asynchronous call cannot affect its caller, so a test of the caller leaves it out."""


@dataclass(frozen=True)
class Sandbox:
    services: Services

    async def run(self, published: Published, case: Case, inputs: Variables) -> Trial:
        return await try_case(self.services, extensions().kinds, published, case, inputs)


@asynccontextmanager
async def open_sandbox(settings: Settings, versions: Versions | None = None) -> AsyncIterator[Sandbox]:
    """It has no auth profile and no connection. Sub-integrations come from `versions`, or from an empty store."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="headrace-test-")))
        confined = {"deny_networks": list(map(ip_network, ("0.0.0.0/0", "::/0"))), "smtp_url": None, "mail_dir": None}
        # Loopback is for a test's own stubs. A server's loopback has real services on it.
        confined["allow_networks"] = [] if versions else list(map(ip_network, ("127.0.0.0/8", "::1")))
        settings = settings.model_copy(update={**confined, "data_dir": folder, "database_url": None})
        database = stack.enter_context(closing(Database(settings)))
        await database.migrate()
        vault = Vault(database, Keyring([folder.name]))
        credentials = Credentials(vault, await stack.enter_async_context(aclosing(Http(settings))))
        yield Sandbox(
            Services(
                settings=settings,
                versions=versions or Versions(database),
                executions=_NeverStarted(_ABSENT, settings),
                credentials=credentials,
                connectors=Connectors(vault, credentials),
                custom_connectors=extensions().connectors,
                mailer=Mailer(settings),
                scripts=await stack.enter_async_context(ScriptPool(settings.script_timeout, settings.script_memory_mb)),
                links=_ABSENT,
                operations=_ABSENT,
            )
        )
