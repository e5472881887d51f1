"""Turns functions marked with `@headrace.task` into kinds of task and into connectors."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, ClassVar, get_type_hints, is_typeddict

from pydantic import BaseModel, Field, create_model
from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

from activities.connectors.base import Call, Connector, Result
from activities.services import Services
from activities.tasks.base import Context, EffectTask
from headrace.errors import HeadraceError, InvalidError, TaskError
from headrace.expressions.values import DataType

logger = logging.getLogger("headrace.tasks")

_KEY = "idempotency_key"
_TYPES = {str: DataType.STRING, int: DataType.INT, float: DataType.DOUBLE, bool: DataType.BOOLEAN}


async def _invoke(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    try:
        if inspect.iscoroutinefunction(function):
            return to_jsonable_python(await function(**arguments))
        return to_jsonable_python(await asyncio.to_thread(function, **arguments))
    except HeadraceError:
        raise
    except (Exception, SystemExit) as error:
        logger.warning("%s raised an exception", function.__name__, exc_info=True)
        raise TaskError(f"{type(error).__name__}: {error}") from None


class _CustomTask(EffectTask):
    function: ClassVar[Callable[..., Any]]
    arguments: ClassVar[dict[str, str]]  # By field.
    returns_fields: ClassVar[bool]

    async def run(self, context: Context, services: Services) -> None:
        kind = type(self)
        given = {name: getattr(self, field) for field, name in kind.arguments.items() if field in self.model_fields_set}
        if _KEY in inspect.signature(kind.function).parameters:
            given[_KEY] = context.idempotency_key
        returned = await _invoke(kind.function, given)
        values = (
            {to_camel(key): value for key, value in returned.items()} if kind.returns_fields else {"result": returned}
        )
        for key in kind.outputs:
            context.output(key, values.get(key))


def kind_of(name: str, function: Callable[..., Any]) -> type[EffectTask]:
    hints = get_type_hints(function, include_extras=True)
    parameters = [item for item in inspect.signature(function).parameters.values() if item.name != _KEY]
    if any(item.kind not in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY) for item in parameters):
        raise InvalidError(f"the task {name} should take only named arguments")
    # With a prefix, since an argument may be called `title` or `run`, as the kind's own attributes are.
    fields: dict[str, Any] = {
        f"given_{item.name}": (
            hints.get(item.name, Any),
            Field(None, alias=to_camel(item.name) if "_" in item.name else item.name),
        )
        for item in parameters
    }
    kind = create_model(f"Custom{''.join(filter(str.isalnum, name))}", __base__=_CustomTask, **fields)
    kind.names, kind.title, kind.function = (name,), name, function
    kind.arguments = {f"given_{item.name}": item.name for item in parameters}
    kind.required = [f"given_{item.name}" for item in parameters if item.default is item.empty]
    kind.spellings = {item.name: f"given_{item.name}" for item in parameters}
    returned = hints.get("return", Any)
    is_model = isinstance(returned, type) and issubclass(returned, BaseModel)
    kind.returns_fields = is_model or is_dataclass(returned) or is_typeddict(returned)
    types = {key: item.annotation for key, item in returned.model_fields.items()} if is_model else {"result": returned}
    types = get_type_hints(returned) if kind.returns_fields and not is_model else types
    kind.outputs = {to_camel(key): _TYPES.get(hint, DataType.JSON) for key, hint in types.items()}
    return kind


class CustomConnector(Connector):
    """The function takes, by name, whichever fields of a Call it wants, and returns the output payload."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._wanted = list(inspect.signature(function).parameters)
        if unknown := [name for name in self._wanted if name not in Call.__dataclass_fields__]:
            raise InvalidError(
                f"{function.__name__} takes {unknown[0]}; use any of {', '.join(Call.__dataclass_fields__)}"
            )

    async def call(self, call: Call) -> Result:
        return Result(await _invoke(self._function, {name: getattr(call, name) for name in self._wanted}))

    async def test(self) -> str:
        return f"the function {self._function.__name__} serves it"

    async def aclose(self) -> None:
        """It holds nothing."""
