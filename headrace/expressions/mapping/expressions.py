"""Compiled expressions: a start, the calls applied to it, and lambdas."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from headrace.errors import InvalidError, TaskError
from headrace.expressions.mapping.function import Function, MissingValueError
from headrace.expressions.mapping.sizes import check_bytes, check_length
from headrace.expressions.values import quote

Results = Callable[[list[Any]], Iterator[Any]]


@dataclass(slots=True)
class Context:
    """What one run of a mapping sees."""

    variables: Mapping[str, Any]
    deadline: float
    elements: dict[str, Any] = field(default_factory=dict)
    # Each call's latest array, as given and as converted, so that a lambda does not convert it for every element.
    arrays: dict["Call", tuple[list[Any], Any]] = field(default_factory=dict)

    def check_deadline(self) -> None:
        if time.monotonic() > self.deadline:
            raise InvalidError("the mapping passed its time limit")


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    name: str
    function: Function
    arguments: tuple["Expression | Lambda", ...]
    receiver_label: str

    def apply(self, value: Any, context: Context) -> Any:
        """The function's result. Its failure is a TaskError, which the calls around it do not describe again."""
        function = self.function
        given = [] if function.lazy else [argument.evaluate(context) for argument in self.arguments]
        try:
            context.check_deadline()
            operands = [self._receiver(value, context)]
            if function.lazy:
                return function.apply(context, *operands, *self.arguments)
            for convert, argument in zip(function.parameters, given, strict=False):
                operands.append(convert(argument))
            result = function.apply(context, *operands) if function.needs_context else function.apply(*operands)
            if type(result) is str:
                check_bytes(len(result))
            elif type(result) is list:
                check_length(len(result))
        except MissingValueError:
            raise TaskError(f"{self.name} failed: {self._missing(given)} has no value") from None
        except ValueError as error:
            subject = f" on {quote(value)}" if self.receiver_label else ""
            raise TaskError(f"{self.name} failed{subject}: {error}") from None
        return result

    def _receiver(self, value: Any, context: Context) -> Any:
        if type(value) is not list or not context.elements:
            return self.function.receiver(value)
        latest = context.arrays.get(self)
        if latest is None or latest[0] is not value:
            latest = context.arrays[self] = value, self.function.receiver(value)
        return latest[1]

    def _missing(self, given: list[Any]) -> str:
        labels = (argument.label for argument, item in zip(self.arguments, given, strict=False) if item is None)
        return next(labels, self.receiver_label)


@dataclass(frozen=True, slots=True)
class Expression:
    start: Callable[[Context], Any]
    calls: tuple[Call, ...]
    label: str  # How a message names the result.
    literal: Any = None  # The result, where the expression is just a literal.
    variable: str = ""  # The name, where the expression is just a whole variable.

    def evaluate(self, context: Context, stop_at_null: bool = False) -> Any:
        value = self.start(context)
        for call in self.calls:
            if stop_at_null and value is None and not call.function.tests_null:
                break
            value = call.apply(value, context)
        return value


@dataclass(slots=True)
class Binding:
    """The name of a lambda's element. Google's format does not declare it, so it is inferred from the names in use."""

    used: list[str] = field(default_factory=list)
    inner: list["Binding"] = field(default_factory=list)
    name: str = "~"
    given: str = ""

    def uses(self, name: str) -> bool:
        return name in self.used or any(inner.uses(name) for inner in self.inner)

    def bind(self, outer: tuple[str, ...]) -> list[str]:
        """Name this element and those of the lambdas inside. Returns the names that are left without one."""
        self.name = self.given or next(iter(self._unbound(outer, len(outer) + 1) or self.used), self.name)
        visible = (*outer, self.name)
        unknown = [name for name in self.used if name not in visible]
        return unknown + [name for inner in self.inner for name in inner.bind(visible)]

    def _unbound(self, outer: tuple[str, ...], depth: int) -> list[str]:
        """Names that no outer lambda has taken, the likeliest for this one first."""
        names = [name for name in self.used if name not in outer]
        names += [name for inner in self.inner for name in inner._unbound(outer, depth + 1)[1:]]
        # Google's editor numbers the elements from the outside in.
        return sorted(dict.fromkeys(names), key=lambda name: name != f"~obj{depth}")


@dataclass(frozen=True, slots=True)
class Lambda:
    body: Expression
    binding: Binding
    label: str

    def evaluate(self, context: Context) -> Results:
        return lambda items: self._results(items, replace(context, elements=dict(context.elements)))

    def _results(self, items: list[Any], context: Context) -> Iterator[Any]:
        for index, item in enumerate(items):
            context.elements[self.binding.name] = item
            try:
                context.check_deadline()
                result = self.body.evaluate(context)
            except (InvalidError, TaskError) as error:
                raise TaskError(f"{self.label}, element {index}: {error}") from None
            yield result
