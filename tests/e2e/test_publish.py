"""`reins pr` and an agent's `publish`, against a real git remote and a stand-in for GitHub."""

import json
import subprocess
import threading
import time

import pytest

from tests.support.files import Link, Program, commit_all, files_of, git, put_files
from tests.support.git_host import LFS_ATTRIBUTES, init
from tests.support.github import TOKEN, GitHub
from tests.support.harness import KEY, processes_with, wait_for
from tests.support.model import bash, by_turn, write
from tests.support.variants import long_only

FILES = {"a": b"a\n", "b": b"b\n", "sub/c": b"c\n", "hidden": b"h\n"}


@pytest.fixture
def github(reins):
    hub = GitHub(reins, FILES)
    yield hub
    hub.close()


def job(reins, *steps, **more):
    reins.model.script = by_turn(*(steps or [write("a", "new\n")]))
    return reins.run(**more)


def refused(reins, *flags, id="job"):
    return reins("pr", id, *flags, code=2).err


@pytest.mark.usefixtures("transport")
def test_the_branch_is_the_base_plus_the_overlay_and_is_idempotent(reins, github):
    reins.agent["hide"] = ["hidden"]
    script = "rm -r b sub; echo file >sub; mkdir b; ln -s ../a b/l; echo x >'é x'; chmod +x a"
    job(reins, bash(script), "I did it.", task="Shuffle the files\n\nAll of them.")
    url = reins("pr", "job", "--draft").out.strip()
    [pull] = github.pulls
    assert (pull["html_url"], pull["title"], pull["draft"]) == (url, "Shuffle the files", True)
    assert (pull["head"], pull["base"]) == (github.branch_of(), "main")
    assert "I did it." in pull["body"] and "All of them." in pull["body"]
    assert files_of(github.checkout(github.branch_of())) == {
        "a": Program(b"a\n"),
        "b/l": Link("../a"),
        "sub": b"file\n",
        "é x": b"x\n",
        "hidden": b"h\n",
    }
    assert github.git("rev-parse", f"{github.branch_of()}^", "main").split() == [github.first] * 2
    seen = len(github.seen)
    again = reins("pr", "job", "--json").json
    [warning] = again["warnings"]
    assert (again["pr_url"], len(github.seen)) == (url, seen) and "git history" in warning
    audit = [json.loads(line) for line in reins("audit", "--json").stdout.splitlines()]
    assert [entry["what"] for entry in audit[-2:]] == ["push", "publish"]
    assert audit[-1]["data"]["commit"] == github.branches()[github.branch_of()]


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
def test_nothing_of_the_project_runs_and_the_token_is_kept_nowhere(reins, github):
    mark, listed = reins.folder / "ran", []
    reins.files({".gitattributes": "* filter=f text eol=lf\n"})
    commit_all(reins.project)
    git(reins.project, "push", "-q", github.bare, "main")
    [seen] = job(reins, bash("printf 'x\\r\\n' >a; env; cat .git/config"))
    hook = Program(f"#!/bin/sh\ntouch {mark}\n".encode())
    put_files(reins.project / ".git/hooks", {"pre-push": hook, "pre-commit": hook})
    for key in ["filter.f.clean", "core.fsmonitor", "core.sshCommand", "credential.helper"]:
        git(reins.project, "config", key, f"touch {mark}")
    github.before = lambda _: listed.extend(processes_with(TOKEN))
    done = reins("pr", "job")
    assert github.git("cat-file", "-s", f"{github.branch_of()}:a") == "2"
    assert not mark.exists() and not listed and TOKEN not in seen + done.out + done.err
    kept = [content for content in files_of(reins.state).values() if isinstance(content, bytes)]
    assert not any(TOKEN.encode() in content for content in kept)


@pytest.mark.usefixtures("transport")
def test_only_a_done_job_with_changes(reins, github):
    job(reins, "Nothing to do.", id="idle")
    job(reins, id="red", flags=["--check", "false"], code=4)
    assert "changed nothing" in refused(reins, id="idle")
    assert "check_failed" in refused(reins, id="red")
    assert github.seen == []


@pytest.mark.parametrize("secret", [TOKEN, KEY, "from-a-command-51c7"])
@pytest.mark.usefixtures("transport")
def test_never_a_secret(reins, github, secret):
    reins.config["secrets"] = {"s": {"command": ["echo", "from-a-command-51c7"]}}
    job(reins, bash(f"printf %s%s {secret[:6]} {secret[6:]} >leak"))
    said = refused(reins)
    assert "leak holds a secret" in said and secret not in said and github.seen == []


def test_never_a_secret_that_has_been_replaced_since(reins, github):
    job(reins, bash(f"printf %s%s {TOKEN[:6]} {TOKEN[6:]} >leak"))
    reins.env["GITHUB_TOKEN"] = "ghp_replaced000"
    assert "leak holds a secret" in refused(reins)


@pytest.mark.usefixtures("transport")
def test_never_what_was_changed_after_the_check(reins, github):
    job(reins, flags=["--check", "true"])
    reins("ssh", "job", "--", "echo late >a")
    assert "after its check" in refused(reins)
    reins("send", "job", "Check again.")
    reins("pr", "job")
    assert github.git("show", f"{github.branch_of()}:a") == "late"


@pytest.mark.usefixtures("transport")
def test_uncommitted_work_does_not_slip_in(reins, github):
    reins.files({"b": "private\n", "notes": "private\n"})
    (reins.project / "hidden").unlink()
    job(reins, bash("echo more >>b"), id="touches")
    assert "uncommitted work: b" in refused(reins, id="touches")
    job(reins)
    assert "lacks: b, notes" in reins("pr", "job").err
    assert files_of(github.checkout(github.branch_of())) == FILES | {"a": b"new\n"}
    commit_all(reins.project)
    job(reins, id="unpushed")
    assert "not on the branch main" in refused(reins, id="unpushed")
    assert set(github.branches()) == {"main", github.branch_of()}


def push_and_check_out(reins, github, files, *settings):
    """Commits and pushes, then checks every file out again under these settings."""
    reins.files(files)
    for setting in settings:
        git(reins.project, "config", *setting.split(" ", 1))
    commit_all(reins.project)
    git(reins.project, "push", "-q", "--no-verify", github.bare, "main")
    for name in git(reins.project, "ls-files").splitlines():
        (reins.project / name).unlink()
    git(reins.project, "checkout", "-q", ".")


def published(reins, github, id="job"):
    """Returns the pull request's tree, after checking that the checkout counted as clean."""
    assert "uncommitted" not in reins("pr", id).err
    return github.git("rev-parse", f"{github.branch_of(id)}^{{tree}}")


CONVERSIONS = {
    "autocrlf": ({}, ["core.autocrlf true"]),
    "eol": ({".gitattributes": "* text=auto eol=crlf\n"}, []),
    "core.eol": ({".gitattributes": "* text\n"}, ["core.eol crlf"]),
    "info": ({".git/info/attributes": "sub/* eol=crlf\n"}, []),
    "ident": ({".gitattributes": "c ident\n", "sub/c": "$Id$\n"}, []),
    "filemode": ({}, ["core.filemode false"]),
}


@pytest.mark.parametrize("folder", [*long_only(""), "sub"])
@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_the_commit_is_what_git_add_would_make(reins, github, conversion, folder, transport):
    reins.files({"sub/dos": "stored with\r\n", "sub/other": "o\n"})
    commit_all(reins.project)
    push_and_check_out(reins, github, CONVERSIONS[conversion][0], *CONVERSIONS[conversion][1])
    script = r"cd sub 2>&-; printf 'x\r\n' | tee -a c dos new; printf '\0\r\n' >bin; chmod +x c"
    top, reins.project = reins.project, reins.project / folder
    if transport:
        reins.config["projects"]["app"]["path"] = str(reins.project)
    job(reins, bash(script))
    subprocess.run(["bash", "-c", script], cwd=top, check=True, capture_output=True)
    git(top, "add", "-A")
    assert published(reins, github) == git(top, "write-tree")


def test_line_endings_are_neither_uncommitted_work_nor_a_change(reins, github):
    push_and_check_out(reins, github, {".gitattributes": "* eol=crlf\n"})
    job(reins, bash("echo more >>a"), id="cloned", flags=["--repo", github.url])
    published(reins, github, "cloned")
    assert github.git("cat-file", "-s", "reins/cloned:a") == str(len("a\nmore\n"))
    job(reins, bash("echo more >>c"), id="sub", flags=["--repo", reins.project / "sub"])
    published(reins, github, "sub")
    assert github.git("cat-file", "-s", "reins/sub:sub/c") == str(len("c\nmore\n"))
    job(reins, bash("echo a >a"), id="endings")
    assert "changed nothing" in refused(reins, id="endings")
    reins.files({"b": "edited\r\n"})
    job(reins, bash("echo more >>b"))
    assert "uncommitted work: b" in refused(reins)


@pytest.mark.usefixtures("transport")
def test_lfs_content_never_replaces_a_pointer(reins, github):
    init(reins.project)
    push_and_check_out(reins, github, {**LFS_ATTRIBUTES, "kept.dat": "k\n", "old.dat": "o\n"})
    for id, script in [
        ("edit", "echo x >>kept.dat"),
        ("add", "echo x >new.dat"),
        ("untrack", "rm .gitattributes; echo x >>kept.dat"),
    ]:
        job(reins, bash(script), id=id)
        assert ".dat goes through Git LFS" in refused(reins, id=id)
    job(reins, bash("rm old.dat; echo new >a"))
    published(reins, github)
    assert github.git("diff", "--name-status", "main", github.branch_of()) == "M\ta\nD\told.dat"
    assert set(github.branches()) == {"main", github.branch_of()}


@pytest.mark.usefixtures("transport")
def test_files_of_another_filter_are_refused(reins, github):
    settings = [f"filter.secret.{step} tr a-z n-za-m" for step in ["clean", "smudge"]]
    files = {".gitattributes": "*.txt filter=secret\n", "k.txt": "plain\n"}
    push_and_check_out(reins, github, files, *settings)
    for name in ["k.txt", "new.txt"]:
        job(reins, bash(f"echo more >>{name}"), id=name)
        assert f"{name} goes through the git filter secret" in refused(reins, id=name)
    job(reins)
    published(reins, github)
    assert github.git("show", f"{github.branch_of()}:k.txt") == "cynva"


def test_a_folder_inside_the_repository_and_an_odd_id(reins, github):
    reins.model.script = by_turn(write("c", "new\n"))
    reins("run", "Task.", "-C", reins.project / "sub", "--id", "a b..lock")
    reins("pr", "a b..lock")
    assert files_of(github.checkout(github.pulls[0]["head"])) == FILES | {"sub/c": b"new\n"}


@pytest.mark.usefixtures("transport")
def test_an_ssh_remote(reins, github, sshd):
    # The wrapper gives ssh its known hosts, and git the repository's real path.
    ssh = f"/usr/bin/ssh -F none -o UserKnownHostsFile={sshd.known_hosts}"
    wrapper = f'#!/bin/bash\nexec {ssh} "${{@//\\/acme/{github.bare.parent}}}"\n'
    put_files(reins.folder / "bin", {"ssh": Program(wrapper.encode())})
    reins.env["PATH"] = f"{reins.folder}/bin:{reins.env['PATH']}"
    reins.config["git"]["127.0.0.1"]["ssh_key"] = str(sshd.key)
    git(reins.project, "remote", "set-url", "origin", f"ssh://{sshd.address()}/acme/app.git")
    job(reins)
    reins("pr", "job")
    assert github.git("show", f"{github.branch_of()}:a") == "new"
    assert github.seen == ["GET pulls", "POST pulls"]


def test_a_job_that_comes_late_leaves_a_later_ones_work(reins, github):
    job(reins, id="old")
    second = int(time.time())
    wait_for(lambda: int(time.time()) > second)
    job(reins, write("a", "newer"))
    reins("pr", "job", "--branch", "work")
    assert "a later job" in refused(reins, "--branch", "work", id="old")


@pytest.mark.usefixtures("transport")
def test_a_refusal_is_a_warning_until_the_job_is_published(reins, github):
    reins.agent["publish"] = {"base": "absent"}
    job(reins)
    assert "no branch absent" in reins.result["warnings"][0] and not reins.result["pr_url"]
    assert '"unpublished"' in reins("audit", "--json").out
    assert reins("pr", "job", "--base", "main", "--json").json["warnings"] == []
    reins("pr", "job", "--title", "Better")
    assert [pull["title"] for pull in github.pulls] == ["Better"]


def test_neither_the_default_branch_nor_the_base_is_pushed_to(reins, github):
    github.commit("release", {"r": "r"}, start="main")
    before = github.branches()
    job(reins, flags=["--repo", github.url, "--ref", "release"])
    assert "default branch" in refused(reins, "--branch", "main")
    assert "base" in refused(reins, "--branch", "release", "--base", "release")
    assert "name of a branch" in refused(reins, "--branch", "x:main")
    assert github.branches() == before
    reins("pr", "job")
    assert github.pulls[0]["base"] == "release"


def test_a_later_job_updates_the_branch_but_never_a_persons_work(reins, github):
    reins.agent["publish"] = {"branch": "reins/deps"}

    def later(id, *flags):
        job(reins, write("a", id), id=id, task=id, flags=["--repo", github.url, *flags])
        return reins.result["pr_url"]

    url = later("one")
    moved = github.commit("main", {"b": "moved"})
    assert later("two") == url == reins("pr", "one").out.strip()
    assert (github.git("show", "reins/deps:a"), github.pulls[0]["title"]) == ("two", "two")
    assert github.git("rev-parse", "reins/deps^") == moved

    theirs = github.commit("reins/deps", {"b": "by hand"})
    github.pulls[0]["title"] = "Edited"
    assert later("three") is None and "a person's commits" in reins.result["warnings"][0]
    assert github.branches()["reins/deps"] == theirs
    assert later("four", "--ref", "reins/deps") == url
    assert github.git("rev-parse", "reins/deps^") == theirs
    assert [pull["title"] for pull in github.pulls] == ["Edited"]


@pytest.mark.usefixtures("transport")
def test_only_the_last_agents_work_is_published(reins, github):
    reins.agent.update(then="review", check="true", publish={"branch": "reins/reviewed"})
    reins.config["agents"]["review"] = {"check": "true"}
    reins.run(write("a", "draft"), "Written.", write("a", "reviewed"), "Reviewed.")
    assert github.git("show", "reins/reviewed:a") == "reviewed"
    assert github.seen.count("POST git-receive-pack") == len(github.pulls) == 1


@pytest.mark.usefixtures("transport")
def test_of_several_tries_one_is_published(reins, github):
    reins.agent.update(check="true", publish={})
    job(reins, flags=["--tries", "2"])
    [pull] = github.pulls
    assert pull["head"] == github.branch_of() and "check passed" in pull["body"]


def test_a_person_who_pushes_at_the_last_moment_wins(reins, github):
    job(reins, id="one")
    reins("pr", "one", "--branch", "work")
    job(reins, write("b", "two"))
    theirs = []
    github.before = lambda name: (
        theirs.append(github.commit("work", {"p": "p"})) if "receive-pack" in name else None
    )
    reins("pr", "job", "--branch", "work", code=5)
    assert "a person's commits" in refused(reins, "--branch", "work")
    assert [github.branches()["work"]] == theirs


def test_the_same_id_in_another_state_does_not_take_the_branch(reins, github):
    job(reins)
    reins("pr", "job")
    job(reins, write("b", "other"), flags=["--state", reins.folder / "other"])
    assert "another job's" in refused(reins, "--state", reins.folder / "other")


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("name", ["POST git-upload-pack", "POST git-receive-pack", "POST pulls"])
def test_a_kill_at_any_point_leaves_one_pull_request(reins, github, moment, name):
    reins.agent["publish"] = {}
    reins.model.script = by_turn(write("a", "new"))
    reached, killed = threading.Event(), threading.Event()

    def hold(seen):
        if seen == name and not reached.is_set():
            reached.set()
            killed.wait(120)
            return 500, b""

    setattr(github, moment, hold)
    running = reins.start_job()
    wait_for(reached.is_set)
    running.kill()
    killed.set()
    reins.run()
    assert [pull["html_url"] for pull in github.pulls] == [reins.result["pr_url"]]
    assert github.git("rev-list", "--count", "main..reins/job") == "1"
    assert len(reins.model.requests) == 2


@pytest.mark.parametrize("name", ["GET refs", "POST git-receive-pack", "GET pulls", "POST pulls"])
@pytest.mark.usefixtures("transport")
def test_an_outage_parks_the_job(reins, github, name):
    reins.agent["publish"] = {}
    github.after = lambda seen: seen == name and (502, b"<html>Unicorn!</html>")
    job(reins, code=5)
    assert "not published" in reins.result["reason"] and reins.result["changed"] == ["a"]
    github.after = lambda _: None
    assert [reins("resume", "job", "--json").json["pr_url"]] == [
        pull["html_url"] for pull in github.pulls
    ]


@pytest.mark.parametrize(
    "said, code", [("Gitea: Internal Server Connection Error", 5), ("The branch is protected", 2)]
)
def test_a_push_that_a_failing_forge_declines_is_an_outage(reins, github, said, code):
    job(reins)
    hook = Program(f"#!/bin/sh\necho {said} >&2; exit 1\n".encode())
    put_files(github.bare / "hooks", {"pre-receive": hook})
    assert said in reins("pr", "job", code=code).err


@pytest.mark.parametrize("limit", ["primary", "retry-after", "message"])
@pytest.mark.usefixtures("transport")
def test_nothing_is_sent_while_a_rate_limit_holds(reins, github, limit):
    job(reins)
    answers = {
        "retry-after": (429, {"message": "Slow down."}, {"retry-after": 600}),
        "message": (403, {"message": "You have exceeded a secondary rate limit."}),
    }
    github.remaining = 0 if limit == "primary" else 10
    github.before = lambda name: name == "POST pulls" and answers[limit]
    assert "rate limit" in reins("pr", "job", code=5).err
    seen = len(github.seen)
    assert "rate limit" in reins("pr", "job", code=5).err and len(github.seen) == seen


def test_the_log_shows_a_bad_token_without_revealing_it(reins, github):
    job(reins)
    reins.env |= {"GITHUB_TOKEN": "ghp_expired0000", "REINS_LOG": "info"}
    said = refused(reins)
    [line] = [line for line in said.splitlines() if "cannot publish the job" in line]
    assert "warn" in line.lower() and "token" in line and "ghp_expired0000" not in said
    reins.env["GITHUB_TOKEN"] = TOKEN
    done = reins("pr", "job")
    assert f"published the job as {done.out.strip()}" in done.err


def test_a_refusal_says_why(reins, github, transport):
    job(reins)
    error = {"message": "Draft pull requests are not supported in this repository."}
    github.before = lambda name: name == "POST pulls" and (422, {"errors": [error]})
    assert error["message"] in refused(reins, "--draft")
    reins.env["GITHUB_TOKEN"] = "ghp_expired0000"
    if transport:
        transport.stop()
        transport.start()
    assert "token" in refused(reins)
    del reins.config["git"]
    assert '"api"' in refused(reins)
    git(reins.project, "remote", "remove", "origin")
    assert "no remote" in refused(reins)


def test_through_a_server(reins, github, server):
    ann = server.user("ann")
    ann.run(write("a", "new"))
    for wish in ["branch", "repo", "remote"]:
        ann.post("/v1/jobs/job/pr", {wish: "x"}, 400)
    reins.env |= {"REINS_SERVER": server.url, "REINS_TOKEN": ann.token}
    both = [reins.start("pr", "job", "--title", "Mine") for _ in range(2)]
    urls = {running.finish(0).out.strip() for running in both}
    [pull] = github.pulls
    assert urls == {pull["html_url"]} == {ann.get("/v1/jobs/job")["pr_url"]}
    assert (pull["head"], pull["title"]) == ("reins/ann/job", "Mine")
    reins.model.script = by_turn(write("b", "more"))
    reins.run(id="uploaded")
    assert "uploaded project has no remote" in refused(reins, id="uploaded")
    ann.post("/v1/jobs/job/fork", {"turn": 1, "text": "Again.", "id": "fork"}, 201)
    assert ann.wait("fork")["pr_url"] is None


def test_a_server_publishes_by_itself_once_the_limit_is_over(reins, github, server):
    reins.agent["publish"] = {}
    server.settings["wake_s"] = 0.1

    def spend(name):
        if github.seen.count("GET pulls") == 1 and name == "GET pulls":
            github.remaining, github.reset = 0, int(time.time()) + 2

    github.before = spend
    reins.model.script = by_turn(write("a", "new"))
    ann = server.user("ann")
    ann.submit()
    wait_for(lambda: ann.status() == "done")
    assert ann.get("/v1/jobs/job")["pr_url"] == github.pulls[0]["html_url"]
    assert github.seen.count("GET pulls") == 2
