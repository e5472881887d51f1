"""What the routes work with."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Protocol

from fastapi import Depends, Request

from headrace import limits
from headrace.document.cases import Case
from headrace.engine.records import Record, Start
from headrace.engine.verdicts import Trial
from headrace.expressions.values import Variables
from headrace.operations import Operations
from headrace.plan import Mode, Published
from headrace.security.auth_profiles import AuthProfile
from headrace.security.keyring import Keyring
from headrace.security.links import Links
from headrace.security.masking import is_mask, masked, masks
from headrace.service.publishing import Publisher
from headrace.settings import Settings
from headrace.store.access_keys import AccessKeys
from headrace.store.cases import Cases
from headrace.store.vault import Vault
from headrace.store.versions import Versions
from headrace.temporal.executions import Executions
from headrace.temporal.search import Search


class Outside(Protocol):
    """The calls to other systems that a route waits for. The activities' code makes them."""

    def consent_url(self, profile: AuthProfile, redirect_uri: str, state: str) -> str: ...

    async def redeem_code(self, name: str, code: str, redirect_uri: str) -> None: ...


@dataclass(frozen=True)
class Backend:
    settings: Settings
    versions: Versions
    publisher: Publisher
    executions: Executions
    links: Links
    keyring: Keyring
    vault: Vault
    access_keys: AccessKeys
    search: Search
    operations: Operations
    cases: Cases
    outside: Outside
    test_connection: Callable[[str], Awaitable[str]]
    try_case: Callable[[Published, Case, Variables], Awaitable[Trial]]
    check_ready: Callable[[], Awaitable[None]]

    async def log_of(self, execution_id: str) -> Record:
        return await self.fit_to_show(await self.executions.get(execution_id))

    async def mask_parameters(self, rows: list[dict[str, Any]], integration_key: str) -> list[dict[str, Any]]:
        """By the version now published, which may be newer than the rows."""
        plans = {name: await self.versions.find_published(name) for name in {row[integration_key] for row in rows}}
        for row in rows:
            if published := plans[row[integration_key]]:
                clear = {name: value for name, value in row["parameters"].items() if not is_mask(value)}
                row["parameters"] |= masks(clear, published.plan)
        return rows

    async def fit_to_show(self, record: Record) -> Record:
        return masked(record, await self.versions.plan(record.plan))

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
