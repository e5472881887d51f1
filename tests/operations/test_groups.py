import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from headrace.operations.timetable import Timing
from tests.support.documents import document, post, var
from tests.support.outbox import EVENTS, failed_events, reporting
from tests.support.server import Server, unique
from tests.support.waiting import eventually

PAST = "2020-01-01T00:00:00Z"


class Group:
    def __init__(self, server, service, key=None):
        self.server, self.service, self.key = server, service, key or unique("group")
        self.name = server.publish(reporting(service)).name

    def add(self, order, label, **trigger):
        task = {"name": self.name, "groupKey": self.key, "order": order, "parameters": {"label": label}}
        return "/scheduled-tasks/" + self.server.ok("POST", "/scheduled-tasks", {**task, "trigger": trigger})["id"]

    def ran(self, count):
        return eventually(lambda: len(self.service.calls) >= count and [call.body for call in self.service.calls])

    def task(self, path):
        return self.server.ok("GET", path)

    def on_failure(self, policy):
        self.server.ok("PUT", f"/scheduled-groups/{self.key}", {"onFailure": policy})


def soon(seconds=4):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def test_orders_rise_equal_ones_run_together_and_a_waiting_task_says_for_what(server, service):
    group, due, gate = Group(server, service), soon(), service.hold("/ran")
    last, _later = group.add(10, "10", triggerTime=due), group.add(-9, "later", delay="1h")
    paused, cancelled = group.add(0, "paused", triggerTime=due), group.add(1, "cancelled", triggerTime=due)
    server.ok("POST", f"{paused}:pause")
    first = [group.add(-1, "-1", triggerTime=due) for _ in range(2)]
    assert group.ran(2) == ["-1", "-1"]
    assert sorted(group.task(last)["waitsFor"]["tasks"]) == sorted(path.rpartition("/")[2] for path in first)
    group.add(5, "added", triggerTime=due)
    for path in (cancelled, first[0]):
        server.ok("DELETE", path)
    assert len(service.calls) == 2
    gate.set()
    assert group.ran(4) == ["-1", "-1", "added", "10"]
    server.ok("POST", f"{paused}:resume")
    assert group.ran(5)[4:] == ["paused"]


def test_a_stuck_group_delays_no_other_however_alike_their_keys(server, service):
    service.hold("/ran")
    groups = [Group(server, service, unique("k") + tail) for tail in ("/ü", "/ü ", "x" * 200)]
    groups[1].key = groups[0].key + " "
    for group in groups:
        group.add(1, group.key, triggerTime=PAST)
    assert sorted(groups[0].ran(3)) == sorted(group.key for group in groups)


def test_rounds_are_shared_keep_their_order_and_do_not_drift(server, service):
    service.on("/ran", 500, 200)
    group, due = Group(server, service), soon()
    paths = [
        group.add(order, str(order), triggerTime=due, interval=2, repeatCount=count, missedRounds="all")
        for order, count in ((2, 3), (1, 3), (3, 1))
    ]
    assert group.ran(7) == ["1", "2", "3", "1", "2", "1", "2"]
    second, first, _ = eventually(
        lambda: (
            all((found := group.task(path))["state"] == "DONE" and found for path in paths)
            and list(map(group.task, paths))
        )
    )
    times = [datetime.fromisoformat(item["plannedTime"]) for item in first["history"]]
    assert [item["plannedTime"] for item in second["history"]] == [time.isoformat() for time in times]
    assert ([later - earlier for earlier, later in pairwise(times)], times[0].timestamp() % 2) == (
        [timedelta(seconds=2)] * 2,
        0,
    )
    assert [item["state"] for item in first["history"]] == ["FAILED", "SUCCEEDED", "SUCCEEDED"]


def test_after_a_failure_the_rest_of_the_round_can_be_skipped(server, service):
    service.on("/ran", 500, 200)
    group, due = Group(server, service), soon()
    group.on_failure("skip")
    group.add(1, "fails", triggerTime=due)
    skipped = group.add(2, "skipped", triggerTime=due)
    group.add(3, "next round", triggerTime=soon(6))
    assert group.ran(2) == ["fails", "next round"]
    assert group.task(skipped)["history"][0]["state"] == "SKIPPED"


@pytest.mark.parametrize(("method", "expected"), [("PATCH", ["fails", "fails", "held"]), ("DELETE", ["fails", "held"])])
def test_a_failure_can_hold_the_group_until_its_event_is_revived_or_deleted(server, service, method, expected):
    service.on("/ran", 500, 200)
    group = Group(server, service)
    group.on_failure("hold")
    group.add(1, "fails", triggerTime=PAST)
    held = group.add(2, "held", triggerTime=PAST)
    (event,) = failed_events(server, group.name)
    eventually(lambda: group.task(held).get("waitsFor") == {"tasks": [], "events": [event["id"]]})
    server.ok(method, f"{EVENTS}/{event['id']}", {"remainingRetries": 1})
    assert group.ran(len(expected)) == expected


@pytest.mark.slow
def test_after_downtime_each_policy_is_followed_and_nothing_runs_twice(tmp_path, service):
    with Server(tmp_path, worker_timeout=10) as server:
        group = Group(server, service)
        every, latest = (
            group.add(n, policy, interval=1, missedRounds=policy) for n, policy in enumerate(("all", "latest"))
        )
        group.ran(2)
        server.kill()
        down_since = datetime.now(UTC)
        eventually(lambda: datetime.now(UTC) > down_since + timedelta(seconds=2))
        server.start()
        back = datetime.now(UTC).isoformat()
        histories = eventually(
            lambda: (
                all(
                    (found := group.task(path)["history"]) and found[-1]["plannedTime"] > back
                    for path in (every, latest)
                )
                and [group.task(path) for path in (every, latest)]
            ),
            90,
        )
    times = [datetime.fromisoformat(item["plannedTime"]) for item in histories[0]["history"]]
    assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(seconds=1)}
    assert histories[1]["executionCount"] < histories[0]["executionCount"]
    assert all(len(item["history"]) <= 20 for item in histories)


def test_what_counts_as_missed():
    noon = datetime(2030, 1, 1, 12, tzinfo=UTC)

    def after(minutes, policy, **timing):
        time, missed = Timing(missedRounds=policy, **timing).catch_up(noon, noon + timedelta(minutes=minutes))
        return time and (time - noon) / timedelta(minutes=1), missed

    assert [after(25, policy, interval="10m") for policy in ("all", "latest", "none")] == [(0, 0), (20, 2), (30, 3)]
    assert [after(0.5, "none", interval="10m"), after(9, "latest", interval="10m")] == [(0, 0), (0, 0)]
    assert [after(999, "latest", delay=0), after(999, "none", delay=0)] == [(0, 0), (None, 1)]
    assert Timing(interval="15m", delay="1m").first(noon) == noon + timedelta(minutes=15)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"trigger": {}}, "needs a triggerTime"),
        ({"trigger": {"interval": 0}}, "interval"),
        ({"trigger": {"interval": 5, "repeatCount": 0}}, "repeatCount"),
        ({"trigger": {"dealy": 5}}, "dealy"),
        ({"parameters": {"n": "many"}}, "many"),
        ({"name": "absent"}, "absent"),
    ],
)
def test_a_bad_task_is_refused_by_name(server, service, change, named):
    name = server.publish(document(post(service, "a"), variables=[var("n", "INT", "IN")])).name
    reply = server.http.post("/scheduled-tasks", json={"name": name, "groupKey": "g", "trigger": {"delay": 0}} | change)
    assert (reply.is_client_error, named in reply.json()["error"]["message"]) == (True, True)


def test_text_becomes_typed_and_a_declared_task_runs_once_however_often_it_is_applied(server, service, tmp_path):
    variables = [
        var("n", "INT", "IN"),
        var("on", "BOOLEAN", "IN"),
        var("doc", "JSON", "IN"),
        var("list", "INT_ARRAY", "IN"),
    ]
    name = server.publish(
        document(post(service, "a", body=[f"${item['key']}$" for item in variables]), variables=variables)
    ).name
    parameters = {"n": "7", "on": "true", "doc": '{"a": 1}', "list": "[1, 2]"}
    task = {"name": name, "groupKey": name, "parameters": parameters, "trigger": {"delay": 0}}
    (tmp_path / "tasks.json").write_text(json.dumps({"scheduledTasks": [task]}))
    server.command_line("apply", tmp_path)
    eventually(lambda: "DONE" in server.command_line("tasks", "list", "--group", name))
    server.command_line("apply", tmp_path)
    assert [item["state"] for item in server.ok("GET", f"/scheduled-tasks?groupKey={name}")["tasks"]] == ["DONE"]
    assert [json.loads(call.body) for call in service.calls] == [[7, True, {"a": 1}, [1, 2]]]
