"""The passes of a loop, or the single pass of Call Integration: what each is given, and what is kept of it."""

import hashlib
from collections import ChainMap
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from headrace import limits
from headrace.engine.outcome import Calls, Outcome
from headrace.engine.records import CANCELLED, Entry, Failure, Record, Start, State, SubExecution
from headrace.errors import HeadraceError, InvalidError, PermanentError, TaskError
from headrace.expressions.conditions import parse_condition
from headrace.expressions.references import parse_reference
from headrace.expressions.values import DataType, Variables, adopt, check_nesting, convert, json_text
from headrace.plan import Message, Style

# So many passes of an API trigger are executions of their own even when they could be batched.
_VISIBLE_PASSES = 100
# With more activities than this in one batch of passes, a history could outgrow its window.
_INLINE_TASKS = 500
_LOGGED_ENTRIES = 1_000


class Placement(Enum):
    """Where a pass runs."""

    BATCH = auto()  # With many others, inside one activity.
    INLINE = auto()  # In the calling workflow.
    CHILD = auto()  # As a child workflow.
    DETACHED = auto()  # As an execution that may pause, and so outlive its caller.


def child_id(execution_id: str, key: str) -> str:
    """A child workflow's id begins with its root's, which also owns the large values of both."""
    return f"{execution_id.partition('.')[0]}.{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def map_inputs(calls: Calls, variables: Mapping[str, Any], index: int) -> Variables:
    """The inputs of pass `index`, in the types that the sub-integration declares."""
    given = {target: parse_reference(source).read(variables) for source, target in calls.inputs}
    if calls.elements is not None and calls.element_variable:
        given[calls.element_variable] = calls.elements[index]
    return {name: _fit(name, value, calls.child_types) for name, value in given.items() if value is not None}


def _fit(name: str, value: Any, types: Mapping[str, DataType]) -> Any:
    try:
        return adopt(value, types.get(name))
    except InvalidError as error:
        raise InvalidError(f"cannot set {name}: {error}") from None


class Loop(Message):
    """A loop's progress. It is a message so that it can move to a new workflow run, or into an activity."""

    calls: Calls
    key: str
    done: int = 0
    ended: bool = False
    error: Failure | None = None
    failure_location: str = ""
    overridden: Variables = {}
    collected: dict[str, list[Any]] = {}
    collected_bytes: int = 0
    responses: list[dict[str, Any]] = []
    execution_ids: list[str] = []
    sub_executions: list[SubExecution] = []
    entries: list[Entry] = []

    @property
    def has_no_element_left(self) -> bool:
        return self.calls.elements is not None and self.done == len(self.calls.elements)

    @property
    def placement(self) -> Placement:
        flow = self.calls.child.flow
        private = flow.trigger.is_private
        long = len(self.calls.elements or ()) > _VISIBLE_PASSES or self.done >= _VISIBLE_PASSES
        if flow.can_pause:
            return Placement.DETACHED
        if self.calls.is_loop and (private or long) and all(node.only_computes for node in flow.tasks.values()):
            return Placement.BATCH
        bounded = not flow.restarts and all(node.style is not Style.CALL for node in flow.tasks.values())
        small = self.calls.at_once * len(flow.tasks) <= _INLINE_TASKS
        return Placement.INLINE if private and bounded and small else Placement.CHILD

    def next_passes(self, placement: Placement) -> list[Start]:
        """The passes to run together next, or none when the loop has ended."""
        passes = []
        if not self.ended:
            location = "CONDITION_EVALUATION"
            try:
                count = self._count_next()
                location = "BUILDING_REQUEST"
                passes = [self._start(self.done + offset, placement) for offset in range(count)]
            except HeadraceError as error:
                self._fail(error, location)
        self.ended = not passes
        return passes

    def absorb(self, start: Start, record: Record | None) -> None:
        """Take in the next pass, in list order. It has no record when it was stopped."""
        self.done += 1
        if record is None:
            return
        self.execution_ids.append(start.execution_id)
        if start.execution_id == self.calls.child.execution_id:
            self.sub_executions += record.sub_executions
        else:
            self.sub_executions.append(SubExecution(integration=record.integration, id=start.execution_id))
        failed = record.state in (State.FAILED, State.CANCELLED)
        self._log(record, failed)
        location = "PARAM_AGGREGATING"
        try:
            if "scatterResponseJson" in self.calls.outputs:
                self.responses.append({"executionId": start.execution_id, "state": record.state.value})
                self.responses[-1]["outputs"] = self._counted(record.outputs)
            if not failed:
                self._collect(record.returned)
                location = "PARAM_OVERRIDING"
                self._override(record.returned)
        except HeadraceError as error:
            self._fail(error, location)
        if failed and not self.calls.ignore_failures:
            cause = record.error or CANCELLED
            where = f"pass {self.done} of {record.integration}" if self.calls.is_loop else record.integration
            self._fail(
                (PermanentError if cause.permanent else TaskError)(f"in {where}, {cause.message}", cause.code),
                "SUBWORKFLOW",
            )

    def cancel(self) -> None:
        self.ended, self.error, self.failure_location = True, CANCELLED, "UNKNOWN"

    def outcome(self) -> Outcome:
        writes = dict(self.overridden)
        for _, target in self.calls.collects:
            writes[target] = self.collected.get(target, [])
        values = {
            "loopMetadata": self._metadata(self.done),
            "executionIds": self.execution_ids,
            "scatterResponseJson": self.responses,
        }
        writes |= {variable: values[name] for name, variable in self.calls.outputs.items() if name in values}
        lines = []
        if self.entries and self.done > limits.LOGGED_PASSES:
            lines = [f"Of {self.done:,} passes, this log shows the first {limits.LOGGED_PASSES} and those that failed."]
        return Outcome(
            writes=writes, error=self.error, lines=lines, sub_executions=self.sub_executions, entries=self.entries
        )

    def _count_next(self) -> int:
        if self.calls.elements is not None:
            return min(self.calls.at_once, len(self.calls.elements) - self.done)
        if not parse_condition(self.calls.condition).holds(self._variables(self.done)):
            return 0
        if self.done >= limits.PASSES:
            raise TaskError(f"its condition still holds after the limit of {limits.PASSES:,} passes", 400)
        return 1

    def _start(self, index: int, placement: Placement) -> Start:
        child, key = self.calls.child, f"{self.key}/{index}"
        changes: dict[str, Any] = {"inputs": map_inputs(self.calls, self._variables(index + 1), index)}
        if placement in (Placement.BATCH, Placement.INLINE):
            changes["key"] = key
        else:
            identifier = child_id(child.execution_id, key)
            changes["execution_id"] = identifier if placement is Placement.CHILD else identifier.partition(".")[2]
        return child.model_copy(update=changes)

    def _variables(self, count: int) -> Mapping[str, Any]:
        name = self.calls.outputs.get("loopMetadata")
        return ChainMap({name: self._metadata(count)} if name else {}, self.overridden, self.calls.variables)

    def _metadata(self, count: int) -> dict[str, Any]:
        metadata: dict[str, Any] = {
            "current_iteration_count": count,
            "Current Iteration Count": count,
            "sub_integration_execution_ids": self.execution_ids,
        }
        if self.calls.elements and count:
            metadata["current_element"] = metadata["iteration_element"] = self.calls.elements[count - 1]
        if self.error:
            metadata |= {"failure_location": self.failure_location, "failure_message": self.error.message}
        return metadata

    def _collect(self, returned: Variables) -> None:
        for source, target in self.calls.collects:
            value = self._counted(parse_reference(source).read(returned))
            element = self.calls.caller_types.get(target, DataType.JSON).element
            if element is None:
                self.collected.setdefault(target, []).append(value)
            elif value is not None:
                items = value if isinstance(value, list) else [value]
                self.collected.setdefault(target, []).extend(convert(item, element) for item in items)

    def _override(self, returned: Variables) -> None:
        for source, target in self.calls.overrides:
            if (value := parse_reference(source).read(returned)) is not None:
                self.overridden[target] = _fit(target, value, self.calls.caller_types)

    def _counted(self, value: Any) -> Any:
        check_nesting([value], "what it collects")
        self.collected_bytes += len(json_text(value))
        if self.collected_bytes > limits.VALUE_BYTES:
            raise TaskError(f"it collected more than the limit of {limits.VALUE_BYTES // limits.MB} MB", 400)
        return value

    def _log(self, record: Record, failed: bool) -> None:
        """A private trigger's tasks appear in the caller's log."""
        private = self.calls.child.flow.trigger.is_private
        if private and (failed or self.done <= limits.LOGGED_PASSES):
            for entry in record.entries[: _LOGGED_ENTRIES - len(self.entries)]:
                entry.ancestors = [(self.calls.task.id, self.done), *entry.ancestors]
                entry.integration = entry.integration or record.integration
                self.entries.append(entry)

    def _fail(self, error: HeadraceError, location: str) -> None:
        if self.error is None:
            self.ended, self.error, self.failure_location = True, Failure.of(self.calls.task, error), location
