"""Where Gitea needs more than one plain request."""

import pytest

from tests.forge.client import Client, ForgeError
from tests.support.forge import BOT, Item
from tests.support.gitea import ADMIN, BOT_SCOPES, Runner, workflow


@pytest.fixture
def repository(gitea):
    return gitea.repository({"a": "1\n2\n3\n"})


@pytest.fixture
def call(reins, repository):
    return Client(reins, repository.url)


@pytest.fixture
def pull(repository, call):
    repository.push("fix", {"a": "1\nthree\nfour\n"}, start="main")
    return Item(call("create_pull", title="Fix", head="fix", base="main")["number"], is_pull=True)


def test_a_team_that_reads_is_told_from_one_that_writes(reins, gitea, repository, call):
    def add_team(name, code, member):
        units = {"repo.code": code, "repo.pulls": "read"}
        fields = {"name": name, "includes_all_repositories": True, "units_map": units}
        team = gitea.server.call("POST", f"orgs/{gitea.owner}/teams", fields)["id"]
        gitea.server.call("PUT", f"teams/{team}/members/{member}")
        return team

    def writers():
        return [login for login in ("ann", "bob", "eve") if call("can_write", login=login)]

    repository.call("DELETE", "collaborators/bob")
    developers = add_team("developers", "write", "bob")
    assert writers() == ["ann", "bob"] and call("get_repository")["warnings"] == []
    add_team("support", "read", "eve")
    assert writers() == [] and len(call("get_repository")["warnings"]) == 2
    repository.allow(BOT, "admin")
    gitea.server.call("PUT", f"teams/{developers}/members/{BOT}")
    reins.env["FORGE_TOKEN"] = gitea.server.make_token(BOT, [*BOT_SCOPES, "read:organization"])
    assert writers() == ["ann", "bob"] and call("get_repository")["warnings"] == []


def test_a_repository_that_a_person_owns(reins, gitea):
    name = gitea.owner
    gitea.server.call("POST", "user/repos", {"name": name}, by="ann")
    gitea.server.call("PUT", f"repos/ann/{name}/collaborators/{BOT}", {"permission": "write"})
    call = Client(reins, f"{gitea.server.url}/ann/{name}")
    assert [call("can_write", login=login) for login in ("Ann", "bob")] == [1, 0]


def test_an_administrators_token_reveals_no_private_address(reins, gitea, call):
    gitea.server.call("PATCH", "user/settings", {"hide_email": True}, by="eve")
    hidden = call("get_user", login="eve")["email"]
    reins.env["FORGE_TOKEN"] = gitea.server.make_token(ADMIN, BOT_SCOPES)
    assert call("get_user", login="eve")["email"] == hidden != "eve@example.com"


def test_a_reply_that_was_cut_off_is_not_doubled(repository, call, pull):
    def review(by, event, body):
        comments = [{"path": "a", "old_position": 2, "body": body}]
        fields = {"event": event, "body": "Hm", "comments": comments}
        repository.call("POST", f"pulls/{pull.number}/reviews", fields, by)

    review("ann", "COMMENT", "Where is 2?")
    review(BOT, "PENDING", "Gone.")
    review("bob", "PENDING", "Not sent yet")
    [asked] = call("list_review_comments", number=pull.number)
    repository.push("fix", {"a": "short\n"})
    call("reply", number=pull.number, comment=asked, body="Gone.")
    _, answer = call("list_review_comments", number=pull.number)
    assert (asked["line"], asked["is_old_side"], answer["thread"]) == (2, True, asked["thread"])


def test_a_reply_to_a_line_that_has_gone(repository, call, pull):
    repository.review(pull, "Hm", [("a", 3, "Why four?")])
    [asked] = call("list_review_comments", number=pull.number)
    repository.push("fix", {"a": "short\n"})
    call("reply", number=pull.number, comment=asked, body="Gone.")
    assert [comment.body for comment in repository.threads(pull)[0]] == ["Why four?", "Gone."]


def test_only_a_review_that_somebody_dismissed_is_left_out(repository, call, pull):
    repository.review(pull, "First")
    repository.review(pull, "Second")
    dismissed = repository.review(pull, "Wrong", by="bob")
    repository.call("POST", f"pulls/{pull.number}/reviews/{dismissed}/dismissals", {})
    assert [one["body"] for one in call("list_reviews", number=pull.number)] == ["First", "Second"]
    with pytest.raises(ForgeError, match="not_found.*is a pull request"):
        call("get_issue", number=pull.number)


def test_a_pull_request_is_found_among_many_and_after_its_branch_has_gone(repository, call, pull):
    for n in range(5):
        repository.call("POST", "branches", {"new_branch_name": f"b{n}", "old_ref_name": "fix"})
        call("create_pull", title="More", head=f"b{n}", base="main")
    assert [found["number"] for found in call("list_pulls", head="fix")] == [pull.number]
    repository.merge(pull)
    repository.call("DELETE", "branches/fix")
    assert [found["state"] for found in call("list_pulls", head="fix")] == ["merged"]


def test_a_cancelled_job_is_no_failure_and_an_owner_finds_the_logs(reins, gitea, repository, call):
    commit = repository.push("main", {".gitea/workflows/ci.yml": workflow("one", "two")})
    runner = Runner(repository)
    tasks = runner.take(2)
    runner.finish(tasks["one"], "cancelled")
    runner.finish(tasks["two"], "failure", "expected 4")
    said = call("describe_failures", commit=commit)
    assert "two" in said and "one (" not in said and "cannot find its log" in said
    reins.env["FORGE_TOKEN"] = gitea.server.make_token(ADMIN, BOT_SCOPES)
    assert call("describe_failures", commit=commit).endswith("expected 4\n")
