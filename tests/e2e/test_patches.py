"""What a job's overlay and patch hold."""

import json
import os
import zipfile

import pytest

from tests.support.files import Link, Program, commit_all, files_of, git, put_files
from tests.support.model import bash, call, edit, read, write


@pytest.mark.smoke
def test_binary_files_and_files_too_large(reins):
    reins.files({"a.txt": "a\n"})
    reins.run(
        edit("a.txt", "a", "A"), bash(r"printf '\x89PNG\x00\x01' > logo.png; truncate -s 300M huge")
    )
    assert reins.final_files() == {"a.txt": b"A\n", "logo.png": b"\x89PNG\0\1"}
    assert b"GIT binary patch" in reins.patch and b"index " + b"0" * 40 in reins.patch
    assert reins.result["left_out"] == ["huge"] and b"huge" not in reins.patch


def test_the_patch_is_bytes_and_owes_nothing_to_git_on_the_vm(reins):
    reins.files({"d.bat": "a\r\nb\r\n", "z.txt": "a\n\n"})
    reins.run(edit("d.bat", "a", "A"), edit("z.txt", "a", "A"), bash("touch .git/index.lock"))
    assert reins.final_files() == {"d.bat": b"A\r\nb\r\n", "z.txt": b"A\n\n"}


def test_setup_and_build_products_stay_out(reins):
    reins.files({".gitignore": "out/\n", "deps.txt": "a\n", "m.py": "x = 1\n"})
    setup = "echo pin >> deps.txt; mkdir build; echo x > build/old"
    results = reins.run(
        edit("m.py", "1", "2"),
        bash("mkdir out; echo o > out/m.o; python3 -m py_compile m.py; cat deps.txt build/old"),
        flags=["--setup", setup],
    )
    assert results[1].startswith("a\npin\nx\n[Ignored") and results[1].endswith(": out/m.o]")
    assert reins.result["changed"] == ["m.py"]
    assert reins.result["left_out"] == ["__pycache__/", "out/"]


def test_later_changes_to_what_setup_changed_cross_by_merge(reins):
    reins.files({"deps.txt": "a\nb\nc\nd\ne\n"})
    results = reins.run(
        bash("true"),
        edit("deps.txt", "a", "A"),
        bash("sed -i s/c/C/ deps.txt; cat deps.txt"),
        flags=["--setup", "echo pin >> deps.txt"],
    )
    assert results[2] == "A\nb\nC\nd\ne\npin\n"
    assert reins.final_files() == {"deps.txt": b"A\nb\nC\nd\ne\n"}


def test_a_failed_setup_fails_the_job_with_its_output(reins):
    reins.run(bash("true"), flags=["--setup", "echo no such package; exit 9"], code=1)
    assert "status 9" in reins.result["reason"] and "no such package\nFix" in reins.result["reason"]
    reins.config["vms"] = {"slow": {"setup": "sleep 1000", "setup_s": 0.2}}
    reins.run(bash("true"), code=1, id="slow")
    assert "setup_s" in reins.result["reason"] and reins.boxes() == []


def test_commits_and_stashes_on_the_vm_change_nothing(reins):
    reins.files({"a.txt": "a\n", "b.txt": "b\n"})
    commit_all(reins.project)
    results = reins.run(
        edit("a.txt", "a", "A"),
        bash("git checkout -qb fix && git commit -qam wip"),
        edit("b.txt", "b", "B"),
        bash("git stash -q && git stash pop -q && git status -s"),
    )
    assert results[3] == " M b.txt\n" and reins.result["warnings"] == []
    assert reins.final_files() == {"a.txt": b"A\n", "b.txt": b"B\n"}


def test_empty_files_and_modes(reins):
    reins.files({"old.keep": "", "t.sh": "true\n"})
    reins.run(bash("mkdir pkg; : > pkg/__init__.py; rm old.keep; chmod +x t.sh"))
    assert reins.patch.count(b"diff --git") == 3 and b"@@" not in reins.patch
    assert reins.final_files() == {"pkg/__init__.py": b"", "t.sh": Program(b"true\n")}


def test_odd_names_and_changes_of_kind(reins):
    reins.files({"file": "f\n", "folder/x": "x\n", "link": Link("file"), "plain": "p\n"})
    reins.run(
        bash("rm -r file folder link plain; mkdir file; echo 1 > file/in; echo 2 > folder"),
        bash(r"""echo 3 > link; ln -s /absent plain; echo 4 | tee 'a b' $'n\nl' $'\xff' '"q\'"""),
    )
    odd = dict.fromkeys(["a b", "n\nl", os.fsdecode(b"\xff"), '"q\\'], b"4\n")
    plain = {"file/in": b"1\n", "folder": b"2\n", "link": b"3\n", "plain": Link("/absent")}
    assert reins.final_files() == {**odd, **plain}
    manifest = json.loads(zipfile.ZipFile(reins.out / "overlay.zip").read(".reins/overlay.json"))
    assert manifest["format"] == 1 and manifest["changes"][-1]["path_hex"] == "ff"


def test_submodules_and_nested_repositories(reins):
    library = put_files(reins.folder / "lib", {"u.c": "1\n"})
    commit_all(library)
    commit_all(reins.project)
    git(
        reins.project, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/lib"
    )
    commit_all(reins.project)
    reins.run(edit("vendor/lib/u.c", "1", "2"), bash("git init -q demo; echo hi > demo/x"))
    assert reins.result["changed"] == ["demo/x", "vendor/lib/u.c"]
    assert "submodule" in reins.result["warnings"][0]
    git(reins.project, "apply", reins.out / "changes.patch")
    assert (reins.project / "vendor/lib/u.c").read_text() == "2\n"


def test_lfs_files(reins):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"
    reins.files({".gitattributes": "*.dat filter=lfs -text\n", "t.dat": pointer})
    commit_all(reins.project)
    reins.files({"t.dat": "real\n"})
    assert reins.run(bash("cat t.dat"), write("other", "1"))[0] == "real\n"
    assert reins.result["changed"] == ["other"] and reins.result["warnings"] == []
    reins.run(write("t.dat", "changed\n"), id="changed")
    assert "cannot stand alone" in reins.result["warnings"][0]
    assert zipfile.ZipFile(reins.out / "overlay.zip").read("t.dat") == b"changed\n"
    reins.run("Done.", flags=["--repo", reins.project], id="cloned")
    assert "LFS pointer" in reins.result["warnings"][0]


def test_neither_git_settings_nor_the_time_zone_change_a_byte(reins):
    reins.files({"src/a.txt": "a\n"})
    commit_all(reins.project)
    reins.run(edit("src/a.txt", "a", "A"))
    before = reins.patch, (reins.out / "overlay.zip").read_bytes()
    for setting in ["diff.noprefix true", "color.ui always", "diff.external /bin/echo"]:
        git(reins.project, "config", *setting.split())
    reins.env["TZ"] = "XXX-13:45"
    reins.run(bash("echo A > src/a.txt"), id="second")
    assert (reins.patch, (reins.out / "overlay.zip").read_bytes()) == before


def test_the_projects_own_reins_folder_is_left_out_and_listed(reins):
    reins.run(write(".reins/overlay.json", "{}"), write("a", "1"))
    assert reins.result["left_out"] == [".reins/overlay.json"]
    assert reins.final_files() == {"a": b"1"}


def test_hide_keeps_files_from_every_tool_and_from_history(reins):
    reins.agent["hide"] = [".env", "AGENTS.md"]
    reins.files({".env": "hidden-55", "d/.env": "hidden-55", "AGENTS.md": "hidden-55", "a": "1"})
    commit_all(reins.project)
    commit_all(reins.project)
    results = reins.run(
        [read(".env"), call("grep", pattern="hidden"), call("glob", pattern="**")],
        bash(
            "ls -A . d 2>/dev/null | xargs; git log --all -p | grep -c hidden; "
            "git log --oneline | wc -l"
        ),
        write(".env", "x"),
    )
    assert b"hidden-55" not in reins.model.requests[-1].raw
    assert results[1:4] == ["No matches.\n", "a\n", ".: .git a\n0\n1\n"]
    assert "Refused" in results[4] and reins.result["changed"] == []


def test_protect_refuses_changes_whichever_tool_made_them(reins):
    reins.agent["protect"] = [".github/**"]
    reins.files({".github/ci.yml": "on\n", "via": Link(".github/ci.yml")})
    results = reins.run(
        edit("via", "on", "off"),
        bash("echo off > .github/ci.yml; echo n > .github/new; echo 1 > allowed"),
        bash("cat .github/*"),
        bash("rm -r .github; echo file > .github"),
        bash("cat .github/*"),
    )
    assert all("Refused" in results[i] and ".github/ci.yml" in results[i] for i in (0, 1, 3))
    assert results[2] == results[4] == "on\n"
    assert reins.result["changed"] == ["allowed"]


def test_the_base_is_the_folder_as_it_is_on_disk(reins):
    reins.files({"kept": "1\n", "forced.log": "f\n"})
    commit = commit_all(reins.project)
    reins.files({"kept": "2\n", "new": "n\n", ".gitignore": "*.log\n", "junk.log": "j\n"})
    results = reins.run(bash("ls; cat kept; git status -s; echo more >> forced.log"))
    assert results[0] == "forced.log\nkept\nnew\n2\n"
    assert reins.result["base_commit"] == commit and reins.result["changed"] == ["forced.log"]
    reins.files({"kept": "3\n"})
    assert reins.run(read("kept"), id="second") == ["     1\t3\n"]


def test_git_on_the_vm_has_the_history_up_to_the_base_and_nothing_of_the_users(reins):
    reins.files({"a": "1\n"})
    first = commit_all(reins.project, "first")
    git(reins.project, "tag", "-a", "v1", "-m", "one")
    reins.files({"a": "the answer\n"})
    later = commit_all(reins.project, "later")
    git(reins.project, "tag", "v2")
    git(reins.project, "config", "remote.origin.url", "https://user:pw@example.invalid/r")
    put_files(reins.project, {".git/hooks/pre-commit": Program(b"exit 1")})
    look = f"git log --all --format=%s; git describe; git cat-file -e {later}; "
    look += "git fsck; ls .git/hooks; git remote"
    result = reins.run(bash(look), flags=["--repo", reins.project, "--ref", first])[0]
    assert result == "first\nv1\nls: cannot access '.git/hooks': No such file or directory\n"
    assert reins.result["base_commit"] == first


def test_a_shallow_clone_and_a_folder_inside_a_repository(reins):
    origin = put_files(reins.folder / "origin", {"sub/a": "1\n", "outside": "o\n"})
    commit_all(origin)
    commit_all(origin, "second")
    git(reins.project, "clone", "-q", "--depth", "1", f"file://{origin}", ".")
    look = bash("git log --format=%s; git ls-files")
    assert reins.run(look) == ["second\noutside\nsub/a\n"]
    reins.project /= "sub"
    assert reins.run(look, id="inside") == ["The project as the job found it\na\n"]


def test_a_repository_is_fetched_as_it_is_now(reins):
    reins.files({"a": "1\n", "AGENTS.md": "From the commit."})
    commit_all(reins.project)
    repo = ["--repo", f"file://{reins.project}"]
    assert reins.run(read("a"), flags=repo) == ["     1\t1\n"]
    assert "From the commit." in reins.model.requests[0].system
    reins.files({"a": "2\n"})
    git(reins.project, "update-ref", "refs/pull/7/head", commit_all(reins.project))
    reins.files({"a": "uncommitted\n"})
    assert reins.run(read("a"), flags=repo, id="newer") == ["     1\t2\n"]
    assert reins.run(read("a"), flags=[*repo, "--ref", "refs/pull/7/head"], id="pull") == [
        "     1\t2\n"
    ]
    assert len(list((reins.state / "clones").iterdir())) == 1
    asked = len(reins.model.requests)
    reins.run(flags=[*repo, "--ref", "absent"], code=2, id="mistyped")
    assert "no ref absent" in reins.done.json["error"]["message"]
    reins.run(flags=["--repo", reins.folder / "absent"], code=2, id="mistyped")
    assert "cannot fetch" in reins.done.err and len(reins.model.requests) == asked
    assert "mistyped" not in reins("ls").out
    reins.run("Done.", flags=repo, id="mistyped")


def test_the_check_proves_the_overlay_and_not_the_vm(reins):
    reins.files({".gitignore": "ignored\n"})
    reins.run(
        bash("touch ignored"),
        "Done, I think.",
        bash("touch kept"),
        "Done now.",
        flags=["--check", "ls kept || ls ignored"],
    )
    assert "cannot access 'ignored'" in reins.model.requests[2].texts[-1]
    assert reins.result["answer"] == "Done now." and reins.boxes() == []


def test_a_check_that_keeps_failing(reins):
    reins.agent.update(check="touch by-check; sleep 1000", check_s=0.1)
    reins.run(write("a", "1"), code=4)
    assert reins.result["status"] == "check_failed" and reins.result["changed"] == ["a"]
    assert (
        len(reins.model.requests[-1].texts) == 4
        and "timed out" in reins.model.requests[-1].texts[1]
    )


def test_for_the_check_setup_runs_after_the_overlay(reins):
    reins.files({"lock": "good\n"})
    flags = ["--setup", "grep good lock || { echo bad lockfile; exit 1; }", "--check", "true"]
    reins.run(write("lock", "broken\n"), "Done.", write("lock", "good too\n"), flags=flags)
    assert "bad lockfile" in reins.model.requests[2].texts[-1]


def test_run_apply(reins):
    reins.files({"a": "1\n"})
    reins.run(write("a", "2\n"), flags=["--apply"])
    assert files_of(reins.project) == {"a": b"2\n"}

    def move_the_project_on(_):
        reins.files({"a": "theirs\n"})
        return "Done."

    reins.run(write("a", "3\n"), move_the_project_on, flags=["--apply"], id="clash", code=6)
    reins.agent["limits"] = {"turns": 1}
    reins.run(write("b", "half"), flags=["--apply"], id="unfinished", code=3)
    assert files_of(reins.project) == {"a": b"theirs\n"}
