"""Shorthands, as the calls that they stand for, and the same read backwards."""

import re
from itertools import takewhile

from headrace.expressions.formulas.tree import Call, Chain, Lambda, Literal, literal_in, text_in
from headrace.expressions.mapping.catalogue import START, VALUE
from headrace.expressions.values import DataType, is_number

TYPE_NAMES = {kind.name.lower().replace("_array", "[]"): kind for kind in DataType}

_JSON = "jsonFunction"


def tidy_reference(text: str) -> str:
    """A variable between dollars, and an element without."""
    bare = text.strip().replace("$", "")
    return bare if re.fullmatch(r"~.*\S|~", bare) else f"${bare}$"


def negated(value: Chain) -> Chain:
    if (literal := literal_in(value)) and is_number(literal.value):
        return Chain(Literal(-literal.value))
    return Chain(Literal(0)).then(Call(VALUE, "SUBTRACT", (value,)))


def coalesce(*choices: Chain) -> Chain:
    return Chain(Call(START, "COALESCE", choices))


def choices_in(value: Chain) -> tuple[Chain, ...]:
    """The operands of `??`, where that is all of a value."""
    if isinstance(value.start, Call) and value.start.name == "COALESCE" and not value.calls:
        return tuple(chains(value.start.arguments))
    return ()


def chains(arguments: tuple[Chain | Lambda, ...]) -> list[Chain]:
    return [argument for argument in arguments if isinstance(argument, Chain)]


def array(items: list[Chain]) -> Chain:
    constants = [literal.value for literal in takewhile(bool, map(literal_in, items)) if literal]
    return Chain(Literal(constants), tuple(Call(_JSON, "APPEND_ELEMENT", (item,)) for item in items[len(constants) :]))


def object_of(members: dict[str, Chain]) -> Chain:
    """Every key is there from the start, which keeps their order, and keeps SET_PROPERTY from splitting at dots."""
    constants = {key: literal.value if (literal := literal_in(value)) else None for key, value in members.items()}
    computed = [(value, Chain(Literal(key))) for key, value in members.items() if not literal_in(value)]
    return Chain(Literal(constants), tuple(Call(_JSON, "SET_PROPERTY", arguments) for arguments in computed))


def items_in(constants: list[object], calls: tuple[Call, ...]) -> tuple[list[Chain], int]:
    """The reverse of `array`, and how many of the calls it takes in."""
    appends = takewhile(lambda call: call.name == "APPEND_ELEMENT", calls)
    computed = [chains(call.arguments)[0] for call in appends]
    if computed and literal_in(computed[0]):
        computed = []
    return [*(Chain(Literal(item)) for item in constants), *computed], len(computed)


def members_in(constants: dict[str, object], calls: tuple[Call, ...]) -> tuple[dict[str, Chain], int]:
    """The reverse of `object_of`, and how many of the calls it takes in."""
    members, taken = {}, 0
    for key, constant in constants.items():
        members[key] = Chain(Literal(constant))
        if constant is None and taken < len(calls) and calls[taken].name == "SET_PROPERTY":
            value, name = chains(calls[taken].arguments)
            if text_in(name) == key and not literal_in(value):
                members[key], taken = value, taken + 1
    return members, taken
