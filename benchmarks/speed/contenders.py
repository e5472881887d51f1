"""Starts the contenders, each kind in a process of its own."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.speed.load import Contender
from benchmarks.speed.work import CALLS, STEPS, chain
from tests.services.programs import running
from tests.support.server import ROOT, Server
from tests.support.stubs import free_port


def start_headrace(stack: ExitStack) -> Server:
    return stack.enter_context(Server(Path(stack.enter_context(TemporaryDirectory()))))


def _temporal_of(server: Server) -> psutil.Process:
    (temporal,) = (child for child in psutil.Process(server.process.pid).children() if "start-dev" in child.cmdline())
    return temporal


def on_headrace(name: str, server: Server, document: dict[str, object], adds: int = STEPS) -> Contender:
    url = f"{server.url}/integrations/{server.publish(document).name}/events?wait=true"
    return Contender(name, url, adds, {"own": psutil.Process(server.process.pid), "Temporal": _temporal_of(server)})


@contextmanager
def rivals_and_headrace() -> Iterator[dict[str, Contender]]:
    """The rivals that need Temporal use the one that `headrace serve` starts."""
    with ExitStack() as stack:
        server = start_headrace(stack)

        def start(module: str, *arguments: str) -> tuple[str, psutil.Process]:
            command = [sys.executable, "-m", f"benchmarks.speed.{module}", str(port := free_port()), *arguments]
            process = stack.enter_context(running(command, port, server.folder / f"{module}.log", cwd=ROOT))
            return f"http://127.0.0.1:{port}", psutil.Process(process.pid)

        stub, _ = start("stub")
        by_hand, rival = start("on_temporal", server.ok("GET", "/status")["temporalAddress"], stub)
        dbos, dbos_process = start("on_dbos", str(server.folder / "dbos.db"), stub)
        with_temporal = {"own": rival, "Temporal": _temporal_of(server)}
        contenders = [Contender("Empty workflow", f"{by_hand}/empty", 0, with_temporal)]
        for work, calls in CALLS.items():
            contenders += [
                on_headrace(f"{work}, Headrace", server, chain(stub, calls)),
                Contender(f"{work}, hand-written", f"{by_hand}/HandWritten/{work}", STEPS, with_temporal),
                Contender(f"{work}, skeleton", f"{by_hand}/Skeleton/{work}", STEPS, with_temporal),
                Contender(f"{work}, DBOS", f"{dbos}/{work}", STEPS, {"own": dbos_process}),
            ]
        contenders += [
            on_headrace("H, Headrace EXPRESS", server, chain(stub, CALLS["H"], executionProfile="EXPRESS")),
            on_headrace("100 data tasks, Headrace", server, chain(stub, steps=100), 100),
        ]
        yield {contender.name: contender for contender in contenders}
