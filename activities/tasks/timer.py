"""Timer."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from activities.tasks.base import Context, DataTask
from activities.tasks.parameters import lower
from headrace.compiler.parameters import TypeName
from headrace.expressions.durations import parse_duration, within_limit
from headrace.plan import SHORTEST_PAUSE, Style

_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}


class Timer(DataTask):
    names = ("TimerTask",)
    short_key = "timer"
    main_parameter = "amount"
    title = "Timer"
    style = Style.CONTROL
    pauses = True

    amount: Annotated[float | str, TypeName("duration, or a number")] = Field("120s", alias="maxSuspensionTime")
    """How long to wait."""
    unit: Annotated[Literal["seconds", "minutes", "hours", "days"], BeforeValidator(lower)] = "seconds"
    """What a bare number in `maxSuspensionTime` counts."""

    @property
    def seconds(self) -> float:
        return parse_duration(self.amount, _UNITS[self.unit])

    @model_validator(mode="after")
    def _check(self) -> Self:
        within_limit(self.seconds)
        return self

    def will_pause(self, varying: Sequence[str]) -> bool | None:
        return None if varying else self.seconds >= SHORTEST_PAUSE.total_seconds()

    def compute(self, context: Context) -> None:
        context.outcome.sleep = self.seconds
