import math
from datetime import date

import pytest

from headrace.errors import DocumentError
from headrace.expressions.mapping import compile_mapping
from tests.unit.test_mapping import call, chain, compiled, each, result, row, run


def problems(*rows):
    with pytest.raises(DocumentError) as caught:
        compiled(*rows)
    return caught.value.problems


def literal(value):
    return {"initialValue": {"literalValue": value}}


@pytest.mark.parametrize("config", [None, {}, {"@type": "FieldMappingConfig"}, {"mappedFields": []}])
def test_a_mapping_may_be_empty(config):
    mapping = compile_mapping(config)
    assert (mapping.reads, mapping.writes, mapping.warnings) == ((), (), [])


def test_reads_and_writes():
    mapping = compiled(
        row("a", chain("$z.list$", call("json.FOR_EACH", each("~x", call("string.CONCAT", "$y$"))))),
        row("b.id", chain(call("base.GET_EXECUTION_ID"))),
        row("a", chain("Dear $t.name$", call("string.RESOLVE_TEMPLATE"))),
        row("c", chain("a literal $never$")),
    )
    assert mapping.reads == ("z", "y", "`ExecutionId`", "b", "t")
    assert mapping.writes == ("a", "b", "c")


@pytest.mark.parametrize(
    "template",
    [
        chain("$text$", call("string.RESOLVE_TEMPLATE")),
        chain("$a", call("string.CONCAT", "$"), call("json.RESOLVE_TEMPLATE")),
    ],
)
def test_a_computed_template_may_read_anything(template):
    assert compiled(row("out", template)).reads is None


def test_snake_case_keys_are_read_and_those_of_literals_are_kept():
    step = {
        "function_type": {"json_function": {"function_name": "SET_PROPERTY"}},
        "parameters": [{"initial_value": {"literal_value": {"int_value": "3"}}}, literal("new_key")],
    }
    expression = {"initial_value": {"literal_value": {"old_key": 1}}, "transformation_functions": [step]}
    rows = [
        {"input_field": {"transform_expression": expression}, "output_field": {"reference_key": "$a$"}},
        {"input_field": {"reference_key": "$a.new_key$"}, "output_field": {"reference_key": "$b$"}},
    ]
    variables = {}
    compile_mapping({"mapped_fields": rows}).run(variables, variables.__setitem__, math.inf)
    assert variables == {"a": {"old_key": 1, "new_key": 3}, "b": 3}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"intArray": {"intValues": ["1", "9007199254740993"]}}, [1, 2**53 + 1]),
        ({"stringArray": {}}, []),
        ({"stringValue": ""}, ""),
        (False, False),
        (date(2030, 1, 2), "2030-01-02"),
    ],
)
def test_literal(given, expected):
    assert result(literal(given)) == expected


def test_a_default_alone_is_a_constant():
    assert run({"inputField": {"defaultValue": 3}, "outputField": {"referenceKey": "$a$"}}) == {"a": 3}


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (row("a", chain("x", call("string.TO_UPPER"))), 'no function "TO_UPPER"; did you mean TO_UPPERCASE?'),
        (row("a", chain("x", call("string.ROUND"))), "it belongs to doubleFunction"),
        (row("a", chain(True, call("boolean.UNSPECIFIED"))), "use one of NOT, AND"),
        (row("a", chain("x", call("strng.LENGTH"))), "did you mean stringFunction?"),
        (row("a", chain("x", call("string.SUBSTRING", 1))), "SUBSTRING takes 2 parameters, but has 1"),
        (row("a", chain([], call("intArray.APPEND_ALL"))), "takes at least 1 parameter, but has 0"),
        (row("a", chain([], call("json.FOR_EACH", 1))), "FOR_EACH takes a lambda"),
        (row("a", chain([], call("json.MERGE", each("~x")))), "MERGE takes a value, not a lambda"),
        (row("a", each("~x")), "a lambda can only be"),
        (row("a", chain("~x")), '"~x" is an element'),
        (row("a", chain([], call("json.FOR_EACH", each("~x", call("int.ADD", "~y"))))), '"~y" is not the element'),
        (row("a", chain(1, call("base.GET_UUID"))), "GET_UUID starts an expression"),
        (row("a", chain(call("string.LENGTH"))), "LENGTH needs a value"),
        (row("a", chain(1, {"functionType": "ADD"})), 'not "ADD"'),
        (row("a", literal({"intValue": "1.5"})), '"1.5" does not fit in intValue'),
        (row("a", {"initialValue": {}}), "exactly one of referenceValue"),
        (row("a", chain(1) | {"transformationFunctions": 3}), "must be a list, not 3"),
        (row("a", chain(1), "NUMBER"), '"NUMBER" is not a fieldType'),
        (row("a", chain(1), cardinality="MAYBE"), '"MAYBE" is not a cardinality'),
        (row("a", None), "inputField is empty"),
        (row("", chain(1)), "must name a variable"),
        (row("`ExecutionId`", chain(1)), "read-only"),
        ("a = 1", 'a row must be an object with inputField or outputField, not "a = 1"'),
    ],
)
def test_invalid(faulty, message):
    (problem,) = problems(row("fine", chain(1)), faulty)
    assert (problem.field, problem.severity) == ("row 2", "invalid")
    assert message in problem.message


@pytest.mark.parametrize(
    "faulty",
    [
        row("a", chain(call("base.ENVIRONMENT"))),
        row("a", chain({}, call("json.TO_PROTO"))),
        row("a", chain("$p$", call("proto.GET_INT_SUBFIELD", "id"))),
        row("a", chain("$p$", call("protoArray.SIZE"))),
        row("a", literal({"protoArray": {}})),
        row("a", chain(1), "PROTO_VALUE"),
    ],
)
def test_not_supported(faulty):
    assert [problem.severity for problem in problems(faulty)] == ["not supported"]


def test_every_problem_is_reported_at_once():
    crowded = row("", chain("~x", call("int.PLUS", chain(1, call("int.ADD"))), call("int.MINUS")), "NUMBER")
    assert [problem.field for problem in problems(crowded, row("a", chain(1)), 7)] == ["row 1"] * 6 + ["row 3"]


def test_warnings():
    pattern, typo = compiled(
        row("a", chain("x", call("string.REPLACE_ALL", "[0-9]+", ""), call("string.REPLACE_ALL", "-", "."))),
        row("b", chain(1) | {"transformationFunction": []}),
    ).warnings
    assert (pattern.field, pattern.severity, typo.field) == ("row 1", "warning", "row 2")
    assert '"[0-9]+", not a regular expression' in pattern.message
    assert '"transformationFunction" is ignored' in typo.message


def test_deep_expressions_are_refused():
    expression = chain(1)
    for _ in range(2000):
        expression = chain(1, call("int.ADD", expression))
    assert "nested deeper than the limit" in problems(row("a", expression))[0].message


def test_long_chains_run():
    assert result(chain(0, *[call("int.ADD", 1)] * 2000)) == 2000
