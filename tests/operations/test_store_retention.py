"""HEADRACE_STORE_RETENTION."""

import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.support.documents import document, plus, post, var
from tests.support.outbox import EVENTS
from tests.support.server import V1, Server
from tests.support.waiting import eventually

RUNNING = "Integration IS NOT NULL AND ExecutionStatus = 'Running'"
AGED = (
    "UPDATE versions SET update_time = datetime(update_time, '-2 days') || substr(update_time, 20)",
    "UPDATE events SET blocked_until = '2020-01-01 00:00:00.000000' WHERE id != 3",
)


@pytest.mark.slow
def test_what_is_old_goes_unless_an_execution_a_rollback_or_a_held_group_needs_it(tmp_path, service):
    service.on("/ship", 500)
    with Server(tmp_path) as server:
        for number in range(1, 6):
            counting = document(plus(f"add{number}", "n"), variables=[var("n", "INT", "IN_OUT")])
            published = server.publish(counting, "counting")
            if number == 2:
                run = published.fire(n=0).reaches("SUCCEEDED")

        failing = server.publish(document(post(service, "ship")))
        server.ok("PUT", "/scheduled-groups/held", {"onFailure": "hold"})
        task = {"groupKey": "held", "name": failing.name, "trigger": {"triggerTime": datetime.now(UTC).isoformat()}}
        server.ok("PUT", f"/scheduled-tasks/{uuid.uuid4()}", task)
        assert eventually(lambda: server.ok("GET", "/scheduled-groups/held")["heldByEvents"]) == [1]
        for _ in ("old", "recent"):
            failing.fire().reaches("FAILED")
        server.ok("POST", EVENTS, {"integration": "unpublished"})
        eventually(lambda: server.ok("GET", f"{EVENTS}/4")["attempts"])
        eventually(lambda: server.temporal(lambda client: client.count_workflows(RUNNING)).count == 0)

        server.stop()
        with closing(sqlite3.connect(server.data / "headrace.db")) as database, database:
            for statement in AGED:
                database.execute(statement)
        server.settings["store_retention"] = "1d"
        server.start()
        eventually(lambda: "Past retention" in server.log)
        assert "Past retention: 1 failed events, 2 versions, 2 plans" in server.log
        assert [event["id"] for event in server.ok("GET", EVENTS)["events"]] == [1, 3, 4]
        assert server.ok("GET", "/scheduled-groups/held")["heldByEvents"] == [1]
        listed = server.ok("GET", f"{V1}/integrations/counting/versions")["integrationVersions"]
        assert sorted(int(version["snapshotNumber"]) for version in listed) == [2, 4, 5]
        assert run.outputs == {"n": 1}
        assert "4" in server.command_line("versions", "rollback", "counting")
