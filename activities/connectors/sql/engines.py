"""What differs between drivers: how to load one, how to set up its sessions, and how to stop its running statement."""

import socket
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from activities.connectors.base import needing_extra
from activities.connectors.blocking import CONNECT_SECONDS, interrupted_after
from activities.connectors.sql import tls
from activities.connectors.sql.cells import read_bits, read_json
from activities.connectors.sql.columns import MYSQL
from headrace.errors import InvalidError, TaskError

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
    pool = {"poolclass": QueuePool, "pool_size": pool_size, "max_overflow": 0}
    if url.drivername == "bigquery":
        with needing_extra("bigquery"):
            from activities.connectors.sql import bigquery
        return bigquery.create(url, options, pool)
    extra = _EXTRAS.get(url.drivername.partition("+")[2])
    if extra and "connect_timeout" not in url.query:
        options = {"connect_timeout": CONNECT_SECONDS, **options}
    if extra == "mysql":
        url, options = tls.for_pymysql(url, options)
    if extra == "postgres":
        options = tls.for_psycopg(url, options)
    if extra == "postgres" and "client_encoding" not in url.query:
        options = {"client_encoding": "utf8", **options}  # In SQL_ASCII, text would arrive as bytes.
    if url.get_backend_name() == "sqlite":
        if url.host:
            raise InvalidError("a SQLite URL is like sqlite:///relative.db or sqlite:////absolute.db")
        options = {"check_same_thread": False, **options}
        if not sqlite_file(url):
            pool["pool_size"] = 1  # Each connection would have a database of its own.
    json = {"json_deserializer": read_json} if url.get_backend_name() in ("sqlite", "postgresql") else {}
    try:
        if url.get_dialect().is_async:
            raise InvalidError(f"{url.drivername} is a driver for asyncio; leave the driver out of the URL")
        with needing_extra(extra) if extra else nullcontext():
            engine = create_engine(url, connect_args=options, pool_pre_ping=True, **pool, **json)
    except (NoSuchModuleError, ImportError) as error:
        raise TaskError(f"install SQLAlchemy's dialect and driver for {url.drivername} ({error})", 501) from None
    if extra:
        event.listen(engine, "connect", _prepare_psycopg if extra == "postgres" else _prepare_pymysql)
        engine.dialect.do_ping = partial(_ping, engine.dialect.do_ping)  # type: ignore[method-assign]
    if extra == "postgres":
        event.listen(engine, "handle_error", _close_lost_cursor)
    if extra == "mysql":
        event.listen(engine, "do_connect", _connect_pymysql)
    return engine


def _ping(usual: Callable[[Any], bool], dbapi_connection: Any) -> bool:
    """An idle connection that a firewall has forgotten would never answer."""
    with interrupted_after(CONNECT_SECONDS, partial(_cut, dbapi_connection)):
        return usual(dbapi_connection)


def _cut(driver: Any) -> None:
    """Wake the thread that waits on a connection of psycopg or PyMySQL, which then finds it lost."""
    with suppress(Exception):  # It is closed already.
        descriptor = socket.dup(getattr(driver, "_sock", driver).fileno())
        with socket.socket(fileno=descriptor) as duplicate:
            duplicate.shutdown(socket.SHUT_RDWR)


def _close_lost_cursor(context: Any) -> None:
    """SQLAlchemy leaves it open, and psycopg warns of that."""
    if context.is_disconnect and context.execution_context:
        with suppress(Exception):
            context.execution_context.cursor.close()


def _connect_pymysql(dialect: Any, record: object, _: object, given: dict[str, Any]) -> Any:
    """Its connect_timeout does not cover the login, and it would send the password in Latin-1."""
    arguments = given | {"read_timeout": given["connect_timeout"]}
    if isinstance(password := given.get("password"), str) and given.get("charset") != "latin1":
        arguments["password"] = password.encode()
    connection = dialect.loaded_dbapi.connect(**arguments)
    connection._read_timeout = given.get("read_timeout")
    return connection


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

    def stop(cancel: Callable[[], object]) -> None:
        try:
            cancel()
        finally:
            _cut(driver)  # A server that hangs would keep this place in the pool.

    if database.dialect.name in MYSQL:
        return partial(stop, kill_query)
    if database.dialect.driver == "psycopg":
        return partial(stop, partial(driver.cancel_safe, timeout=CONNECT_SECONDS))
    methods = (getattr(driver, name) for name in ("cancel", "interrupt") if hasattr(driver, name))
    return next(methods, lambda: None)


def finish_by(database: Connection, deadline: float) -> None:
    """BigQuery's statements cannot be interrupted, but they can be given a time limit."""
    if database.dialect.name == "bigquery":
        from activities.connectors.sql import bigquery

        bigquery.finish_by(database, deadline)
