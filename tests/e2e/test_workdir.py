"""A VM whose image holds the project already."""

import json

import pytest

from tests.support.files import commit_all, git, put_files
from tests.support.model import bash, by_turn, edit, read

CREATE = """cp -a image "$REINS_VM"
echo bwrap --dev-bind / / --bind "$PWD/$REINS_VM" "$PWD/testbed" --unshare-pid --proc /proc \
    --die-with-parent bash"""


@pytest.fixture
def image(reins):
    folder = put_files(reins.folder / "image", {})
    (reins.folder / "testbed").mkdir()
    reins.config["vms"] = {
        "swe": {
            "driver": "command",
            "create": ["sh", "-c", f"cd {reins.folder}; {CREATE}"],
            "destroy": ["sh", "-c", f'rm -rf {reins.folder}/"${{REINS_VM:?}}"'],
            "root": str(reins.folder / "root"),
            "workdir": str(reins.folder / "testbed"),
        }
    }
    return folder


def fill(image):
    files = {"a.c": "old\n", "kept.o": "tracked\n", ".env": "secret\n", "AGENTS.md": "Be brief."}
    commit_all(put_files(image, files))
    commit_all(put_files(image, {".gitignore": "*.o\n"}))
    put_files(image, {"built.o": "built\n"})


@pytest.mark.smoke
def test_the_files_of_the_image_are_the_base_and_nothing_is_cloned(reins, image):
    fill(image)
    reins.agent["check"] = "grep new a.c && test -e built.o"
    reins.model.script = by_turn(
        edit(f"{reins.folder}/testbed/a.c", "old", "new"),
        bash("cat a.c built.o; echo more >> kept.o; git log --oneline | wc -l; git status -s"),
    )
    line = {"instance_id": "one", "problem_statement": "Mend.", "repo": "/no/such/repository"}
    (reins.folder / "jobs").write_text(json.dumps(line))
    reins("batch", "jobs", "--out", "out")
    last = reins.model.requests[-1]
    assert last.last == ["new\nbuilt\n2\n M a.c\n M kept.o\n"] and "Be brief." in last.system
    result = json.loads((reins.out / "one/result.json").read_text())
    assert result["changed"] == ["a.c", "kept.o"]
    assert result["base_commit"] == git(image, "rev-parse", "HEAD").strip()
    git(image, "apply", reins.out / "one/changes.patch")


def test_commits_after_the_base_are_taken_out(reins, image):
    fill(image)
    commit_all(put_files(image, {"a.c": "the fix\n"}))
    git(image, "tag", "v2")
    fix = git(image, "rev-parse", "HEAD").strip()
    git(image, "reset", "--hard", "HEAD~")
    (seen,) = reins.run(bash(f"git log --all --reflog --oneline | wc -l; git cat-file -t {fix}"))
    assert seen.startswith("2\nfatal")


def test_hidden_files_leave_the_workdir_and_its_history(reins, image):
    fill(image)
    reins.agent["hide"] = [".env"]
    results = reins.run(
        read(".env"), bash("ls -A; git log -p --all | grep -c secret; git status -s")
    )
    assert results[0].startswith("Error")
    assert results[1].split() == [
        ".git",
        ".gitignore",
        "AGENTS.md",
        "a.c",
        "built.o",
        "kept.o",
        "0",
    ]


def test_an_empty_workdir_gets_the_project(reins, image):
    reins.files({"mine": "1\n"})
    assert reins.run(bash("cat $PWD/mine; pwd")) == [f"1\n{reins.folder}/testbed\n"]


@pytest.mark.long
def test_check_tries_the_workdir_and_each_projects_image(reins, image):
    vm = reins.config["vms"]["swe"]
    vm.update(image="good", workdir="/no/such/folder")
    assert 'FAIL  vm swe: its "workdir" does not exist' in reins("check", code=1).out
    vm["workdir"] = str(reins.folder / "testbed")
    vm["create"][-1] = '[ "$REINS_IMAGE" = good ] || exit 1; ' + vm["create"][-1]
    reins.config["projects"] = {"app": {"path": str(reins.project), "image": "typo"}}
    said = reins("check", code=1).out
    assert "ok    vm swe: " in said and "FAIL  vm swe (the image of app)" in said
