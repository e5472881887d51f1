from contextlib import closing

import pytest

from tests.support.server import Server
from tests.support.stubs import MailServer, Service


@pytest.fixture
def service():
    with Service() as started:
        yield started


@pytest.fixture(scope="session")
def mail():
    with closing(MailServer()) as started:
        yield started


def _serve(folder, mail, **settings):
    with Server(folder, smtp_url=mail.url, **settings) as started:
        yield started
    assert "Traceback" not in started.log, started.log[-8000:]


@pytest.fixture(scope="session")
def server(tmp_path_factory, mail):
    yield from _serve(tmp_path_factory.mktemp("server"), mail)


@pytest.fixture(scope="session")
def uncached_server(tmp_path_factory, mail):
    """With no workflow cache, a run is rebuilt from its whole history for each of its steps."""
    yield from _serve(tmp_path_factory.mktemp("uncached"), mail, workflow_cache=0)


@pytest.fixture(params=["server", "uncached_server"])
def engine(request):
    return request.getfixturevalue(request.param)
