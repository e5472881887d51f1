"""While large values can be neither stored nor read, runs wait: none fails, and no call is repeated."""

import time

import pytest

from benchmarks.chaos.payload_store import folder_behind_a_link
from tests.support.documents import document, post, retry, var
from tests.support.server import Server
from tests.support.stubs import Answer
from tests.support.waiting import eventually

LARGE = "x" * 40_000
VARIABLES = [var("text", "STRING", "IN"), var("`Task_fetch_responseBody`", "STRING", "OUT")]


def waits_in_attempt(server, run, seconds):
    """The number of the attempt that has been under way for so long."""
    described = server.temporal(lambda client: client.get_workflow_handle(run.id).describe())
    for pending in described.raw_description.pending_activities:
        if pending.HasField("last_started_time") and time.time() - pending.last_started_time.seconds > seconds:
            return pending.attempt
    return None


@pytest.mark.slow
def test_events_are_refused_and_inputs_results_and_express_chains_wait(tmp_path, service):
    gates = [service.hold("/fetch", Answer(body=LARGE)), service.hold("/quick")]
    gates.append(service.hold("/send", 503))
    with folder_behind_a_link(tmp_path, 0) as place, Server(tmp_path, worker_timeout="10s", **place.settings) as server:
        fetching = server.publish(document(post(service, "fetch"), variables=VARIABLES))
        sending = document(post(service, "send", (), "$text$", **retry("FIXED_INTERVAL", 1)), variables=VARIABLES)
        express = document(post(service, "quick"), variables=VARIABLES, executionProfile="EXPRESS")
        runs = [fetching.fire(), *(server.publish(flow).fire(text=LARGE) for flow in (sending, express))]
        small = server.publish(document(post(service, "small")))
        eventually(lambda: len(service.calls) == 3)
        service.on("/send", 200)
        place.outage.begin()
        for gate in gates:
            gate.set()

        refused = fetching.post({"text": LARGE})
        assert (refused.status_code, "a large value cannot be stored" in refused.text) == (503, True)
        assert 'headrace_trouble{name="large values"} 1' in server.http.get("/metrics").text
        small.fire().reaches("SUCCEEDED")
        # For longer than the worker's time-out: one to store its result, and one to read the input of its retry.
        assert [eventually(lambda run=run: waits_in_attempt(server, run, 13)) for run in runs[:2]] == [1, 2]
        unready = server.http.get("/readyz")
        assert (unready.status_code, "cannot be written to" in unready.json()["troubles"]["disk"]) == (503, True)
        assert "Trouble with disk" in server.log

        place.outage.end()
        eventually(lambda: server.http.get("/readyz").is_success)
        for run in runs:
            eventually(lambda run=run: server.http.get(run.path).is_success, 90)  # Not while its step is failing.
            run.reaches("SUCCEEDED")
        assert list(runs[0].outputs.values()) == [LARGE]
        assert sorted(service.paths) == ["/fetch", "/quick", "/send", "/send", "/small"]
        assert "Traceback" not in server.log


@pytest.mark.slow
def test_serve_starts_and_goes_on_when_the_sweep_fails_with_a_drivers_own_error(tmp_path, service):
    s3 = {"AWS_ENDPOINT_URL": service.url, "AWS_EC2_METADATA_DISABLED": "true"}  # And no credentials.
    with Server(tmp_path, payload_url="s3://values/kept", AWS_ACCESS_KEY_ID="", **s3) as server:
        eventually(lambda: "Trouble with sweeping large values" in server.log)
        flow = server.publish(document(post(service, "small"), variables=VARIABLES))
        assert flow.post({"text": LARGE}).status_code == 503
        flow.fire().reaches("SUCCEEDED")
