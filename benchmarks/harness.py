"""What the benchmarks share: a server that cannot reach the outside, and figures with targets."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.server import Server
from tests.support.stubs import Service


def confined_to(stub: Service) -> dict[str, str]:
    """Settings that send every call to the stub, and refuse any that would still go elsewhere."""
    return {"host_rewrites": f"*={stub.url}", "deny_networks": "0.0.0.0/0,::/0", "allow_networks": "127.0.0.1"}


@contextmanager
def fresh_server(stub: Service) -> Iterator[Server]:
    with TemporaryDirectory() as folder, Server(Path(folder), **confined_to(stub)) as server:
        yield server


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    unit: str
    limit: float | None = None
    least: float | None = None

    @property
    def misses(self) -> bool:
        return (self.limit is not None and self.value > self.limit) or (
            self.least is not None and self.value < self.least
        )

    def __str__(self) -> str:
        value = f"{self.value:,}" if isinstance(self.value, int) else f"{self.value:,.2f}"
        target = f"limit {self.limit:,}" if self.limit is not None else self.least and f"at least {self.least:,}"
        verdict = f"{target}: {'MISSED' if self.misses else 'ok'}" if target else ""
        return f"{self.label:<58}{value:>9} {self.unit:<8}{verdict}".rstrip()


def report(figures: Iterable[Figure]) -> int:
    """Print each figure as it is measured. Returns the exit status."""
    missed = False
    for figure in figures:
        print(figure, flush=True)
        missed |= figure.misses
    return int(missed)
