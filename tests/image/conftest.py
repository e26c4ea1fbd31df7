import ctypes
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.install.conftest import debian, debian_archive, root  # noqa: F401
from tests.support.containers import Podman
from tests.support.deploy_page import NAME
from tests.support.harness import BINARY, wait_for
from tests.support.host import Host

NOBODY = 65534
CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000


@pytest.fixture(scope="session")
def own_namespaces(tmp_path_factory):
    """Keeps the engines' bridges, firewall rules, ports and sockets apart from this machine's."""
    assert ctypes.CDLL(None).unshare(CLONE_NEWNS | CLONE_NEWNET) == 0, "these tests need root"
    script = f"""mount --make-rprivate /; mount -t tmpfs -o mode=755 tmpfs /run; ip link set lo up
        ip address add {Host.address} dev lo; sysctl -q net.ipv4.conf.all.route_localnet=1"""
    subprocess.run(["sh", "-ec", script], check=True)
    folder = tmp_path_factory.mktemp("etc")
    ids = "nobody:200000:65536\n"
    files = {"hosts": f"127.0.0.1 localhost {NAME}\n", "subuid": ids, "subgid": ids}
    for name, text in files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o644)
        subprocess.run(["mount", "--bind", folder / name, f"/etc/{name}"], check=True)


@pytest.fixture(scope="session")
def rootful(own_namespaces):
    podman = Podman()
    yield podman
    podman.close()


@pytest.fixture(scope="session")
def rootless(own_namespaces):
    podman = Podman(NOBODY)
    yield podman
    podman.close()


@pytest.fixture(scope="session", params=["rootful", "rootless"])
def podman(request):
    """A Podman that has the image."""
    made = request.getfixturevalue(request.param)
    made("load", "--quiet", input=(BINARY.parent / "image-reins.tar").read_bytes())
    return made


@pytest.fixture(scope="session")
def docker(own_namespaces, tmp_path_factory):
    """Starts a Docker engine of the tests' own, and yields its clients' variables."""
    programs, folder = Path(os.environ["REINS_DOCKER"]), tmp_path_factory.mktemp("docker")
    env = {"PATH": f"{programs}/usr/bin:{programs}/usr/sbin:/usr/sbin:/usr/bin"}
    env |= {"DOCKER_HOST": "unix:///run/tests-docker.sock", "DOCKER_CONFIG": folder}
    (folder / "cli-plugins").symlink_to(programs / "compose/bin")
    settings = {"data-root": f"{folder}/data", "deprecated-key-path": f"{folder}/key.json"}
    (folder / "daemon.json").write_text(json.dumps(settings | {"hosts": [env["DOCKER_HOST"]]}))
    with (folder / "log").open("w") as log:
        command = ["dockerd", "--config-file", folder / "daemon.json"]
        engine = subprocess.Popen(command, env=env, stdout=log, stderr=log)

    def answers():
        assert engine.poll() is None, (folder / "log").read_text()
        return subprocess.run(["docker", "version"], env=env, capture_output=True).returncode == 0

    try:
        wait_for(answers)
        yield env
    finally:
        engine.terminate()
        engine.wait()
    shutil.rmtree(folder / "data")
