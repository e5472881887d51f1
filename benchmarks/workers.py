"""How the throughput of `headrace serve` grows with `--workers`. It needs a quiet machine."""

import argparse
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks.speed.load import Contender, measure
from benchmarks.speed.work import CALLS, STEPS, chain
from tests.support.documents import document, task, var
from tests.support.server import Server
from tests.support.stubs import free_port
from tests.support.waiting import eventually

# C spends its time in Python, where one process is the limit. W and H spend most of theirs in Temporal.
_TASKS = """
import headrace

@headrace.task
def compute(n: int) -> int:
    return n + 1 + min(number for number in range(1_000_000))
"""
_COMPUTING = document(
    task("compute", "compute", (), {"n": "$n$", "result": "$n$"}), variables=[var("n", "INT", "IN_OUT")]
)


def _contenders(stack: ExitStack, workers: int, stub_url: str) -> list[Contender]:
    folder = Path(stack.enter_context(TemporaryDirectory()))
    (folder / "computing.py").write_text(_TASKS)
    closed = {"deny_networks": "0.0.0.0/0,::/0", "allow_networks": "127.0.0.1"}
    server = stack.enter_context(Server(folder, f"--workers={workers}", "--tasks=computing", **closed))
    eventually(lambda: all(f"Worker {number} is ready" in server.log for number in range(2, workers + 1)), 200)
    own = psutil.Process(server.process.pid)
    processes = {"serve": own}
    for child in own.children():
        processes["Temporal" if "start-dev" in child.cmdline() else f"worker {child.pid}"] = child
    flows = {name: (chain(stub_url, calls), STEPS) for name, calls in CALLS.items()} | {"C": (_COMPUTING, 1)}
    return [
        Contender(
            f"{name}, {workers}",
            f"{server.url}/integrations/{server.publish(flow).name}/events?wait=true",
            adds,
            processes,
        )
        for name, (flow, adds) in flows.items()
    ]


def _cpu(contender: Contender, prefix: str) -> float:
    return median(sum(used for name, used in cpu.items() if name.startswith(prefix)) for cpu in contender.cpu)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workers", description=__doc__)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4)
    given, port = parser.parse_args(), free_port()
    with ExitStack() as stack:
        stub = stack.enter_context(subprocess.Popen([sys.executable, "-m", "benchmarks.speed.stub", str(port)]))
        stack.callback(stub.terminate)
        contenders = [each for count in given.workers for each in _contenders(stack, count, f"http://127.0.0.1:{port}")]
        measure(contenders, given.rounds, given.seconds)
    print(f"On {os.cpu_count()} cores. The last three are milliseconds of CPU for a run.\n")
    print("| Flow, workers | Runs a second | Latency, ms | serve | Further workers | Temporal |")
    print("|---|---|---|---|---|---|")
    for each in sorted(contenders, key=lambda contender: contender.name[0]):
        figures = [each.rate, each.latency, *(_cpu(each, prefix) for prefix in ("serve", "worker", "Temporal"))]
        print(f"| {each.name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
