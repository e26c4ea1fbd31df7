"""Publishing with `append`, and the record of who asked, against a real git remote."""

import json
import subprocess

import pytest

from tests.support.files import files_of, git, put_files
from tests.support.github import GitHub
from tests.support.harness import wait_for
from tests.support.model import bash, by_turn, write

LINES = "".join(f"{number}\n" for number in range(1, 10))
FILES = {"a": LINES.encode(), "b": b"b\n", "sub/c": b"c\n"}
long = pytest.mark.long


@pytest.fixture
def github(reins):
    hub = GitHub(reins, FILES)
    reins.agent["publish"] = {"append": True}
    yield hub
    hub.close()


def send(reins, *steps, text="Go on.", code=0):
    """Returns the results of the round's calls."""
    reins.model.script = list(steps)
    reins("send", "job", text, code=code)
    return reins.model.requests[-1].results[1 - len(steps) :]


def shown(reins):
    return reins("show", "job", "--json").json


def subjects(github):
    return github.git("log", "--format=%s", "--reverse", f"main..{github.branch_of()}").splitlines()


def tip_files(github):
    return files_of(github.checkout(github.branch_of()))


def told(reins):
    return json.dumps(reins.model.requests[-1].body)


def forbid_forcing(github):
    github.git("config", "receive.denyNonFastForwards", "true")


def after(action, step):
    """A step of the model, before which something happens."""
    return lambda _: (action(), step)[1]


def assert_patch_gives_the_branch(reins, github):
    job, folder = shown(reins), github.checkout("main")
    git(folder, "checkout", "-q", job["base_commit"])
    subprocess.run(["git", "apply"], input=reins("diff", "job").stdout, cwd=folder, check=True)
    assert files_of(folder) == tip_files(github)
    changed = github.git("diff", "--name-only", f"main...{github.branch_of()}")
    assert job["changed"] == changed.splitlines()


@pytest.mark.usefixtures("transport")
def test_each_round_adds_a_commit_and_a_persons_push_is_kept(reins, github):
    forbid_forcing(github)
    reins.run(write("b", "first\n"), "The first answer.", task="Change b")
    github.commit(github.branch_of(), {"theirs": "mine\n"})
    [log] = send(reins, bash("git status -s; git log --format=%s; echo two >b"), "Make b say two")
    assert log.splitlines()[1] == "Change b" and "+mine" in told(reins)
    assert subjects(github)[::2] == ["Change b", "Make b say two"]
    assert tip_files(github) == FILES | {"b": b"two\n", "theirs": b"mine\n"}
    [pull] = github.pulls
    tip = github.branches()[github.branch_of()]
    assert "The first answer." in pull["body"] and "say two" not in pull["body"]
    [entry] = shown(reins)["pull_requests"]
    assert (entry["url"], entry["number"], entry["commit"]) == (pull["html_url"], 1, tip)
    assert_patch_gives_the_branch(reins, github)


@long
def test_a_round_without_changes_pushes_nothing_and_keeps_the_diff(reins, github):
    reins.run(write("b", "first\n"), "Done.")
    before = github.branches()
    send(reins, "It says first.", text="What does b say?")
    assert github.branches() == before and shown(reins)["warnings"] == []
    assert_patch_gives_the_branch(reins, github)
    send(reins, write("b", "two\n"), "Done.", text="Fixes #3: make it two, @bob")
    assert subjects(github)[1] == "Fixes ref #3: make it two, \N{FULLWIDTH COMMERCIAL AT}bob"
    send(reins, write("b", "b\n"), "Done.", text="Undo")
    assert subjects(github)[2] == "Follow up: Do the task." and tip_files(github) == FILES
    assert shown(reins)["changed"] == []
    send(reins, write("b", "three\n"), "Only a typo [skip ci]")
    assert subjects(github)[3] == "Only a typo (skip ci)"


def drop_the_commit(folder):
    git(folder, "reset", "-q", "--hard", "HEAD^")


def amend(folder):
    git(put_files(folder, {"b": "amended\n"}), "commit", "-qa", "--amend", "-m", "Amended")


REWRITES = {
    "drop": (drop_the_commit, {}),
    "amend": (amend, {"b": b"amended\n"}),
    "rebase": (lambda at: git(at, "rebase", "-q", "origin/main"), {"b": b"first\n", "m": b"m\n"}),
    "merge": (lambda at: git(at, "merge", "-q", "origin/main"), {"b": b"first\n", "m": b"m\n"}),
}


@long
@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("how", REWRITES)
def test_a_rewritten_branch_is_followed(reins, github, how, when):
    reins.run(write("b", "first\n"), "Done.")
    github.commit("main", {"m": "m\n"})
    folder, (rewrite, files) = github.checkout(github.branch_of()), REWRITES[how]
    rewrite(folder)

    def push():
        git(folder, "push", "-qf", "origin", "HEAD")

    if when == "before":
        push()
    send(reins, after(push, write("new", "new\n")), "Done.")
    assert github.git("rev-parse", f"{github.branch_of()}^") == git(folder, "rev-parse", "HEAD")
    assert tip_files(github) == FILES | files | {"new": b"new\n"}
    assert_patch_gives_the_branch(reins, github)


@long
@pytest.mark.usefixtures("transport")
def test_a_push_during_the_work_is_merged_and_checked_again(reins, github):
    forbid_forcing(github)
    reins.run(write("b", "first\n"), "Done.", flags=["--check", "test ! -e poison"])

    def push(files):
        return lambda: github.commit(github.branch_of(), files)

    theirs = push({"a": LINES.replace("9", "nine")})
    send(reins, bash("sed -i s/1/one/ a"), after(theirs, "Spell out the number one"))
    assert tip_files(github)["a"].decode() == LINES.replace("9", "nine").replace("1", "one")
    assert shown(reins)["answer"] == subjects(github)[-1] == "Spell out the number one"
    assert [event["type"] for event in reins.events()].count("check") == 3
    assert github.branches()[github.branch_of()] in github.pulls[0]["body"]

    steps = write("b", "two\n"), after(push({"poison": "x\n"}), "Done."), bash("rm poison"), "Done."
    send(reins, *steps)
    assert "+nine" in told(reins) and "poison" not in tip_files(github)
    assert tip_files(github)["b"] == b"two\n" and len(subjects(github)) == 5


@long
def test_the_model_is_told_of_a_conflict(reins, github):
    reins.run(write("b", "first\n"), "Done.")
    clash = after(lambda: github.commit(github.branch_of(), {"b": "theirs\n"}), "Done.")
    steps = (
        bash("echo ours >b; echo x >x"),
        clash,
        bash("cat b x; echo ours >>b"),
        "Keep both lines",
    )
    assert send(reins, *steps)[-1].startswith("theirs\nx\n")
    assert "conflict with what has been pushed" in told(reins) and "+ours" in told(reins)
    assert tip_files(github) == FILES | {"b": b"theirs\nours\n", "x": b"x\n"}


@long
def test_the_model_may_accept_the_push_that_it_conflicts_with(reins, github):
    reins.run(write("b", "first\n"), "Done.")
    clash = after(lambda: github.commit(github.branch_of(), {"b": "theirs\n"}), "Done.")
    send(reins, write("b", "ours\n"), clash, "Theirs is better.")
    assert tip_files(github)["b"] == b"theirs\n" and len(subjects(github)) == 2
    assert b"+ours" in (reins.out / reins.result["saved"][0]).read_bytes()


@long
def test_a_branch_that_never_stands_still_parks_the_job(reins, github):
    reins.run(write("b", "first\n"), "Done.")
    pushes = []

    def push_during_the_check(name):
        events = [event["type"] for event in reins.events()] if name == "GET refs" else []
        if events.count("check") > len(pushes) + 1:
            pushes.append(name)
            github.commit(github.branch_of(), {"theirs": f"{len(pushes)}\n"})

    reins.agent["check"] = "true"
    send(reins, "Nothing yet.")
    github.before = push_during_the_check
    send(reins, write("b", "second\n"), "Done.", code=5)
    assert "keep pushing" in shown(reins)["reason"]
    github.before = lambda name: None
    reins("resume", "job")
    assert tip_files(github) == FILES | {"b": b"second\n", "theirs": b"6\n"}


@long
def test_a_rewound_round_is_undone_by_a_commit(reins, github):
    forbid_forcing(github)
    reins.run(write("b", "first\n"), "Done.")
    send(reins, write("wrong", "x\n"), "Done.")
    github.commit(github.branch_of(), {"theirs": "x\n"})
    reins("rewind", "job")
    send(reins, write("right", "x\n"), "Done.")
    assert tip_files(github) == FILES | {"b": b"first\n", "theirs": b"x\n", "right": b"x\n"}


@long
def test_a_push_just_before_ours_is_not_overwritten(reins, github):
    reins.run(write("b", "first\n"), "Done.")

    def push_at_the_last_moment(name):
        if name == "GET refs" and "push" in reins("audit", "--json").out.splitlines()[-1]:
            github.before = lambda name: None
            github.commit(github.branch_of(), {"late": "late\n"})

    github.before = push_at_the_last_moment
    send(reins, write("b", "two\n"), "Done.")
    assert tip_files(github) == FILES | {"b": b"two\n", "late": b"late\n"}


@long
@pytest.mark.usefixtures("transport")
def test_pr_turns_append_on_and_sends_follow_the_branch(reins, github):
    del reins.agent["publish"]
    reins.run(write("b", "first\n"), "Done.")
    reins("pr", "job")
    forbid_forcing(github)
    send(reins, write("b", "second\n"), "Done.")
    reins("pr", "job", "--append")
    assert len(subjects(github)) == 2
    send(reins, write("b", "third\n"), "Done.")
    github.commit(github.branch_of(), {"theirs": "x\n"})
    assert "reins send" in reins("pr", "job", code=2).err
    assert "has changed since" in reins("show", "job").out
    send(reins, "Still fine.")
    reins("pr", "job")
    assert tip_files(github) == FILES | {"b": b"third\n", "theirs": b"x\n"}
    assert len(subjects(github)) == 4 and "error" not in shown(reins)["pull_requests"][0]
    seen = len(github.seen)
    reins("pr", "job")
    assert len(github.seen) == seen


@long
def test_a_subfolder_and_the_users_checkout(reins, github):
    top, reins.project = reins.project, reins.project / "sub"
    reins.run(write("c", "first\n"), "Done.")
    reins("apply", "job", "-C", reins.project)
    github.commit(github.branch_of(), {"sub/d": "d\n", "outside": "o\n"})
    assert send(reins, bash("ls; echo second >c"), "Done.") == ["c\nd\n"]
    assert tip_files(github) == FILES | {"sub/c": b"second\n", "sub/d": b"d\n", "outside": b"o\n"}
    reins("gc")
    reins("apply", "job", "-C", reins.project)
    assert files_of(top / "sub") == {"c": b"second\n", "d": b"d\n"}


@long
def test_a_branch_that_was_merged_and_deleted_starts_again(reins, github):
    reins.run(write("b", "first\n"), "Done.")
    github.commit("main", {"b": "first\n"})
    github.git("branch", "-D", github.branch_of())
    github.pulls[0]["state"] = "closed"
    send(reins, "Nothing to do.")
    assert list(github.branches()) == ["main"]
    send(reins, write("b", "second\n"), "Done.")
    assert len(subjects(github)) == 1 and len(github.pulls) == 2
    assert_patch_gives_the_branch(reins, github)


@long
def test_a_new_job_adds_to_a_named_branch_but_not_to_another_jobs(reins, github):
    github.commit("shared", {"theirs": "x\n"}, start="main")
    reins.run(write("b", "first\n"), "Done.")
    reins("rm", "job")
    reins.env["REINS_STATE"] = str(reins.folder / "other-state")
    reins.run(write("b", "other\n"), "Done.")
    assert "another job's" in reins.result["warnings"][0]
    reins.agent["publish"]["branch"] = "shared"
    reins.run(write("b", "shared\n"), "Done.", id="named")
    assert files_of(github.checkout("shared")) == FILES | {"b": b"shared\n", "theirs": b"x\n"}


@long
def test_an_outage_parks_the_round_and_loses_nothing(reins, github):
    reins.run(write("b", "first\n"), "Done.")
    github.before = lambda name: (503, b"")
    send(reins, write("b", "second\n"), "Done.", code=5)
    github.before = lambda name: (503, {}) if name == "GET pulls" else None
    reins("resume", "job", code=5)
    assert len(subjects(github)) == 2
    github.before = lambda name: None
    send(reins, write("b", "third\n"), "Done.")
    assert len(subjects(github)) == 3 and tip_files(github)["b"] == b"third\n"
    assert len(github.pulls) == 1 and shown(reins)["warnings"] == []


@long
def test_a_pull_request_is_opened_for_what_an_earlier_round_pushed(reins, github):
    github.before = lambda name: (403, {"message": "No"}) if name == "POST pulls" else None
    reins.run(write("b", "first\n"), "The first answer.")
    [entry] = reins.result["pull_requests"]
    assert entry["url"] is None and entry["commit"] and "403" in entry["error"]
    github.before = lambda name: None
    send(reins, "Nothing more.")
    assert len(subjects(github)) == 1 and "The first answer." in github.pulls[0]["body"]
    assert shown(reins)["warnings"] == []


@long
@pytest.mark.parametrize("moment", ["POST git-receive-pack", "GET pulls", "PATCH 1"])
def test_a_kill_doubles_no_commit(reins, github, moment):
    reins.run(write("b", "first\n"), "Done.")
    reins.model.script = by_turn(None, None, write("b", "second\n"), "Make b say second")
    running = []

    def kill(name):
        if name == moment:
            github.after = lambda name: None
            wait_for(lambda: running)
            running[0].kill()

    github.after = kill
    running.append(reins.start("send", "job", "Go on."))
    running[0].finish()
    github.commit(github.branch_of(), {"theirs": "x\n"})
    reins("resume", "job")
    assert subjects(github).count("Make b say second") == 1 and len(subjects(github)) == 3
    assert len(github.pulls) == 1


def trailers(github):
    return github.git("log", "-1", "--format=%(trailers:key=Co-authored-by)", github.branch_of())


def audited(reins):
    entries = map(json.loads, reins("audit", "--json").stdout.splitlines())
    return [e["data"].get("requested_by") for e in entries if e["what"] in ("push", "publish")]


def test_who_asked_is_on_the_record(reins, github, transport):
    git(reins.project, "config", "user.name", "Zoë `@all` <x> closes #1")
    git(reins.project, "config", "user.email", "zoe@example.com")
    reins.run(write("b", "first\n"), "Done.")
    name, email = "Zoë '\N{FULLWIDTH COMMERCIAL AT}all' 'x' closes ref #1", "zoe@example.com"
    person = {"name": "Zoë `@all` <x> closes #1", "email": email}
    if transport:
        name, email, person = "ann", "ann@users.reins.invalid", {"login": "ann"}
    assert trailers(github) == f"Co-authored-by: {name} <{email}>"
    assert f"Requested by `{name}`." in github.pulls[0]["body"]
    assert audited(reins) == [person] * 2


@long
def test_the_api_takes_neither_a_requester_nor_an_issue(reins, github, server):
    reins.config["projects"] = {"app": {"path": str(reins.project)}}
    extras = {"requested_by": {"login": "boss"}}, {"closes": "#1"}, {"publish": {"closes": "#1"}}
    ann = server.start().user("ann")
    for forged in extras:
        ann.ask("POST", "/v1/jobs", {"task": "x", "project": "app"} | forged, 400)
    reins.model.script = [write("b", "first\n"), "Done."]
    ann.run({"task": "x", "project": "app", "id": "job"})
    for forged in extras:
        ann.ask("POST", "/v1/jobs/job/pr", forged, 400)


@long
@pytest.mark.parametrize("closes", ["1", "#1 @all", "app#1", "#"])
def test_closes_is_only_a_reference(reins, github, closes):
    reins.agent["publish"]["closes"] = closes
    reins.run(write("b", "first\n"), "Done.")
    assert "not a reference" in reins.result["warnings"][0] and github.seen == []


@long
@pytest.mark.parametrize("round", [1, 2])
def test_a_message_after_a_push_that_was_not_recorded_can_undo_it(reins, github, round):
    if round == 2:
        reins.run(write("first", "x\n"), "Done.")
    reins.model.script = [write("b", "wrong\n"), "Done."]
    running = []

    def kill(name):
        if name == "POST git-receive-pack":
            github.after = lambda name: None
            wait_for(lambda: running)
            running[0].kill()

    github.after = kill
    running.append(reins.start("send", "job", "Go on.") if round == 2 else reins.start_job())
    running[0].finish()
    assert tip_files(github)["b"] == b"wrong\n"
    send(reins, bash("echo b >b; echo x >x"), "Done.", text="Leave b as it was")
    assert tip_files(github)["b"] == b"b\n" and "x" in tip_files(github)


@long
def test_a_message_during_an_outage_does_not_move_a_job_to_anothers_branch(reins, github):
    reins.run(write("b", "first\n"), "Done.")
    before = github.branches()
    reins.env["REINS_STATE"] = str(reins.folder / "other-state")
    github.before = lambda name: (503, b"")
    reins.run(write("other", "x\n"), "Done.", code=5)
    github.before = lambda name: None
    send(reins, "Done.")
    assert "another job's" in shown(reins)["warnings"][0] and github.branches() == before
