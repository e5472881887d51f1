"""Writes the tables in docs/tasks/ from the kinds' declarations: `make docs`.

A page marks the place of one with `<!-- make docs: NAME -->` and `<!-- end -->`, where NAME is a task's kind.
"""

import re
from pathlib import Path

from activities.tasks.google_catalogue import SERVICES
from activities.tasks.registry import KINDS
from headrace.compiler.descriptions import describe
from headrace.expressions.values import to_text

PAGES = sorted((Path(__file__).parents[2] / "docs" / "tasks").glob("*.md"))
BLOCK = re.compile(r"(<!-- make docs: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def refreshed(text):
    return BLOCK.sub(lambda found: f"{found[1]}{_tables(found[2])}\n{found[3]}", text)


def _tables(name):
    if name == "Google services":
        return _google_tables()
    return _described(describe(KINDS[name]), describe(KINDS[name].Outputs))


def _google_tables():
    def keys(name, required):
        own = [item for item in describe(KINDS[name]) if item.key in SERVICES[name].parameters]
        return _codes(item.key for item in own if item.required == required)

    rows = [(name, f"`{method.service}`", keys(name, True), keys(name, False)) for name, method in SERVICES.items()]
    parameters = {item.key: item for name in SERVICES for item in describe(KINDS[name])}
    outputs = {item.key: item for name in SERVICES for item in describe(KINDS[name].Outputs)}
    by_key = [parameters[key] for key in sorted(parameters)]
    overview = _table(("Task", "Service", "Required", "Optional"), rows)
    return f"{overview}\n\n{_described(by_key, outputs.values(), say_required=False)}"


def _described(parameters, outputs, say_required=True):
    rows = {"Parameter": list(_rows(parameters, say_required)), "Output": list(_rows(outputs, say_required))}
    return "\n\n".join(_table((heading, "Type", "Meaning"), lines) for heading, lines in rows.items() if lines)


def _rows(described, say_required, prefix=""):
    for item in described:
        sentences = [
            "Required." if item.required and say_required else "",
            item.text,
            "" if item.default is None else f"`{to_text(item.default)}` by default.",
        ]
        yield f"`{prefix}{item.key}`", _codes(item.choices) or item.type, " ".join(filter(None, sentences))
        yield from _rows(item.members, say_required, f"{prefix}{item.key}.")


def _codes(words):
    return ", ".join(f"`{word}`" for word in words)


def _table(headings, rows):
    head, *lines = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [headings, *rows])
    return "\n".join([head, "|---" * len(headings) + "|", *lines])


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text()))
