"""From formulas to text. A shorthand is used only where the parser would read it as the very same call."""

import json
import re
from collections import ChainMap
from dataclasses import replace
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.formulas import families, sugar
from headrace.expressions.formulas.families import ATOM, COMPARISON, FALLBACK, JOIN, NEGATION, OPERATORS, SIGN, SUM
from headrace.expressions.formulas.layout import Break, Group, Text, bracketed, render, width_of
from headrace.expressions.formulas.parser import Rename, parse
from headrace.expressions.formulas.slips import NAME_IN_TEXT
from headrace.expressions.formulas.tree import Call, Chain, Formula, Lambda, Literal, Read, Types, literal_in, text_in
from headrace.expressions.mapping.catalogue import VALUE
from headrace.expressions.values import is_number, json_text

_TYPE_NAMES = {kind: name for name, kind in sugar.TYPE_NAMES.items()}
_SIGNS = {name: sign for sign, (_, name) in OPERATORS.items()} | {
    "CONCAT": "+",
    "GREATER_THAN_EQUALS": ">=",
    "LESS_THAN_EQUALS": "<=",
}
_PLAIN_ELEMENT = re.compile(r"~\w*(\.(?![A-Z]{2})[^\W\d]\w*|\[[0-9]{1,9}\])*")
_LITERAL_NESTING = 20
_LONG_TEXT = 80

# A text, and how tightly its outermost operator binds.
Printed = tuple[Text, int]


def print_formulas(formulas: list[Formula], types: Types, rename: Rename) -> str:
    text = "\n".join(render(_Printer(types, rename).formula(formula)) for formula in formulas)
    if faults := parse(text, types, str)[2]:
        raise InvalidError(f"the mapping cannot be written as formulas: {faults[0].message}")
    return text


class _Printer:
    def __init__(self, types: Types, rename: Rename) -> None:
        self._types = types
        self._rename = rename

    def formula(self, formula: Formula) -> Text:
        value, conversion = formula.value, formula.conversion
        if not conversion and families.may_lose_a_fraction(formula.target, value, self._types):
            unguarded = replace(value, calls=value.calls[:-1])
            guarded = value.calls[-1:] == (families.WHOLE,)
            if guarded and families.may_lose_a_fraction(formula.target, unguarded, self._types):
                value = unguarded
            else:
                conversion = families.declared_type(formula.target, self._types)
        head = f"{self._rename(formula.target)} {'?=' if formula.optional else '='} "
        return Group(head, self._chain(value)[0], f" AS {_TYPE_NAMES[conversion]}" if conversion else "")

    def _within(self, value: Chain, least: int) -> Text:
        return _at_least(self._chain(value), least)

    def _chain(self, value: Chain) -> Printed:
        (text, level), taken = self._start(value)
        # What has been joined at one level is kept apart, so that a long run is one group and is broken evenly.
        run: list[Text] = []
        # The type of what a call is applied to follows from the one step before it.
        lefts = [Chain(value.start), *(Chain(value.start, (call,)) for call in value.calls)]
        steps = [(left, call, self._sign(left, call)) for left, call in zip(lefts, value.calls, strict=False)][taken:]
        mixes = any(call.name == "CONCAT" and not sign for _, call, sign in steps)
        sign = ""
        for left, call, possible in steps:
            previous, sign = sign, "" if mixes and call.name == "CONCAT" else possible
            wanted = NEGATION if sign == "NOT" else OPERATORS[sign][0] if sign else ATOM
            apart = wanted == level == COMPARISON or (wanted == level == JOIN and sign != previous)
            if wanted != level or apart or sign == "NOT":
                text, run = _at_least((_joined(text, run, level), level), wanted + apart), []
            level = wanted
            if sign == "NOT":
                text = Group("NOT ", text)
            elif sign:
                run.append(Group(f"{sign} ", self._within(sugar.chains(call.arguments)[0], level + 1)))
            else:
                run.append(self._step(left, call))
        return _joined(text, run, level), level

    def _sign(self, left: Chain, call: Call) -> str:
        if call == Call(VALUE, "NOT"):
            return "NOT"
        if call.name not in _SIGNS:
            return ""
        sign, right = _SIGNS[call.name], sugar.chains(call.arguments)[0]
        if sign == "+" and text_in(left) is not None and text_in(right) is not None:
            return ""
        if call.name == "PLUS" and families.adds_text_and_number(left, right, self._types):
            return ""
        meant = families.operator_call(sign, left, right, self._types)
        return sign if (meant.family, meant.name) == (call.family, call.name) else ""

    def _step(self, receiver: Chain, call: Call) -> Text:
        if call.name == "AT" and not literal_in(call.arguments[0]):
            return Group("[", self._within(sugar.chains(call.arguments)[0], JOIN), "]")
        name = "FILTER" if call.name == "FILTER_ELEMENTS" else call.name
        family = families.family_for(name, families.type_of_chain(receiver, self._types))
        meant = families.call_for(str(family), name, call.arguments, self._types)
        is_plain = (meant.family, meant.name) == (call.family, call.name)
        return self._call(f".{name}" if is_plain else f".{families.short(call.family)}:{name}", call)

    def _call(self, name: str, call: Call) -> Text:
        arguments = [self._argument(argument, call) for argument in call.arguments]
        if len(arguments) == 1:
            return Group(f"{name}(", arguments[0], ")")
        return bracketed(f"{name}(", arguments, ")")

    def _argument(self, argument: Chain | Lambda, call: Call) -> Text:
        if isinstance(argument, Chain):
            return self._chain(argument)[0]
        types = ChainMap({argument.element: families.element_type(call.family)}, self._types)  # type: ignore[arg-type]
        return Group(_element(argument.element), " -> ", _Printer(types, self._rename)._chain(argument.body)[0])

    def _start(self, value: Chain) -> tuple[Printed, int]:
        """Also how many of the calls it takes in."""
        match value.start:
            case Read(text):
                return (_element(text) if text.lstrip("$").startswith("~") else self._rename(text), ATOM), 0
            case Call(name="COALESCE", arguments=choices):
                first, *rest = (self._within(choice, FALLBACK + 1) for choice in sugar.chains(choices))
                return (_joined(first, [Group("?? ", choice) for choice in rest], FALLBACK), FALLBACK), 0
            case Call() as call:
                return (self._call(call.name, call), ATOM), 0
            case Literal(constant) if not _is_shallow(constant, _LITERAL_NESTING):
                return (f"{_quoted(json_text(constant))}.TO_JSON()", ATOM), 0
            case Literal(list() as constant):
                items, taken = sugar.items_in(constant, value.calls)
                return (bracketed("[", [self._chain(item)[0] for item in items], "]"), ATOM), taken
            case Literal(dict() as constant):
                members, taken = sugar.members_in(constant, value.calls)
                pairs: list[Text] = [Group(_quoted(key), ": ", self._chain(item)[0]) for key, item in members.items()]
                return (bracketed("{", pairs, "}"), ATOM), taken
            case Literal(constant):
                return _scalar(constant), 0


def _at_least(printed: Printed, least: int) -> Text:
    text, level = printed
    return text if level >= least else Group("(", text, ")")


def _joined(first: Text, rest: list[Text], level: int) -> Text:
    if not rest:
        return first
    if level == ATOM and len(rest) == 1:
        return Group(first, *rest)
    gap = Break("" if level == ATOM else " ")
    parts = [part for item in rest for part in (gap, item)]
    # After a bracket that closes a long literal, the steps are broken only if they are long themselves.
    return Group(first, Group(*parts)) if level == ATOM and width_of(first) > _LONG_TEXT else Group(first, *parts)


def _scalar(value: Any) -> Printed:
    if not isinstance(value, str):
        text = json.dumps(value)
        return text, SIGN if is_number(value) and text.startswith("-") else ATOM
    lines = re.findall(r"[^\n]*\n+|[^\n]+", value)
    if len(value) <= _LONG_TEXT or len(lines) == 1:
        return _quoted(value), ATOM
    # In brackets, since only two literals side by side are joined before the run.
    return Group("(", _joined(_quoted(lines[0]), [f"+ {_quoted(line)}" for line in lines[1:]], SUM), ")"), ATOM


def _quoted(text: str) -> str:
    if text.isprintable() and (NAME_IN_TEXT.search(text) or (('"' in text or "\\" in text) and "'" not in text)):
        return "'" + text.replace("'", "''") + "'"
    # What is invisible is escaped, which also keeps the text fit for a block in YAML.
    quoted = json.dumps(text, ensure_ascii=False)
    return quoted if quoted.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)


def _element(text: str) -> str:
    return text if text.startswith("$") or _PLAIN_ELEMENT.fullmatch(text) else f"${text}$"


def _is_shallow(value: Any, levels: int) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return items is None or (levels > 0 and all(_is_shallow(item, levels - 1) for item in items))
