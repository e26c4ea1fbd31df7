import pytest

from tests.e2e.conftest import pytest_generate_tests, reins, server, transport  # noqa: F401
from tests.support.gitea import Gitea, GiteaServer

FORGES = ["gitea"]  # each is a fixture


@pytest.fixture(scope="session")
def gitea_server():
    running = GiteaServer()
    yield running
    running.close()


@pytest.fixture
def gitea(reins, gitea_server):  # noqa: F811
    made = Gitea(gitea_server, reins.folder)
    made.configure(reins)
    yield made
    made.close()


@pytest.fixture(params=FORGES)
def forge(request):
    """Runs the test on each forge. `reins` has the bot's token for it."""
    return request.getfixturevalue(request.param)
