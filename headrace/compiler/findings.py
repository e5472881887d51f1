"""Collects the problems of one document."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from headrace import limits
from headrace.compiler.usage import Usage
from headrace.errors import DocumentError, InvalidError, Problem, UnsupportedError
from headrace.expressions.conditions import parse_condition


class Findings:
    def __init__(self) -> None:
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        self.usage = Usage()

    def add(self, problem: Problem) -> None:
        (self.warnings if problem.severity == "warning" else self.errors).append(problem)

    def error(self, place: str, field: str, message: str) -> None:
        self.add(Problem(place, field, message))

    def warn(self, place: str, field: str, message: str) -> None:
        self.add(Problem(place, field, message, "warning"))

    def add_error(self, place: str, field: str, error: InvalidError) -> None:
        if isinstance(error, DocumentError):
            for inner in error.problems:
                self.add(replace(inner, place=place, field=f"{field}, {inner.field}".rstrip(", ")))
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
            self.usage.reads(place, field, text, condition.reads)
            return condition.reads
        return ()

    def warn_of(self, place: str, found: Iterable[tuple[str, str]]) -> None:
        """Pairs of a field and a message. Finding one may be slow, so it takes no more than can be shown."""
        for field, message in islice(found, self.room):
            self.warn(place, field, message)

    @property
    def room(self) -> int:
        return max(limits.PROBLEMS_SHOWN - len(self.warnings), 0)
