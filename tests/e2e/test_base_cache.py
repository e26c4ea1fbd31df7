"""A base is built once, and every sandbox gets a private view of it."""

import json
import random
import shutil

import pytest

from tests.support.drivers import add_box, snapshots_of
from tests.support.files import Program, commit_all, git
from tests.support.harness import wait_for
from tests.support.model import bash, by_turn
from tests.support.variants import long_only

# Large enough that a changed base is built on top of the earlier one.
FILES = {f"src/d{n // 10}/f{n}": f"file {n:03}\n" for n in range(200)}
INODE = "stat -c %i src/d0/f1"
LISTING = (
    "find . -path ./.git -prune -o -printf '%y %m %p\\n' | sort | md5sum; cat src/*/* | md5sum; "
    "git status -s; git diff-files; git fsck 2>&1; git rev-parse HEAD^{tree}; "
    "git cat-file --batch-all-objects --batch-check | grep -v ' commit ' | md5sum; "
    "find src -type f -printf '%T@\\n' | sort -u | wc -l"
)


@pytest.fixture(params=["caller", "ssh as a user", *long_only("ordinary user", "ssh")])
def anyone(request, reins):
    reins.files(FILES)
    add_box(request, reins, request.param)
    return reins


@pytest.fixture(params=["local", *long_only("ssh")])
def box(request, reins):
    """The entry of a sandbox that saves no states."""
    entry = add_box(request, reins, request.param)
    entry["state_s"] = 0
    return entry


def layers(reins):
    return [ref.parent for ref in snapshots_of(reins).glob("*/ref")]


@pytest.mark.smoke
def test_a_job_cannot_change_what_later_jobs_get(anyone):
    spoil = (
        "echo x >> src/d0/f1; chmod 700 src/d1/f10; mv src/d2 moved; rm -rf .git src/d3; "
        "for f in /run/reins/{l*,changes,changes/*}; do touch $f/x 2>&- && echo $f; done; "
        "find /run/reins/l* -mindepth 1"
    )
    (before,) = anyone.run(bash(f"{INODE}; {LISTING}"))
    assert anyone.run(bash(spoil), id="spoiler") == ["(no output)"]
    assert anyone.run(bash(f"{INODE}; {LISTING}"), id="later") == [before]


def test_jobs_that_start_together_build_the_base_and_run_setup_once(reins, box):
    reins.files(FILES)
    box["setup"] = "echo $RANDOM$RANDOM > ~/setup"
    reins.model.script = by_turn(bash(f"{INODE}; cat ~/setup"))
    lines = [json.dumps({"id": n, "task": "t", "project": "project"}) + "\n" for n in range(6)]
    (reins.folder / "jobs").write_text("".join(lines))
    reins("batch", "jobs", "--out", "out", "-j", "6")
    seen = [request.last[0] for request in reins.model.requests if request.turn == 1]
    assert len(seen) == 6 and len(set(seen)) == 1 and len(layers(reins)) == 2


def test_a_job_does_not_wait_for_a_setup_that_is_overdue(reins):
    reins.config["vms"] = {
        "box": {"setup": "touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done"}
    }
    reins.model.script = by_turn(bash("true"))
    first = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    (stuck,) = reins.boxes()
    for name, text in reins.query("SELECT name, record FROM vms WHERE job = 'job'"):
        if json.loads(text).get("kind"):
            aged = text.replace('"created":', '"created":1,"was":')
            reins.query(f"UPDATE vms SET record = '{aged}' WHERE name = '{name}'")
    second = reins.start_job(id="second")
    (other,) = wait_for(
        lambda: [b for b in reins.boxes() if b != stuck and (b / "home/begun").exists()], 20
    )
    for box, job in [(other, second), (stuck, first)]:
        (box / "home/go").touch()
        job.finish(0)


@pytest.mark.parametrize("has_history", [True, *long_only(False)])
@pytest.mark.parametrize("copy_on_write", [True, False])
def test_a_base_that_reuses_another_is_as_one_built_from_nothing(
    reins, box, has_history, copy_on_write
):
    reins.files(FILES)
    if has_history:
        commit_all(reins.project)
    box["copy_on_write"] = copy_on_write
    (inode,) = reins.run(bash(INODE))
    shutil.rmtree(reins.project / "src/d3")
    reins.files({"src/d4/f40": "file new\n", "src/new/a": "a\n"})
    if has_history:
        commit_all(reins.project)
    reins.files({"src/d5/f50": "not committed\n"})
    reused = reins.run(bash(INODE), bash(LISTING), id="reused")
    assert len(layers(reins)) == 2 and (reused[0] == inode or not copy_on_write)
    reins("gc")
    assert not layers(reins) and reins.run(bash(LISTING), id="fresh") == reused[1:]


def test_git_notices_files_that_change_without_changing_their_size(reins, box):
    box["copy_on_write"] = False
    for round in range(4):
        reins.files({**FILES, **{f"src/d{n}/f{n}0": f"round {round:02}\n" for n in range(1, 20)}})
        (committed,) = reins.run(bash("git grep -h round HEAD | uniq -c"), id=f"job{round}")
        assert committed.split() == ["19", "round", f"{round:02}"]


def test_a_base_is_not_built_on_one_that_has_a_withheld_file(reins, box):
    reins.files({**FILES, ".env": "KEY=canary\n"})
    reins.run(bash("true"), flags=["--include", ".env"])
    reins.run(bash("true"), id="without")
    assert [(layer / "parent").read_text() for layer in layers(reins)] == ["", ""]


@pytest.mark.parametrize(
    "box, damage",
    [("local", damage) for damage in ["write", "remove", "add", "info", "all", "unlink"]]
    + [("ssh", "write"), ("ssh", "unlink")],
    indirect=["box"],
)
def test_a_damaged_base_is_built_again(reins, box, damage):
    reins.files(FILES)
    before = reins.run(bash(LISTING))
    (layer,) = layers(reins)
    file = layer / "files/workspace/src/d7/f70"
    {
        "write": lambda: file.write_text("file bad\n"),
        "remove": file.unlink,
        "add": file.with_name("extra").touch,
        "info": lambda: (layer / "info").write_bytes(b""),
        "all": lambda: shutil.rmtree(layer),
        "unlink": next(snapshots_of(reins).glob("names/*")).unlink,
    }[damage]()
    assert reins.run(bash(LISTING), id="second") == before
    assert reins.run(bash(INODE), id="third") == reins.run(bash(INODE), id="fourth")
    assert len(layers(reins)) == 1 and layers(reins) != [layer]


def test_the_least_recently_used_go_when_the_cache_is_full(reins, box):
    box["cache_mb"] = 5
    for number in range(5):
        reins.files({"data": random.Random(number).randbytes(1 << 20), "name": str(number)})
        reins.run(bash("true"), id=f"job{number}")
    kept = {(layer / "files/workspace/name").read_text() for layer in layers(reins)}
    assert kept == {"3", "4"}


def test_changes_anywhere_in_a_cached_base_are_found(anyone):
    anyone.files({".gitignore": "f199\n", "a/b/c/d/e": "deep\n", "same/1": "1\n", "same/2": "2\n"})
    commit_all(anyone.project)
    git(anyone.project, "add", "-f", "src/d19/f199")
    anyone.run(
        bash("echo more >> a/b/c/d/e"),
        bash("rm -r src/d1; mv src/d2 src/moved; chmod +x src/d3/f30"),
        bash("mv same/1 same/2; ln src/d4/f40 link; git status -s same > status"),
        bash("echo linked >> link; git rm -q --cached src/d19/f199"),
        bash("rm -r src/d5; mkdir src/d5; echo file 050 > src/d5/f50"),
    )
    expected = {name: text.encode() for name, text in FILES.items()}
    for number in [*range(10, 30), *range(51, 60), 199]:
        moved = expected.pop(f"src/d{number // 10}/f{number}")
        if number // 10 == 2:
            expected[f"src/moved/f{number}"] = moved
    expected["src/d4/f40"] = expected["link"] = b"file 040\nlinked\n"
    expected.update({"a/b/c/d/e": b"deep\nmore\n", "same/2": b"1\n", ".gitignore": b"f199\n"})
    expected["src/d3/f30"] = Program(b"file 030\n")
    assert anyone.final_files() == {**expected, "status": b" D same/1\n M same/2\n"}


@pytest.mark.parametrize("copy_on_write", [True, False])
def test_reins_check_says_how_a_sandbox_gets_its_files(reins, box, copy_on_write):
    box["copy_on_write"] = copy_on_write
    (found,) = [one for one in reins("check", "--json").json["checks"] if one["what"] == "vm"]
    assert ("is a copy-on-write view" if copy_on_write else "is a copy, since") in found["detail"]
