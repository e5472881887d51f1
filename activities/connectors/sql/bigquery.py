"""What BigQuery's dialect and client lack. This module is imported late, as it needs them."""

import time
from typing import Any

import sqlalchemy_bigquery  # noqa: F401
from google.api_core.exceptions import GoogleAPICallError, RetryError
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.cloud.bigquery import DEFAULT_RETRY
from pydantic_core import from_json
from sqlalchemy import URL, Column, Connection, Engine, MetaData, Table, create_engine, event, inspect, text
from sqlalchemy.sql import functions

from activities.connectors.blocking import CONNECT_SECONDS
from activities.connectors.sql.columns import Storage
from headrace.errors import InvalidError, NotFoundError, suggest
from headrace.expressions.values import quote

# The dialect takes over this function for every database, and PostgreSQL's tables are read with it.
functions._registry["_default"].pop("unnest", None)

_DIGITS = {"NUMERIC": (38, 9), "BIGNUMERIC": (76, 38)}  # Where a column states none.
_OPTIONS = (
    "arraysize",
    "billing_project_id",
    "client_options",
    "credentials_base64",
    "credentials_info",
    "credentials_path",
    "list_tables_page_size",
    "location",
)


class _Client:
    """Google's client has no time-out, and for 40 minutes sends a failed statement again as a new one."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.deadline = 0.0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def list_datasets(self, *arguments: Any, **options: Any) -> Any:
        return self._client.list_datasets(*arguments, **options, retry=self._retry(), timeout=self._left())

    def list_tables(self, *arguments: Any, **options: Any) -> Any:
        return self._client.list_tables(*arguments, **options, retry=self._retry(), timeout=self._left())

    def get_table(self, table: Any) -> Any:
        return self._client.get_table(table, retry=self._retry(), timeout=self._left())

    def query_and_wait(self, query: str, job_config: Any, **options: Any) -> Any:
        left = self._left()
        job_config.job_timeout_ms = max(1, int(1000 * left))
        limits = {"retry": self._retry(), "job_retry": None, "api_timeout": left, "wait_timeout": left}
        return self._client.query_and_wait(query, job_config=job_config, **options, **limits)

    def _left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError("the call's time is up")
        return left

    def _retry(self) -> Any:
        """This one keeps the request's id, by which BigQuery knows a repeat. A failure policy's would not."""
        return DEFAULT_RETRY.with_timeout(min(self._left(), CONNECT_SECONDS))


def create(url: URL, options: dict[str, Any], pool: dict[str, Any]) -> Engine:
    options = dict(options)
    arguments = {"prefer_bqstorage_client": options.pop("prefer_bqstorage_client", False)}
    for name in options.keys() - _OPTIONS:
        raise InvalidError(f"the connection has the unknown option {name}; {suggest(name, _OPTIONS)}")
    if isinstance(key := options.get("credentials_info"), str):
        options["credentials_info"] = from_json(key)
    engine = create_engine(url, connect_args=arguments, **pool, **options)

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: object, _: object, given: dict[str, Any]) -> Any:
        return dialect.loaded_dbapi.connect(**given | {"client": _Client(given["client"])})

    return engine


def finish_by(database: Connection, deadline: float) -> None:
    _client(database).deadline = deadline


def default_dataset(database: Connection, entity_type: str) -> str:
    if dataset := getattr(database.dialect, "dataset_id", None):
        return str(dataset)
    raise NotFoundError(f"{quote(entity_type)} names no dataset of the project, and nor does the connection's URL")


def reflect(database: Connection, dataset: str, name: str) -> Table:
    """The dialect knows no keys, defaults or usual precisions, and adds a column for each field of a record."""
    dialect: Any = database.dialect
    found = _client(database).get_table(f"{dialect.project_id}.{dataset}.{name}")
    key = found.table_constraints and found.table_constraints.primary_key
    kinds: dict[str, Any] = {one["name"]: one["type"] for one in inspect(database).get_columns(name, dataset)}
    table = Table(name, MetaData(), schema=dataset)
    for field in found.schema:
        kind, places, default = kinds[field.name], None, field.default_value_expression
        if field.field_type in _DIGITS:
            number = getattr(kind, "item_type", kind)
            number.precision, number.scale = _DIGITS[field.field_type]  # By these, the dialect types a parameter.
            places = (field.scale or 0) if field.precision else number.scale
        column: Column[Any] = Column(
            field.name,
            kind,
            primary_key=bool(key) and field.name in key.columns,
            nullable=True,
            autoincrement=False,
            server_default=text(default.replace(":", r"\:")) if default else None,
            info={"storage": Storage(places)},
        )
        table.append_column(column)
    return table


def status(error: BaseException) -> int | None:
    """The code of an error of Google's, which the driver or a retry may have wrapped."""
    if isinstance(error, RetryError):
        return status(error.cause) or 503
    if isinstance(error, (DefaultCredentialsError, RefreshError)):
        return 401
    if isinstance(error, GoogleAPICallError):
        reasons = {one.get("reason") for one in error.errors if isinstance(one, dict)}
        return 429 if reasons & {"rateLimitExceeded", "quotaExceeded"} else int(error.code or 502)
    return status(error.args[0]) if error.args and isinstance(error.args[0], BaseException) else None


def _client(database: Connection) -> _Client:
    driver: Any = database.connection.driver_connection
    client: _Client = driver._client
    return client
