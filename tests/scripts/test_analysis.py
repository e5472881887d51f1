import subprocess
import sys

import pytest

from activities.scripts import unknown_functions, variables_read

LIBRARY = 'local f = import "functions"; '


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("", ()),
        ("e.setParameter('c', e.getParameter('a') + e . getParameter( \"`b`\" ) + e.getParameter('a'))", ("a", "`b`")),
        ("e.log('http://host'); e.getParameter('a') // isn't e", ("a",)),
        ("e.log(`${n} //`); e.getParameter('a')", ("a",)),
        ("`${e.getParameter('a')}`", ("a",)),
        ("x = /[/*]/; e.getParameter('a'); y = /[*/]/", ("a",)),
        ("// note\u2028e.getParameter('a')", ("a",)),
        ("<!-- /*\ne.getParameter('a') // */", ("a",)),
        ("e.getParameter(name)", None),
        ("e.getParameter('a' + n)", None),
        ("e.getParameter(`a`)", None),
        ("e.getParameter('\\x61')", None),
        ("e?.getParameter('a')", None),
        ("e['get' + 'Parameter']('a')", None),
        ("const {getParameter: get} = e; get('a')", None),
        ("helper(e)", None),
        ("with (e) { x }", None),
        ("arguments[0][method]('a')", None),
        ("eval(code)", None),
        ("\\u0065[method]('a')", None),
        ("e.valueOf()[method]('a')", None),
        ("x = /'/; e.getParameter(name); y = /'/", None),
    ],
)
def test_javascript_reads(body, names):
    source = f"/** @param {{Event}} e */\nfunction executeScript(e) {{ {body}\n}}"
    assert variables_read("javascript", source) == names


@pytest.mark.parametrize(
    "source",
    [
        "const executeScript = (e) => e.getParameter('a')",
        "function executeScript(e) {} function executeScript(other) { other[method]('a') }",
        "function executeScript($e) { $e[method]('a') }",
    ],
)
def test_an_unusual_entry_point_gets_everything(source):
    assert variables_read("javascript", source) is None


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("{}", ()),
        ("{a: f.extVar('a'), b: std.extVar(/* std */ \"`b`\")} # f.extVar(c)", ("a", "`b`")),
        ("{u: 'http://x', a: f.extVar('a')}", ("a",)),
        ("{u: @'\\', a: f.extVar('a'), v: ''}", ("a",)),
        ("{u: |||\n  it's /*\n  |||\n|||, a: f.extVar('a')} // */", ("a",)),
        ("{a: f.extVar('a' + 'b')}", None),
        ("{a: f.extVar(x='a')}", None),
        ("{a: f.extVar('\\u0061')}", None),
        ("{a: f.map(f.extVar, ['a'])}", None),
        ("{a: std['extVar']('a')}", None),
        ("local g = f; {a: g[name]('a')}", None),
        ("{a: (import 'functions')[name]('a')}", None),
        ("{a: std.get(std, 'extVar')('a')}", None),
        ("{a: |||\nbroken", None),
        ("f.extVar", None),
    ],
)
def test_jsonnet_reads(body, names):
    assert variables_read("jsonnet", LIBRARY + body) == names


@pytest.mark.parametrize(
    ("source", "names"),
    [
        (LIBRARY + "{a: f.nope(f.map(f.other, [])), b: f.nope(), c: f.parseXml('')}", ["nope", "other"]),
        ("local lib = import 'functions', f = {x: 1}; {a: lib.nope(), b: f.x}", ["nope"]),
        (LIBRARY + "{a: 'f.nope()', b: row.f.nope} // f.nope()", []),
        (LIBRARY + "{a: [f.name for f in files], b: f.nope()}", ["nope"]),
        ("local f = (import 'functions') + {mine: 1}; {a: f.mine}", []),
        (LIBRARY + "f.", []),
        ("", []),
    ],
)
def test_unknown_functions(source, names):
    assert unknown_functions(source) == names


def test_importing_the_package_loads_no_engine():
    program = "import sys; from activities.scripts import *; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "activities.scripts.pool" in modules
    assert not {"py_mini_racer", "_gojsonnet", "lxml", "re2", "temporalio"} & set(modules)
