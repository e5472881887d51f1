"""What a sub-integration is told of the runs above it."""

from activities.services import Services
from activities.tasks.base import Context
from headrace.engine.outcome import Calls
from headrace.engine.records import Ancestry, Caller
from headrace.engine.version import DESCENDANTS_ARE_REACHED
from headrace.expressions.references import EXECUTION_ID, EXECUTION_MODE
from headrace.plan import Flow, Mode, Style


def root_of(context: Context) -> str:
    above = context.assignment.ancestry
    return above.root if above else str(context.variables[EXECUTION_ID])


def ancestry_of(context: Context, callee: Flow) -> Ancestry | None:
    """For a sub-integration that is waited for."""
    if context.assignment.engine < DESCENDANTS_ARE_REACHED:
        return None
    above = context.assignment.ancestry or Ancestry(root=root_of(context))
    nests = any(node.style is Style.CALL for node in callee.tasks.values())
    own = Caller(execution_id=context.variables[EXECUTION_ID], key=context.assignment.key) if nests else None
    return Ancestry(
        root=above.root,
        integrations=list(dict.fromkeys([*above.integrations, context.plan.integration])),
        in_background=above.in_background or context.variables[EXECUTION_MODE] == Mode.ASYNC,
        topmost=above.topmost or own,
    )


async def count_descendants(context: Context, services: Services, calls: Calls) -> None:
    """A run's own calls are bounded by its tasks and their passes. A While Loop counts as one."""
    if (above := context.assignment.ancestry) and services.operations:  # A test case has no store.
        await services.operations.families.add(above.root, 1 if calls.elements is None else len(calls.elements))
