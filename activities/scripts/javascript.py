"""Runs a JavaScript task in V8. The `event` object is in event.js."""

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from py_mini_racer import JSEvalException, JSParseException, MiniRacer, init_mini_racer

from activities.scripts.errors import ScriptError, syntax_error
from activities.scripts.integers import BigIntegers
from activities.scripts.script import Script, ScriptResult
from headrace import limits
from headrace.expressions import references

_EVENT = Path(__file__).with_name("event.js").read_text()
_USES_BIGINT = re.compile(r"\bBigInt\b|\b[0-9]+n\b")
# V8 reports the place, the message, the line of source, carets under it, and for an Error its stack.
_REPORT = re.compile(r"[^\n]*?:[0-9]+: (.*?)\n[^\n]*\n *\^*\n(?:\n|\Z)", re.DOTALL)
# The user's script is the only one without a name.
_FRAME = re.compile(r"^ +at .*?<anonymous>:([0-9]+):", re.MULTILINE)
_SYNTAX_ERROR = re.compile(r"<anonymous>:([0-9]+): (?:SyntaxError: )?(.*?)\n([^\n]*)\n( *)\^*\n", re.DOTALL)
_LINE_END = re.compile("\r\n|[\n\r\u2028\u2029]")
_PLACE = re.compile(r"\A<anonymous>:([0-9]+):")


def load(memory_mb: int) -> None:
    init_mini_racer(flags=["--single-threaded", f"--max-old-space-size={memory_mb}"])


def run(script: Script) -> ScriptResult:
    if script.parse_only:
        _parse(script.source)
        return ScriptResult({}, [])
    integers = BigIntegers(script)
    with MiniRacer() as engine:
        prepare: Any = engine.eval(_EVENT)
        host = prepare(json.dumps(_settings(script, integers)))
        provide = host["provide"]
        for name, text in script.variables.items():
            provide(name, text)
        failure = None
        try:
            # mini-racer hangs on a last value that it cannot convert, such as half a surrogate pair.
            engine.eval(f"{script.source}\n;undefined")
            host["start"]()
        except JSEvalException as error:
            report = _REPORT.match(str(error))
            failure = (report[1] if report else str(error), str(error))
        log = json.loads(host["log"]())
        if failure := failure or json.loads(host["failure"]()):
            message, trace = failure
            raise ScriptError(message, _line(trace, script.source), log)
        writes = integers.parse(host["writes"](), has_bigint=True)
    if not _USES_BIGINT.search(script.source):  # Such a script prints integers that only look like rounded ones.
        writes = integers.mend_text(writes, has_bigint=True)
    return ScriptResult(writes, [*integers.warnings, *log])


@cache
def _parser() -> MiniRacer:
    """V8 refuses a script that declares a name again after it has parsed it, and before it runs any of it."""
    engine = MiniRacer()
    engine.eval("let __onlyParse")
    return engine


def _parse(source: str) -> None:
    with suppress(JSEvalException):
        try:
            _parser().eval(f"{source}\n;let __onlyParse")
        except JSParseException as error:
            raise _place_syntax_error(str(error), source) from None


def _place_syntax_error(report: str, source: str) -> ScriptError:
    if not (found := _SYNTAX_ERROR.match(report)):
        return ScriptError(report.strip().rpartition("\n")[2])
    line, lines = int(found[1]), _LINE_END.split(source)
    if line > len(lines):
        lines = _LINE_END.split(source.rstrip())
        return syntax_error("the script ends too early", len(lines), len(lines[-1]) + 1)
    before = found[3].encode("utf-16-le")[: 2 * len(found[4])]  # V8 counts UTF-16 units.
    return syntax_error(found[2], line, len(before.decode("utf-16-le", "ignore")) + 1)


def _settings(script: Script, integers: BigIntegers) -> dict[str, Any]:
    def system(name: str) -> Any:
        return json.loads(script.variables.get(name, "null"))

    return {
        "executionId": system(references.EXECUTION_ID),
        "integrationName": system(references.INTEGRATION_NAME),
        "region": system(references.REGION),
        "projectId": system(references.PROJECT_ID),
        "bigIntegers": [[str(integer) for integer in group] for group in integers.by_double.values()],
        "maxLines": limits.LOGGED_LINES,
        "maxLineLength": limits.MESSAGE_LENGTH,
        "maxNesting": limits.NESTING,
    }


def _line(trace: str, source: str) -> int | None:
    place = _FRAME.search(trace) or _PLACE.search(trace)
    return min(int(place[1]), len(source.splitlines())) if place else None
