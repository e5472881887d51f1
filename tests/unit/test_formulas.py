"""What formulas compute, and what they say when they cannot."""

import json
import math
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from activities.tasks.registry import KINDS
from headrace import limits
from headrace.compiler import compile_document
from headrace.errors import DocumentError, TaskError
from headrace.expressions.formulas import FormulaError, beyond_google, outline, to_formulas, to_mapping
from headrace.expressions.mapping import compile_mapping
from headrace.expressions.mapping.catalogue import ADDED, FAMILIES
from headrace.expressions.values import DataType, convert
from tests.support.documents import document, task, var

PAGE = (Path(__file__).parents[2] / "docs" / "formulas.md").read_text()
TABLES = PAGE.split("## Functions")[1].split("## Families")[0]
ROWS = [line.split(" | ") for line in TABLES.splitlines() if line.startswith("| `")]
TYPES = {"n": DataType.INT, "d": DataType.DOUBLE, "s": DataType.STRING, "ns": DataType.INT_ARRAY}
GIVEN = {"n": 7, "d": 0.1, "s": "12", "ns": [1, 2], "unset": None}
GIVEN["o"] = {"n": 7, "half": 0.5, "price": "19.99", "name": "Weir", "tags": ["b", "a"], "big": 2**63 - 1}


def run(text, **given):
    variables = GIVEN | given

    def write(name, value):
        variables[name] = convert(value, TYPES.get(name, DataType.JSON))

    compile_mapping(to_mapping(text, TYPES)).run(variables, write, math.inf)
    return variables


def faults(text):
    with pytest.raises(FormulaError) as caught:
        to_mapping(text, TYPES)
    return caught.value.faults


def test_the_example_on_the_page_gives_its_invoice():
    (step,) = YAML(typ="safe").load(PAGE.split("```yaml")[1].split("```")[0])["steps"]
    order, invoice = map(json.loads, re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL))
    assert run(step["map"], order=order)["invoice"] == invoice


def test_the_page_lists_every_function_and_no_other():
    listed = {name for row in ROWS for name in re.findall(r"`(\w+)\(", row[0])}
    known = {name for functions in (FAMILIES | ADDED).values() for name in functions}
    assert listed == known - {"FILTER_ELEMENTS"}


def test_each_example_in_the_tables_gives_its_result():
    examples = [(row[2].strip("`"), json.loads(row[3].strip("`| "))) for row in ROWS if row[2].startswith("`")]
    assert len(examples) > 50
    assert [(text, repr(run(f"$out$ = {text}")["out"])) for text, _ in examples] == [(t, repr(r)) for t, r in examples]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 + 3 * 4 - -1", 15),
        ("10 - 2 - 3", 5),
        ("$n$ / 2", 3.5),
        ("$n$.DIVIDE(2)", 3),
        ("$o.n$.DIVIDE(2)", 3.5),
        ("$o.n$.int:DIVIDE(2)", 3),
        ("$n$.MULTIPLY($o.half$)", 3.5),
        ("$ns$.APPEND($o.half$)", [1, 2, 0.5]),
        ("$ns$.CONTAINS(1.5)", False),
        ("$d$ + 0.2", 0.3),
        ("$o.price$ * 3", 59.97),
        ("$o.big$ - 1", 2**63 - 2),
        ("$o.big$.ROUND()", 2**63 - 1),
        ("1e300 * 10", 1e301),
        ("-$n$ % 4", -3),
        ("(-2.5).ROUND(0)", -3),
        ("(-$o.half$).ROUND()", 0),
        ("(-0.001).TO_FIXED(2)", "0.00"),
        ("1250.ROUND(-2)", 1300),
        ('"n-" + $o.n$ + 1', "n-71"),
        ('"total " + 12345678.9', "total 12345678.9"),
        ('"total " + ($o.half$ * 24691357.8)', "total 12345678.9"),
        ("$s$ + $s$", "1212"),
        ("$o.tags$ + [1]", ["b", "a", 1]),
        ("$o.tags$.LENGTH()", 2),
        ('$o.price$ > "5"', True),
        ('$unset$ = "a" OR $unset$ == null', True),
        ("$unset$ != null AND $unset$ > 3", False),
        ("NOT $o.missing$ AND NOT 1 = 2", True),
        ("$unset$.TRIM().LENGTH() ?? $o.missing$ ?? $n$", 7),
        ("$o.missing$ ?? 1 > 0", True),
        ("false ?? true", False),
        ("IF($n$ = 7, 1, 1 / 0)", 1),
        ('{"a.b": $n$, c: null, d: [$unset$, 1,],}', {"a.b": 7, "c": None, "d": [None, 1]}),
        ('[$o$.tags[0], $o$["name"], $o.tags$[-1], $o.tags$[$n$]]', ["b", "Weir", "a", None]),
        ("[1, 2].FOR_EACH(~a -> [5, 6].FOR_EACH(~b -> ~a))", [[1, 1], [2, 2]]),
        ("[1, 2].FOR_EACH(~a -> [10].FOR_EACH(~b -> ~b - ~a))", [[9], [8]]),
        ("[[2, 'a'], [10, 'b'], [2, 'A']].SORT()", [[2, "A"], [2, "a"], [10, "b"]]),
        ("['2030-01-01T10:00Z', '2030-01-01T11:00+02:00'].MIN()", "2030-01-01T11:00+02:00"),
        ("[1, true, 1.0, {a: 1}, {a: 1}].DISTINCT()", [1, True, {"a": 1}]),
        ("'é🌊 x'.REPLACE_REGEX('\\s|$', '$$')", "é🌊$x$"),
        ("'a=1 b=2'.EXTRACT_ALL('(\\w)=(\\d)')", [["a", "1"], ["b", "2"]]),
        (f"'{'a' * 50}!'.MATCHES('^(a+)+$')", False),
        ("'a # b'  # c\n  .TRIM()\r\n  + 'it''s'", "a # bit's"),
        ("'2030-03-30T12:00'.ADD_TIME(1, 'day', 'Europe/Paris')", "2030-03-31T12:00:00+02:00"),
        ("'2030-03-30T12:00'.ADD_TIME(24, 'hours', 'Europe/Paris')", "2030-03-31T13:00:00+02:00"),
        ("'2030-10-27T01:30Z'.START_OF('hour', 'Europe/Paris')", "2030-10-27T02:00:00+01:00"),
        ("'2030-10-27T12:00Z'.START_OF('day', 'Europe/Paris')", "2030-10-27T00:00:00+02:00"),
        ("'2030-05-05T23:00-07:00'.FORMAT_TIME('d HH XXX')", "5 23 -07:00"),
        ("'Tue, 5 mar 2030 12:07 AM GMT'.PARSE_TIME('EEE, d MMM yyyy hh:mm a z')", "2030-03-05T00:07:00Z"),
        ("1500.PARSE_TIME()", "1970-01-01T00:00:01.500Z"),
    ],
)
def test_a_formula_gives_what_its_writer_expects(text, expected):
    assert repr(run(f"$out$ = {text}")["out"]) == repr(expected)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("$out$ = $o.big$ + 1", "above the limit of 64 bits"),
        ("$out$ = $n$ * $o.big$", "above the limit of 64 bits"),
        ("$out$ = [$o.big$, 1].SUM()", "above the limit of 64 bits"),
        ("$out$ = 1e300 * 1e300", "outside the range of a double"),
        ("$out$ = $o.n$.EXPONENT(1e18)", "far too large"),
        ("$out$ = $d$ / 0", "division by zero"),
        ("$out$ = $o.price$ + 1", "use ADD() for numbers"),
        ("$out$ = $o.price$ + $o.price$", "use ADD() for numbers"),
        ("$out$ = $o.name$ * 2", '"Weir" is not a number'),
        ("$out$ = true * 2", "true is not a number"),
        ("$out$ = 2 * $o.missing$", "$o.missing$ has no value"),
        ("$out$ = $o.tags$.TO_UPPERCASE()", "is not text"),
        ("$out$ = $o.tags$.GET(0.5)", "not a whole number"),
        ("$out$ = $ns$.GET(0.5)", "not a whole number"),
        ("$out$ = $o.name$ < 3", "cannot be ordered"),
        ("$out$ = [1, 'a'].SORT()", "not a mixture"),
        ("$out$ = IF($o.n$, 1, 2)", "neither true nor false"),
        ("$out$ = '30.02.2030'.PARSE_TIME('dd.MM.yyyy')", "out of range"),
        ("$out$ = '20300101'.TO_MILLIS()", "is not a time"),
        ("$out$ = NOW().ADD_TIME(1e9, 'days')", "outside the years"),
        ("$out$ = 'a'.PAD_LEFT(1e12)", "above the limit"),
        ("$out$ = $unset$", "$unset$ has no value"),
        ("$n$ = 7 / 2", "3.5 is not a whole number"),
        ("$ns$ = [1, $o.half$]", "0.5 is not a whole number"),
    ],
)
def test_a_result_that_would_be_wrong_is_an_error(text, reason):
    with pytest.raises(TaskError, match=re.escape(reason)):
        run(text)


def test_ways_to_set_a_variable():
    found = run(
        "$n$ = 7 / 2 AS int\n$d$ ?= $o.missing$\n$s$ ?= $unset$\n$a.b$ = '[1]'\n$a.c$ = '[1]' AS json $e$ = $n$"
    )
    assert [found[name] for name in "ndsae"] == [3, 0.1, "12", {"b": "[1]", "c": [1]}, 3]


def test_now_is_the_present():
    before = datetime.now(UTC).replace(microsecond=0)
    assert before <= datetime.fromisoformat(run("$out$ = NOW('Asia/Tokyo')")["out"]) <= datetime.now(UTC)


def test_all_faults_come_at_once_with_their_places_and_the_nearest_names():
    text = "$a$ = $s$.TO_UPERCASE().trim()\n$b$ = (1 +\n$c$ = $ns$\n  .map(~row -> ~rwo)\n$e$ = $n$.itn:ADD(True)"
    assert [(fault.line, fault.column, fault.text, fault.suggestion) for fault in faults(text)] == [
        (1, 11, "TO_UPERCASE", "TO_UPPERCASE"),
        (1, 25, "trim", "TRIM"),
        (2, 11, "", ""),
        (4, 4, "map", "FOR_EACH"),
        (4, 16, "~rwo", "~row"),
        (5, 11, "itn", "int"),
        (5, 19, "True", "true"),
    ]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("true AND true OR false", "add brackets"),
        ("1 < 2 < 3", "join the two with AND"),
        ("$s$ + 1", "text on one side and a number on the other"),
        ("true && false", "write AND"),
        ("$name", "$name$"),
        ('"open', "close the text"),
        ('"\\d"', "single quotes"),
        ("007", "begins with a zero"),
        ("{a: 1, a: 2}", "twice"),
        ("$s$.TRIM", "write TRIM()"),
        ("TRIM($s$)", "$name$.TRIM("),
        ("$s$.SPLIT()", "takes 1 parameter, but has 0"),
        ("IF(true, 1)", "takes 3, 5 or more"),
        ("$ns$.FILTER(x => x)", "~x -> "),
        ("$ns$.FILTER(true)", "takes a lambda"),
        ("$s$.MATCHES('(?=a)')", "not a regular expression"),
        ("$s$.REPLACE_REGEX('a', '$1')", "no group 1"),
        ("$s$.ADD_TIME(1, 'dais')", "did you mean day?"),
        ("NOW('Paris')", "not a time zone"),
        ("$s$.PARSE_TIME('yyyy-mm-dd')", "mm is the minute"),
        ("(" * 5000, "nested too deeply"),
        ("- " * 5000, "nested too deeply"),
        ("1.ADD(" * 40 + "1" + ")" * 40, "nested too deeply"),
        ("1" + " + 1" * 6000, "more values and calls"),
        ("1" + "\n$a$ = [$a$, $a$, $a$, $a$, $a$, $a$, $a$, $a$, $a$, $a$]" * 300, "more values and calls"),
        (" " * limits.FORMULAS_LENGTH, "longer than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_says_what_to_do(text, advice):
    (fault,) = faults(f"$out$ = {text}")
    assert advice in fault.message


def test_the_outline_has_what_each_line_sets_and_reads_despite_faults():
    lines = outline("$a.b$ = $c$.d.NOPE(~x -> ~x + $e$)\n$f$ = $config.g$ +", lambda text: text.replace("config.", ""))
    found = [[(str(item.reference), item.line, item.column) for item in (line.sets, *line.reads)] for line in lines]
    assert found == [[("$a.b$", 1, 1), ("$c.d$", 1, 9), ("$e$", 1, 31)], [("$f$", 2, 1), ("$g$", 2, 7)]]


def test_what_google_lacks_is_named():
    portable = '$a$ = {"k": [$n$.ADD(1)], "t": "to " + $s$}\n$b$ = $ns$.FOR_EACH(~x -> ~x > 1) ?? []'
    assert beyond_google(to_mapping(portable, TYPES)) == []
    assert beyond_google(to_mapping("$a$ = IF(true, $s$.TRIM(), $o$.SUM())", TYPES)) == ["IF", "TRIM", "value:SUM"]


def test_long_formulas_are_broken_over_lines():
    members = ", ".join(f'"member {number}": $order.lines[{number}].price$' for number in range(4))
    text = to_formulas(to_mapping(f"$a$ = {{{members}}}\n$b$ = $s$" + ".TO_LOWERCASE()" * 7, TYPES), TYPES)
    assert text.splitlines() == [
        "$a$ = {",
        *(f'  "member {number}": $order.lines[{number}].price${"," * (number < 3)}' for number in range(4)),
        "}",
        "$b$ = $s$",
        *["  .TO_LOWERCASE()"] * 7,
    ]


def compiled(mapping):
    flow = document(task("FieldMappingTask", "m", (), {"mapping": mapping}), variables=[var("n", "INT", "IN")])
    return compile_document("flow", flow, KINDS)


def test_a_task_has_the_same_plan_with_formulas_as_with_rows():
    text = "# Halve it.\n$n$ = $n$.DIVIDE(2)\n$a.b$ = {c: $n$}"
    assert (
        compiled(text).plan
        == compiled(to_mapping(text, TYPES)).plan
        == compiled(json.dumps(to_mapping(text, TYPES))).plan
    )
    assert compiled(text).plan != compiled(to_mapping(text, {})).plan


def test_a_task_reports_its_faults_by_line_and_column():
    with pytest.raises(DocumentError, match=r"task m, .*line 2, column 11: .*did you mean ROUND"):
        compiled("$a$ = 1\n$b$ = $n$.ROUNDD()")


def test_a_variable_in_double_quotes_gets_a_warning_and_exact_text_gets_none():
    text = """$a$ = "Hi $n$".RESOLVE_TEMPLATE()\n$b$ = 'Hi $n$'.REPLACE_ALL(".", "")\n$c$ = "Hi $n$\""""
    (warning,) = compiled(text).warnings
    assert "line 3, column 7: $n$ in quotes is not filled in" in warning.message


def test_in_steps_a_template_can_name_a_config_value_and_a_plain_text_gets_a_warning():
    text = '$a$ = {"to": ["$config.desk$"]}.RESOLVE_TEMPLATE()\n$b$ = "to $a$"'
    flow = {"config": {"desk": "north"}, "outputs": {"a": "json", "b": "json"}, "steps": [{"id": "m", "map": text}]}
    result = compile_document("flow", flow, KINDS)
    variables = {"`CONFIG_desk`": "north"}
    compile_mapping(*result.plan.bodies["m"].parameters.values()).run(variables, variables.__setitem__, math.inf)
    assert variables["a"] == {"to": ["north"]}
    assert ["not filled in" in warning.message for warning in result.warnings] == [True]
