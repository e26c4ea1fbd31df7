"""A secret's "methods" and "paths" hold for the tools that use it."""

import pytest

from tests.support.mcp_server import HttpServer
from tests.support.model import call
from tests.support.service import TEXT, add_tool

TOKEN = "token-5c1e9b7d20aa"


def give_secret(reins, host, **scope):
    reins.env["TOKEN"] = TOKEN
    reins.config["secrets"] = {"token": {"env": "TOKEN", "hosts": [host], **scope}}


@pytest.mark.smoke
def test_an_http_tool(reins, service):
    give_secret(reins, service.host, methods=["get"], paths=["/repos/ours/*"])
    shared = {"secret": "token", "parameters": {"path": TEXT}, "redirect_hosts": [service.host]}
    add_tool(reins, "get", "http", url=service.url + "/repos/{{path...}}", **shared)
    url = service.url + "/repos/ours/{{path}}"
    add_tool(reins, "drop", "http", url=url, method="DELETE", **shared)
    moved = (307, "", {"Location": "/admin"})
    service.answer = lambda seen: moved if seen.path.endswith("moved") else "fine"
    paths = ["ours/a/b", "theirs/a", "ours/%2e%2e/theirs", "ours/moved"]
    results = reins.run(*[call("get", path=path) for path in paths], call("drop", path="a"))
    assert results[0] == "fine" and "not for this method" in results[4]
    assert "not for this path" in results[1] and "not for this path" in results[2]
    assert [(seen.path, TOKEN in str(seen.headers)) for seen in service.seen] == [
        ("/repos/ours/a/b", True),
        ("/repos/ours/moved", True),
        ("/admin", False),
    ]


@pytest.fixture
def remote(reins):
    server = HttpServer()
    add_tool(reins, "s", "mcp", url=server.url, secret="token").pop("description")
    yield server
    server.close()


@pytest.mark.parametrize("scope", [{"methods": ["GET"]}, {"paths": ["/other"]}], ids=str)
def test_an_mcp_server_outside_the_scope_is_not_called(reins, remote, scope):
    give_secret(reins, remote.host, **scope)
    reins.run("Done.", code=None)
    assert f'"{next(iter(scope))}" of the secret' in reins.done.err and remote.seen == []


def test_an_mcp_session_is_not_deleted_without_that_method(reins, remote):
    give_secret(reins, remote.host, methods=["POST"])
    remote.plan["older"] = True
    assert reins.run(call("s__do", say="ok")) == ["ok"]
    assert "DELETE" not in remote.methods()
