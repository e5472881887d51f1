"""Keeps a failed run's progress small, by leaving out the large values that no replay gets to see.

A replay takes a straight line of finished tasks in one go, with no task or condition between them. So of what they
wrote to one variable, it needs only the last.
"""

from collections import Counter
from collections.abc import Container, Iterator

from headrace import limits
from headrace.engine.records import Finished
from headrace.errors import InvalidError
from headrace.expressions.values import is_larger_than
from headrace.plan import Edge, Flow, Node, Style, reachable


def stale_after_undoing(undone: list[Node], flow: Flow) -> set[str]:
    """These tasks, and all that was computed from their outputs."""
    below = (flow.tasks[task] for task in reachable(flow.tasks, [node.next for node in undone]))
    return {*(node.id for node in undone), *(node.id for node in below if node.style in (Style.DATA, Style.SCRIPT))}


def without_overwritten(finished: list[Finished], flow: Flow) -> list[Finished]:
    """A small progress stays whole, so that it also fits a version with something new in the midst of a line."""
    if not is_larger_than([item.writes for item in finished], limits.WHOLE_PROGRESS_BYTES):
        return finished
    may_be_repeated = stale_after_undoing([node for node in flow.tasks.values() if node.compensation], flow)
    kept = []
    for item, overwritten in _backwards(finished, flow, may_be_repeated):
        names = [name for name in item.writes if name in overwritten]
        large = [name for name in names if is_larger_than(item.writes[name], limits.LOGGED_VALUE_BYTES)]
        writes = {name: value for name, value in item.writes.items() if name not in large}
        kept.append(item.model_copy(update={"writes": writes, "left_out": [*item.left_out, *large]}))
    return kept[::-1]


def check_left_out(finished: list[Finished], flow: Flow) -> None:
    for item, overwritten in _backwards(finished, flow, ()):
        if name := next((name for name in item.left_out if name not in overwritten), None):
            raise InvalidError(
                f"the published version of {flow.integration} no longer fits the failed run: the large value that task "
                f"{item.task} gave {name} was not kept, since the next tasks overwrote it, and now something else "
                "follows; start it from the beginning"
            )


def _backwards(finished: list[Finished], flow: Flow, unsure: Container[str]) -> Iterator[tuple[Finished, set[str]]]:
    """Each task, with the variables that the straight line of tasks after it writes."""
    forks = [flow.trigger.start, *(node.next for node in flow.tasks.values())]
    ways_in = Counter(edge.to for fork in forks for edge in fork.edges)
    after, overwritten = "", set[str]()
    for item in reversed(finished):
        node = flow.tasks.get(item.task)
        if not (node and node.next.edges == [Edge(to=after)] and ways_in[after] == 1 and after not in unsure):
            overwritten = set()
        yield item, overwritten
        after, overwritten = item.task, overwritten | item.writes.keys()
