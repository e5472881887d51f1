"""How far an execution has come, in terms of its drawing."""

from collections import Counter
from contextlib import suppress

from api.console.graph import Arrow, Drawing
from headrace.engine.records import Entry, Record, TaskState
from headrace.engine.walk import choose_edges
from headrace.errors import InvalidError
from headrace.plan import ENGINE, Fork, Plan

UNSTARTED = (TaskState.PENDING, TaskState.SKIPPED)


def _own_entries(record: Record) -> list[Entry]:
    return [entry for entry in record.entries if entry.integration in ("", record.integration)]


def marks_of(record: Record, drawing: Drawing) -> dict[str, str]:
    """Each box's latest state. A trigger or catcher counts as passed once a task that it starts has begun."""
    marks: dict[str, str] = {f"task {entry.task}": entry.state for entry in _own_entries(record)}
    for arrow in drawing.arrows:
        has_begun = marks.get(arrow.target.place, TaskState.PENDING) not in UNSTARTED
        if arrow.source.role != "task" and arrow.purpose == "next" and has_begun:
            marks[arrow.source.place] = TaskState.SUCCEEDED
    return marks | {f"trigger {record.trigger_id}": TaskState.SUCCEEDED}


def _chosen_edges(record: Record, plan: Plan) -> set[tuple[str, str]]:
    """The log holds no edges, so their conditions are evaluated again on the values that it does hold."""
    variables = {name: variable.default for name, variable in plan.variables.items()} | record.inputs
    chosen: set[tuple[str, str]] = set()

    def leave(place: str, fork: Fork) -> None:
        with suppress(InvalidError):
            held = zip(fork.edges, choose_edges(fork, variables, ENGINE), strict=True)
            chosen.update((place, edge.to) for edge, holds in held if holds)

    leave(f"trigger {record.trigger_id}", plan.triggers[record.trigger_id].start)
    for entry in record.entries:
        if not entry.ancestors and entry.execution_attempt == len(record.attempts):
            variables |= entry.writes
            if entry.state is TaskState.SUCCEEDED:
                leave(f"task {entry.task}", plan.tasks[entry.task].next)
    return chosen


def arrows_taken(record: Record, plan: Plan, drawing: Drawing) -> set[Arrow]:
    """`record` is not masked, since conditions may read masked values."""
    marks, undone = marks_of(record, drawing), {entry.undoes for entry in record.entries}
    ran = {place for place, state in marks.items() if state not in UNSTARTED}
    possible = [arrow for arrow in drawing.arrows if {arrow.source.place, arrow.target.place} <= ran]
    ways_in = Counter(arrow.target for arrow in possible)
    chosen = _chosen_edges(record, plan) if any(count > 1 for count in ways_in.values()) else set()

    def was_taken(arrow: Arrow) -> bool:
        if arrow.purpose == "undo":
            return arrow.source.id in undone
        if ways_in[arrow.target] == 1:
            return True
        if arrow.purpose == "catch":
            return marks[arrow.source.place] in (TaskState.FAILED, TaskState.FATAL)
        return (arrow.source.place, arrow.target.id) in chosen

    return set(filter(was_taken, possible))
