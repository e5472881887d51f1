"""The test cases of versions. They run as under `headrace test`, in this process, and reach nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from headrace.compiler.steps import declarations_of
from headrace.document.cases import Case
from headrace.document.comparing import Secrets
from headrace.document.short_cases import holds_short_cases
from headrace.document.withholding import LEFT_OUT, has_masking_on, restored, without_variables
from headrace.engine.verdicts import Trial
from headrace.errors import InvalidError
from headrace.expressions.values import Variables, check_value, json_text
from headrace.plan import Published
from headrace.security.masking import masked_trial
from headrace.service.integrations import source_of
from headrace.service.publishing import Publisher
from headrace.store.cases import Cases
from headrace.store.versions import Version, Versions
from headrace.validation import read_model

Row = dict[str, Any]
TryCase = Callable[[Published, Case, Variables], Awaitable[Trial]]


async def _masked_names(version: Version) -> set[str]:
    data = declarations_of((await source_of(version)).data)
    return Secrets(data).keys if has_masking_on(data) else set()


@dataclass(frozen=True)
class Testing:
    cases: Cases
    versions: Versions
    publisher: Publisher
    try_case: TryCase

    async def of(self, version: Version) -> dict[str, Row]:
        """Like `get`, `keep` and `edit`, this leaves out the values of the version's masked variables."""
        masked = await _masked_names(version)
        return {key: without_variables(body, masked) for key, body in (await self.cases.of(version.id)).items()}

    async def get(self, version: Version, case_id: str) -> Row:
        return without_variables(await self.cases.get(version.id, case_id), await _masked_names(version))

    async def keep(self, version: Version, case_id: str, body: Row, may_replace: bool = False) -> Row:
        check_value(body, "the test case")
        if LEFT_OUT in json_text(body):
            raise InvalidError(f"the test case holds {LEFT_OUT}, as a download does; put the value back")
        if holds_short_cases(body):
            raise InvalidError("this is a file of several test cases; send it to testCases:upload")
        read_model(Case, body)
        await self.cases.put(version.id, case_id, body, may_replace)
        return without_variables(body, await _masked_names(version))

    async def edit(self, version: Version, case_id: str, edit: Callable[[Row], Row]) -> Row:
        shown, whole = await self.get(version, case_id), await self.cases.get(version.id, case_id)
        return await self.keep(version, case_id, restored(edit(deepcopy(shown)), shown, whole), may_replace=True)

    async def delete(self, version: Version, case_id: str) -> None:
        await self.cases.remove(version.id, case_id)

    async def run(self, version: Version, case_id: str, inputs: Variables) -> Trial:
        """Its report, masked."""
        case = read_model(Case, await self.cases.get(version.id, case_id))
        if version.plan:  # With the config values that it was published with.
            plan = await self.versions.plan(version.plan)
        else:
            plan = (await self.publisher.compile(version.integration, await source_of(version), None)).plan
        trial = await self.try_case(Published(version.id, version.number, plan), case, inputs)
        return await asyncio.to_thread(masked_trial, trial, plan, case, inputs)
