"""Warns of `HEADRACE_*` environment variables that have no effect."""

import os
import re
from contextlib import suppress

from headrace.errors import InvalidError, Problem

# Kubernetes sets these for each service whose name begins with headrace.
_SERVICE_LINK = re.compile(r".*_(SERVICE_HOST|SERVICE_PORT\w*|PORT_\d+_(TCP|UDP)\w*)")


def environment_warnings() -> list[Problem]:
    names = [name for name, value in os.environ.items() if value and name.upper().startswith("HEADRACE_")]
    if not names:
        return []
    from headrace.settings import Settings
    from headrace.spelling import nearest

    known = ["TASKS", *map(str.upper, Settings.model_fields)]
    found = []
    for name in sorted(names):
        short = name.upper().removeprefix("HEADRACE_")
        if short not in known and not _is_service_link(name):
            remedy = (
                f"did you mean HEADRACE_{meant}?" if (meant := nearest(short, known, 0.6)) else "remove or rename it"
            )
            found.append(Problem("", name, f"this is no setting and is ignored; {remedy}", "warning"))
    return found + (_unknown_services() if "HEADRACE_SERVICE_URLS" in names else [])


def _is_service_link(name: str) -> bool:
    return bool(_SERVICE_LINK.fullmatch(name)) or f"{name.removesuffix('_PORT')}_SERVICE_HOST" in os.environ


def _unknown_services() -> list[Problem]:
    from activities.tasks.google_catalogue import SERVICES
    from headrace.settings import load_settings
    from headrace.spelling import not_known

    known, given = sorted({method.service for method in SERVICES.values()}), {}
    with suppress(InvalidError):  # The command that reads the settings says so.
        given = load_settings().service_urls
    return [
        Problem("HEADRACE_SERVICE_URLS", name, not_known(name, known), "warning") for name in given if name not in known
    ]
