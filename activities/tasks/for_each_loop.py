"""For Each Loop."""

from collections.abc import Iterable
from typing import Any

from activities.services import Services
from activities.tasks.base import Context
from activities.tasks.calls import CallingTask, Elements, Name, NameMap, sources, targets
from headrace.expressions.values import DataType


class SequentialLoop(CallingTask):
    """A loop whose passes run one after another, each seeing what the last one overrode."""

    outputs = {"loopMetadata": DataType.JSON}
    fans_out = False
    verbatim = ["request_parameter_mapping", "override_parameter_mapping", "aggregator_parameter_mapping"]

    request_parameter_mapping: NameMap = []
    """From the caller's variables to the sub-integration's."""
    override_parameter_mapping: NameMap = []
    """From the sub-integration's variables to the caller's, after each pass."""
    aggregator_parameter_mapping: NameMap = []
    """From the sub-integration's variables to the caller's arrays, one element for each pass."""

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
    required = [*SequentialLoop.required, "list_to_iterate"]
    verbatim = [*SequentialLoop.verbatim, "iteration_element_mapping"]

    list_to_iterate: Elements = None
    iteration_element_mapping: Name = ""
    """The sub-integration's variable that gets the element."""

    async def run(self, context: Context, services: Services) -> None:
        await self.loop(
            context, services, elements=self.list_to_iterate, element_variable=self.iteration_element_mapping
        )
