"""Finds the user's own tasks: in installed packages, and in the modules that `--tasks` names."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from activities.connectors.base import Connector
from activities.tasks.custom import CustomConnector, kind_of
from activities.tasks.registry import KINDS
from cli.search_path import PACKAGES, prefer_ours, prefer_the_users
from headrace.compiler.kinds import TaskKind
from headrace.custom import MARK
from headrace.errors import HeadraceError

TASKS_VARIABLE = "HEADRACE_TASKS"


@dataclass(frozen=True)
class Extensions:
    kinds: dict[str, type[TaskKind]]
    connectors: dict[str, Connector]


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Inside, those names mean the user's modules, which keep what they import. Afterwards they are ours again."""

    def take_out() -> dict[str, Any]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in PACKAGES}

    ours = take_out()
    prefer_the_users()
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        # Last, so that the user's other modules can still be imported late, and none hides one of ours.
        sys.path.append(sys.path.pop(sys.path.index(str(folder))))
        prefer_ours()
        take_out()
        sys.modules.update(ours)


def _add(source: Any, found: Extensions) -> None:
    """`source` is a module, or one function."""
    functions = [item for item in (source, *vars(source).values()) if MARK in getattr(item, "__dict__", ())]
    if not functions:
        raise HeadraceError("it has no function marked with @headrace.task")
    for function in functions:
        registration = getattr(function, MARK)
        if registration.connection:
            found.connectors[registration.connection] = CustomConnector(function)
        else:
            found.kinds[registration.name] = kind_of(registration.name, function)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # Standard output is for the command's result.
            yield
    except Exception as error:
        reason = error.message if isinstance(error, HeadraceError) else f"{type(error).__name__}: {error}"
        raise HeadraceError(f"cannot load the tasks in {name}: {reason}") from None


@cache
def extensions() -> Extensions:
    found = Extensions(dict(KINDS), {})
    for point in entry_points(group="headrace.tasks"):
        with _loading(point.value):
            _add(point.load(), found)
    for name in filter(None, os.environ.get(TASKS_VARIABLE, "").split(",")):
        path = Path(name).absolute()
        folder, module = (path.parent, path.stem) if name.endswith(".py") else (Path.cwd(), name)
        # Kinds are built inside, since a class's annotations are looked up through its module's name.
        with _loading(name), _importing_from(folder):
            _add(import_module(module), found)
    return found
