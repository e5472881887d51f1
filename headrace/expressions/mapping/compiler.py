"""From a FieldMappingConfig to a Mapping. A part with a fault is noted and left out, and the rest is still read."""

import re
from itertools import zip_longest
from typing import Any

from headrace.errors import DocumentError, InvalidError, shorten
from headrace.expressions.mapping import nodes
from headrace.expressions.mapping.catalogue import BASE, START, find_function
from headrace.expressions.mapping.expressions import Binding, Call, Expression, Lambda
from headrace.expressions.mapping.function import Function, per_element
from headrace.expressions.mapping.rows import Mapping, Row
from headrace.expressions.mapping.strings import STRING_FUNCTIONS, looks_like_a_pattern
from headrace.expressions.references import SYSTEM_VARIABLES, Reference, names_in
from headrace.expressions.values import DataType, quote

_FIELD = ("fieldType", "referenceKey", "cardinality", "defaultValue", "protoDefPath")
_STARTS = ("referenceValue", "literalValue", "baseFunction")
_NOTHING = Expression(lambda _: None, (), "the input")


def compile_mapping(config: Any) -> Mapping:
    """Compile a decoded FieldMappingConfig, or raise a DocumentError that holds every problem."""
    compiler = _Compiler()
    rows = compiler.rows(config)
    problems = compiler.findings.problems
    if any(problem.severity != "warning" for problem in problems):
        raise DocumentError(problems)
    reads = None if compiler.reads_any else tuple(dict.fromkeys(compiler.reads))
    return Mapping(tuple(rows), reads, tuple(dict.fromkeys(row.output.name for row in rows)), problems)


def check_arguments(name: str, function: Function, lambdas: list[bool], constants: list[Any], how: str) -> None:
    """Each list has an item for each argument. `how` says how a lambda is written."""
    if not function.takes(len(lambdas)):
        most = len(function.parameters)
        wanted = f"{most - function.optional} to {most}" if function.optional else str(most)
        wanted = f"at least {wanted}" if function.repeats else wanted
        if counts := function.counts:
            wanted = f"{counts[0]}, {counts[1]} or more"
        raise InvalidError(
            f"{name} takes {wanted} parameter{'' if wanted.split()[-1] == '1' else 's'}, but has {len(lambdas)}"
        )
    for parameter, is_lambda in zip_longest(function.parameters[: len(lambdas)], lambdas):
        if parameter is per_element and not is_lambda:
            raise InvalidError(f"{name} takes a lambda: {how}")
        if parameter is not per_element and is_lambda:
            raise InvalidError(f"{name} takes a value, not a lambda; give the expression itself")
    if function.check:
        function.check(*constants)


class _Compiler:
    def __init__(self) -> None:
        self.findings = nodes.Findings()
        self.reads: list[str] = []
        self.reads_any = False

    def rows(self, config: Any) -> list[Row]:
        rows = []
        with self.findings.noting():
            config = {} if config is None else nodes.plain_json(config)
            members = self.findings.members(config, "the mapping", "mappedFields")
            for number, node in enumerate(nodes.read_list(members, "mappedFields"), 1):
                self.findings.field = f"row {number}"
                with self.findings.noting():
                    rows.append(self._row(node))
        return rows

    def _row(self, node: Any) -> Row:
        row = self.findings.members(node, "a row", "inputField", "outputField")
        expression, default, optional, input_type = _NOTHING, None, False, None
        with self.findings.noting():
            field = self.findings.members(row.get("inputField"), "inputField", "transformExpression", *_FIELD)
            input_type = self._type(field)
            with self.findings.noting():
                optional = nodes.is_optional(field)
            with self.findings.noting():
                default = nodes.read_literal(field.get("defaultValue"))
            expression = self._input(field)
        field = self.findings.members(row.get("outputField"), "outputField", *_FIELD)
        output_type = self._type(field)
        output = self._output(field.get("referenceKey"))
        label = f"{self.findings.field} ({shorten(field['referenceKey'], 200)})"
        # Google's editor marks every output so. A function's result or a missing member that is null still fails.
        copied = expression.variable if field.get("cardinality") == "OPTIONAL" else ""
        return Row(label, expression, default, optional, input_type, output, output_type, copied)

    def _type(self, field: dict[str, Any]) -> DataType | None:
        with self.findings.noting():
            return nodes.read_type(field)
        return None

    def _output(self, text: Any) -> Reference:
        output = nodes.read_reference(text, "outputField's referenceKey")
        if output.name in SYSTEM_VARIABLES or output.name.startswith("~"):
            raise InvalidError(f"{quote(text)} is read-only; write to a variable of your own")
        if output.path:
            self.reads.append(output.name)
        return output

    def _input(self, field: dict[str, Any]) -> Expression:
        if "transformExpression" in field:
            return self._expression(field["transformExpression"], None)
        if "referenceKey" in field:
            return self._reference(field["referenceKey"], None)
        if "defaultValue" in field:
            return _NOTHING
        raise InvalidError("inputField is empty; give it a transformExpression or a referenceKey")

    def _expression(self, node: Any, scope: Binding | None) -> Expression:
        """`scope` belongs to the innermost lambda around the expression."""
        start, label = _NOTHING, _NOTHING.label
        calls: list[Call] = []
        with self.findings.noting():
            members = self.findings.members(node, "an expression", "initialValue", "transformationFunctions")
            with self.findings.noting():
                start = self._start(members.get("initialValue"), scope)
                label = start.label
            for step in nodes.read_list(members, "transformationFunctions"):
                with self.findings.noting():
                    calls += self._calls(step, label, scope)
                    label = _result_label(calls[-1])
        for position, call in enumerate(calls):
            if call.name == "RESOLVE_TEMPLATE" and position == 0 and start.literal is not None:
                self.reads += names_in(start.literal)
            elif call.name == "RESOLVE_TEMPLATE":
                self.reads_any = True
        return Expression(start.start, tuple(calls), label) if calls else start

    def _start(self, node: Any, scope: Binding | None) -> Expression:
        members = self.findings.members(node, "initialValue", *_STARTS)
        if len(members) != 1:
            raise InvalidError(f"initialValue must have exactly one of {', '.join(_STARTS)}, but is {quote(node)}")
        if "referenceValue" in members:
            return self._reference(members["referenceValue"], scope)
        if "baseFunction" in members:
            call = self._calls(members["baseFunction"], "", scope)[0]
            return Expression(lambda context: call.apply(None, context), (), _result_label(call))
        value = nodes.read_literal(members["literalValue"])
        return Expression(lambda _: value, (), "the literal", value)

    def _reference(self, text: Any, scope: Binding | None) -> Expression:
        reference = nodes.read_reference(text, "a reference")
        label = shorten(text, 200)
        if not reference.name.startswith("~"):
            self.reads.append(reference.name)
            whole = "" if reference.path else reference.name
            return Expression(lambda context: reference.read(context.variables), (), label, variable=whole)
        if scope is None:
            raise InvalidError(f"{quote(text)} is an element, so it can only be used inside FOR_EACH or a filter")
        scope.used.append(reference.name)
        return Expression(lambda context: reference.read(context.elements), (), label)

    def _calls(self, node: Any, receiver: str, scope: Binding | None) -> list[Call]:
        """One call, or one for each argument of a function that repeats. A base function has no `receiver`."""
        members = self.findings.members(node, "a function", "functionType", "parameters")
        family, name = self._function_name(members.get("functionType"))
        parameters = nodes.read_list(members, "parameters")
        arguments = tuple(self._argument(parameter, name, scope) for parameter in parameters)
        function = find_function(family, name)
        if receiver and family in (BASE, START):
            raise InvalidError(f"{name} starts an expression; make it the baseFunction of an initialValue")
        if not receiver and family not in (BASE, START):
            raise InvalidError(f"{name} needs a value to work on; move it to transformationFunctions")
        if function.repeats and arguments:
            calls = [Call(name, function, (argument,), receiver) for argument in arguments]
        else:
            calls = [Call(name, function, arguments, receiver)]
        for call in calls:
            self._check(call)
        if function.variable:
            self.reads.append(function.variable)
        return calls

    def _function_name(self, node: Any) -> tuple[str, str]:
        if isinstance(node, dict) and len(node) == 1:
            ((family, inner),) = node.items()
            name = self.findings.members(inner, quote(family), "functionName").get("functionName")
            if isinstance(name, str):
                return nodes.camel_case(family), name
        raise InvalidError(f'functionType must be like {{"intFunction": {{"functionName": "ADD"}}}}, not {quote(node)}')

    def _check(self, call: Call) -> None:
        lambdas = [isinstance(argument, Lambda) for argument in call.arguments]
        constants = [argument.literal if isinstance(argument, Expression) else None for argument in call.arguments]
        check_arguments(
            call.name, call.function, lambdas, constants, "put the expression in a literalValue's protoValue"
        )
        if call.function is STRING_FUNCTIONS["REPLACE_ALL"] and looks_like_a_pattern(search := constants[0]):
            self.findings.warn(f"REPLACE_ALL looks for the exact text {quote(search)}, not a regular expression")

    def _argument(self, node: Any, function: str, scope: Binding | None) -> Expression | Lambda:
        if (body := nodes.lambda_body(node)) is None:
            return self._expression(node, scope)
        element = body.get("element") or ""
        if element and not (isinstance(element, str) and re.fullmatch(r"~[^.\[$\s]*", element)):
            raise InvalidError(f"a lambda's element must be a name such as ~x, not {quote(element)}")
        binding = Binding(given=element)
        expression = self._expression(body | {"element": None} if element else body, binding)
        if scope:
            scope.inner.append(binding)
        else:
            for name in dict.fromkeys(binding.bind(())):
                self.findings.refuse(f"{quote(name)} is not the element of a lambda around it; use one name for each")
        return Lambda(expression, binding, function)


def _result_label(call: Call) -> str:
    match call.arguments:
        case (Expression(literal=literal),) if literal is not None:
            return f"the result of {call.name}({quote(literal)})"
    return f"the result of {call.name}"
