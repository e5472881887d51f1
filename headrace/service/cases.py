"""The test cases of versions. They run as under `headrace test`, in this process, and reach nothing."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from headrace.document.cases import Case
from headrace.engine.verdicts import Trial
from headrace.expressions.values import Variables, check_value
from headrace.plan import Published
from headrace.service.integrations import source_of
from headrace.service.publishing import Publisher
from headrace.store.cases import Cases
from headrace.store.versions import Version, Versions
from headrace.validation import read_model

Row = dict[str, Any]
TryCase = Callable[[Published, Case, Variables], Awaitable[Trial]]


@dataclass(frozen=True)
class Testing:
    cases: Cases
    versions: Versions
    publisher: Publisher
    try_case: TryCase

    async def of(self, version: Version) -> dict[str, Row]:
        return await self.cases.of(version.id)

    async def get(self, version: Version, case_id: str) -> Row:
        return await self.cases.get(version.id, case_id)

    async def keep(self, version: Version, case_id: str, body: Row, may_replace: bool = False) -> None:
        check_value(body, "the test case")
        read_model(Case, body)
        await self.cases.put(version.id, case_id, body, may_replace)

    async def delete(self, version: Version, case_id: str) -> None:
        await self.cases.remove(version.id, case_id)

    async def run(self, version: Version, body: Row, inputs: Variables) -> Trial:
        if version.plan:  # With the config values that it was published with.
            plan = await self.versions.plan(version.plan)
        else:
            plan = (await self.publisher.compile(version.integration, await source_of(version), None)).plan
        return await self.try_case(Published(version.id, version.number, plan), read_model(Case, body), inputs)
