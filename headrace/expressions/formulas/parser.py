"""From text to formulas. Types are followed from left to right, so each function has its family once it is read."""

import math
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from headrace import limits
from headrace.errors import InvalidError
from headrace.expressions.formulas import families, sugar
from headrace.expressions.formulas.cursor import Cursor, UnreadableError, shown
from headrace.expressions.formulas.families import COMPARISON, FALLBACK, JOIN, NEGATION, OPERATORS, SIGN, WHOLE
from headrace.expressions.formulas.faults import Fault
from headrace.expressions.formulas.slips import NAME_IN_TEXT
from headrace.expressions.formulas.to_rows import write_rows
from headrace.expressions.formulas.tokens import Token, split_formulas
from headrace.expressions.formulas.tree import (
    Call,
    Chain,
    Formula,
    Lambda,
    Literal,
    Read,
    Types,
    literal_in,
    size_of,
    text_in,
)
from headrace.expressions.mapping.catalogue import VALUE
from headrace.expressions.mapping.compiler import check_arguments
from headrace.expressions.references import SYSTEM_VARIABLES, Reference, parse_reference
from headrace.expressions.values import DataType, check_nesting
from headrace.spelling import nearest

Rename = Callable[[str], str]

_CONSTANTS = {"true": True, "false": False, "null": None, "NaN": math.nan, "Infinity": math.inf}
_STEPS = frozenset(families.names_in(*families.CHAINED))
_NOTHING = Chain(Literal(None))
_VALUE = 'a value, such as $name$, "text" or 5'
_TOO_MANY = f"the formulas have more values and calls than the limit of {limits.FORMULA_STEPS:,}; split the task"
# What other languages call a function.
_MEANT = {
    **{"MAP": "FOR_EACH", "UPPER": "TO_UPPERCASE", "LOWER": "TO_LOWERCASE", "STRIP": "TRIM", "LEN": "LENGTH"},
    **{"COUNT": "SIZE", "UNIQUE": "DISTINCT", "INCLUDES": "CONTAINS", "REPLACE": "REPLACE_ALL", "SORT_BY": "SORT"},
    **{"UUID": "GET_UUID", "RANGE": "INT_LIST", "PUSH": "APPEND", "SOME": "ANY", "EVERY": "ALL", "AVERAGE": "AVG"},
}


@dataclass(frozen=True)
class Mention:
    reference: Reference  # As it is meant, after renaming.
    text: str  # As it is written.
    line: int
    column: int


@dataclass(frozen=True)
class Line:
    sets: Mention
    reads: list[Mention] = field(default_factory=list)  # Without elements, and without what a template names.


def parse(text: str, types: Types, rename: Rename) -> tuple[list[Formula], list[Line], list[Fault]]:
    if len(text) > limits.FORMULAS_LENGTH:
        message = f"the formulas are longer than the limit of {limits.FORMULAS_LENGTH:,} characters"
        return [], [], [Fault(1, 1, "", message)]
    if half := re.search("[\ud800-\udfff]", text):
        before = text[: half.start()].split("\n")
        return [], [], [Fault(len(before), len(before[-1]) + 1, "", "this is not valid Unicode")]
    formulas: list[Formula] = []
    lines: list[Line] = []
    faults: list[Fault] = []
    steps = 0
    for tokens in split_formulas(text):
        parser = _Parser(Cursor(tokens, faults), types, rename, lines, steps)
        with suppress(UnreadableError):
            formulas += parser.formulas()
        if (steps := parser.steps) > limits.FORMULA_STEPS or len(faults) > limits.PROBLEMS_SHOWN:
            break
    return formulas, lines, sorted(faults, key=lambda fault: (fault.line, fault.column))


class _Parser:
    def __init__(self, cursor: Cursor, types: Types, rename: Rename, lines: list[Line], steps: int) -> None:
        self.steps = steps  # In this formula and all before it.
        self._cursor = cursor
        self._declared = types
        self._elements: dict[str, DataType] = {}
        self._rename = rename
        self._lines = lines
        self._depth = 0

    @property
    def _types(self) -> Types:
        return ChainMap(self._elements, self._declared)  # type: ignore[arg-type]

    def formulas(self) -> Iterator[Formula]:
        """Usually one. YAML may have folded several into a line."""
        cursor = self._cursor
        while cursor.peek().kind != "end":
            first = cursor.peek()
            formula = self._formula()
            self.steps += size_of(formula.value)
            if self.steps > limits.FORMULA_STEPS:
                raise cursor.stop(first, _TOO_MANY)
            try:
                check_nesting(write_rows([formula], self._declared), "the formula")
            except (InvalidError, RecursionError):
                raise self._too_deep(first) from None
            yield formula
            if cursor.peek().kind != "end" and (cursor.peek().kind != "reference" or not self._assigns(1)):
                raise cursor.unexpected(cursor.peek(), "an operator, a .FUNCTION() or the next formula")

    def _assigns(self, ahead: int) -> bool:
        return self._cursor.peek(ahead).text in ("=", "?=")

    def _too_deep(self, token: Token) -> UnreadableError:
        return self._cursor.stop(token, "the formula is nested too deeply; put a part of it in a variable first")

    def _formula(self) -> Formula:
        cursor = self._cursor
        token = cursor.take()
        if token.kind != "reference":
            raise cursor.unexpected(token, "the variable to set, as in $total$ = 1 + 2")
        target = self._rename(self._with_path(token))
        reference = self._reference(token, target)
        self._lines.append(Line(Mention(reference, token.text, token.line, token.column)))
        if reference.name in SYSTEM_VARIABLES or reference.name.startswith("~"):
            cursor.note(token, f"{shown(token)} is read-only; write to a variable of your own")
        if not (optional := cursor.accept("?=")):
            cursor.expect("=", "= and a value")
        value = self._expression()
        if cursor.accept("AS"):
            return Formula(target, value, optional, self._type_name())
        guarded = families.may_lose_a_fraction(target, value, self._declared)
        return Formula(target, value.then(WHOLE) if guarded else value, optional)

    def _type_name(self) -> DataType:
        token = self._cursor.take()
        name = token.text + ("[]" if self._cursor.accept("[") and self._cursor.accept("]") else "")
        if name not in sugar.TYPE_NAMES:
            raise self._cursor.unexpected(token, f"one of {', '.join(sugar.TYPE_NAMES)}")
        return sugar.TYPE_NAMES[name]

    def _expression(self, least: int = JOIN) -> Chain:
        """All that is joined by operators which bind at least as tightly as `least`."""
        cursor = self._cursor
        self._depth += 1
        if self._depth > limits.FORMULA_NESTING:
            raise self._too_deep(cursor.peek())
        value, previous = self._operand(least), ""
        while True:
            token = cursor.peek()
            sign = "=" if token.text == "==" else token.text
            level = FALLBACK if sign == "??" else OPERATORS[sign][0] if sign in OPERATORS else -1
            if level < least:
                break
            if {previous, sign} == {"AND", "OR"}:
                cursor.note(token, "AND and OR stand side by side; add brackets to say which comes first")
            if level == COMPARISON and OPERATORS.get(previous, (-1,))[0] == COMPARISON:
                cursor.note(token, f"{sign} follows another comparison; join the two with AND")
            if sign == "??":
                choices = [value]
                while cursor.accept("??"):
                    choices.append(self._expression(FALLBACK + 1))
                value = sugar.coalesce(*choices)
            else:
                cursor.take()
                value = self._operate(token, sign, value, self._expression(level + 1))
            previous = sign
        self._depth -= 1
        return value

    def _operate(self, token: Token, sign: str, left: Chain, right: Chain) -> Chain:
        if sign == "+" and (first := text_in(left)) is not None and (second := text_in(right)) is not None:
            return Chain(Literal(first + second))
        call = families.operator_call(sign, left, right, self._types)
        if call.name == "PLUS" and families.adds_text_and_number(left, right, self._types):
            self._cursor.note(token, "+ has text on one side and a number on the other; use TO_DOUBLE() or TO_STRING()")
        return self._then(token, left, call)

    def _then(self, token: Token, value: Chain, call: Call) -> Chain:
        if len(value.calls) >= limits.FORMULA_STEPS:
            raise self._cursor.stop(token, _TOO_MANY)
        return value.then(call)

    def _operand(self, least: int) -> Chain:
        cursor = self._cursor
        if least <= NEGATION and cursor.accept("NOT"):
            return self._expression(NEGATION).then(Call(VALUE, "NOT"))
        if cursor.accept("-"):
            return sugar.negated(self._expression(SIGN))
        value = self._start()
        while (token := cursor.peek()).text in (".", "["):
            cursor.take()
            if token.text == "[":
                call = Call(VALUE, "AT", (self._expression(),))
                cursor.expect("]")
            elif cursor.peek().kind != "word":
                raise cursor.unexpected(cursor.peek(), "the name of a function or of a member")
            elif self._is_call(0):
                call = self._call(value)
                if call.name == "RESOLVE_TEMPLATE" and isinstance(value.start, Literal):
                    value = Chain(Literal(self._renamed(value.start.value)), value.calls)
            else:
                call = Call("jsonFunction", "GET_PROPERTY", (Chain(Literal(self._member())),))
            value = self._then(token, value, call)
        return value

    def _renamed(self, template: Any) -> Any:
        if isinstance(template, dict):
            return {key: self._renamed(item) for key, item in template.items()}
        if isinstance(template, list):
            return list(map(self._renamed, template))
        return NAME_IN_TEXT.sub(lambda name: self._rename(name[0]), template) if isinstance(template, str) else template

    def _is_call(self, ahead: int) -> bool:
        return self._cursor.peek(ahead + 1).text in ("(", ":")

    def _member(self) -> str:
        token = self._cursor.take()
        if token.text in _STEPS:
            remedy = f'write {token.text}(), or ["{token.text}"] for a member of that name'
            self._cursor.note(token, f"{token.text} is a function; {remedy}", f"{token.text}()")
        return token.text

    def _start(self) -> Chain:
        cursor = self._cursor
        token = cursor.peek()
        if token.kind == "word" and cursor.peek(1).text == "(":
            return Chain(self._call(None))
        cursor.take()
        if token.kind in ("reference", "element"):
            return self._read(token)
        if token.kind in ("text", "number"):
            return Chain(Literal(cursor.text(token) if token.kind == "text" else cursor.number(token)))
        if token.text in _CONSTANTS:
            return Chain(Literal(_CONSTANTS[token.text]))
        if token.text == "(":
            value = self._expression()
            cursor.expect(")")
            return value
        if token.text == "[":
            return sugar.array([self._expression() for _ in self._items("]")])
        if token.text == "{":
            return self._object()
        if token.kind != "word" or token.text in ("AND", "OR", "NOT", "AS"):
            raise cursor.unexpected(token, _VALUE)
        meant = nearest(token.text, [*_CONSTANTS, *(f"{name}()" for name in families.names_in(*families.STARTING))], 1)
        remedy = f"did you mean {meant}?" if meant else "write a variable as $name$, and put text in quotes"
        cursor.note(token, f"{shown(token)} is not a value; {remedy}", meant)
        return _NOTHING

    def _items(self, closing: str) -> Iterator[None]:
        """Yields where an item is to be read. A comma may follow the last."""
        while not self._cursor.accept(closing):
            yield
            if self._cursor.peek().text != closing:
                self._cursor.expect(",", f"a comma or {closing}")

    def _object(self) -> Chain:
        cursor = self._cursor
        members = {}
        for _ in self._items("}"):
            token = cursor.take()
            if token.kind not in ("text", "word"):
                raise cursor.unexpected(token, "the name of a member; for a computed one, use SET_PROPERTY")
            key = cursor.text(token) if token.kind == "text" else token.text
            if key in members:
                cursor.note(token, f"the object has {shown(token)} twice; remove one")
            cursor.expect(":", "a colon and a value")
            members[key] = self._expression()
        return sugar.object_of(members)

    def _with_path(self, token: Token) -> str:
        """A reference, with the members and positions that follow it taken inside."""
        cursor, path = self._cursor, [token.text.removesuffix("$")]
        while True:
            first, second, third = (cursor.peek(ahead) for ahead in range(3))
            if first.text == "." and second.kind == "word" and not self._is_call(1):
                cursor.take()
                path.append(f".{self._member()}")
            elif first.text == "[" and re.fullmatch("[0-9]{1,9}", second.text) and third.text == "]":
                path += [cursor.take().text for _ in range(3)]
            else:
                return "".join(path) + ("$" if token.kind == "reference" else "")

    def _reference(self, token: Token, text: str) -> Reference:
        if not (reference := parse_reference(text)).name:
            self._cursor.note(token, f"{shown(token)} names no variable; write one as in $order.id$")
        return reference

    def _read(self, token: Token) -> Chain:
        if self._cursor.peek().text == "->":
            raise self._cursor.stop(token, "a lambda can only be the argument of a function such as FOR_EACH or FILTER")
        text = self._with_path(token)
        if not (name := parse_reference(text).name).startswith("~"):
            text = self._rename(text)
            self._lines[-1].reads.append(Mention(self._reference(token, text), token.text, token.line, token.column))
        elif name not in self._elements:
            meant = nearest(name, self._elements, 0)
            remedy = f"did you mean {meant}?" if meant else f"name it first, as in FOR_EACH({name} -> {name}.id)"
            self._cursor.note(token, f"{shown(token)} is not the element of a lambda around it; {remedy}", meant)
        return Chain(Read(sugar.tidy_reference(text)))

    def _call(self, receiver: Chain | None) -> Call:
        cursor = self._cursor
        token, prefix = cursor.take(), None
        if cursor.accept(":"):
            prefix, token = token, cursor.take()
            if token.kind != "word":
                raise cursor.unexpected(token, "the name of a function")
        cursor.expect("(")
        family = self._family(token, prefix, receiver)
        arguments = tuple(self._argument(families.element_type(family or VALUE)) for _ in self._items(")"))
        if not family:
            return WHOLE
        if prefix or receiver is None:
            call = Call(family, str(families.exact_name(family, token.text)), arguments)
        else:
            call = families.call_for(family, token.text, arguments, self._types)
        try:
            constants = [literal.value if (literal := literal_in(item)) else None for item in arguments]
            lambdas = [isinstance(item, Lambda) for item in arguments]
            check_arguments(token.text, families.function_of(call), lambdas, constants, "as in ~x -> ~x.id")
        except InvalidError as error:
            cursor.note(token, error.message)
        return call

    def _family(self, token: Token, prefix: Token | None, receiver: Chain | None) -> str | None:
        name, among = token.text, families.STARTING if receiver is None else families.CHAINED
        if prefix:
            by_name = {families.short(family): family for family in among}
            if prefix.text not in by_name:
                meant = nearest(prefix.text, by_name, 0)
                self._cursor.note(prefix, f"{shown(prefix)} is not a family of functions; did you mean {meant}?", meant)
                return None
            among = (by_name[prefix.text],)
        elif receiver and (family := families.family_for(name, families.type_of_chain(receiver, self._types))):
            return family
        if family := next((family for family in among if families.exact_name(family, name)), None):
            return family
        self._note_unknown(token, families.names_in(*among), f" of the family {prefix.text}" if prefix else "")
        return None

    def _note_unknown(self, token: Token, names: list[str], where: str) -> None:
        upper = _MEANT.get(token.text.upper(), token.text.upper())
        if upper in names or where or upper not in families.names_in(*families.CHAINED, *families.STARTING):
            meant = nearest(upper, names, 0.6)
            remedy = f"did you mean {meant}?" if meant else "the manual's page on formulas lists them"
            self._cursor.note(token, f"{shown(token)} is not a function{where}; {remedy}", meant)
        elif upper in _STEPS:
            self._cursor.note(token, f"{token.text} needs a value to work on; write $name$.{upper}(...)")
        else:
            self._cursor.note(token, f"{token.text} starts an expression; write {upper}(...) with nothing before it")

    def _argument(self, element: DataType) -> Chain | Lambda:
        cursor = self._cursor
        if cursor.peek().kind == "word" and (cursor.peek(1).text + cursor.peek(2).text).startswith(("->", "=>")):
            name = shown(cursor.peek())
            raise cursor.stop(cursor.peek(), f"write a lambda as ~{name} -> ~{name}.id")
        if cursor.peek(1).text != "->":
            return self._expression()
        token = cursor.take()
        reference = parse_reference(token.text)
        if token.kind not in ("element", "reference") or not reference.name.startswith("~") or reference.path:
            raise cursor.unexpected(token, "the name of the element, as in ~x -> ~x.id")
        cursor.take()
        outer, self._elements = self._elements, self._elements | {reference.name: element}
        body = self._expression()
        self._elements = outer
        return Lambda(reference.name, body)
