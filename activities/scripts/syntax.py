"""Finds the syntax errors of scripts without running them. The engines parse in a child process, under limits."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from activities.scripts.errors import ScriptError
from activities.scripts.pool import ScriptPool
from activities.scripts.script import Language, Script
from headrace import limits
from headrace.errors import TaskError


class _StoppedError(Exception):
    """Holds the faults so far. As an exception it stays out of the cache, since a busy machine may be the cause."""


def syntax_errors(language: Language, sources: tuple[str, ...]) -> list[str]:
    """What is wrong with each script, or "". The list ends at a script that the engine gave up on."""
    try:
        return _remembered(language, sources)
    except _StoppedError as stopped:
        return list(stopped.args)


@lru_cache(maxsize=16)  # The console compiles a version whenever it shows one.
def _remembered(language: Language, sources: tuple[str, ...]) -> list[str]:
    with ThreadPoolExecutor(1) as thread:  # This one may be running an event loop already.
        return thread.submit(asyncio.run, _parse_all(language, sources)).result()


async def _parse_all(language: Language, sources: tuple[str, ...]) -> list[str]:
    faults: list[str] = []
    seconds = limits.PARSING_TIME.total_seconds()
    async with ScriptPool(seconds, limits.PARSING_MEMORY_MB) as pool:
        try:
            async with asyncio.timeout(seconds):
                for source in sources:
                    faults.append(await _parse(pool, language, source))
        except (TimeoutError, TaskError):
            within = f"{seconds:g} s and {limits.PARSING_MEMORY_MB} MB"
            message = f"the scripts from this one on are not checked, since it could not be parsed within {within}"
            raise _StoppedError(*faults, message) from None
    return faults


async def _parse(pool: ScriptPool, language: Language, source: str) -> str:
    try:
        await pool.run(Script(language, source, {}, "", 0, parse_only=True))
    except ScriptError as error:
        return f"the task will fail: {error.message}"
    return ""
