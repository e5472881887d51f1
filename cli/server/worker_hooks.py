"""Puts heartbeats and admission by bytes around all that a worker does.

The SDK's interceptors begin after a payload is read and end before the result is stored, which is where the time and
the memory go. So this reaches into the SDK, whose version is pinned.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from temporalio.bridge.proto.activity_task import Start
from temporalio.bridge.proto.workflow_activation import WorkflowActivation
from temporalio.worker import StartLocalActivityInput, Worker

from cli.server.heartbeats import Heartbeats
from headrace import health, limits
from headrace.temporal.payloads import waits_out_outages
from headrace.temporal.room import Room, Share, sharing

# The SDK takes 2 s in one step of a workflow for a deadlock, which a large value on a busy worker can well take.
_DEADLOCK_SECONDS = 120


class _Hooks:
    def __init__(self, worker: Worker) -> None:
        assert worker._activity_worker and worker._workflow_worker
        self._core = worker._bridge_worker
        self._workflows = worker._workflow_worker
        self._run_activity = worker._activity_worker._handle_start_activity_task
        self._run_step = worker._workflow_worker._handle_activation
        self.heartbeats = Heartbeats(self._core.record_activity_heartbeat)
        self.parsing = Room(limits.PARSED_AT_ONCE)
        self.inputs = Room(limits.INPUTS_AT_ONCE)
        # So that an integration whose host hangs leaves room for the others.
        self._inputs_of: defaultdict[str, Room] = defaultdict(lambda: Room(limits.INPUTS_AT_ONCE // 2))
        self._large_runs: dict[str, int] = {}  # The bytes that each has loaded. The least recently active first.

    async def run_activity(self, task_token: bytes, start: Start, running_activity: Any) -> None:
        if start.is_local:  # It holds up a workflow task.
            share = Share([self.parsing], self.parsing, is_urgent=True)
        elif start.activity_type.startswith("headrace:"):  # Some of our own wait for runs, which need the room.
            share = Share([], self.inputs, is_urgent=False)
        else:
            share = Share([self._inputs_of[start.workflow_type], self.inputs], self.parsing, is_urgent=False)
        waits_out_outages.set(not start.is_local)
        with self.heartbeats.beating(task_token, start), sharing(share):
            await self._run_activity(task_token, start, running_activity)

    async def run_step(self, act: WorkflowActivation) -> None:
        share = Share([self.parsing], self.parsing, is_urgent=True, loaded=self._large_runs.pop(act.run_id, 0))
        with sharing(share):
            await self._run_step(act)
        if share.loaded and act.run_id in self._workflows._running_workflows:
            self._large_runs[act.run_id] = share.loaded
            self._make_room_in_the_cache()

    def count_waiting(self) -> int:
        return sum(room.waiting for room in (self.parsing, self.inputs, *self._inputs_of.values()))

    def _make_room_in_the_cache(self) -> None:
        """The SDK counts runs, whatever they hold. The latest stays, since it may be about to go on."""
        excess = sum(self._large_runs.values()) - limits.CACHED_AT_ONCE
        for run_id in list(self._large_runs)[:-1]:
            if excess <= 0:
                return
            if not self._is_in_a_workflow_task(run_id):
                excess -= self._large_runs.pop(run_id)
                self._core.request_workflow_eviction(run_id)

    def _is_in_a_workflow_task(self, run_id: str) -> bool:
        """Dropping a run with a local activity in flight would stall it, and repeat that activity."""
        running = self._workflows._running_workflows.get(run_id)
        pending = getattr(running and running.instance, "_pending_activities", {})
        return any(isinstance(handle._input, StartLocalActivityInput) for handle in list(pending.values()))


@contextmanager
def hooked(worker: Worker) -> Iterator[None]:
    hooks, inner = _Hooks(worker), cast(Any, worker)
    inner._bridge_worker.record_activity_heartbeat = hooks.heartbeats.record
    inner._activity_worker._handle_start_activity_task = hooks.run_activity
    inner._workflow_worker._handle_activation = hooks.run_step
    inner._workflow_worker._deadlock_timeout_seconds = _DEADLOCK_SECONDS
    health.gauge("activities", "Activities under way in this worker", lambda: len(hooks.heartbeats))
    health.gauge("large_values_waiting", "Work that waits for room", hooks.count_waiting)
    with hooks.heartbeats.running():
        yield
