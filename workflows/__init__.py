"""Temporal workflows: thin, deterministic shells around the decisions in `headrace.engine`."""

from workflows.execution import Execution
from workflows.keepers import AlertKeeper, EventKeeper, GroupKeeper, PollWorkflow, RecipeKeeper
from workflows.loop import LoopWorkflow
from workflows.tick import TickWorkflow

WORKFLOWS = (Execution, LoopWorkflow, TickWorkflow, EventKeeper, GroupKeeper, RecipeKeeper, AlertKeeper, PollWorkflow)
