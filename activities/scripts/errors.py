"""How a script fails."""

from collections.abc import Iterable

from headrace.errors import TaskError, shorten


class ScriptError(TaskError):
    """The script's own error, with what it had logged by then."""

    code = 400

    def __init__(self, message: str, line: int | None = None, log: Iterable[str] = ()) -> None:
        super().__init__(shorten(f"line {line}: {message}" if line else message))
        self.log = list(log)


def syntax_error(message: str, line: int, column: int) -> ScriptError:
    return ScriptError(f"line {line}, column {column}: {message}")
