"""Runs a command's conversation with a server."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from cli.arguments import reporting_errors

if TYPE_CHECKING:
    from cli.remote import Remote

T = TypeVar("T")

V1 = "/v1/projects/default/locations/default"


def talk(url: str | None, conversation: Callable[[Remote], Awaitable[T]]) -> T:
    from cli.remote import Remote
    from headrace.settings import load_settings

    async def connected() -> T:
        settings = load_settings(url=url)
        async with Remote(settings.url or settings.own_url, settings.key or settings.admin_key) as server:
            return await conversation(server)

    with reporting_errors():
        return asyncio.run(connected())


def ask(url: str | None, method: str, path: str, body: Any = None, **query: Any) -> Any:
    return talk(url, lambda server: server.call(method, path, body, None, **query))


def fetch_all(url: str | None, path: str, key: str, limit: int | None = None, **query: Any) -> list[Any]:
    async def collect(server: Remote) -> list[Any]:
        items = []
        async for item in server.pages(path, key, **query):
            items.append(item)
            if len(items) == limit:
                break
        return items

    return talk(url, collect)
