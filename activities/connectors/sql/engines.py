"""What differs between drivers: how to load one, how to set up its sessions, and how to stop its running statement."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from activities.connectors.base import needing_extra
from activities.connectors.blocking import CONNECT_SECONDS
from activities.connectors.sql.cells import read_bits, read_json
from headrace.errors import InvalidError, TaskError

MYSQL = ("mysql", "mariadb")

_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}
_EXTRAS = {"psycopg": "postgres", "pymysql": "mysql"}
_MYSQL_BIT = 16  # The type's number in the protocol.


def create(address: str, options: dict[str, Any], pool_size: int) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise InvalidError("the connection's URL is not like postgresql://USER:PASSWORD@HOST/DATABASE") from None
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    extra = _EXTRAS.get(url.drivername.partition("+")[2])
    if extra and "connect_timeout" not in url.query:
        options = {"connect_timeout": CONNECT_SECONDS, **options}
    if extra == "mysql" and options.get("ssl_ca"):
        options = {"ssl_verify_cert": True, **options}  # PyMySQL would load the authority and check nothing.
    if extra == "postgres" and "client_encoding" not in url.query:
        options = {"client_encoding": "utf8", **options}  # In SQL_ASCII, text would arrive as bytes.
    if url.get_backend_name() == "sqlite":
        if url.host:
            raise InvalidError("a SQLite URL is like sqlite:///relative.db or sqlite:////absolute.db")
        options = {"check_same_thread": False, **options}
        if not sqlite_file(url):
            pool_size = 1  # Each connection would have a database of its own.
    json = {"json_deserializer": read_json} if url.get_backend_name() in ("sqlite", "postgresql") else {}
    try:
        if url.get_dialect().is_async:
            raise InvalidError(f"{url.drivername} is a driver for asyncio; leave the driver out of the URL")
        with needing_extra(extra) if extra else nullcontext():
            pool = {"poolclass": QueuePool, "pool_size": pool_size, "max_overflow": 0, "pool_pre_ping": True}
            engine = create_engine(url, connect_args=options, **pool, **json)
    except (NoSuchModuleError, ImportError) as error:
        raise TaskError(f"install SQLAlchemy's dialect and driver for {url.drivername} ({error})", 501) from None
    if extra:
        event.listen(engine, "connect", _prepare_psycopg if extra == "postgres" else _prepare_pymysql)
    return engine


def _prepare_psycopg(connection: Any, _: object) -> None:
    from activities.connectors.sql import postgresql

    postgresql.prepare(connection)


def _prepare_pymysql(connection: Any, _: object) -> None:
    connection.decoders[_MYSQL_BIT] = read_bits
    if connection.sql_mode is None:  # A lenient server cuts text and numbers down to what fits.
        connection.query("SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')")


def sqlite_file(url: URL) -> Path | None:
    if url.get_backend_name() != "sqlite" or url.query.get("mode") == "memory":
        return None
    name = url.database or ""
    if name.startswith("file:") and "uri" in url.query:
        name = unquote(urlsplit(name).path)
    return None if name in ("", ":memory:") else Path(name)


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
