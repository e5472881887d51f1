"""Collects the problems of one document."""

from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from headrace import limits
from headrace.errors import DocumentError, InvalidError, Problem, UnsupportedError
from headrace.expressions.conditions import parse_condition
from headrace.expressions.references import SYSTEM_VARIABLES


class Findings:
    def __init__(self) -> None:
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        self._uses: dict[tuple[str, str], str] = {}

    def add(self, problem: Problem) -> None:
        (self.warnings if problem.severity == "warning" else self.errors).append(problem)

    def error(self, place: str, field: str, message: str) -> None:
        self.add(Problem(place, field, message))

    def warn(self, place: str, field: str, message: str) -> None:
        self.add(Problem(place, field, message, "warning"))

    def add_error(self, place: str, field: str, error: InvalidError) -> None:
        if isinstance(error, DocumentError):
            for inner in error.problems:
                self.add(Problem(place, f"{field}, {inner.field}".rstrip(", "), inner.message, inner.severity))
        else:
            unsupported = isinstance(error, UnsupportedError)
            self.add(Problem(place, field, error.message, "not supported" if unsupported else "invalid"))

    @contextmanager
    def at(self, place: str, field: str) -> Iterator[None]:
        """Record an InvalidError from the block, and go on."""
        try:
            yield
        except InvalidError as error:
            self.add_error(place, field, error)

    def condition(self, place: str, field: str, text: str) -> tuple[str, ...]:
        """Check a condition, and return the variables that it reads."""
        with self.at(place, field):
            condition = parse_condition(text)
            if condition.mixes_and_or:
                self.warn(place, field, f"OR binds tighter than AND in '{text.strip()}'; add brackets")
            self.uses(place, field, condition.reads)
            return condition.reads
        return ()

    def uses(self, place: str, field: str, names: Iterable[str]) -> None:
        for name in names:
            self._uses.setdefault((place, name), field)

    def warn_of_unknown_variables(self, declared: Container[str]) -> None:
        """Only a warning, since scripts can add variables."""
        for (place, name), field in self._uses.items():
            if name not in declared and name not in SYSTEM_VARIABLES:
                self.warn(place, field, f"${name}$ is not declared; declare it or, if it is a placeholder, replace it")

    def warn_of(self, place: str, found: Iterable[tuple[str, str]]) -> None:
        """Pairs of a field and a message. Finding one may be slow, so it takes no more than can be shown."""
        for field, message in islice(found, self.room):
            self.warn(place, field, message)

    @property
    def room(self) -> int:
        return max(limits.PROBLEMS_SHOWN - len(self.warnings), 0)
