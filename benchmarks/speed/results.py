"""The table, the plot and the targets."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure as Plot

from benchmarks.harness import Figure
from benchmarks.speed.load import CONCURRENCY, Contender


def _with_spread(values: list[float]) -> str:
    return f"{median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def table(contenders: Iterable[Contender]) -> str:
    lines = [
        "| Contender | Latency, ms | Runs a second | CPU ms a run: own process | Temporal |",
        "|---|---|---|---|---|",
    ]
    for one in contenders:
        cpu = {name: f"{median(round_[name] for round_ in one.cpu):.1f}" for name in one.processes}
        cells = (one.name, _with_spread(one.latencies), _with_spread(one.rates), cpu["own"], cpu.get("Temporal", ""))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def draw(contenders: list[Contender], path: Path) -> None:
    plot = Plot(figsize=(10, 4.5), layout="constrained")
    titles = ("Latency in ms, one caller (less is better)", f"Runs a second, {CONCURRENCY} callers (more is better)")
    columns = ([one.latencies for one in contenders], [one.rates for one in contenders])
    colours = ["#0b7285" if "Headrace" in one.name else "#adb5bd" for one in contenders]
    for axes, title, rounds in zip(plot.subplots(1, 2, sharey=True), titles, columns, strict=True):
        middles = [median(values) for values in rounds]
        spread = [
            [median(values) - min(values) for values in rounds],
            [max(values) - median(values) for values in rounds],
        ]
        bars = axes.barh([one.name for one in contenders], middles, xerr=spread, color=colours, ecolor="#495057")
        axes.bar_label(bars, fmt="%.0f", padding=4)
        axes.set_title(title, loc="left", fontsize=11)
        axes.margins(x=0.1)
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    plot.savefig(path, dpi=110)


def targets(by_name: dict[str, Contender]) -> Iterator[Figure]:
    def compare(ours: str, rival: str, sooner: float | None, more: float | None) -> Iterator[Figure]:
        a, b = by_name[ours], by_name[rival]
        if sooner:
            yield Figure(f"{ours} answers sooner than {rival}", b.latency / a.latency, "times", least=sooner)
        yield Figure(f"{ours}: throughput against {rival}", a.rate / b.rate, "times", least=more)

    yield from compare("W, Headrace", "W, hand-written", 7.5, 4.5)
    yield from compare("W, Headrace", "Empty workflow", None, 0.75)
    yield from compare("W, Headrace", "W, DBOS", 1, 1)
    yield from compare("H, Headrace", "H, hand-written", 2.5, 2.5)
    yield from compare("H, Headrace EXPRESS", "H, DBOS", 1, 1)
    ten, hundred = by_name["W, Headrace"], by_name["100 data tasks, Headrace"]
    yield Figure("100 tasks against 10: latency", hundred.latency / ten.latency, "times", 10)
    yield Figure("100 tasks against 10: time a run, under load", ten.rate / hundred.rate, "times", 10)
