"""Timer."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from activities.parameters import lower
from activities.task import Context, DataTask
from headrace import limits
from headrace.durations import describe_duration, parse_duration
from headrace.errors import InvalidError
from headrace.plan import Style

_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}


def within_limit(seconds: float) -> float:
    if seconds > limits.WAIT.total_seconds():
        raise InvalidError(f"a wait of {describe_duration(seconds)} is above the limit of {limits.WAIT.days} days")
    return seconds


class Timer(DataTask):
    names = ("TimerTask",)
    title = "Timer"
    style = Style.CONTROL
    pauses = True

    amount: float | str = Field("120s", alias="maxSuspensionTime")
    """A number of `unit`s, or a duration such as `90s`."""
    unit: Annotated[Literal["seconds", "minutes", "hours", "days"], BeforeValidator(lower)] = "seconds"

    @property
    def seconds(self) -> float:
        return parse_duration(self.amount, _UNITS[self.unit])

    @model_validator(mode="after")
    def _check(self) -> Self:
        within_limit(self.seconds)
        return self

    def compute(self, context: Context) -> None:
        context.outcome.sleep = self.seconds
