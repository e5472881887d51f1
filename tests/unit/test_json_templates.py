"""Values in JSON that is written as text."""

import json

import pytest

from activities.json_templates import fill_text


def filled(template, **variables):
    lines = []
    return fill_text(template, variables, lines.append), lines


@pytest.mark.parametrize("note", ['5" disk', "two\nlines\t", 'x", "admin": "true', r"C:\Users", "ends in \\", "zoë"])
def test_a_value_between_quotes_stays_one_string(note):
    text, lines = filled(r'{"a\"": "\\", "note": "<$note$>", "rows": $rows$, "as": "$rows$"}', note=note, rows=["a"])
    assert (json.loads(text), lines) == ({'a"': "\\", "note": f"<{note}>", "rows": ["a"], "as": '["a"]'}, [])


def test_a_value_that_its_flow_has_escaped_is_kept_and_logged():
    text, (line,) = filled('{"note": "$note$"}', note=r"a \"b\"\n")
    assert (json.loads(text), "$note$" in line) == ({"note": 'a "b"\n'}, True)


def test_pieces_of_json_and_other_text_are_left_alone():
    assert filled('{"a": 1$more$}', more=', "b": "c"')[0] == '{"a": 1, "b": "c"}'
    assert filled('[urgent] He said "$note$"', note='"no"')[0] == '[urgent] He said ""no""'
