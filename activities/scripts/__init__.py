"""The engines of the JavaScript and Data Transformer tasks. They run only in child processes, which can be killed."""

from typing import TYPE_CHECKING

from activities.scripts.analysis import unknown_functions, variables_read
from activities.scripts.script import Script, ScriptError, ScriptResult

if TYPE_CHECKING:
    from activities.scripts.pool import ScriptPool

__all__ = ["Script", "ScriptError", "ScriptPool", "ScriptResult", "unknown_functions", "variables_read"]


def __getattr__(name: str) -> "type[ScriptPool]":
    """Load the pool late: the compiler and the children import this package too, and have no use for it."""
    if name != "ScriptPool":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from activities.scripts.pool import ScriptPool

    return ScriptPool
