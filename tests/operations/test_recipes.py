import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest

from headrace.operations.recipe_model import fill_markers
from tests.support.outbox import EVENTS, failed_events, reporting
from tests.support.server import V1, Server, unique
from tests.support.stubs import Answer
from tests.support.waiting import eventually

FOUND = {"status_code": 0, "output_data": {"title": "x"}}


def says(*bodies):
    return [Answer(200, body, {"Content-Type": "text/json"}) for body in bodies]


def recipe(server, service, trigger=None, **fields):
    service.on("/action", *says({"status_code": "0"}))
    sides = {
        "trigger": {"url": f"{service.url}/trigger", "app": "feed", "id": "new", **(trigger or {})},
        "action": {"url": f"{service.url}/action", "app": "chat", "id": "say", "formData": {"text": "{{title}}!"}},
    }
    return "/recipes/" + server.ok("POST", "/recipes", {"name": unique(), "interval": "P1D", **sides, **fields})["name"]


def data_sent(service, path):
    return [json.loads(dict(parse_qsl(call.body))["data"]) for call in service.to(path)]


def log(server, path):
    return server.ok("GET", f"{path}/log")["entries"]


def test_the_exact_request_and_its_hidden_credentials(server, service):
    login = {"usernameAndPassword": {"username": "u", "password": "p"}}
    profile = server.ok("POST", f"{V1}/authConfigs", {"displayName": unique(), "decryptedCredential": login})[
        "displayName"
    ]
    service.on("/trigger", *says(FOUND))
    path = recipe(
        server, service, {"formData": {"tag": "ü&"}, "authProfile": profile, "authentication": {"user_id": "hush"}}
    )
    shown = server.ok("GET", path)
    assert ("hush" in json.dumps(shown), service.calls) == (False, [])
    server.ok("PUT", path, shown)
    assert server.ok("POST", f"{path}:run") == {"outcome": "ACTED", "items": 1, "errors": []}
    poll = service.calls[0]
    assert (poll.headers["Content-Type"], poll.headers["Authorization"]) == (
        "application/x-www-form-urlencoded",
        "Basic dTpw",
    )
    assert parse_qsl(poll.body)[:3] == [("app", "feed"), ("cmd", "process_trigger"), ("id", "new")]
    assert data_sent(service, "/trigger") == [{"form_data": {"tag": "ü&"}, "authentication": {"user_id": "hush"}}]
    assert data_sent(service, "/action") == [{"form_data": {"text": "x!"}, "input_data": {"title": "x"}}]


def test_no_output_is_no_error_and_saved_data_is_kept_until_cleared(server, service):
    outputs = [
        {"output_data": None, "data_to_save": 0},
        {"output_data": {}},
        {"output_data": [], "data_to_save": None},
        {"data_to_save": ""},
        {},
    ]
    service.on("/trigger", *says(*({"status_code": "0", **output} for output in outputs)))
    path = recipe(server, service)
    assert {server.ok("POST", f"{path}:run")["outcome"] for _ in outputs} == {"NOTHING_NEW"}
    assert [data.get("saved_data", "absent") for data in data_sent(service, "/trigger")] == [
        "absent",
        0,
        0,
        0,
        "absent",
    ]
    assert (log(server, path), service.to("/action")) == ([], [])


def test_broken_answers_are_logged_and_enough_in_a_row_disable(server, service, alerted):
    oversized = {"status_code": 0, "data_to_save": "x" * 70_000}
    service.on("/trigger", 500, *says({"status_code": 0}, "text", [1], {"no": "status"}, oversized))
    path = recipe(server, service, maxErrors=4)
    for _ in range(6):
        server.ok("POST", f"{path}:run")
    assert (len(log(server, path)), server.http.post(f"{path}:run").status_code) == (5, 409)
    assert (
        server.ok("GET", path)["disabledReason"]
        == "4 errors in a row, the last: its data_to_save is above the limit of 64 KB"
    )
    eventually(lambda: any(path.rpartition("/")[2] in call.body for call in alerted.calls))


@pytest.mark.parametrize("side", ["trigger", "action"])
def test_only_a_status_from_200_disables_and_enabling_resumes_from_the_saved_state(server, service, side):
    path, codes = recipe(server, service), (1, 99, 100, 199, 200)
    service.on("/trigger", *says(FOUND))
    service.on(f"/{side}", *says(*({"status_code": code, "data_to_save": code} for code in codes), FOUND))
    assert [server.ok("POST", f"{path}:run") and server.ok("GET", path)["enabled"] for _ in codes] == [True] * 4 + [
        False
    ]
    assert [(entry["side"], entry["statusCode"]) for entry in log(server, path)] == [(side, code) for code in codes]
    server.ok("POST", f"{path}:enable")
    server.ok("POST", f"{path}:run")
    assert (data_sent(service, f"/{side}")[-1]["saved_data"], server.ok("GET", f"{path}/state")["savedData"]) == (
        200,
        {side: 200},
    )


def test_markers():
    values = {"a": "<{{b}}>", "b": "B", "n": 0, "list": [1]}
    form = {
        "text": ["{{a}} {{ a }} {{list}}{{unknown}}", "{{#b}}has {{b}}{{/b}}{{^b}}no{{/b}}{{^n}} zero{{/n}}"],
        "kept": 5,
    }
    assert fill_markers(form, values) == {"text": ["<{{b}}> <{{b}}> [1]", "has B zero"], "kept": 5}


def test_a_failed_action_becomes_an_event_that_keeps_its_input_and_key(server, service):
    path = recipe(server, service)
    service.on("/trigger", *says(FOUND))
    service.on("/action", 503, *says({"status_code": 0}))
    assert server.ok("POST", f"{path}:run")["outcome"] == "ACTION_FAILED"
    (event,) = failed_events(server, f"recipe:{path.rpartition('/')[2]}")
    server.ok("PATCH", f"{EVENTS}/{event['id']}", {"remainingRetries": 1})
    first, second = eventually(lambda: len(found := service.to("/action")) == 2 and found)
    assert (second.body, second.headers["Idempotency-Key"]) == (first.body, first.headers["Idempotency-Key"])


def test_polls_of_one_recipe_never_overlap(server, service):
    service.on("/trigger", lambda _: says({"status_code": 0, "data_to_save": len(service.calls)})[0])
    path = recipe(server, service)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: server.ok("POST", f"{path}:run"), range(4)))
    assert [data.get("saved_data") for data in data_sent(service, "/trigger")] == [None, 1, 2, 3]


@pytest.mark.slow
def test_a_crash_between_trigger_and_action_loses_nothing(tmp_path, service):
    with Server(tmp_path, worker_timeout=10) as server:
        service.on("/trigger", *says({**FOUND, "data_to_save": "moved on"}, {"status_code": 0}))
        path = recipe(server, service, interval=3)
        gate = service.hold("/action", says({"status_code": 0})[0])
        eventually(lambda: service.to("/action"))
        server.kill()
        gate.set()
        server.start()
        eventually(lambda: len(service.to("/trigger")) >= 3)
        assert (server.ok("GET", EVENTS), log(server, path)) == ({"events": []}, [])
    first, second = service.to("/action")
    assert (second.body, second.headers["Idempotency-Key"]) == (first.body, first.headers["Idempotency-Key"])
    assert data_sent(service, "/trigger")[1]["saved_data"] == "moved on"


def test_validate_asks_about_functions_intervals_markers_and_forms(server, service):
    def application(kind, identifier, details, verdict):
        def answer(call):
            function = {"type": kind, "id": identifier, f"{kind}_data": details}
            replies = {
                "get_app_info": {"functions_count": 1},
                "get_function_info": function,
                "validate_form_data": verdict,
            }
            return says(replies[dict(parse_qsl(call.query if call.method == "GET" else call.body))["cmd"]])[0]

        service.on(f"/{kind}", answer)

    path = recipe(server, service)
    application("trigger", "new", {"output_vars": {"body": "text"}, "max_poll_interval": "2d"}, {"data_is_valid": True})
    application("action", "say", {}, {"valid_data": False, "error_essages": ["no room"]})
    message = server.http.post(f"{path}:validate").json()["error"]["message"]
    assert all(part in message for part in ("below the 2d", "{{title}}", "no room"))
    application("trigger", "new", {"output_vars": {"title": "text"}}, {"valid_data": True})
    application("action", "say", {}, {"data_is_valid": True})
    assert server.ok("POST", f"{path}:validate") == {"valid": True}


def test_each_new_item_of_a_json_list_fires_once_across_edits(server, service, tmp_path):
    def listing(*ids):
        service.on("/list", Answer(body={"data": {"rows": [{"meta": {"id": key}, "label": key} for key in ids]}}))

    def apply(interval):
        trigger = {"url": f"{service.url}/list", "itemsPath": "data.rows", "idPath": "meta.id"}
        declared = {"name": name, "interval": interval, "trigger": trigger, "action": {"integration": name}}
        (tmp_path / "recipes.json").write_text(json.dumps({"recipes": [declared]}))
        server.command_line("apply", tmp_path)

    name = server.publish(reporting(service)).name
    apply("1d")
    listing(1)
    assert json.loads(server.command_line("recipes", "run", name))["outcome"] == "NOTHING_NEW"
    listing(2, 1, 2)
    assert [item["label"] for item in server.ok("POST", f"/recipes/{name}:run?trial=true")["found"]] == [2]
    server.ok("POST", f"/recipes/{name}:run")
    listing(3, 2, 1)
    apply("1s")
    eventually(lambda: len(service.to("/list")) > 5)
    server.command_line("recipes", "delete", name)
    assert eventually(lambda: len(found := sorted(call.body for call in service.to("/ran"))) > 1 and found) == [
        "2",
        "3",
    ]


def test_an_action_whose_answer_cannot_be_read_is_not_tried_again(server, service):
    service.on("/trigger", *says(FOUND))
    path = recipe(server, service)
    service.on("/action", *says(b'{"status_code": 0, "status_message": "d\xe9j\xe0"}'))
    assert "not text in the charset UTF-8" in server.ok("POST", f"{path}:run")["errors"][0]
    assert len(failed_events(server, f"recipe:{path.rpartition('/')[2]}")) == len(service.to("/action")) == 1
