"""A key that comes again is a repeat only when its inputs are the same."""

import base64
from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import select, update

from headrace.operations import Operations
from headrace.operations.outbox import EventContent, NewEvent
from headrace.settings import Settings
from headrace.store.database import Database
from headrace.store.tables import receipts
from tests.support.connections import connector_trigger, pubsub_trigger
from tests.support.documents import document, post, var
from tests.support.server import V1, unique
from tests.support.waiting import eventually

EVENTS = "/outbox-rest/events"
GOOGLE = V1 + "/integrations/{name}"


def typed(label):
    return {"inputParameters": {"label": {"stringValue": label}}}


def plain(label):
    return {"label": label}


def pushed(label):
    time = datetime.now(UTC).isoformat()  # Some brokers give each delivery another.
    return {"message": {"messageId": "k", "data": base64.b64encode(label.encode()).decode(), "publishTime": time}}


WAYS = {
    "/integrations/{name}/events": plain,
    "/integrations/{name}/events?wait=true": plain,
    "/integrations/{name}/webhook": plain,
    "/integrations/{name}/push": pushed,
    GOOGLE + ":execute": lambda label: typed(label) | {"requestId": "k"},
    GOOGLE + ":schedule": lambda label: typed(label) | {"requestId": "k"},
    GOOGLE + ":schedule?chosen": lambda label: typed(label) | {"userGeneratedExecutionId": "chosen-twice"},
    GOOGLE + ":executeEvent?requestId=k": plain,
    GOOGLE.replace("v1", "v2") + ":execute?requestId=k": plain,
    GOOGLE.replace("v1", "v2") + ":schedule?requestId=k": plain,
}


def calling(service, *variables):
    triggers = [trigger | {"startTasks": ["ran"]} for trigger in (connector_trigger("hook"), pubsub_trigger("topic"))]
    return document(post(service, "ran"), variables=[var("label", "STRING", "IN"), *variables], triggers=triggers)


@pytest.mark.parametrize("path", WAYS)
def test_other_inputs_are_refused_and_a_repeat_gets_its_first_answer(server, service, path):
    name = server.publish(calling(service)).name
    first, other, again = (
        server.http.post(path.format(name=name), json=WAYS[path](label), headers={"Idempotency-Key": "k"})
        for label in ("first", "second", "first")
    )
    assert (first.is_success, again.status_code, again.json()) == (True, first.status_code, first.json())
    assert (other.status_code, "other inputs" in other.text) == (409, True)
    assert len(eventually(lambda: service.calls)) == 1


def test_a_repeat_is_judged_by_the_version_that_it_first_met(server, service):
    flow, key = server.publish(calling(service)), {"Idempotency-Key": "k"}
    first = flow.post({"label": "x", "attempt": 1}, key).json()
    server.publish(calling(service, var("attempt", "INT", "IN")), flow.name)
    assert flow.post({"attempt": 2, "label": "x"}, key).json() == first


def test_another_time_is_no_repeat(server, service):
    path = GOOGLE.format(name=server.publish(calling(service)).name) + ":schedule"
    bodies = [{"requestId": "k", "scheduleTime": f"{year}-01-01T00:00:00+02:00"} for year in (2198, 2199, 2198)]
    assert [server.http.post(path, json=body).status_code for body in bodies] == [200, 409, 200]


def test_the_outbox_refuses_other_inputs_while_the_event_waits(server):
    name, key = unique("unpublished"), {"Idempotency-Key": "k"}
    first, other, again = (
        server.http.post(EVENTS, json={"integration": name, "parameters": parameters}, headers=key)
        for parameters in ({"a": 1, "b": 2}, {"a": True, "b": 2}, {"b": 2, "a": 1})
    )
    assert (other.status_code, again.json()["id"]) == (409, first.json()["id"])


def test_an_event_that_turns_out_to_reuse_a_key_fails_and_can_be_revived(server, service):
    def hook(label):
        return server.ok("POST", f"/integrations/{name}/webhook", label, headers={"Idempotency-Key": "k"})

    def failed():
        return server.ok("GET", f"{EVENTS}?retries=0&integration={name}")["events"]

    # The first cannot start, so it goes to the outbox, where the second knows nothing of it.
    name = server.publish(calling(service, var("ConnectorEventPayload", "INT", "IN"))).name
    hook("text")
    (event,) = eventually(failed)
    server.publish(calling(service), name)
    hook(2)
    for calls, has_failed in ((1, True), (2, False)):
        server.ok("PATCH", f"{EVENTS}/{event['id']}", {"remainingRetries": 1})
        eventually(lambda: len(service.calls) == calls and bool(failed()) == has_failed)  # noqa: B023


async def test_a_receipt_is_kept_for_as_long_as_its_event_or_its_run(tmp_path):
    async def is_retained(key):
        return key == "running"

    settings = Settings(data_dir=tmp_path)
    with closing(Database(settings)) as database:
        await database.migrate()
        outbox = Operations(database, None, None, settings).outbox
        for key in ("waiting", "running", "forgotten", "recent"):
            event = await outbox.add(NewEvent(key, "flow", EventContent(), fingerprint="f"))
            await outbox.delete_delivered([] if key == "waiting" else [event["id"]])
        ageing = update(receipts).where(receipts.c.key != "recent").values(check_after=datetime.now(UTC))
        await database.write(lambda connection: connection.execute(ageing))
        await outbox.receipts.forget_spent(is_retained)
        kept = await database.read(lambda connection: set(connection.scalars(select(receipts.c.key))))
    assert kept == {"waiting", "running", "recent"}
