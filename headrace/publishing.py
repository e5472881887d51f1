"""Publishes versions: compiles them, makes them the active one, and keeps their schedules in step."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from headrace.compiler import Compiled, compile_document
from headrace.compiler.needs import unmet_needs
from headrace.document.source import Source, read_text
from headrace.errors import Problem
from headrace.kinds import Kinds
from headrace.plan import Published
from headrace.store.versions import Version, Versions
from headrace.temporal.schedules import Schedules


@dataclass
class Publisher:
    versions: Versions
    kinds: Kinds
    schedules: Schedules | None  # None for `headrace run`, which fires nothing by itself.

    async def compile(self, version: Version, config: Mapping[str, Any]) -> Compiled:
        def work() -> Compiled:
            data = read_text(version.content, version.format).data
            return compile_document(version.integration, data, self.kinds, config)

        return await asyncio.to_thread(work)

    async def warnings(self, compiled: Compiled) -> list[Problem]:
        called = {need.name for need in compiled.plan.needs if need.what == "integration"}
        published = [name for name in called if await self.versions.find_published(name)]
        return [*compiled.warnings, *unmet_needs(compiled.plan, published)]

    async def publish(self, version: Version, compiled: Compiled) -> None:
        before = await self.versions.all_published(version.integration)
        await self.versions.publish(version, compiled.plan)
        await self._update_schedules(version.integration, before)

    async def apply(self, source: Source, compiled: Compiled) -> None:
        """Upload and publish, unless that would change nothing."""
        name = compiled.plan.integration
        current = await self.versions.find_published(name)
        same_plan = current is not None and current.plan.hash == compiled.plan.hash
        if not (current and same_plan and (await self.versions.get(name, current.version_id)).content == source.text):
            await self.publish(await self.versions.add(name, source), compiled)

    async def unpublish(self, integration: str, version_id: str) -> None:
        before = await self.versions.all_published(integration)
        await self.versions.unpublish(integration, version_id)
        await self._update_schedules(integration, before)

    async def mend_schedules(self) -> None:
        """Finish what a crash between the store and Temporal left undone."""
        if self.schedules:
            existing = await self.schedules.existing_ids()
            await self.schedules.reconcile([item.plan for item in await self.versions.all_published()], existing)

    async def _update_schedules(self, integration: str, before: list[Published]) -> None:
        if self.schedules:
            now = [item.plan for item in await self.versions.all_published(integration)]
            await self.schedules.reconcile(now, self.schedules.ids_of(item.plan for item in before))
