import pytest

pytest.register_assert_rewrite("tests.managed.client", "tests.managed.flows")

from tests.e2e.conftest import api, postgres, reins, server, service, sites  # noqa: E402, F401
from tests.managed.client import Managed  # noqa: E402
from tests.sdk.conftest import no_real_credentials  # noqa: E402, F401


@pytest.fixture
def managed(server):  # noqa: F811
    opened = Managed(server)
    yield opened
    opened.close()
