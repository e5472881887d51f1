import logging

from prometheus_client import REGISTRY

from headrace import health


def test_a_trouble_that_comes_and_goes_is_logged_once(caplog):
    caplog.set_level(logging.INFO, "headrace.health")
    for _ in range(100):
        health.report("the pump", "it is dry")
        assert health.troubles()["the pump"].message == "it is dry"
        assert REGISTRY.get_sample_value("headrace_trouble", {"name": "the pump"}) == 1
        health.clear("the pump")
    assert "the pump" not in health.troubles()
    assert REGISTRY.get_sample_value("headrace_trouble", {"name": "the pump"}) == 0
    assert [line for line in caplog.messages if "pump" in line] == [
        "Trouble with the pump: it is dry",
        "The trouble with the pump is over",
    ]


def test_a_trouble_can_end_by_itself():
    health.report("the valve", "it stuck", lasts=0)
    assert "the valve" not in health.troubles()


def test_a_gauge_is_read_from_its_latest_source():
    health.gauge("trial_level", "A level", lambda: 1)
    health.gauge("trial_level", "A level", lambda: 2)
    assert REGISTRY.get_sample_value("headrace_trial_level") == 2
