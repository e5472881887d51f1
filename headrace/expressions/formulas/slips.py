"""Finds what is a valid formula, but is likely not what its writer meant."""

import re

from headrace import limits
from headrace.expressions.formulas.cursor import shown
from headrace.expressions.formulas.faults import Fault
from headrace.expressions.formulas.tokens import split_formulas

NAME_IN_TEXT = re.compile(r"\$[A-Za-z_`][\w`.\[\]-]{0,200}\$")


def slips(text: str) -> list[Fault]:
    """Warnings for a text that `to_mapping` takes. Everywhere else in a flow, "Hello $name$" would be filled in."""
    found = []
    for tokens in split_formulas(text[: limits.FORMULAS_LENGTH]):
        for token in () if any(token.text == "RESOLVE_TEMPLATE" for token in tokens) else tokens:
            if token.text.startswith('"') and (name := NAME_IN_TEXT.search(token.text)):
                remedy = "join it with +, add .RESOLVE_TEMPLATE(), or use single quotes if it is meant as text"
                found.append(
                    Fault(token.line, token.column, shown(token), f"{name[0]} in quotes is not filled in; {remedy}")
                )
    return found[: limits.PROBLEMS_SHOWN]
