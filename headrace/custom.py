"""`@headrace.task`: a Python function as a kind of task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])

MARK = "__headrace_task__"


@dataclass(frozen=True)
class Registration:
    name: str
    connection: str


@overload
def task(function: Function, /) -> Function: ...
@overload
def task(*, name: str = "", connection: str = "") -> Callable[[Function], Function]: ...
def task(function: Function | None = None, /, *, name: str = "", connection: str = "") -> Any:
    """Make a function, plain or async, a kind of task. It can still be called as before.

    Its arguments are the task's parameters, checked against their annotations. A dataclass, TypedDict or pydantic model
    that it returns gives one output for each field, and any other value the output `result`.

    `name` is the kind's, by default the function's own; a built-in kind's name replaces that kind. With `connection`,
    the function serves the Connectors tasks of that connection instead.
    """

    def register(decorated: Function) -> Function:
        setattr(decorated, MARK, Registration(name or decorated.__name__, connection))
        return decorated

    return register(function) if function else register
