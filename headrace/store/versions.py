"""Versions of integrations, and the plans that they were published as."""

import uuid
from collections import OrderedDict
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from enum import StrEnum

from sqlalchemy import Connection, func, insert, select, update

from headrace.document.source import Format, Source
from headrace.errors import InvalidError, NotFoundError
from headrace.plan import Plan, Published
from headrace.store.database import Database
from headrace.store.tables import plans, versions

_CACHED_PLANS = 1_000


class VersionState(StrEnum):
    DRAFT = "DRAFT"
    ACTIVE = "ACTIVE"
    SNAPSHOT = "SNAPSHOT"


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


def _get(connection: Connection, integration: str, version_id: str) -> Version:
    query = select(versions).where(versions.c.integration == integration, versions.c.id == version_id)
    if (row := connection.execute(query).mappings().first()) is None:
        raise NotFoundError(f"{integration} has no version {version_id}")
    return Version(**row)


def _retire_active(connection: Connection, integration: str) -> None:
    active = update(versions).where(versions.c.integration == integration, versions.c.state == VersionState.ACTIVE)
    connection.execute(active.values(state=VersionState.SNAPSHOT, update_time=datetime.now(UTC)))


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._plans: OrderedDict[str, Plan] = OrderedDict()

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

    async def publish(self, version: Version, plan: Plan) -> None:
        def work(connection: Connection) -> None:
            if _get(connection, version.integration, version.id).state == VersionState.ACTIVE:
                raise InvalidError(f"version {version.number} of {version.integration} is published already")
            if not connection.scalar(select(plans.c.hash).where(plans.c.hash == plan.hash)):
                connection.execute(insert(plans).values(hash=plan.hash, body=plan.to_json()))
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
        query = select(versions.c.id, versions.c.number, versions.c.plan).where(versions.c.state == VersionState.ACTIVE)
        query = (
            query.order_by(versions.c.integration) if integration is None else query.filter_by(integration=integration)
        )
        rows = await self._database.read(lambda connection: connection.execute(query).all())
        return [Published(row.id, row.number, await self.plan(row.plan)) for row in rows]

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
            self._plans[plan_hash] = Plan.model_validate_json(body)
            if len(self._plans) > _CACHED_PLANS:
                self._plans.popitem(last=False)
        self._plans.move_to_end(plan_hash)
        return self._plans[plan_hash]
