"""What a run has finished, so that a replay can go on from its point of failure."""

from headrace.engine.overwritten import check_left_out, stale_after_undoing, without_overwritten
from headrace.engine.records import Failure, Finished, LoopProgress, Progress
from headrace.engine.version import STOPPED_WORK_IS_KEPT
from headrace.errors import InvalidError
from headrace.expressions.values import Variables
from headrace.plan import Flow, Node, Style


def check_fit(progress: Progress, flow: Flow) -> None:
    """A finished task may have been edited, but not moved: its number would then mark another task as done."""
    present = {node.fingerprint for node in flow.tasks.values()}
    worked: list[Finished | LoopProgress] = [*progress.finished, *filter(_has_worked, progress.loops)]
    for item in worked:
        node = flow.tasks.get(item.task)
        has_moved = node and node.fingerprint != item.fingerprint and item.fingerprint in present
        if node is None or node.kind != item.kind or has_moved:
            how = "finished" if isinstance(item, Finished) else "half-finished"
            raise InvalidError(
                f"the published version of {flow.integration} no longer fits the failed run: its {how} task "
                f"{item.task} ({item.kind}) is gone, renumbered or of another kind; start it from the beginning"
            )
    check_left_out(progress.finished, flow)
    if lost := next((loop for loop in progress.loops if loop.is_lost), None):
        raise InvalidError(
            f"the workflow of task {lost.task} was terminated, so nobody knows which of its passes had finished; "
            "start from the beginning"
        )


def _has_worked(loop: LoopProgress) -> bool:
    return bool(loop.done or loop.finished or any(item.progress.finished for item in loop.unfinished))


class Ledger:
    def __init__(self, flow: Flow, resume: Progress | None, engine: int) -> None:
        self._flow = flow
        # The key of an asynchronous call gives its executions their ids.
        self._keyed = (Style.EFFECT, Style.CALL) if engine >= STOPPED_WORK_IS_KEPT else (Style.EFFECT,)
        self._finished: list[Finished] = []
        self._reusable = {item.task: item for item in resume.finished} if resume else {}
        self._left_out: dict[str, list[str]] = {}
        self._keys = dict(resume.keys) if resume else {}
        self._loops = {item.task: item for item in resume.loops} if resume else {}

    @property
    def progress(self) -> Progress:
        """What a replay did not get to reuse is still finished, should it be replayed as well."""
        finished = without_overwritten([*self._finished, *self._reusable.values()], self._flow)
        return Progress(finished=finished, keys=self._keys, loops=list(self._loops.values()))

    def is_reusable(self, task: str) -> bool:
        return task in self._reusable

    def take_reusable(self, ready: list[str]) -> Finished | None:
        """In the order in which they first finished, so that conditions see what they saw then."""
        task = next((task for task in self._reusable if task in ready), None)
        if not task:
            return None
        self._left_out[task] = self._reusable[task].left_out
        return self._reusable.pop(task)

    def key_for(self, node: Node, fresh: str) -> str:
        return self._keys.get(node.id, fresh) if node.style in self._keyed else fresh

    def keep_key(self, node: Node, key: str) -> None:
        if node.style in self._keyed:
            self._keys[node.id] = key

    def begin_loop(self, node: Node) -> LoopProgress | None:
        """Where it had stopped. Its passes keep their own keys, and those of tasks that they undid must be new."""
        self._keys.pop(node.id, None)
        return self._loops.get(node.id)

    def keep_loop(self, progress: LoopProgress) -> None:
        self._loops[progress.task] = progress

    def add(self, node: Node, writes: Variables, ignored_error: Failure | None) -> None:
        self._keys.pop(node.id, None)
        self._loops.pop(node.id, None)
        self._finished.append(
            Finished(
                task=node.id,
                kind=node.kind,
                fingerprint=node.fingerprint,
                writes=writes,
                ignored_error=ignored_error,
                left_out=self._left_out.pop(node.id, []),
            )
        )

    def forget(self, undone: Node) -> None:
        """An undone task is repeated under a new key, and so is all that was computed from its outputs."""
        stale = stale_after_undoing([undone], self._flow)
        self._keys.pop(undone.id, None)
        self._loops.pop(undone.id, None)
        self._finished = [item for item in self._finished if item.task not in stale]
