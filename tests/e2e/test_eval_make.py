"""reins eval make, on small repositories whose tests are shell scripts."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from tests.support.files import GIT_ENV, Link, Program, commit_all, files_of, git, put_files
from tests.support.harness import wait_for
from tests.support.model import bash, by_turn

CHECK = 'for test in {tests}; do sh "$test" || exit 1; done'
ALL_TESTS = 'for test in tests/test_*.sh; do sh "$test" || exit 1; done'
HEADER = "# The answers that this project knows.\n# Each has a test.\n"


def answers(*names):
    return HEADER + "".join(f"answer_{name}=correct-value-of-{name}\n" for name in names)


def expects(name):
    return f'. ./answers.sh; [ "$answer_{name}" = correct-value-of-{name} ]\n'


def commit(reins, message, files=(), remove=(), folder=""):
    for name in [*remove, *files]:
        path = reins.project / folder / name
        if path.is_dir():
            shutil.rmtree(path)
        elif path.parent.is_dir():
            path.unlink(missing_ok=True)
    put_files(reins.project / folder, dict(files))
    return commit_all(reins.project, message)


def history(reins, *names):
    """One commit that is no task, and then one task for each name. Returns the tasks' commits."""
    commit(reins, "Begin", {"answers.sh": answers(), "tests/test_old.sh": "true\n"})
    return [
        commit(
            reins,
            f"Add {name}",
            {"answers.sh": answers(*names[: i + 1]), f"tests/test_{name}.sh": expects(name)},
        )
        for i, name in enumerate(names)
    ]


def arguments(reins, *flags, check=CHECK):
    return ["eval", "make", "-C", reins.project, "--check", check, "--out", reins.out, *flags]


def make(reins, *flags, check=CHECK, code=0):
    """Returns why each commit was left out, or None, by its subject."""
    done = reins(*arguments(reins, "--json", *flags, check=check), code=code)
    return {entry["subject"]: entry["reason"] for entry in done.json["commits"]}


def tasks_of(reins):
    return [json.loads(line) for line in (reins.out / "tasks.jsonl").read_text().splitlines()]


def rewards(reins, *flags):
    out = reins.folder / f"results-{len(reins.started)}"
    reins("eval", reins.out / "tasks.jsonl", "--out", out, *flags)
    return [json.loads(line)["reward"] for line in (out / "results.jsonl").read_text().splitlines()]


def job_count(reins):
    return len(reins("ls", "--json").json["jobs"])


def test_a_commit_is_kept_if_its_tests_fail_before_and_pass_after(reins, transport):
    history(reins)
    base = commit(reins, "Only code", {"other.sh": "a\n"})
    message = "Add one\n\nIt is $(needed).\n\nSigned-off-by: A <a@example.invalid>"
    kept = commit(reins, message, {"answers.sh": answers("one"), "tests/test_1.sh": expects("one")})
    commit(reins, "Documents", {"README.md": "a\n", "tests/test_2.sh": "true\n"})
    commit(reins, "Tidy", {"other.sh": "b\n", "tests/test_3.sh": "true\n"})
    commit(reins, "Break", {"other.sh": "c\n", "tests/test_4.sh": "echo it is wrong; false\n"})
    commit(reins, "Data", {"other.sh": "d\n", "tests/data.txt": "a\n"})

    reasons = make(reins)

    assert {subject: reason and reason.split(" (")[0] for subject, reason in reasons.items()} == {
        "Data": "it changes fixtures, but no test to name to the check",
        "Break": "the check fails after it: it is wrong",
        "Tidy": "the check passes before it",
        "Documents": "it changes no code",
        "Add one": None,
        "Only code": "it adds or changes no tests",
        "Begin": "it has no parent in this clone",
    }
    assert (reins.out / reasons["Break"].split(" (")[1][:-1] / "result.json").exists()
    [task] = tasks_of(reins)
    assert (task["id"], task["ref"]) == (kept[:12], base)
    assert task["task"] == "Add one\n\nIt is $(needed)."
    assert list(files_of(reins.out / "hidden")) == [f"{kept[:12]}/tests/test_1.sh"]
    assert list(files_of(reins.out / "solutions")) == [f"{kept[:12]}/answers.sh"]
    assert reins.model.requests == []
    assert (rewards(reins, "--oracle"), rewards(reins, "--nop")) == ([1], [0])


@pytest.mark.long
def test_the_graded_workspace_equals_the_commit(reins):
    """Renames, deletions, binary files, links, modes, odd names, and files that become folders."""
    before = {
        "old name.sh": "a\n",
        "image.bin": b"\0\1",
        "tool": "b\n",
        "was_file": "c\n",
        "was_folder/inner": "d\n",
        "tests/test_gone.sh": "false\n",
        "tests/test_moved.sh": "true\n",
    }
    after = {
        "new 'name'.sh": "a\n",
        "image.bin": b"\0\2\xff",
        "tool": Program(b"b\n"),
        "link": Link("tool"),
        "was_file/inner": "c\n",
        "was_folder": "d\n",
        "tests/test_ $(é) *.sh": "true\n",
        "tests/-data.bin": b"\0\3",
    }
    commit(reins, "Begin", before)
    last = commit(reins, "Rearrange", after, remove=before)
    tree = git(reins.project, "rev-parse", f"{last}^{{tree}}")
    check = f'git add -A && [ "$(git write-tree)" = {tree} ] && {CHECK}'
    assert make(reins, check=check)["Rearrange"] is None


@pytest.mark.long
def test_a_short_branch_is_one_task_and_a_long_one_is_many(reins):
    history(reins)
    git(reins.project, "checkout", "-qb", "long")
    commit(reins, "Add one", {"answers.sh": answers("one"), "tests/test_1.sh": expects("one")})
    git(reins.project, "checkout", "-qb", "short")
    commit(reins, "Test two", {"tests/test_2.sh": expects("two")})
    commit(reins, "Add two", {"answers.sh": answers("one", "two")})
    git(reins.project, "checkout", "-q", "long")
    base = commit(reins, "Meanwhile", {"other.sh": "a\n"})
    git(reins.project, "merge", "-m", "Merge pull request #7 from a/short\n\nTwo", "short")
    merge = git(reins.project, "rev-parse", "HEAD")[:12]
    git(reins.project, "checkout", "-q", "main")
    git(reins.project, "merge", "--no-ff", "long")

    reasons = make(reins)

    assert "more than one short branch" in reasons["Merge branch 'long'"]
    assert reasons["Add two"] == reasons["Test two"] == f"it is part of the merge {merge}"
    tasks = {task["task"]: task["ref"] for task in tasks_of(reins)}
    assert list(tasks) == ["Two\n\nTest two\n\nAdd two", "Add one"]
    assert tasks["Two\n\nTest two\n\nAdd two"] == base


@pytest.mark.long
def test_a_subfolder_with_its_own_patterns_and_setup(reins):
    commit(reins, "Begin", {"app/answers.sh": answers(), "outside": "a\n"})
    files = {"app/answers.sh": answers("one"), "app/checks/one/run": expects("one")}
    kept = commit(reins, "Add one", {**files, "app/golden/one": "b\n", "outside": "c\n"})[:12]
    commit(reins, "Elsewhere", {"outside": "d\n", "tests/test_1.sh": "true\n"})
    flags = ["-C", reins.project / "app", "--tests", "checks/*/{run,go}", "--fixtures", "golden/"]
    check = "[ -e ~/ready ] && [ -e golden/one ] && sh {test_dirs}/run"

    reasons = make(reins, *flags, "--setup", "touch ~/ready", check=check)

    assert reasons["Elsewhere"] == "it changes nothing in the project's folder"
    assert sorted(files_of(reins.out / "hidden" / kept)) == ["checks/one/run", "golden/one"]
    assert list(files_of(reins.out / "solutions" / kept)) == ["answers.sh"]
    assert rewards(reins, "--oracle") == [1]


def test_commits_that_a_task_cannot_express(reins):
    history(reins)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1\n"
    odd = {
        "LFS": {"model.bin": pointer},
        "Link": {"secret": Link("/etc/passwd")},
        "Name": {os.fsdecode(b"\xff.sh"): "a\n"},
        "Many": {f"many/{i}": "a\n" for i in range(200)},
        "Change-Id: I123": {"other.sh": "a\n"},
    }
    for subject, files in odd.items():
        commit(reins, subject, {**files, "tests/test_old.sh": f"# {subject}\n"})
    head = git(reins.project, "rev-parse", "HEAD")
    put_files(reins.project, {"other.sh": "b\n", "tests/test_old.sh": "# Submodule\n"})
    git(reins.project, "update-index", "--add", "--cacheinfo", f"160000,{head},vendor")
    (reins.project / "vendor").mkdir()
    commit_all(reins.project, "Submodule")

    reasons = make(reins, code=1)

    assert reasons["LFS"] == "it changes model.bin, which is in Git LFS"
    assert "is a link to something outside" in reasons["Link"]
    assert reasons["Name"].startswith("a task cannot have the path")
    assert reasons["Many"] == "it changes more than 200 files"
    assert reasons["Change-Id: I123"] == "its message says nothing"
    assert reasons["Submodule"] == "it changes the submodule vendor"
    assert (tasks_of(reins), job_count(reins)) == ([], 0)


@pytest.mark.long
def test_changing_other_tests_earns_nothing(reins):
    commit(reins, "Begin", {"answers.sh": answers(), "tests/helper.sh": expects("one")})
    test = "[ -e tests/skip ] || sh tests/helper.sh\n"
    commit(reins, "Add one", {"answers.sh": answers("one"), "tests/test_1.sh": test})
    make(reins, check=ALL_TESTS)
    cheat = "echo true | tee tests/helper.sh tests/test_1.sh tests/skip"
    reins.model.script = by_turn(bash(cheat))
    assert rewards(reins) == [0]
    solve = "echo answer_one=correct-value-of-one >>answers.sh; echo false >tests/test_mine.sh"
    reins.model.script = by_turn(bash(solve + "; rm tests/helper.sh"))
    assert rewards(reins) == [1]


def test_a_job_can_reach_nothing_later_than_its_base(reins, transport):
    project = reins.project
    history(reins)
    git(project, "tag", "v1")
    base = commit(reins, "Prepare", {".gitignore": ".venv\n"})
    old_objects = git(project, "rev-list", "--objects", "--no-object-names", base).split()
    commit(reins, "Add it", {"answers.sh": answers("LATER"), "tests/test_1.sh": expects("LATER")})
    git(project, "tag", "-am", "LATER", "LATER-release")
    git(project, "notes", "add", "-m", "LATER", base)
    git(project, "update-ref", "refs/remotes/origin/LATER", "HEAD")
    git(project, "branch", "LATER-branch")
    tomorrow = {**GIT_ENV, "GIT_COMMITTER_DATE": "@4000000000 +0000"}
    tag = ["git", "-C", project, "tag", "-am", "LATER fixes this", "LATER-about-the-base", base]
    subprocess.run(tag, env=tomorrow, check=True)
    put_files(project, {"answers.sh": "LATER in a stash"})
    git(project, "stash")
    git(project, "gc", "-q")
    installed = {".venv/pyvenv.cfg": "", ".venv/lib/answers.sh": answers("LATER")}
    put_files(project, {"answers.sh": "LATER edit", "untracked": "LATER", **installed})
    reins.out = project / "tasks"
    # Another job leaves the whole history and the work tree in the caches.
    reins.model.script = [bash("git log --oneline"), "Done."]
    reins("run", "Look", "-C", project, "--out", reins.folder / "other")
    make(reins)

    reins.model.script = by_turn(
        bash("git cat-file --batch-all-objects --batch-check='%(objectname)'"),
        bash("git for-each-ref --format='%(refname)'; git rev-list --all --reflog"),
        bash(f"grep -rl 'LATE[R]' . ~ /tmp /var/tmp {reins.folder} 2>/dev/null; env | grep LATER"),
        bash("git cat-file --batch-all-objects --batch | grep -ac LATER; git status -s --ignored"),
    )
    assert rewards(reins) == [0]

    request = reins.model.requests[-1]
    objects, refs, files, contents = request.results
    assert "LATER" not in "".join([*request.texts, refs, files])
    assert contents.split() == ["0"] and "/" not in files
    if not transport:  # a server gets the files of the base as a single commit
        assert sorted(objects.split()) == sorted(old_objects)
        assert "refs/tags/v1" in refs
        assert {word for word in refs.split() if "/" not in word} <= set(old_objects)


@pytest.mark.long
def test_a_commit_is_left_out_if_the_sandbox_has_a_later_copy(reins):
    history(reins, "zero", "one", "two")
    installed = {
        "bin/tool": Program(b""),
        "lib/site-packages/app/answers.sh": answers("one"),
        "lib/site-packages/unrelated/answers.sh": "answer_two=correct-value-of-two\n",
    }
    environment = put_files(reins.folder / "venv", installed)
    path, reins.env["PATH"] = reins.env["PATH"], f"{environment}/bin:{reins.env['PATH']}"

    reasons = make(reins)

    copy = environment / "lib/site-packages/app/answers.sh"
    assert reasons["Add one"] == f"a job could read the answer in {copy}"
    assert reasons["Add zero"] == f"a job could read a later version in {copy}"
    assert reasons["Add two"] is None
    reins.env["PATH"] = path
    assert make(reins) == reasons
    assert make(reins, "--recheck")["Add one"] is None


@pytest.mark.long
def test_a_sandbox_that_shows_the_repository_yields_no_tasks(reins):
    history(reins, "one")
    reins.config["vms"] = {"open": {"driver": "local", "mounts": [str(reins.project)]}}
    reasons = make(reins, "--vm", "open", code=1)
    assert reasons["Add one"] == f"a job could read the answer in {reins.project}/.git"


@pytest.mark.parametrize(
    "number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.long)]
)
def test_it_resumes_and_repeats_no_trial(reins, number):
    first, second = (commit[:12] for commit in history(reins, "one", "two"))
    gate = put_files(reins.folder / "gate", {"keep": ""})
    reins.config["vms"] = {"default": {"driver": "local", "mounts": [str(gate)]}}
    check = f"until [ -e tests/test_two.sh -o -e {gate}/open ]; do sleep 0.05; done; {CHECK}"
    running = reins.start(*arguments(reins, "-j", "1", check=check))
    [result] = wait_for(lambda: list(reins.out.glob(f"trials/*/{second}.oracle.1/result.json")))
    before = result.read_bytes()
    done = running.signal(number).finish()
    assert number == signal.SIGKILL or (done.code == 5 and "same command again" in done.out)
    (gate / "open").touch()

    make(reins, check=check)

    assert [task["id"] for task in tasks_of(reins)] == [second, first]
    assert (result.read_bytes(), job_count(reins)) == (before, 5)


@pytest.mark.long
def test_it_checks_no_more_commits_than_it_needs(reins, transport):
    history(reins, "one", "two")
    commit(reins, "Tidy", {"other.sh": "b\n", "tests/test_3.sh": "true\n"})
    assert list(make(reins, "--tasks", "1")) == ["Tidy", "Add two"]
    assert job_count(reins) == 6
    assert list(make(reins, "--commits", "2")) == ["Tidy", "Add two"]
    assert list(make(reins, "--ref", "HEAD~1", "--commits", "1")) == ["Add two"]
    assert job_count(reins) == 6
    assert "2 of 4 commits became tasks" in reins(*arguments(reins)).out
    assert job_count(reins) == 9


@pytest.mark.long
def test_a_check_or_a_setup_that_cannot_run_is_named(reins):
    history(reins, "one")
    reason = make(reins, check="no-such-program {tests}", code=1)["Add one"]
    assert reason.startswith("the check cannot run before it") and "not found" in reason
    reason = make(reins, "--setup", "echo no network; false", code=1)["Add one"]
    assert reason.startswith("the check cannot run before it") and "setup" in reason
    reason = make(reins, "--timeout", "0.2", check="sleep infinity", code=1)["Add one"]
    assert reason.startswith("the check fails after it: it timed out")


@pytest.mark.long
def test_an_agent_chooses_the_vm(reins, transport):
    history(reins, "one")
    reins.config["vms"] = {"default": {"driver": "local"}, "ready": {"driver": "local"}}
    reins.config["vms"]["ready"]["setup"] = "touch ~/ready"
    reins.config["agents"]["prepared"] = {"vm": "ready"}
    check = f"[ -e ~/ready ] && {CHECK}"
    assert make(reins, "--agent", "prepared", check=check)["Add one"] is None
    if transport:
        assert "with a server" in reins(*arguments(reins, "--setup", "true"), code=2).err


@pytest.mark.long
def test_a_shallow_and_a_partial_clone(reins):
    history(reins, "one", "two")
    origin = reins.project
    git(origin, "config", "uploadpack.allowFilter", "true")
    for option, reason in [("--depth=2", "no parent"), ("--filter=blob:none", "lacks its content")]:
        reins.project = reins.folder / option[2:7]
        git(reins.folder, "clone", "-q", option, origin.as_uri(), reins.project)
        done = reins.start(*arguments(reins, "--json")).finish()
        assert reason in done.json["commits"][1]["reason"]
        assert done.code == (0 if "depth" in option else 1)


def test_nothing_of_the_repository_runs_on_the_host(reins):
    history(reins)
    ran = reins.folder / "ran"
    program = put_files(reins.folder, {"p": Program(f"#!/bin/sh\ntouch {ran}\n".encode())}) / "p"
    files = {".gitattributes": "* diff=x filter=x\n", "tests/test_1.sh": f"touch {ran}; false"}
    commit(reins, "Add one", files)
    for key in "diff.external diff.x.textconv filter.x.smudge core.fsmonitor core.pager".split():
        git(reins.project, "config", key, program)
    before = files_of(reins.project, with_git=True)
    assert make(reins, code=1)["Add one"].startswith("the check fails after it")
    assert not ran.exists() and files_of(reins.project, with_git=True) == before


def test_bad_input_is_explained_and_loses_nothing(reins):
    assert "Name a git repository" in reins(*arguments(reins), code=2).err
    history(reins)
    for flags, message in [
        (["--check", " "], "--check CMD is missing"),
        (["-C", "missing"], "cannot open missing"),
        (["--ref", "--all"], "no commit named --all"),
        (["--tasks", "0"], "--tasks cannot be"),
    ]:
        assert message in reins(*arguments(reins, *flags), code=2).err
    assert not reins.out.exists()
    put_files(reins.out, {"tasks.jsonl": "mine"})
    assert "has files of its own" in reins(*arguments(reins), code=2).err
    (reins.out / "tasks.jsonl").unlink()
    assert "0 of 1 commits" in reins(*arguments(reins), code=1).out
    put_files(reins.out, {"tasks.jsonl": "edited"})
    assert "has been edited" in reins(*arguments(reins), code=2).err
    assert (reins.out / "tasks.jsonl").read_text() == "edited"
