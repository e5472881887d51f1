"""Long loops and a large value, each on a fresh server. Exits with 1 when a figure misses its limit."""

import argparse
import asyncio
import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from temporalio.client import Client, WorkflowHistory, WorkflowHistoryEventFilterType

from benchmarks.harness import Figure, fresh_server, report
from tests.support.documents import document, mapping, plus, post, private, task, var
from tests.support.server import Execution, Integration, Server
from tests.support.stubs import Answer, Service

MB = 10**6
_PATIENCE_SECONDS = 900
_CLOSE_EVENT = WorkflowHistoryEventFilterType.CLOSE_EVENT
_N = var("n", "INT", "IN_OUT")
_LOOP_VARIABLES = [var("items", "INT_ARRAY", "IN"), var("n", "INT"), var("out", "INT_ARRAY", "OUT")]


def for_each(trigger: str, integration: str = "") -> dict[str, Any]:
    parameters = {
        "workflowName": integration,
        "triggerId": trigger,
        "listToIterate": "$items$",
        "iterationElementMapping": "n",
        "aggregatorParameterMapping": {"n": "out"},
    }
    return task("SubWorkflowForEachLoopV2Task", "loop", (), parameters)


def private_loop(server: Server, body: dict[str, Any]) -> Integration:
    triggers = [private("each", body["taskId"])]
    return server.publish(
        document(for_each("private_trigger/each"), body, variables=_LOOP_VARIABLES, triggers=triggers)
    )


def timed(integration: Integration, **inputs: Any) -> tuple[Execution, float]:
    """Wait on Temporal, since polling our API would add to the worker's time and memory."""

    async def closed(client: Client) -> None:
        handle = client.get_workflow_handle(run.id)
        async for _ in handle.fetch_history_events(wait_new_event=True, event_filter_type=_CLOSE_EVENT):
            pass

    began = time.perf_counter()
    run = integration.fire(**inputs)
    integration.server.temporal(lambda client: asyncio.wait_for(closed(client), _PATIENCE_SECONDS))
    return run, time.perf_counter() - began


def histories(run: Execution) -> list[WorkflowHistory]:
    """Those of a run, its children, and their continuations."""

    async def fetch(client: Client) -> list[WorkflowHistory]:
        found, queue = [], [(run.id, "")]
        for workflow_id, run_id in queue:
            found.append(await client.get_workflow_handle(workflow_id, run_id=run_id or None).fetch_history())
            for event in found[-1].events:
                if (child := event.child_workflow_execution_started_event_attributes.workflow_execution).run_id:
                    queue.append((child.workflow_id, child.run_id))
                if following := event.workflow_execution_continued_as_new_event_attributes.new_execution_run_id:
                    queue.append((workflow_id, following))
        return found

    return run.server.temporal(fetch)


def data_loop(server: Server, stub: Service) -> Iterator[Figure]:
    integration = private_loop(server, plus("add", "n"))

    def seconds(passes: int) -> float:
        run, taken = timed(integration, items=list(range(passes)))
        assert run.reaches("SUCCEEDED").outputs["out"] == list(range(1, passes + 1)), "the loop's results are wrong"
        return taken

    seconds(100)  # A cold first run would flatter the ratio.
    rounds = [(seconds(800), seconds(8_000)) for _ in range(3)]
    short, long = map(median, zip(*rounds, strict=True))
    yield Figure("Data-only loop, 800 passes", short, "s")
    yield Figure("Data-only loop, 8,000 passes", long, "s", 30)
    yield Figure("  8,000 against 800", long / short, "times", 12)


def _rest_loop(integration: Integration, stub: Service, label: str) -> Iterator[Figure]:
    items = list(range(2_000))
    run, seconds = timed(integration, items=items)
    run.reaches("SUCCEEDED")
    assert [call.body for call in stub.calls] == list(map(str, items)), "a call was lost, repeated or out of order"
    yield Figure(f"Loop of 2,000 REST calls, {label}", seconds, "s")
    yield Figure("  longest history", max(len(history.events) for history in histories(run)), "events", 10_000)


def rest_private(server: Server, stub: Service) -> Iterator[Figure]:
    return _rest_loop(private_loop(server, post(stub, "call", body="$n$")), stub, "private trigger")


def rest_api(server: Server, stub: Service) -> Iterator[Figure]:
    child = server.publish(document(post(stub, "call", body="$n$"), variables=[_N]))
    parent = server.publish(document(for_each("api_trigger/main", child.name), variables=_LOOP_VARIABLES))
    return _rest_loop(parent, stub, "API trigger")


def _memory(server: Server, field: str) -> int:
    """From Linux, which records the true peak. Sampling would miss a short one."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024


def _large_value(
    server: Server, stub: Service, label: str, step: dict[str, Any], kind: str, small: str, large: str, expected: Any
) -> Iterator[Figure]:
    fetch = post(stub, "fetch", "map", parameters={"httpMethod": "GET", "responseBody": "$fetched$"})
    variables = [var("fetched", "STRING"), var("mapped", kind)]
    integration = server.publish(document(fetch, step, post(stub, "send", body="$mapped$"), variables=variables))
    stub.on("/fetch", Answer(body=small))
    for _ in range(3):
        timed(integration)[0].reaches("SUCCEEDED")
    stub.on("/fetch", Answer(body=large))
    baseline = _memory(server, "VmRSS")
    run, seconds = timed(integration)
    growth = _memory(server, "VmHWM") - baseline
    run.reaches("SUCCEEDED")
    sent = stub.to("/send")[-1].body
    assert (json.loads(sent) if kind == "JSON" else sent) == expected, "the value that was posted on is wrong"
    size = sum(event.ByteSize() for history in histories(run) for event in history.events)
    yield Figure(f"{len(large) / MB:.0f} MB of {label}, fetched, mapped and posted on", seconds, "s")
    yield Figure("  history", size / 1000, "KB", 100)
    yield Figure(f"  growth of the worker's memory ({growth / MB:.0f} MB)", growth / len(large), "times", 10)


def large_text(server: Server, stub: Service) -> Iterator[Figure]:
    step = mapping("map", "mapped", "fetched", ("string", "TO_UPPERCASE"), then="send")
    text = "".join(f"line {number:09} of a report\n" for number in range(12 * MB // 27))
    return _large_value(server, stub, "text", step, "STRING", text[: MB // 10], text, text.upper())


def large_json(server: Server, stub: Service) -> Iterator[Figure]:
    """The harder case: parsed, each small value is an object of its own."""

    def order(number: int) -> dict[str, Any]:
        return {"id": number, "customer": f"customer-{number}@example.com", "total": number / 4, "paid": True}

    step = mapping("map", "mapped", "fetched", ("string", "TO_JSON"), then="send")
    count = 12 * MB // len(f"{json.dumps(order(100_001))}, ")
    orders = [order(100_000 + number) for number in range(count)]
    small, large = json.dumps(orders[:1_000]), json.dumps(orders)
    return _large_value(server, stub, "JSON records", step, "JSON", small, large, orders)


CASES = {case.__name__: case for case in (data_loop, rest_private, rest_api, large_text, large_json)}


def measure(names: list[str]) -> Iterator[Figure]:
    for name in names:
        with Service() as stub, fresh_server(stub) as server:
            yield from CASES[name](server, stub)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    return report(measure(parser.parse_args().only))


if __name__ == "__main__":
    sys.exit(main())
