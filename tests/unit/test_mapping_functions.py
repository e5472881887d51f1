import math
import time
import uuid

import pytest

from headrace.expressions.mapping.catalogue import BASE, FAMILIES
from tests.unit.test_mapping import call, chain, each, failure, result, row

MAX, MIN = 2**63 - 1, -(2**63)
INF, NAN = math.inf, math.nan
SUNDAY = 1735459629007  # 2024-12-29T08:07:09.007Z
TIME = "int.EPOCH_TO_HUMAN_READABLE_TIME"

# Function, receiver, arguments, result.
CASES = [
    ("string.CONCAT", "lot ", [2.0], "lot 2.0"),
    ("string.CONTAINS", "weir", ["ei"], True),
    ("string.CONTAINS", "weir", ["EI"], False),
    ("string.EQUALS", "7", [7], True),
    ("string.EQUALS_IGNORE_CASE", "ÉTÉ", ["été"], True),
    ("string.EQUALS_IGNORE_CASE", "ß", ["ss"], False),
    ("string.LENGTH", "é🌊", [], 3),
    ("string.SUBSTRING", "sluice", [2, 6], "uice"),
    ("string.SUBSTRING", "a🌊b", [1, 3], "🌊"),
    ("string.SUBSTRING", "a🌊b", [2, 4], "\ufffdb"),
    ("string.SPLIT", "a.b..", ["."], ["a", "b", "", ""]),
    ("string.SPLIT", "a🌊", [""], ["a", "🌊"]),
    ("string.REPLACE_ALL", "1.2.3", [".", r"\1"], r"1\12\13"),
    ("string.RESOLVE_TEMPLATE", "$5 for $who.name$, $nobody$", [], "$5 for Ida, $nobody$"),
    ("string.TO_BASE_64", "é?", [], "w6k/"),
    ("string.DECODE_BASE64_STRING", "w6k_YQ", [], "é?a"),
    ("string.DECODE_BASE64_STRING", "R3LD\r\nvMOfZQ\n", [], "Grüße"),
    ("string.TO_BOOLEAN", "True", [], True),
    ("string.TO_BOOLEAN", "yes", [], False),
    ("string.TO_DOUBLE", " 1e3 ", [], 1000.0),
    ("string.TO_INT", str(MIN), [], MIN),
    ("string.TO_JSON", "{a: ['b', 1.0]}", [], {"a": ["b", 1.0]}),
    ("string.TO_JSON", "plain.txt", [], "plain.txt"),
    ("string.TO_LOWERCASE", "ÀB", [], "àb"),
    ("string.TO_UPPERCASE", "maß", [], "MASS"),
    ("int.ADD", 2**53, [1], 2**53 + 1),
    ("int.ADD", MAX, [1], MIN),
    ("int.ADD", 3.0, ["4"], 7),
    ("int.SUBTRACT", MIN, [1], MAX),
    ("int.MULTIPLY", 2**32, [2**32 + 3], 3 * 2**32),
    ("int.DIVIDE", -9, [2], -4),
    ("int.DIVIDE", MIN, [-1], MIN),
    ("int.MOD", -9, [4], -1),
    ("int.MOD", 9, [-4], 1),
    ("int.EXPONENT", 3, [39], 4052555153018976267),
    ("int.EXPONENT", -2, [63], MIN),
    ("int.EXPONENT", 2, [-1], 0),
    ("int.EXPONENT", -1, [-MAX], -1),
    ("int.EQUALS", MAX, [MAX - 1], False),
    ("int.GREATER_THAN", 4, [4], False),
    ("int.GREATER_THAN_EQUAL_TO", 4, [4], True),
    ("int.LESS_THAN", 3, [4], True),
    ("int.LESS_THAN_EQUAL_TO", 5, [4], False),
    ("int.TO_DOUBLE", 4, [], 4.0),
    ("int.TO_JSON", 4.0, [], 4),
    ("int.TO_STRING", 4.0, [], "4"),
    (TIME, SUNDAY, ["yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "UTC"], "2024-12-29T08:07:09.007Z"),
    (TIME, SUNDAY, ["EEEE MMMM d, h 'o''clock' a z", "America/Denver"], "Sunday December 29, 1 o'clock AM MST"),
    (TIME, SUNDAY, ["EEE MMM ''yy YYYY D VV", "Asia/Tokyo"], "Sun Dec '24 2025 364 Asia/Tokyo"),
    (TIME, SUNDAY, ["hh:mm a Z ZZZZ X z", "UTC+5:30"], "01:37 PM +0530 GMT+05:30 +0530 UTC+05:30"),
    (TIME, -1, ["u-M-d H:m:s.S X xxx", "GMT-1"], "1969-12-31 22:59:59.9 -01 -01:00"),
    (TIME, 0, ["h k K ZZZZ xx", "GMT"], "12 24 0 GMT +0000"),
    ("double.ADD", 1, [2], 3.0),
    ("double.SUBTRACT", 1.5, [2], -0.5),
    ("double.MULTIPLY", 1e308, [10], INF),
    ("double.DIVIDE", 1, [4], 0.25),
    ("double.DIVIDE", -1, [0], -INF),
    ("double.DIVIDE", 0, [0], NAN),
    ("double.MOD", -5.5, [2], -1.5),
    ("double.MOD", 1, [0], NAN),
    ("double.EXPONENT", 9, [0.5], 3.0),
    ("double.EXPONENT", -9, [0.5], NAN),
    ("double.EXPONENT", -10, [401], -INF),
    ("double.EXPONENT", 0, [-2], INF),
    ("double.EQUALS", 0.1 + 0.2, [0.3], False),
    ("double.GREATER_THAN", 0.2, [0.1], True),
    ("double.GREATER_THAN_EQUALS", 0.1, [0.2], False),
    ("double.GREATER_THAN_EQUAL_TO", 0.1, [0.1], True),
    ("double.LESS_THAN", 0.1, [0.1], False),
    ("double.LESS_THAN_EQUALS", 0.1, [0.1], True),
    ("double.CEIL", -1.5, [], -1),
    ("double.FLOOR", -1.5, [], -2),
    ("double.ROUND", 0.5, [], 1),
    ("double.ROUND", -1.5, [], -1),
    ("double.ROUND", 0.49999999999999994, [], 0),
    ("double.TO_JSON", 2, [], 2.0),
    ("double.TO_STRING", 25_000_000, [], "2.5E7"),
    ("boolean.NOT", "true", [], False),
    ("boolean.TO_JSON", True, [], True),
    ("boolean.TO_STRING", False, [], "false"),
    *[
        (f"boolean.{name}", index > 1, [index % 2 == 1], bit == "1")
        for name, table in {
            **{"AND": "0001", "OR": "0111", "NAND": "1110", "NOR": "1000"},
            **{"XOR": "0110", "XNOR": "1001", "EQUALS": "1001"},
        }.items()
        for index, bit in enumerate(table)
    ],
    ("json.APPEND_ELEMENT", [1], [[2]], [1, [2]]),
    ("json.APPEND_ELEMENT", None, [1], [1]),
    ("json.EQUALS", {"a": 1, "b": [2]}, [{"b": [2.0], "a": 1}], True),
    ("json.EQUALS", [1], [[True]], False),
    ("json.FILTER_ELEMENTS", [{"on": True}, {"on": False}], [each("~x.on")], [{"on": True}]),
    ("json.FLATTEN", [1, [2, [3, []]], {"a": [4]}], [], [1, 2, 3, {"a": [4]}]),
    ("json.FLATTEN_ONCE", [1, [2, [3]]], [], [1, 2, [3]]),
    ("json.FOR_EACH", [{"a": MAX}, {"a": 1.0}, {"a": "[1]"}, {}], [each("~x.a")], [MAX, 1.0, "[1]", None]),
    ("json.FOR_EACH", [], [each("~x")], []),
    ("json.GET_ELEMENT", [5, 6], [1], 6),
    ("json.GET_PROPERTY", {"a": [{"b": 1}, {"b": 2}]}, ["a.b"], [1, 2]),
    ("json.GET_PROPERTY", {"a[0]": 1, "a": [2]}, ["a[0]"], 1),
    ("json.GET_PROPERTY", '{"a": 1}', ["a"], 1),
    ("json.MERGE", {"a": {"x": 1}, "b": 2}, [{"a": {"y": 1}}], {"a": {"y": 1}, "b": 2}),
    ("json.MERGE", [1, {"a": 1, "b": [2]}], [[1.0, True, {"b": [2], "a": 1}]], [1, {"a": 1, "b": [2]}, True]),
    ("json.MERGE", None, [[1]], [1]),
    ("json.REMOVE_PROPERTY", {"a": [{"b": 1, "c": 2}]}, ["a.b"], {"a": [{"c": 2}]}),
    ("json.REMOVE_PROPERTY", {"a": 1}, ["z"], {"a": 1}),
    ("json.RESOLVE_TEMPLATE", {"$who$": ["$who$", "$who.name$!", 1]}, [], {"$who$": [{"name": "Ida"}, "Ida!", 1]}),
    ("json.SET_PROPERTY", {"a": 1}, ["2", "b.c"], {"a": 1, "b": {"c": "2"}}),
    ("json.SET_PROPERTY", {"a": 1}, [2, ""], {"a": 1, "": 2}),
    ("json.SET_PROPERTY", None, [None, "a"], {"a": None}),
    ("json.SIZE", {"a": 1, "b": 2}, [], 2),
    ("json.TO_BOOLEAN", "TRUE", [], True),
    ("json.TO_DOUBLE", 3, [], 3.0),
    ("json.TO_INT", -3.9, [], -3),
    ("json.TO_STRING", "bare", [], "bare"),
    ("json.TO_STRING", None, [], "null"),
    ("json.TO_BOOLEAN_ARRAY", [True, "no"], [], [True, False]),
    ("json.TO_DOUBLE_ARRAY", [1, "2.5"], [], [1.0, 2.5]),
    ("json.TO_INT_ARRAY", [1.0, "2"], [], [1, 2]),
    ("json.TO_STRING_ARRAY", ["a", {"b": 1}, None], [], ["a", '{"b":1}', "null"]),
    ("stringArray.APPEND", None, ["a"], ["a"]),
    ("stringArray.CONTAINS", ["abc"], ["b"], False),
    ("stringArray.TO_JSON", ['{"a": 1}', "2", "[oops"], [], [{"a": 1}, "2", "[oops"]),
    ("intArray.GET", [1.0, "2"], [1], 2),
    ("intArray.AVG", [1, 2], [], 1.5),
    ("intArray.MAX", [-3, -1], [], -1),
    ("intArray.MIN", [-3, -1], [], -3),
    ("intArray.SUM", [MAX, 1], [], MIN),
    ("doubleArray.AVG", [1, 3], [], 2.0),
    ("doubleArray.MAX", [0.5, 2], [], 2.0),
    ("doubleArray.MIN", [0.5, 2], [], 0.5),
    ("doubleArray.SUM", [], [], 0.0),
]
for kind, a, b in [("string", "p", "q"), ("int", 1, 0), ("double", 0.5, 1.0), ("boolean", True, False)]:
    CASES += [
        (f"{kind}Array.{name}", [a, b, a], arguments, expected)
        for name, arguments, expected in [
            ("APPEND", [b], [a, b, a, b]),
            ("APPEND_ALL", [b, [a, b]], [a, b, a, b, a, b]),
            ("CONTAINS", [b], True),
            ("FILTER", [each("~x", call(f"{kind}.EQUALS", a))], [a, a]),
            ("FOR_EACH", [each("~x", call(f"{kind}.EQUALS", a))], [True, False, True]),
            ("GET", [1], b),
            ("REMOVE", [a], [b, a]),
            ("REMOVE_AT", [2], [a, b]),
            ("SET", [0, b], [b, b, a]),
            ("SIZE", [], 3),
            ("TO_JSON", [], [a, b, a]),
            ("TO_SET", [], [a, b]),
        ]
    ]


@pytest.mark.parametrize(("name", "receiver", "arguments", "expected"), CASES)
def test_result(name, receiver, arguments, expected):
    found = result(chain("$given$", call(name, *arguments)), given=receiver, who={"name": "Ida"})
    assert repr(found) == repr(expected)  # Unlike ==, this tells 1 from 1.0 and True.


def test_every_function_has_a_case():
    names = {
        f"{family.removesuffix('Function')}.{name}" for family in FAMILIES.keys() - {BASE} for name in FAMILIES[family]
    }
    assert names - {case[0] for case in CASES} == set()


@pytest.mark.parametrize(
    ("name", "receiver", "arguments", "reason"),
    [
        ("string.SUBSTRING", "abc", [1, 4], "1 to 4 is not a range within its 3 characters"),
        ("string.SUBSTRING", "abc", [-1, 2], "not a range"),
        ("string.SUBSTRING", "abc", [2, 1], "not a range"),
        *[("string.TO_INT", text, [], "not a whole number") for text in ("2.5", "", " 2", "2_0", "٣")],
        ("string.TO_INT", str(MAX + 1), [], "not of type INT_VALUE"),
        ("string.TO_DOUBLE", "1,5", [], "not of type DOUBLE_VALUE"),
        ("string.TO_JSON", '{"a": ', [], "not valid JSON"),
        ("string.TO_JSON", r"['\U0000d800']", [], "not valid JSON"),
        ("string.TO_JSON", r"['\U00110000']", [], "not valid JSON"),
        ("string.DECODE_BASE64_STRING", "Y2Fm6Q==", [], "not text in the charset UTF-8"),
        ("string.DECODE_BASE64_STRING", "a!bc", [], "not Base64"),
        ("int.ADD", 1, [True], "true is not of type INT_VALUE"),
        ("int.DIVIDE", 1, [0], "division by zero"),
        ("int.MOD", 1, [0], "division by zero"),
        ("int.EXPONENT", 2, [63], "limit of 64 bits"),
        (TIME, 0, ["yyyy", "EST"], '"EST" is not a time zone'),
        (TIME, 0, ["yyyy", "Mars/Olympus"], "not a time zone"),
        (TIME, 0, ["yyyy-MM-ddTHH", "UTC"], '"T" is not a known part'),
        (TIME, 0, ["ddd", "UTC"], '"ddd" is not a known part'),
        (TIME, 0, ["'at", "UTC"], "not closed"),
        (TIME, MAX, ["yyyy", "UTC"], "outside the years"),
        ("double.ROUND", NAN, [], "not of type INT_VALUE"),
        ("double.CEIL", 1e300, [], "not of type INT_VALUE"),
        ("boolean.AND", False, ["maybe"], "not of type BOOLEAN_VALUE"),
        ("json.GET_ELEMENT", {"0": 1}, [0], "not an array"),
        ("json.GET_ELEMENT", [1], [-1], "index -1 is out of range"),
        ("json.FILTER_ELEMENTS", [1], [each("~x")], "must give true or false"),
        ("json.MERGE", [1], [{"a": 1}], "two objects or two arrays"),
        ("json.SET_PROPERTY", {"a": 1}, [2, "a.b"], 'cannot set "b" in 1'),
        ("json.SIZE", 3, [], "neither an object nor an array"),
        ("json.TO_BOOLEAN", [], [], "neither a boolean nor a string"),
        ("json.TO_INT_ARRAY", [1, None], [], "an element is null"),
        ("stringArray.GET", ["a"], [1], "index 1 is out of range for an array of size 1"),
        ("stringArray.SET", ["a"], [1, "b"], "out of range"),
        ("stringArray.REMOVE_AT", ["a"], [-1], "out of range"),
        ("intArray.SUM", [1, "x"], [], '"x" is not of type INT_VALUE'),
        ("intArray.SUM", [MAX + 1], [], "not of type INT_VALUE"),
        *[(f"intArray.{name}", [], [], "the array is empty") for name in ("AVG", "MAX", "MIN")],
    ],
)
def test_failure(name, receiver, arguments, reason):
    message = failure(row("out", chain("$given$", call(name, *arguments))), given=receiver)
    assert f"{name.split('.')[1]} failed on " in message
    assert reason in message


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (call("base.GET_EXECUTION_ID"), "e-1"),
        (call("base.GET_INTEGRATION_NAME"), "mill"),
        (call("base.GET_PROJECT_ID"), "p-1"),
        (call("base.GET_REGION"), "north"),
        (call("base.INT_LIST", -1, "2"), [-1, 0, 1]),
        (call("base.INT_LIST", 2, 1), []),
    ],
)
def test_base_function(function, expected):
    system = {"`ExecutionId`": "e-1", "`IntegrationName`": "mill", "`ProjectId`": "p-1", "`Region`": "north"}
    assert result(chain(function), **system) == expected


def test_the_clock_is_in_milliseconds(monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 12_345_678_901)
    assert result(chain(call("base.NOW_IN_MILLIS"))) == 12_345


def test_each_call_makes_a_new_uuid():
    first, second = result(chain([1, 2], call("json.FOR_EACH", each(call("base.GET_UUID")))))
    assert first != second
    assert first == str(uuid.UUID(first, version=4))
