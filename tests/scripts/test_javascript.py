import math

import pytest

from activities.scripts import ScriptError
from headrace import limits

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_values_keep_their_types_and_only_writes_come_back(js):
    value = {"b": [1, 19.99, True, None], "a": 'é😀\0"\\\u2028', "__proto__": {"x": 1}}
    result = await js.run('event.setParameter("`Task_1_in`", event.getParameter("a-b"))', other=1, **{"a-b": value})
    assert result.writes == {"`Task_1_in`": value}
    assert list(result.writes["`Task_1_in`"]) == list(value)


async def test_reads_are_copies_and_see_earlier_writes(js):
    body = """
        event.getParameter("list").push(2);
        const mine = event.getParameter("list");
        event.setParameter("first", mine);
        mine.push(3);
        event.setParameter("second", event.getParameter("first"));
        event.setParameter("list", undefined);
        event.setParameter("third", event.getParameter("list") === null);
    """
    assert (await js.run(body, list=[1])).writes == {"first": [1], "second": [1], "list": None, "third": True}


async def test_unset_is_null_and_unknown_is_undefined(js):
    assert await js.value("[get('unset'), get('toString')].map(String)", unset=None) == ["null", "undefined"]


async def test_doubles_that_json_lacks(js):
    assert await js.value("get('a').map(String)", a=[math.nan, -math.inf]) == ["NaN", "-Infinity"]
    assert await js.value("[0 / 0, 1e300, new Date(0)]") == [None, 1e300, "1970-01-01T00:00:00.000Z"]


async def test_facts_about_the_run(js):
    names = ["getEventExecutionInfoId", "getIntegrationName", "getRegion", "getGcpProjectId", "getGoogleCloudProjectId"]
    assert await js.value(f"{names}.map(name => event[name]())") == [
        *("execution-1", "orders", "moon-west1", "shop", "shop")
    ]


async def test_dates_and_numbers_are_formatted_in_utc_and_american_english(js):
    assert await js.value("[new Date(0).getHours(), 1234.5.toLocaleString(), 1234.5.toLocaleString('de')]") == [
        *(0, "1,234.5", "1.234,5")
    ]


async def test_log(js):
    result = await js.run('event.log("a"); event.log({b: [1]}); console.error("c", 2, null, new Error("d"))')
    assert result.log == ["a", '{"b":[1]}', "c 2 null Error: d"]


async def test_the_log_is_bounded(js):
    log = (await js.run('for (let i = 0; i < 1000; i++) event.log("x".repeat(5000))')).log
    assert len(log) == limits.LOGGED_LINES and log[-1] == f"... and {1001 - limits.LOGGED_LINES} more lines"
    assert len(log[0]) == limits.MESSAGE_LENGTH and log[0].endswith("(cut from 5000 characters)")


async def test_a_failure_keeps_the_log(js):
    with pytest.raises(ScriptError) as caught:
        await js.run('event.log("so far"); throw 1')
    assert caught.value.log == ["so far"]


@pytest.mark.parametrize(
    "source",
    [
        "const executeScript = (e) => e.setParameter('n', 1)",
        "function executesScript(e) { sloppy = 1; e.setParameter('n', sloppy) } // last line",
        "async function executeScript(e) { await null; e.setParameter('n', await 1) }",
        "function executeScript(e) { Promise.resolve(1).then(n => e.setParameter('n', n)); return Symbol() }",
        "var JSON, Map, event, settings; function executeScript(e) { e.setParameter('n', 1) }; '\\ud800'",
    ],
)
async def test_entry_points(js, source):
    assert (await js.whole(source)).writes == {"n": 1}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n\nlet a = ;", "line 3: SyntaxError: Unexpected token ';'"),
        ("function executeScript(e) {\n  e.log(1);", "line 2: SyntaxError: Unexpected end of input"),
        ("\nmissing()", "line 2: ReferenceError: missing is not defined"),
        ("function executeScript(e) {\n throw new Error('no\\nstock') }", "line 2: Error: no\nstock"),
        ("function executeScript(e) {\n\n\tthrow 'no stock' }", "line 3: no stock"),
        ("function executeScript(e) {\n throw {code: 7} }", 'line 2: {"code":7}'),
        ("function executeScript(e) {\n throw 'a\\ud800' }", "line 2: a\ufffd"),
        ("function executeScript(e) {\n JSON.parse('') }", "line 2: SyntaxError: Unexpected end of JSON input"),
        ("async function executeScript(e) { await 1;\n throw new Error('late') }", "line 2: Error: late"),
        ("function executeScript(e) {\n e.setParameter() }", "line 2: TypeError: setParameter needs the name"),
        ("function executeScript(e) { let a = [];\n a.push(a); e.setParameter('a', a) }", "line 2: TypeError: Conv"),
        ("function executeScript(e) {\n executeScript(e) }", "line 2: RangeError: Maximum call stack size exceeded"),
        ("function executeScript(e) { return new Promise(() => {}) }", "executeScript waits for a promise that never"),
        ("function main() {}", "the script must define function executeScript(event)"),
    ],
)
async def test_errors(js, source, message):
    assert (await js.error(js.whole(source))).startswith(message)


async def test_a_huge_error_is_cut(js):
    assert len(await js.error(js.run('throw new Error("x".repeat(3e6))'))) <= limits.MESSAGE_LENGTH


async def test_nothing_is_left_for_the_next_script(js):
    await js.run("left = 1; Array.prototype.left = 1; event.setParameter('left', 1); event.log('a')", secret=1)
    assert await js.value("[typeof left, typeof [].left, typeof get('left'), typeof get('secret')]") == 4 * [
        "undefined"
    ]


async def test_no_modules_files_network_or_timers(js):
    assert set(await js.value("[typeof require, typeof fetch, typeof process, typeof setTimeout]")) == {"undefined"}
    assert "Not supported" in await js.error(js.run('return import("fs")'))


async def test_lone_surrogates_are_replaced(js):
    result = await js.run('const half = "😀"[0]; event.setParameter(half, {[half]: half}); event.log(half)')
    assert (result.writes, result.log) == ({"\ufffd": {"\ufffd": "\ufffd"}}, ["\ufffd"])


async def test_nesting_is_bounded(js):
    body = "let a = []; for (let i = 1; i < event.getParameter('n'); i++) a = [{}, a]; event.setParameter('a', a)"
    assert "a" in (await js.run(body, n=limits.NESTING)).writes
    for depth in (limits.NESTING + 1, 100_000):
        assert f"a is nested deeper than the limit of {limits.NESTING}" in await js.error(js.run(body, n=depth))


async def test_size_is_bounded(js):
    assert "above the limit of 50 MB" in await js.error(js.value(f"'x'.repeat({limits.VALUE_BYTES + 1})"))


async def test_25_megabytes_pass_through(js):
    rows = [{"id": number, "text": "é" * 120} for number in range(100_000)]
    assert await js.value("get('rows')", rows=rows) == rows
