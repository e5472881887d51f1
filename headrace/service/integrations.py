"""Reads integrations and their versions, and keeps drafts. Publishing is in `publishing.py`."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from headrace.document.source import Source, check_name, read_text
from headrace.errors import ConflictError, NotFoundError
from headrace.expressions.references import is_config
from headrace.expressions.values import Variables, check_value, json_text
from headrace.plan import Plan, Published
from headrace.store.versions import Integration, Version, Versions

Data = dict[str, Any]


async def source_of(version: Version) -> Source:
    return await asyncio.to_thread(read_text, version.content, version.format)


async def source_from(data: Data) -> Source:
    check_value(data, "the document")
    return await asyncio.to_thread(read_text, json_text(data))


@dataclass(frozen=True)
class Integrations:
    versions: Versions

    async def all(self) -> list[Integration]:
        return await self.versions.integrations()

    async def published(self, name: str) -> Published:
        return await self.versions.published(name)

    async def find_published(self, name: str) -> Published | None:
        return await self.versions.find_published(name)

    async def versions_of(self, name: str | None) -> list[Version]:
        """Newest first. With None, those of every integration."""
        if name is None:
            return [version for item in await self.all() for version in await self.versions.of(item.name)]
        if found := await self.versions.of(name):
            return found
        raise NotFoundError(f"there is no integration {name}")

    async def version(self, name: str, version_id: str) -> Version:
        return await self.versions.get(name, version_id)

    async def plan_of(self, version: Version) -> Plan | None:
        """A draft has none."""
        return await self.versions.plan(version.plan) if version.plan else None

    async def shown_config(self, version: Version) -> Variables:
        """The config values with which it was published, but for the masked ones."""
        variables = plan.variables if (plan := await self.plan_of(version)) else {}
        return {name: item.default for name, item in variables.items() if is_config(name) and not item.masked}

    async def add_draft(self, name: str, source: Source, must_be_new: bool = False) -> Version:
        """It is stored whole, and compiled when it is published."""
        if must_be_new and await self.versions.of(name):
            raise ConflictError(f"there is an integration {name} already")
        return await self.versions.add(check_name(name), source)

    async def edit_draft(self, name: str, version_id: str, edit: Callable[[Data], Data]) -> Version:
        version = await self.versions.get(name, version_id)
        return await self.versions.edit(version, await source_from(edit((await source_of(version)).data)))
