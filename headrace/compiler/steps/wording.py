"""Puts what the compiler says of an expansion into the words of the steps that were written."""

import re
from dataclasses import replace

from headrace.compiler.steps import Expansion
from headrace.document.positions import Layout
from headrace.errors import Problem
from headrace.spelling import Location
from headrace.validation import field_path

_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'(?!\w))""")
_WORDS = {
    r"^line \d+, column \d+: ": "",
    r"^row \d+[^:]*: ": "",
    r"private_trigger/(\S+):steps": r"the steps of \1",
    r"(?<=\w):(try|step|if|then|end(-\d+)?|start|done|parallel)\b": "",
    r"with a loop task": "with forEach or while",
    r"(?<![\w$.-])task(s?)(?![\w$-]| kind)": r"step\1",
    r"\bnextTasks\b": "next",
    r"\bstartTasks\b": "start",
    r"\bRUN_FIRST_MATCH\b": "choose: first",
    r"\btriggerConfigs\b": "triggers",
    r"\berrorCatcherConfigs\b": "catchers",
    r"\bintegrationParameters\b": "variables",
}
_CONFIG = re.compile(r"`CONFIG_([^`]+)`")


def in_steps(expansion: Expansion, problem: Problem, layout: Layout) -> tuple[Problem, Location]:
    """With the keys that lead to it. There are none for what was written in Google's form beside the steps."""
    origins = expansion.origins
    if problem.field == "integrationConfigParameters" and (unset := _CONFIG.match(problem.message)):
        path: Location = ("config", unset[1])
    else:
        path = origins.path_of(problem.place, problem.field)
    if problem.place and not path and (problem.place, "") not in origins.paths:
        return problem, ()
    # The condition of an edge is the `if` of another step than the one that the edge leaves.
    place, depth = "", 0
    for (other, field), start in origins.paths.items():
        if not field and len(start) > depth and path[: len(start)] == start and _is_written(other, start):
            place, depth = other, len(start)
    is_googles = place.removeprefix("task ") in expansion.in_googles_form
    named = re.sub("^task ", "step ", _CONFIG.sub(r"\1", place.replace("variable `CONFIG_", "config `CONFIG_")))
    message = problem.message if is_googles else _reworded(problem.message)
    found = layout.find(path)
    field = field_path([*found.path[len(layout.find(path[:depth]).path) :], *found.rest])
    return replace(problem, place=named, field=field, message=message, compiled_place=place or problem.place), path


def _is_written(place: str, path: Location) -> bool:
    return bool(place) and (not place.startswith("catcher ") or (len(path) == 2 and path[0] == "catchers"))


def _reworded(message: str) -> str:
    """What it quotes is the author's own."""
    pieces = _QUOTED.split(_CONFIG.sub(r"config.\1", message))
    for pattern, words in _WORDS.items():
        pieces[::2] = [re.sub(pattern, words, piece) for piece in pieces[::2]]
    return "".join(pieces)
