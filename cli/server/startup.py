"""What a process does for itself that `headrace apply` asks of a server."""

import logging

from cli.files.declarations import from_environment
from cli.files.documents import Batch
from headrace.security.keyring import load_keyring
from headrace.service.use_cases import Service
from headrace.settings import Settings

logger = logging.getLogger("headrace")


async def publish_locally(service: Service, batch: Batch) -> None:
    for item in batch.loaded:
        changed = await service.publisher.apply(item.source, item.compiled)
        logger.info("%s %s from %s", "Published" if changed else "Kept", item.compiled.plan.integration, item.path)
    for declared in batch.declarations:
        with declared.naming_errors():
            body = from_environment(declared.body)
            logger.info(
                "%s", declared.outcome(await service.declarations.declare(declared.section.key, declared.key, body))
            )
    for item in batch.loaded:
        for warning in await service.publisher.warnings(item.compiled):
            logger.warning("%s: %s", item.path, str(warning).removeprefix("warning: "))


def codec_url(settings: Settings) -> str | None:
    """Where the embedded web UI has payloads decrypted. Like that UI, it is for this machine only."""
    from api.codec import codec_path

    return settings.own_url + codec_path(load_keyring(settings), None) if settings.encrypt_payloads else None
