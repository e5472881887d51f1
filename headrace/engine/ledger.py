"""What a run has finished, so that a replay can go on from its point of failure."""

from headrace.engine.records import Failure, Finished, Progress
from headrace.errors import InvalidError
from headrace.expressions.values import Variables
from headrace.plan import Flow, Node, Style, reachable


def check_fit(progress: Progress, flow: Flow) -> None:
    """A finished task may have been edited, but not moved: its number would then mark another task as done."""
    present = {node.fingerprint for node in flow.tasks.values()}
    for finished in progress.finished:
        node = flow.tasks.get(finished.task)
        has_moved = node and node.fingerprint != finished.fingerprint and finished.fingerprint in present
        if node is None or node.kind != finished.kind or has_moved:
            raise InvalidError(
                f"the published version no longer fits the failed run: its finished task {finished.task} "
                f"({finished.kind}) is gone, renumbered or of another kind; start it from the beginning"
            )


class Ledger:
    def __init__(self, flow: Flow, resume: Progress | None) -> None:
        self._flow = flow
        self._finished: list[Finished] = []
        self._reusable = {item.task: item for item in resume.finished} if resume else {}
        self._keys = dict(resume.keys) if resume else {}

    @property
    def progress(self) -> Progress:
        """What a replay did not get to reuse is still finished, should it be replayed as well."""
        return Progress(finished=[*self._finished, *self._reusable.values()], keys=self._keys)

    def is_reusable(self, task: str) -> bool:
        return task in self._reusable

    def take_reusable(self, ready: list[str]) -> Finished | None:
        """In the order in which they first finished, so that conditions see what they saw then."""
        task = next((task for task in self._reusable if task in ready), None)
        return self._reusable.pop(task) if task else None

    def key_for(self, node: Node, fresh: str) -> str:
        return self._keys.get(node.id, fresh) if node.style is Style.EFFECT else fresh

    def keep_key(self, node: Node, key: str) -> None:
        """Sub-integrations undo their own work when they fail, so they start afresh, under new keys."""
        if node.style is Style.EFFECT:
            self._keys[node.id] = key

    def add(self, node: Node, writes: Variables, ignored_error: Failure | None) -> None:
        self._keys.pop(node.id, None)
        self._finished.append(
            Finished(
                task=node.id, kind=node.kind, fingerprint=node.fingerprint, writes=writes, ignored_error=ignored_error
            )
        )

    def forget(self, undone: Node) -> None:
        """An undone task is repeated under a new key, and so is all that was computed from its outputs."""
        below = (self._flow.tasks[task] for task in reachable(self._flow.tasks, [undone.next]))
        stale = {undone.id, *(node.id for node in below if node.style in (Style.DATA, Style.SCRIPT))}
        self._keys.pop(undone.id, None)
        self._finished = [item for item in self._finished if item.task not in stale]
