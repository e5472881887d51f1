"""What a mapping function is, and how its receiver and arguments become the types that it needs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.values import DataType, convert, parse_json, quote

Converter = Callable[[Any], Any]


class MissingValueError(InvalidError):
    """A function was given null. The caller knows where the null came from, and says so."""


@dataclass(frozen=True)
class Function:
    apply: Callable[..., Any]
    receiver: Converter
    parameters: tuple[Converter, ...] = ()
    repeats: bool = False  # Takes one argument or more, and is applied to each in turn.
    needs_context: bool = False  # `apply` takes the run's Context before the receiver.
    variable: str | None = None  # The system variable that it reads.
    optional: int = 0  # How many of the last parameters may be left out.
    lazy: bool = False  # `apply` takes the Context, the receiver and its arguments as expressions, to run at need.
    tests_null: bool = False  # Null is an answer to it, so a chain with a default does not stop before it.
    counts: range | None = None  # How many arguments it takes, where its parameters do not say.
    check: Callable[..., object] | None = None  # Refuses wrong literals early. It gets None for any other argument.

    def takes(self, count: int) -> bool:
        if self.counts or self.repeats:
            return count in self.counts if self.counts else count > 0
        return len(self.parameters) - self.optional <= count <= len(self.parameters)


def anything(value: Any) -> Any:
    return value


def per_element(value: Any) -> Any:
    """Marks a parameter as a lambda. It arrives as a function from an array to the results for its elements."""
    return value


def present(value: Any) -> Any:
    if value is None:
        raise MissingValueError("a value is missing")
    return value


def string(value: Any) -> Any:
    return value if type(value) is str else convert(present(value), DataType.STRING)


def integer(value: Any) -> Any:
    return value if type(value) is int and value.bit_length() < 64 else convert(present(value), DataType.INT)


def double(value: Any) -> Any:
    return value if type(value) is float else convert(present(value), DataType.DOUBLE)


def boolean(value: Any) -> Any:
    return value if type(value) is bool else convert(present(value), DataType.BOOLEAN)


def structure(value: Any) -> Any:
    """The object or array that a text holds. Any other value stays as it is."""
    if isinstance(value, str):
        with suppress(InvalidError):
            if isinstance(parsed := parse_json(value), dict | list):
                return parsed
    return value


def array(value: Any) -> list[Any]:
    items = structure(present(value))
    if not isinstance(items, list):
        raise InvalidError(f"{quote(value)} is not an array")
    return items


def array_or_empty(value: Any) -> list[Any]:
    return [] if value is None else array(value)
