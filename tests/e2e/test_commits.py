"""The model's own commits in a pull request, compared with what plain git makes of the same
commands."""

import random
import shlex
import subprocess

import pytest

from tests.support.drivers import kill_box
from tests.support.files import files_of, git
from tests.support.github import TOKEN, GitHub
from tests.support.model import bash, by_turn, call
from tests.support.seeds import seeds

FILES = {"a": b"a\n", "b": b"b\n", "sub/c": b"c\n", "locked": b"l\n", ".gitignore": b".env\n"}
JOINED = "the model's commits were joined into one: "
ONLY_FILES = "the pull request has only the files of "
TASK = "Do the task."
long = pytest.mark.long


@pytest.fixture
def github(reins):
    hub = GitHub(reins, FILES)
    yield hub
    hub.close()


def commit(script, message):
    return f"{script}; git add -A; git commit -q --allow-empty -m {shlex.quote(message)}; "


def publish(reins, script):
    """Returns the warnings about commits."""
    reins.model.script = by_turn(bash(script))
    reins.run(task=TASK)
    return [text for text in reins("pr", "job", "--json").json["warnings"] if JOINED in text]


def send(reins, script):
    reins.model.script = [bash(script)]
    reins("send", "job", "Go on.")


def log(github, form="%s", id="job"):
    lines = github.git("log", f"--format={form}", "--reverse", f"main..{github.branch_of(id)}")
    return lines.splitlines()


def tip_files(github):
    return files_of(github.checkout(github.branch_of()))


@pytest.mark.usefixtures("transport")
def test_the_commits_come_in_order_with_one_more_for_the_rest(reins, github):
    message = (
        "Add n [skip ci]\n\nFixes #1, as @ann asked.\n\n"
        "Co-authored-by: Boss <boss@example.com>\nReins-Job: other\nSigned-off-by: B <b@b.example>"
    )
    script = commit("echo 1 >a", "Change a") + commit("echo n >n; rm b", message) + "echo 2 >a"
    assert publish(reins, script) == []
    assert log(github) == ["Change a", "Add n (skip ci)", TASK]
    assert set(log(github, "%an %ce")) == {"reins reins@reins.invalid"}
    second = f"{github.branch_of()}^"
    assert github.git("diff", "--name-status", f"{second}^", second).split() == ["D", "b", "A", "n"]
    text, trailers = github.git("log", "-1", "--format=%b", second).strip().split("\n\n")
    assert text == "Fixes ref #1, as \uff20ann asked."
    assert "Reins-Job: " in trailers and "other" not in trailers and "Boss" not in trailers
    assert tip_files(github)["a"] == b"2\n"


WORDS = "only-in-an-early-commit"
PRINT_TOKEN = f"printf '{TOKEN[:8]}%s' {TOKEN[8:]}"
CASES = {
    "holds a secret": f"{PRINT_TOKEN} >x",
    "locked, which the job may not": f"echo {WORDS} >locked",
    "hidden/x, which the job may not": f"mkdir hidden; echo {WORDS} >hidden/x",
    "defines CI": f"mkdir -p .github/workflows; echo {WORDS} >.github/workflows/x.yml",
    "credential file": f"echo {WORDS} >.env; git add -f .env",
    "may hold a credential": f"echo {WORDS} >id_rsa",
    "goes through a git filter": "echo 'x filter=lfs' >.gitattributes; touch x",
    "is a submodule": "git init -q m; git -C m -c user.name=m -c user.email=m@m commit -qm m "
    "--allow-empty",
}


@pytest.mark.parametrize(
    "why", [pytest.param(why, marks=[long] * bool(n)) for n, why in enumerate(CASES)]
)
def test_what_was_committed_and_then_removed_never_reaches_the_remote(reins, github, why):
    reins.agent.update(protect=["locked"], hide=["hidden"])
    undo = "git revert -n HEAD; rm -rf m; echo 1 >a"
    [warning] = publish(reins, commit(CASES[why], "Try") + commit(undo, "Undo"))
    assert why in warning and log(github) == [TASK]
    assert tip_files(github) == FILES | {"a": b"1\n"}
    every_object = ["git", "-C", github.bare, "cat-file", "--batch-all-objects", "--batch"]
    stored = subprocess.run(every_object, check=True, capture_output=True).stdout
    assert TOKEN.encode() not in stored and WORDS.encode() not in stored


HISTORIES = {
    "x, which git ignores in the end": commit("echo 1 >x", "Oops")
    + commit("rm x; echo x >>.gitignore", "Ignore it"),
    ".npmrc, which may hold a credential": commit("echo //r/:_authToken=real >.npmrc", "Log in")
    + commit("echo fund=false >.npmrc", "Take the token out"),
    "one is a merge": "git switch -qc side; "
    + commit("echo 2 >b", "Side")
    + "git switch -q -; "
    + commit("echo 1 >a", "Main")
    + "git merge -q side -m Merge",
    "not on top of": "echo 1 >a; git commit -qa --amend -m Rewritten",
    "more than 100": "for n in $(seq 101); do echo $n >a; git commit -qam $n; done",
    "a message holds a secret": f"echo 1 >a; git commit -qam $({PRINT_TOKEN})",
    "longer than 16 KiB": "echo 1 >a; seq 9999 | git commit -qaF -",
    "more than 64 MiB": commit("head -c 65M /dev/zero >big", "Big") + "rm big; echo 1 >a",
}


@long
@pytest.mark.parametrize("why", HISTORIES)
def test_commits_that_cannot_be_kept_become_one(reins, github, why):
    [warning] = publish(reins, HISTORIES[why])
    assert why in warning and log(github) == [TASK]


@long
def test_as_many_commits_as_the_limit_are_kept(reins, github):
    assert publish(reins, "for n in $(seq 100); do echo $n >a; git commit -qam $n; done") == []
    assert log(github) == [str(n) for n in range(1, 101)]


@long
def test_a_commit_cannot_publish_the_users_uncommitted_work(reins, github):
    reins.files({"b": f"{WORDS}\n"})
    script = commit("echo more >>b", "Try") + commit("git revert -n HEAD; echo 1 >a", "Undo")
    [warning] = publish(reins, script)
    assert "b, which had uncommitted work" in warning and log(github) == [TASK]


@long
def test_the_commits_outlive_the_sandbox_and_follow_a_fork_and_a_rewind(reins, github):
    reins.config["vms"] = {"box": {"driver": "local", "state_s": 0}}
    reins.agent["vm"] = "box"
    publish(reins, commit("echo 0 >a", "First") + commit("echo 1 >a", "Second"))
    first = log(github, "%H")
    send(reins, commit("git log --format=%s; echo 2 >b", "Third"))
    assert "First" not in reins.model.requests[-1].results[-1]
    reins("gc")
    assert reins("pr", "job", "--json").json["warnings"] == []
    assert log(github) == ["First", "Second", "Third"] and log(github, "%H")[:2] == first
    reins.model.script = [bash("echo 3 >n")]
    reins("fork", "job", "More.", "--id", "copy")
    reins("pr", "copy")
    assert log(github, id="copy") == ["First", "Second", "Third", TASK]
    reins("rewind", "job")
    send(reins, "echo 4 >n")
    reins("pr", "job")
    assert log(github) == ["First", "Second", TASK]


@long
def test_an_amended_commit_replaces_the_earlier_one(reins, github):
    publish(reins, commit("echo 1 >a", "First"))
    send(reins, "echo 2 >a; git commit -qa --amend -m Better")
    reins("pr", "job")
    assert log(github) == ["Better"]


@long
def test_each_round_appends_only_its_new_commits(reins, github):
    reins.agent["publish"] = {"append": True}
    github.git("config", "receive.denyNonFastForwards", "true")
    script = commit("echo 1 >a", "First") + commit("echo 2 >a", "Second") + "echo n >n"
    reins.run(bash(script), task=TASK)
    send(reins, commit("echo 2 >b", "Third"))
    assert log(github) == ["First", "Second", TASK, "Third"]
    github.commit(github.branch_of(), {"theirs": b"t\n"})
    send(reins, commit("echo 3 >b", "Fourth") + commit("echo 3 >a", "Fifth"))
    assert log(github)[5:] == ["Fourth", "Fifth"]

    def push_meanwhile(_):
        github.commit(github.branch_of(), {"theirs": b"u\n"})
        return bash(commit("echo 4 >b", "Sixth"))

    reins.model.script = [push_meanwhile]
    reins("send", "job", "Go on.")
    warnings = reins("show", "job", "--json").json["warnings"]
    assert any(text.startswith(JOINED + "somebody pushed") for text in warnings)
    changed = {"a": b"3\n", "b": b"4\n", "n": b"n\n", "theirs": b"u\n"}
    assert tip_files(github) == FILES | changed
    send(reins, commit("echo 5 >b", "Seventh"))
    assert log(github)[-1] == "Seventh"


@long
def test_each_repository_gets_its_own_commits(reins, github):
    other = github.import_repository(reins.project, "lib")
    repos = {"app": {"repo": github.url}, "deps/lib": {"repo": other.url}}
    reins.config["projects"] = {"both": {"repos": repos}}
    reins.agent["publish"] = {}
    script = commit("cd app; echo 1 >a", "In app") + commit("cd ../deps/lib; rm b", "In lib")
    reins.model.script = [bash(script + "echo 2 >a")]
    reins("run", TASK, "--project", "both", "--id", "job")
    assert log(github) == ["In app"]
    assert other.git("log", "--format=%s", "main..reins/job").splitlines() == [TASK, "In lib"]


@long
def test_a_repositorys_rules_cover_a_subfolder_that_has_its_name(reins, github):
    github.commit("main", {".gitattributes": "*.cfg filter=git-crypt\n"})
    reins.config["projects"] = {"one": {"repos": {"app": {"repo": github.url}}}}
    reins.agent["publish"] = {}
    script = commit(f"cd app; mkdir app; echo {WORDS} >app/x.cfg", "Try")
    reins.model.script = [bash(script + commit("rm -r app; echo 1 >a", "Undo"))]
    reins("run", TASK, "--project", "one", "--id", "job")
    [warning] = reins("show", "job", "--json").json["warnings"]
    assert "app/x.cfg" in warning and log(github) == [TASK]


@long
@pytest.mark.parametrize("commits", [False, True])
def test_a_subagents_commits_come_as_files_with_a_warning(reins, github, commits):
    reins.agent["tools"] = ["bash", "task"]
    own = bash(commit("echo 1 >a", "Own")), call("task", prompt="Help")
    helper = [bash(commit("echo 2 >b", "Theirs") if commits else "echo 2 >b; git add b")]
    reins.model.script = lambda r: by_turn(*(own if r.texts[0] == TASK else helper))(r)
    reins("run", TASK, "-C", reins.project, "--id", "job")
    assert reins("show", "job", "--json").json["warnings"] == []
    warnings = reins("pr", "job", "--json").json["warnings"]
    assert warnings == [ONLY_FILES + "the commits that a subagent made"] * commits
    assert log(github) == ["Own", TASK] and tip_files(github)["b"] == b"2\n"


@long
def test_the_commits_of_a_lost_sandbox_come_as_files_with_a_warning(reins, github):
    reins.config["vms"] = {"box": {"driver": "local", "state_s": 0}}
    reins.agent["vm"] = "box"

    def lose(_):
        kill_box(*reins.boxes())
        return bash("true")

    steps = bash(commit("echo 1 >a", "Early")), lose, bash("git log --format=%s; echo 2 >b")
    assert "Early" not in reins.run(*steps, task=TASK)[-1]
    warnings = reins("pr", "job", "--json").json["warnings"]
    assert warnings == [ONLY_FILES + "any commits in a sandbox that was lost"]
    assert log(github) == [TASK] and tip_files(github)["a"] == b"1\n"


@long
def test_a_project_in_a_subfolder_commits_there(reins, github):
    reins.model.script = [bash(commit("echo 1 >c", "Inside"))]
    reins("run", TASK, "-C", reins.project / "sub", "--id", "job")
    reins("pr", "job")
    assert log(github) == ["Inside"] and tip_files(github)["sub/c"] == b"1\n"


PATHS = ["a", "b", "sub", "sub/c", "sub/d/e", "é x", ":colon", "new\nline", 'q"uote']


def random_edit(rng):
    path = rng.choice(PATHS)
    name, parts = shlex.quote(f"./{path}"), path.split("/")
    folders = ["/".join(parts[:n]) for n in range(1, len(parts))]
    clear = "".join(f"[ -d {f} -a ! -L {f} ] || {{ rm -f {f}; mkdir {f}; }}; " for f in folders)
    make = rng.choice(
        [
            "true",
            f"echo {rng.randrange(3)} >{name}",
            f"printf ':\\0\\377{rng.randrange(99)}\\r\\n' >{name}",
            f"touch {name}; chmod +x {name}",
            f"ln -s locked {name}",
        ]
    )
    return f"{clear}rm -rf {name}; {make}"


@pytest.mark.parametrize("seed", seeds(1, 15))
def test_every_commit_has_the_tree_and_message_that_git_gives_it(reins, github, seed):
    rng, script = random.Random(seed), ""
    for number in range(rng.randrange(1, 7)):
        edits = "; ".join(random_edit(rng) for _ in range(rng.randrange(1, 4)))
        script += commit(edits, f"Step {number}\n\nWhy: ü {rng.random()}")
        if number and rng.random() < 0.2:
            script += rng.choice(["git reset -q HEAD~; ", "git commit -q --amend -m Amended; "])
    script += commit("echo end >end", "Last") + (random_edit(rng) if seed % 2 else "true")
    reference = github.checkout("main")
    git(reference, "config", "user.name", "x")
    git(reference, "config", "user.email", "x@example.invalid")
    rest = f"; git add -A; git commit -qm '{TASK}' || true"
    subprocess.run(["bash", "-c", script + rest], cwd=reference, check=True, capture_output=True)
    assert publish(reins, script) == []
    expected = git(reference, "log", "--format=%T %B", "--reverse", f"{github.first}..")
    trailers = ("Reins-Job: ", "Co-authored-by: ")
    ours = [line for line in log(github, "%T %B") if line and not line.startswith(trailers)]
    assert ours == [line for line in expected.splitlines() if line]
    github.git("fsck", "--strict")
