"""A project's `repos`: several repositories in one workspace, compared with clones made by git."""

import json
import subprocess

import pytest

from tests.support.files import GIT_ENV, commit_all, files_of, git, put_files
from tests.support.git_host import LFS_ATTRIBUTES, GitHost
from tests.support.model import bash, call

SKILL = "---\nname: release\ndescription: How the library is released.\n---\nTag it.\n"
DESCRIBE = """for folder in app libs/core; do (cd $folder
    git status --short --branch; git log --format='%H %s'; git tag; git remote -v
    git rev-parse --abbrev-ref origin/HEAD '@{upstream}'; git ls-files --stage
    git check-ignore out.log out.tmp; git fsck --no-dangling 2>&1); done; true"""


@pytest.fixture
def host(reins):
    serving = GitHost(reins.folder / "host")
    serving.create("app", {"a": "app\n", ".gitignore": "*.log\n", "AGENTS.md": "Use tabs.\n"})
    core = {"c": "one\n", ".gitignore": "*.tmp\n", "CLAUDE.md": "Use spaces.\n"}
    serving.create("core", core | {".claude/skills/release/SKILL.md": SKILL})
    folder = serving.folder / "core"
    git(folder, "tag", "v1")
    git(folder, "checkout", "-q", "-b", "next/two")
    commit_all(put_files(folder, {"c": "two\n"}), "Second")
    git(folder, "checkout", "-q", "main")
    repos = {
        "app": {"repo": serving.url("app")},
        "libs/core": {"repo": serving.url("core"), "ref": "next/two"},
    }
    reins.config["projects"] = {"both": {"repos": repos}}
    reins.server_project = "both"
    yield serving
    serving.close()


def clone_both(reins, host):
    git(reins.project, "clone", "-q", host.url("app"), "app")
    git(reins.project, "clone", "-q", "-b", "next/two", host.url("core"), "libs/core")
    return reins.project


def head(folder, ref="HEAD"):
    return git(folder, "rev-parse", ref)


def run_in(folder, script):
    options = {"cwd": folder, "env": GIT_ENV, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.check_output(["bash", "-c", script], **options)


def test_each_folder_is_like_a_clone(reins, transport, host):
    [seen] = reins.run(bash(DESCRIBE))
    assert seen == run_in(clone_both(reins, host), DESCRIBE)
    [base] = [event["data"] for event in reins.events() if event["type"] == "base"]
    app, core = head(host.folder / "app"), head(host.folder / "core", "next/two")
    assert base["repos"] == {
        "app": {"url": host.url("app"), "branch": "main", "commit": app},
        "libs/core": {
            "url": host.url("core"),
            "ref": "next/two",
            "branch": "next/two",
            "commit": core,
        },
    }
    assert reins.result["repos"] == base["repos"] and reins.result["warnings"] == []
    assert f"{core} libs/core" in reins("show", "job").out
    prompt = json.dumps(reins.model.requests[0].body)
    for text in ["Use tabs.", "Use spaces.", "How the library is", "libs/core: branch next/two"]:
        assert text in prompt


def test_one_overlay_one_check_and_apply(reins, transport, host):
    reins.config["projects"]["both"]["check"] = "cmp app/a libs/core/c"
    change = "echo same | tee app/a libs/core/c; touch {app,libs/core}/out.{log,tmp}"
    reins.run(bash(f"{change}; git -C app commit -qam Change"))
    changed = ["app/a", "app/out.tmp", "libs/core/c", "libs/core/out.log"]
    assert reins.result["changed"] == changed and reins.result["check"]["passed"]
    assert "for the folder app" in reins("pr", "job", code=2).err  # its host is no forge
    top = clone_both(reins, host)
    before = files_of(top)
    assert 'no folder "app"' in reins("apply", "job", "-C", top / "app", code=2).err
    assert 'no folder "app"' in reins("apply", "job", code=2).err
    zip = reins.out / "overlay.zip"
    assert 'no folder "app"' in reins("overlay", "apply", zip, cwd=top / "app", code=2).err
    assert files_of(top) == before
    assert "libs/core/c" not in reins("diff", "job", ".", cwd=top / "app").out
    git(top, "apply", "--check", input=reins("diff", "job").stdout)
    reins("apply", "job", cwd=top / "libs/core")
    assert git(top / "app", "status", "--short") == "M a\n?? out.tmp"
    assert git(top / "libs/core", "status", "--short") == "M c\n?? out.log"


@pytest.mark.long
def test_a_branch_in_each_checkout(reins, transport, host):
    reins.run(bash("echo new >app/a; rm libs/core/c; touch notes"))
    put_files(reins.home, {".gitconfig": "[user]\nname = Ann\nemail = ann@example.invalid\n"})
    top = clone_both(reins, host)
    app, core = top / "app", top / "libs/core"
    bases = [head(app), head(core)]
    commit_all(put_files(app, {"later": ""}))
    apply = ["apply", "job", "-C", top, "--branch", "fix"]
    assert "notes is in none of the job's repositories" in reins(*apply, code=2).err
    git(core, "branch", "fix")
    assert "exists already" in reins(*apply, "app", "libs", code=2).err
    assert git(app, "branch", "--list", "fix") == ""
    git(core, "branch", "-D", "fix")
    made = reins(*apply, "app", "libs", "--json").json["repos"]
    assert [made[name]["commit"] for name in made] == [head(app, "fix"), head(core, "fix")]
    assert [head(app, "fix^"), head(core, "fix^")] == bases
    changes = [git(folder, "show", "--format=", "--name-status", "fix") for folder in (app, core)]
    assert changes == ["M\ta", "D\tc"]
    assert git(app, "status", "--short") == git(core, "status", "--short") == ""


@pytest.mark.long
def test_work_left_in_git_is_saved(reins, host):
    script = """cd app; echo stashed >a; git stash -q; cd ../libs/core; git switch -qc side
        echo side >c; git commit -qam Side; git switch -q next/two; rm -rf ../../.git"""
    reins.run(bash(script), "Done.", "Done.", code=1)
    told = json.dumps(reins.model.requests[-1].body)
    assert "of the repository app" in told and "branch side of the repository libs/core" in told
    top = clone_both(reins, host)
    for name in reins.result["saved"]:
        git(top, "apply", reins.out / name)
    assert [(top / name).read_text() for name in ("app/a", "libs/core/c")] == [
        "stashed\n",
        "side\n",
    ]


@pytest.mark.long
def test_fetched_and_pushed_commits_are_not_lost_work(reins, host):
    reins.config["vms"] = {"local": {"driver": "local", "network": [host.base.split("//")[1]]}}
    git(host.folder / "app", "config", "http.receivepack", "true")
    reins.config["projects"]["both"]["repos"]["libs/core"]["ref"] = "main"
    script = """set -e; git -C libs/core fetch -q; git -C libs/core branch -q two origin/next/two
        cd app; git switch -qc fix; echo fixed >a; git commit -qam Fix; git push -q origin fix
        git switch -q main"""
    assert "exit" not in reins.run(bash(script))[0]
    assert git(host.folder / "app", "show", "fix:a") == "fixed"
    assert "saved" not in reins.result and len(reins.model.requests) == 2


@pytest.mark.long
def test_follow_ups_forks_and_subagents(reins, host):
    reins.agent["tools"] = ["bash", "task"]
    look = bash(
        "cat app/a libs/core/c; git -C app status -s; git -C libs/core branch --show-current"
    )
    reins.run(bash("echo new >app/a; echo x >libs/core/c; git -C libs/core stash -q"), "1", "2")
    commit_all(put_files(host.folder / "app", {"a": "moved on\n"}))
    expected = "new\ntwo\n M a\nnext/two\n"
    for command in [("send", "job", "Look."), ("fork", "job", "Look.")]:
        reins.model.script = [look, "Done.", "Done."]
        reins(*command)
        assert expected in reins.model.requests[-1].results
    reins.model.script = [call("task", prompt="Edit."), bash("echo sub >libs/core/c"), "Ok.", look]
    reins("send", "job", "Delegate.")
    assert "new\nsub\n M a\nnext/two\n" in reins.model.requests[-1].results


@pytest.mark.long
def test_submodules_lfs_hide_and_a_local_repository(reins, host):
    inner = host.create("inner", {"i": "inner\n"})
    files = {"big.dat": "content\n", "secret/s": "hidden\n", **LFS_ATTRIBUTES}
    host.create("outer", files, submodules=[("vendor", "../inner", inner)])
    repos = {"one": {"repo": host.url("outer")}, "two": {"repo": host.url("outer")}}
    repos["local"] = {"repo": str(host.folder / "core"), "ref": "v1"}
    reins.config["projects"]["both"] = {"repos": repos, "hide": ["/two/secret"]}
    script = """cat {one,two}/{big.dat,vendor/i} local/c; ls -d */secret
        for f in one two local; do git -C $f status -s; done; git -C local remote"""
    assert reins.run(bash(script)) == ["content\ninner\ncontent\ninner\none\none/secret\n"]
    [warning] = reins.result["warnings"]
    assert "history of two is not in the sandbox" in warning
    assert reins.result["repos"]["local"] == {"ref": "v1", "commit": head(host.folder / "core")}


@pytest.mark.long
def test_credentials_in_a_url_are_kept_nowhere(reins, transport, host):
    host.token = "token-41c7e9d2"
    for entry in reins.config["projects"]["both"]["repos"].values():
        entry["repo"] = entry["repo"].replace("//", f"//user:{host.token}@")
    [seen] = reins.run(bash("cat app/.git/config"))
    assert host.url("app") in seen
    kept = [*files_of(reins.state).values(), *files_of(reins.out).values(), seen.encode()]
    assert not any(host.token.encode() in text for text in kept if isinstance(text, bytes))


@pytest.mark.long
def test_locks_of_a_killed_fetch_do_not_block_the_next(reins, host):
    reins.run("Done.", id="first")
    for clone in (reins.state / "clones").iterdir():
        put_files(clone, {"refs/heads/main.lock": ""})
    commit_all(put_files(host.folder / "app", {"a": "newer\n"}))
    assert reins.run(bash("cat app/a")) == ["newer\n"]


def test_bad_projects(reins, host):
    project = reins.config["projects"]["both"]
    reins.run(flags=["--ref", "main"], code=2)
    assert "takes no ref" in reins.done.err
    project["repos"]["app"]["ref"] = "missing"
    reins.run(code=2)
    assert "for the folder app: the repository has no ref missing" in reins.done.err
    entry = {"repo": host.url("app")}
    for settings, problem in [
        ({"repos": {"a": entry, "a/b": entry}}, "overlap"),
        ({"repos": {"../a": entry}}, 'the folder "../a"'),
        ({"repos": {"a/.git": entry}}, "lies in .git"),
        ({"repos": {}}, "1 to 50"),
        ({"repos": {"a": entry}, "ref": "main"}, 'has no "ref"'),
        ({"repos": {"a": entry}, "repo": "a/b"}, "Give one of them"),
    ]:
        reins.config["projects"]["both"] = settings
        reins.run(code=2)
        assert problem in reins.done.err
