"""Lists the suspensions that are pending, and decides them."""

from dataclasses import dataclass
from typing import Literal

from headrace.engine.records import Decision, Record, Suspension
from headrace.errors import InvalidError, NotFoundError
from headrace.security.links import Links
from headrace.service.runs import Runs
from headrace.store.access_keys import Caller, Role
from headrace.temporal.executions import Executions, execution_of
from headrace.temporal.protocol import Resolution
from headrace.temporal.search import Search

Verdict = Literal["LIFTED", "REJECTED"]


@dataclass(frozen=True)
class Awaited:
    """Which suspension is meant. Either id may be left out, but not both."""

    suspension_id: str | None
    execution_id: str | None = None
    integration: str | None = None
    task: str = ""


@dataclass(frozen=True)
class Decisions:
    executions: Executions
    search: Search
    runs: Runs
    links: Links

    async def pending(
        self, size: int, token: str, integration: str | None = None
    ) -> tuple[list[tuple[Record, Suspension]], str]:
        """Those of one page of executions, and the token of the next."""
        records, following = await self.search.awaiting_decision(size, token)
        shown = [await self.runs.fit_to_show(item) for item in records if integration in (None, item.integration)]
        return [(record, item) for record in shown for item in record.suspensions if not item.decision], following

    async def count_pending(self) -> int:
        return await self.search.count_awaiting_decision()

    async def lift(self, caller: Caller, awaited: Awaited, result: str) -> str:
        """Returns the execution's id. Who is no approver may lift only a Suspend task, which waits for a program."""
        decision = Decision(state="LIFTED", result=result, resolver=caller.name)
        return await self._decide(awaited, decision, caller.holds(Role.APPROVER))

    async def resolve(self, caller: Caller, awaited: Awaited, verdict: Verdict) -> str:
        return await self._decide(awaited, Decision(state=verdict, resolver=caller.name), may_approve=True)

    async def behind_link(self, token: str) -> tuple[Record, Suspension]:
        invitation = self.links.read(token)
        record = await self.runs.read(execution_of(invitation.suspension_id))
        for suspension in record.suspensions:
            if suspension.id == invitation.suspension_id:
                return record, suspension
        raise NotFoundError("The approval that this link is for no longer exists.")

    async def resolve_by_link(self, token: str, verdict: Verdict) -> None:
        invitation = self.links.read(token)
        decision = Decision(state=verdict, resolver=invitation.approver)
        await self._decide(Awaited(invitation.suspension_id), decision, may_approve=True)

    async def _decide(self, awaited: Awaited, decision: Decision, may_approve: bool) -> str:
        """The first decision wins, and a later one is a conflict."""
        suspension_id = awaited.suspension_id or ""
        if not (execution_id := awaited.execution_id or execution_of(suspension_id)):
            raise InvalidError("name the execution, or a suspension by the id that Headrace gave it")
        if awaited.integration and (owner := await self.executions.integration_of(execution_id)) != awaited.integration:
            raise NotFoundError(f"execution {execution_id} belongs to {owner}, not to {awaited.integration}")
        resolution = Resolution(
            decision=decision, suspension_id=suspension_id, task=awaited.task, may_approve=may_approve
        )
        await self.executions.resolve(execution_id, resolution)
        return execution_id
