import sys

import pytest

from benchmarks.chaos import trials
from tests.support.documents import document, post, var
from tests.support.server import Server
from tests.support.stubs import Answer
from tests.support.waiting import eventually

LARGE = "x" * 40_000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can change the limits of a running process")
@pytest.mark.timeout(600)
def test_while_nothing_can_be_written_requests_get_503_and_no_event_is_lost(tmp_path):
    result = trials.full_disk(tmp_path, events=24, seed=1)
    assert result.faults == []
    assert (result.events, bool(result.refusals)) == (24, True)


def test_without_room_for_large_values_events_are_refused_and_results_wait(tmp_path, service):
    service.on("/fetch", Answer(body=LARGE))
    variables = [var("text", "STRING", "IN"), var("`Task_fetch_responseBody`", "STRING", "OUT")]
    blocked = tmp_path / "payloads"
    with Server(tmp_path, payload_url=blocked) as server:
        flow = server.publish(document(post(service, "fetch"), variables=variables))
        blocked.touch()  # No folder can be made in a file.
        refused = flow.post({"text": LARGE})
        assert (refused.status_code, "a large value cannot be stored" in refused.text) == (503, True)
        run = flow.fire()
        # For longer than a heartbeat's time-out.
        eventually(lambda: server.log.count("a large value cannot be stored") > 7)
        described = server.temporal(lambda client: client.get_workflow_handle(run.id).describe())
        assert (described.raw_description.pending_activities[0].attempt, service.paths) == (1, ["/fetch"])
        unready = server.http.get("/readyz")
        assert (unready.status_code, "cannot be written to" in unready.json()["troubles"]["disk"]) == (503, True)
        assert "Trouble with disk" in server.log
        blocked.unlink()
        eventually(lambda: server.http.get("/readyz").is_success)
        assert list(run.reaches("SUCCEEDED").outputs.values()) == [LARGE]
