"""Timer."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from activities.tasks.base import Context, DataTask
from activities.tasks.parameters import lower
from headrace.compiler.parameters import IN_SECONDS, TypeName
from headrace.expressions.durations import exact_duration, parse_duration, within_limit
from headrace.expressions.references import names_in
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

    def shortest(self, parameters: dict[str, Any]) -> dict[str, Any]:
        if not names_in(parameters) and isinstance(text := exact_duration(self.seconds), str):
            return {"maxSuspensionTime": text}
        return super().shortest(parameters)

    @classmethod
    def longest(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        if names_in(parameters) or "unit" in parameters:
            return super().longest(parameters)
        return super().longest({key: IN_SECONDS.long(value) for key, value in parameters.items()})

    def will_pause(self, varying: Sequence[str]) -> bool | None:
        return None if varying else self.seconds >= SHORTEST_PAUSE.total_seconds()

    def compute(self, context: Context) -> None:
        context.outcome.sleep = self.seconds
