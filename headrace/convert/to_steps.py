"""Arranges the tasks of a document as lists of steps, under the triggers, loops and catchers that lead to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pydantic.alias_generators import to_camel

from headrace.compiler.steps.keys import NO_SETTING, keys_of
from headrace.compiler.steps.loops import FOR_EACH, GROUP, IN_PARALLEL, SHARES, WHILE, body_trigger_id
from headrace.convert.original import Data, Original, extras_of, said
from headrace.convert.parts import Form, Parts
from headrace.convert.yaml_text import Lines
from headrace.document.enums import ExternalTaskType, NextTasksExecutionPolicy
from headrace.document.model import SKIP_FAULTS, Coordinate, Document, NextTask
from headrace.document.steps import DECLARATIONS, END, JOINS
from headrace.expressions.values import json_text
from headrace.plan import Edge, Fork, Trigger, reachable

_CALLERS = {caller.task: caller for caller in (FOR_EACH, IN_PARALLEL, WHILE, GROUP)}
_HANDLERS = {"catch": "error_catcher_id", "undo": "compensation_catcher_id"}
_DEFAULT_BATCH = 50
# Declarations that take more text than this go below the steps, which are what a reader looks for.
_LONG_DECLARATIONS = 500


@dataclass(frozen=True)
class Choices:
    """Each is kept only if the result compiles to the same Plan."""

    forms: dict[str, Form] = field(default_factory=dict)  # By place, as in "task 3".
    nested: frozenset[str] = frozenset()  # Tasks that hold the steps which they call.
    has_ifs: bool = False

    def form(self, place: str) -> Form:
        return self.forms.get(place, Form.SHORT)


def nestable(original: Original) -> dict[str, Trigger]:
    """The tasks that are alone in calling a private trigger of this document, and whose tasks are its alone."""
    plan = original.plan
    wanted = {task: str(body.parameters.get("triggerId")) for task, body in plan.bodies.items()}
    callers = Counter(wanted.values())
    starts = [*(trigger.start for trigger in plan.triggers.values()), *plan.catchers.values()]
    owners = Counter(task for start in starts for task in reachable(plan.tasks, [start]))
    sources = defaultdict(set)
    for node in plan.tasks.values():
        for edge in node.next.edges:
            sources[edge.to].add(node.id)
    found = {}
    for task, node in plan.tasks.items():
        trigger, name = plan.triggers.get(wanted[task]), plan.bodies[task].parameters.get("workflowName")
        if node.kind in _CALLERS and trigger and trigger.is_private and name in (None, plan.integration):
            body = set(reachable(plan.tasks, [trigger.start]))
            is_closed = all(owners[inner] == 1 and sources[inner] <= body for inner in body)
            if body and is_closed and callers[trigger.id] == 1 and task not in body:
                found[task] = trigger
    return found


class StepsWriter:
    def __init__(self, original: Original, choices: Choices) -> None:
        self._original, self._choices, self._plan = original, choices, original.plan
        self._parts = Parts(original)
        self._bodies = {task: trigger for task, trigger in nestable(original).items() if task in choices.nested}
        self._configs = {trigger.id: config for config, trigger in original.triggers}
        self._catchers = {item.error_catcher_id: item for item in original.document.error_catcher_configs}
        self._placed: set[str] = set()
        self._short: set[str] = set()
        self._elements: set[str] = set()
        self._triggers_so_far = 0
        self._incoming = Counter(edge.to for node in self._plan.tasks.values() for edge in node.next.edges)
        self._uses = Counter(name for node in self._plan.tasks.values() for name in (node.catcher, node.compensation))
        self._uses.update(trigger.catcher for trigger in self._plan.triggers.values())
        self._internal = _internal_positions(original.data)
        self._joins: list[tuple[Data, str]] = []
        self._has_targets = False

    def write(self) -> Data:
        plan, document = self._plan, self._original.document
        outer = [trigger for trigger in plan.triggers.values() if trigger not in self._bodies.values()]
        self._triggers_so_far = len(outer)
        reach = {trigger.id: reachable(plan.tasks, [trigger.start]) for trigger in outer}
        owners = Counter(task for tasks in reach.values() for task in tasks)
        inside = reachable(plan.tasks, [*(item.start for item in self._bodies.values()), *plan.catchers.values()])
        own = {name: [task for task in tasks if owners[task] == 1 < len(outer)] for name, tasks in reach.items()}
        taken = {*inside, *(task for tasks in own.values() for task in tasks)}
        main = self._in_order([item.start for item in outer], [task for task in plan.tasks if task not in taken])
        rows = {trigger.id: self._in_order([trigger.start], own[trigger.id]) for trigger in outer}
        steps, first = self._row(main, [trigger.start for trigger in outer])
        triggers = [self._trigger(trigger, number, rows[trigger.id], first) for number, trigger in enumerate(outer, 1)]
        named = [name for name in self._catchers if not self._is_inline(name)]
        catchers = [self._catcher(name) for name in named if plan.catchers[name].edges]
        empty = [said(self._catchers[name]) for name in named if not plan.catchers[name].edges]
        for number, catcher in enumerate(catchers, 1):
            if catcher["number"] in ("", number):
                del catcher["number"]
        self._settle_joins()
        passed_on = {place[len("variable ") :] for place in self._choices.forms if place.startswith("variable ")}
        declared = self._parts.variables(self._short, self._elements, passed_on)
        above = {key: declared.pop(key) for key in ("inputs", "outputs", "config")}
        below = {key: above.pop(key) for key in list(above) if len(json_text(above[key])) > _LONG_DECLARATIONS}
        head = {"name": plan.integration if document.name else "", "description": document.description}
        head |= _settings(document, {**declared, **above, **below})
        body = {"triggers": triggers, "steps": steps, "catchers": catchers, "errorCatcherConfigs": empty}
        ordered = head | (above | body if rows and any(rows.values()) else {"triggers": triggers} | above | body)
        return {key: value for key, value in (ordered | below | declared).items() if value or value is False}

    def _in_order(self, starts: list[Fork], tasks: list[str]) -> list[str]:
        """Each task after all that lead to it, and a chain of them together."""
        left, order = set(tasks), list[str]()
        roots = [edge.to for start in starts for edge in start.edges]
        unreached = [task for task in tasks if not self._incoming[task] and task not in roots]
        seen: set[str] = set()
        for group in (roots, unreached):
            finished, stack = [], [(task, False) for task in group]
            while stack:
                task, is_done = stack.pop()
                if is_done:
                    finished.append(task)
                elif task not in seen:
                    seen.add(task)
                    stack += [(task, True), *((edge.to, False) for edge in self._plan.tasks[task].next.edges)]
            order += [task for task in reversed(finished) if task in left]
        return list(dict.fromkeys([*order, *tasks]))

    def _row(self, tasks: list[str], starts: list[Fork], is_handler: bool = False) -> tuple[list[Data], Fork]:
        """The steps, and the edges by which their list is entered."""
        conditions = self._conditions(tasks, starts) if self._choices.has_ifs else {}
        entries = _entries(tasks, conditions)
        steps = [
            self._step(task, conditions.get(task, ""), entries[index + 1], is_handler)
            for index, task in enumerate(tasks)
        ]
        return steps, entries[0]

    def _conditions(self, tasks: list[str], starts: list[Fork]) -> dict[str, str]:
        """Of the tasks to which all edges have one condition, and lead as they would to a step with `if`."""
        forks = {task: self._plan.tasks[task].next for task in tasks}
        found: dict[str, set[str]] = defaultdict(set)
        for edge in (edge for fork in (*starts, *forks.values()) for edge in fork.edges):
            found[edge.to].add(edge.condition)
        inner = Counter(edge.to for fork in forks.values() for edge in fork.edges)
        conditions = {
            task: min(found[task]) for task in tasks if len(found[task]) == 1 and inner[task] == self._incoming[task]
        }
        while True:
            entries = _entries(tasks, conditions)
            odd = [start for start in starts if start != entries[0]]
            odd += [
                forks[task]
                for index, task in enumerate(tasks)
                if forks[task] != entries[index + 1] or _is_labelled(self._original.tasks[task].next_tasks)
            ]
            named = {edge.to for fork in odd for edge in fork.edges}
            if not any(conditions.get(task) for task in named):
                return conditions
            conditions = {task: condition for task, condition in conditions.items() if task not in named}

    def _step(self, task: str, condition: str, following: Fork, is_handler: bool) -> Data:
        config, node = self._original.tasks[task], self._plan.tasks[task]
        form = Form.AS_WRITTEN if self._original.has_masked_parameter(task) else self._choices.form(f"task {task}")
        step = Lines(id=_id(task), name="" if config.display_name == node.title else config.display_name)
        step |= {"description": config.description, "join": "", "if": self._parts.renamed(condition)}
        if self._parts.is_short(task, form):
            self._short.add(task)
        action = self._nested(task) if task in self._bodies else self._parts.action(task, form)
        if action.get("name") == step["name"]:
            step["name"] = ""
        action.pop("name", None)
        rest = said(config.model_copy(update={"parameters": {}}))
        usual = ExternalTaskType.ERROR_TASK if is_handler else ExternalTaskType.NORMAL_TASK
        kept = ["successPolicy", "jsonValidationOption", "taskTemplate"]
        kept += ["externalTaskType"] * (config.external_task_type is not usual)
        step = Lines({key: value for key, value in step.items() if value != "" or key == "join"} | action)
        step |= self._parts.policies(task) | {key: rest[key] for key in kept if key in rest}
        if step.get("taskTemplate") == config.task:
            del step["taskTemplate"]
        for key, attribute in _HANDLERS.items():
            if (name := getattr(config, attribute)) and self._is_inline(name):
                step[key] = self._catcher(name)["steps"]
            elif name:
                step["errorCatcherId" if key == "catch" else "compensationCatcherId"] = name
        if node.next != following or _is_labelled(config.next_tasks):
            step |= self._jumps("next", config.next_tasks, config.next_tasks_execution_policy)
        self._joins.append((step, task))
        step |= _position(config.position or self._internal.get(f"task {task}"))
        return step

    def _settle_joins(self) -> None:
        """Where no step is named by an edge, the ways around an `if` meet with `any` by themselves."""
        forks = [item.start for item in self._plan.triggers.values() if len(item.start.edges) > 1]
        incoming = self._incoming + Counter(edge.to for fork in forks for edge in fork.edges)
        for step, task in self._joins:
            word = next(word for word, join in JOINS.items() if join is self._plan.tasks[task].join)
            step["join"] = word
            if word == ("any" if incoming[task] > 1 and not self._has_targets else "all"):
                del step["join"]

    def _jumps(self, key: str, edges: list[NextTask], policy: NextTasksExecutionPolicy | None) -> Data:
        jumps = []
        for edge in edges:
            condition = self._parts.renamed(edge.condition.strip())
            labels = {"if": condition, "name": edge.display_name, "description": edge.description}
            labels = {name: text for name, text in labels.items() if text}
            jumps.append({"to": _id(edge.task_id), **labels} if labels else _id(edge.task_id))
        self._has_targets |= bool(edges)
        is_one = len(jumps) == 1 and not isinstance(jumps[0], dict)
        written = jumps[0] if is_one else jumps or ([] if END in self._plan.tasks else END)
        return {key: written} | ({"choose": "first"} if policy is NextTasksExecutionPolicy.RUN_FIRST_MATCH else {})

    def _trigger(self, trigger: Trigger, number: int, tasks: list[str], first: Fork) -> Data:
        steps, entry = self._row(tasks, [trigger.start]) if tasks else ([], first)
        written = self._trigger_itself(trigger, number, entry)
        return Lines(written | {"steps": steps}) if steps else written

    def _trigger_itself(self, trigger: Trigger, number: int, entry: Fork) -> Data:
        config = self._configs[trigger.id]
        written = self._parts.trigger(config, trigger, self._choices.form(f"trigger {trigger.id}"))
        if trigger.number != str(number):
            written["number"] = _id(trigger.number)
        if trigger.start.edges and (trigger.start != entry or _is_labelled(config.start_tasks)):
            edges = config.start_tasks or [NextTask(task_id=edge.to) for edge in trigger.start.edges]
            written |= self._jumps("start", edges, config.next_tasks_execution_policy)
        elif not trigger.start.edges and self._plan.tasks:
            written = self._parts.trigger(config, trigger, Form.GOOGLES) | {"startTasks": []}
        return written | _position(config.position or self._internal.get(f"trigger {trigger.id}"))

    def _nested(self, task: str) -> Data:
        trigger, caller = self._bodies[task], _CALLERS[self._plan.tasks[task].kind]
        parameters = self._parts.parameters(task, is_short=True)
        self._triggers_so_far += 1
        number, tasks = self._triggers_so_far, reachable(self._plan.tasks, [trigger.start])
        del parameters["triggerId"]
        loop: Data = {}
        if caller is WHILE:
            loop = {"if": parameters.pop("whileCondition")}
        elif caller is not GROUP:
            loop = {"in": parameters.pop(caller.elements), "as": parameters.pop(caller.element, "")}
        if caller.collect in parameters:
            loop["collect"] = parameters.pop(caller.collect)
        if caller is IN_PARALLEL:
            loop["parallel"] = parameters.pop("maxParallelScatters", _DEFAULT_BATCH)
        written = {"while" if caller is WHILE else "forEach": loop if len(loop) > 1 else loop["if"]} if loop else {}
        steps, entry = self._row(self._in_order([trigger.start], tasks), [trigger.start])
        if trigger.id == body_trigger_id(task) and parameters.get(SHARES) and trigger.start == entry:
            self._elements.add(loop.get("as", ""))
            for key in (SHARES, "executionStrategy", caller.inputs, caller.outputs):
                parameters.pop(key, None)
            written |= {} if loop else {"name": "Steps"}
        else:
            written["trigger"] = self._trigger_itself(trigger, number, entry)
        return written | ({"parameters": parameters} if parameters else {}) | {"steps": steps}

    def _is_inline(self, name: str) -> bool:
        """Whether it is what the `catch` or `undo` of a step has become."""
        task, _, key = name.rpartition(":")
        config = self._original.tasks.get(task)
        is_own = bool(config and key in _HANDLERS and getattr(config, _HANDLERS[key]) == name)
        return is_own and self._uses[name] == 1 and self._choices.has_ifs

    def _catcher(self, name: str) -> Data:
        config, start = self._catchers[name], self._plan.catchers[name]
        tasks = [task for task in reachable(self._plan.tasks, [start]) if task not in self._placed]
        self._placed.update(tasks)
        steps, entry = self._row(self._in_order([start], tasks), [start], is_handler=True)
        labels = {"name": "" if config.label == "ErrorCatcher" else config.label, "description": config.description}
        written = Lines(id=name, number=_id(config.error_catcher_number))
        written |= {key: text for key, text in labels.items() if text} | {
            key if key.startswith(NO_SETTING) else f"x-{key}": value for key, value in extras_of(config).items()
        }
        if start != entry or _is_labelled(config.start_error_tasks):
            written |= self._jumps("start", config.start_error_tasks, None)
        written |= _position(config.position) | ({"steps": steps} if steps else {})
        return written


def _entries(tasks: list[str], conditions: dict[str, str]) -> list[Fork]:
    """The edges that lead to each place in a list, and to its end, when the order alone makes them."""
    entries = [Fork()]
    for task in reversed(tasks):
        condition = conditions.get(task, "")
        edges = [Edge(to=task, condition=condition), *(entries[-1].edges if condition else ())]
        entries.append(Fork(edges=edges, first_match=len(edges) > 1))
    return entries[::-1]


def _is_labelled(edges: Iterable[NextTask]) -> bool:
    return any(edge.display_name or edge.description for edge in edges)


def _id(text: str) -> str | int:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 and str(int(text)) == text else text


def _position(at: Coordinate | None) -> Data:
    return {"position": [int(value) if float(value).is_integer() else value for value in (at.x, at.y)]} if at else {}


def _internal_positions(data: Data) -> dict[str, Coordinate]:
    """Older exports have them only in their copies of the tasks and triggers."""
    found = {}
    for section, noun, key in (
        ("taskConfigsInternal", "task", "taskNumber"),
        ("triggerConfigsInternal", "trigger", "triggerId"),
    ):
        for item in data[section] if isinstance(data.get(section), list) else ():
            if isinstance(item, dict) and isinstance(item.get("position"), dict):
                found[f"{noun} {item.get(key)}"] = Coordinate.model_validate(item["position"], context=SKIP_FAULTS)
    return found


def _settings(document: Document, declared: Data) -> Data:
    """The document's other keys. One that means nothing here is kept under `x-`, where it is no error."""
    lists: Data = {key: [] for key, value in document if isinstance(value, list) and key in Document.model_fields}
    rest = said(document.model_copy(update=lists), "name", "description", "enableVariableMasking")
    rest = {key: value for key, value in rest.items() if to_camel(key) not in Document.google_only}
    known = {*keys_of(Document), *Document.unsupported}
    settings = {
        key if to_camel(key) in known or key.startswith(NO_SETTING) else f"x-{key}": value
        for key, value in rest.items()
    }
    is_implied = any(
        isinstance(item, dict) and item.get("masked") for key in DECLARATIONS for item in declared[key].values()
    )
    masking: Any = document.enable_variable_masking
    return settings | ({} if masking == is_implied else {"enableVariableMasking": masking})
