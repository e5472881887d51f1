"""Publishing parses scripts, and never runs them."""

from datetime import timedelta

from activities.scripts.syntax import syntax_errors
from activities.tasks.registry import KINDS
from headrace import limits
from headrace.compiler import compile_document
from tests.support.documents import document, task


def check(language, expected):
    found = syntax_errors(language, tuple(expected))
    assert [fault.removeprefix("the task will fail: ") for fault in found] == list(expected.values())


def test_javascript():
    check(
        "javascript",
        {
            "function executeScript(event) {\r\n  return (;\r\n}": "line 2, column 11: Unexpected token ';'",
            "x = 'é😀' +;": "line 1, column 11: Unexpected token ';'",
            "function f() {\n  g();\n\n": "line 2, column 7: the script ends too early",
            "'use strict'; with (a) {}": "line 1, column 15: Strict mode code may not include a with statement",
            "(" * 100_000: "RangeError: Maximum call stack size exceeded",
            "while (true) {} // to the end": "",
            "for (;;)": "",
            "let twice = 1": "",
            "let twice = 2": "",
            "throw new SyntaxError('only when it runs')": "",
        },
    )


def test_jsonnet():
    check(
        "jsonnet",
        {
            "{\n  a: ": "line 2, column 6: Unexpected end of file",
            "{'é😀': b}": "line 1, column 8: Unknown variable: b",
            "{a: 1}\0": "the template holds a NUL character; write it as \\u0000",
            "local f = import 'functions'; {a: f.extVar('n')} // to the end": "",
            "1 + error 'only when it runs'": "",
            "local again(n) = again(n) tailstrict; again(0)": "",
        },
    )


def test_parsing_stops_at_its_limit_and_is_tried_again(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(limits, "PARSING_TIME", timedelta(0))
        (fault,) = syntax_errors("jsonnet", ("{}", "{"))
    assert "are not checked" in fault
    assert [bool(fault) for fault in syntax_errors("jsonnet", ("{}", "{"))] == [False, True]


async def test_a_warning_names_the_task_even_inside_an_event_loop():
    flow = document(
        task("JavaScriptTask", "fine", "broken", {"script": "function executeScript(event) {}"}),
        task("JavaScriptTask", "broken", "lost", {"script": "function executeScript(event) { ) }"}),
        task("JavaScriptTask", "lost", (), {"script": "function main(event) {}"}),
    )
    assert sorted(map(str, compile_document("flow", flow, KINDS).warnings)) == [
        "warning: task broken, parameters.script: the task will fail: line 1, column 33: Unexpected token ')'",
        "warning: task lost, parameters: the task will fail: the script must define function executeScript(event)",
    ]
