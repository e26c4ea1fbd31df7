"""What is particular to GitLab: subgroups, quick actions, pipelines and its webhooks."""

import base64
import json
import re
import time

import pytest

from tests.forge.client import Client, ForgeError
from tests.forge.test_ci_fixer import use_the_example
from tests.support import model
from tests.support.forge import BOT, HOOK_SECRET
from tests.support.gitlab import sign
from tests.support.harness import ROOT, wait_for
from tests.support.issue_loop import Loop
from tests.support.listener import Listener

SIGNING_TOKEN = "whsec_" + base64.b64encode(bytes(range(32))).decode()


@pytest.fixture
def repository(gitlab):
    return gitlab.repository({"a": "1\n2\n3\n"})


@pytest.fixture
def call(reins, repository):
    return Client(reins, repository.url)


@pytest.fixture
def pull(repository):
    repository.push("fix", {"a": "one\ntwo\nthree\n"}, start="main")
    return repository.open_pull("fix", "Fix")


def states(call, commit):
    return {check["name"]: check["state"] for check in call("list_checks", commit=commit)}


def test_issues_and_merge_requests_have_separate_numbers(call, repository, pull):
    issue = repository.open_issue("A bug")
    repository.record_of(repository.open_issue("An old bug"))["updated"] -= 600
    assert (repository.name, issue.number) == ("acme/tools/app", pull.number)
    made = call("create_comment", number=pull.number, is_pull=True, body="Here")
    assert made["url"] == f"{repository.pulls()[0].url}#note_{made['id']}"
    call("update_comment", number=pull.number, is_pull=True, id=made["id"], body="There")
    assert call("list_comments", number=issue.number) == []
    changed = call("list_updated", since=time.time() - 60)
    assert sorted((one["number"], one["is_pull"]) for one in changed) == [(1, False), (1, True)]


def test_no_text_runs_as_a_quick_action(call, gitlab, repository, pull):
    text = "/close\n/MERGE now\n\\/label ~x\n/usr/bin/env\n/ alone"
    where = {"number": pull.number, "is_pull": True}
    made = call("create_comment", **where, body=text)
    assert made["body"] == text and "\n/usr/bin/env\n" in repository.comments(pull)[0].body
    call("update_comment", **where, id=made["id"], body="a\n\r/clo\rse")
    assert call("update_pull", **where, title="Fix", body=text, base="main")["body"] == text
    repository.review(pull, comments=[("a", 1, "Why?")], by="bob")
    call("reply", **where, comment=call("list_review_comments", **where)[0], body=text)
    assert gitlab.quick_actions == []


def test_reviews_are_read_from_notes(call, repository, pull):
    repository.comment(pull, "A remark", by="bob")
    repository.add_note(repository.record_of(pull), "For staff only", "bob", is_internal=True)
    repository.comment(pull, "requested changes", by="eve")
    repository.review(pull, state="approved")
    repository.review(pull, "A summary", [("a", line, "Why?") for line in (1, -2, 0)])
    repository.resolve(pull, repository.threads(pull)[1][0])
    where = {"number": pull.number, "is_pull": True}
    comments = [one["body"] for one in call("list_comments", **where)]
    assert comments == ["A remark", "requested changes"]
    reviews = [(one["state"], one["body"]) for one in call("list_reviews", **where)]
    assert reviews == [("approved", ""), ("changes_requested", "A summary")]
    found = call("list_review_comments", **where)
    assert [(one["line"], one["is_old_side"], one["is_resolved"]) for one in found] == [
        (1, False, False),
        (2, True, True),
        (0, False, False),
    ]


def test_a_blocked_member_may_not_write_and_a_forks_branch_is_not_ours(
    call, gitlab, repository, pull
):
    gitlab.blocked.add("bob")
    assert [call("can_write", login=login) for login in ("Ann", "bob", "")] == [1, 0, 0]
    assert "private" not in call("get_self")["email"]
    repository.record_of(pull)["source_project"] = 1
    assert call("list_pulls", head="fix") == [] and call("get_pull", number=1)["from_fork"]


def test_jobs_of_the_latest_pipeline_and_its_children(call, gitlab, repository):
    commit, passed = repository.first, {f"unit {n}": ("success", b"") for n in range(5)}
    repository.run_ci(commit, {"earlier": ("failure", b"")})
    run = repository.run_ci(commit, passed | {"style": ("failure", b"")}, may_fail=["style"])
    repository.run_ci(commit, {"child": ("failure", b"\x1b[31mexpected 4\n")}, parent=run["id"])
    repository.set_check(commit, "outside", "pending")
    expected = dict.fromkeys([*passed, "style"], "success")
    assert states(call, commit) == expected | {"child": "failure", "outside": "pending"}
    assert call("describe_failures", commit=commit).endswith("script_failure\n\nexpected 4\n")
    repository.run_ci(commit, {})["state"] = "failure"
    assert states(call, commit) == {"pipeline": "failure", "outside": "pending"}
    gitlab.has_ci = False
    assert states(call, commit) == {}


def test_a_merged_results_pipeline_counts_for_the_commit_that_it_merged(call, repository, pull):
    head = repository.branches()["fix"]
    merged = repository.git("commit-tree", "fix^{tree}", "-p", "main", "-p", head, "-m", "Merge")
    repository.run_ci(merged, {"test": ("failure", b"")}, branch="refs/merge-requests/1/merge")
    assert states(call, head) == {"test": "failure"}
    assert states(call, repository.push("fix", {"b": ""})) == {}


def test_nothing_is_sent_while_a_rate_limit_holds(call, gitlab):
    gitlab.remaining = 0
    for _ in range(2):
        with pytest.raises(ForgeError, match=r"unavailable: .*lasts for another 3\d\d\d s"):
            call("get_self")
    assert gitlab.seen == ["GET user"]


def test_a_signing_token(call, gitlab, repository):
    def is_signed(changes=(), more="", secret=SIGNING_TOKEN):
        given = {name.lower(): value for name, value in headers.items()} | dict(changes)
        return call("read_delivery", headers=given, body=body + more, secret=secret)["is_signed"]

    listener = Listener(lambda request: (200, {}))
    id = repository.add_hook(f"http://{listener.host}/", SIGNING_TOKEN, ["note_events"])
    repository.allow(BOT, "admin")
    [hook] = call("list_hooks")
    assert hook["missing_events"] == ["issues_events", "merge_requests_events", "pipeline_events"]
    call("test_hook", id=id)
    [((_, headers, sent), _)] = wait_for(lambda: gitlab.deliveries)
    listener.close()
    body, past = sent.decode(), str(int(time.time()) - 600)
    old = sign(SIGNING_TOKEN, headers["webhook-id"], past, sent)
    assert is_signed() and is_signed({"webhook-signature": f"{old} {headers['webhook-signature']}"})
    assert not is_signed({"webhook-signature": old, "webhook-timestamp": past})
    assert not is_signed(more=" ") and not is_signed({"webhook-id": "another"})
    assert not is_signed(secret="whsec_") and not is_signed({"x-gitlab-token": ""}, secret="token")


def test_a_hook_ignores_a_merge_request_from_a_fork(reins, server, gitlab):
    hook = {"secret": {"env": "HOOK_SECRET"}, "user": "bot", "task": "Look", "project": "app"}
    reins.config["hooks"] = {"review": hook}
    server.user("bot")
    payload = {"object_attributes": {"source_project_id": 2, "target_project_id": 1}}
    headers = {"X-Gitlab-Event": "Merge Request Hook", "X-Gitlab-Token": HOOK_SECRET}
    headers["Idempotency-Key"] = "1"
    body = json.dumps(payload).encode()
    assert (
        "fork" in server.nobody.ask("POST", "/v1/hooks/review", body, 200, headers).json["ignored"]
    )


def test_the_loop_with_a_signing_token(reins, server, repository):
    reins.env["HOOK_SECRET"] = SIGNING_TOKEN
    loop = Loop(server, repository).start()
    repository.hooks[0]["secret"] = SIGNING_TOKEN
    loop.open_pull()
    assert {status for _, status in repository.forge.deliveries} == {200}


def test_the_ci_fixer_with_the_manuals_settings(reins, server, repository):
    use_the_example(reins, repository)
    text = (ROOT / "docs/forges.md").read_text()
    reins.config["hooks"]["ci"] |= json.loads(re.search(r'(?s)({"event".*?)```', text)[1])
    bot = server.user("ci-bot", "dev")
    repository.add_hook(f"{server.url}/v1/hooks/ci")
    commit = repository.push("feature", {"Makefile": "test:\n"}, start="main")
    look = model.call("ci_failures", commit=commit)
    reins.model.script = [look, model.write("fix", "1\n"), "I fixed it."]
    repository.run_ci(commit, {"unit": ("failure", b"expected 4\n")})
    [pull] = wait_for(repository.pulls)
    assert (pull.head, pull.base) == ("reins/ci/feature", "feature")
    assert "expected 4" in reins.model.requests[-1].results[0]
    assert len(bot.get("/v1/jobs")["jobs"]) == 1


def test_a_confidential_issue_reaches_no_job(server, repository):
    loop = Loop(server, repository).start()
    issue, pull = loop.open_pull()
    hidden = repository.open_issue("HIDDEN")
    for each in (issue, hidden):
        repository.record_of(each)["confidential"] = True
        repository.comment(each, "@reins HIDDEN")
        assert "confidential issue is ignored" in loop.wait_replies(each, 1)
    repository.review(pull.item, "make:two")
    loop.wait_replies(pull.item, 1)
    loop.settle()
    assert len(loop.jobs()) == 1 and "HIDDEN" not in "".join(loop.messages())
    assert len(loop.replies(issue)) == len(loop.own_comments(hidden)) == 1
