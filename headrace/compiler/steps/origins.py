"""Where each part of an expansion was written, and what is wrong with the written document."""

import re
from dataclasses import dataclass, field

from headrace.compiler.findings import Findings
from headrace.errors import Problem
from headrace.spelling import Location
from headrace.validation import field_path

_STEP_OF_FIELD = re.compile(r"\[(\d+)\]|([^.\[\]]+)")


@dataclass(frozen=True)
class Spot:
    """A step, trigger, catcher or variable: the place that problems name, and the keys that lead to it."""

    place: str = ""
    path: Location = ()


@dataclass
class Origins:
    findings: Findings = field(default_factory=Findings)
    paths: dict[tuple[str, str], Location] = field(default_factory=dict)  # By a problem's place and field.

    def note(self, spot: Spot, expanded: str = "", *written: int | str) -> None:
        """The field `expanded`, at this spot, comes from the keys `written` below it."""
        self.paths[spot.place, expanded] = (*spot.path, *written)

    def error(self, spot: Spot, keys: Location, message: str) -> None:
        self.add(spot, keys, Problem(spot.place, field_path(keys), message))

    def warn(self, spot: Spot, keys: Location, message: str) -> None:
        self.add(spot, keys, Problem(spot.place, field_path(keys), message, "warning"))

    def add(self, spot: Spot, keys: Location, problem: Problem) -> None:
        self.note(spot, field_path(keys), *keys)
        self.findings.add(problem)

    def path_of(self, place: str, expanded: str = "") -> Location:
        """The keys that lead to a problem in the written document. The last ones may lead beyond what is there."""
        name = expanded.partition(", ")[0]
        steps = list(_STEP_OF_FIELD.finditer(name))
        for count in range(len(steps), -1, -1):
            if (path := self.paths.get((place, name[: steps[count - 1].end()] if count else ""))) is not None:
                return (*path, *(step[2] or int(step[1]) for step in steps[count:]))
        return () if place else tuple(step[2] or int(step[1]) for step in steps)
