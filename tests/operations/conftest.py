import pytest

from tests.support.server import Server
from tests.support.stubs import Service


@pytest.fixture(scope="session")
def alerted():
    with Service() as started:
        yield started


@pytest.fixture(scope="session")
def server(tmp_path_factory, mail, alerted):
    """One whose outbox does not take hours."""
    settings = {"outbox_retries": 3, "outbox_retry_interval": "400ms", "alert_delay": 3, "smtp_url": mail.url}
    alerts = {"alert_webhook": f"{alerted.url}/alerts", "alert_mail": "operator@example.com"}
    with Server(tmp_path_factory.mktemp("operations"), **settings, **alerts) as started:
        yield started
    assert "Traceback" not in started.log, started.log[-8000:]
