"""The work that every contender does: a chain of steps, each of which adds one to a number."""

from typing import Any

from tests.support.documents import document, plus, task, var

STEPS = 10
# The places in the chain at which the stub does the adding.
CALLS = {"W": (), "H": (2, 5, 8)}


def chain(stub_url: str, calls: tuple[int, ...] = (), steps: int = STEPS, **fields: Any) -> dict[str, Any]:
    call = {"url": f"{stub_url}/add", "httpMethod": "POST", "requestBody": "$n$", "responseBody": "$n$"}
    tasks = []
    for place in range(steps):
        name, then = f"step{place}", [f"step{place + 1}"] if place + 1 < steps else []
        tasks.append(task("GenericRestV2Task", name, then, call) if place in calls else plus(name, "n", then=then))
    return document(*tasks, variables=[var("n", "INT", "IN_OUT")], **fields)


def suspending() -> dict[str, Any]:
    wait = task("SuspendTask", "wait", "after")
    return document(plus("before", "n", then="wait"), wait, plus("after", "n"), variables=[var("n", "INT", "IN_OUT")])
