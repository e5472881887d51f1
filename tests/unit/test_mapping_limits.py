"""Large values, runaway mappings and arbitrary input."""

import itertools
import math
import time
import tracemalloc
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace import limits
from headrace.errors import DocumentError, TaskError
from headrace.expressions.mapping import compile_mapping
from headrace.expressions.mapping.catalogue import BASE, FAMILIES
from headrace.expressions.mapping.function import per_element
from headrace.expressions.values import DataType, check_value
from tests.unit.test_mapping import call, chain, compiled, each, failure, result, row, run

HALF = "x" * (limits.MB // 2)
DOUBLED = call("json.FOR_EACH", each([], call("json.APPEND_ELEMENT", "~x"), call("json.APPEND_ELEMENT", "~x")))


@contextmanager
def memory_below(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


def numbers(count):
    return call("base.INT_LIST", 0, count)


@pytest.mark.parametrize(
    ("faulty", "limit"),
    [
        (row("out", chain(numbers(2**62))), "1,000"),
        (row("out", chain("$half$", call("string.SPLIT", "x"))), "1,000"),
        (row("out", chain("$half$", call("string.SPLIT", ""))), "1,000"),
        (row("out", chain("$rows$", call("json.APPEND_ELEMENT", 1))), "1,000"),
        (row("out", chain(7, call("int.EXPONENT", 2**62))), "64 bits"),
        (row("out", chain("$half$", call("string.REPLACE_ALL", "x", "$half$"))), "1 MB"),
        (row("out", chain("$half$", *[call("string.CONCAT", "$half$")] * 100)), "1 MB"),
        (row("out", chain('"', *[call("json.TO_STRING"), call("string.TO_BASE_64")] * 100)), "1 MB"),
        (row("out", chain([], call("stringArray.APPEND_ALL", *["$half$"] * 100))), "1 MB"),
        (row("out", chain(numbers(1000), call("json.FOR_EACH", each(numbers(1000))))), "1 MB"),
        (row("out", chain(["x" * 1000], *[DOUBLED] * 60)), "1 MB"),
        (row("out", chain("$rows$", call("json.SET_PROPERTY", "$half$", "a"))), "1 MB"),
        (row("rows.a", chain("$half$")), "1 MB"),
        (row("out", chain(["-$half$"] * 1000, call("json.RESOLVE_TEMPLATE"))), "1 MB"),
        (row("out", chain("$half$" * 1000, call("string.RESOLVE_TEMPLATE"))), "1 MB"),
        (row("out", chain({}, call("json.SET_PROPERTY", 1, "a." * 5000))), "128 levels"),
        (
            row("out", chain([1], *[call("json.FOR_EACH", each([], call("json.APPEND_ELEMENT", "~x")))] * 300)),
            "128 levels",
        ),
    ],
)
def test_growth_is_refused_before_it_takes_the_memory(monkeypatch, faulty, limit):
    monkeypatch.setattr(limits, "VALUE_BYTES", limits.MB)
    monkeypatch.setattr(limits, "ARRAY_LENGTH", 1000)
    with memory_below(8 * limits.MB):
        assert f"the limit of {limit}" in failure(faulty, half=HALF, rows=[{}] * 1000)


def test_nesting_built_row_by_row_is_refused():
    wrap = row("a", chain({}, call("json.SET_PROPERTY", "$a$", "inner")))
    message = failure(*[wrap] * 200, a=1)
    assert message.startswith("row 129 ")
    assert "limit of 128 levels" in message


def test_sharing_does_not_hide_the_size():
    assert "limit of 50 MB" in failure(*[row("a", chain("$a$", call("json.APPEND_ELEMENT", "$a$")))] * 100, a=[])


def test_nested_lambdas_stop_at_the_deadline(monkeypatch):
    count = chain(numbers(1000), call("intArray.SIZE"))
    for _ in range(5):
        count = chain(numbers(1000), call("json.FOR_EACH", each(1, call("int.ADD", count))), call("json.SIZE"))
    mapping = compiled(row("out", count))
    with monkeypatch.context() as patch, pytest.raises(TaskError, match=r"FOR_EACH, element .*time limit"):
        patch.setattr(time, "monotonic", itertools.count().__next__)
        mapping.run({}, pytest.fail, 500)


def test_the_length_of_ascii_text_takes_no_copy():
    text = "x" * (12 * limits.MB)
    with memory_below(limits.MB):
        assert result(chain("$text$", call("string.LENGTH")), text=text) == len(text)


def test_large_arrays():
    """At this size, anything quadratic would not finish."""
    ids = list(range(100_000))
    records = [{"id": n} for n in ids]
    found = run(
        row("unique", chain("$ids$", call("intArray.APPEND_ALL", "$ids$"), call("intArray.TO_SET"))),
        row("merged", chain("$even$", call("json.MERGE", "$records$"))),
        row("looked_up", chain("$ids$", call("intArray.FOR_EACH", each("$ids$", call("intArray.GET", "~x"))))),
        ids=ids,
        records=records,
        even=records[::2],
    )
    assert found["unique"] == found["looked_up"] == ids
    assert found["merged"] == records[::2] + records[1::2]


def nested(leaves, keys):
    return st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=6
    )


SEEDED = settings(derandomize=True, database=None, deadline=None)
TEXTS = st.text(max_size=6) | st.sampled_from(["a.b", "[0]", "1", "true", "UTC", "yyyy", "{a: 1}", "[1", "$a$", "a🌊"])
SCALARS = st.none() | st.booleans() | st.integers(-3, 3) | st.sampled_from([2**63 - 1, -(2**63), 10**400]) | st.floats()
VALUES = nested(SCALARS | TEXTS, TEXTS)
WORDS = st.sampled_from(["initialValue", "literalValue", "protoValue", "intArray", "jsonValue", "~x", "ADD", "\ud800"])
JUNK = nested(SCALARS | TEXTS | WORDS | st.dates() | st.binary(max_size=2), WORDS | TEXTS | st.integers())


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@settings(SEEDED, max_examples=300)
@given(st.data(), JUNK)
def test_any_config_compiles_or_gives_a_document_error(data, junk):
    body = each("~x", call("string.REPLACE_ALL", "a", "$b$"), call("string.RESOLVE_TEMPLATE"))
    valid = row(
        "a.b", chain(numbers(2), call("json.FOR_EACH", body)), "JSON_VALUE", defaultValue=1, cardinality="OPTIONAL"
    )
    holder = [{"mappedFields": [valid]}]
    parent, key = data.draw(st.sampled_from(list(places(holder))))
    parent[key] = junk
    try:
        assert len(compile_mapping(holder[0]).writes) <= 1
    except DocumentError as error:
        assert str(error).encode().startswith((b"invalid", b"not supported", b"warning"))


@pytest.mark.parametrize("family", FAMILIES)
@settings(SEEDED, max_examples=25)
@given(values=st.tuples(VALUES, VALUES, VALUES), output_type=st.sampled_from([None, *DataType]))
def test_any_values_give_a_value_or_a_task_error(family, values, output_type):
    for name, function in FAMILIES[family].items():
        arguments = [
            each("~x") if kind is per_element else f"${'bc'[n]}$" for n, kind in enumerate(function.parameters)
        ]
        step = call(f"{family.removesuffix('Function')}.{name}", *arguments)
        mapping = compiled(row("out", chain(step) if family == BASE else chain("$a$", step), output_type))
        written = {}
        try:
            mapping.run(dict(zip("abc", values, strict=True)), written.__setitem__, math.inf)
        except TaskError as error:
            assert error.message.startswith("row 1 ($out$): ")
        else:
            check_value(written["out"], name)
