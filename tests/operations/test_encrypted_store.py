"""With payloads encrypted, the store holds no user's value in clear."""

import sqlite3
from contextlib import closing
from uuid import UUID

import pytest

from tests.support.documents import document, post, var
from tests.support.outbox import EVENTS
from tests.support.server import Server, headrace
from tests.support.stubs import Answer
from tests.support.waiting import eventually


def dump(server):
    with closing(sqlite3.connect(server.data / "headrace.db")) as database:
        return "\n".join(database.iterdump())


def leave_values(server, service, flow, word):
    """A failed run, a posted event, a scheduled task and a recipe's error. Returns the failed run's event."""
    run = flow.fire(text=word).reaches("FAILED")
    server.ok("POST", EVENTS, {"integration": "unpublished", "parameters": {"text": word}})
    later = {"triggerTime": "2150-01-01T00:00:00Z"}
    task = {"groupKey": "group", "name": flow.name, "parameters": {"text": word}, "trigger": later}
    server.ok("PUT", f"/scheduled-tasks/{UUID(int=len(word))}", task)
    recipe = {"trigger": {"url": f"{service.url}/ship", "idPath": "id"}, "action": {"integration": flow.name}}
    server.ok("POST", "/recipes", {"name": f"recipe-{len(word)}", "interval": "1s", "maxErrors": 1, **recipe})
    eventually(lambda: "pelican" in server.http.get(f"/recipes/recipe-{len(word)}").text)
    return next(event for event in server.ok("GET", EVENTS)["events"] if event["executionId"] == run.id)


@pytest.mark.slow
def test_values_are_sealed_and_those_from_before_open_and_move_to_a_new_key(tmp_path, service):
    service.on("/ship", Answer(500, "no room for a pelican"))
    variables = [var("text", "STRING", "IN")]
    with Server(tmp_path, secret_key="old", alert_mail="operator@example.com", alert_delay="1h") as server:
        flow = server.publish(document(post(service, "ship", (), "$text$"), variables=variables))
        before = leave_values(server, service, flow, "walrus")
        server.stop()
        server.settings["encrypt_payloads"] = True
        server.start()
        pelicans = dump(server).count("pelican")
        after = leave_values(server, service, flow, "narwhal")
        assert ("walrus" in dump(server), "narwhal" in dump(server)) == (True, False)
        assert dump(server).count("pelican") == pelicans > 0
        assert (before["parameters"], after["parameters"]) == ({"text": "walrus"}, {"text": "narwhal"})
        (cause,) = server.ok("GET", f"{EVENTS}/causes", params={"integration": flow.name})["causes"]
        assert (cause["eventsCount"], "pelican" in cause["cause"]) == (2, True)
        assert server.ok("GET", f"{EVENTS}/count", params={"cause": cause["cause"]}) == {"eventsCount": 2}

        for keys, encrypts in (("mid,old", True), ("new,mid", False)):  # Without the setting, none is opened.
            rotated = headrace("rotate-key", data_dir=server.data, secret_key=keys, encrypt_payloads=encrypts)
            assert "values of events" in rotated.stdout, rotated.stderr
            assert [word for word in ("walrus", "narwhal", "pelican", "/ship") if word in dump(server)] == []
        server.stop()
        server.settings |= {"secret_key": "new,old", "encrypt_payloads": False}  # Temporal's payloads need the old.
        server.start()
        assert server.ok("GET", f"/scheduled-tasks/{UUID(int=7)}")["parameters"] == {"text": "narwhal"}
        service.forget()
        server.ok("PATCH", EVENTS, {"remainingRetries": 1}, params={"retries": 0, "cause": cause["cause"]})
        eventually(lambda: {call.body for call in service.calls} == {"walrus", "narwhal"})
