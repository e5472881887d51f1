"""What goes into a script engine and what comes out."""

from dataclasses import dataclass
from typing import Any, Literal

Language = Literal["javascript", "jsonnet"]


@dataclass(frozen=True)
class Script:
    language: Language
    source: str
    variables: dict[str, Any]
    version_id: str
    version_number: int
    parse_only: bool = False


@dataclass(frozen=True)
class ScriptResult:
    writes: dict[str, Any]
    log: list[str]
