"""Call Integration."""

from collections.abc import Iterable

from activities.services import Services
from activities.tasks.base import Context
from activities.tasks.calls import CallingTask, NameMap, Strategy, sources, targets
from headrace.expressions.durations import FromMilliseconds
from headrace.expressions.values import DataType


class CallIntegration(CallingTask):
    names = ("SubWorkflowExecutorV2Task", "SubWorkflowExecutorTask")
    title = "Call Integration"
    outputs = {"executionIds": DataType.STRING_ARRAY}
    verbatim = ["request_params_map", "response_params_map"]

    execution_strategy: Strategy = "SYNC"
    request_params_map: NameMap = []
    """From the caller's variables to the sub-integration's."""
    response_params_map: NameMap = []
    """From the sub-integration's variables to the caller's."""
    time_in_ms_to_schedule: FromMilliseconds = 0

    @property
    def is_synchronous(self) -> bool:
        return self.execution_strategy == "SYNC"

    def reads(self) -> Iterable[str]:
        return sources(self.request_params_map)

    def writes(self) -> Iterable[str]:
        return targets(self.response_params_map)

    async def run(self, context: Context, services: Services) -> None:
        started = await self.dispatch(
            context,
            services,
            delay=self.time_in_ms_to_schedule,
            is_loop=False,
            elements=[None],
            inputs=self.request_params_map,
            overrides=self.response_params_map,
        )
        context.output("executionIds", [execution.id for execution in started])
