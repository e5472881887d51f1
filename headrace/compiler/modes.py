"""Works out whether a task is reached in synchronous runs, in asynchronous ones, or in both.

Where the document does not tell, both count, so that a warning which rests on this is no false alarm.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from headrace.expressions.references import names_in
from headrace.expressions.values import to_text
from headrace.plan import Fork, Mode, Node, Plan, Style, reachable

_BOTH = frozenset(Mode)


@dataclass
class Arrivals:
    modes: set[Mode] = field(default_factory=set)
    synchronous_caller: str = ""  # A task whose SYNC call leads here.


class Modes:
    def __init__(self, plan: Plan, pausing: Mapping[str, bool | None]) -> None:
        """`pausing` tells of each task whether it pauses its run, with None where only the run can tell."""
        self._plan = plan
        self._pausing = pausing
        self._below: dict[str, set[str]] = {}
        self._entered: dict[str, Arrivals] = defaultdict(Arrivals)
        self.of_tasks: dict[str, Arrivals] = defaultdict(Arrivals)
        self._calls = {task: self._callees(task) for task, node in plan.tasks.items() if node.style is Style.CALL}
        called = {trigger for callees in self._calls.values() for trigger in callees}
        self._pending: list[tuple[str, Mode, str]] = []
        for trigger in plan.triggers.values():
            # A private trigger that nothing here calls is there for other integrations.
            if not trigger.is_private or trigger.id not in called:
                self._pending += [(trigger.id, mode, "") for mode in (_BOTH if trigger.is_called else [Mode.ASYNC])]
        while self._pending:
            self._enter(*self._pending.pop())

    def _enter(self, trigger_id: str, mode: Mode, caller: str) -> None:
        if not _note(self._entered[trigger_id], mode, caller):
            return
        trigger, tasks = self._plan.triggers[trigger_id], self._plan.tasks
        flow = [node.id for node in self._plan.tasks_of(trigger)]
        if mode is Mode.ASYNC:
            for task in flow:
                self._reach(task, mode, "")
            return
        # From its first pause on, a run is asynchronous in all its branches.
        pauses = {task for task in flow if tasks[task].pauses}
        restarts = any(tasks[task].restarts for task in flow)
        after_a_pause = self._after_a_pause(trigger.start)
        for task in flow:
            if task not in after_a_pause:
                self._reach(task, mode, caller)
            if pauses and (restarts or not pauses <= self._from(task)):
                self._reach(task, Mode.ASYNC, "")

    def _reach(self, task: str, mode: Mode, caller: str) -> None:
        if _note(self.of_tasks[task], mode, caller) and task in self._calls:
            passed_on = {"SYNC": [(Mode.SYNC, task)], "ASYNC": [(Mode.ASYNC, "")], "WAIT": [(mode, caller)]}
            ways = passed_on.get(self._strategy(task), [(either, "") for either in _BOTH])
            self._pending += [(trigger, *way) for trigger in self._calls[task] for way in ways]

    def _after_a_pause(self, start: Fork) -> set[str]:
        """The tasks to which every way leads through a task that is sure to pause."""
        tasks = self._plan.tasks
        ends = {task: _without_edges(tasks[task]) for task, pauses in self._pausing.items() if pauses}
        return set(reachable(tasks, [start])) - set(reachable(tasks | ends, [start])) if ends else set()

    def _from(self, task: str) -> set[str]:
        """The task, and those that follow it."""
        if task not in self._below:
            self._below[task] = {task, *reachable(self._plan.tasks, [self._plan.tasks[task].next])}
        return self._below[task]

    def _strategy(self, task: str) -> str:
        return to_text(self._plan.bodies[task].parameters.get("executionStrategy", "SYNC")).strip().upper()

    def _callees(self, task: str) -> list[str]:
        """The private triggers of this document that it may call."""
        wanted = to_text(self._plan.bodies[task].parameters.get("triggerId", ""))
        is_computed = bool(names_in(wanted))
        private = [trigger.id for trigger in self._plan.triggers.values() if trigger.is_private]
        return [name for name in private if is_computed or wanted in (name, name.partition("/")[2])]


def _note(arrivals: Arrivals, mode: Mode, caller: str) -> bool:
    """Returns whether the mode is new."""
    is_new = mode not in arrivals.modes
    arrivals.modes.add(mode)
    arrivals.synchronous_caller = arrivals.synchronous_caller or caller
    return is_new


def _without_edges(node: Node) -> Node:
    return node.model_copy(update={"next": Fork()})
