from contextlib import closing

import pytest

from tests.support.google import Google


@pytest.fixture
def v1(server):
    with closing(Google(server, "v1")) as client:
        yield client


@pytest.fixture
def v2(server):
    with closing(Google(server, "v2")) as client:
        yield client
