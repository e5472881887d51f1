"""Flows that are hard to draw."""

import random

from tests.support.documents import document, retry, task, var, when

_WORDS = ["Validate", "Enrich", "Route", "Notify", "Archive", "Reconcile", "Approve", "Transform"]
_THINGS = ("the order", "WAREHOUSE MOVEMENTS", "the customer's billing address and all its open invoices", "stock")


def large_flow(size, seed=1):
    """Forks, joins, conditions and long names, with one catcher that many tasks share."""
    chance = random.Random(seed)
    edges = {number: [] for number in range(size - 1)}
    for number in range(1, size - 1):
        for source in {chance.randrange(max(number - 5, 0), number) for _ in range(1 + (number % 4 == 0))}:
            edges[source].append(when(f"$n$ > {number}" if chance.random() < 0.3 else "", f"t{number}"))
    tasks = [
        task(
            "TimerTask" if number % 3 else "SuspendTask",
            f"t{number}",
            then,
            displayName=f"{chance.choice(_WORDS)} {chance.choice(_THINGS)}",
            **(retry("LINEAR_BACKOFF", 3, "5s") | {"errorCatcherId": "alert"} if number % 7 == 0 else {}),
        )
        for number, then in edges.items()
    ]
    return document(
        *tasks, task("SuspendTask", "page"), variables=[var("n", "INT", "IN", 0)], catchers={"alert": "page"}
    )
