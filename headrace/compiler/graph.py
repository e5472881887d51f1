"""Compiles edges and catchers, and checks the graph as a whole."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

from headrace.compiler.findings import Findings
from headrace.document.enums import NextTasksExecutionPolicy, TaskExecutionStrategy
from headrace.document.model import Document, NextTask
from headrace.errors import suggest
from headrace.expressions.values import quote
from headrace.plan import Edge, Fork, Plan, reachable


def compile_fork(
    place: str, field: str, edges: list[NextTask], policy: NextTasksExecutionPolicy | None, findings: Findings
) -> Fork:
    for index, edge in enumerate(edges):
        findings.condition(place, f"{field}[{index}].condition", edge.condition)
    always = [index for index, edge in enumerate(edges[:-1]) if not edge.condition.strip()]
    if always and policy is NextTasksExecutionPolicy.RUN_FIRST_MATCH:
        message = "it has no condition, so with RUN_FIRST_MATCH the edges after it are never followed; put it last"
        findings.warn(place, f"{field}[{always[0]}]", message)
    return Fork(
        edges=[Edge(to=edge.task_id, condition=edge.condition.strip()) for edge in edges],
        first_match=policy is NextTasksExecutionPolicy.RUN_FIRST_MATCH,
    )


def compile_catchers(document: Document, findings: Findings) -> dict[str, Fork]:
    catchers: dict[str, Fork] = {}
    for index, config in enumerate(document.error_catcher_configs):
        name = config.error_catcher_id
        if not name:
            findings.error("", f"errorCatcherConfigs[{index}].errorCatcherId", "it is missing; give each catcher an id")
        elif name in catchers:
            findings.error(f"catcher {name}", "errorCatcherId", "two catchers have this id; change one")
        catchers[name] = compile_fork(f"catcher {name}", "startErrorTasks", config.start_error_tasks, None, findings)
    return catchers


def check_graph(plan: Plan, findings: Findings, is_of_steps: bool = False) -> None:
    _check_targets(plan, findings)
    _check_cycles(plan, findings)
    _check_reach(plan, findings)
    if not is_of_steps:  # That form says what a join does.
        _check_joins(plan, findings)


def _check_targets(plan: Plan, findings: Findings) -> None:
    forks = [(f"task {node.id}", "nextTasks", node.next) for node in plan.tasks.values()]
    forks += [(f"trigger {trigger.id}", "startTasks", trigger.start) for trigger in plan.triggers.values()]
    forks += [(f"catcher {name}", "startErrorTasks", fork) for name, fork in plan.catchers.items()]
    for place, field, fork in forks:
        for index, edge in enumerate(fork.edges):
            if edge.to not in plan.tasks:
                message = f"there is no task {quote(edge.to)}; add it, or correct or remove this edge"
                findings.error(place, f"{field}[{index}]", message)

    named = [(f"trigger {trigger.id}", "errorCatcherId", trigger.catcher) for trigger in plan.triggers.values()]
    named += [(f"task {node.id}", "errorCatcherId", node.catcher) for node in plan.tasks.values()]
    named += [(f"task {node.id}", "compensationCatcherId", node.compensation) for node in plan.tasks.values()]
    for place, field, name in named:
        if name and name not in plan.catchers:
            remedy = suggest(name, plan.catchers) if plan.catchers else "add it to errorCatcherConfigs"
            findings.error(place, field, f"there is no catcher {quote(name)}; {remedy}")
    for name in sorted(plan.catchers.keys() - {name for _, _, name in named}):
        findings.warn(f"catcher {name}", "", "it never runs; name it in the errorCatcherId of a task or trigger")


def _check_cycles(plan: Plan, findings: Findings) -> None:
    successors = {node.id: [edge.to for edge in node.next.edges] for node in plan.tasks.values()}
    for _ in range(20):
        try:
            TopologicalSorter(successors).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
            message = f"the tasks {' -> '.join(cycle)} form a cycle; remove an edge, and repeat work with a loop task"
            findings.error(f"task {cycle[-2]}", "nextTasks", message)
            successors[cycle[-2]] = [task for task in successors[cycle[-2]] if task != cycle[-1]]


def _check_reach(plan: Plan, findings: Findings) -> None:
    main = set(reachable(plan.tasks, [trigger.start for trigger in plan.triggers.values()]))
    caught = set(reachable(plan.tasks, plan.catchers.values()))
    for task, node in plan.tasks.items():
        place = f"task {task}"
        if task in main and task in caught:
            findings.error(place, "", "both a trigger and a catcher lead to it; give each flow its own tasks")
        elif task not in main and task not in caught:
            findings.warn(place, "", "nothing leads to it, so it never runs")
        elif task in caught and (node.catcher or node.compensation):
            field = "errorCatcherId" if node.catcher else "compensationCatcherId"
            findings.warn(place, field, "catchers do not nest, so this has no effect on a catcher's task")


def _check_joins(plan: Plan, findings: Findings) -> None:
    """Google does not say whether a skipped branch blocks a default join, so its author may expect either."""
    conditional = [Fork(edges=[edge]) for node in plan.tasks.values() for edge in node.next.edges if edge.condition]
    skippable = set(reachable(plan.tasks, conditional))
    sources = defaultdict(list)
    for node in plan.tasks.values():
        for edge in node.next.edges:
            sources[edge.to].append(node.id)
    for task, node in plan.tasks.items():
        default = node.join is TaskExecutionStrategy.WHEN_ALL_SUCCEED
        if default and len(sources[task]) > 1 and skippable.intersection(sources[task]):
            message = "it runs even when a branch before it is skipped; WHEN_ALL_TASKS_AND_CONDITIONS_SUCCEED would not"
            findings.warn(f"task {task}", "taskExecutionStrategy", message)
