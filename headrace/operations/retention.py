"""Removes failed events, old versions and their plans from the store, once they are past HEADRACE_STORE_RETENTION."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import Connection, delete, func, select, update

from headrace.operations.outbox import failure_key
from headrace.store.database import Database
from headrace.store.tables import events, groups, plans, scheduled_tasks, test_cases, versions
from headrace.store.versions import VersionState, oldest_wanted

# Whether an execution that Temporal still has may need a plan, which was last published or tried at that time.
IsNeeded = Callable[[str, datetime], Awaitable[bool]]

_EVENTS_AT_ONCE = 100


@dataclass
class Removed:
    events: int = 0
    versions: int = 0
    plans: int = 0


async def expire(database: Database, before: datetime, is_needed: IsNeeded) -> Removed:
    removed = Removed()
    while count := await database.write(partial(_remove_failed_events, before)):
        removed.events += count
    await database.write(_date_plans)
    for plan, last_used in (await database.read(partial(_unused_plans, before, None))).items():
        if not await is_needed(plan, last_used):
            await database.write(partial(_remove_plan, before, plan, removed))
    return removed


def _remove_failed_events(before: datetime, connection: Connection) -> int:
    """One that holds a group stays, and so does one whose group has yet to learn of the failure."""
    holding = {key for held_by in connection.scalars(select(groups.c.held_by)) for key in held_by}
    under_way = select(failure_key("") + scheduled_tasks.c.execution_id)
    old = select(events.c.id).where(
        events.c.remaining_retries == 0,
        ~events.c.is_running,
        events.c.blocked_until < before,
        func.coalesce(events.c.lock_expires_at, events.c.blocked_until) < before,
        events.c.key.not_in(holding),
        events.c.key.not_in(under_way.where(scheduled_tasks.c.execution_id.is_not(None))),
    )
    return connection.execute(delete(events).where(events.c.id.in_(old.limit(_EVENTS_AT_ONCE)))).rowcount


def _date_plans(connection: Connection) -> None:
    """An older release stored a tried plan with no time."""
    undated = update(plans).where(plans.c.tried.is_(None), ~select(versions).filter_by(plan=plans.c.hash).exists())
    connection.execute(undated.values(tried=datetime.now(UTC)))


def _unused_plans(before: datetime, only: str | None, connection: Connection) -> dict[str, datetime]:
    """With the time of each one's last use."""
    query = select(plans.c.hash, plans.c.tried, versions.c.integration, versions.c.update_time).outerjoin(versions)
    rows = connection.execute(query.where(plans.c.hash == only) if only else query).all()
    names = {row.integration for row in rows if row.integration}
    limits = {name: min(before, oldest_wanted(connection, name) or before) for name in names}
    last_used: dict[str, datetime] = {}
    wanted = set()
    for row in rows:
        times = [time for time in (row.tried, row.update_time, last_used.get(row.hash)) if time]
        last_used[row.hash] = max(times, default=before)
        if last_used[row.hash] >= before or (row.integration and row.update_time >= limits[row.integration]):
            wanted.add(row.hash)
    return {plan: time for plan, time in last_used.items() if plan not in wanted}


def _remove_plan(before: datetime, plan: str, removed: Removed, connection: Connection) -> None:
    """Unless it has been used again meanwhile. Its versions' rows stay, so that no number is given out twice."""
    if _unused_plans(before, plan, connection):
        connection.execute(
            delete(test_cases).where(test_cases.c.version.in_(select(versions.c.id).filter_by(plan=plan)))
        )
        emptied = update(versions).filter_by(plan=plan).values(state=VersionState.ARCHIVED, content="", plan=None)
        removed.versions += connection.execute(emptied).rowcount
        removed.plans += connection.execute(delete(plans).filter_by(hash=plan)).rowcount
