import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.files import files_of, put_files
from tests.support.harness import Reins
from tests.support.model import bash
from tests.support.sites import Site, Sites


class User:
    """Somebody with a home, a project, and a server on loopback to download from."""

    def __init__(self, reins):
        self.reins, self.home, self.project = reins, reins.home, reins.project
        self.server = Site(reins.folder / "server")
        self.url = self.server.url("/files", "127.0.0.1")

    def publish(self, files):
        put_files(self.server.folder / "files", files)

    def shell(self, script, folder=None):
        """Runs outside any box, to fill the caches."""
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=folder or self.project,
            env=self.reins.env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def job(self, *scripts):
        """Each script must succeed in a box with no network, and leave the user's files alone."""
        self.reins.save_config()
        before = files_of(self.home), files_of(self.project)
        results = self.reins.run(*[bash(f"set -e; {script}") for script in scripts])
        assert not any("[exit status" in result for result in results), "\n".join(results)
        assert (files_of(self.home), files_of(self.project)) == before
        assert self.reins.result["changed"] == []
        return results


@pytest.fixture(params=["caller", "ordinary user"])
def reins(request):
    harness = Reins()
    if request.param == "ordinary user":
        harness.become_ordinary_user()
    yield harness
    harness.close()


@pytest.fixture
def user(reins):
    somebody = User(reins)
    yield somebody
    somebody.server.close()


@pytest.fixture
def sites(reins):
    serving = Sites(reins)
    yield serving
    serving.close()


@pytest.fixture(scope="session")
def conda_prefix():
    """A copy that any user can reach, wherever the build folder is."""
    with tempfile.TemporaryDirectory(prefix="reins-toolchains-") as folder:
        Path(folder).chmod(0o755)
        yield shutil.copytree(os.environ["REINS_TOOLCHAINS"], Path(folder, "env"), symlinks=True)


@pytest.fixture
def uv_and_pnpm(reins, conda_prefix):
    reins.env["PATH"] = f"{conda_prefix}/bin:{reins.env['PATH']}"
