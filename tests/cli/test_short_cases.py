"""Test cases in the short form."""

import json
from xml.etree import ElementTree

from tests.support.calls import for_each
from tests.support.documents import document, private, retry, task, var
from tests.support.server import headrace

# Nothing listens there, so the task succeeds only when it is mocked.
LOOK_UP = {
    "url": "http://127.0.0.1:1/prices/$n$",
    "httpMethod": "POST",
    "urlQueryStrings": {"note": "a&b"},
    "additionalHeaders": {"X-Version": "1.10", "X-Api-Key": "k-123456"},
    "requestBody": {"line": {"number": "$n$"}},
    "responseBody": "$price$",
}
PRICES = document(
    for_each(aggregatorParameterMapping={"price": "prices"}),
    task("GenericRestV2Task", "look-up", (), LOOK_UP, **retry("FIXED_INTERVAL", 1, "1h")),
    triggers=[private("each", "look-up")],
    variables=[var("items", "INT_ARRAY", "IN"), var("n", "INT"), var("price", "JSON"), var("prices", "JSON", "OUT")],
)
EACH = "mocks: {look-up: [{responseBody: 5}, {fail: 503, times: 1, responseBody: {}}]}"

# By name: the message of its failure, if it is to fail, and the rest of the case.
CASES = {
    "one answer": ("", "expect: {outputs: {prices: [{a: 1}, {a: 1}], 'prices[1].a': 1.0}, ran: [loop, look-up]}"),
    "an answer a pass": ("", EACH + ", expect: {outputs: {prices: [5, {}]}}"),
    "all requests": ("", "expect: {requests: {look-up: {method: post, headers: {x-version: 1.10}}}}"),
    "each request": (
        "",
        EACH + ", expect: {requests: {look-up: [{url: '/prices/1?note=a%26b'}, {body: {line: {number: 2}}}]}}",
    ),
    "no credential": ("", "expect: {requests: {look-up: {headers: {X-Api-Key: '[credential]'}}}}"),
    "an error": ("", "mocks: {look-up: {fail: 402}}, expect: {error: mocked to fail}"),
    "too few answers": ("more often than its mock has answers", "mocks: {look-up: [{}]}"),
    "other output": ("prices[1].a is 1, not 2", "expect: {outputs: {prices: [{a: 1}, {a: 2}]}}"),
    "other body": (
        "in request 2, the body.line.number is 2, not 1",
        "expect: {requests: {look-up: {body: {line: {number: 1}}}}}",
    ),
    "other url": ("the url is /prices/1?note=a%26b, not /prices/1", "expect: {requests: {look-up: {url: /prices/1}}}"),
    "other count": ("it ran 2 times, not 0", "expect: {requests: {look-up: []}}"),
    "no request": ("its kind sends no request", "expect: {requests: {loop: {}}}"),
    "not skipped": ("but it ran", "expect: {skipped: look-up}"),
    "fails unasked": ("mocked to fail", "mocks: {look-up: {fail: 402}}, expect: {ran: []}"),
    "other error": ("does not contain", "mocks: {look-up: {fail: 402}}, expect: {error: declined}"),
    "no error": ("it was to fail", "expect: {error: ''}"),
}


def run(folder, text, *command):
    for name in ("prices", "other"):
        (folder / f"{name}.json").write_text(json.dumps(PRICES))
    (folder / "prices.test.yaml").write_text(text)
    return headrace(*command, ".", cwd=folder)


def test_each_expectation_passes_and_fails(tmp_path):
    cases = [f"  - {{name: {name}, inputs: {{items: [1, 2]}}, {rest}}}" for name, (_, rest) in CASES.items()]
    text = "\n".join(["mocks: {look-up: {responseBody: {a: 1}}}", "tests:", *cases])
    done = run(tmp_path, text, "test", "--junit-xml", "report.xml")
    assert done.returncode == 1, done.stdout + done.stderr
    (suite,) = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert len(suite) == len(CASES)
    for item in suite:
        wanted, found = CASES[item.get("name")][0], item.findtext("failure", "")
        assert (wanted in found, bool(found)) == (True, bool(wanted)), (item.get("name"), found)


def test_misspelt_names_are_errors(tmp_path):
    text = """
tests:
  - name: typos
    inputs: {item: [1]}
    mocks: {lookup: {}, look-up: {responsBody: 1}}
    expect: {outputs: {pricess: 1}, skipped: lop}
"""
    (tmp_path / "other.test.yaml").write_text("tests: [{name: a, expect: {output: {}, requests: {loop: {ulr: /}}}}]")
    done = run(tmp_path, text, "check")
    assert done.returncode == 1
    for meant in ("items", "look-up", "responseBody", "prices", "loop", "outputs", "url"):
        assert f"did you mean {meant}?" in done.stdout, done.stdout
