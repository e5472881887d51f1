"""Measures every contender in one run. Exits with 1 when a figure misses its target."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.harness import report
from benchmarks.speed.contenders import rivals_and_headrace
from benchmarks.speed.growth import with_suspended_runs
from benchmarks.speed.load import measure
from benchmarks.speed.results import draw, table, targets

parser = ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("--rounds", type=int, default=5)
parser.add_argument("--seconds", type=float, default=3, help="of load on each contender in a round")
parser.add_argument("--suspended", type=int, default=10_000, help="0 leaves that part out")
parser.add_argument("--plot", type=Path, default=Path("docs/images/speed.png"))
options = parser.parse_args()

with rivals_and_headrace() as contenders:
    measure(list(contenders.values()), options.rounds, options.seconds)
draw(list(contenders.values()), options.plot)
print(f"{table(contenders.values())}\n\nThe plot is in {options.plot}\n")
status = report(targets(contenders))
if options.suspended:
    status |= report(with_suspended_runs(options.suspended, options.rounds, options.seconds))
sys.exit(status)
