"""Random mappings to text and back, and random text through the parser. The seeds are fixed."""

import json
import math
from random import Random

import pytest

from headrace.errors import DocumentError, TaskError
from headrace.expressions.formulas import FormulaError, canonical, outline, to_formulas, to_mapping
from headrace.expressions.mapping import compile_mapping
from headrace.expressions.mapping.catalogue import ADDED, BASE, FAMILIES, START
from headrace.expressions.mapping.function import per_element
from headrace.expressions.values import DataType, check_value, convert

SEEDS = range(2)
TYPES = {kind.name.lower(): kind for kind in DataType}
VARIABLES = {
    **{"string": "12", "int": 7, "double": 2.5, "boolean": True, "json": {"a": [1, 2.5], "b c": "[3]", "n": 4}},
    **{
        "string_array": ["b", "{}"],
        "int_array": [3, 1],
        "double_array": [0.5],
        "boolean_array": [False],
        "unset": None,
    },
}
REFERENCES = [*(f"${name}$" for name in VARIABLES), "$json.a$", "json.n", "$json.b c$", "$json.a[1]$", "$unknown$"]
TARGETS = [*(f"${name}$" for name in TYPES), "$out$", "$json.new$", "$`Task_1_out`.a$"]
TEXTS = [
    "",
    "a",
    "a.b",
    "2",
    "[1]",
    "{a: null}",
    "null",
    "it's \"\\\n\u2028🌊",
    "$int$ #",
    "UTC",
    "day",
    "long line\n" * 9,
]
CONSTANTS = [*TEXTS, 0, 1, -2, 2**63 - 1, 10**30, 1.0, -0.0, 1e-7, math.inf, True, None, [], [1, 2], ["a"], [1, [None]]]
CONSTANTS += [{}, {"a": None, "a.b": None, "": 1.0}, "2030-01-31T10:00:00Z", json.loads("[" * 30 + "]" * 30)]
VARYING = ("NOW", "NOW_IN_MILLIS", "GET_UUID")
FUNCTIONS = [(family, *item) for family, known in (FAMILIES | ADDED).items() for item in known.items()]
STARTS = [item for item in FUNCTIONS if item[0] in (BASE, START) and item[1] not in VARYING]
STEPS = [item for item in FUNCTIONS if item[0] not in (BASE, START)]
SUGARED = {"PLUS", "CONCAT", "SUBTRACT", "MULTIPLY", "AND", "OR", "NOT", "EQUALS", "LESS_THAN", "AT", "WHOLE"}
SUGARED |= {"SET_PROPERTY", "APPEND_ELEMENT", "FOR_EACH", "TO_JSON"}


def some_call(random, functions, depth, in_lambda):
    family, name, function = random.choice(functions)
    count = random.choice([count for count in range(6) if function.takes(count)][:2])
    parameters = []
    for index in range(count):
        if function.parameters[index : index + 1] == (per_element,):
            body = some_expression(random, depth - 1, True)
            parameters.append({"initialValue": {"literalValue": {"protoValue": body}}})
        else:
            parameters.append(some_expression(random, depth - 1, in_lambda))
    return {"functionType": {family: {"functionName": name}}, "parameters": parameters}


def some_expression(random, depth, in_lambda=False):
    roll = random.random()
    if roll < 0.15 and depth > 0:
        start = {"baseFunction": some_call(random, STARTS + STARTS[-2:] * 3, depth, in_lambda)}
    elif roll < 0.55:
        elements = ["~x", "~x", "~y", "~x.a", "~x.b c", "~x.SIZE"] if in_lambda and random.random() < 0.7 else None
        start = {"referenceValue": random.choice(elements or REFERENCES)}
    else:
        start = {"literalValue": {"jsonValue": json.dumps(random.choice(CONSTANTS))}}
    steps = STEPS if random.random() < 0.5 else [item for item in STEPS if item[1] in SUGARED]
    count = random.choice([0, 0, 1, 1, 1, 2, 3]) if depth > 0 else 0
    calls = [some_call(random, steps, depth, in_lambda) for _ in range(count)]
    return {"initialValue": start, "transformationFunctions": calls}


def some_mapping(random):
    def field():
        kind = random.choice([None, "JSON_VALUE", random.choice(list(DataType)).value])
        return {"fieldType": kind, "cardinality": random.choice([None, None, "OPTIONAL"])}

    source = {"transformExpression": some_expression(random, random.choice([1, 1, 2, 3])), **field()}
    if random.random() < 0.15:
        source["defaultValue"] = {"jsonValue": json.dumps(random.choice(CONSTANTS))}
    return {
        "mappedFields": [{"inputField": source, "outputField": {"referenceKey": random.choice(TARGETS), **field()}}]
    }


def outcome(mapping):
    variables = dict(VARIABLES)

    def write(name, value):
        check_value(value, name)
        variables[name] = convert(value, TYPES.get(name, DataType.JSON))

    try:
        compile_mapping(mapping).run(variables, write, math.inf)
    except TaskError:
        return "fails"
    return repr(variables)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mapping_and_its_text_have_one_plan_and_one_result(seed):
    random, outcomes = Random(seed), []
    for _ in range(1000):
        mapping = some_mapping(random)
        types = random.choice([TYPES, TYPES, {}])  # Whoever converts may know fewer types than the compiler.
        try:
            expected = outcome(mapping)
        except DocumentError:
            continue
        if expected == "fails" and random.random() < 0.85:  # Most do, and a result says more.
            continue
        text = to_formulas(mapping, types)
        back, plan = to_mapping(text, types), canonical(mapping, TYPES)
        assert canonical(back, TYPES) == plan == canonical(plan, TYPES), text
        assert to_formulas(back, types) == text
        outcomes.append(expected)
        assert outcome(back) == outcome(plan) == expected, text
    assert len(outcomes) - outcomes.count("fails") > 100


@pytest.mark.parametrize("seed", SEEDS)
def test_any_text_gives_a_mapping_or_faults_within_it(seed):
    random, accepted = Random(seed), 0
    pieces = [*"$~.,:()[]{}\"'\\#=<+-*\n 09e\0\ud800é", "->", "??", "?=", " AS ", "NOT ", "int:", "$a$", "~x", "IF("]
    for _ in range(100):
        try:
            valid = to_formulas(some_mapping(random), TYPES)
        except DocumentError:
            continue
        for _ in range(8):
            start = random.randrange(len(valid) + 1)
            text = (
                valid[:start]
                + "".join(random.choices(pieces, k=random.randrange(3)))
                + valid[start + random.randrange(4) :]
            )
            outline(text)
            try:
                mapping = to_mapping(text, TYPES)
            except FormulaError as error:
                for fault in error.faults:
                    at_fault = text.split("\n")[fault.line - 1][fault.column - 1 :]
                    assert at_fault.startswith(fault.text[:10]) and fault.message.encode(), text
            else:
                accepted += 1
                assert outcome(to_mapping(to_formulas(mapping, TYPES), TYPES)) == outcome(mapping), text
    assert accepted > 50
