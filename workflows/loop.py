"""The workflow of one loop task."""

from temporalio import workflow

from headrace.engine.loop import Loop
from headrace.engine.outcome import Outcome
from headrace.temporal import protocol
from workflows.dispatch import Dispatcher
from workflows.driver import run_inline
from workflows.passes import Passes
from workflows.stopping import cancel_requested, despite_cancellation

# One batch of passes can add as many again, and rebuilding a run stays quick below 10,000.
_WINDOW_EVENTS = 4_000
_WINDOW_BYTES = 8 * 2**20


@workflow.defn(name=protocol.LOOP_WORKFLOW)
class LoopWorkflow:
    @workflow.run
    async def run(self, loop: Loop) -> Outcome:
        """A loop that fails or is cancelled still returns, with that error in its outcome."""
        loop = await despite_cancellation(self._run_window(loop))
        if not loop.ended and cancel_requested():
            loop.cancel()
        if not loop.ended:
            workflow.continue_as_new(loop)
        return loop.outcome()

    async def _run_window(self, loop: Loop) -> Loop:
        passes = Passes(Dispatcher(), run_inline, cancel_requested)
        info = workflow.info()
        while not loop.ended:
            loop = await passes.advance(loop)
            workflow.set_current_details(f"{loop.done:,} passes done")
            if info.get_current_history_length() > _WINDOW_EVENTS or info.get_current_history_size() > _WINDOW_BYTES:
                break
        return loop
