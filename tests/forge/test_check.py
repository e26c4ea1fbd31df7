"""What `reins check` proves of a forge's set-up."""

import pytest

from tests.support.forge import BOT, HOOK_SECRET


def configure(reins, repository):
    reins.config["projects"] = {"app": {"repo": repository.url}}
    hook = {"secret": {"env": "HOOK_SECRET"}, "user": "bot", "event": "workflow_run"}
    reins.config["hooks"] = {"ci": hook | {"project": "app", "task": "Fix it.", "publish": {}}}
    reins("user", "add", "bot")


@pytest.fixture
def repository(reins, server, gitea):
    made = gitea.repository({"a": "1\n"})
    configure(reins, made)
    return made


def check(reins, code=0):
    """Returns the lines about the token, the repository, the hook and the forge's webhook."""
    lines = reins("check", code=code).out.splitlines()
    return [line for line in lines if line[6:].split(" ")[0] in ("git", "repository", "hook")]


def test_the_token_and_its_rights(reins, forge):
    repository = forge.repository({"a": "1\n"})
    configure(reins, repository)
    before = repository.branches()
    token, rights, hook, _ = check(reins)
    assert token.startswith("ok") and BOT in token and hook.startswith("ok")
    assert rights.startswith("ok") and "pushed to; not tried: writing pull requests" in rights
    assert repository.branches() == before
    reins.env["FORGE_TOKEN"] = "a-wrong-token-4c1d"
    token, rights, _, webhook = check(reins, code=1)
    assert token.startswith("FAIL") and "wrong or has expired" in token
    assert rights.startswith("FAIL") and not webhook.startswith("ok")
    said = reins.start("run", "Task.", "--project", "app").finish().err
    assert "token is valid" in said and "put a" not in said and "a-wrong-token" not in said


def test_a_token_that_may_only_read(reins, gitea_server, repository):
    scopes = ["read:repository", "read:user"]
    reins.env["FORGE_TOKEN"] = gitea_server.make_token(BOT, scopes)
    assert "git cannot push to it" in check(reins, code=1)[1]
    repository.allow(BOT, "read")
    assert "may not push" in check(reins, code=1)[1]
    del reins.config["hooks"]
    assert check(reins)[1].startswith("warn")


def test_a_missing_repository_secret_or_user(reins, repository):
    reins.config["projects"]["app"]["repo"] = repository.url.replace("app.git", "ap.git")
    reins.config["hooks"]["ci"]["user"] = "bott"
    _, rights, hook, _ = check(reins, code=2)
    assert rights.startswith("FAIL") and "404" in rights and '"bott" does not exist' in hook
    del reins.env["HOOK_SECRET"], reins.config["git"]["127.0.0.1"]["forge"]
    del reins.config["hooks"]["ci"]["publish"]
    token, rights, hook, _ = check(reins, code=2)
    assert "not tried" in token and "git cannot fetch it" in rights and "HOOK_SECRET" in hook


def test_a_github_app(reins, github):
    configure(reins, github.repository({"a": "1\n"}))
    app = github.use_app(reins)
    token, rights, _, webhook = check(reins)
    assert app.login in token and rights.startswith("ok") and "not checked" in webhook


def test_a_test_delivery_proves_the_secret(reins, server, forge):
    repository = forge.repository({"a": "1\n"})
    configure(reins, repository)
    url = f"{server.url}/v1/hooks/ci"
    assert "not checked: only an administrator" in check(reins)[3]
    repository.allow(BOT, "admin")
    assert "has no webhook" in check(reins)[3]
    repository.add_hook(url)
    assert check(reins)[3].startswith("ok") and reins("ls", "--json").json["jobs"] == []
    server.stop()
    reins.env["HOOK_SECRET"] = HOOK_SECRET + "x"
    server.start()
    assert "refused the signature" in check(reins, code=1)[3]
    del reins.config["hooks"]["ci"]["event"]
    assert "could start a job" in check(reins)[3]


def test_a_delivery_that_does_not_arrive_proves_nothing(reins, server, repository):
    repository.allow(BOT, "admin")
    hook = repository.add_hook(f"{server.url}/v1/hooks/ci", events=["workflow_run"])
    webhook = check(reins)[3]
    assert webhook.startswith("warn") and "no test delivery arrived" in webhook
    repository.call("PATCH", f"hooks/{hook}", {"active": False})
    assert "not active" in check(reins, code=1)[3]


def test_a_hook_that_follows_issues_needs_their_events(reins, server, repository):
    reins.config["hooks"] = {
        "ci": {"kind": "issues", "secret": {"env": "HOOK_SECRET"}, "user": "bot"}
    }
    repository.allow(BOT, "admin")
    hook = repository.add_hook(f"{server.url}/v1/hooks/ci")
    assert [line[:2] for line in check(reins)] == ["ok"] * 4
    repository.call("DELETE", f"hooks/{hook}")
    repository.add_hook(f"{server.url}/v1/hooks/ci", events=["push", "issues", "status"])
    assert "does not send pull_request," in check(reins)[3]
