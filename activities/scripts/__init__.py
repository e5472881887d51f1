"""The engines of the JavaScript and Data Transformer tasks. They run only in child processes, which can be killed."""

from importlib import import_module
from typing import TYPE_CHECKING

from activities.scripts.analysis import unknown_functions, variables_read
from activities.scripts.script import Script, ScriptResult

__all__ = ["Script", "ScriptError", "ScriptPool", "ScriptResult", "unknown_functions", "variables_read"]

if TYPE_CHECKING:
    from activities.scripts.errors import ScriptError
    from activities.scripts.pool import ScriptPool
else:
    # These bring in asyncio, psutil and the library, so they load at their first use.
    _LATE = {"ScriptError": "errors", "ScriptPool": "pool"}

    def __getattr__(name: str) -> type:
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
