"""Problems have their line, their column and the nearest right name."""

import json

import pytest

from activities.tasks.registry import KINDS
from headrace.compiler import compile_source, locating
from headrace.convert import convert
from headrace.document.source import read_text
from headrace.errors import DocumentError
from tests.support.calls import call, for_each
from tests.support.documents import document, mapping, private, task, var, when

STEPS = """\
# Zoë's flow 😀
triggers: {cron: 61 * * * *}
inputs:
  order: {schema: {properties: {id: {type: integer}, total: {}, lines: {items: {properties: {sku: {}}}}}}}
  name: strng
  pin: {type: int, masked: true, defualt: 12345678}  # or 87654321
outputs: {total: double, never: string}
config: {shop: "http://me:hunter2@127.0.0.1:1", tokn: {maskd: true, default: hunter2}}
steps:
  - id: shout
    map: |
      $a$ = "TO_UPERCASE"
      $loud$ = $nam$.TO_UPERCASE()
      $total$ = $order.totl$ + 1
  - id: price
    forEach: {in: $ordr.lines$, as: line}
    steps:
      - id: look-up
        http: {url: $config.shp$/$lin.sku$/$order.lines.skus$, respnseBody: $price$, httpMethod: PSOT}
        retry: {strategy: exponental}
        onError: continue
      - {id: times, map: "$cost$ = \\"é\\" + $price.amount$ * $pin.x$"}
  - id: wait
    if: $totl$ > 100 AND $loud$ = "x"
    http: {url: "http://127.0.0.1:1", additionalHeaders: {X-Api-Key: hunter2, Note: $nte$}}
    next: shoot
"""


def problems(text):
    try:
        return compile_source("flow", read_text(text), KINDS).warnings
    except DocumentError as error:
        return error.problems


def pointed_at(text, problem):
    line = text.splitlines()[problem.line - 1]
    return line[problem.column - 1 : problem.position.end_column - 1]


@pytest.mark.parametrize("dress", [str, lambda text: text.replace("\n", "\r\n"), lambda text: f"```yaml\n{text}```\n"])
def test_every_slip_in_steps_is_found_at_once_and_in_their_words(dress):
    text = dress(STEPS)
    found = [
        (item.place, item.field, pointed_at(text, item), item.as_data().get("suggestion")) for item in problems(text)
    ]
    assert found == [
        ("trigger cron_trigger/flow/61+*+*+*+*", "cron", "61 * * * *", None),
        ("variable name", "", "strng", "string"),
        ("variable pin", "defualt", "defualt", "default"),
        ("variable never", "", "never", None),
        ("config tokn", "maskd", "maskd", "masked"),
        ("step shout", "map", "$nam$", "$name$"),
        ("step shout", "map", "TO_UPERCASE", "TO_UPPERCASE"),
        ("step shout", "map", "$order.totl$", "$order.total$"),
        ("step price", "forEach.in", "$ordr.lines$", "$order.lines$"),
        ("step look-up", "http", "shp", "shop"),
        ("step look-up", "http.url", "$lin.sku$", "$line.sku$"),
        ("step look-up", "http.url", "$order.lines.skus$", "$order.lines.sku$"),
        ("step look-up", "http.respnseBody", "respnseBody", "responseBody"),
        ("step look-up", "http.httpMethod", "PSOT", "POST"),
        ("step look-up", "retry.strategy", "exponental", "exponential"),
        ("step times", "map", "$pin.x$", None),
        ("step wait", "if", "$totl$", "$total$"),
        ("step wait", "http.additionalHeaders", "$nte$", None),
        ("step wait", "next", "shoot", "shout"),
    ]
    assert problems(text)[6].line == 13 + text.startswith("`")


def test_an_excerpt_gives_no_secret_away():
    shown = " ".join(f"{item.position.excerpt} {item.as_data()}" for item in problems(STEPS))
    assert "X-Api-Key: *******, Note: $nte$" in shown
    assert [secret for secret in ("hunter2", "12345678", "87654321") if secret in shown] == []


@pytest.mark.parametrize("indent", [None, "\t"])
def test_googles_form_in_json_gets_warnings_with_their_places(indent):
    wrapped = {"url": {"key": "url", "value": {"stringValue": 'http://x/"😀"/$ordr$/$unset$/$count.x$'}}}
    variables = [var("order", "JSON", "IN"), var("unset", "STRING"), var("count", "INT", "IN")]
    flow = document(task("GenericRestV2Task", "get", (), wrapped, displayNam="x"), variables=variables)
    text = "// An export\n" + json.dumps(flow, indent=indent).replace("taskConfigs", "task_configs")
    assert [(item.severity, item.place, pointed_at(text, item)) for item in problems(text)] == [
        ("warning", "task get", at) for at in ('"displayNam"', "$ordr$", "$unset$", "$count.x$")
    ]


def test_a_scripts_own_line_becomes_the_files():
    text = "steps:\n  - javascript: |\n      function executeScript(event) {\n        var x = ;\n      }\n"
    assert [item.line for item in problems(text)] == [4]


def test_text_that_cannot_be_parsed_has_its_position_too():
    with pytest.raises(DocumentError) as caught:
        read_text("steps:\n  - a: b: c\n", "YAML")
    assert (caught.value.problems[0].line, caught.value.message.count("line")) == (2, 1)


@pytest.mark.parametrize(
    "text",
    [
        "steps: [{http: 'http://x/?$filter=a&$top=5'}]",
        "inputs: {a: int, b: int}\nsteps: [{http: http://x/$a$and$b$}]",
        "variables: {a: {default: null}}\nsteps: [{http: http://x/?a=$a$}]",
        "steps: [{javascript: 'function executeScript(e) { e.setParameter(\"a\", 1) }'}, {http: http://x/$a$}]",
        "inputs: {a: {schema: {properties: {line1: {}}}}}\nsteps: [{http: http://x/$a.line2$/$a.other$}]",
        "inputs: {a: {schema: {properties: {item: {}}}}}\nsteps: [{map: $a.items$ = 1}, {http: http://x/$a.items$}]",
        "triggers: {webhook: shop}\nsteps: [{http: http://x/$ConnectorEventPayload.id$/$`ExecutionId`$}]",
        json.dumps(
            document(
                for_each(),
                mapping("use", "m", "n"),
                triggers=[private("each", "use")],
                variables=[var("items", "INT_ARRAY", "IN"), var("n", "INT")],
            )
        ),
        json.dumps(
            document(
                call("other"),
                mapping("use", "m", "x"),
                triggers=[private("open", "use")],
                variables=[var("n", "INT", "IN"), var("x", "INT")],
            )
        ),
    ],
)
def test_what_is_sound_has_no_problem_and_needs_no_positions(text, monkeypatch):
    monkeypatch.delattr(locating, "Layout")
    assert problems(text) == []


@pytest.mark.parametrize("start", ["get", [when("exists($nowhere$)", "get")]])
def test_what_is_only_a_warning_in_googles_form_still_converts_to_steps(start):
    variables = [var("unset", "STRING"), var("never", "INT", "OUT"), var("count", "INT", "IN")]
    get = task("GenericRestV2Task", "get", [when("$count.x$ = $unset$", "use")], {"url": "http://x/$PLACEHOLDER$"})
    flow = document(get, mapping("use", "copy", "unset"), variables=variables, start=start)
    text = convert("flow", read_text(json.dumps(flow)), KINDS, "steps").text
    assert {item.severity for item in problems(text)} == {"warning"}
