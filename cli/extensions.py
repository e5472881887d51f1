"""Finds the user's own tasks: in installed packages, and in the modules that `--tasks` names."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from activities.connectors.base import Connector
from activities.custom import CustomConnector, kind_of
from activities.tasks import KINDS
from headrace.custom import MARK
from headrace.errors import HeadraceError
from headrace.kinds import Kinds

TASKS_VARIABLE = "HEADRACE_TASKS"

# Our packages that have common names. A Temporal project often has modules named so.
_OURS = ("activities", "api", "cli", "workflows")


@dataclass(frozen=True)
class Extensions:
    kinds: Kinds
    connectors: dict[str, Connector]


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Inside, those names mean the user's modules. They keep what they imported, and afterwards the names are ours again."""

    def take_out() -> dict[str, Any]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in _OURS}

    ours = take_out()
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        # Last, so that the user's other modules can still be imported late, and none hides one of ours.
        sys.path.append(sys.path.pop(sys.path.index(str(folder))))
        take_out()
        sys.modules.update(ours)


def _load_named(name: str) -> Any:
    """A module's name, or the path of its file."""
    folder, module = (Path(name).absolute().parent, Path(name).stem) if name.endswith(".py") else (Path.cwd(), name)
    try:
        with _importing_from(folder):
            return import_module(module)
    except Exception as error:
        raise HeadraceError(f"cannot load the tasks in {name}: {type(error).__name__}: {error}") from None


@cache
def extensions() -> Extensions:
    installed = [point.load() for point in entry_points(group="headrace.tasks")]
    kinds, connectors = dict(KINDS), dict[str, Connector]()
    for source in (*installed, *map(_load_named, filter(None, os.environ.get(TASKS_VARIABLE, "").split(",")))):
        functions = [item for item in (source, *vars(source).values()) if MARK in getattr(item, "__dict__", ())]
        if not functions:
            raise HeadraceError(f"{source.__name__} has no function marked with @headrace.task")
        for function in functions:
            registration = getattr(function, MARK)
            if registration.connection:
                connectors[registration.connection] = CustomConnector(function)
            else:
                kinds[registration.name] = kind_of(registration.name, function)
    return Extensions(kinds, connectors)
