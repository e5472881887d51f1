"""A document's config variables, and the names by which values are given for them."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any

from headrace import limits
from headrace.compiler.findings import Findings
from headrace.compiler.reading import read_document
from headrace.compiler.steps import declarations_of
from headrace.compiler.variables import compile_variables
from headrace.errors import Problem, suggest
from headrace.expressions.values import Variables
from headrace.plan import Variable


def short_name(key: str) -> str:
    """Backticks are awkward in a shell, so `CONFIG_url` may be given as CONFIG_url or url too."""
    return key.strip("`").removeprefix("CONFIG_")


def spellings(key: str) -> tuple[str, ...]:
    return key, key.strip("`"), short_name(key)


def unknown_names(names: Iterable[str], keys: Collection[str]) -> list[str]:
    known = {name for key in keys for name in spellings(key)}
    return list(islice((name for name in names if name not in known), limits.PROBLEMS_SHOWN))


def not_declared(place: str, name: str, keys: Collection[str]) -> Problem:
    remedy = suggest(short_name(name), sorted(map(short_name, keys))) if keys else "none is declared"
    return Problem(place, name, f"no config variable has this name, so it is ignored; {remedy}", "warning")


class DeclaredConfig:
    """What is wrong with the document is left for the compiler to say."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._document = read_document(declarations_of(data), Findings())
        self._document.integration_parameters = []
        declared = [item.parameter for item in self._document.integration_config_parameters]
        self.keys = list(dict.fromkeys(item.key for item in declared))
        self.masked = {item.key for item in declared if item.masked}  # Even where masking is not enabled.
        self.own = self.fit({})[0]  # With the values that the document itself holds.

    def by_key(self, given: Mapping[str, Any]) -> Variables:
        """Without the names that are not declared. Of several spellings the longest counts, unless it has no value."""
        found = {key: [given[name] for name in spellings(key) if name in given] for key in self.keys}
        return {key: next((item for item in each if item is not None), None) for key, each in found.items() if each}

    def fit(self, values: Variables) -> tuple[dict[str, Variable], list[str]]:
        """The variables with these values, and the keys of the values that are not of their variable's type."""
        variables = compile_variables(self._document, values, Findings())
        return variables, [key for key in values if variables[key].default is None]
