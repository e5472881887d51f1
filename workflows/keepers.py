"""Durable alarm clocks for outbox events, groups, recipes and alerts.

Their state is in the store. A keeper has an activity do what is due, and sleeps until the time that it names or until
it is woken. It ends when nothing is left to wait for, and the next wake-up starts a new one.
"""

from datetime import datetime
from typing import Any

from temporalio import workflow

from headrace.temporal import protocol
from workflows.dispatch import call
from workflows.stopping import sleep

_LONGEST_HISTORY = 1_000


class _Keeper:
    def __init__(self) -> None:
        self._woken = False

    @workflow.signal(name=protocol.WAKE_SIGNAL)
    def wake(self, *_: Any) -> None:
        self._woken = True

    async def keep(self, subject: protocol.Subject) -> None:
        while workflow.info().get_current_history_length() < _LONGEST_HISTORY:
            self._woken = False
            again = await call(protocol.KEEPER_ACTIVITY, subject, list[datetime], subject.key[:100])
            if again:
                await sleep(again[0] - workflow.now(), "Next", lambda: self._woken)
            elif not self._woken:
                return
        workflow.continue_as_new(subject)


@workflow.defn(name="headrace:event")
class EventKeeper(_Keeper):
    @workflow.run
    async def run(self, subject: protocol.Subject) -> None:
        await self.keep(subject)


@workflow.defn(name="headrace:group")
class GroupKeeper(_Keeper):
    @workflow.run
    async def run(self, subject: protocol.Subject) -> None:
        await self.keep(subject)


@workflow.defn(name="headrace:recipe")
class RecipeKeeper(_Keeper):
    @workflow.run
    async def run(self, subject: protocol.Subject) -> None:
        await self.keep(subject)


@workflow.defn(name="headrace:alerts")
class AlertKeeper(_Keeper):
    @workflow.run
    async def run(self, subject: protocol.Subject) -> None:
        await self.keep(subject)


@workflow.defn(name=protocol.POLL_WORKFLOW)
class PollWorkflow:
    """One poll of a recipe. Each recipe's have one workflow id, so that they never overlap."""

    @workflow.run
    async def run(self, poll: protocol.Poll) -> dict[str, Any]:
        return await call(protocol.POLL_ACTIVITY, poll, dict[str, Any], poll.recipe)
