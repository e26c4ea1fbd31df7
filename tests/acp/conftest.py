import pytest

from tests.acp.editor import Editor
from tests.e2e.conftest import pytest_generate_tests, reins, server, transport  # noqa: F401
from tests.support.harness import processes_with, wait_for


@pytest.fixture
def connect(reins, transport):  # noqa: F811
    """Starts editors. Each test runs in-process and through a server."""
    editors = []

    def start(*flags, **options):
        editors.append(Editor(reins, "--state", reins.state, *flags, **options))
        return editors[-1]

    yield start
    for editor in editors:
        editor.close()
    wait_for(lambda: not processes_with(f"--session-worker acp --state {reins.state}"))
