"""Against the official Python SDK in both generations, and against mcp-server-git."""

import json
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.files import commit_all
from tests.support.harness import BINARY, ROOT, wait_for
from tests.support.model import call, write

SERVER = Path(__file__).with_name("sdk_server.py")
VERSIONS = {"current": "2026-07-28", "older": "2025-11-25"}


def programs(generation):
    return BINARY.parent / f"mcp-{generation}/bin"


@pytest.fixture(params=VERSIONS)
def generation(request):
    return request.param


class OverHttp:
    def __init__(self, generation):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/mcp"
        self.command = [programs(generation) / "python", SERVER, str(self.listener.fileno())]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, pass_fds=[self.listener.fileno()])

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def over_http(reins, generation):
    server = OverHttp(generation)
    use_server(reins, url=server.url)
    yield server
    server.stop()
    server.listener.close()


def use_server(reins, **entry):
    reins.config["tools"] = {"s": {"kind": "mcp", **entry}}
    reins.agent["tools"] = ["s"]


def exercise(reins, generation, *more):
    results = reins.run(
        call("s__version"),
        call("s__add", a=2, b="3"),
        call("s__echo", text="12", region=" Zürich\r\nX: 1"),
        call("s__echo", text=None),
        call("s__length", points=[{"x": 1, "y": 2}]),
        call("s__picture"),
        call("s__fail"),
        call("s__add", a=1),
        *more,
    )
    assert results[:3] == [VERSIONS[generation], "5", "'12' in  Zürich\\x0d\nX: 1"]
    assert results[3:5] == ["None in none", "3"] and len(reins.model.requests[-1].images) == 1
    assert "Error executing tool fail" in results[6] and '"b" is missing' in results[7]
    assert b"Adds two numbers." in reins.model.requests[0].raw
    return results[8:]


def test_stdio(reins, generation):
    use_server(reins, command=[str(programs(generation) / "python"), str(SERVER), "stdio"])
    died, again = exercise(reins, generation, call("s__die"), call("s__add", a=1, b=1))
    assert "it has ended" in died and "outcome is unknown" in died and again == "2"


def test_http_and_a_restart_of_its_server(reins, generation, over_http):
    def restart(_):
        over_http.stop()
        over_http.start()
        return call("s__add", a=1, b=1)

    assert exercise(reins, generation, restart) == ["2"]


def test_the_example_with_mcp_server_git_in_the_vm(reins):
    example = json.loads((ROOT / "config/examples/tools/mcp.json").read_text())
    installed = programs("current").parent
    reins.config.update(tools=example["tools"], vms=example["vms"])
    reins.config["vms"]["box"].update(
        mounts=[str(installed)], env={"PATH": f"{installed}/bin:/usr/bin:/bin"}
    )
    reins.agent.update(example["agents"]["default"])
    reins.files({"a.txt": "one\n"})
    commit_all(reins.project, "The first commit")
    results = reins.run(
        call("git__git_log", repo_path="/workspace"),
        write("a.txt", "two\n"),
        call("git__git_diff_unstaged", repo_path="/workspace"),
        call("git__git_commit", repo_path="/workspace", message="no"),
    )
    assert "The first commit" in results[0] and "-one\n+two" in results[2]
    assert 'unknown tool "git__git_commit"' in results[3]


def test_a_users_server_with_a_vault(reins, server, over_http, generation):
    def post(path, **body):
        return ann.post("/anthropic/v1/" + path, body)

    reins.config.pop("tools")
    reins.agent.pop("tools")
    reins.config["vms"] = {"box": {"network": [urlsplit(over_http.url).netloc]}}
    reins.model.script = [call("mcp__s__version"), call("mcp__s__add", a=2, b=3), "Done."]
    ann = server.user("ann")
    vault = post("vaults", display_name="Ann")["id"]
    auth = {"type": "mcp_oauth", "mcp_server_url": over_http.url, "access_token": "token-41c07e"}
    credential = post(f"vaults/{vault}/credentials", auth=auth)["id"]
    assert post(f"vaults/{vault}/credentials/{credential}/mcp_oauth_validate")["status"] == "valid"
    allowed = {"permission_policy": {"type": "always_allow"}}
    toolset = {"type": "mcp_toolset", "mcp_server_name": "s", "default_config": allowed}
    servers = [{"type": "url", "name": "s", "url": over_http.url}]
    post(
        "sessions",
        agent=post("agents", name="A", model="main", mcp_servers=servers, tools=[toolset])["id"],
        environment_id=post("environments", name="Plain")["id"],
        vault_ids=[vault],
        initial_events=[{"type": "user.message", "content": [{"type": "text", "text": "Go."}]}],
    )
    wait_for(lambda: len(reins.model.requests) == 3)
    assert reins.model.requests[-1].results == [VERSIONS[generation], "5"]
