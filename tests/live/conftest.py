import shutil

import pytest

from tests.support.harness import ROOT, Reins


@pytest.fixture
def reins():
    """With the demo's project, whose test fails."""
    harness = Reins()
    shutil.copytree(ROOT / "config/examples/demo/project", harness.project, dirs_exist_ok=True)
    yield harness
    harness.close()
