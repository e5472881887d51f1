"""The tables as they are today. Every change here needs a migration; a test compares the two."""

from datetime import UTC, datetime

from sqlalchemy import (
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so none is stored."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = MetaData()

plans = Table(
    "plans",
    metadata,
    Column("hash", String, primary_key=True),
    Column("body", Text, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("id", String, primary_key=True),
    Column("integration", String, nullable=False),
    Column("number", Integer, nullable=False),
    Column("state", String, nullable=False),
    Column("content", Text, nullable=False),
    Column("format", String, nullable=False),
    Column("plan", String, ForeignKey("plans.hash")),
    Column("create_time", Moment, nullable=False),
    Column("update_time", Moment, nullable=False),
    UniqueConstraint("integration", "number", name="version_numbers"),
    Index(
        "one_active_version",
        "integration",
        unique=True,
        sqlite_where=text("state = 'ACTIVE'"),
        postgresql_where=text("state = 'ACTIVE'"),
    ),
)

vault = Table(
    "vault",
    metadata,
    Column("kind", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Column("create_time", Moment, nullable=False),
    Column("update_time", Moment, nullable=False),
    UniqueConstraint("kind", "name", name="vault_names"),
)

access_keys = Table(
    "access_keys",
    metadata,
    Column("name", String, primary_key=True),
    Column("digest", String, nullable=False),
    Column("roles", String, nullable=False),
    Column("create_time", Moment, nullable=False),
    UniqueConstraint("digest", name="access_key_digests"),
)
