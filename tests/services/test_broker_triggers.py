"""Triggers that a real RabbitMQ feeds."""

import json

import psycopg
import pytest

from tests.services.mysql import mariadb_server
from tests.services.rabbitmq import rabbitmq
from tests.services.s3 import S3Server
from tests.services.sftp import SftpServer
from tests.support.connections import Exchange, bind, connector, connector_trigger, pubsub_trigger, runs_of
from tests.support.documents import document, post, var
from tests.support.outbox import failed_events
from tests.support.server import Server, unique
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def rabbit():
    with rabbitmq() as started:
        yield started


@pytest.fixture(scope="module")
def server(tmp_path_factory, rabbit):
    """It stops before the broker does, and its outbox gives up at once."""
    with Server(tmp_path_factory.mktemp("feeds"), outbox_retries=1) as started:
        yield started
    assert "Traceback" not in started.log, started.log[-8000:]


@pytest.fixture
def topic(server, rabbit):
    """Bound under its own name."""
    return Exchange(rabbit, bind(server, rabbit.url, unique("topic")))


def listening(server, service, trigger, body, variables=(), name=None):
    triggers = [trigger | {"startTasks": ["ran"]}]
    return server.publish(document(post(service, "ran", body=body), triggers=triggers, variables=variables), name)


def bodies(service, count):
    eventually(lambda: len(service.calls) >= count)
    return [call.body for call in service.calls]


def test_a_message_with_an_earlier_ones_id_and_other_content_is_kept_for_a_person(server, service, topic):
    flow = listening(server, service, pubsub_trigger(topic.name), "$CloudPubSubMessage$")
    topic.send("first", message_id="1")
    bodies(service, 1)
    topic.send("second", message_id="1")
    (event,) = eventually(lambda: server.ok("GET", f"/outbox-rest/events?retries=0&integration={flow.name}")["events"])
    assert ("other content" in event["error"]["message"], len(service.calls)) == (True, 1)
    server.ok("PATCH", f"/outbox-rest/events/{event['id']}", {"remainingRetries": 1})
    assert [json.loads(body)["data"] for body in bodies(service, 2)] == ["first", "second"]


def test_a_message_runs_once_and_another_flow_can_publish_one(server, service, topic):
    flow = listening(server, service, pubsub_trigger(topic.name), "$CloudPubSubMessage$")
    for _ in range(2):
        topic.send("zoë", message_id="1", headers={"a": "b"})
    first = json.loads(bodies(service, 1)[0])
    assert (first["data"], first["attributes"], first["messageId"]) == ("zoë", {"a": "b"}, "1")
    sent = {"actionName": "publishMessage", "connectorInputPayload": {"topic": topic.name, "message": "second"}}
    server.publish(document(connector("1", topic.name, "EXECUTE_ACTION", **sent))).call()
    assert [json.loads(body)["data"] for body in bodies(service, 2)] == ["zoë", "second"]
    assert len(eventually(lambda: len(runs := runs_of(flow)) > 1 and runs)) == 2


def test_messages_wait_for_a_version_that_lists_their_trigger_in_another_place(server, service, topic):
    trigger = pubsub_trigger(topic.name)
    flow = listening(server, service, trigger, "$CloudPubSubMessage.data$")
    topic.send("first")
    bodies(service, 1)
    server.ok("POST", f"{flow.version}:unpublish", {})
    eventually(lambda: f"{flow.name} no longer listens" in server.log)
    topic.send("second")
    triggers = [{"triggerId": "api_trigger/new", "startTasks": ["ran"]}, trigger | {"startTasks": ["ran"]}]
    server.publish(document(post(service, "ran", body="$CloudPubSubMessage.data$"), triggers=triggers), flow.name)
    assert bodies(service, 2) == ["first", "second"]


def test_one_message_moves_a_file_through_every_kind_of_server(server, rabbit, topic, postgres):
    def action(task_id, connection, name, payload, then=(), **parameters):
        parameters |= {"actionName": name, "connectorInputPayload": payload}
        return connector(task_id, connection, "EXECUTE_ACTION", then, **parameters)

    name, text, postgres_url = "$CloudPubSubMessage.data$", "Grüße; 'all'", postgres.new_database()
    done = Exchange(rabbit, unique("done"))
    done.received()
    with SftpServer() as sftp, S3Server() as s3, mariadb_server() as mariadb, psycopg.connect(postgres_url) as database:
        (sftp.root / "a.txt").write_text(text)
        database.execute("CREATE TABLE files (id serial PRIMARY KEY, body text)")
        database.commit()
        mariadb_url = mariadb.new_database()
        procedure = "CREATE PROCEDURE note(file int) INSERT INTO seen VALUES (file)"
        mariadb.execute("CREATE TABLE seen (id int)", procedure, url=mariadb_url)
        source, bucket = bind(server, sftp.url, options=sftp.options), bind(server, s3.url, options=s3.options)
        copy = {"Bucket": s3.bucket, "ObjectName": name, "Content": "$got[1].Content$"}
        row = {"entityType": "files", "connectorInputPayload": {"body": "$got[1].Content$"}}
        steps = [
            action("get", source, "Download", {"RemoteFile": name}, "put", connectorOutputPayload="$got$"),
            action("put", bucket, "UploadObject", copy, "add"),
            connector(
                "add", bind(server, postgres_url), "CREATE_ENTITY", "note", connectorOutputPayload="$key$", **row
            ),
            action("note", bind(server, mariadb_url), "note", {"file": "$key.id$"}, "tell"),
            action("tell", topic.name, "publishMessage", {"topic": done.name, "message": name}),
        ]
        flow = server.publish(document(*steps, triggers=[pubsub_trigger(topic.name)]))
        topic.send("a.txt")
        eventually(lambda: runs_of(flow))[0].reaches("SUCCEEDED", 120)
        assert s3.read(s3.bucket, "a.txt").decode() == text
        assert database.execute("SELECT * FROM files").fetchall() == [(1, text)]
        assert mariadb.execute("SELECT * FROM seen", url=mariadb_url) == [(1,)]
        assert done.received() == ["a.txt"]


def test_a_message_sent_while_the_server_is_down_runs_when_it_is_back(server, service, topic):
    flow = listening(server, service, connector_trigger(topic.name, topic.name), "$ConnectorEventPayload.n$")
    topic.send('{"n": "before"}')
    eventually(lambda: runs_of(flow))[0].reaches("SUCCEEDED")
    server.stop()
    topic.send('{"n": "meanwhile"}')
    server.start()
    assert bodies(service, 2) == ["before", "meanwhile"]


def test_a_trigger_follows_a_new_version_to_another_topic(server, service, rabbit, topic):
    name = unique()
    for count, exchange in enumerate((topic, Exchange(rabbit, unique("topic"))), 1):
        trigger = connector_trigger(topic.name, exchange.name) | {"triggerId": "integration_connector_trigger/same"}
        listening(server, service, trigger, "$ConnectorEventPayload$", name=name)
        exchange.send(exchange.name)
        assert exchange.name in bodies(service, count)[-1]


def test_a_message_that_cannot_start_goes_to_the_outbox_and_the_next_one_runs(server, service, topic):
    number = var("ConnectorEventPayload", "INT", "IN")
    flow = listening(server, service, connector_trigger(topic.name, topic.name), "$ConnectorEventPayload$", [number])
    for text in ("no number", "[" * 500 + "]" * 500, "7"):
        topic.send(text)
    assert bodies(service, 1) == ["7"]
    assert all("ConnectorEventPayload" in event["error"]["message"] for event in failed_events(server, flow.name, 2))


def test_a_message_above_the_limit_goes_to_the_outbox_and_is_not_delivered_for_ever(server, service, topic):
    flow = listening(server, service, pubsub_trigger(topic.name), "")
    topic.send("\x01" * 9_000_000, message_id="1")  # As JSON, each of these takes six bytes.
    assert "above the limit" in failed_events(server, flow.name)[0]["error"]["message"]
