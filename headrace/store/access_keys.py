"""The keys with which callers reach the API. Only their hashes are kept."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from sqlalchemy import Connection, RowMapping, delete, insert, select

from headrace.errors import ConflictError, NotFoundError
from headrace.store.database import Database
from headrace.store.tables import access_keys


class Role(StrEnum):
    INVOKER = "invoker"
    APPROVER = "approver"
    VIEWER = "viewer"
    ADMIN = "admin"


@dataclass(frozen=True)
class Caller:
    name: str
    roles: list[Role]
    create_time: datetime | None = None

    def holds(self, *roles: Role) -> bool:
        """Any of them. An admin holds all."""
        return any(role in self.roles for role in (*roles, Role.ADMIN))


def digest(key: str) -> str:
    """A fast hash is enough, since an issued key is 256 random bits."""
    return hashlib.sha256(key.encode()).hexdigest()


def _caller(row: RowMapping) -> Caller:
    return Caller(row["name"], list(map(Role, row["roles"].split())), row["create_time"])


class AccessKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def issue(self, name: str, roles: list[Role]) -> str:
        key = f"hr_{secrets.token_urlsafe(32)}"

        def work(connection: Connection) -> None:
            if connection.scalar(select(access_keys.c.name).filter_by(name=name)):
                raise ConflictError(f"there is a key named {name} already; revoke it first")
            row = {"name": name, "digest": digest(key), "roles": " ".join(roles), "create_time": datetime.now(UTC)}
            connection.execute(insert(access_keys).values(row))

        await self._database.write(work)
        return key

    async def revoke(self, name: str) -> None:
        chosen = delete(access_keys).filter_by(name=name)
        if not await self._database.write(lambda connection: connection.execute(chosen).rowcount):
            raise NotFoundError(f"there is no key named {name}")

    async def all(self) -> list[Caller]:
        query = select(access_keys).order_by(access_keys.c.name)
        return await self._database.read(lambda connection: list(map(_caller, connection.execute(query).mappings())))

    async def find(self, key: str) -> Caller | None:
        query = select(access_keys).filter_by(digest=digest(key))
        row = await self._database.read(lambda connection: connection.execute(query).mappings().first())
        return _caller(row) if row else None
