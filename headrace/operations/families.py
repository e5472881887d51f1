"""Counts the executions that descend from one run, so that a flow which multiplies comes to an end."""

from datetime import UTC, datetime

from sqlalchemy import Connection, delete, insert, select

from headrace import limits
from headrace.errors import PermanentError
from headrace.settings import Settings
from headrace.store.database import Database
from headrace.store.tables import families


class Families:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._limit = settings.max_descendants

    async def add(self, root: str, count: int) -> None:
        def work(connection: Connection) -> int:
            now, own = datetime.now(UTC), families.c.root == root
            total: int = (connection.scalar(select(families.c.descendants).where(own)) or 0) + count
            if total <= self._limit:
                connection.execute(delete(families).where(own | (families.c.update_time < now - 2 * limits.WAIT)))
                connection.execute(insert(families).values(root=root, descendants=total, update_time=now))
            return total

        if await self._database.write(work) > self._limit:
            raise PermanentError(
                f"the sub-integrations of execution {root} start more executions than the limit of {self._limit:,} "
                "(HEADRACE_MAX_DESCENDANTS); does one call itself without end?",
                400,
            )
