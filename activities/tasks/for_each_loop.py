"""For Each Loop."""

from collections.abc import Iterable
from typing import Any

from activities.services import Services
from activities.tasks.base import Context
from activities.tasks.calls import CallingTask, Elements, Name, NameMap, sources, targets
from headrace.compiler.parameters import Json, Required, TaskOutputs


class SequentialLoop(CallingTask):
    """A loop whose passes run one after another, each seeing what the last one overrode."""

    fans_out = False

    request_parameter_mapping: NameMap = []
    """From the caller's variables to the sub-integration's, as `from: to`."""
    override_parameter_mapping: NameMap = []
    """Back to the caller's variables after each pass, where the next pass sees them."""
    aggregator_parameter_mapping: NameMap = []
    """Into arrays of the caller, which are replaced. A typed array is flat; JSON keeps one element a pass."""

    class Outputs(TaskOutputs):
        loop_metadata: Json
        """Has `current_iteration_count`, `current_element`, `sub_integration_execution_ids` and, after a failure,
        `failure_location` and `failure_message`."""

    def reads(self) -> Iterable[str]:
        return sources(self.request_parameter_mapping)

    def writes(self) -> Iterable[str]:
        return targets(self.override_parameter_mapping + self.aggregator_parameter_mapping)

    async def loop(self, context: Context, services: Services, **details: Any) -> None:
        await self.dispatch(
            context,
            services,
            inputs=self.request_parameter_mapping,
            overrides=self.override_parameter_mapping,
            collects=self.aggregator_parameter_mapping,
            **details,
        )


class ForEachLoop(SequentialLoop):
    names = ("SubWorkflowForEachLoopV2Task", "SubWorkflowForEachLoopTask")
    title = "For Each Loop"

    list_to_iterate: Required[Elements] = None
    """The elements, one for each pass."""
    iteration_element_mapping: Name = ""
    """The sub-integration's variable that gets the element."""

    async def run(self, context: Context, services: Services) -> None:
        await self.loop(
            context, services, elements=self.list_to_iterate, element_variable=self.iteration_element_mapping
        )
