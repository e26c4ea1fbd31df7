"""The overlay holds what `git add -A` in the sandbox would commit."""

import pytest

from tests.support.files import commit_all, git, put_files
from tests.support.model import bash, edit, read, write


@pytest.fixture
def tracked_ignored(reins):
    reins.files({"dist/index.js": "old\n", "fixtures/a.log": "a\n", "fixtures/b.txt": "b\n"})
    commit_all(reins.project)
    reins.files({".gitignore": "dist/\n*.log\n"})
    commit_all(reins.project)
    return reins


@pytest.mark.smoke
def test_a_tracked_file_that_is_rebuilt_is_modified(tracked_ignored):
    reins = tracked_ignored
    reins.run(bash("rm -rf dist"), bash("mkdir dist; echo new | tee dist/index.js > dist/map"))
    assert reins.result["changed"] == ["dist/index.js"] and reins.result["left_out"] == ["dist/map"]
    assert reins.final_files()["dist/index.js"] == b"new\n"


def test_a_restored_file_is_unchanged(tracked_ignored):
    tracked_ignored.run(bash("rm fixtures/a.log"), bash("git checkout -- ."))
    assert tracked_ignored.result["changed"] == []


def test_git_mv_moves_ignored_files_too(tracked_ignored):
    tracked_ignored.run(bash("git mv fixtures data"))
    assert set(tracked_ignored.final_files()) == {
        ".gitignore",
        "dist/index.js",
        "data/a.log",
        "data/b.txt",
    }


def test_the_index_decides_about_ignored_files(tracked_ignored):
    reins = tracked_ignored
    reins.run(
        bash("echo 1 > new.log; echo 2 > other.log"),
        bash("git add -f new.log other.log"),
        bash("git rm -q --cached other.log fixtures/a.log"),
    )
    assert reins.result["changed"] == ["fixtures/a.log", "new.log"]
    assert reins.result["left_out"] == ["fixtures/a.log", "other.log"]
    assert "as a deletion: fixtures/a.log]" in reins.model.requests[-1].results[2]
    assert reins.result["warnings"][0].endswith("if you need them: fixtures/a.log")


def test_without_its_repository_the_sandbox_deletes_no_ignored_file(tracked_ignored):
    tracked_ignored.run(bash("rm -rf .git"), bash("git init -q; git add -A"))
    assert tracked_ignored.result["changed"] == []


BUILD = bash("mkdir target; for n in $(seq 300); do echo $n > target/$n; done")


@pytest.mark.parametrize(
    "ignore",
    [
        bash("echo target/ > .gitignore"),
        write(".gitignore", "target/\n"),
        bash("echo target/ >> .git/info/exclude; touch .gitignore"),
    ],
)
def test_files_leave_the_overlay_when_they_become_ignored(reins, ignore):
    commit_all(reins.project)
    reins.run(BUILD, ignore)
    assert reins.result["changed"] == [".gitignore"] and reins.result["left_out"] == ["target/"]


@pytest.mark.parametrize("then", [[], [bash("true")]])
def test_a_follow_up_can_ignore_the_first_rounds_build(reins, then):
    commit_all(reins.project)
    reins.run(BUILD)
    reins.model.script = [write(".gitignore", "target/\n"), *then]
    reins("send", "job", "Ignore the build.")
    assert reins.result["changed"] == [".gitignore"]


def test_files_come_in_when_they_are_no_longer_ignored(reins):
    reins.files({".gitignore": "lib/\n"})
    reins.run(bash("mkdir lib; echo 1 > lib/a"), bash(": > .gitignore"))
    assert reins.result["changed"] == [".gitignore", "lib/a"] and reins.result["left_out"] == []


def test_an_ignored_file_that_a_tool_wrote_or_git_added_outlives_its_vm(tracked_ignored):
    reins = tracked_ignored
    reins.run(write("dist/by-tool", "1"), bash("echo 1 > forced.log; git add -f forced.log"))
    reins.model.script = [bash("echo more >> forced.log")]
    reins("send", "job", "Again.")
    assert reins.result["changed"] == ["dist/by-tool", "forced.log"]


def test_a_virtual_environment_stays_out(reins):
    commit_all(reins.project)
    results = reins.run(
        bash("python3 -m venv --without-pip venv; echo 1 > a"), bash("git add -A; git status -s")
    )
    assert results == ["(no output)", "A  a\n"] and reins.result["changed"] == ["a"]


def test_a_virtual_environment_does_not_take_source_with_it(reins):
    reins.run(bash("mkdir app; echo 1 > app/main.py"), bash("python3 -m venv --without-pip app"))
    assert reins.result["changed"] == ["app/main.py"]


def test_an_excludes_file_that_a_command_names(reins):
    reins.run(
        bash("touch a.o b"), bash("echo '*.o' > ~/rules; git config core.excludesFile ~/rules")
    )
    assert reins.result["changed"] == ["b"]


def test_rules_above_a_new_folder_hold(reins):
    reins.files({".gitignore": ".env\n/service/secrets/\n*/dist\n/other/a\n"})
    commit_all(reins.project)
    reins.project /= "service"
    reins.files({".env": "key", "secrets/key": "key", "a": "1"})
    results = reins.run(bash("ls -A; mkdir dist; touch dist/out.js b; git status -s"))
    assert results[0].startswith(".git\na\n?? b\n[Ignored") and reins.result["changed"] == ["b"]


def test_a_folder_that_the_repository_ignores_is_still_a_project(reins):
    reins.files({".gitignore": "*\n.env\n"})
    commit_all(reins.project)
    reins.project /= "scratch"
    reins.files({".env": "key", "a": "1"})
    assert reins.run(bash("ls -A; touch b")) == [".git\na\n"] and reins.result["changed"] == ["b"]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
@pytest.mark.parametrize("source", ["xdg", "home", "variable", "environment", "local", "info"])
def test_each_source_of_ignore_rules_holds(reins, source, object_format):
    git(reins.project, "init", "-q", f"--object-format={object_format}")
    reins.files({"a": "1"})
    commit_all(reins.project)
    rules = put_files(reins.folder / "elsewhere", {"rules": "*.secret\r\n"}) / "rules"
    setting = f"[core]\nexcludesFile = {rules}\n"
    if source == "xdg":
        put_files(reins.home, {".config/git/ignore": "\ufeff*.secret\n"})
    elif source == "home":
        put_files(reins.home, {".gitconfig": "[include]\npath = more\n", "more": setting})
    elif source == "variable":
        reins.env["GIT_CONFIG_GLOBAL"] = str(put_files(reins.folder / "g", {"c": setting}) / "c")
    elif source == "environment":
        reins.env.update(
            GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="core.excludesFile", GIT_CONFIG_VALUE_0=rules
        )
    elif source == "local":
        git(reins.project, "config", "core.excludesFile", rules)
    else:
        reins.files({".git/info/exclude": "*.secret"})
    reins.files({"old.secret": "key"})
    results = reins.run(bash("ls; touch new.secret b; git status -s"))
    assert results[0].startswith("a\n?? b\n[Ignored")
    assert reins.result["changed"] == ["b"] and reins.result["warnings"] == []


def test_global_rules_hold_without_a_repository(reins):
    put_files(reins.home, {".gitconfig": "[core]\nexcludesFile = ~/rules\n", "rules": ".env\n"})
    reins.files({".env": "key", "a": "1"})
    assert reins.run(bash("ls -A; mkdir d; touch d/.env d/b"))[0].startswith(".git\na\n")
    assert reins.result["changed"] == ["d/b"]


def test_a_repository_cannot_have_a_private_file_copied_as_rules(reins):
    key = put_files(reins.home, {".ssh/id": "private-77\n"}) / ".ssh/id"
    key.chmod(0o600)
    commit_all(reins.project)
    git(reins.project, "config", "core.excludesFile", key)
    assert reins.run(bash("grep -r private-77 .git | wc -l")) == ["0\n"]
    assert "is private" in reins.result["warnings"][0]


def test_letter_case_is_ignored_where_git_ignores_it(reins):
    reins.files({".gitignore": "*.Log\n"})
    commit_all(reins.project)
    git(reins.project, "config", "core.ignoreCase", "yes")
    reins.run(bash("touch a.LOG b"))
    assert reins.result["changed"] == ["b"]


def test_include_hands_over_ignored_files(reins):
    reins.files({".gitignore": ".env\nlocal/\n", "a": "1"})
    commit_all(reins.project)
    reins.files({".env": "A=1\n", "local/x.json": "{}", "local/big.bin": "0", "local/y.ini": ""})
    reins.agent["include"] = ["*.ini"]
    results = reins.run(
        read(".env"),
        bash("git status -s; git clean -qfdx; find . -name .git -prune -o -type f -print | sort"),
        edit(".env", "1", "2"),
        flags=["--include", ".env", "--include", "local/*.json", "--include", "absent"],
    )
    assert results[1].split() == [
        "./.env",
        "./.gitignore",
        "./a",
        "./local/x.json",
        "./local/y.ini",
    ]
    assert reins.result["changed"] == [".env"]
    assert reins.result["warnings"] == ['no file matches "absent", which was to be included']
    reins.run(flags=["--repo", reins.project, "--include", ".env"], code=2, id="fetched")


def test_a_projects_include_and_packages_hold_for_a_ref_too(reins):
    reins.files({".gitignore": ".env\nnode_modules\n", "a": "committed\n"})
    commit_all(reins.project)
    reins.files({"a": "edited\n", ".env": "A=1\n", "node_modules/m/index.js": "module\n"})
    project = {"path": str(reins.project), "ref": "main", "include": [".env"]}
    reins.config["projects"] = {"app": project}
    reins.model.script = [bash("cat a .env node_modules/m/index.js")]
    reins("run", "Look.", "--project", "app")
    assert reins.model.requests[-1].results == ["committed\nA=1\nmodule\n"]
