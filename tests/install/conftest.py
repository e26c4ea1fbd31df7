import shutil

import pytest

from tests.e2e.conftest import reins, sshd  # noqa: F401
from tests.support.harness import BINARY
from tests.support.root import Root, make_debian


@pytest.fixture(scope="session")
def package():
    (path,) = BINARY.parent.glob("reins_*.deb")
    return path


@pytest.fixture(scope="session")
def debian_archive(tmp_path_factory):
    archive = make_debian(tmp_path_factory.mktemp("debian") / "root.tar")
    yield archive
    archive.unlink()


@pytest.fixture
def root(tmp_path):
    made = Root(tmp_path / "root")
    yield made
    shutil.rmtree(made.folder)


@pytest.fixture
def debian(root, debian_archive):
    root.unpack(debian_archive)
    return root
