"""Rows and lambdas, and the builders that the other mapping tests use."""

import copy
import json
import math
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from headrace.errors import InvalidError, TaskError
from headrace.expressions.mapping import compile_mapping
from headrace.expressions.mapping.catalogue import EDITOR_NAMES, FAMILIES

PAGE = Path(__file__).parents[2] / "docs" / "tasks" / "data-mapping.md"


def call(name, *arguments):
    family, function = name.split(".")
    parameters = [item if isinstance(item, dict) and "initialValue" in item else chain(item) for item in arguments]
    return {"functionType": {f"{family}Function": {"functionName": function}}, "parameters": parameters}


def chain(start, *calls):
    if isinstance(start, dict) and "functionType" in start:
        initial = {"baseFunction": start}
    elif isinstance(start, str) and re.fullmatch(r"\$[^$]+\$|~.+", start):
        initial = {"referenceValue": start}
    else:
        initial = {"literalValue": {"jsonValue": json.dumps(start)}}
    return {"initialValue": initial, "transformationFunctions": list(calls)}


def each(start, *calls):
    return {"initialValue": {"literalValue": {"protoValue": chain(start, *calls)}}}


def row(target, expression, output_type=None, **input_field):
    return {
        "inputField": {"transformExpression": expression, **input_field},
        "outputField": {"referenceKey": f"${target}$", "fieldType": output_type, "cardinality": "OPTIONAL"},
    }


def compiled(*rows):
    return compile_mapping({"mappedFields": list(rows)})


def run(*rows, **variables):
    compiled(*rows).run(variables, variables.__setitem__, math.inf)
    return variables


def result(expression, **variables):
    return run(row("out", expression), **variables)["out"]


def failure(*rows, **variables):
    with pytest.raises(TaskError) as caught:
        run(*rows, **variables)
    assert caught.value.code == 400
    return caught.value.message


def test_rows_see_what_earlier_rows_wrote():
    double = chain("$n$", call("int.MULTIPLY", 2))
    assert run(row("n", double), row("m", double), n=3) == {"n": 6, "m": 12}


def test_an_output_path_keeps_siblings_and_makes_what_is_missing():
    rows = row("box.size.width", chain(4)), row("`Task_2_body`.id", chain("k")), row("list[1]", chain(0))
    assert run(*rows, box={"label": "a"}, list=[7, 8]) == {
        "box": {"label": "a", "size": {"width": 4}},
        "`Task_2_body`": {"id": "k"},
        "list": [7, 0],
    }


def test_sources_are_left_alone():
    box = {"items": [{"id": 1, "tags": ["a"]}]}
    before = copy.deepcopy(box)
    run(
        row("a", chain("$box$", call("json.SET_PROPERTY", 2, "items.id"))),
        row("b", chain("$box$", call("json.REMOVE_PROPERTY", "items.tags"))),
        row("c", chain("$box.items[0].tags$", call("stringArray.APPEND", "b"))),
        row("box.items[0].id", chain(9)),
        box=box,
    )
    assert box == before


@pytest.mark.parametrize(
    ("value", "input_type", "output_type", "expected"),
    [
        ('{"on": true}', "STRING_VALUE", "JSON_VALUE", {"on": True}),
        ('{"on": true}', "JSON_VALUE", "JSON_VALUE", '{"on": true}'),
        ("42", "STRING_VALUE", "JSON_VALUE", "42"),
        ("{{ bucket }}", "STRING_VALUE", "JSON_VALUE", "{{ bucket }}"),
        ({"on": [1, 2.0]}, "JSON_VALUE", "STRING_VALUE", '{"on":[1,2.0]}'),
        (7.0, "JSON_VALUE", "INT_VALUE", 7),
        ([1, 2], "JSON_VALUE", "STRING_ARRAY", ["1", "2"]),
    ],
)
def test_the_result_takes_the_output_type(value, input_type, output_type, expected):
    found = run(row("box.item", chain(value), output_type, fieldType=input_type))["box"]["item"]
    assert repr(found) == repr(expected)


def test_null_takes_the_default_or_skips_an_optional_row():
    missing = chain("$box$", call("json.GET_PROPERTY", "count"), call("json.TO_INT"))
    rows = row("a", missing, defaultValue={"intValue": "0"}), row("b", missing, cardinality="OPTIONAL")
    assert run(*rows, box={}, b=5) == {"box": {}, "a": 0, "b": 5}
    assert run(row("a", chain(False), defaultValue=True)) == {"a": False}


def test_a_copy_of_an_unset_variable_to_an_optional_output_is_skipped():
    assert run(row("query.token", chain("$token$")), token=None, query={"size": 5})["query"] == {"size": 5}
    assert "has no value" in failure(row("id", chain("$reply.id$")), reply={})
    required = {"inputField": {"referenceKey": "$token$"}, "outputField": {"referenceKey": "$copy$"}}
    assert "has no value" in failure(required, token=None)


def test_a_default_does_not_hide_a_function_error():
    assert "TO_INT failed" in failure(row("a", chain("x", call("string.TO_INT")), defaultValue=1))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (chain("$undeclared$"), "$undeclared$ has no value; set it first, or give a default: ?? or defaultValue"),
        (chain("$unset$", call("int.ADD", 1)), "ADD failed: $unset$ has no value"),
        (chain("a", call("string.CONCAT", "$unset$")), "CONCAT failed: $unset$ has no value"),
        (
            chain({}, call("json.GET_PROPERTY", "age"), call("json.TO_INT")),
            'TO_INT failed: the result of GET_PROPERTY("age") has no value',
        ),
        (
            chain([4, 0], call("intArray.FOR_EACH", each(8, call("int.DIVIDE", "~x")))),
            "FOR_EACH, element 1: DIVIDE failed on 8: division by zero",
        ),
        (chain("many"), '"many" is not of type INT_VALUE'),
    ],
)
def test_a_failure_says_where_and_why(expression, message):
    assert failure(row("a", chain(1)), row("b.c", expression, "INT_VALUE"), unset=None) == f"row 2 ($b.c$): {message}"


def test_a_refused_write_fails_the_task():
    def write(name, value):
        raise InvalidError(f"{name} is too small for {value}")

    with pytest.raises(TaskError, match=r"row 1 \(\$a\$\): a is too small for 1"):
        compiled(row("a", chain(1))).run({}, write, math.inf)


TEAMS = [{"name": "red", "scores": [1, 5]}, {"name": "blue", "scores": [7]}]


@pytest.mark.parametrize(("outer", "inner"), [("~x", "~y"), ("~obj1", "~obj2")])
def test_an_inner_lambda_sees_the_outer_element_and_the_variables(outer, inner):
    label = each(f"{outer}.name", call("string.CONCAT", "$dash$"), call("string.CONCAT", inner))
    expression = chain(TEAMS, call("json.FOR_EACH", each(f"{outer}.scores", call("json.FOR_EACH", label))))
    assert result(expression, dash="-") == [["red-1", "red-5"], ["blue-7"]]


def test_an_inner_lambda_hides_the_same_name_only_while_it_runs():
    high = chain("~x.scores", call("intArray.FILTER", each("~x", call("int.GREATER_THAN", 2))), call("intArray.SUM"))
    label = each("", call("string.CONCAT", high), call("string.CONCAT", "~x.name"))
    assert result(chain(TEAMS, call("json.FOR_EACH", label))) == ["5red", "7blue"]


@pytest.mark.parametrize(
    "test",
    [
        each("~y", call("int.GREATER_THAN", "~x")),
        each("~obj2", call("int.GREATER_THAN", "~obj1")),
        each("~obj1", call("int.LESS_THAN", "~obj2")),
    ],
)
def test_an_element_may_be_used_only_in_an_inner_lambda(test):
    larger = each([1, 2, 3], call("intArray.FILTER", test))
    assert result(chain([1, 2], call("intArray.FOR_EACH", larger))) == [[2, 3], [3]]


def test_the_example_on_the_page_runs():
    mapping = compile_mapping(YAML(typ="safe").load(PAGE.read_text().split("```yaml")[2].split("```")[0]))
    variables = {"labels": "new;gift"}
    mapping.run(variables, variables.__setitem__, math.inf)
    assert (variables["parcel"], mapping.warnings) == ({"labels": ["NEW", "GIFT"]}, [])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_page_lists_exactly_the_functions_of_each_family(family):
    table = [line.split("|") for line in PAGE.read_text().splitlines() if line.startswith("|")]
    listed = {name for cells in table if f"`{family}`" in cells[1] for name in re.findall(r"`([A-Z]\w+)", cells[2])}
    assert listed == {*FAMILIES[family], *(name for owner, name in EDITOR_NAMES if owner == family)}
