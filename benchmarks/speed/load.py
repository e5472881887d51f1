"""Fires contenders in alternating rounds, and checks every result."""

import asyncio
import itertools
import sys
import time
from dataclasses import dataclass, field
from statistics import median

import aiohttp
import psutil

CONCURRENCY = 32


@dataclass
class Contender:
    name: str
    url: str
    adds: int
    # The processes whose CPU time is split out, by what the report calls them.
    processes: dict[str, psutil.Process]
    # One figure for each round.
    latencies: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    cpu: list[dict[str, float]] = field(default_factory=list)

    @property
    def latency(self) -> float:
        return median(self.latencies)

    @property
    def rate(self) -> float:
        return median(self.rates)

    def cpu_seconds(self) -> dict[str, float]:
        return {name: sum(process.cpu_times()[:2]) for name, process in self.processes.items()}


async def _fire_for(seconds: float, callers: int, contender: Contender) -> list[float]:
    """The milliseconds that each run took. Runs under way when the time is up are waited for."""
    times: list[float] = []
    numbers, until = itertools.count(), time.perf_counter() + seconds

    async def caller(http: aiohttp.ClientSession) -> None:
        while (began := time.perf_counter()) < until:
            async with http.post(contender.url, json={"n": (n := next(numbers))}) as reply:
                answer = await reply.json()
            times.append(1000 * (time.perf_counter() - began))
            if answer.get("outputs") != {"n": n + contender.adds}:
                raise AssertionError(f"{contender.name} answered {answer} to {n}")

    async with aiohttp.ClientSession() as http:
        await asyncio.gather(*(caller(http) for _ in range(callers)))
    return times


async def _settle(contender: Contender) -> None:
    """Temporal goes on with a run's bookkeeping after its answer, and the next contender must not pay for that."""
    for _ in range(100):
        before = sum(contender.cpu_seconds().values())
        await asyncio.sleep(0.2)
        if sum(contender.cpu_seconds().values()) - before < 0.035:
            return


async def _one_round(contender: Contender, seconds: float) -> None:
    contender.latencies.append(median(await _fire_for(seconds / 2, 1, contender)))
    before, began = contender.cpu_seconds(), time.perf_counter()
    runs = len(await _fire_for(seconds, CONCURRENCY, contender))
    contender.rates.append(runs / (time.perf_counter() - began))
    await _settle(contender)
    contender.cpu.append({name: 1000 * (used - before[name]) / runs for name, used in contender.cpu_seconds().items()})


def measure(contenders: list[Contender], rounds: int, seconds: float) -> None:
    async def work() -> None:
        for contender in contenders:
            await _fire_for(1, 8, contender)
            await _settle(contender)
        for number in range(rounds):
            print(f"Round {number + 1} of {rounds}", file=sys.stderr)
            for contender in contenders[:: -1 if number % 2 else 1]:
                await _one_round(contender, seconds)

    asyncio.run(work())
