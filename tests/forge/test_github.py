"""What is particular to GitHub: Apps, Actions, fine-grained tokens and its webhooks."""

import json
import time

import pytest

from tests.forge.client import Client, ForgeError
from tests.support.files import commit_all, files_of, git
from tests.support.forge import BOT, HOOK_SECRET
from tests.support.git_host import link_submodule
from tests.support.github import workflow_run
from tests.support.harness import wait_for
from tests.support.issue_loop import HOOK, Loop
from tests.support.listener import Listener
from tests.support.model import bash, write


@pytest.fixture
def repository(github):
    return github.repository({"a": "1\n2\n3\n"})


@pytest.fixture
def call(reins, repository):
    return Client(reins, repository.url)


@pytest.fixture
def app(reins, github):
    return github.use_app(reins)


def run_job(reins, repository):
    reins.config["projects"] = {"app": {"repo": repository.url}}
    reins.server_project = "app"
    reins.run(write("b", "new\n"), "I added b.", task="Add b")


@pytest.mark.usefixtures("transport")
def test_an_app_clones_pushes_and_opens_a_pull_request(reins, github, repository, app):
    other = github.repository({}, "other")
    reins.env["REINS_LOG"] = "trace"
    run_job(reins, repository)
    said = reins("pr", "job").err
    [pull] = repository.pulls()
    assert pull.author == app.login and files_of(repository.checkout(pull.head))["b"] == b"new\n"
    kept = said.encode() + b"".join(v for v in files_of(reins.state).values() if type(v) is bytes)
    for token, (names, _) in app.grants.items():
        assert token.encode() not in kept and names == [repository.name] != [other.name]


def test_a_submodule_gets_its_own_token_or_none(reins, github, repository, app):
    library, folder = github.repository({"lib.c": "int x;\n"}, "lib"), repository.checkout()
    link_submodule(folder, "lib", library.url, library.first)
    commit_all(folder)
    git(folder, "push", "-q")
    app.left_out.add(library.name)
    reins.env["REINS_LOG"] = "warn"
    refused = reins.start("run", "Task.", "--repo", repository.url).finish()
    assert "the GitHub App is not installed on acme/lib" in refused.err
    app.left_out.clear()
    [shown] = reins.run(bash("cat lib/lib.c"), "Read.", flags=["--repo", repository.url])
    assert "int x;" in shown and [library.name] in [names for names, _ in app.grants.values()]


@pytest.mark.parametrize(("lifetime", "tokens"), [(3600, 1), (600, 2)])
def test_a_token_is_reused_until_it_is_near_its_end(call, repository, app, lifetime, tokens):
    app.lifetime = lifetime
    assert call("get_self")["email"].endswith(f"+{app.login}@users.noreply.127.0.0.1")
    assert len(app.grants) == tokens


def test_a_server_replaces_a_token_that_was_revoked(reins, server, github, repository, app):
    reins.config["projects"] = {"app": {"repo": repository.url}}
    reins.model.script = [write("b", "new\n"), "I added b."]
    ann = server.user("ann")
    ann.wait(ann.post("/v1/jobs", {"id": "job", "task": "Add b", "project": "app"}, 201)["id"])
    github.before = lambda name: name == "GET pulls" and app.grants.clear()
    refused = ann.ask("POST", "/v1/jobs/job/pr", {})
    assert refused.status == 503 and "a new token" in json.dumps(refused.json)
    github.before = lambda name: None
    assert ann.post("/v1/jobs/job/pr", {})["pr_url"] == repository.pulls()[0].url


def test_the_loop_as_an_app_with_the_apps_own_webhook(server, repository, app):
    loop = Loop(server, repository).start()
    repository.hooks.clear()
    app.hook = {"url": server.url + HOOK, "secret": HOOK_SECRET}
    issue = repository.open_issue("A bug", "@reins make:one")
    loop.wait(lambda: any("**Done.**" in one.body for one in repository.comments(issue)))
    [pull] = repository.pulls()
    repository.review(pull.item, comments=[("one", 1, "make:two")])
    loop.wait(lambda: len(repository.threads(pull.item)[0]) == 2)
    loop.settle()
    written = repository.comments(issue) + repository.threads(pull.item)[0][1:]
    assert [one.author for one in written] == [app.login] * 2
    assert len(loop.messages()) == 2 and loop.files(pull.head) == ["a", "one", "two"]
    assert len(app.grants) == 1


def test_an_installation_token_is_redacted(call, github, repository, app):
    github.before = lambda name: name == "GET 1" and (422, {"message": " ".join(app.grants)})
    with pytest.raises(ForgeError, match=r"422: \*{36}"):
        call("get_issue", number=1)


def test_an_apps_key_is_redacted(server, repository, app):
    loop, key = Loop(server, repository).start(), app.key.read_text()
    loop.model.script = [key]
    issue = repository.open_issue("A bug", f"@reins is this it?\n{key}")
    [status] = loop.wait(lambda: [c.body for c in repository.comments(issue) if "Answ" in c.body])
    said = status + loop.messages()[0]
    assert said.count("*" * 1000) == 2 and key.splitlines()[5] not in said


def test_an_app_knows_its_comments_its_rights_and_its_hook(reins, call, repository, app):
    reins.config["git"]["127.0.0.1"]["app"] = {"id": app.client_id, "private_key": {"env": "KEY"}}
    reins.env["KEY"] = app.key.read_text()
    made = call("create_comment", number=repository.open_issue("A bug").number, body="Hello")
    assert made["author"] == call("get_self")["login"]
    assert call("get_repository")["can_push"] and call("list_hooks") == []
    assert "warnings" not in call("get_repository")
    app.permissions["contents"], app.hook = "read", {"url": "https://reins.example/v1/hooks/x"}
    del app.permissions["issues"]
    found = call("get_repository")
    assert not found["can_push"] and ["issues" in one for one in found["warnings"]] == [True]
    [hook] = call("list_hooks")
    assert (hook["url"], hook["is_json"], hook["missing_events"]) == (app.hook["url"], True, [])


def test_each_mistake_in_an_apps_settings_is_named(reins, call, repository, app):
    settings = reins.config["git"]["127.0.0.1"]
    app.left_out.add(repository.name)
    with pytest.raises(ForgeError, match="not installed on acme/app. Install it"):
        call("get_self")
    settings["app"]["id"] = 1
    with pytest.raises(ForgeError, match='denied: .*401.*"id" and "private_key"'):
        call("get_self")
    app.key.write_text("not a key")
    with pytest.raises(ForgeError, match="not an unencrypted RSA key"):
        call("get_self")
    settings["token"] = {"env": "FORGE_TOKEN"}
    assert 'either "app" or "token"' in reins("ls", code=2).err


@pytest.mark.parametrize("denied", [(), ("checks", "statuses")])
def test_the_failed_job_of_a_large_run_and_its_log(call, github, repository, denied):
    github.denied = set(denied)
    jobs = {f"unit {n}": ("success", b"") for n in range(7)}
    jobs |= {"slow": ("timed_out", b"too slow\n"), "stopped": ("cancelled", b"")}
    run = repository.run_ci(repository.first, jobs | {"expired": ("failure", b"")})
    del github.logs[run["jobs"][-1]["id"]]
    assert len(call("list_checks", commit=repository.first)) == 10
    text = call("describe_failures", commit=repository.first)
    assert "too slow" in text and "cannot be read" in text
    assert "unit" not in text and "stopped" not in text


def test_resolved_outdated_and_unsubmitted_parts_of_reviews(call, repository):
    repository.push("fix", {"a": "one\ntwo\nthree\n"}, start="main")
    item = repository.open_pull("fix", "Fix")
    repository.review(item, comments=[("a", line, "Why?") for line in (1, -2, 0, 3)])
    repository.review(item, "Not yet", state="pending")
    repository.review(item, "Never mind", state="dismissed")
    last = repository.threads(item)[-1][0]
    repository.reply(item, last, "Never mind")
    repository.resolve(item, last)
    repository.push("fix", {"a": "changed\n"})
    found = call("list_review_comments", number=item.number)
    assert [(one["line"], one["is_old_side"], one["is_resolved"]) for one in found] == [
        (1, False, False),
        (2, True, False),
        (0, False, False),
        *[(3, False, True)] * 2,
    ]
    states = [one["state"] for one in call("list_reviews", number=item.number)]
    assert states == ["changes_requested", "commented"]
    with pytest.raises(ForgeError, match="not_found"):
        call("get_issue", number=item.number)


def test_a_rate_limit_in_graphql_is_an_outage(call, github, repository):
    repository.push("fix", {"a": "one\n"}, start="main")
    item = repository.open_pull("fix", "Fix")
    repository.review(item, comments=[("a", 1, "Why?")])
    limited = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
    github.before = lambda name: name == "POST graphql" and (200, limited)
    with pytest.raises(ForgeError, match="unavailable"):
        call("list_review_comments", number=item.number)


def test_what_has_changed_and_a_rate_limit_between_pages(call, github, repository):
    issues = [repository.open_issue(f"Bug {n}") for n in range(6)]
    repository.record_of(issues[0])["updated"] -= 600
    repository.close(issues[1])
    assert sorted(one["number"] for one in call("list_updated", since=time.time() - 60)) == [
        issue.number for issue in issues[2:]
    ]
    github.remaining = 1
    for _ in range(2):
        github.seen.clear()
        with pytest.raises(ForgeError, match="unavailable: GitHub's rate limit lasts"):
            call("list_updated", since=0)
    assert github.seen == []


def test_hooks_are_listed_and_pinged(call, github, repository):
    listener = Listener(lambda request: (200, {}))
    id = repository.add_hook(f"http://{listener.host}/", events=["issues", "status"])
    repository.allow(BOT, "admin")
    [hook] = call("list_hooks")
    assert "issue_comment" in hook["missing_events"] and "issues" not in hook["missing_events"]
    call("test_hook", id=id)
    [((_, headers, _), _)] = wait_for(lambda: github.deliveries)
    assert headers["X-GitHub-Event"] == "ping"
    listener.close()


def test_only_the_repositorys_own_failed_runs_are_hints(call, github, repository):
    def hint(payload):
        delivery = {"headers": {"x-github-event": "workflow_run"}, "body": json.dumps(payload)}
        found = call("read_delivery", secret=HOOK_SECRET, **delivery)
        return found["subject"], found["branch"], found["commit"]

    listener = Listener(lambda request: (200, {}))
    repository.add_hook(f"http://{listener.host}/")
    repository.run_ci(repository.first, {"test": ("failure", b"")})
    [((_, _, body), _)] = wait_for(lambda: github.deliveries)
    listener.close()
    assert hint(json.loads(body)) == ("failed_check", "main", repository.first)
    for other in [{"conclusion": "success"}, {"head_repository": {"full_name": "eve/app"}}]:
        assert hint(workflow_run(head_sha=repository.first, **other))[0] == "other"
