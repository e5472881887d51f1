"""Many callers at once. It runs in a process of its own, so that it does not slow the one that takes the times."""

import asyncio
import time
from dataclasses import dataclass

import aiohttp


@dataclass(frozen=True)
class Reply:
    n: int
    status: int
    seconds: float
    says_when_to_retry: bool


def call_at_once(url: str, callers: int, again_for: float = 0) -> list[Reply]:
    """Each caller posts its own `n`, and posts others for `again_for` seconds."""
    replies: list[Reply] = []
    until = time.perf_counter() + again_for

    async def caller(http: aiohttp.ClientSession, n: int) -> None:
        while True:
            began = time.perf_counter()
            async with http.post(url, json={"n": n}) as reply:
                await reply.read()
            replies.append(Reply(n, reply.status, time.perf_counter() - began, "Retry-After" in reply.headers))
            if time.perf_counter() >= until:
                return
            n += callers

    async def everyone() -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            await asyncio.gather(*(caller(http, n) for n in range(callers)))

    asyncio.run(everyone())
    return replies
