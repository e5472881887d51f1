import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.documents import document, plus, post, task, var
from tests.support.server import Server, headrace, temporal_binary
from tests.support.stubs import free_port
from tests.support.waiting import eventually


def temporal_of(server):
    children = psutil.Process(server.process.pid).children()
    return next((child for child in children if is_alive(child) and "start-dev" in child.cmdline()), None)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_temporal_listens_on_loopback_is_restarted_and_stops_with_us(tmp_path, service):
    with Server(tmp_path, worker_timeout=10) as server:
        run = server.publish(document(task("SuspendTask", "wait"))).fire().reaches("SUSPENDED")
        first = temporal_of(server)
        assert {item.laddr.ip for item in first.net_connections() if item.status == "LISTEN"} == {"127.0.0.1"}
        first.kill()
        second = eventually(lambda: (found := temporal_of(server)) and found.pid != first.pid and found)
        eventually(lambda: server.http.get(run.path).is_success)
        run.decide("wait").reaches("SUCCEEDED")
        assert server.stop() == 0
        assert not is_alive(second)


@pytest.mark.slow
def test_after_sigkill_a_call_is_made_again_under_its_key_without_spending_a_retry(tmp_path, service):
    gate = service.hold("/slow")
    with Server(tmp_path, worker_timeout=10) as server:
        run = server.publish(document(post(service, "slow"))).fire()
        eventually(lambda: service.calls)
        temporal = temporal_of(server)
        server.kill()
        eventually(lambda: not is_alive(temporal))
        gate.set()
        server.start()
        assert run.reaches("SUCCEEDED").snapshots[0]["executionSnapshotMetadata"]["taskAttempt"] == 1
    assert [call.headers["Idempotency-Key"] for call in service.calls] == [
        service.calls[0].headers["Idempotency-Key"]
    ] * 2


@pytest.mark.slow
def test_a_caller_who_outlasts_the_drain_gets_503_and_later_the_result(tmp_path, service):
    gate = service.hold("/slow")
    with Server(tmp_path, drain=1) as server, ThreadPoolExecutor() as pool:
        integration = server.publish(document(post(service, "slow")))
        waiting = pool.submit(integration.post, {}, {"Idempotency-Key": "k"}, wait=True)
        eventually(lambda: service.calls)
        server.stop()
        assert waiting.result().json()["error"]["status"] == "UNAVAILABLE"
        gate.set()
        server.start()
        assert integration.post({}, {"Idempotency-Key": "k"}, wait=True).json()["state"] == "SUCCEEDED"
    assert "Traceback" not in server.log


@pytest.mark.slow
def test_a_temporal_that_was_left_behind_is_replaced(tmp_path):
    with Server(tmp_path) as server:
        run = server.publish(document(task("SuspendTask", "wait"))).fire().reaches("SUSPENDED")
        server.stop()
        port = free_port()
        options = [
            "--headless",
            "--ip=127.0.0.1",
            f"--port={port}",
            f"--db-filename={server.data.resolve()}/temporal.db",
        ]
        with subprocess.Popen([temporal_binary(), "server", "start-dev", *options], stdout=subprocess.PIPE) as leftover:
            try:
                assert any(b"Metrics" in line for line in leftover.stdout)
                server.start()
                assert leftover.poll() is not None
            finally:
                leftover.kill()
        run.decide("wait").reaches("SUCCEEDED")


@pytest.mark.slow
def test_a_second_server_refuses_a_folder_or_a_port_in_use(server, tmp_path):
    same_folder = headrace("serve", "--port", free_port(), "--data-dir", server.data)
    assert (same_folder.returncode, "already using the data folder" in same_folder.stderr) == (1, True)
    same_port = headrace("serve", "--port", server.port, "--data-dir", tmp_path)
    assert (same_port.returncode, "choose another --port" in same_port.stderr) == (1, True)
    assert server.http.get("/readyz").is_success


@pytest.mark.slow
def test_watch_republishes_on_save_and_a_broken_file_changes_nothing(tmp_path):
    def save(amount):
        file.write_text(json.dumps(document(plus("add", "n", amount), variables=[var("n", "INT", "OUT", 0)])))

    def result():
        return server.ok("POST", "/integrations/counter/events?wait=true")["outputs"]["n"]

    file = tmp_path / "counter.json"
    save(1)
    with Server(tmp_path, file, "--watch") as server:
        assert result() == 1
        file.write_text("{broken")
        eventually(lambda: "broken JSON" in server.log)
        assert result() == 1
        save(2)
        eventually(lambda: result() == 2)
