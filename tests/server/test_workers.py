"""`serve --workers`."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.documents import document, task, var
from tests.support.server import Server
from tests.support.waiting import eventually

TASKS = """
import os, pathlib, time
import headrace

@headrace.task
def whose(gate: str = "") -> int:
    if gate:
        pathlib.Path(f"began-{os.getpid()}").touch()
        while not os.path.exists(gate):
            time.sleep(0.05)
        pathlib.Path(f"ended-{os.getpid()}").touch()
    return os.getpid()
"""


def further_worker(server):
    children = psutil.Process(server.process.pid).children()
    (found,) = (child for child in children if "worker" in child.cmdline())
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def ended_by_worker(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    (family,) = (family for family in families if family.name == "headrace_executions")
    return {sample.labels.get("worker"): sample.value for sample in family.samples}


@pytest.mark.slow
def test_further_workers_share_the_work_come_back_drain_and_are_never_orphaned(tmp_path):
    (tmp_path / "mine.py").write_text(TASKS)
    variables = [var("gate", "STRING", "IN"), var("process", "INT", "OUT")]
    flow = document(task("whose", "ask", (), {"gate": "$gate$", "result": "$process$"}), variables=variables)
    with Server(tmp_path, "--workers=2", "--tasks=mine", drain="20s") as server, ThreadPoolExecutor(8) as callers:
        eventually(lambda: "Worker 2 is ready" in server.log, 120)
        integration, first, runs = server.publish(flow), further_worker(server), []

        def both_have_worked():
            runs.extend(callers.map(lambda _: integration.call(gate="")["process"], range(8)))
            return set(runs) == {server.process.pid, first.pid} and set(ended_by_worker(server)) == {None, "2"}

        eventually(both_have_worked)
        eventually(lambda: sum(ended_by_worker(server).values()) == len(runs))

        os.kill(first.pid, signal.SIGKILL)
        eventually(lambda: server.log.count("Worker 2 is ready") == 2, 120)
        assert "worker 2: its process ended with status -9" in server.log
        second = further_worker(server)
        eventually(lambda: integration.fire(gate="open") and (tmp_path / f"began-{second.pid}").exists())
        server.process.terminate()
        eventually(lambda: not any(c.status == "LISTEN" for c in psutil.Process(server.process.pid).net_connections()))
        (tmp_path / "open").touch()
        assert server.process.wait(60) == 0
        assert (has_ended(second), (tmp_path / f"ended-{second.pid}").exists()) == (True, True)

        server.settings["drain"] = "1s"
        server.start()
        third = eventually(lambda: server.log.count("Worker 2 is ready") == 3 and further_worker(server), 120)
        server.kill()
        eventually(lambda: has_ended(third))
