"""A scheduled task, and the times at which it runs."""

import math
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from headrace.errors import InvalidError
from headrace.expressions.durations import Seconds

OnFailure = Literal["continue", "skip", "hold"]
GroupKey = Annotated[str, Field(min_length=1, max_length=256, pattern=r"^[^\x00]+$")]

# A round that starts within this time of its plan is merely late.
_GRACE = timedelta(minutes=1)


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True)


class Timing(_Model):
    model_config = ConfigDict(extra="forbid")

    trigger_time: AwareDatetime | None = None
    delay: Seconds | None = None
    interval: Annotated[Seconds, Field(ge=1, multiple_of=1)] | None = None
    repeat_count: Annotated[int, Field(ge=1, lt=2**31, strict=True)] | None = None
    missed_rounds: Literal["all", "latest", "none"] = "latest"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.trigger_time is None and self.delay is None and self.interval is None:
            raise InvalidError("it needs a triggerTime, a delay or an interval")
        if self.repeat_count and not self.interval:
            raise InvalidError("repeatCount needs an interval")
        if self.trigger_time and not 1970 < self.trigger_time.year < 2200:
            raise InvalidError("triggerTime should lie between 1971 and 2199")
        return self

    def first(self, now: datetime) -> datetime:
        """Rounded up to the interval, counted from 1970, so that tasks with one interval share their rounds."""
        step, earliest = self.interval or 1, self.trigger_time or now + timedelta(seconds=self.delay or 0)
        return datetime.fromtimestamp(math.ceil(earliest.timestamp() / step) * step, UTC)

    def after(self, planned: datetime, runs: int) -> datetime | None:
        """From the planned time, so that nothing drifts."""
        more = self.interval and runs < (self.repeat_count or math.inf)
        return planned + timedelta(seconds=self.interval or 0) if more else None

    def catch_up(self, planned: datetime, now: datetime) -> tuple[datetime | None, int]:
        """The round to run in place of one that is overdue, and how many that leaves out."""
        if self.missed_rounds == "all" or planned > now:
            return planned, 0
        interval = timedelta(seconds=self.interval or 0)
        missed = (now - planned) // interval if interval else 0
        latest = planned + missed * interval
        if self.missed_rounds == "none" and now - latest > _GRACE:
            return latest + interval if interval else None, missed + 1
        return latest, missed


class ScheduledTask(_Model):
    name: str
    """The integration to run."""
    group_key: GroupKey
    order: Annotated[int, Field(ge=-(2**31), lt=2**31, strict=True)] = 0
    parameters: dict[str, Any] = {}
    trigger: Timing
    trigger_id: str = ""
    """Needed only when the integration has several API triggers."""
