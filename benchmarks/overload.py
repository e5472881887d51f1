"""What a worker does under more than it can take: `python -m benchmarks.overload [--only CASE] [--scale SHARE]`."""

import argparse
import gzip
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import psutil
import yaml

from benchmarks.crowd import call_at_once
from benchmarks.harness import Figure, fresh_server, report
from headrace.limits import MB, VALUE_BYTES
from tests.support.documents import document, post, task, var
from tests.support.server import Execution, Integration, Server, unique
from tests.support.stubs import Answer, Service
from tests.support.waiting import eventually

Case = Callable[[Server, Service, float], Iterator[Figure]]
_N = var("n", "INT", "IN")


def _fire(flow: Integration, count: int) -> list[Execution]:
    def patiently(n: int) -> Execution:
        while (reply := flow.post({"n": n})).status_code == 429:
            time.sleep(float(reply.headers["Retry-After"]))
        return Execution(flow.server, reply.raise_for_status().json()["executionId"])

    with ThreadPoolExecutor(20) as pool:
        return list(pool.map(patiently, range(count)))


def _peak_memory(server: Server) -> Figure:
    with open(f"/proc/{server.process.pid}/status") as status:  # noqa: PTH123
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return Figure("  peak memory", peak // 1024, "MB")


def _seconds_to_answer(flow: Integration) -> float:
    began = time.perf_counter()
    flow.call()
    return time.perf_counter() - began


def _latency(flow: Integration) -> float:
    return statistics.median(_seconds_to_answer(flow) for _ in range(21))


def _replies(server: Server, stub: Service, count: int, label: str, answer: Answer, end: str) -> Iterator[Figure]:
    stub.on("/report", answer)
    call = post(stub, "report", body="$n$", parameters={"responseBody": "$rows$"})
    flow, began = server.publish(document(call, variables=[_N, var("rows", "JSON")])), time.perf_counter()
    for run in _fire(flow, count):
        run.reaches(end, 900)
    yield Figure(f"{count} replies at once, {label}", time.perf_counter() - began, "s")
    yield Figure("  calls that were repeated", len(stub.calls) - count, "", 0)
    yield _peak_memory(server)


def large_replies(server: Server, stub: Service, scale: float) -> Iterator[Figure]:
    rows = json.dumps([{"id": n, "name": f"item {n}", "tags": ["a", "b"]} for n in range(90_000)])
    return _replies(
        server, stub, int(100 * scale), f"of {len(rows) / MB:.0f} MB of JSON", Answer(body=rows), "SUCCEEDED"
    )


def replies_past_the_limit(server: Server, stub: Service, scale: float) -> Iterator[Figure]:
    answer = Answer(body=gzip.compress(b" " * 2 * VALUE_BYTES), headers={"Content-Encoding": "gzip"})
    return _replies(server, stub, int(100 * scale), "that unpack past the limit", answer, "FAILED")


def hung_calls(server: Server, stub: Service, scale: float) -> Iterator[Figure]:
    count, gate = int(1200 * scale), stub.hold("/hung", seconds=900)
    quiet = server.publish(document(post(stub, "quiet")))
    idle = _latency(quiet)
    runs = _fire(server.publish(document(post(stub, "hung", body="$n$"), variables=[_N])), count)
    eventually(lambda: len(stub.to("/hung")) >= count, 600)
    processes = [own := psutil.Process(server.process.pid), *own.children(recursive=True)]
    time.sleep(5)
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(30)
    cores = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / 30
    yield Figure(f"{count:,} calls that hang: Headrace and Temporal together", cores, "cores")
    yield Figure(f"  a quiet flow, against its {idle * 1000:.0f} ms when idle", _latency(quiet) / idle, "times", 5)
    gate.set()
    for run in runs:
        run.reaches("SUCCEEDED", 600)
    yield Figure("  calls that were repeated", len(stub.to("/hung")) - count, "", 0)
    yield _peak_memory(server)


def _crowd(server: Server, stub: Service, label: str, callers: int, wait: bool, again_for: float) -> Iterator[Figure]:
    quiet = server.publish(document(post(stub, "quiet")))
    busy = server.publish(document(post(stub, "busy", body="$n$"), variables=[_N]))
    idle, beside = _latency(quiet), []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        crowd = pool.submit(
            call_at_once, f"{server.url}/integrations/{busy.name}/events?wait={wait}", callers, again_for
        )
        eventually(lambda: stub.to("/busy"), 60)
        while not crowd.done():
            beside.append(_seconds_to_answer(quiet))
            time.sleep(0.25)
    accepted = sorted(reply.n for reply in crowd.result() if reply.status < 300)
    refused = [reply for reply in crowd.result() if reply.status >= 300]
    eventually(lambda: len(stub.to("/busy")) >= len(accepted), 600)
    assert sorted(int(call.body) for call in stub.to("/busy")) == accepted, "not exactly the accepted ones ran, once"
    assert all(reply.status in (429, 503) and reply.says_when_to_retry for reply in refused), refused
    yield Figure(f"{callers:,} {label}: accepted, and run once", len(accepted), "")
    yield Figure("  refused, and not run", len(refused), "")
    yield Figure("  the slowest refusal", max((reply.seconds for reply in refused), default=0.0), "s")
    yield Figure(
        f"  a quiet flow, against its {idle * 1000:.0f} ms when idle", statistics.median(beside) / idle, "times", 10
    )
    yield Figure("  its slowest answer", max(beside), "s")
    yield _peak_memory(server)


def flood(server: Server, stub: Service, scale: float) -> Iterator[Figure]:
    return _crowd(server, stub, "events at once", int(1500 * scale), wait=False, again_for=0)


def waiting_callers(server: Server, stub: Service, scale: float) -> Iterator[Figure]:
    return _crowd(server, stub, "synchronous callers", int(300 * scale), wait=True, again_for=30)


def multiplying_flow(server: Server, stub: Service, scale: float) -> Iterator[Figure]:
    name = unique()
    again = {"workflowName": name, "triggerId": "api_trigger/main"}
    twice = [task("SubWorkflowExecutorV2Task", side, (), again) for side in "ab"]
    run = server.publish(document(post(stub, "visit", ["a", "b"]), *twice), name).fire()
    eventually(lambda: len(stub.calls) >= 1000 * scale, 600)
    server.ok("POST", f"{run.path}:cancel", {})
    began, before = time.perf_counter(), len(stub.calls)
    run.reaches("CANCELLED", 900)
    yield Figure(f"A flow that calls itself twice, cancelled after {before:,} runs", time.perf_counter() - began, "s")
    yield Figure("  calls after the cancel", len(stub.calls) - before, "")


def large_event(server: Server, stub: Service, scale: float) -> Iterator[Figure]:
    rows = [{"id": n, "name": f"item {n}", "tags": ["a", "b"]} for n in range(int(540_000 * scale))]
    flow = server.publish(document(post(stub, "take", body="$rows$"), variables=[var("rows", "JSON", "IN")]))
    began = time.perf_counter()
    run = flow.fire(rows=rows)
    server.temporal(lambda client: client.get_workflow_handle(run.id).result())
    assert json.loads(stub.calls[0].body) == rows
    yield Figure(f"One event of {len(stub.calls[0].body) / MB:.0f} MB, posted on", time.perf_counter() - began, "s")
    yield _peak_memory(server)


def large_document(server: Server, stub: Service, scale: float) -> Iterator[Figure]:
    text = yaml.safe_dump(document(*(post(stub, f"call-{n}") for n in range(int(10_000 * scale)))))
    began = time.perf_counter()
    reply = server.http.post(f"{server.upload('large', text)}:publish", json={})
    assert reply.status_code == 400 and "1,000" in reply.text, reply.text[:2000]
    yield Figure(f"{len(text) / MB:.0f} MB of YAML with too many tasks, refused", time.perf_counter() - began, "s")
    yield _peak_memory(server)


CASES: dict[str, Case] = {
    case.__name__: case
    for case in (
        large_replies,
        replies_past_the_limit,
        hung_calls,
        flood,
        waiting_callers,
        multiplying_flow,
        large_document,
        large_event,
    )
}


def measure(names: list[str], scale: float) -> Iterator[Figure]:
    for name in names:
        with Service() as stub, fresh_server(stub) as server:
            yield from CASES[name](server, stub, scale)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    sys.exit(report(measure(options.only, options.scale)))
