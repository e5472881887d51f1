"""When a cron expression fires in the hours around a change of the clocks."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from headrace.triggers.cron import Calendar

YEARS_AHEAD = 10

_MINUTE, _HOUR, _DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


@dataclass(frozen=True)
class ClockChange:
    zone: ZoneInfo
    moment: datetime

    def _reading(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone).replace(tzinfo=None)

    @property
    def hours(self) -> list[datetime]:
        """As the clock reads them: those that are skipped or repeated, and one on either side."""
        earlier, later = sorted([self._reading(self.moment - _MINUTE) + _MINUTE, self._reading(self.moment)])
        first = (earlier - _HOUR).replace(minute=0)
        return [first + count * _HOUR for count in range((later + _HOUR - _MINUTE - first) // _HOUR + 1)]

    def ticks(self, calendars: list[Calendar]) -> list[datetime]:
        """The moments in its hours at which to fire. A skipped time runs as the clocks jump, a repeated one only once.

        An expression for every hour of the day follows the hours as they pass instead.
        """
        is_hourly, ticks = len(calendars[0].hours) == 24, set()
        for reading in (hour + count * _MINUTE for hour in self.hours for count in range(60)):
            if any(calendar.matches(reading) for calendar in calendars):
                passes = [reading.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1)]
                real = [moment for moment in passes if self._reading(moment) == reading]
                ticks.update(real if is_hourly else real[:1] or [self.moment])
        return sorted(ticks)


@lru_cache(maxsize=4)
def clock_changes(zone_name: str, first_year: int) -> list[ClockChange]:
    zone, start = ZoneInfo(zone_name), datetime(first_year, 1, 1, tzinfo=UTC)

    def offset(moment: datetime) -> timedelta | None:
        return moment.astimezone(zone).utcoffset()

    def change_on(day: datetime) -> ClockChange:
        minutes = bisect_left(range(24 * 60), True, key=lambda count: offset(day + count * _MINUTE) != offset(day))
        return ClockChange(zone, day + minutes * _MINUTE)

    days = (start + count * _DAY for count in range(366 * YEARS_AHEAD))
    return [change_on(day) for day, next_day in pairwise(days) if offset(day) != offset(next_day)]


def ignores_the_zone(calendars: list[Calendar], changes: list[ClockChange]) -> bool:
    """Whether it fires at the same minutes of every hour, in a zone whose hours begin when those of UTC do."""
    sides = (moment.astimezone(change.zone) for change in changes for moment in (change.moment - _DAY, change.moment))
    return all(calendar.is_every_hour for calendar in calendars) and all(f"{side:%z}"[3:] == "00" for side in sides)
