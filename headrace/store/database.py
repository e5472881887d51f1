"""The connection to the database, its transactions and its migrations."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DataError, OperationalError

from headrace import health
from headrace.errors import HeadraceError, InvalidError, UnavailableError
from headrace.security.postgresql import verifying
from headrace.settings import Settings
from headrace.store.sealing import SEALERS, Sealer

T = TypeVar("T")

DATABASE_FILE = "headrace.db"

_READERS = 4
_CONNECTIONS = _READERS + 1
_READ_SECONDS = 8
_WAIT_TO_WRITE_SECONDS = 30
_TROUBLE_SECONDS = 15
_TAKE_TURNS = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(7233)"}


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # The driver would begin transactions late, and not at all for migrations.
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _create_engine(settings: Settings) -> Engine:
    if settings.database_url is None:
        url = URL.create("sqlite", database=str(settings.data_dir / DATABASE_FILE))
        engine = create_engine(url, pool_size=_CONNECTIONS, hide_parameters=True)
        event.listen(engine, "connect", _tune_sqlite)
        return engine
    try:
        url = make_url(settings.database_url.get_secret_value())
        if not url.drivername.startswith("postgres"):
            raise ArgumentError
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_size=_CONNECTIONS,
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args={"connect_timeout": 3, "tcp_user_timeout": 5_000, **verifying(url.query)},
        )
    except (ArgumentError, ValueError):
        raise InvalidError("HEADRACE_DATABASE_URL should look like postgresql://user:password@host/database") from None
    except ImportError:
        raise HeadraceError("PostgreSQL needs a driver; install Headrace with its [postgres] extra") from None


class Database:
    def __init__(self, settings: Settings) -> None:
        self.file = None if settings.database_url else settings.data_dir / DATABASE_FILE
        self._engine = _create_engine(settings)
        SEALERS[self._engine.dialect] = Sealer(settings)
        # Threads of its own, so that long data tasks in the default pool do not hold up queries.
        self._readers = ThreadPoolExecutor(_READERS, thread_name_prefix="store")
        # Writers take turns anyway. On the readers' threads, they would fill them all while they wait.
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="store-writer")

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()
        self._engine.dispose()

    async def read(self, work: Callable[[Connection], T]) -> T:
        """Gives up on a server that has hung, which the driver cannot tell from a slow one."""
        try:
            async with asyncio.timeout(_READ_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._readers, self._transact, work, False)
        except TimeoutError:
            raise UnavailableError(f"the database did not answer within {_READ_SECONDS} s") from None

    async def write(self, work: Callable[[Connection], T]) -> T:
        """One writer runs at a time, across processes too, so what `work` reads stays true until it commits."""
        return await asyncio.get_running_loop().run_in_executor(self._writer, self._write, work, time.monotonic())

    def _write(self, work: Callable[[Connection], T], asked: float) -> T:
        try:
            # Behind writers that each wait for a database that hangs, the waits would add up.
            if time.monotonic() - asked > _WAIT_TO_WRITE_SECONDS:
                raise UnavailableError(f"the database had no time for a write within {_WAIT_TO_WRITE_SECONDS} s")
            return self._transact(work, True)
        except UnavailableError as error:
            health.report("database", f"a write failed, since {error.message}", lasts=_TROUBLE_SECONDS)
            raise

    def _transact(self, work: Callable[[Connection], T], writes: bool) -> T:
        try:
            with self._engine.begin() as connection:
                if writes:
                    connection.exec_driver_sql(_TAKE_TURNS[self._engine.name])
                return work(connection)
        except OperationalError as error:
            raise UnavailableError(f"the database is not available: {str(error.orig).splitlines()[0]}") from None
        except DataError as error:
            raise InvalidError(f"the database cannot hold that value: {error.orig}") from None

    async def ping(self) -> None:
        await self.read(lambda connection: connection.exec_driver_sql("SELECT 1").scalar())

    async def migrate(self, only_if_empty: bool = False) -> str:
        """Returns the revision. Where other processes may be using an older one, the operator chooses the moment."""

        def upgrade(connection: Connection) -> str:
            found, newest = _revisions(connection)
            if found not in (None, newest) and only_if_empty:
                raise _behind(found, newest)
            command.upgrade(_alembic(connection), "head")
            return newest

        return await self.write(upgrade)

    async def require_migrated(self) -> str:
        """Returns the revision, and changes nothing."""
        found, newest = await self.read(_revisions)
        if found != newest:
            raise _behind(found, newest)
        return newest


def _alembic(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


def _revisions(connection: Connection) -> tuple[str | None, str]:
    """The database's, and this release's."""
    known = [script.revision for script in ScriptDirectory.from_config(_alembic(connection)).walk_revisions()]
    found = MigrationContext.configure(connection).get_current_revision()
    if found not in (None, *known):
        raise HeadraceError(f"the database is at revision {found}, newer than this Headrace; upgrade Headrace")
    return found, known[0]


def _behind(found: str | None, newest: str) -> HeadraceError:
    state = f"is at revision {found}, not {newest}" if found else "has no tables"
    return HeadraceError(f"the database {state}; run `headrace migrate`")
