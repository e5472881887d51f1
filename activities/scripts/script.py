"""What goes into a script engine and what comes out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from headrace.errors import TaskError, shorten

Language = Literal["javascript", "jsonnet"]


@dataclass(frozen=True)
class Script:
    language: Language
    source: str
    variables: dict[str, Any]
    version_id: str
    version_number: int


@dataclass(frozen=True)
class ScriptResult:
    writes: dict[str, Any]
    log: list[str]


class ScriptError(TaskError):
    """The script's own error, with what it had logged by then."""

    code = 400

    def __init__(self, message: str, line: int | None = None, log: Iterable[str] = ()) -> None:
        super().__init__(shorten(f"line {line}: {message}" if line else message))
        self.log = list(log)
