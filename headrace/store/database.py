"""The connection to the database, its transactions and its migrations."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import OperationalError

from headrace.errors import HeadraceError, UnavailableError

T = TypeVar("T")

_CONNECTIONS = 5


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # The driver would begin transactions late, and not at all for migrations.
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


class Database:
    def __init__(self, file: Path) -> None:
        self._engine = create_engine(URL.create("sqlite", database=str(file)), pool_size=_CONNECTIONS)
        event.listen(self._engine, "connect", _tune_sqlite)
        # Threads of its own, so that long data tasks in the default pool do not hold up queries.
        self._threads = ThreadPoolExecutor(_CONNECTIONS, thread_name_prefix="store")

    def close(self) -> None:
        self._threads.shutdown()
        self._engine.dispose()

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._transact, work, False)

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Writers take turns, so what `work` reads stays true until it commits."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._transact, work, True)

    def _transact(self, work: Callable[[Connection], T], writes: bool) -> T:
        try:
            with self._engine.begin() as connection:
                if writes:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                return work(connection)
        except OperationalError as error:
            raise UnavailableError(f"the database is not available: {error.orig}") from None

    async def ping(self) -> None:
        await self.read(lambda connection: connection.exec_driver_sql("SELECT 1").scalar())

    async def migrate(self) -> None:
        def upgrade(connection: Connection) -> None:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
            known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
            if (found := MigrationContext.configure(connection).get_current_revision()) not in (None, *known):
                raise HeadraceError(f"the database is at revision {found}, newer than this Headrace; upgrade Headrace")
            command.upgrade(config, "head")

        await self.write(upgrade)
