"""An API, two workers and Temporal, each a process of its own."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.chaos.experiment import Outage
from cli.server.embedded import _TUNING
from tests.services.temporal import Temporal
from tests.support.server import Server


class _Half(Server):
    def __init__(self, folder: Path, command: str, **settings: object) -> None:
        folder.mkdir()
        super().__init__(folder, **{"worker_timeout": 10} | settings)
        self.command = [command, f"--port={self.port}"]


@dataclass
class Stack:
    api: Server
    kills: list[Outage]


@contextmanager
def separate_processes(folder: Path, **settings: object) -> Iterator[Stack]:
    """They share one data folder, with the store in it unless the settings name a database."""
    temporal = Temporal(folder, _TUNING)
    shared = {"data_dir": folder / "data", "temporal_address": temporal.address, "secret_key": "chaos", **settings}
    halves = {name: _Half(folder / name, name.partition("-")[0], **shared) for name in ("api", "worker-1", "worker-2")}
    with ExitStack() as stack:
        temporal.start()
        stack.callback(temporal.stop)
        with ThreadPoolExecutor() as threads:
            list(threads.map(stack.enter_context, halves.values()))
        kills = [Outage(name, half.kill, half.start) for name, half in halves.items()]
        yield Stack(halves["api"], [*kills, Outage("temporal", temporal.stop, temporal.start)])
