"""CSV and XML as people and spreadsheets save them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from activities.scripts.functions import csv_text, xml_text

ROWS = [{"item": "Tea", "price": "4,50"}, {"item": "Jam", "price": ""}]


@pytest.mark.parametrize(
    ("text", "delimiter"),
    [
        ('item,price\nTea,"4,50"\nJam,', ","),
        ('\ufeff"item","price"\r\n"Tea","4,50"\r\n"Jam",""\r\n', ","),
        ("item;price\rTea;4,50\rJam\r", ";"),
        ("\n \n;\nitem;price\n\t\nTea;4,50\n;\n ; \nJam;\n;;;\n", ";"),
        ("item;;price;;\nTea;;4,50;;\nJam;;;;\n", ";"),
        ('item , price\nTea, "4,50"\nJam, \n', ","),
        ("item;price\nTea;4,50;\nJam;;\n", ";"),
        ("\ufeffsep=;\r\nitem;price\r\nTea;4,50\r\nJam;\r\n", ","),
    ],
)
def test_an_untidy_table_reads_as_the_clean_one(text, delimiter):
    assert csv_text.parse(text, delimiter, True) == ROWS


@pytest.mark.parametrize(
    ("text", "delimiter", "rows"),
    [
        ('note\nTea; then jam\n\n""\n', ",", [{"note": "Tea; then jam"}, {"note": ""}]),
        ('"a;b"\n1;2', ",", [{"a;b": "1;2"}]),
        ("a;b\n1;2", "\x1f", [{"a;b": "1;2"}]),
        ("Name, first\nAda", ";", [{"Name, first": "Ada"}]),
        ("id,a|b|c\n1,x", ",", [{"id": "1", "a|b|c": "x"}]),
        (",a\n0,x", ",", [{"": "0", "a": "x"}]),
        ("a\n" + "x" * 200_000, ",", [{"a": "x" * 200_000}]),
    ],
    ids=range(7),
)
def test_what_only_looks_wrong_is_read(text, delimiter, rows):
    assert csv_text.parse(text, delimiter, True) == rows


def test_numbered_columns_do_not_collide():
    (row,) = csv_text.parse("a,a,a__1,,\n1,2,3,4,5", ",", False)
    assert row == {"a": "1", "a__2": "2", "a__1": "3", "": "4", "__1": "5"}


@pytest.mark.parametrize(
    ("text", "delimiter", "message"),
    [
        ("a;b\n1;2", ",", 'separated by ";", not ","'),
        ("a;b", ",", 'separated by ";"'),
        ('"a";"b"\n"1";"2"', ",", 'separated by ";"'),
        ("item;price, net;count\nTea;4,50;2", ",", 'separated by ";"'),
        ("a\tb\tc\n1\t2", ",", r'separated by "\\t"'),
        ("a,b\n1,2", ";", 'separated by ","'),
        ("a,b", "\\t", "must be one character"),
        ("Prices\n\na,b\n1,2", ",", r"line 3 of the CSV has 2 fields, its header 1 \(line 1\)"),
        ("Prices,\na,b\n1,2", ",", "no name for 1 of its 2 columns"),
        ("a,,\n1,2,3", ",", "no name for 2 of its 3 columns"),
        ('a,b\n1,"open\n2,3\n', ",", "line 2 of the CSV cannot be read"),
        ("a,b\n1,2".encode("utf-16-le").decode(), ",", "UTF-16"),
    ],
)
def test_what_would_be_misread_is_refused(text, delimiter, message):
    with pytest.raises(ValueError, match=message):
        csv_text.parse(text, delimiter, True)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text('é,;|" \t\r\n', max_size=5)), st.sampled_from(",;\t|"))
def test_what_is_written_is_read_back(values, delimiter):
    rows = [{"id": str(number), "value": value} for number, value in enumerate(values)]
    assert csv_text.parse(csv_text.manifest(rows, None, delimiter), delimiter, True) == rows


def test_a_stylesheet_for_a_legacy_charset_gives_whole_text():
    stylesheet = """<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
        <output method="text" encoding="ISO-8859-1"/></stylesheet>"""
    assert xml_text.transform('<?xml version="1.0" encoding="UTF-16"?><a>é 4 €</a>', stylesheet) == "é 4 €"
