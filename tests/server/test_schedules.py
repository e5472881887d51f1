from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from temporalio.api.workflowservice.v1 import ListScheduleMatchingTimesRequest
from temporalio.client import (
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleHandle,
    ScheduleSpec,
    ScheduleState,
    ScheduleUpdate,
)

from headrace.temporal.schedules import spec_of
from tests.support.documents import post
from tests.support.server import Server, unique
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


def matching_times(server, identifier, start, end):
    request = ListScheduleMatchingTimesRequest(namespace="default", schedule_id=identifier)
    request.start_time.FromDatetime(start)
    request.end_time.FromDatetime(end)
    found = server.temporal(lambda client: client.workflow_service.list_schedule_matching_times(request))
    return [time.ToDatetime(UTC) for time in found.start_time]


@pytest.mark.parametrize(
    ("zone", "day", "spec", "expected"),
    [
        ("Europe/Berlin", "2027-03-28", "30 2 * * *", "03:00+0200"),
        ("Europe/Berlin", "2027-03-28", "0 2,3 * * *", "03:00+0200"),
        ("Europe/Berlin", "2027-03-28", "30 2 * * Mon", ""),
        ("Europe/Berlin", "2027-03-29", "30 2 * * *", "02:30+0200"),
        ("Europe/Berlin", "2027-10-31", "30 2 * * *", "02:30+0200"),
        ("Europe/Berlin", "2027-10-31", "30 1 * * *", "01:30+0200"),
        ("Europe/Berlin", "2027-10-31", "0 * * * *", "00:00+0200 01:00+0200 02:00+0200 02:00+0100 03:00+0100"),
        ("Europe/Berlin", "2027-10-31", "0 * * * Sun", "00:00+0200 01:00+0200 02:00+0200 02:00+0100 03:00+0100"),
        ("Europe/Berlin", "2027-03-28", "15 * * * *", "00:15+0100 01:15+0100 03:15+0200"),
        ("America/New_York", "2027-11-07", "30 1 * * *", "01:30-0400"),
        ("America/Santiago", "2027-09-05", "0 0 * * *", "01:00-0300"),
        ("America/Havana", "2027-11-07", "0 0 * * *", "00:00-0400"),
        ("Australia/Lord_Howe", "2027-10-03", "15 2 * * *", "02:30+1100"),
        ("Australia/Lord_Howe", "2027-04-04", "45 1 * * *", "01:45+1100"),
        ("Australia/Lord_Howe", "2027-04-04", "0 * * * *", "00:00+1100 01:00+1100 02:00+1030 03:00+1030"),
    ],
)
def test_the_ticks_of_a_night_in_which_the_clocks_change(server, zone, day, spec, expected):
    identifier, action = unique(), ScheduleActionStartWorkflow("none", id="none", task_queue="none")
    schedule = Schedule(action, spec_of(spec, zone, 2027), state=ScheduleState(paused=True))
    server.temporal(lambda client: client.create_schedule(identifier, schedule))
    midnight = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone))
    times = matching_times(server, identifier, midnight - timedelta(minutes=1), midnight.replace(hour=3, minute=59))
    on_schedule(server, identifier, ScheduleHandle.delete)
    assert " ".join(f"{time.astimezone(ZoneInfo(zone)):%H:%M%z}" for time in times) == expected


@pytest.mark.slow
def test_a_schedule_of_the_first_release_is_mended_and_stays_paused(tmp_path, service):
    def as_first_released(current):
        schedule = current.description.schedule
        schedule.spec = ScheduleSpec(calendars=schedule.spec.calendars, time_zone_name="Europe/Berlin")
        schedule.state.paused = True
        return ScheduleUpdate(schedule)

    def ticks_in_next_march():
        march = datetime(datetime.now(UTC).year + 1, 3, 1, tzinfo=UTC)
        return len(matching_times(server, identifier, march, march + timedelta(days=30, hours=12)))

    with Server(tmp_path, time_zone="Europe/Berlin") as server:
        (identifier,) = schedules(server, server.publish(scheduled(service, cron("30 2 * * *"))).name, 1)
        assert ticks_in_next_march() == 31
        on_schedule(server, identifier, lambda handle: handle.update(as_first_released))
        eventually(lambda: ticks_in_next_march() == 30)
        server.stop()
        server.start()
        eventually(lambda: ticks_in_next_march() == 31)
        assert on_schedule(server, identifier, ScheduleHandle.describe).schedule.state.paused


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


@pytest.mark.slow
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
