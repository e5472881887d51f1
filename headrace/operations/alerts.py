"""What an operator is to be told. Alerts are gathered, so that a storm of failures gives one summary."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete, func, insert, select

from headrace.errors import shorten
from headrace.operations.relay import Relay, wake
from headrace.settings import Settings
from headrace.store.tables import alerts

# A storm that does not end is reported after this many delays.
_LONGEST_WAIT = 20
_SUBJECTS_SHOWN = 50


@dataclass(frozen=True)
class Summary:
    last_id: int
    count: int
    lines: list[dict[str, object]]


class Alerts:
    def __init__(self, store: Relay, settings: Settings) -> None:
        self._store = store
        self._wanted = bool(settings.alert_webhook or settings.alert_mail)
        self._delay = timedelta(seconds=settings.alert_delay)

    def add(self, connection: Connection, subject: str, message: str) -> None:
        if self._wanted:
            if connection.scalar(select(alerts.c.id).limit(1)) is None:
                wake(connection, "alerts", ["all"])
            row = {"subject": subject, "message": shorten(message, 300).replace("\0", ""), "time": datetime.now(UTC)}
            connection.execute(insert(alerts).values(row))

    async def due_at(self) -> datetime | None:
        query = select(func.min(alerts.c.time), func.max(alerts.c.time))
        first, last = await self._store.read(lambda connection: connection.execute(query).one())
        return min(last + self._delay, first + _LONGEST_WAIT * self._delay) if first else None

    async def summary(self) -> Summary:
        query = select(alerts.c.subject, func.count(), func.max(alerts.c.message), func.max(alerts.c.id))
        rows = await self._store.read(lambda connection: connection.execute(query.group_by(alerts.c.subject)).all())
        lines = [{"subject": subject, "count": count, "example": example} for subject, count, example, _ in rows]
        return Summary(max(row[3] for row in rows), sum(row[1] for row in rows), lines[:_SUBJECTS_SHOWN])

    async def clear(self, summary: Summary) -> None:
        await self._store.write(
            lambda connection: connection.execute(delete(alerts).where(alerts.c.id <= summary.last_id))
        )
