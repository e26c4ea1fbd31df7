"""What actors/forge/forge.h promises, on each forge."""

import time

import pytest

from tests.forge.client import Client, ForgeError
from tests.support.forge import BOT, HOOK_SECRET, Item
from tests.support.github import Listener
from tests.support.harness import wait_for
from tests.support.model import write

FILES = {"a": "1\n2\n3\n"}


@pytest.fixture
def repository(forge):
    return forge.repository(FILES)


@pytest.fixture
def call(reins, repository):
    return Client(reins, repository.url)


def pick(items, *keys):
    return [tuple(item[key] for key in keys) for item in items]


def open_pull(repository, call, **fields):
    commit = repository.push("fix/a", {"a": "1\ntwo\nthree\n"}, start="main")
    pull = call("create_pull", title="Fix a", body="Why", head="fix/a", base="main", **fields)
    return Item(pull["number"], is_pull=True), commit


def test_users_and_rights(reins, call):
    assert call("get_self")["login"] == BOT
    ann = call("get_user", login="ann")
    assert ann["login"] == "ann" and ann["name"] and "@" in ann["email"]
    logins = ["ann", BOT, "eve", "nobody", "../x"]
    assert [call("can_write", login=login) for login in logins] == [1, 1, 0, 0, 0]
    assert pick([call("get_repository")], "default_branch", "can_push") == [("main", True)]
    reins.env["FORGE_TOKEN"] = "a-wrong-token-4c1d"
    with pytest.raises(ForgeError, match="denied: .* 401.*wrong or has expired"):
        call("get_self")


def test_an_issue_with_its_discussion_and_labels(repository, call):
    issue = repository.open_issue("It is slow", 'Very "slow" é', by="eve")
    said = [repository.comment(issue, f"Comment {n}").body for n in range(7)]
    repository.label(issue, "reins", by="bob")
    found = call("get_issue", number=issue.number)
    assert pick([found], "title", "body", "author", "state", "labels") == [
        ("It is slow", 'Very "slow" é', "eve", "open", ["reins"])
    ]
    assert abs(found["created"] - time.time()) < 3600 and found["url"].startswith("http")
    assert pick(call("list_labelings", number=issue.number), "name", "author") == [("reins", "bob")]
    made = call("create_comment", number=issue.number, body="Working")
    call("update_comment", number=issue.number, id=made["id"], body="Done")
    expected = [("ann", body) for body in said] + [(BOT, "Done")]
    assert pick(call("list_comments", number=issue.number), "author", "body") == expected
    repository.close(issue)
    assert call("get_issue", number=issue.number)["state"] == "closed"
    with pytest.raises(ForgeError, match="not_found"):
        call("get_issue", number=99)


def test_a_draft_stays_one_and_cannot_be_opened_twice(repository, call):
    item, commit = open_pull(repository, call, draft=True)
    with pytest.raises(ForgeError, match="conflict"):
        call("create_pull", title="Again", head="fix/a", base="main")
    call("update_pull", number=item.number, title="New", body="Text", base="main", draft=True)
    keys = "title", "body", "draft", "state", "head", "head_commit", "base", "from_fork"
    expected = [("New", "Text", True, "open", "fix/a", commit, "main", False)]
    assert pick(call("list_pulls", head="fix/a"), *keys) == expected
    assert call("list_pulls", head="fix") == [] and repository.pulls()[0].draft
    repository.close(item)
    assert pick(call("list_pulls", head="fix/a"), "state") == [("closed",)]


def test_reviews_threads_and_a_merge(repository, call):
    item, _ = open_pull(repository, call)
    repository.review(item, "Two things", [("a", 2, "Why two?"), ("a", 3, "Why three?")])
    first, second = call("list_review_comments", number=item.number)
    assert pick([first, second], "author", "path", "line", "body", "is_resolved") == [
        ("ann", "a", 2, "Why two?", False),
        ("ann", "a", 3, "Why three?", False),
    ]
    call("reply", number=item.number, comment=second, body="Because")
    for n in range(5):
        repository.reply(item, repository.threads(item)[0][0], f"More {n}", by="bob")
    assert [(c.author, c.body) for c in repository.threads(item)[1]] == [
        ("ann", "Why three?"),
        (BOT, "Because"),
    ]
    threads = [one["thread"] for one in call("list_review_comments", number=item.number)]
    assert threads == [first["thread"], *[second["thread"]] * 2, *[first["thread"]] * 5]
    assert first["thread"] != second["thread"]
    repository.review(item, "Good", state="approved", by="bob")
    verdicts = pick(call("list_reviews", number=item.number), "author", "state")
    assert {("ann", "changes_requested"), ("bob", "approved")} <= set(verdicts)
    repository.merge(item)
    assert call("get_pull", number=item.number)["state"] == "merged"


def test_the_latest_attempt_of_each_check(repository, call):
    commit = repository.branches()["main"]
    assert call("list_checks", commit=commit) == []
    repository.set_check(commit, "lint", summary="Line 3 is too long")
    repository.set_check(commit, "flaky")
    for n in range(11):
        repository.set_check(commit, f"unit {n}", "success")
    repository.set_check(commit, "flaky", "pending")
    checks = dict(pick(call("list_checks", commit=commit), "name", "state"))
    assert (len(checks), checks["lint"], checks["flaky"]) == (13, "failure", "pending")
    text = call("describe_failures", commit=commit)
    assert text.startswith("lint\n") and "Line 3 is too long" in text and "flaky" not in text


def test_webhooks_are_signed_and_become_hints(forge, repository, call):
    deliveries, hints = [], set()

    def receive(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        deliveries.append({"headers": headers, "body": request.body.decode()})
        return 200, {}

    def expect(*wanted):
        def has_come():
            while deliveries:
                delivery = deliveries.pop()
                hint = call("read_delivery", secret=HOOK_SECRET, **delivery)
                assert hint["is_signed"] and hint["kind"] == forge.kind
                assert not call("read_delivery", secret="another", **delivery)["is_signed"]
                place = hint["commit"] if hint["subject"] == "failed_check" else hint["number"]
                hints.add((hint["repo"], hint["subject"], place, hint["sender"]))
            return any(hint[: len(wanted) + 1] == (repository.name, *wanted) for hint in hints)

        wait_for(has_come)

    listener = Listener(receive)
    repository.add_hook(f"http://{listener.host}/")
    issue = repository.open_issue("It is slow", by="eve")
    expect("issue", issue.number, "eve")
    repository.comment(issue, "Yes")
    expect("issue", issue.number, "ann")
    repository.label(issue, "reins", by="bob")
    expect("issue", issue.number, "bob")
    item, commit = open_pull(repository, call)
    repository.comment(item, "Hm", by="eve")
    expect("pull", item.number, "eve")
    repository.review(item, "No", [("a", 2, "Why?")], by="bob")
    expect("pull", item.number, "bob")
    repository.set_check(commit, "lint")
    expect("failed_check", commit)
    repository.close(item)
    expect("pull", item.number, "ann")
    listener.close()


@pytest.mark.usefixtures("transport")
def test_reins_pr_opens_one_draft(reins, repository):
    reins.config["projects"] = {"app": {"repo": repository.url}}
    reins.server_project = "app"
    reins.run(write("b", "new\n"), "I added b.", task="Add b")
    url = reins("pr", "job", "--draft").out.strip()
    assert reins("pr", "job", "--title", "Add the file b").out.strip() == url
    [pull] = repository.pulls()
    assert (pull.url, pull.title, pull.draft, pull.author) == (url, "Add the file b", True, BOT)
    assert (repository.checkout(pull.head) / "b").read_text() == "new\n"
