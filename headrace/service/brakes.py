"""An integration's pause, and its limit on concurrent runs."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from headrace.document.source import check_name
from headrace.operations.brakes import Brakes
from headrace.service.payload import Payload


class Change(Payload):
    """A field that is left out stays as it is."""

    paused: bool = False
    max_runs: Annotated[int | None, Field(alias="maxConcurrentRuns", ge=1, le=1_000_000)] = None


@dataclass(frozen=True)
class Braking:
    brakes: Brakes

    async def all(self) -> list[dict[str, Any]]:
        """Those that are set."""
        return await self.brakes.describe()

    async def get(self, integration: str) -> dict[str, Any]:
        return (await self.brakes.describe(integration))[0]

    async def change(self, integration: str, change: Change) -> dict[str, Any]:
        await self.brakes.change(check_name(integration), **change.model_dump(exclude_unset=True))
        return await self.get(integration)
