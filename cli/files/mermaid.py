"""Draws a plan as a Mermaid flowchart."""

import re

from headrace.plan import RESTART, RETRYING, Fork, Node, Plan


def _text(text: str) -> str:
    """Everything that Mermaid could read as syntax or markup becomes an entity."""
    return re.sub(r"[^\w .,=$!/+-]", lambda match: f"#{ord(match[0])};", " ".join(text.split()))


def _label(node: Node) -> str:
    label = node.id if node.title == node.label and not node.id.isdigit() else node.label
    notes = [] if node.title == label else [node.title]
    if retrying := [policy for policy in node.policies if policy.strategy in (*RETRYING, RESTART)]:
        notes.append(f"retries {retrying[0].max_retries} times")
    return "<br>".join(map(_text, [label, *notes]))


def to_mermaid(plan: Plan) -> str:
    tasks = {task: f"task{index}" for index, task in enumerate(plan.tasks, 1)}
    catchers = {name: f"catcher{index}" for index, name in enumerate(plan.catchers, 1)}
    lines = ["flowchart TD"]

    def draw(source: str, shape: str, fork: Fork, catcher: str = "", compensation: str = "") -> None:
        lines.append(f"    {source}{shape}")
        for edge in fork.edges:
            condition = f'|"{_text(edge.condition)}"|' if edge.condition else ""
            lines.append(f"    {source} -->{condition} {tasks[edge.to]}")
        for word, name in (("on error", catcher), ("undo", compensation)):
            if name:
                lines.append(f"    {source} -.->|{word}| {catchers[name]}")

    for index, trigger in enumerate(plan.triggers.values(), 1):
        draw(f"trigger{index}", f'(["{_text(trigger.id)}"])', trigger.start, trigger.catcher)
    for task, node in plan.tasks.items():
        draw(tasks[task], f'["{_label(node)}"]', node.next, node.catcher, node.compensation)
    for name, fork in plan.catchers.items():
        draw(catchers[name], f'{{{{"{_text(name)}"}}}}', fork)
    return "\n".join(lines)
