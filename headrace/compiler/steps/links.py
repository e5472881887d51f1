"""Turns the order of steps, and their `if` and `next`, into edges."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from headrace.compiler.steps.origins import Origins, Spot
from headrace.document.steps import END, JOINS, Jump
from headrace.errors import suggest
from headrace.expressions.values import quote
from headrace.spelling import Location

Data = dict[str, Any]

# Every step in a row of `if`s has an edge to each later one. After so many, an empty task takes them over.
_LONGEST_CHOICE = 8


@dataclass(frozen=True)
class Way:
    to: str
    condition: str = ""
    origin: Location = ()  # Of the condition.


# The first way whose condition holds is taken. With none, the flow ends.
Choice = list[Way]


@dataclass(eq=False)
class Flow:
    """Steps that `next` can lead between: a run's, a pass's, a catcher's or a branch's."""

    end: Choice = field(default_factory=list)


@dataclass
class Jumps:
    """A `next` or a `start`."""

    edges: list[Jump]
    first_match: bool
    spot: Spot
    key: str
    flow: Flow


@dataclass(eq=False)
class Node:
    """A step: a task, or else the steps in `inner`. With `branches`, the task is where they part."""

    id: str
    spot: Spot
    flow: Flow
    task: Data | None = None
    condition: str = ""
    join: str | None = None
    jumps: Jumps | None = None
    inner: "list[Node]" = field(default_factory=list)
    otherwise: "list[Node]" = field(default_factory=list)
    branches: "list[Node]" = field(default_factory=list)


@dataclass
class Entrance:
    """A trigger or a catcher, with the steps that it leads to."""

    config: Data
    key: str
    spot: Spot
    nodes: list[Node]
    jumps: Jumps | None = None


class Linker:
    def __init__(self, nodes: dict[str, Node], origins: Origins, add_empty_task: Callable[[str, Spot], Data]) -> None:
        self._nodes, self._origins, self._add_empty_task = nodes, origins, add_empty_task
        self._tasks = {node.task["taskId"]: node.task for node in nodes.values() if node.task}
        self._entries: dict[Node, Choice] = {}
        self._targets: set[str] = set()
        self._pending: list[tuple[Data, str, Jumps]] = []
        self._meetings: set[str] = set()
        self._incoming: Counter[str] = Counter()

    def link(self, entrances: list[Entrance], rows: list[list[Node]]) -> None:
        """`rows` are the lists of steps that are inside no other."""
        written = [*(node.jumps for node in self._nodes.values()), *(entrance.jumps for entrance in entrances)]
        self._targets = {edge.to for jumps in filter(None, written) for edge in jumps.edges if edge.to in self._nodes}
        has_own_edges = any(task.get("nextTasks") for task in self._tasks.values())
        for row in rows:
            self._row(row, [])
        for entrance in entrances:
            self._enter(entrance)
        for config, key, jumps in self._pending:
            self._jump(config, key, jumps)
        if not self._targets and not has_own_edges:
            self._mark_exclusive_joins()

    def _enter(self, entrance: Entrance) -> None:
        if entrance.jumps:
            self._pending.append((entrance.config, entrance.key, entrance.jumps))
        elif entrance.nodes and entrance.key not in entrance.config:
            first = entrance.nodes[0]
            if entrance.key == "startErrorTasks" and len(self._entries[first]) > 1:  # It follows all that hold.
                self._entries[first] = self._gate(f"{first.id}:start", first.spot, self._entries[first])
            self._follow(entrance.config, entrance.key, entrance.spot, self._entries[first])

    def _row(self, nodes: list[Node], after: Choice) -> Choice:
        for node in reversed(nodes):
            after = self._entries[node] = self._step(node, after)
        return after

    def _step(self, node: Node, after: Choice) -> Choice:
        entry = self._body(node, after)
        if node.condition:
            first = (entry if _is_certain(entry) else self._gate(f"{node.id}:then", node.spot, entry))[0]
            entry = [Way(first.to, node.condition, (*node.spot.path, "if")), *self._row(node.otherwise, after)]
        is_met = node.id in self._targets or node.join
        if len(entry) > _LONGEST_CHOICE or (is_met and not _is_certain(entry)):
            entry = self._gate(f"{node.id}:if", node.spot, entry)
        if node.join:
            self._tasks[entry[0].to]["taskExecutionStrategy"] = JOINS[node.join].value
        return entry

    def _body(self, node: Node, after: Choice) -> Choice:
        if node.task is None and not node.jumps:
            return self._row(node.inner, after)
        last = node.task if node.task and not node.branches else self._empty(f"{node.id}:end", node.spot)
        if node.jumps:
            self._pending.append((last, "nextTasks", node.jumps))
        elif "nextTasks" not in last:
            self._follow(last, "nextTasks", Spot(f"task {last['taskId']}"), after)
        if node.task is None:
            return self._row(node.inner, [Way(last["taskId"])])
        if node.branches:
            self._meetings.add(last["taskId"])
            node.task["nextTasks"] = [{"taskId": self._branch(branch, last["taskId"])} for branch in node.branches]
        return [Way(node.task["taskId"])]

    def _branch(self, node: Node, meeting: str) -> str:
        node.flow.end = [Way(meeting)]
        entry = self._row([node], node.flow.end)
        return (entry if _is_certain(entry) else self._gate(f"{node.id}:if", node.spot, entry))[0].to

    def _empty(self, name: str, spot: Spot) -> Data:
        task = self._tasks[name] = self._add_empty_task(name, spot)
        return task

    def _gate(self, name: str, spot: Spot, choice: Choice) -> Choice:
        self._follow(self._empty(name, spot), "nextTasks", Spot(f"task {name}"), choice)
        return [Way(name)]

    def _follow(self, config: Data, key: str, spot: Spot, choice: Choice) -> None:
        if key == "nextTasks" or len(choice) > 1:
            self._incoming.update(way.to for way in choice)
        if choice:
            config[key] = [_without_empty(taskId=way.to, condition=way.condition) for way in choice]
        if len(choice) > 1:
            config["nextTasksExecutionPolicy"] = "RUN_FIRST_MATCH"
        for index, way in enumerate(choice):
            if way.condition:
                self._origins.note(Spot(spot.place, way.origin), f"{key}[{index}].condition")

    def _jump(self, config: Data, key: str, jumps: Jumps) -> None:
        edges: list[Data] = []
        for index, edge in enumerate(jumps.edges):
            is_last = index == len(jumps.edges) - 1
            for way in self._target(edge, jumps, index, must_exist=jumps.first_match and not is_last):
                self._origins.note(jumps.spot, f"{key}[{len(edges)}]", jumps.key, index)
                self._origins.note(jumps.spot, f"{key}[{len(edges)}].condition", jumps.key, index, "if")
                labels = {"displayName": edge.name, "description": edge.description}
                edges.append(_without_empty(taskId=way.to, condition=edge.condition, **labels))
        self._origins.note(jumps.spot, key, jumps.key)
        if jumps.flow.end and all("condition" in edge for edge in edges):
            message = "in a parallel branch, the last edge needs no `if`, so that the branch ends; add one to `end`"
            self._origins.error(jumps.spot, (jumps.key,), message)
        if not edges and jumps.key == "start":
            self._origins.error(jumps.spot, (jumps.key,), "it names no step; name one, or remove it")
        config |= _without_empty(**{key: edges}, nextTasksExecutionPolicy=jumps.first_match and "RUN_FIRST_MATCH")

    def _target(self, edge: Jump, jumps: Jumps, index: int, must_exist: bool) -> Choice:
        node = self._nodes.get(edge.to)
        if node and node.flow is jumps.flow:
            return self._entries[node]
        if edge.to == END and not node:
            if must_exist and not jumps.flow.end:  # Or else the edges after it would be tried.
                return self._gate(f"{jumps.spot.place.partition(' ')[2]}:end-{index}", jumps.spot, [])
            return jumps.flow.end
        if node:
            message = f"{quote(edge.to)} is across the border of a loop, a branch or a catcher, which no edge can cross"
        else:
            near = [name for name, other in self._nodes.items() if other.flow is jumps.flow]
            message = f"there is no step {quote(edge.to)}; {suggest(edge.to, [*near, END])}"
        self._origins.error(jumps.spot, (jumps.key, index), message)
        return []

    def _mark_exclusive_joins(self) -> None:
        """Only one of the ways around an `if` is taken. Google does not say whether its default join minds that."""
        for name, count in self._incoming.items():
            if count > 1 and name not in self._meetings:
                self._tasks[name].setdefault("taskExecutionStrategy", JOINS["any"].value)


def _is_certain(choice: Choice) -> bool:
    return len(choice) == 1 and not choice[0].condition


def _without_empty(**members: Any) -> Data:
    return {key: value for key, value in members.items() if value}
