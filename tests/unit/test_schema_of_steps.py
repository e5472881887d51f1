import jsonschema_rs
import pytest

from activities.tasks.registry import KINDS
from headrace.compiler.schema import document_schema
from headrace.document.source import read_text

SCHEMA = document_schema(KINDS)
fits = jsonschema_rs.validator_for(SCHEMA).is_valid


@pytest.mark.parametrize(
    ("text", "slip"),
    [
        ("steps: [{http: x, retry: 2, x-note: a}]", ("http", "htp")),
        ("steps: [{forEach: $a$, steps: [{http: {url: x, responseBody: $b$}}]}]", ("responseB", "respnseB")),
        ("steps: [{http: {url: x, httpMethod: POST}}]", ("POST", "PSOT")),
        ("steps: [{map: [$a$ = 1], retry: {times: 2}}]", ("times", "tims")),
        ("steps: [{task: TimerTask, nextTasks: []}]", ("task", "id")),
        ("triggers: [{cron: 0 6 * * *}, {webhook: {connection: shop}}]", ("connection", "conection")),
        ("inputs: {a: 'int[]', b: {type: string, required: true}}", ("string", "text")),
        ("tests: [{name: a, mocks: {b: [{fail: 503}, null]}, expect: {requests: {b: {url: /}}}}]", ("url", "uri")),
    ],
)
def test_the_schema_takes_what_is_right_and_notices_a_slip(text, slip):
    assert (fits(read_text(text).data), fits(read_text(text.replace(*slip)).data)) == (True, False)


@pytest.mark.parametrize("model", ["Step", "Trigger", "Declared", "Retry", "ForEach", "ShortCase", "Expectations"])
def test_every_key_is_described(model):
    assert [key for key, item in SCHEMA["$defs"][model]["properties"].items() if not item.get("description")] == []
