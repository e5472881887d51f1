"""From a FieldMappingConfig that compiles to formulas, leaving out all that has no effect."""

from contextlib import suppress
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.formulas import families, sugar
from headrace.expressions.formulas.families import JSON, STRING
from headrace.expressions.formulas.to_rows import is_whole_variable
from headrace.expressions.formulas.tree import Call, Chain, Formula, Lambda, Literal, Read, Types, literal_in
from headrace.expressions.mapping import nodes
from headrace.expressions.mapping.expressions import Binding
from headrace.expressions.mapping.function import structure
from headrace.expressions.references import parse_reference
from headrace.expressions.values import DataType, parse_json

_NULL = Chain(Literal(None))


def read_rows(config: Any, types: Types) -> list[Formula]:
    rows = _members(nodes.plain_json(config or {})).get("mappedFields", [])
    return [_formula(_members(row), types) for row in rows]


def _members(node: dict[str, Any]) -> dict[str, Any]:
    return {nodes.camel_case(key): item for key, item in node.items() if item is not None}


def _formula(row: dict[str, Any], types: Types) -> Formula:
    source, output = _members(row["inputField"]), _members(row["outputField"])
    value = _NULL
    if "transformExpression" in source:
        value = _Reader().chain(source["transformExpression"], None)
    elif "referenceKey" in source:
        value = Chain(Read(sugar.tidy_reference(source["referenceKey"])))
    optional = nodes.is_optional(source)
    if (default := nodes.read_literal(source.get("defaultValue"))) is not None:
        value = sugar.coalesce(value, Chain(Literal(default)))
    elif is_whole_variable(value) and isinstance(value.start, Read):
        if optional and parse_reference(value.start.text).name not in types:
            value = sugar.coalesce(value, _NULL)  # Unlike a plain copy, this takes a variable that does not exist.
        optional = optional or output.get("cardinality") == "OPTIONAL"
    if (choices := sugar.choices_in(value)) and (last := literal_in(choices[-1])) and last.value is not None:
        optional = False
    target = sugar.tidy_reference(output["referenceKey"])
    conversion = nodes.read_type(output)
    if conversion is JSON and nodes.read_type(source) is JSON:
        conversion = None
    return Formula(target, value, optional, conversion if _has_effect(conversion, target, value, types) else None)


def _has_effect(conversion: DataType | None, target: str, value: Chain, types: Types) -> bool:
    kind = families.type_of_chain(value, types)
    if conversion is not JSON:
        return conversion not in (kind, families.declared_type(target, types))
    if literal := literal_in(value):
        return structure(literal.value) is not literal.value
    return kind in (STRING, JSON)


class _Reader:
    """Reads an expression. An outermost lambda is read twice, since its names are known only at its end."""

    def __init__(self) -> None:
        self._bindings: dict[int, Binding] = {}

    def chain(self, node: Any, scope: Binding | None) -> Chain:
        members = _members(node)
        start = self._start(_members(members["initialValue"]), scope)
        calls = tuple(self._call(step, scope) for step in members.get("transformationFunctions", []))
        parses = calls[:1] == (Call(families.FAMILY_OF[STRING], "TO_JSON"),)
        if parses and isinstance(start, Literal) and isinstance(start.value, str):
            with suppress(InvalidError):
                if isinstance(parsed := parse_json(start.value), dict | list | None):
                    return Chain(Literal(parsed), calls[1:])
        return Chain(start, calls)

    def _start(self, members: dict[str, Any], scope: Binding | None) -> Literal | Read | Call:
        if "baseFunction" in members:
            return self._call(members["baseFunction"], scope)
        if "literalValue" in members:
            return Literal(nodes.read_literal(members["literalValue"]))
        if scope and (name := parse_reference(members["referenceValue"]).name).startswith("~"):
            scope.used.append(name)
        return Read(sugar.tidy_reference(members["referenceValue"]))

    def _call(self, node: Any, scope: Binding | None) -> Call:
        members = _members(node)
        ((key, inner),) = members["functionType"].items()
        family = nodes.camel_case(key)
        arguments = tuple(self._argument(parameter, scope) for parameter in members.get("parameters", []))
        return Call(family, str(families.exact_name(family, _members(inner)["functionName"])), arguments)

    def _argument(self, node: Any, scope: Binding | None) -> Chain | Lambda:
        if (body := nodes.lambda_body(node)) is None:
            return self.chain(node, scope)
        if binding := self._bindings.get(id(node)):
            return Lambda(binding.name, self.chain(body, Binding()))
        binding = self._bindings[id(node)] = Binding(given=body.get("element") or "")
        first_reading = Lambda("", self.chain(body, binding))
        if scope:
            scope.inner.append(binding)
            return first_reading
        binding.bind(())
        return self._argument(node, scope)
