"""Finds text in a step's parameters that was meant to be computed, and would be sent as it stands."""

import re
from collections.abc import Container, Iterator
from typing import Any

from headrace.compiler.findings import Findings
from headrace.expressions.mapping.catalogue import ADDED, FAMILIES

_FUNCTIONS = {name for family in (*FAMILIES.values(), *ADDED.values()) for name in family}
_CALL = re.compile(r"(\$[\w`][^$\s]{0,200}\$)\.([A-Z][A-Z_\d]+)\(")
# As other tools write a variable.
_FOREIGN = re.compile(r"(?:\$\{|\{\{) ?(?:inputs\.|vars\.)?(\w+)([\w.]{0,200}) ?\}\}?")


def check_texts(place: str, field: str, value: Any, variables: Container[str], findings: Findings) -> None:
    for text in _texts(value):
        if call := next((found for found in _CALL.finditer(text) if found[2] in _FUNCTIONS), None):
            remedy = "set a variable in a map step, and use that"
            findings.error(place, field, f"only a formula computes {call[1]}.{call[2]}(); {remedy}")
        # It may be a template for the service that gets it.
        if foreign := next((found for found in _FOREIGN.finditer(text) if found[1] in variables), None):
            findings.warn(place, field, f"{foreign[0]} stays as it is; for the value, write ${foreign[1]}{foreign[2]}$")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(item)
