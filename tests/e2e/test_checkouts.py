"""A clean checkout is clean in the sandbox, in each form that git has."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.files import Program, commit_all, files_of, git, put_files
from tests.support.model import bash, call, edit, read, write

UNDO = bash("git checkout -q -- .; git clean -qfd; git status -s")
CLEAN = "(no output)"


@pytest.mark.smoke
def test_undoing_keeps_the_users_uncommitted_work(reins):
    reins.files({"edited": "1\n", "staged": "1\n", "removed": "1\n"})
    commit_all(reins.project, "first")
    reins.files({"edited": "2\n", "staged": "2\n", "untracked": "2\n"})
    git(reins.project, "add", "staged")
    (reins.project / "removed").unlink()
    before = files_of(reins.project, with_git=True)
    results = reins.run(
        bash("git status -s; git log --format=%s; git diff --name-status HEAD~"),
        bash("echo 3 | tee edited staged untracked removed > new"),
        UNDO,
        flags=["--apply"],
    )
    assert results[0] == (
        "The user's uncommitted work\nfirst\nM\tedited\nD\tremoved\nM\tstaged\nA\tuntracked\n"
    )
    assert reins.result["changed"] == [] and files_of(reins.project, with_git=True) == before
    assert "one commit on top of their HEAD" in reins.model.requests[0].system


def test_a_merge_in_progress(reins):
    reins.files({"a": "1\n"})
    commit_all(reins.project)
    git(reins.project, "checkout", "-qb", "other")
    reins.files({"a": "2\n"})
    commit_all(reins.project)
    git(reins.project, "checkout", "-q", "main")
    reins.files({"a": "3\n"})
    commit_all(reins.project)
    with pytest.raises(AssertionError):
        git(reins.project, "merge", "other")
    assert reins.run(bash("git status -s; grep -c '^<<<<<<<' a")) == ["1\n"]
    assert "a merge is in progress" in reins.result["warnings"][0]


@pytest.mark.parametrize("default", ["main", "master", "release"])
def test_the_branch_keeps_its_name_and_the_default_is_at_the_merge_base(reins, default):
    origin = put_files(reins.folder / "origin", {"a": "1\n"})
    git(origin, "init", "-q", "-b", default)
    fork = commit_all(origin)
    put_files(origin, {"answer": "later\n"})
    later = commit_all(origin)
    git(reins.project, "clone", "-q", origin, ".")
    git(reins.project, "checkout", "-qb", "team/feature", fork)
    reins.files({"b": "1\n"})
    commit_all(reins.project)
    look = f"git branch --show-current; git rev-parse {default} origin/{default}; "
    look += f"git diff --name-only {default}...HEAD; git cat-file -e {later} || echo absent"
    assert reins.run(bash(look)) == [f"team/feature\n{fork}\n{fork}\nb\nabsent\n"]


def test_a_detached_head_and_a_branch_with_no_commit(reins):
    git(reins.project, "init", "-q", "-b", "fresh")
    reins.files({"a": "1\n"})
    look = bash("git status -sb")
    assert reins.run(look) == ["## fresh\n"] and reins.result["base_commit"] is None
    commit_all(reins.project)
    git(reins.project, "checkout", "-q", "--detach")
    assert reins.run(look, id="detached") == ["## HEAD (no branch)\n"]


def test_a_linked_worktree(reins):
    main = put_files(reins.folder / "main", {"a": "1\n"})
    commit_all(main, "first")
    put_files(main, {".git/info/exclude": "*.tmp\n"})
    git(main, "worktree", "add", "-q", "-b", "side", reins.project)
    results = reins.run(bash("touch x.tmp; git status -sb; git log --format=%s"))
    assert results[0].startswith("## side\nfirst\n[Ignored") and reins.result["warnings"] == []


@pytest.mark.parametrize("how", ["autocrlf", "attributes", "global attributes"])
def test_converted_line_endings(reins, how):
    reins.files({"a.txt": "1\n2\n", "b.txt": "1\n"})
    if how == "attributes":
        reins.files({".gitattributes": "*.txt text eol=crlf\n"})
    commit_all(reins.project)
    if how == "autocrlf":
        put_files(reins.home, {".gitconfig": "[core]\nautocrlf\n"})
    if how == "global attributes":
        put_files(reins.home, {".config/git/attributes": "*.txt text eol=crlf\n"})
    reins.files({"a.txt": "1\r\n2\r\n", "b.txt": "1\r\n"})
    results = reins.run(
        bash("git status -s; git log --oneline | wc -l"),
        edit("a.txt", "1", "one"),
        bash("git diff --numstat; rm b.txt"),
        UNDO,
    )
    assert results[0] == "1\n" and results[2] == "1\t1\ta.txt\n" and reins.result["changed"] == []


def test_undoing_keeps_line_endings_that_git_would_not_write(reins):
    reins.files({".gitattributes": "* text=auto\n*.sh eol=crlf\n", "windows.txt": "1\r\n"})
    commit_all(reins.project)
    reins.files({"untracked.sh": "true\n"})
    reins.run(bash("echo 2 | tee -a windows.txt untracked.sh"), UNDO)
    assert reins.result["changed"] == []


def test_a_file_that_is_not_in_its_declared_encoding(reins):
    reins.files({".gitattributes": "*.t working-tree-encoding=UTF-16\n"})
    commit_all(reins.project)
    reins.files({"a.t": "no byte order mark\n"})
    assert reins.run(bash("git status -s")) == [CLEAN]
    assert "working-tree-encoding" in reins.result["warnings"][0]


def test_a_branch_below_the_default_branchs_name(reins):
    commit = commit_all(reins.project)
    git(reins.project, "branch", "-m", "main/fix")
    git(reins.project, "update-ref", "refs/remotes/origin/main", commit)
    assert reins.run(bash("git branch -a")) == ["* main/fix\n  remotes/origin/main\n"]


def test_a_file_system_without_the_executable_bit(reins):
    reins.files({"a": "1\n"})
    commit_all(reins.project)
    git(reins.project, "config", "core.fileMode", "false")
    reins.files({"a": Program(b"1\n")})
    results = reins.run(bash("git log --oneline | wc -l; echo 2 > a"), UNDO)
    assert results == ["1\n", CLEAN] and reins.result["changed"] == []


@pytest.mark.parametrize("has_git_lfs", [True, False])
def test_lfs(reins, has_git_lfs):
    git(reins.project, "init", "-q")
    git(reins.project, "lfs", "install", "--local")
    reins.files({".gitattributes": "*.dat filter=lfs -text\n", "a.dat": "real\n", "b.dat": "b\n"})
    commit_all(reins.project)
    assert git(reins.project, "show", "HEAD:a.dat").startswith("version https")
    if not has_git_lfs:
        tools = "bash sh git mkdir rm cat cp mktemp tr grep wc sed sort tail".split()
        (reins.folder / "few").mkdir()
        for name in tools:
            (reins.folder / "few" / name).symlink_to(shutil.which(name, path="/usr/bin"))
        few = str(reins.folder / "few")
        reins.config["vms"] = {"box": {"mounts": [few], "env": {"PATH": few}}}
    results = reins.run(
        bash("git status -s; git log --oneline | wc -l; command -v git-lfs | wc -l"),
        bash("echo other > a.dat; rm b.dat; git status -s"),
        UNDO,
        bash("git mv b.dat c.dat; git status -s; git reset -q --hard; cat *.dat"),
        flags=["--apply"],
    )
    assert results == [
        f"1\n{int(has_git_lfs)}\n",
        " M a.dat\n D b.dat\n",
        CLEAN,
        "R  b.dat -> c.dat\nreal\nb\n",
    ]
    assert reins.result["changed"] == [] and reins.result["warnings"] == []


@pytest.mark.parametrize("driver", ["lfs", "rot"])
@pytest.mark.parametrize("command", ["git checkout -q HEAD~ -- .", "git show HEAD:a.dat > a.dat"])
def test_a_stored_form_never_replaces_the_users_data(reins, driver, command):
    git(reins.project, "init", "-q")
    git(reins.project, "lfs", "install", "--local")
    for step in ["clean", "smudge"]:
        git(reins.project, "config", f"filter.rot.{step}", "tr a-z n-za-m")
    for version in ["old\n", "real\n"]:
        reins.files({".gitattributes": f"*.dat filter={driver}\n", "a.dat": version})
        commit_all(reins.project)
    reins.run(bash(f"{command}; echo new > b.dat"), flags=["--apply"])
    assert reins.result["changed"] == ["b.dat"] and "version of a.dat" in reins.done.err
    assert (reins.project / "a.dat").read_text() == "real\n"


def test_a_command_can_commit_in_a_repository_of_its_own(reins):
    assert reins.run(bash("git init -q /tmp/r; git -C /tmp/r commit -qm x --allow-empty")) == [
        CLEAN
    ]


def test_an_lfs_file_that_was_never_pulled_is_named(reins):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 5\n"
    reins.files({".gitattributes": "*.dat filter=lfs -text\n", "d/a.dat": pointer})
    commit_all(reins.project)
    assert reins.run(bash("git status -s")) == [CLEAN]
    assert "d/a.dat; `git lfs pull`" in reins.result["warnings"][0]
    assert "d/a.dat" in reins.model.requests[0].system


def test_a_filter_is_emulated_and_never_run(reins):
    git(reins.project, "init", "-q")
    for step in ["clean", "smudge"]:
        git(reins.project, "config", f"filter.rot.{step}", "tr a-z n-za-m")
    reins.files({".gitattributes": "*.enc filter=rot\n", "a b.enc": "plain\n"})
    commit_all(reins.project)
    git(reins.project, "config", "filter.rot.clean", f"touch {reins.folder}/ran # key-77")
    os.utime(reins.project / "a b.enc")
    results = reins.run(
        bash("git status -s; git log --oneline | wc -l; grep -r key-77 .git; echo new > *.enc"),
        bash("git stash -q; cat *.enc; git stash pop -q; cat *.enc"),
        UNDO,
    )
    assert results == ["1\n", "plain\nnew\n", CLEAN] and reins.result["changed"] == []
    assert 'filter "rot"' in reins.result["warnings"][0] and not (reins.folder / "ran").exists()


@pytest.fixture
def with_submodule(reins):
    library = put_files(reins.folder / "lib", {"u.c": "1\n", ".gitignore": "*.o\n"})
    commit_all(library, "in the library")
    reins.files({".gitignore": "*.gen\n"})
    commit_all(reins.project)
    git(reins.project, "-c", "protocol.file.allow=always", "submodule", "add", library, "v/lib")
    commit_all(reins.project)
    return reins


def test_a_submodule_is_a_repository_with_its_own_rules(with_submodule):
    reins = with_submodule
    results = reins.run(
        bash("git status -s; git -C v/lib log --format=%s; git submodule status | cut -c1"),
        bash("cd v/lib; echo 2 > u.c; touch u.o x.gen; git status -s; cd ../..; git status -s"),
        bash("git mv v/lib v/moved && git -C v/moved status -s"),
    )
    assert results[0] == "in the library\n \n"
    assert results[1].startswith(" M u.c\n?? x.gen\n m v/lib\n[Ignored")
    assert results[2].startswith(" M u.c\n?? x.gen\n")
    moved = {name for name in reins.final_files() if name.startswith("v/")}
    assert moved == {"v/moved/.gitignore", "v/moved/u.c", "v/moved/x.gen"}


def test_uncommitted_work_in_a_submodule_is_kept(with_submodule):
    reins = with_submodule
    reins.files({"v/lib/u.c": "mine\n"})
    undo = "git status -s; echo 2 > v/lib/u.c; git submodule -q update --force; cat v/lib/u.c"
    assert reins.run(bash(undo)) == ["mine\n"] and reins.result["changed"] == []


def test_emptying_a_submodule_is_no_change_and_removing_it_is(with_submodule):
    reins = with_submodule
    reins.run(bash("echo 2 > v/lib/u.c"), bash("git submodule deinit -f v/lib"))
    assert reins.result["changed"] == []
    reins.run(bash("git rm v/lib"), id="removed")
    assert reins.result["changed"] == [".gitmodules", "v/lib/.gitignore", "v/lib/u.c"]


def test_a_submodule_that_the_user_replaced_with_a_file(with_submodule):
    reins = with_submodule
    shutil.rmtree(reins.project / "v/lib")
    reins.files({"v/lib": "a file\n"})
    assert reins.run(bash("git status -s; cat v/lib")) == ["a file\n"]


def test_a_submodule_that_is_not_checked_out_is_named(with_submodule):
    reins = with_submodule
    git(reins.project, "submodule", "deinit", "-f", "v/lib")
    assert reins.run(bash("git status -s; git log --oneline | wc -l")) == ["2\n"]
    assert "v/lib is not in the workspace" in reins.result["warnings"][0]
    assert "git submodule update --init" in reins.model.requests[0].system


def test_a_submodule_with_no_git_is_under_the_rules_around_it(with_submodule):
    reins = with_submodule
    (reins.project / "v/lib/.git").unlink()
    put_files(reins.home, {".config/git/ignore": "global\n"})
    reins.files({".git/info/exclude": "/v/lib/local\n", "v/.gitignore": "lib/.env\n"})
    reins.files({f"v/lib/{name}": "" for name in ["global", "local", ".env", "x.gen", "u.o"]})
    assert reins.run(bash("git status -s; ls -A v/lib")) == [".gitignore\nu.c\n"]
    (warning,) = reins.result["warnings"]
    assert "v/lib is a submodule with no .git" in warning


def test_a_submodule_whose_repository_is_gone_is_an_error(with_submodule):
    reins = with_submodule
    shutil.rmtree(reins.project / ".git/modules")
    reins.run("Done.", code=2)
    assert f"{reins.project}/v/lib" in reins.done.err and reins.model.requests == []


@pytest.mark.parametrize("partial", [[], ["--filter=blob:none"]])
def test_a_sparse_checkout(reins, partial):
    origin = put_files(reins.folder / "origin", {"in/a": "1\n", "out/b": "1\n", "top": "1\n"})
    commit_all(origin)
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(reins.project, "clone", "-q", "--sparse", *partial, f"file://{origin}", ".")
    git(reins.project, "sparse-checkout", "set", "--sparse-index", "in")
    reins.files({"in/a": "2\n"})
    results = reins.run(
        bash("git status -s; ls; git diff --name-only HEAD~; echo 3 > top"),
        bash("git reset -q --hard; git sparse-checkout set; ls"),
    )
    assert results == ["in\ntop\nin/a\n", "top\n"] and reins.result["changed"] == []
    if not partial:
        widen = bash("git sparse-checkout add out; ls out")
        assert reins.run(widen, id="wider") == ["b\n"] and reins.result["changed"] == []
        reins.run(widen, bash("git rm out/b"), id="deleted", code=1)
        assert "deletions outside the sparse checkout" in reins.result["warnings"][0]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_another_users_checkout(reins):
    reins.files({".gitignore": "*.log\n", "a": "1\n"})
    commit_all(reins.project, "theirs")
    git(reins.project, "config", "core.fsmonitor", f"touch {reins.folder}/ran")
    subprocess.run(["chown", "-R", "54321", reins.project], check=True)
    assert reins.run(bash("git status -s; git log --format=%s")) == ["theirs\n"]
    assert reins.result["warnings"] == [] and not (reins.folder / "ran").exists()


@pytest.mark.parametrize("damage", ["index", "HEAD", "refs/heads/main", "objects", "config"])
def test_a_corrupt_repository_is_an_error_before_anything_is_spent(reins, damage):
    reins.files({"a": "1\n"})
    commit = commit_all(reins.project)
    name = f"objects/{commit[:2]}/{commit[2:]}" if damage == "objects" else damage
    (reins.project / ".git" / name).unlink()
    reins.files({f".git/{name}": "[garbage"})
    before = files_of(reins.project, with_git=True)
    reins.run("Done.", code=2)
    assert f"repository in {reins.project}" in reins.done.err and "git fsck" in reins.done.err
    assert reins.model.requests == [] and files_of(reins.project, with_git=True) == before
    assert reins("ls", "--json").json["jobs"] == []


def test_missing_history_is_told_to_the_user_and_the_model(reins):
    reins.files({"a": "1\n"})
    first = commit_all(reins.project)
    commit_all(reins.project, "second")
    (reins.project / ".git/objects" / first[:2] / first[2:]).unlink()
    assert reins.run(bash("git log --oneline | wc -l")) == ["1\n"]
    (warning,) = reins.result["warnings"]
    assert "history" in warning and warning in reins.model.requests[-1].texts[-1]


@pytest.mark.parametrize("how", ["both", "only GIT_DIR", "over another"])
def test_a_repository_that_the_environment_names(reins, how):
    reins.files({"a": "1\n", "tracked.log": ""})
    commit_all(reins.project)
    reins.files({".git/info/exclude": ".env\n*.log\n", ".env": "", "new": ""})
    elsewhere = (reins.project / ".git").rename(reins.folder / "elsewhere")
    if how == "over another":
        git(reins.project, "init", "-q")
    reins.env["GIT_DIR"] = str(elsewhere)
    if how != "only GIT_DIR":
        reins.env["GIT_WORK_TREE"] = "."
    reins.model.script = [bash("git status -s; ls -A; echo 2 > a"), "Done."]
    reins("run", "Task", "--apply", "--out", reins.out, cwd=reins.project)
    assert reins.model.requests[-1].results == [".git\na\nnew\ntracked.log\n"]
    assert (reins.project / "a").read_text() == "2\n"
    (warning,) = reins.result["warnings"]
    assert "only GIT_DIR names it" in warning


@pytest.mark.parametrize("whose", ["its own", "another's"])
def test_a_hooks_variables_leave_a_repository_as_it_is(reins, whose):
    reins.files({"a": "1\n"})
    commit_all(reins.project, "mine")
    top = reins.project if whose == "its own" else put_files(reins.folder / "other", {"b": ""})
    if top != reins.project:
        commit_all(top)
    reins.env.update(GIT_DIR=str(top / ".git"), GIT_WORK_TREE=str(top))
    assert reins.run(bash("git log --format=%s")) == ["mine\n"] and reins.result["warnings"] == []


def test_a_name_whose_case_differs_from_the_index(reins):
    reins.files({"Readme": "1\n", "docs/a": "", ".ENV": ""})
    commit_all(reins.project)
    git(reins.project, "config", "core.ignorecase", "true")
    (reins.project / "Readme").rename(reins.project / "README")
    (reins.project / "docs").rename(reins.project / "Docs")
    reins.files({".git/info/exclude": ".env\n", ".env": "another file, and ignored"})
    look = bash("git status -s; find . -name .git -prune -o -type f -print | LC_ALL=C sort")
    assert reins.run(look) == ["./.ENV\n./Docs/a\n./README\n"] and reins.result["changed"] == []


def test_a_rule_above_a_subfolder_ignores_case_too(reins):
    reins.files({"w/a": "", ".gitignore": "/W/made\n"})
    commit_all(reins.project)
    git(reins.project, "config", "core.ignorecase", "true")
    reins.model.script = [bash("touch made new"), "Done."]
    reins("run", "Task", "-C", reins.project / "w", "--out", reins.out)
    assert reins.result["changed"] == ["new"]


def test_names_that_are_not_utf8_are_warned_of(reins):
    reins.files({"a": ""})
    commit_all(reins.project)
    git(reins.project, "checkout", "-qb", os.fsdecode(b"b\xe9"))
    commit_all(put_files(reins.project / os.fsdecode(b"l\xe9"), {"u.c": ""}))
    put_files(reins.project, {".git/info/exclude": b"n\xe9\n", ".git/info/attributes": b"# \xe9\n"})
    reins.run(bash("true"))
    assert [warning.split(" is not UTF-8")[0] for warning in reins.result["warnings"]] == [
        "the path of the repository l\\xe9",
        "the name of the branch b\\xe9",
        "a name in git's exclude rules",
    ]


def test_repositories_in_a_folder_that_is_not_a_repository(reins):
    commit_all(put_files(reins.project / "app", {"a": "1\n"}), "of the app")
    reins.files({"copied/.git": "gitdir: ../absent\n", "copied/c": "1\n"})
    results = reins.run(
        bash("git status -s; git -C app log --format=%s; echo 2 | tee app/a > copied/c")
    )
    assert results == ["of the app\n"] and reins.result["changed"] == ["app/a", "copied/c"]


def test_each_nested_repository_belongs_to_the_innermost_one_around_it(reins):
    for folder in ["a/b/c", "a/b.x", "a/b", "a-b", "a", "ab", "."]:
        commit_all(put_files(reins.project / folder, {"f": "1\n"}))
    reins.files({"a.txt": "", "a0": "", "a/b-1": "", "a/b0/new": ""})
    results = reins.run(*(bash(f"cd /workspace/{at}; git ls-files") for at in [".", "a", "a/b"]))
    assert [result.split() for result in results] == [
        ["a", "a-b", "a.txt", "a0", "ab", "f"],
        ["b", "b-1", "b.x", "b0/new", "f"],
        ["c", "f"],
    ]


@pytest.fixture
def monorepo(reins):
    reins.files(
        {
            "AGENTS.md": "Rule of the top.",
            ".gitignore": "*.local\n",
            "libs/util.h": "shared\n",
            "Makefile": "top\n",
            "apps/tool/AGENTS.md": "Rule of the tool.",
            "apps/tool/main.c": "old\n",
        }
    )
    commit_all(reins.project)
    reins.files({"apps/tool/conf/a.local": "mine\n"})
    return reins


@pytest.mark.quick_server
def test_the_project_is_the_repository_and_the_job_starts_here(monorepo, transport):
    reins = monorepo
    reins.model.script = [
        bash("pwd; cat ../../libs/util.h conf/a.local"),
        edit("main.c", "old", "new"),
        write("Makefile", "own\n"),
        read("apps/tool/main.c"),
        call("grep", pattern="shared|new", path="../.."),
        call("glob", pattern="*.c"),
    ]
    flags = ["--out", reins.out, "--check", "grep new main.c", "--include", "conf/*.local"]
    reins("run", "Fix it.", *flags, cwd=reins.project / "apps/tool")
    results = reins.model.requests[-1].results
    assert results[0] == "/workspace/apps/tool\nshared\nmine\n"
    assert results[3:] == [
        "     1\tnew\n",
        "main.c:1:new\n../../libs/util.h:1:shared\n",
        "main.c\n",
    ]
    assert reins.result["changed"] == ["apps/tool/Makefile", "apps/tool/main.c"]
    assert re.search("(?s)Rule of the top.*Rule of the tool", reins.model.requests[0].system)


def test_a_subfolder_alone_keeps_the_repositorys_instructions(monorepo):
    reins = monorepo
    reins.project /= "apps/tool"
    assert reins.run(bash("ls . ../libs 2>/dev/null || true")) == [".:\nAGENTS.md\nmain.c\n"]
    system = reins.model.requests[0].system
    assert re.search("(?s)Rule of the top.*Rule of the tool", system) and "no git history" in system
    assert "no git history" in reins.result["warnings"][0]


def test_a_home_under_git_is_not_the_project(reins):
    commit_all(put_files(reins.home, {".netrc": "key"}))
    folder = put_files(reins.home / "notes", {"a": "1\n"})
    reins.model.script = [bash("pwd; ls -A")]
    reins("run", "Look.", cwd=folder)
    assert reins.model.requests[-1].results == ["/workspace\n.git\na\n"]
