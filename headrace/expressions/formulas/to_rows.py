"""From formulas to a FieldMappingConfig."""

from typing import Any

from headrace.expressions.formulas import families, sugar
from headrace.expressions.formulas.families import FAMILY_OF, JSON, STRING
from headrace.expressions.formulas.tree import Call, Chain, Formula, Lambda, Literal, Read, Types, literal_in
from headrace.expressions.mapping.expressions import Binding
from headrace.expressions.references import parse_reference
from headrace.expressions.typed import wrap
from headrace.expressions.values import json_text

_PROTO = "type.googleapis.com/enterprise.crm.eventbus.proto."


def write_rows(formulas: list[Formula], types: Types | None) -> dict[str, Any]:
    """With `types`, as Google's editor would write them. Without, with only what has an effect."""
    writer = _Writer(types)
    return {**writer.tag("FieldMappingConfig"), "mappedFields": [writer.row(formula) for formula in formulas]}


def is_whole_variable(value: Chain) -> bool:
    return isinstance(value.start, Read) and not value.calls and not parse_reference(value.start.text).path


class _Writer:
    def __init__(self, types: Types | None) -> None:
        self._types = types

    def tag(self, name: str) -> dict[str, str]:
        return {} if self._types is None else {"@type": _PROTO + name}

    def row(self, formula: Formula) -> dict[str, Any]:
        value = formula.value
        source: dict[str, Any] = {}
        target: dict[str, Any] = {"referenceKey": sugar.tidy_reference(formula.target)}
        choices = sugar.choices_in(value)
        default = literal_in(choices[1]) if len(choices) == 2 else None
        if default and default.value is not None:
            value, source["defaultValue"] = choices[0], wrap(default.value, families.literal_type(default.value))
        elif formula.optional and is_whole_variable(value):
            target["cardinality"] = "OPTIONAL"
        elif formula.optional:
            value, source["cardinality"] = choices[0] if default else value, "OPTIONAL"
        source["transformExpression"] = self._expression(value, None)
        if formula.conversion:
            target["fieldType"] = formula.conversion.value
        if self._types is not None:
            kind = families.type_of_chain(value, self._types)
            # A member keeps the type of its value. Google's editor takes that from the variable's schema.
            is_member = parse_reference(formula.target).path and "defaultValue" not in source
            wanted = formula.conversion or (kind if is_member else families.declared_type(formula.target, self._types))
            parses = formula.conversion is JSON
            given = (STRING if kind is JSON else kind) if parses else (JSON if wanted is JSON else kind)
            source["fieldType"] = given.value
            target["fieldType"] = wanted.value
            if not is_whole_variable(value):
                target["cardinality"] = "OPTIONAL"
        return {"inputField": source, "outputField": target}

    def _expression(self, value: Chain, named: bool | None) -> dict[str, Any]:
        """`named` says whether the lambdas around it name their elements. It is None outside of any."""
        calls = value.calls
        match value.start:
            case Read(text):
                start: dict[str, Any] = {"referenceValue": text}
            case Call() as call:
                start = {"baseFunction": self._call(call, named)}
            case Literal(constant):
                kind = families.literal_type(constant)
                if kind.element and calls and calls[0].family == FAMILY_OF[JSON]:
                    kind = JSON
                start = {"literalValue": wrap(constant, kind)}
                if kind is JSON and self._types is not None and not isinstance(constant, int):
                    # Google has no literal for JSON.
                    start = {"literalValue": wrap(json_text(constant))}
                    calls = (Call(FAMILY_OF[STRING], "TO_JSON"), *calls)
        steps = [self._call(call, named) for call in calls]
        return {"initialValue": start, **({"transformationFunctions": steps} if steps else {})}

    def _call(self, call: Call, named: bool | None) -> dict[str, Any]:
        node: dict[str, Any] = {"functionType": {call.family: {"functionName": call.name}}}
        if call.arguments:
            node["parameters"] = [self._argument(argument, named) for argument in call.arguments]
        return node

    def _argument(self, argument: Chain | Lambda, named: bool | None) -> dict[str, Any]:
        if isinstance(argument, Chain):
            return self._expression(argument, named)
        named = not _is_inferred(argument) if named is None else named
        body = {**self.tag("TransformExpression"), **self._expression(argument.body, named)}
        return {
            "initialValue": {"literalValue": {"protoValue": body | ({"element": argument.element} if named else {})}}
        }


def _is_inferred(outermost: Lambda) -> bool:
    """Whether the names in use show which element each lambda has. Google's rows have no place to say it."""
    bindings: list[tuple[Lambda, Binding]] = []

    def visit(node: Chain | Lambda, scope: Binding) -> None:
        if isinstance(node, Lambda):
            scope.inner.append(binding := Binding())
            bindings.append((node, binding))
            visit(node.body, binding)
            return
        if isinstance(node.start, Read) and (name := parse_reference(node.start.text).name).startswith("~"):
            scope.used.append(name)
        for call in (node.start, *node.calls):
            for argument in call.arguments if isinstance(call, Call) else ():
                visit(argument, scope)

    visit(outermost, Binding())
    unknown = bindings[0][1].bind(())
    return not unknown and all(
        binding.name == node.element
        or (binding.name == "~" and not binding.uses(node.element) and not binding.uses("~"))
        for node, binding in bindings
    )
