"""Conditions, by the rules that a run began under."""

from collections.abc import Mapping
from typing import Any

from headrace.engine.version import TEXT_COMPARES_BY_WHAT_IT_SPELLS
from headrace.expressions.conditions import parse_condition


def holds(condition: str, variables: Mapping[str, Any], engine: int) -> bool:
    return parse_condition(condition, reads_text=engine >= TEXT_COMPARES_BY_WHAT_IT_SPELLS).holds(variables)
