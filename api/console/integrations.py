"""The list of integrations, and uploading to it."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

from fastapi import Form, Query, Request, Response, UploadFile

from api.access import Who
from api.console.formats import counted, url
from api.console.pages import console_router, go, is_refresh, page
from api.service import UsesService
from headrace.document.source import integration_name, read_text
from headrace.errors import DocumentError, InvalidError, UnavailableError
from headrace.expressions.values import same
from headrace.service.config_values import Given
from headrace.service.publishing import Candidate

router = console_router()

_PAGE = 25
_RECENT = timedelta(hours=24)
_HASTE, _PATIENCE = 0.1, 20  # Seconds.


@router.get("/integrations")
async def list_integrations(
    request: Request, service: UsesService, q: str = "", skip: Annotated[int, Query(ge=0)] = 0
) -> Response:
    found = [item for item in await service.integrations.all() if q.strip().lower() in item.name.lower()]
    found.sort(key=lambda item: item.name.lower())
    shown, since, tallies = found[skip : skip + _PAGE], datetime.now(UTC) - _RECENT, {}
    # The list itself needs no Temporal, and does not wait for it. The page's first refresh brings the other counts.
    with suppress(UnavailableError, TimeoutError):
        async with asyncio.timeout(_PATIENCE if is_refresh(request) else _HASTE):
            for item in shown:
                tallies[item.name] = await service.runs.tally(item.name, since)
    return await page(
        request,
        "integrations.html",
        integrations=shown,
        tallies=tallies,
        counts_follow=len(tallies) < len(shown) and not is_refresh(request),
        paused=[brake["integration"] for brake in await service.brakes.all() if brake["paused"]],
        q=q,
        first=url("integrations", q=q) if skip else "",
        more=url("integrations", q=q, skip=skip + _PAGE) if found[skip + _PAGE :] else "",
    )


@router.post("/integrations")
async def upload(
    request: Request,
    service: UsesService,
    caller: Who,
    file: UploadFile,
    name: Annotated[str, Form()] = "",
    publish: Annotated[bool, Form()] = False,
    strict: Annotated[bool, Form()] = False,
) -> Response:
    """The draft is kept whatever the compiler says, so that its page can mark the errors."""
    path, content = Path(file.filename or "upload"), await file.read()
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise InvalidError("the file is not text; upload an export in JSON or YAML, saved as UTF-8") from None
    source = await asyncio.to_thread(read_text, text, "YAML" if path.suffix.lower() in (".yaml", ".yml") else "JSON")
    name = name.strip() or integration_name(source, path)
    version = await service.integrations.add_draft(name, source)
    address, kept = url("integrations", name, version=version.id), f"Version {version.number} is kept as a draft"
    if not publish:
        return go(request, address, f"{kept}.")
    try:
        candidate = await service.publisher.prepare(name, source, Given())
    except DocumentError as error:
        return go(request, address, f"{kept}, since it has {counted(len(error.problems), 'error')}.", "bad")
    if strict and (warnings := await service.publisher.warnings(candidate.compiled)):
        return go(request, address, f"{kept}, since it has {counted(len(warnings), 'warning')}.", "warn")
    if _needs_a_look(candidate):
        return go(request, address, f"{kept}. Check its config values, and then publish it.", "warn")
    outcome = await service.publisher.publish(name, version.id, Given(), caller.name, strict=strict)
    return go(
        request, address, " ".join([f"Version {version.number} is published.", *(f"{note}." for note in outcome.notes)])
    )


def _needs_a_look(candidate: Candidate) -> bool:
    """An export's own config values are often those of another environment."""
    in_use = candidate.last_config.values if candidate.last_config else {}
    values = candidate.settled.as_config(candidate.plan).values
    differs = any(value is None or not same(in_use.get(key, value), value) for key, value in values.items())
    return differs or bool(candidate.settled.warnings)
