"""What a process does for itself that `headrace apply` asks of a server."""

import logging

import httpx

from cli.files.declarations import declare
from cli.files.documents import Batch
from cli.remote import Remote
from cli.server.wiring import Parts
from headrace.security.keyring import load_keyring
from headrace.settings import Settings

logger = logging.getLogger("headrace")


async def publish_locally(parts: Parts, batch: Batch) -> None:
    for item in batch.loaded:
        changed = await parts.publisher.apply(item.source, item.compiled)
        logger.info("%s %s from %s", "Published" if changed else "Kept", item.compiled.plan.integration, item.path)
    if batch.declarations:
        from cli.server.http_server import application  # It takes a while to load, and `headrace run` seldom needs it.

        transport = httpx.ASGITransport(application(parts))
        async with Remote(parts.settings.own_url, parts.settings.admin_key, transport) as server:
            for declaration in batch.declarations:
                logger.info("%s", await declare(server, declaration))
    for item in batch.loaded:
        for warning in await parts.publisher.warnings(item.compiled):
            logger.warning("%s: %s", item.path, str(warning).removeprefix("warning: "))


def codec_url(settings: Settings) -> str | None:
    """Where the embedded web UI has payloads decrypted. Like that UI, it is for this machine only."""
    from api.codec import codec_path

    return settings.own_url + codec_path(load_keyring(settings), None) if settings.encrypt_payloads else None
