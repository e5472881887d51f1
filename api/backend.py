"""What the routes work with."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import Depends, Request

from headrace import limits
from headrace.engine.records import Start
from headrace.links import Links
from headrace.plan import Mode, Published
from headrace.publishing import Publisher
from headrace.settings import Settings
from headrace.store.versions import Versions
from headrace.temporal.executions import Executions


@dataclass(frozen=True)
class Backend:
    settings: Settings
    versions: Versions
    publisher: Publisher
    executions: Executions
    links: Links
    check_ready: Callable[[], Awaitable[None]]

    def prepare(
        self, published: Published, trigger_id: str | None, given: Mapping[str, Any], mode: Mode, request_id: str
    ) -> Start:
        """The start of an execution that a caller asks for. Raises when the trigger or an input is wrong."""
        trigger = published.plan.find_trigger(trigger_id)
        return self.executions.prepare(published, trigger, published.plan.accept(trigger, given), mode, request_id)


def deadline_in(seconds: float | None) -> datetime:
    return datetime.now(UTC) + (timedelta(seconds=seconds) if seconds else limits.SYNC_DEADLINE)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


UsesBackend = Annotated[Backend, Depends(_backend)]
