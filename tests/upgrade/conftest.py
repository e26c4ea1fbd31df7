import os
from pathlib import Path

import pytest

from tests.e2e.conftest import reins, server, sshd  # noqa: F401
from tests.support.harness import BINARY

RELEASES = [Path(path) for path in os.environ.get("REINS_RELEASES", "").split()]


@pytest.fixture(params=RELEASES, ids=lambda path: path.parents[1].name)
def old_binary(request):
    return request.param


@pytest.fixture(params=["sqlite", "postgres"], autouse=True)
def release(request, reins, old_binary):  # noqa: F811
    """Each test begins on an earlier release."""
    if request.param == "postgres":
        reins.use_postgres()
    reins.binary = old_binary
    yield
    reins.binary = BINARY
