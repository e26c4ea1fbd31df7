"""No credential goes over plain HTTP to another machine. The proxy is a listener of the test's own,
so even a request that was wrongly sent would stay on this machine."""

import pytest

from tests.support.git_host import GitHost
from tests.support.github import Listener

REMOTE = "http://elsewhere.invalid"
SECRET = {"env": "MODEL_KEY"}


@pytest.fixture
def proxied(reins):
    """The requests that reached the proxy."""
    requests = []
    proxy = Listener(lambda request: requests.append(request) or (400, b""))
    reins.env.update(http_proxy=f"http://{proxy.host}", all_proxy=f"http://{proxy.host}")
    yield requests
    proxy.close()


@pytest.mark.smoke
@pytest.mark.parametrize("url", [REMOTE, "http://127.0.0.1.invalid", "http://localhost.invalid:1"])
def test_a_token_is_refused(reins, proxied, url):
    reins.env["REINS_TOKEN"] = "reins_0123"
    refusal = reins("ls", "--server", url, code=2).err
    assert "unencrypted" in refusal and "https://" in refusal and proxied == []


@pytest.mark.parametrize(
    "settings",
    [
        {"key": SECRET},
        {"token": SECRET},
        {"headers": {"X-Gateway": SECRET}},
        {"headers": {"Authorization": "Bearer hunter2"}},
        {"url": "http://ann:hunter2@elsewhere.invalid"},
    ],
)
def test_a_models_key_is_refused(reins, proxied, settings):
    del reins.entry["key"]
    reins.entry.update({"url": REMOTE} | settings)
    reins.run(code=2)
    assert "unencrypted" in reins.done.err and "hunter2" not in reins.done.err and proxied == []


def test_a_dummy_key_is_sent(reins, proxied):
    reins.entry["url"], reins.env["MODEL_KEY"] = REMOTE, "lm-studio"
    reins.run(code=1)
    assert proxied[0].headers["Authorization"] == "Bearer lm-studio"


def test_a_model_with_no_key_is_asked(reins, proxied):
    del reins.entry["key"]
    reins.entry["url"] = REMOTE
    reins.run(code=1)
    assert proxied and "Authorization" not in proxied[0].headers


@pytest.mark.parametrize("kind", [{"kind": "mcp"}, {"kind": "http", "description": "d"}])
def test_a_tools_credential_header_is_refused(reins, proxied, kind):
    reins.config["tools"] = {"t": kind | {"url": f"{REMOTE}/", "headers": {"X-Api-Key": "k"}}}
    reins.run(code=2)
    assert "unencrypted" in reins.done.err and proxied == []


@pytest.mark.parametrize("login", ["", "ann:hunter2@"])
def test_a_git_token_is_refused(reins, proxied, login):
    if not login:
        reins.config["git"] = {"elsewhere.invalid": {"token": SECRET}}
    reins.run(flags=["--repo", f"http://{login}elsewhere.invalid/a/b"], code=2)
    assert "unencrypted" in reins.done.err and "hunter2" not in reins.done.err and proxied == []


def test_loopback_is_reached_past_the_proxy(reins, server, proxied):
    host = GitHost(reins.folder / "host", token="a-token-for-git")
    host.create("app", {"a": "a"})
    reins.env["GIT_TOKEN"] = host.token
    reins.config["git"] = {"127.0.0.1": {"token": {"env": "GIT_TOKEN"}}}
    reins.run("Done.", flags=["--repo", host.url("app")])
    host.close()
    reins.env["REINS_TOKEN"] = server.user("ann").token
    reins("ls", "--server", server.url)
    assert proxied == []
