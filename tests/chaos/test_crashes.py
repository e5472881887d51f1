import pytest

from benchmarks.chaos import trials


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_no_event_is_harmed_when_each_process_is_killed(tmp_path):
    result = trials.crashes(tmp_path, events=60, kills=4, seed=1)
    assert result.faults == []
    assert result.events == 60
    assert {name for name, in_flight in result.outages if in_flight} == {"api", "worker-1", "worker-2", "temporal"}
