"""Our packages have common names, and a Temporal project on PYTHONPATH often has modules that are named so."""

import os
import sys
from pathlib import Path

PACKAGES = ("activities", "api", "cli", "workflows")

_ROOT = Path(__file__).resolve().parents[1]


def _hides_ours(entry: str) -> bool:
    folder = Path(entry).resolve()
    names = (f"{name}{ending}" for name in PACKAGES for ending in (".py", "/__init__.py"))
    return folder != _ROOT and any(os.access(folder / name, os.F_OK) for name in names)


def prefer_ours() -> None:
    sys.path.sort(key=_hides_ours)


def prefer_the_users() -> None:
    sys.path.sort(key=_hides_ours, reverse=True)
