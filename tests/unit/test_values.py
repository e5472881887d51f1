import pytest

from headrace.errors import InvalidError, shorten
from headrace.expressions.references import expand
from headrace.expressions.typed import unwrap, wrap
from headrace.expressions.values import DataType, check_value, convert_exactly

VARIABLES = {"n": 5, "doc": {"a": [1.0]}, "text": "$n$", "unset": None}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("$n$", 5),
        ("$n$$n$", "55"),
        ("$doc$!", '{"a":[1.0]}!'),
        ("$doc.a[0]$", 1.0),
        ("costs $5 or $n$, $other$", "costs $5 or 5, $other$"),
        ("<$text$>", "<$n$>"),
        ("$unset$", None),
        ("[$unset$]", "[]"),
        ({"$n$": ["$n$"]}, {"$n$": [5]}),
    ],
)
def test_references(template, expected):
    assert expand(template, VARIABLES) == expected


@pytest.mark.parametrize(
    ("value", "kind", "wrapped"),
    [
        (-(2**63), DataType.INT, {"intValue": "-9223372036854775808"}),
        (float("inf"), DataType.DOUBLE, {"doubleValue": "Infinity"}),
        ([True], DataType.BOOLEAN_ARRAY, {"booleanArray": {"booleanValues": [True]}}),
        ("text", DataType.JSON, {"jsonValue": '"text"'}),
        ("shortened", DataType.INT_ARRAY, {"stringValue": "shortened"}),
        (2**70, None, {"jsonValue": str(2**70)}),
    ],
)
def test_typed_values_go_both_ways(value, kind, wrapped):
    assert (wrap(value, kind), unwrap(wrapped)) == (wrapped, value)


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (5, "STRING_VALUE"),
        ("9007199254740993.0", "INT_VALUE"),
        (1, "BOOLEAN_VALUE"),
        ([1, None], "INT_ARRAY"),
        ("a", "STRING_ARRAY"),
    ],
)
def test_an_input_of_another_type_is_refused(value, kind):
    with pytest.raises(InvalidError, match="is not of type"):
        convert_exactly(value, DataType(kind))


def test_what_a_payload_cannot_carry_is_refused():
    with pytest.raises(InvalidError, match="not valid Unicode"):
        check_value({"a": "\ud800"}, "it")
    with pytest.raises(InvalidError, match="limit of 50 MB"):
        check_value("é" * 26 * 2**20, "it")


def test_a_long_message_keeps_both_ends():
    short = shorten("start" + "-" * 10**6 + "cause")
    assert (len(short), short[:5], short[-5:]) == (2000, "start", "cause")
