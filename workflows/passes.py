"""Runs the passes of a Loop, each where it is placed."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.exceptions import ActivityError, ChildWorkflowError, FailureError

from headrace.engine import resuming
from headrace.engine.loop import Ended, Loop, Placement, child_id
from headrace.engine.outcome import Outcome
from headrace.engine.records import CANCELLED, Record, Start, State
from headrace.engine.run import record_of_lost_run
from headrace.engine.version import STOPPED_WORK_IS_KEPT
from headrace.temporal import protocol
from workflows.dispatch import NO_TIME_LIMIT, UNTIL_IT_WORKS, Dispatcher, call, worker_timeout
from workflows.stopping import Stop, result_of

T = TypeVar("T")


@dataclass
class Passes:
    dispatcher: Dispatcher
    run_inline: Callable[[Start, Dispatcher, Stop], Awaitable[Record]]
    stop: Stop

    async def run(self, loop: Loop) -> Outcome:
        """A single call is made from here. A loop gets a workflow of its own, whose history can be renewed."""
        if not loop.calls.is_loop:
            return (await self.advance(loop)).outcome()
        identifier = child_id(workflow.info().workflow_id, loop.key)
        try:
            outcome = await self._child(protocol.LOOP_WORKFLOW, loop, Outcome, loop, self.stop, id=identifier)
        except ChildWorkflowError:  # Someone terminated it.
            return Outcome(error=CANCELLED, stopped_at=resuming.describe(loop.calls, is_lost=True))
        return outcome or Outcome(error=CANCELLED)

    async def advance(self, loop: Loop) -> Loop:
        """Run the next batch of passes to its end."""
        if loop.placement is Placement.BATCH:
            loop = await self._activity(protocol.BATCH_ACTIVITY, loop, Loop, loop, self.stop) or loop
            complete = loop.ended
        else:
            complete = await self._run_together(loop, loop.placement) and loop.has_no_element_left
            loop.ended = loop.ended or complete
        if self.stop() and not complete:
            loop.cancel()
        return loop

    async def _run_together(self, loop: Loop, placement: Placement) -> bool:
        """Whether every pass ran to its own end."""
        failed: list[Start] = []

        def stop() -> bool:
            return self.stop() or bool(failed and not loop.calls.ignore_failures)

        async def run_pass(start: Start) -> Ended:
            record = await self._pass(start, placement, loop, stop)
            is_cancelled = record is None or record.state is State.CANCELLED
            # Unless we stopped it, someone cancelled it alone, and that is its failure.
            was_stopped = is_cancelled and stop()
            if not was_stopped and (record is None or record.state in (State.FAILED, State.CANCELLED)):
                failed.append(start)
            if record is None and start.engine >= STOPPED_WORK_IS_KEPT:
                found = await call(protocol.RECORD_ACTIVITY, start.execution_id, list[Record], loop.calls.task.label)
                record = found[0] if found else None
            if record is None and not was_stopped:
                record = record_of_lost_run(start, workflow.now())
            return Ended(start, record, was_stopped)

        batch = await asyncio.gather(*map(run_pass, loop.next_passes(placement)))
        if batch:
            loop.absorb(batch)
        return not any(item.was_stopped for item in batch)

    async def _pass(self, start: Start, placement: Placement, loop: Loop, stop: Stop) -> Record | None:
        if placement is Placement.INLINE:
            return await self.run_inline(start, self.dispatcher, stop)
        if placement is Placement.DETACHED:
            record = await self._activity(protocol.DETACHED_CALL_ACTIVITY, start, Record, loop, stop)
            if record is None:  # The activity that would have passed the cancel on may have lost its worker.
                with suppress(FailureError):  # It has not started, or has ended.
                    await workflow.get_external_workflow_handle(start.execution_id).cancel()
            return record
        try:
            return await self._child(
                start.flow.integration,
                start,
                Record,
                loop,
                stop,
                id=start.execution_id,
                search_attributes=protocol.search_attributes(start),
                retry_policy=protocol.restart_policy(start),
            )
        except ChildWorkflowError as error:
            return protocol.record_in(error.cause)

    async def _child(self, name: str, arg: object, result: type[T], loop: Loop, stop: Stop, **options: Any) -> T | None:
        async with self.dispatcher.slot(loop.calls.variables):
            if stop():
                return None
            handle = await workflow.start_child_workflow(
                name,
                arg,
                result_type=result,
                task_timeout=None if worker_timeout() == protocol.USUAL_TASK_TIMEOUT else worker_timeout(),
                static_summary=loop.calls.task.label,
                # Terminating a parent cancels its children, which then still compensate.
                parent_close_policy=workflow.ParentClosePolicy.REQUEST_CANCEL,
                **options,
            )
            return await result_of(handle, stop)

    async def _activity(self, name: str, arg: object, result: type[T], loop: Loop, stop: Stop) -> T | None:
        async with self.dispatcher.slot(loop.calls.variables):
            if stop():
                return None
            handle = workflow.start_activity(
                name,
                arg,
                result_type=result,
                summary=loop.calls.task.label,
                start_to_close_timeout=NO_TIME_LIMIT,
                heartbeat_timeout=worker_timeout(),
                retry_policy=UNTIL_IT_WORKS,
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )
            try:
                return await result_of(handle, stop)
            except ActivityError:
                if stop():  # It lost its worker, and Temporal does not repeat what has been cancelled.
                    return None
                raise
