"""Suspend: waits until a program lifts the suspension."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from activities.tasks.base import Context, DataTask
from headrace import limits
from headrace.compiler.kinds import PAUSE_OUTPUTS
from headrace.expressions.durations import parse_duration, within_limit
from headrace.plan import Pause, Style


def _from_minutes(value: Any) -> float:
    return within_limit(parse_duration(value, 60))


class Suspend(DataTask):
    names = ("SuspendTask",)
    title = "Suspend"
    style = Style.CONTROL
    outputs = PAUSE_OUTPUTS
    pauses = True

    max_suspension_time: Annotated[float, BeforeValidator(_from_minutes, json_schema_input_type=float | str)] = 0
    """A number of minutes, or a duration such as `90s`. When it has passed, the flow goes on."""

    def compute(self, context: Context) -> None:
        seconds = self.max_suspension_time or limits.WAIT.total_seconds()
        context.outcome.pause = Pause(outputs=context.body.outputs, expire_after=seconds, for_a_program=True)
