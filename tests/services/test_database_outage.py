import pytest

from benchmarks.chaos import trials


@pytest.mark.timeout(600)
def test_while_postgresql_is_away_requests_get_503_and_no_event_is_lost(tmp_path, postgres):
    result = trials.absent_database(tmp_path, postgres, events=24, seed=1)
    assert result.faults == []
    assert result.events == 24
    assert any("the database is not available" in message for _, message in result.refusals)
