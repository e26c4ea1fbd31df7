import subprocess

import pytest

from tests.support.cloud import Cloud
from tests.support.evaluation import Evaluation
from tests.support.harness import Reins, wait_for
from tests.support.postgres import Database
from tests.support.server import Server
from tests.support.service import Service
from tests.support.sites import Sites
from tests.support.sshd import Relay, Sshd
from tests.support.transport import ThroughServer


@pytest.fixture
def reins():
    harness = Reins()
    yield harness
    harness.close()
    assert harness.model.violations == []


@pytest.fixture(params=["anthropic", "chat", "responses"])
def api(request, reins):
    reins.entry["api"] = request.param
    return request.param


@pytest.fixture
def sshd(reins):
    server = Sshd(reins.folder / "sshd")
    reins.config["vms"] = {"host": server.vm()}
    yield server
    if server.workspaces():
        server.refusing = False
        for running in reins.started:
            running.kill()
        for job in reins("ls", "--json").json["jobs"]:
            reins("rm", job["key"])
    server.close()


@pytest.fixture
def another_sshd(reins, sshd):
    """Creates more hosts, which share the first one's client key and known_hosts."""
    servers = []

    def make():
        server = Sshd(reins.folder / f"sshd-{len(servers)}")
        server.known_hosts = sshd.known_hosts
        server.authorized.write_text(sshd.authorized.read_text())
        servers.append(server)
        return server

    yield make
    for server in servers:
        server.close()


@pytest.fixture
def ssh_agent(reins):
    """Yields a function that loads a key into an ssh-agent and points reins at that agent."""
    address = reins.folder / "agent"

    def load(key):
        reins.env["SSH_AUTH_SOCK"] = str(address)
        wait_for(lambda: subprocess.run(["ssh-add", "-q", key], env=reins.env).returncode == 0)

    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL) as running:
        yield load
        running.kill()


@pytest.fixture
def relay(reins, sshd):
    between = Relay(sshd.port)
    reins.config["vms"] = {"host": sshd.vm(between.port)}
    yield between
    between.close()


@pytest.fixture
def server(reins):
    serving = Server(reins)
    yield serving
    serving.stop()


def pytest_generate_tests(metafunc):
    if "transport" in metafunc.fixturenames:
        is_quick = metafunc.definition.get_closest_marker("quick_server")
        server = pytest.param("server", marks=[] if is_quick else [pytest.mark.long])
        metafunc.parametrize("transport", ["local", server], indirect=True)


@pytest.fixture
def transport(request, reins):
    """Runs the test in-process, and again through a server, which it then returns. The second run
    is `long`, unless the test is marked `quick_server`."""
    if request.param == "local":
        yield None
        return
    groups = getattr(request.node.get_closest_marker("groups"), "args", [])
    through = ThroughServer(reins, request.getfixturevalue("server"), groups)
    if "github" in request.fixturenames:  # only a project of the server has a remote
        reins.server_project = "app"
    yield through.server
    through.close()


@pytest.fixture
def sites(reins):
    serving = Sites(reins)
    yield serving
    serving.close()


@pytest.fixture
def postgres():
    database = Database()
    yield database
    database.close()


@pytest.fixture
def service():
    serving = Service()
    yield serving
    serving.close()


@pytest.fixture
def on_sqlite(reins):
    """Skips the test unless the store is SQLite."""
    reins.config.pop("store", None)


@pytest.fixture
def cloud(reins):
    serving = Cloud(reins.model)
    yield serving
    serving.close()


@pytest.fixture
def chats(request, reins):
    from tests.support.chat import Chats  # tests/sdk imports this file, and has no pyte

    if "transport" in request.fixturenames:  # so that a server is stopped after the chats
        request.getfixturevalue("transport")
    opened = Chats(reins)
    yield opened
    opened.close()


@pytest.fixture
def evaluation(reins):
    return Evaluation(reins)
