"""An integration's pause and its limit on concurrent runs. A run that must wait does so as a PENDING execution."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from headrace.operations.relay import Relay, wake
from headrace.store.tables import brakes, turns


@dataclass(frozen=True)
class Brake:
    integration: str
    paused: bool = False
    max_runs: int | None = None


def _brake(connection: Connection, integration: str) -> Brake:
    row = connection.execute(select(brakes).filter_by(integration=integration)).mappings().first()
    return Brake(**row) if row else Brake(integration)


def _count(connection: Connection, integration: str, **wanted: bool) -> int:
    return connection.scalar(select(func.count()).select_from(turns).filter_by(integration=integration, **wanted)) or 0


def _admit(connection: Connection, integration: str) -> list[str]:
    """Let in, in order of arrival, as many as there is room for.

    A run that shares a turn needs no room: it would wait for ever for the turn that its own caller holds.
    """
    brake = _brake(connection, integration)
    line = (
        select(turns.c.id, turns.c.execution_id).filter_by(integration=integration, admitted=False).order_by(turns.c.id)
    )
    line = line.where(turns.c.is_synchronous) if brake.paused else line
    own = line.filter_by(is_shared=False)
    if brake.max_runs:
        own = own.limit(max(brake.max_runs - _count(connection, integration, admitted=True, is_shared=False), 0))
    rows = [*connection.execute(own), *connection.execute(line.filter_by(is_shared=True))]
    for row in rows:
        connection.execute(update(turns).filter_by(id=row.id).values(admitted=True))
    return [row.execution_id for row in rows]


class Brakes:
    def __init__(self, store: Relay) -> None:
        self._store = store

    async def describe(self, integration: str | None = None) -> list[dict[str, Any]]:
        """One integration's brake, or all that are set."""

        def work(connection: Connection) -> list[dict[str, Any]]:
            names = (
                [integration]
                if integration
                else connection.scalars(select(brakes.c.integration).order_by("integration")).all()
            )
            return [
                {
                    "integration": name,
                    "paused": (brake := _brake(connection, name)).paused,
                    "maxConcurrentRuns": brake.max_runs,
                    "running": _count(connection, name, admitted=True, is_shared=False),
                    "waiting": _count(connection, name, admitted=False),
                }
                for name in names
            ]

        return await self._store.read(work)

    async def change(self, integration: str, **changes: Any) -> None:
        def work(connection: Connection) -> None:
            brake = replace(_brake(connection, integration), **changes)
            connection.execute(delete(brakes).filter_by(integration=integration))
            if brake.paused or brake.max_runs:
                connection.execute(insert(brakes).values(asdict(brake)))
            wake(connection, "turn", _admit(connection, integration))

        await self._store.write(work)

    async def is_set(self, integration: str) -> bool:
        return await self._store.read(lambda connection: _brake(connection, integration) != Brake(integration))

    async def take_turn(self, integration: str, execution_id: str, is_synchronous: bool, is_shared: bool) -> bool:
        """Whether the run may begin. Otherwise it is signalled when it may."""

        def work(connection: Connection) -> bool:
            own = select(turns.c.admitted).filter_by(execution_id=execution_id)
            if connection.scalar(own) is None:
                row = {"execution_id": execution_id, "integration": integration, "is_synchronous": is_synchronous}
                connection.execute(insert(turns).values(**row, is_shared=is_shared, admitted=False))
            wake(connection, "turn", [other for other in _admit(connection, integration) if other != execution_id])
            return bool(connection.scalar(own))

        return await self._store.write(work)

    async def free_turn(self, execution_id: str) -> None:
        def work(connection: Connection) -> None:
            if integration := connection.scalar(
                delete(turns).filter_by(execution_id=execution_id).returning(turns.c.integration)
            ):
                wake(connection, "turn", _admit(connection, integration))

        await self._store.write(work)

    async def free_lost_turns(self, is_running: Callable[[str], Awaitable[bool]]) -> None:
        """A run that was terminated from Temporal could not give its turn back."""
        awaited = select(turns.c.integration).filter_by(admitted=False)
        query = select(turns.c.execution_id).where(turns.c.admitted, turns.c.integration.in_(awaited.scalar_subquery()))
        for execution_id in await self._store.read(lambda connection: connection.scalars(query).all()):
            if not await is_running(execution_id):
                await self.free_turn(execution_id)
