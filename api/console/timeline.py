"""An execution's log as rows with bars, and as marks on its graph."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from api.console.graph import Arrow, Drawing, anchor
from headrace.engine.records import Entry, Record, Suspension, TaskState

_UNSTARTED = (TaskState.PENDING, TaskState.SKIPPED)
_GOING_ON = (TaskState.IN_PROCESS, TaskState.RETRY_ON_HOLD, TaskState.SUSPENDED)


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime
    state: str


@dataclass(frozen=True)
class Row:
    index: int  # In the record's entries.
    id: str  # Stays the same while the entries move.
    anchor: str
    entry: Entry
    spans: list[Span]
    suspension: Suspension | None

    @property
    def length(self) -> timedelta:
        return max(span.end for span in self.spans) - self.spans[0].start


class Timeline:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._now = record.update_time if record.state.final else datetime.now(UTC)
        suspensions, rows = list(record.suspensions), []
        seen: dict[str, int] = {}
        for index, entry in enumerate(record.entries):
            own = entry.integration in ("", record.integration)
            place = anchor(f"task {entry.task}" if own else f"{entry.integration} {entry.task}")
            seen[place] = seen.get(place, 0) + 1
            may_wait = entry.state not in _UNSTARTED and not entry.ancestors
            if suspension := next((item for item in suspensions if may_wait and item.task == entry.task), None):
                suspensions.remove(suspension)
            rows.append(Row(index, f"{place}-{seen[place]}", place, entry, self._spans(entry, suspension), suspension))
        self.rows = sorted(rows, key=lambda row: (not row.spans, row.spans[0].start if row.spans else self._now))
        spans = [span for row in rows for span in row.spans]
        self.start = min((span.start for span in spans), default=record.create_time)
        self.length = max((span.end for span in spans), default=self.start) - self.start

    def _spans(self, entry: Entry, suspension: Suspension | None) -> list[Span]:
        spans = [
            Span(item.start, item.end or self._now, "FAILED" if item.error else "SUCCEED")
            for item in entry.tries.latest
        ]
        if suspension:
            spans.append(Span(suspension.create_time, suspension.resolve_time or self._now, "SUSPENDED"))
        elif entry.state in _GOING_ON:
            # A first attempt has no start on record until it ends. It is the run's latest change, or shortly before.
            spans.append(Span(spans[-1].end if spans else self._record.update_time, self._now, entry.state))
        return spans

    def percent(self, length: timedelta) -> float:
        return round(100 * (length / (self.length or timedelta(seconds=1))), 2)

    def marks(self, drawing: Drawing) -> dict[str, str]:
        """Each box's latest state. A trigger or catcher counts as passed once a task that it starts has begun."""
        record = self._record
        own = [entry for entry in record.entries if entry.integration in ("", record.integration)]
        marks: dict[str, str] = {f"task {entry.task}": entry.state for entry in own}
        for arrow in drawing.arrows:
            has_begun = marks.get(arrow.target.place, TaskState.PENDING) not in _UNSTARTED
            if arrow.source.role != "task" and arrow.purpose == "next" and has_begun:
                marks[arrow.source.place] = TaskState.SUCCEEDED
        return marks | {f"trigger {record.trigger_id}": TaskState.SUCCEEDED}

    def taken(self, drawing: Drawing) -> set[Arrow]:
        """The log holds no edges. Where several conditions lead to one task, it does not say which of them held."""
        marks, undone = self.marks(drawing), {entry.undoes for entry in self._record.entries}
        ran = {place for place, state in marks.items() if state not in _UNSTARTED}
        failed = {place for place, state in marks.items() if state in (TaskState.FAILED, TaskState.FATAL)}
        possible = [arrow for arrow in drawing.arrows if {arrow.source.place, arrow.target.place} <= ran]
        ways_in = Counter(arrow.target for arrow in possible)

        def is_certain(arrow: Arrow) -> bool:
            if arrow.purpose == "undo":
                return arrow.source.id in undone
            if arrow.purpose == "catch":
                return arrow.source.place in failed or ways_in[arrow.target] == 1
            is_plain = not arrow.is_conditional and marks[arrow.source.place] == TaskState.SUCCEEDED
            return is_plain or ways_in[arrow.target] == 1

        return set(filter(is_certain, possible))
