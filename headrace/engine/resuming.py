"""How a loop that stopped midway is written down, and taken up again by a replay."""

import hashlib
from typing import Any

from headrace.engine.outcome import Calls
from headrace.engine.records import FinishedPass, LoopProgress, Progress, Record, UnfinishedPass
from headrace.errors import PermanentError
from headrace.expressions.values import json_text


def _digest(value: Any) -> str:
    return hashlib.sha256(json_text(value).encode()).hexdigest()[:16]


def element_digest(calls: Calls, index: int) -> str:
    return _digest(calls.elements[index : index + 1] if calls.elements else [])


def _elements_digest(calls: Calls, count: int) -> str:
    return _digest((calls.elements or [])[:count])


def _mappings_digest(calls: Calls) -> str:
    return _digest([sorted(calls.collects), sorted(calls.overrides)])


def _callee(calls: Calls) -> str:
    return f"{calls.child.flow.trigger.id} of {calls.child.flow.integration}"


def describe(calls: Calls, **gathered: Any) -> LoopProgress:
    node = calls.task
    return LoopProgress(
        task=node.id,
        kind=node.kind,
        fingerprint=node.fingerprint,
        callee=_callee(calls),
        elements=_elements_digest(calls, gathered.get("done", 0)),
        mappings=_mappings_digest(calls),
        **gathered,
    )


def still_fitting(calls: Calls, progress: LoopProgress) -> LoopProgress:
    """Without the passes of the last batch whose element has changed: those are other work.

    The error is permanent, since a retry would start afresh and repeat the finished passes.
    """
    if progress.elements != _elements_digest(calls, progress.done):
        raise _misfit(f"its list no longer begins with the {progress.done:,} elements that it had finished")
    if (progress.done or progress.finished) and progress.mappings != _mappings_digest(calls):
        raise _misfit("it now takes other variables from its passes than it kept of the finished ones")
    if progress.callee not in ("", _callee(calls)) and any(item.progress.finished for item in progress.unfinished):
        raise _misfit(f"it stopped inside {progress.callee}, and now calls {_callee(calls)}")
    same = [item.path[0] for item in progress.unfinished if _is_own(item) and _has_element(calls, item)]
    return progress.model_copy(
        update={
            "finished": [item for item in progress.finished if item.element == element_digest(calls, item.index)],
            "unfinished": [item for item in progress.unfinished if item.path[0] in same],
        }
    )


def _misfit(cause: str) -> PermanentError:
    return PermanentError(f"it cannot go on from its point of failure, since {cause}; start from the beginning", 400)


def _is_own(item: UnfinishedPass) -> bool:
    return len(item.path) == 1


def _has_element(calls: Calls, item: UnfinishedPass) -> bool:
    return item.element == element_digest(calls, item.path[0][1])


def finished_pass(calls: Calls, index: int, record: Record) -> FinishedPass:
    return FinishedPass(
        index=index,
        element=element_digest(calls, index),
        execution_id=record.execution_id,
        state=record.state,
        outputs=record.outputs if "scatterResponseJson" in calls.outputs else {},
        returned=record.returned,
    )


def flatten(calls: Calls, index: int, progress: Progress) -> list[UnfinishedPass]:
    """A pass, and after it the unfinished passes of its own loops."""
    here = (calls.task.id, index)
    within = [
        item.model_copy(update={"path": [here, *item.path]}) for loop in progress.loops for item in loop.unfinished
    ]
    loops = [loop.model_copy(update={"unfinished": []}) for loop in progress.loops]
    own = progress.model_copy(update={"loops": loops})
    return [UnfinishedPass(path=[here], element=element_digest(calls, index), progress=own), *within]


def progress_of(unfinished: list[UnfinishedPass], index: int) -> Progress | None:
    """Undoes `flatten` for one pass."""
    if not (found := [item for item in unfinished if item.path[0][1] == index]):
        return None
    own, *within = (item.model_copy(update={"path": item.path[1:]}) for item in found)
    loops = [
        loop.model_copy(update={"unfinished": [item for item in within if item.path[0][0] == loop.task]})
        for loop in own.progress.loops
    ]
    return own.progress.model_copy(update={"loops": loops})
