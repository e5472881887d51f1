"""A store that lives as long as one command, for work that needs neither a server nor Temporal."""

import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

from activities.auth import Credentials
from activities.connectors.pool import Connectors
from activities.http.client import Http
from headrace.security.keyring import Keyring
from headrace.settings import Settings
from headrace.store.database import Database
from headrace.store.vault import Vault


@dataclass(frozen=True)
class Scratch:
    settings: Settings
    database: Database
    vault: Vault
    credentials: Credentials
    connectors: Connectors


@asynccontextmanager
async def open_scratch(settings: Settings) -> AsyncIterator[Scratch]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="headrace-")))
        settings = settings.model_copy(update={"data_dir": folder, "database_url": None})
        database = stack.enter_context(closing(Database(settings)))
        await database.migrate()
        vault = Vault(database, Keyring([secrets.token_urlsafe()]))
        credentials = Credentials(vault, await stack.enter_async_context(aclosing(Http(settings))))
        connectors = await stack.enter_async_context(aclosing(Connectors(vault, credentials)))
        yield Scratch(settings, database, vault, credentials, connectors)
