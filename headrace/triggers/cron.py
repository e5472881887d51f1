"""Five-field cron expressions."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from headrace.errors import InvalidError
from headrace.expressions.values import quote


@dataclass(frozen=True)
class Calendar:
    """The times that match in every field. Weekday 0 is Sunday."""

    minutes: list[int]
    hours: list[int]
    days: list[int]
    months: list[int]
    weekdays: list[int]

    @property
    def is_every_hour(self) -> bool:
        return list(map(len, (self.hours, self.days, self.months, self.weekdays))) == [24, 31, 12, 7]

    def matches(self, time: datetime) -> bool:
        on_its_day = time.month in self.months and time.day in self.days and time.isoweekday() % 7 in self.weekdays
        return on_its_day and time.hour in self.hours and time.minute in self.minutes


def parse_cron(text: str) -> list[Calendar]:
    """The calendars whose union the expression stands for."""
    try:
        if len(text.split()) != 5:
            raise CronSimError("it needs five fields")
        cron = CronSim(text, datetime(2000, 1, 1, tzinfo=UTC))
        days, weekdays = ([item for item in field if isinstance(item, int)] for field in (cron.days, cron.weekdays))
        if min(days) < 1 or len(weekdays) < len(cron.weekdays):
            raise CronSimError("L and # are not supported")
    except (CronSimError, ValueError) as error:
        raise InvalidError(f"{quote(text)} is not a cron expression ({error}); write one such as 0 6 * * Mon") from None
    sundays_first = sorted({day % 7 for day in weekdays})
    both = Calendar(sorted(cron.minutes), sorted(cron.hours), sorted(days), sorted(cron.months), sundays_first)
    if cron.day_and:
        return [both]
    # With both day fields set, cron fires on either, where Temporal would ask for both.
    return [replace(both, weekdays=list(range(7))), replace(both, days=list(range(1, 32)))]
