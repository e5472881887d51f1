"""A server that holds many suspended runs, beside one that holds none."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
from temporalio.client import Client

from benchmarks.harness import Figure
from benchmarks.speed.contenders import on_headrace, start_headrace
from benchmarks.speed.load import measure
from benchmarks.speed.results import table
from benchmarks.speed.work import chain, suspending
from headrace.limits import MB
from tests.support.waiting import eventually


async def _count_suspended(client: Client) -> int:
    return (await client.count_workflows("IntegrationState = 'SUSPENDED'")).count


def with_suspended_runs(count: int, rounds: int, seconds: float) -> Iterator[Figure]:
    with ExitStack() as stack:
        empty, full = start_headrace(stack), start_headrace(stack)
        print(f"Suspending {count:,} runs", file=sys.stderr)
        waits = full.publish(suspending())
        with ThreadPoolExecutor(16) as pool:
            oldest, *_ = pool.map(lambda n: waits.fire(n=n), range(count))
        eventually(lambda: full.temporal(_count_suspended) == count, 600)
        alone, crowded = on_headrace("W, alone", empty, chain("")), on_headrace("W, crowded", full, chain(""))
        measure([alone, crowded], rounds, seconds)
        memory = psutil.Process(full.process.pid).memory_info().rss / MB
        assert oldest.decide("wait").reaches("SUCCEEDED").outputs == {"n": 2}
    yield Figure(f"{count:,} suspended: memory of API and worker", memory, "MB", 500)
    yield Figure(f"{count:,} suspended: W's latency, against none", crowded.latency / alone.latency, "times", 1.2)
    yield Figure(f"{count:,} suspended: W's throughput, against none", crowded.rate / alone.rate, "times", least=0.9)
    print(f"\n{table([alone, crowded])}")
