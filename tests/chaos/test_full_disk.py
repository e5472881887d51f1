import sys

import pytest

from benchmarks.chaos import trials


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can change the limits of a running process")
@pytest.mark.timeout(600)
@pytest.mark.slow
def test_while_nothing_can_be_written_requests_get_503_and_no_event_is_lost(tmp_path):
    result = trials.full_disk(tmp_path, events=24, seed=1)
    assert result.faults == []
    assert (result.events, bool(result.refusals)) == (24, True)
