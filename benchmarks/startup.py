"""The wall time of `headrace check` and `headrace run`. Exits with 1 when a figure misses its limit."""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure, confined_to, report
from tests.support.server import ROOT, headrace
from tests.support.stubs import Service

_RUNS = 5


def seconds(command: str, path: Path, settings: dict[str, str]) -> float:
    with TemporaryDirectory() as folder:
        began = time.perf_counter()
        done = headrace(command, path.resolve(), cwd=folder, **settings)
        taken = time.perf_counter() - began
    assert done.returncode == 0, done.stdout + done.stderr
    return taken


def measure(path: Path) -> Iterator[Figure]:
    with Service() as stub:
        for command, limit in (("check", 1), ("run", 5)):
            # The first fills the caches, and may have to fetch Temporal.
            _, *warm = [seconds(command, path, confined_to(stub)) for _ in range(1 + _RUNS)]
            yield Figure(f"headrace {command} {path.name}", median(warm), "s", limit)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, nargs="?", default=ROOT / "examples/greet.yaml", help="needs no input")
    return report(measure(parser.parse_args().path))


if __name__ == "__main__":
    sys.exit(main())
