"""Connections to databases. Each call is one transaction."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection as Database
from sqlalchemy import Engine, inspect, select

from activities.connectors.base import Call, Result
from activities.connectors.blocking import Attempt, BlockingConnector
from activities.connectors.sql import engines, entities, errors, procedures, queries
from activities.connectors.sql.tables import Tables
from headrace.errors import InvalidError, NotFoundError
from headrace.expressions.values import check_value
from headrace.security.connections import Connection


class SqlConnector(BlockingConnector):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, default_pool_size=10)
        self._engine: Engine | None = None
        self._engine_lock = threading.Lock()
        allow_rounding = self._options.pop("allow_rounding", False)
        if not isinstance(allow_rounding, bool):
            raise InvalidError("the option allow_rounding must be true or false")
        self._tables = Tables(allow_rounding)

    def _call(self, call: Call, attempt: Attempt) -> Result:
        engine = self._started()
        if not queries.creates(call):
            _check_file(engine)
        with _transaction(engine, attempt) as database:
            result = self._perform(database, call)
            # A call that fails, even this late, must not commit.
            check_value(result.payload, "the result")
            attempt.check()
            return result

    def _perform(self, database: Database, call: Call) -> Result:
        if call.operation == "EXECUTE_ACTION":
            return Result(procedures.run(database, call))
        if call.operation == "EXECUTE_QUERY":
            try:
                return queries.run(database, call)
            finally:
                self._tables.forget()  # It may have changed them.
        return entities.OPERATIONS[call.operation](database, self._tables.find(database, call), call)

    def _test(self, attempt: Attempt) -> str:
        engine = self._started()
        _check_file(engine)
        with _transaction(engine, attempt) as database:
            database.execute(select(1))  # BigQuery is not reached until then.
            if engines.sqlite_file(engine.url):
                inspect(database).get_table_names()  # Until then, SQLite does not look at what the file holds.
            name = "mariadb" if getattr(engine.dialect, "is_mariadb", False) else engine.name
            return f"{name} {'.'.join(map(str, (engine.dialect.server_version_info or ())[:3]))}".strip()

    def _close(self) -> None:
        if self._engine:
            self._engine.dispose()

    def _explain(self, error: Exception) -> tuple[str, int]:
        return errors.explain(error)

    def _started(self) -> Engine:
        with self._engine_lock:
            self._engine = self._engine or engines.create(self._url, self._options, self._pool_size)
            return self._engine


@contextmanager
def _transaction(engine: Engine, attempt: Attempt) -> Iterator[Database]:
    with engine.connect() as database, attempt.interrupted_by(engines.interrupter(database)), database.begin():
        engines.finish_by(database, attempt.deadline)
        yield database


def _check_file(engine: Engine) -> None:
    """SQLite would create a missing file, and take an empty one for a database."""
    file = engines.sqlite_file(engine.url)
    if file and not (file.is_file() and file.stat().st_size):
        raise NotFoundError(
            f"the database file {file.resolve()} {'is empty' if file.is_file() else 'does not exist'}; correct the"
            " connection's URL, or make the database with a CREATE TABLE query"
        )
