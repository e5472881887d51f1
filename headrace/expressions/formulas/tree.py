"""The shape that formulas and rows share. Each is read into it, and written from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from headrace.expressions.values import DataType

Types = Mapping[str, DataType]


@dataclass(frozen=True)
class Literal:
    value: Any


@dataclass(frozen=True)
class Read:
    text: str  # `$order.id$`, or an element such as `~x.id`.


@dataclass(frozen=True)
class Call:
    family: str
    name: str
    arguments: tuple["Chain | Lambda", ...] = ()


@dataclass(frozen=True)
class Chain:
    start: Literal | Read | Call
    calls: tuple[Call, ...] = ()

    def then(self, call: Call) -> "Chain":
        return Chain(self.start, (*self.calls, call))


@dataclass(frozen=True)
class Lambda:
    element: str
    body: Chain


@dataclass(frozen=True)
class Formula:
    target: str
    value: Chain
    optional: bool = False  # Null leaves the target alone.
    conversion: DataType | None = None  # JSON stands for parsing text that holds an object or array.


def literal_in(node: Chain | Lambda) -> Literal | None:
    """The literal that is all of a node."""
    return node.start if isinstance(node, Chain) and isinstance(node.start, Literal) and not node.calls else None


def text_in(node: Chain | Lambda) -> str | None:
    literal = literal_in(node)
    return literal.value if literal and isinstance(literal.value, str) else None


def size_of(node: Chain | Lambda) -> int:
    """How many values and calls it has. A literal is one value, however large."""
    if isinstance(node, Lambda):
        return size_of(node.body)
    calls = [call for call in (node.start, *node.calls) if isinstance(call, Call)]
    return 1 + len(node.calls) + sum(size_of(argument) for call in calls for argument in call.arguments)
