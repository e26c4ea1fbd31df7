import shutil

import pytest

from tests.support.harness import ROOT, Reins


@pytest.fixture
def reins():
    """A harness whose project is the demo, which has a failing test."""
    harness = Reins()
    shutil.copytree(ROOT / "config/examples/demo/project", harness.project, dirs_exist_ok=True)
    yield harness
    harness.close()
