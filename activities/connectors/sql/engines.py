"""What differs between drivers: how to load one, and how to stop its running statement."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from activities.connectors.base import needing_extra
from activities.connectors.blocking import CONNECT_SECONDS
from headrace.errors import InvalidError, TaskError

MYSQL = ("mysql", "mariadb")

_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}
_EXTRAS = {"psycopg": "postgres", "pymysql": "mysql"}


def create(address: str, options: dict[str, Any], pool_size: int) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise InvalidError("the connection's URL is not like postgresql://USER:PASSWORD@HOST/DATABASE") from None
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    extra = _EXTRAS.get(url.drivername.partition("+")[2])
    if extra and "connect_timeout" not in url.query:
        options = {"connect_timeout": CONNECT_SECONDS, **options}
    if url.get_backend_name() == "sqlite":
        options = {"check_same_thread": False, **options}
        if not sqlite_file(url):
            pool_size = 1  # Each connection would have a database of its own.
    try:
        if url.get_dialect().is_async:
            raise InvalidError(f"{url.drivername} is a driver for asyncio; leave the driver out of the URL")
        with needing_extra(extra) if extra else nullcontext():
            return create_engine(
                url, connect_args=options, poolclass=QueuePool, pool_size=pool_size, max_overflow=0, pool_pre_ping=True
            )
    except (NoSuchModuleError, ImportError) as error:
        raise TaskError(f"install SQLAlchemy's dialect and driver for {url.drivername} ({error})", 501) from None


def sqlite_file(url: URL) -> str | None:
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return url.database.removeprefix("file:")
    return None


def interrupter(database: Connection) -> Callable[[], object]:
    """A function by which another thread stops the statement that runs on this connection."""
    driver: Any = database.connection.driver_connection
    pool = database.engine.pool

    def kill_query() -> None:
        spare = pool.recreate()  # The pool itself may be used up.
        try:
            with closing(spare.connect()) as other, closing(other.cursor()) as cursor:
                cursor.execute(f"KILL QUERY {driver.thread_id():d}")
        finally:
            spare.dispose()

    if database.dialect.name in MYSQL:
        return kill_query
    methods = (getattr(driver, name) for name in ("cancel_safe", "cancel", "interrupt") if hasattr(driver, name))
    return next(methods, lambda: None)
