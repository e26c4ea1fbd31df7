"""`done` never hides work that is not in the overlay."""

import pytest

from tests.support.files import commit_all, files_of, git, put_files
from tests.support.harness import processes_with, wait_for
from tests.support.model import bash, by_turn, edit, read, write

FIX = "echo fixed > a; echo new > added"
HIDING_PLACES = {
    "stash@{0}": f"{FIX}; git stash -qu",
    "the branch fix": f"git switch -qc fix; {FIX}; git add -A; git commit -qm x; git switch -q -",
    "the detached commit": f"git switch -d; {FIX}; git add -A; git commit -qm x; git switch main",
    "the worktree /tmp/w": f"git worktree add -q /tmp/w; cd /tmp/w; {FIX}",
    "the worktree /workspace/w": f"git worktree add -q w; cd w; {FIX}; git commit -qam x",
    "at HEAD": f"{FIX}; git add -A; git commit -qm x; git restore -s HEAD~ -SW .",
}


@pytest.fixture
def project(reins):
    reins.files({"a": "broken\n", "b": "1\n", ".gitignore": "lib/\nbuild/\n"})
    commit_all(reins.project)
    return reins


def messages(reins):
    return reins.model.requests[-1].texts[1:]


def with_saved(reins, name="saved-1.patch"):
    copy = reins.copy_of_project()
    git(copy, "apply", reins.out / name)
    return files_of(copy)


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_work_that_only_git_holds_is_told_of_once_and_saved(project, place):
    reins = project
    reins.run(bash(HIDING_PLACES[place]), "Done.", "Really done.", code=1)
    (message,) = messages(reins)
    (warning,) = reins.result["warnings"]
    assert place in message and place in warning and "saved-1.patch" in warning
    assert reins.result["status"] == "failed" and reins.result["saved"] == ["saved-1.patch"]
    saved = with_saved(reins)
    assert (saved["a"], saved["added"]) == (b"fixed\n", b"new\n")


@pytest.mark.parametrize(
    ("command", "place"),
    [
        ("echo x > t; echo fixed > a; git add -A; git commit -qm x; git checkout HEAD~ a", "HEAD"),
        ("echo x > t; echo fixed > a; git add a; git restore -s HEAD -W a", "index"),
        ("chmod +x a; git stash -q; echo x > t", "stash"),
        ("yes | head -9 > t; git add t; git commit -qm x; echo y >> t; git stash -q", "stash"),
    ],
)
def test_a_small_part_that_only_git_holds(project, command, place):
    project.run(bash(command))
    (warning,) = project.result["warnings"]
    assert project.result["changed"] == ["t"] and place in warning and "saved-1" in warning


@pytest.mark.smoke
def test_the_model_can_bring_the_work_back(project):
    reins = project
    reins.run(bash(HIDING_PLACES["stash@{0}"]), "Done.", bash("git stash apply -q"), "Done now.")
    assert reins.result["changed"] == ["a", "added"] and reins.result["answer"] == "Done now."
    assert reins.result["warnings"] == [] and "saved" not in reins.result


def test_a_job_with_other_changes_is_done_and_warns(project):
    reins = project
    reins.run(bash(HIDING_PLACES["the branch fix"]), write("b", "2\n"))
    assert reins.result["changed"] == ["b"] and "the branch fix" in reins.done.err
    reins.model.script = [write("b", "1\n")]
    reins("gc")
    reins("send", "job", "Undo that.")
    assert "earlier round" in reins.result["warnings"][0] and with_saved(reins)["a"] == b"fixed\n"


@pytest.mark.parametrize(
    "command",
    [
        f"git switch -qc fix; {FIX}; git add -A; git commit -qm x; git commit -q --amend -m y",
        f"{HIDING_PLACES['the branch fix']}; git merge -q --squash fix",
        f"{HIDING_PLACES['the branch fix']}; git branch -qD fix",
        f"{FIX}; git commit -qam x; git reset -q --hard HEAD~",
        f"git switch -qd; {FIX}; git commit -qam x; git switch -qd @~; git switch -qd -; "
        "echo better > a; git commit -qa --amend -m y",
        f"{FIX}; git add -A; git commit -qm x; rm added",
        f"{FIX}; git stash -q; git stash apply -q; git commit -qam x; echo more >> a",
        "git rm -q --cached a",
        "git worktree add -q --detach /tmp/old; git branch other; git tag v1",
    ],
)
def test_work_that_is_delivered_or_was_dropped_costs_no_turn(project, command):
    project.run(bash(command))
    assert len(project.model.requests) == 2 and project.result["warnings"] == []


def test_ending_on_an_older_branch_would_undo_the_users_work(project):
    reins = project
    git(reins.project, "checkout", "-qb", "feature")
    reins.files({"b": "the user's\n"})
    reins.run(bash("git switch -q main"))
    assert "undone in b" in messages(reins)[0] and "undoes your own work" in reins.done.err
    reins.run(bash("git reset -q HEAD~; echo more >> b"), id="reset")
    assert reins.result["warnings"] == []


def test_a_stash_in_a_submodule_of_a_subfolder(reins):
    library = put_files(reins.folder / "lib", {"u.c": "1\n"})
    commit_all(library)
    commit_all(reins.project)
    git(reins.project, "-c", "protocol.file.allow=always", "submodule", "add", library, "app/lib")
    commit_all(reins.project)
    reins.project /= "app"
    reins.run(bash("cd lib; echo 2 > u.c; git stash -q"), code=1)
    assert "of the submodule lib" in messages(reins)[0]
    git(reins.project, "apply", reins.out / "saved-1.patch")
    assert (reins.project / "lib/u.c").read_text() == "2\n"


def test_the_kept_try_hands_over_what_it_left_in_git(project):
    reins = project
    reins.model.script = by_turn(bash(HIDING_PLACES["stash@{0}"]), write("b", "2\n"))
    reins.run(flags=["--tries", "2", "--check", "grep 2 b"])
    assert "stash@{0}" in reins.result["warnings"][0] and with_saved(reins)["a"] == b"fixed\n"


def test_a_job_that_hits_a_limit_keeps_its_stash(project):
    project.agent["limits"] = {"turns": 1}
    project.run(bash(HIDING_PLACES["stash@{0}"]), code=3)
    assert with_saved(project)["a"] == b"fixed\n"


def test_an_idle_vm_gives_up_its_stash_before_it_is_destroyed(project):
    reins = project
    reins.config["vms"] = {"box": {"destroy_s": 0.2}}
    once_gone = lambda _: wait_for(lambda: not reins.boxes()) and "Done."  # noqa: E731
    reins.run(bash(HIDING_PLACES["stash@{0}"]), once_gone, code=1)
    assert with_saved(reins)["a"] == b"fixed\n"


def test_each_dropped_path_is_named_once(project):
    reins = project
    reins.model.script = [
        bash("mkdir -p src/lib; echo 'x = 1' > src/lib/util.py; echo import > src/main.py"),
        bash("echo 'y = 1' > src/lib/more.py; python3 -m py_compile src/main.py"),
        bash("mkdir build; touch build/{1..50}; truncate -s 300M a"),
        bash("touch build/51; echo 'x = 2' > src/lib/util.py"),
    ]
    done = reins("run", "Do it.", "-C", reins.project, "--out", reins.out)
    first, second, third, fourth = reins.model.requests[-1].results
    assert first.endswith(": src/lib/util.py]") and second.endswith(": src/lib/more.py]")
    assert ": build/]" in third and "256 MiB, so the change is not delivered: a]" in third
    assert fourth == "(no output)" and messages(reins) == []
    assert reins.result["changed"] == ["src/main.py"]
    assert with_saved(reins)["src/lib/util.py"] == b"x = 2\n"
    assert "a, build/, src/lib/" in done.out and "saved-1.patch" in done.out


WRITERS = [
    "(echo half; touch ~/began; exec sleep 1000) > a &",
    "(while :; do echo line >> a; touch ~/began; sleep 0.2; done) &>/dev/null &",
]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_that_is_still_being_written_does_not_replace_the_users(project, writer):
    reins = project
    began = lambda _: wait_for(lambda: reins.box_has("began")) and "Done."  # noqa: E731
    reins.run(write("b", "2\n"), bash(writer), began, flags=["--apply"])
    (message,) = messages(reins)
    assert "still writing" in message and "still writing a at the end" in reins.done.err
    assert reins.result["changed"] == ["b"] and (reins.project / "a").read_text() == "broken\n"
    assert with_saved(reins)["a"] != b"broken\n"


def test_a_writer_that_the_model_waits_for_is_delivered(project):
    reins = project
    writer = "mkfifo ~/go; (echo half; touch ~/began; cat ~/go) > a & echo $! > ~/pid"
    began = lambda _: wait_for(lambda: reins.box_has("began")) and "Done."  # noqa: E731
    finish = bash("echo whole > ~/go; tail --pid=$(cat ~/pid) -s 0.01 -f /dev/null")
    reins.run(bash(writer), began, finish)
    assert reins.final_files()["a"] == b"half\nwhole\n" and reins.result["warnings"] == []


@pytest.mark.parametrize(("command", "code"), [("echo 2 > b", 0), (HIDING_PLACES["stash@{0}"], 1)])
def test_a_failed_last_scan_is_named(project, sshd, command, code):
    reins = project
    reins.config["vms"]["host"].update(retry_s=0, orphan_s=1)

    def lose_the_vm(_):
        sshd.refusing = True
        sshd.cut()
        wait_for(lambda: not processes_with(str(sshd.root)))
        return "Done."

    reins.run(bash(command), lose_the_vm, code=code)
    assert "the last scan of the VM failed" in reins.done.err


LINES = "one\ntwo\nthree\nfour\nfive\n"


def by_hand(reins, command, then):
    def step(_):
        reins("ssh", "job", "--", command)
        return then

    return step


@pytest.mark.parametrize(
    "change", [edit("f", "five", "FIVE"), write("f", LINES.replace("five", "FIVE"))]
)
def test_a_persons_edit_is_merged_with_the_models(reins, change):
    reins.files({"f": LINES})
    reins.run(read("f"), by_hand(reins, "sed -i s/one/ONE/ f", change), bash("cat f"))
    assert reins.final_files() == {"f": b"ONE\ntwo\nthree\nfour\nFIVE\n"}
    assert reins.model.requests[-1].results[2] == "ONE\ntwo\nthree\nfour\nFIVE\n"


def test_a_stale_write_is_refused_until_the_model_has_read(reins):
    reins.files({"f": LINES})
    mine = write("f", LINES.replace("one", "model"))
    results = reins.run(
        read("f"), by_hand(reins, "sed -i s/one/ONE/ f", mine), read("f"), write("f", "new\n")
    )
    assert "nothing was written" in results[1] and "ONE" in results[2]
    assert reins.final_files() == {"f": b"new\n"}


@pytest.mark.parametrize("line", ["one", "five"])
def test_a_person_saves_before_the_models_edit_has_reached_the_vm(reins, line):
    reins.files({"f": LINES})
    sessions = []

    def open_a_shell(_):
        script = f"cp f ~/old; touch ~/in; until [ -e ~/go ]; do sleep 0.01; done; sed s/{line}/X/"
        sessions.append(reins.start("ssh", "job", "--", f"{script} ~/old > f"))
        wait_for(lambda: reins.box_has("in"))
        return edit("f", "five", "FIVE")

    def let_them_save(_):
        reins.touch_in_box("go")
        sessions[0].finish(0)
        return bash("cat f")

    results = reins.run(bash("true"), open_a_shell, let_them_save)
    merged = "X\ntwo\nthree\nfour\nFIVE\n" if line == "one" else "one\ntwo\nthree\nfour\nX\n"
    assert results[2] == merged and reins.final_files() == {"f": merged.encode()}
    assert any("was refused" in text for text in messages(reins)) == (line == "five")


@pytest.mark.long
@pytest.mark.parametrize("stage", ["files", "repository"])
def test_a_disk_that_fills_with_the_base_parks_the_job(reins, stage):
    size = 30 << 20 if stage == "files" else 9 << 20
    with open("/dev/urandom", "rb") as source:
        reins.files({"data": source.read(size)})
    reins.config["vms"] = {"box": {"disk_mb": 16, "copy_on_write": False}}
    reins.run(bash("git status -s; git fsck; wc -c < data"), code=5)
    assert "disk_mb" in reins.result["reason"] and reins.boxes() == []
    reins.config["vms"]["box"]["disk_mb"] = 128
    reins("resume", "job")
    assert reins.model.requests[-1].results == [f"{size}\n"]


def test_a_saved_patch_has_the_content_of_lfs_files(reins):
    git(reins.project, "init", "-q")
    git(reins.project, "lfs", "install", "--local")
    reins.files({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "\0a\n", "d/b.bin": "b\n"})
    commit_all(reins.project)
    reins.run(bash("echo y | tee -a a.bin d/b.bin c.bin; git stash -qu"), code=1)
    git(reins.project, "apply", reins.out / "saved-1.patch")
    files = files_of(reins.project)
    assert (files["a.bin"], files["d/b.bin"], files["c.bin"]) == (b"\0a\ny\n", b"b\ny\n", b"y\n")


def test_an_edit_back_to_an_older_version_of_a_stripped_file_is_delivered(reins):
    git(reins.project, "init", "-q")
    git(reins.project, "config", "filter.strip.clean", "sed /^OUT/d")
    for version in ["good\n", "good\nbad\n"]:
        reins.files({".gitattributes": "*.nb filter=strip\n", "a.nb": version})
        commit_all(reins.project)
    reins.run(bash("sed -i /bad/d a.nb"))
    assert reins.result["changed"] == ["a.nb"]


def test_a_change_that_a_narrower_sparse_checkout_hides_is_delivered(reins):
    reins.files({"a/1": "1\n", "b/2": "2\n"})
    commit_all(reins.project)
    reins.run(bash("echo y >> b/2; git commit -qam x; git sparse-checkout set a"))
    assert (reins.result["changed"], reins.result["warnings"]) == (["b/2"], [])


def test_a_follow_up_is_told_first_that_its_commits_are_gone(project):
    project.config["vms"] = {"box": {"state_s": 0}}
    project.run(bash(f"{FIX}; git add -A; git commit -qm x"))
    project.model.script = lambda _: "Done."
    project("send", "job", "More.")
    assert "not your commits" in "".join(messages(project))
