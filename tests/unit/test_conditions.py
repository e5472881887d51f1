import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace.errors import InvalidError
from headrace.expressions.conditions import parse_condition

VARIABLES = {
    "word": "Process",
    "digits": "007",
    "n": 5,
    "big": 2**53 + 1,
    "ratio": 5.0,
    "flag": True,
    "words": ["a", "5"],
    "numbers": [1, 2],
    "empty": [],
    "order": {"qty": 3.0, "lines": [{"sku": "x"}], "note": None},
    "`Task_1_reply`": '{"ok": true}',
    "`ErrorInfo`": {"code": 404},
    "api-key": "",
    "unset": None,
}


@pytest.mark.parametrize(
    "text",
    [
        *(
            " \n",
            "true",
            "$flag$",
            "1 > 0",
            "5 = $n$",
            "$n$>=5\n\n",
            "$n$\u00a0=\u00a05",
            "$n$ = $ratio$",
            "$n$ > -1e3",
        ),
        *("$word$ = Process", "$word$ = 'Process'", '$word$ != "process"', '$word$ : "roc"', '$word$ < "Q"'),
        *("$digits$ = 007", "$digits$ != 7", '$n$ = "5"', "$big$ != 9007199254740992", '$api-key$ = ""'),
        *("$flag$ = TRUE", '$flag$ = "true"', "$flag$ != 1", '$word$ != "a AND b = (c)"', r'"a\"b" : "\""'),
        *("$words$ : a", "$words$ : 5", "$words$ : $words[0]$", "$numbers$ : 2", "NOT $numbers$ : 3", "$empty$ = []"),
        *("is_empty($empty$)", "is_not_empty($words$)", "NOT is_empty($word$)", "NOT is_not_empty($word$)"),
        *("exists($api-key$)", "NOT exists($unset$)", "does_not_exist($order.note$)", "does_not_exist($never$)"),
        *("$unset$ != 1", "NOT ($unset$ = 1)", "NOT $unset$ < 1", "NOT $unset$ >= 1", "$unset$ = null", "$n$ != null"),
        *("$order.qty$ <= 3", "$order$.qty = 3", "$order.lines[0].sku$ = x", "$order.lines.sku$ : x"),
        *("$`ErrorInfo.code`$ = 404", "$`ErrorInfo`.code$ = 404", "$`ErrorInfo`$.code = 404", "$`Task_1_reply`.ok$"),
        *("$word$ != ORDER", "$word$ != NOTE", "$word$ != exists", "NOT($n$ = 1)AND($n$ = 5)"),
        "NOT (true OR true AND false)",  # OR binds tighter.
    ],
)
def test_true_conditions(text):
    assert parse_condition(text).holds(VARIABLES) is True
    assert not text.strip() or parse_condition(f"NOT ({text})").holds(VARIABLES) is False


@pytest.mark.parametrize(
    "text", ["($n$ = 1", "$n$ == 1", "1 < $n$ < 3", "$n$ = 1 and $n$ = 2", "$n = 1", "word", "$n$ ="]
)
def test_a_broken_condition_is_quoted(text):
    with pytest.raises(InvalidError) as caught:
        parse_condition(text)
    assert text in str(caught.value)


@pytest.mark.parametrize("text", ["(" * 60 + "true" + ")" * 60, "NOT " * 2000 + "true", "true AND " * 2000 + "true"])
def test_a_condition_past_a_limit_names_it(text):
    with pytest.raises(InvalidError, match="limit"):
        parse_condition(text)


def test_unlike_types_cannot_be_ordered():
    with pytest.raises(InvalidError, match="cannot be ordered"):
        parse_condition("$n$ < $word$").holds(VARIABLES)


WORDS = ["AND", "OR", "NOT", "(", ")", "=", "!=", "<", ">=", ":", "exists(", "[]", "{}", "null", "1e999", '"', "$", " "]
SOUP = st.lists(st.sampled_from([*WORDS, *(f"${name}$" for name in VARIABLES)]) | st.text(max_size=3), max_size=8)


@settings(derandomize=True, database=None, deadline=None, max_examples=1500)
@given(st.text() | SOUP.map(" ".join))
def test_any_text_gives_a_verdict_or_a_clear_error(text):
    try:
        assert parse_condition(text).holds(VARIABLES) in (True, False)
    except InvalidError as error:
        assert "condition" in error.message
