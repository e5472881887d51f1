"""Publishes versions: compiles them, makes them the active one, and keeps their schedules in step."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from headrace.compiler import Compiled, compile_document
from headrace.compiler.kinds import Kinds
from headrace.compiler.needs import unmet_needs
from headrace.document.source import Source, check_name
from headrace.errors import Problem
from headrace.plan import Published
from headrace.service.integrations import source_of
from headrace.store.vault import Vault
from headrace.store.versions import Version, Versions
from headrace.temporal.schedules import Schedules


@dataclass
class Publisher:
    versions: Versions
    vault: Vault
    kinds: Kinds
    schedules: Schedules | None  # None for `headrace run`, which fires nothing by itself.
    served_by_functions: Collection[str] = ()

    async def compile(self, name: str, source: Source, config: Mapping[str, Any] | None) -> Compiled:
        return await asyncio.to_thread(compile_document, name, source.data, self.kinds, config)

    async def warnings(self, compiled: Compiled) -> list[Problem]:
        present = await self.vault.names() | {("connection", name) for name in self.served_by_functions}
        for need in compiled.plan.needs:
            if need.what == "integration" and await self.versions.find_published(need.name):
                present.add((need.what, need.name))
        return [*compiled.warnings, *unmet_needs(compiled.plan, present)]

    async def publish(self, version: Version, compiled: Compiled) -> None:
        before = await self.versions.all_published(version.integration)
        await self.versions.publish(version, compiled.plan)
        await self._update_schedules(version.integration, before)

    async def apply(self, source: Source, compiled: Compiled) -> bool:
        """Upload and publish, unless that would change nothing. Returns whether it did."""
        name = compiled.plan.integration
        current = await self.versions.find_published(name)
        same_plan = current is not None and current.plan.hash == compiled.plan.hash
        if current and same_plan and (await self.versions.get(name, current.version_id)).content == source.text:
            return False
        await self.publish(await self.versions.add(name, source), compiled)
        return True

    async def apply_document(
        self, name: str, source: Source, config: Mapping[str, Any] | None
    ) -> tuple[bool, list[Problem]]:
        """Compile and apply. Returns whether that changed anything, and the warnings."""
        compiled = await self.compile(check_name(name), source, config)
        return await self.apply(source, compiled), await self.warnings(compiled)

    async def publish_version(
        self, name: str, version_id: str, config: Mapping[str, Any] | None, validate_only: bool = False
    ) -> list[Problem]:
        """Compile a stored version, and make it the one that answers triggers. Returns the warnings."""
        version = await self.versions.get(name, version_id)
        compiled = await self.compile(name, await source_of(version), config)
        if not validate_only:
            await self.publish(version, compiled)
        return await self.warnings(compiled)

    async def unpublish(self, integration: str, version_id: str) -> None:
        before = await self.versions.all_published(integration)
        await self.versions.unpublish(integration, version_id)
        await self._update_schedules(integration, before)

    async def delete(self, integration: str, version_id: str | None = None) -> None:
        before = await self.versions.all_published(integration)
        await self.versions.delete(integration, version_id)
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
