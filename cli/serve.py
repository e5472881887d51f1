"""`headrace serve`."""

import asyncio
import logging
from contextlib import suppress

from cli.documents import File, find_files, load_for_publishing, publish
from cli.embedded import temporal_server
from cli.http_server import serving
from cli.signals import until_signalled
from cli.wiring import Parts, configure_logging, listen, open_parts, own_folder, working
from headrace.errors import HeadraceError
from headrace.settings import Settings
from headrace.temporal.namespace import set_retention

logger = logging.getLogger("headrace")

_HOUSEKEEPING_SECONDS = 600


async def serve_until_stopped(settings: Settings, paths: list[str], config: list[str], watch: bool) -> None:
    configure_logging(logging.INFO)
    seen = _stamps(paths)
    batch = load_for_publishing(list(seen), config)
    with until_signalled(), own_folder(settings.data_dir), listen(settings) as listener:
        async with temporal_server(settings, durable=True) as embedded, open_parts(settings) as parts, working(parts):
            if embedded:
                await set_retention(parts.client, settings.retention)
            await publish(parts.publisher, batch)
            await parts.publisher.mend_schedules()
            async with serving(parts, listener), asyncio.TaskGroup() as chores:
                logger.info("Headrace is at %s, with its data in %s", settings.own_url, settings.data_dir.absolute())
                if settings.temporal_ui:
                    logger.info(
                        "Temporal is at %s, and its web UI at %s", settings.temporal_address, settings.temporal_ui
                    )
                chores.create_task(_keep_house(parts))
                if watch:
                    chores.create_task(_watch(parts, paths, config, seen))


def _stamps(paths: list[str]) -> dict[File, int]:
    stamps = dict.fromkeys(find_files(paths), 0)
    for file in stamps:
        with suppress(OSError):
            stamps[file] = file.path.stat().st_mtime_ns
    return stamps


async def _watch(parts: Parts, paths: list[str], config: list[str], seen: dict[File, int]) -> None:
    while True:
        await asyncio.sleep(0.3)
        before, seen = seen, await asyncio.to_thread(_stamps, paths)
        for file in (file for file, stamp in seen.items() if stamp and stamp != before.get(file)):
            try:
                await publish(parts.publisher, await asyncio.to_thread(load_for_publishing, [file], config))
            except HeadraceError as error:
                logger.error("%s: %s", file.path, error)


async def _keep_house(parts: Parts) -> None:
    while True:
        try:
            if removed := await parts.payloads.sweep(parts.settings.retention, parts.executions.is_retained):
                logger.info("Removed the large values of %d executions that are past retention", removed)
            await parts.publisher.mend_schedules()
        except (HeadraceError, OSError) as error:
            logger.warning("Housekeeping will be tried again later: %s", error)
        await asyncio.sleep(_HOUSEKEEPING_SECONDS)
