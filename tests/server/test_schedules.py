from datetime import UTC, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from temporalio.client import ScheduleHandle

from tests.support.documents import post
from tests.support.server import Server
from tests.support.waiting import eventually


def scheduled(service, *triggers):
    return {"triggerConfigs": list(triggers), "taskConfigs": [post(service, "tick", body="$`ExecutionMode`$")]}


def cron(spec):
    return {"triggerType": "CRON", "properties": {"Timer Name": "timer", "Scheduled Time spec": spec}}


def schedules(server, name, count):
    async def listed(client):
        return [item.id async for item in await client.list_schedules() if f":{name}:" in item.id]

    return eventually(lambda: len(found := server.temporal(listed)) == count and [found])[0]


def on_schedule(server, identifier, method):
    return server.temporal(lambda client: method(client.get_schedule_handle(identifier)))


def next_times(server, identifier):
    return on_schedule(server, identifier, ScheduleHandle.describe).info.next_action_times


def test_publishing_creates_updates_and_removes_schedules(server, service):
    name = server.publish(scheduled(service, cron("30 4 1 Jan *"))).name
    (first,) = schedules(server, name, 1)
    assert next_times(server, first)[0].astimezone(UTC).timetuple()[1:5] == (1, 1, 4, 30)
    on_schedule(server, first, ScheduleHandle.trigger)
    assert eventually(lambda: service.calls)[0].body == "ASYNC"

    scheduler = {"triggerType": "CLOUD_SCHEDULER", "cloudSchedulerConfig": {"cronTab": "0 0 13 * Fri"}}
    integration = server.publish(scheduled(service, scheduler), name)
    (second,) = eventually(lambda: set(schedules(server, name, 1)) - {first})
    times = next_times(server, second)
    assert all(time.day == 13 or time.weekday() == 4 for time in times)
    assert all(later - earlier <= timedelta(days=7) for earlier, later in pairwise(times))

    server.ok("POST", f"{integration.version}:unpublish")
    assert schedules(server, name, 0) == []


def test_the_next_start_mends_schedules_and_applies_the_time_zone(tmp_path, service):
    with Server(tmp_path) as server:
        lost, kept, stale = (server.publish(scheduled(service, cron("0 6 1 1 *"))) for _ in range(3))
        (stale_id,) = schedules(server, stale.name, 1)
        saved = on_schedule(server, stale_id, ScheduleHandle.describe).schedule
        # What a crash between the store and Temporal leaves: one schedule too few, and one too many.
        on_schedule(server, schedules(server, lost.name, 1)[0], ScheduleHandle.delete)
        server.ok("POST", f"{stale.version}:unpublish")
        schedules(server, stale.name, 0)
        server.temporal(lambda client: client.create_schedule(stale_id, saved))
        schedules(server, stale.name, 1)
        server.stop()
        server.settings["time_zone"] = "Asia/Tokyo"
        server.start()
        assert schedules(server, stale.name, 0) == []
        for integration in (lost, kept):
            (identifier,) = schedules(server, integration.name, 1)
            eventually(
                lambda found=identifier: next_times(server, found)[0].astimezone(ZoneInfo("Asia/Tokyo")).hour == 6
            )
