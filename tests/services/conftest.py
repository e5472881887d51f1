import pytest

from tests.services.cluster import Cluster, temporal_tuning
from tests.services.postgres import Postgres
from tests.services.programs import scratch_folder
from tests.services.temporal import Temporal
from tests.support.waiting import eventually

# A shared cluster's default, where Compose and `start-dev` are more generous.
_SEARCHES = "frontend.namespaceRPS.visibility"


def _running(server):
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def postgres():
    with scratch_folder() as folder:
        yield from _running(Postgres(folder))


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    tuning = [setting for setting in temporal_tuning() if not setting.startswith(_SEARCHES)]
    yield from _running(Temporal(tmp_path_factory.mktemp("temporal"), [*tuning, f"{_SEARCHES}=10"]))


@pytest.fixture(scope="session")
def _cluster(tmp_path_factory, postgres, temporal, mail):
    with Cluster(tmp_path_factory.mktemp("cluster"), postgres, temporal, smtp_url=mail.url) as started:
        yield started
    for member in started.members:
        assert "Traceback" not in member.log, member.log[-8000:]


@pytest.fixture
def cluster(_cluster):
    """Shared between tests. A test may end its processes, and the next one finds them running again."""
    _cluster.start_missing()
    eventually(lambda: all(member.http.get("/readyz").is_success for member in _cluster.members))
    return _cluster
