import pytest

from tests.e2e.conftest import pytest_generate_tests, reins, server, transport  # noqa: F401
from tests.support.gitea import Gitea, GiteaServer
from tests.support.github import GitHubForge
from tests.support.gitlab import GitLab

FORGES = ["gitea", "github", "gitlab"]  # each is a fixture


@pytest.fixture(scope="session")
def gitea_server():
    running = GiteaServer()
    yield running
    running.close()


@pytest.fixture
def gitea(reins, gitea_server):  # noqa: F811
    yield from configured(Gitea(gitea_server, reins.folder), reins)


def configured(made, reins):  # noqa: F811
    made.configure(reins)
    yield made
    made.close()


@pytest.fixture
def github(reins):  # noqa: F811
    yield from configured(GitHubForge(reins.folder), reins)


@pytest.fixture
def gitlab(reins):  # noqa: F811
    yield from configured(GitLab(reins.folder), reins)


@pytest.fixture(params=FORGES)
def forge(request):
    """Runs the test on each forge. `reins` has the bot's token for it."""
    return request.getfixturevalue(request.param)
