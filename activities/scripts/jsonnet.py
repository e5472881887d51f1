"""Runs a Data Transformer task in go-jsonnet. The `functions` library is in the folder of that name."""

import json
import re
from functools import partial

import _gojsonnet

from activities.scripts import functions
from activities.scripts.errors import ScriptError, syntax_error
from activities.scripts.integers import BigIntegers
from activities.scripts.script import Script, ScriptResult
from headrace.expressions.values import quote

_FILE = "template"
_PLACE = rf"{_FILE}:\(?([0-9]+):\S*"
_SYNTAX_ERROR = re.compile(rf"(?:{_PLACE} )+(.*)")
_PLACED_ERROR = re.compile(rf"{_FILE}:\(?([0-9]+):([0-9]+)\S* (?:{_FILE}:\S+ )*(.*)")
# The message is followed by frames, each of which is a place and a description between tabs.
_RUNTIME_ERROR = re.compile(r"RUNTIME ERROR: (.*?)(?:\n\t[^\t\n]*\t|\Z)", re.DOTALL)
_FRAME = re.compile(rf"^\t{_PLACE}\t", re.MULTILINE)
_FIELD = re.compile(r'^\tField (".*")\t$', re.MULTILINE)


def run(script: Script) -> ScriptResult:
    if "\0" in script.source:
        raise ScriptError("the template holds a NUL character; write it as \\u0000")
    if script.parse_only:
        _parse(script.source)
        return ScriptResult({}, [])
    integers = BigIntegers(script)
    writes = integers.parse(_evaluate(script), has_bigint=False)
    if not isinstance(writes, dict):
        raise ScriptError(f"the template must give an object whose keys name variables, but gave {quote(writes)}")
    return ScriptResult(integers.mend_text(writes, has_bigint=False), integers.warnings)


def _parse(source: str) -> None:
    try:
        # All that follows `else` is one expression, which is parsed and checked but never evaluated.
        _gojsonnet.evaluate_snippet(_FILE, f"if true then 0 else\n{source}")
    except RuntimeError as error:
        if not (found := _PLACED_ERROR.match(str(error))):
            raise ScriptError(str(error).partition("\n")[0]) from None
        line = int(found[1]) - 1
        before = source.split("\n")[line - 1].encode()[: int(found[2]) - 1]  # Go counts bytes.
        raise syntax_error(found[3], line, len(before.decode(errors="ignore")) + 1) from None


def _evaluate(script: Script) -> str:
    # Given as code, JSON takes ten times as long to load as through parseJson, and five times the memory.
    keys = {name: f"JSON text {number}" for number, name in enumerate(script.variables)}
    refused: list[str] = []
    try:
        text: str = _gojsonnet.evaluate_snippet(
            _FILE,
            _with_strict_std(script.source),
            ext_vars={key: script.variables[name] for name, key in keys.items()},
            ext_codes={name: f"std.parseJson(std.extVar({json.dumps(key)}))" for name, key in keys.items()},
            import_callback=partial(_import, refused),
            native_callbacks={"call": (("name", "arguments"), partial(functions.call, script))},
        )
    except RuntimeError as error:
        if not refused:
            raise _explain(str(error)) from None
    if refused:
        raise _refusal(refused[0], script.source)
    return text


def _with_strict_std(source: str) -> str:
    """Gives `std` the library's functions that decode bytes. The template's lines keep their numbers."""
    if not (used := [name for name in ("base64Decode", "decodeUTF8") if name in source]):
        return source
    fields = ", ".join(f'{name}:: (import "functions").{name}' for name in used)
    return f"(function(std) {source}\n)(std {{ {fields} }})"


def _import(refused: list[str], _folder: str, name: str) -> tuple[str, bytes]:
    # Raising is no option: the binding reads past the end of an exception's message.
    if name != "functions":
        refused.append(name)
        return name, b"error 'refused'"
    return name, functions.LIBRARY


def _refusal(name: str, source: str) -> ScriptError:
    place = re.search(rf"""\bimport\w*\s*@?["']{re.escape(name)}["']""", source)
    line = source.count("\n", 0, place.start()) + 1 if place else None
    return ScriptError(f'cannot import {quote(name)}: a template can import only "functions"', line)


def _explain(report: str) -> ScriptError:
    if syntax := _SYNTAX_ERROR.match(report):
        return ScriptError(syntax[2], int(syntax[1]))
    runtime = _RUNTIME_ERROR.match(report)
    message = runtime[1].strip() if runtime else report.partition("\n")[0]
    if frame := _FRAME.search(report):
        return ScriptError(message, int(frame[1]))
    fields = _FIELD.findall(report)
    return ScriptError(f"in {fields[-1]}: {message}" if fields else message)
