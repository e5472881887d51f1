"""Versions of integrations, and the plans that they were published as."""

import uuid
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from enum import StrEnum

from cachetools import LRUCache
from pydantic_core import from_json
from sqlalchemy import Connection, bindparam, case, func, insert, select, update

from headrace.document.source import Format, Source
from headrace.errors import InvalidError, NotFoundError
from headrace.plan import Plan, Published
from headrace.store.database import Database
from headrace.store.tables import brakes, plans, versions

_CACHED_PLANS = 1_000


class VersionState(StrEnum):
    DRAFT = "DRAFT"
    ACTIVE = "ACTIVE"
    SNAPSHOT = "SNAPSHOT"
    ARCHIVED = "ARCHIVED"  # Deleted. The row stays, so that its number is not given out again.


_PRESENT = versions.c.state != VersionState.ARCHIVED
_PUBLISHED = (
    select(versions.c.id, versions.c.number, versions.c.plan, brakes.c.paused, brakes.c.max_runs)
    .outerjoin_from(versions, brakes, versions.c.integration == brakes.c.integration)
    .where(versions.c.state == VersionState.ACTIVE)
    .order_by(versions.c.integration)
)
_PUBLISHED_BY_NAME = _PUBLISHED.where(versions.c.integration == bindparam("name"))


@dataclass(frozen=True)
class Version:
    id: str
    integration: str
    number: int
    state: str
    content: str
    format: Format
    plan: str | None
    create_time: datetime
    update_time: datetime


@dataclass(frozen=True)
class Integration:
    name: str
    published_number: int | None
    create_time: datetime
    update_time: datetime


def _get(connection: Connection, integration: str, version_id: str) -> Version:
    query = select(versions).where(versions.c.integration == integration, versions.c.id == version_id, _PRESENT)
    if (row := connection.execute(query).mappings().first()) is None:
        raise NotFoundError(f"{integration} has no version {version_id}")
    return Version(**row)


def _keep_plan(connection: Connection, plan: Plan) -> None:
    if not connection.scalar(select(plans.c.hash).where(plans.c.hash == plan.hash)):
        connection.execute(insert(plans).values(hash=plan.hash, body=plan.to_json()))


def _retire_active(connection: Connection, integration: str) -> None:
    active = update(versions).where(versions.c.integration == integration, versions.c.state == VersionState.ACTIVE)
    connection.execute(active.values(state=VersionState.SNAPSHOT, update_time=datetime.now(UTC)))


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._plans: LRUCache[str, Plan] = LRUCache(_CACHED_PLANS)

    async def add(self, integration: str, source: Source) -> Version:
        def work(connection: Connection) -> Version:
            last = connection.scalar(select(func.max(versions.c.number)).where(versions.c.integration == integration))
            now = datetime.now(UTC)
            version = Version(
                id=str(uuid.uuid4()),
                integration=integration,
                number=(last or 0) + 1,
                state=VersionState.DRAFT,
                content=source.text,
                format=source.format,
                plan=None,
                create_time=now,
                update_time=now,
            )
            connection.execute(insert(versions).values(asdict(version)))
            return version

        return await self._database.write(work)

    async def get(self, integration: str, version_id: str) -> Version:
        return await self._database.read(lambda connection: _get(connection, integration, version_id))

    async def of(self, integration: str) -> list[Version]:
        """Newest first."""
        query = (
            select(versions).where(versions.c.integration == integration, _PRESENT).order_by(versions.c.number.desc())
        )
        return await self._database.read(
            lambda connection: [Version(**row) for row in connection.execute(query).mappings()]
        )

    async def integrations(self) -> list[Integration]:
        query = select(
            versions.c.integration,
            func.max(case((versions.c.state == VersionState.ACTIVE, versions.c.number))),
            func.min(versions.c.create_time),
            func.max(versions.c.update_time),
        )
        query = query.where(_PRESENT).group_by(versions.c.integration).order_by(versions.c.integration)
        return await self._database.read(lambda connection: [Integration(*row) for row in connection.execute(query)])

    async def edit(self, version: Version, source: Source) -> Version:
        def work(connection: Connection) -> Version:
            if (state := _get(connection, version.integration, version.id).state) != VersionState.DRAFT:
                raise InvalidError(f"only a draft can be edited, and version {version.number} is {state}")
            changes = {"content": source.text, "format": source.format, "update_time": datetime.now(UTC)}
            connection.execute(update(versions).where(versions.c.id == version.id).values(changes))
            return _get(connection, version.integration, version.id)

        return await self._database.write(work)

    async def delete(self, integration: str, version_id: str | None) -> None:
        """Delete one version, or all. Their plans stay, for the executions that use them."""
        chosen = update(versions).where(versions.c.integration == integration, _PRESENT)
        chosen = chosen if version_id is None else chosen.where(versions.c.id == version_id)
        change = chosen.values(state=VersionState.ARCHIVED, content="", update_time=datetime.now(UTC))
        if not await self._database.write(lambda connection: connection.execute(change).rowcount):
            raise NotFoundError(
                f"there is no {f'version {version_id} of' if version_id else 'integration'} {integration}"
            )

    async def keep_plan(self, plan: Plan) -> None:
        """Store a plan that is run without being published."""
        await self._database.write(lambda connection: _keep_plan(connection, plan))

    async def publish(self, version: Version, plan: Plan) -> None:
        def work(connection: Connection) -> None:
            if _get(connection, version.integration, version.id).state == VersionState.ACTIVE:
                raise InvalidError(f"version {version.number} of {version.integration} is published already")
            _keep_plan(connection, plan)
            _retire_active(connection, version.integration)
            chosen = update(versions).where(versions.c.id == version.id)
            connection.execute(chosen.values(state=VersionState.ACTIVE, plan=plan.hash, update_time=datetime.now(UTC)))

        await self._database.write(work)

    async def unpublish(self, integration: str, version_id: str) -> None:
        def work(connection: Connection) -> None:
            if (version := _get(connection, integration, version_id)).state != VersionState.ACTIVE:
                raise InvalidError(f"version {version.number} of {integration} is not the published one")
            _retire_active(connection, integration)

        await self._database.write(work)

    async def all_published(self, integration: str | None = None) -> list[Published]:
        query = _PUBLISHED if integration is None else _PUBLISHED_BY_NAME
        rows = await self._database.read(lambda connection: connection.execute(query, {"name": integration}).all())
        return [
            Published(row.id, row.number, await self.plan(row.plan), bool(row.paused), bool(row.max_runs))
            for row in rows
        ]

    async def find_published(self, integration: str) -> Published | None:
        return next(iter(await self.all_published(integration)), None)

    async def published(self, integration: str) -> Published:
        if found := await self.find_published(integration):
            return found
        raise NotFoundError(f"no integration named {integration} is published")

    async def plan(self, plan_hash: str) -> Plan:
        """Plans never change, so they are cached without a check."""
        if plan_hash not in self._plans:
            query = select(plans.c.body).where(plans.c.hash == plan_hash)
            if (body := await self._database.read(lambda connection: connection.scalar(query))) is None:
                raise NotFoundError(
                    f"the store has no plan {plan_hash}; is this the database that it was published to?"
                )
            self._plans[plan_hash] = Plan.read(from_json(body))
        return self._plans[plan_hash]
