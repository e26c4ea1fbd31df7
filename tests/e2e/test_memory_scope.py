"""An agent's notes, and what `recall` finds, stay within the project that they came from."""

import json
import shutil

import pytest

from tests.support.files import commit_all, git, put_files
from tests.support.git_host import GitHost
from tests.support.model import bash, call, edit, read, write

NOTE = "/memories/me/walrus.md"
LOOK = [read(NOTE), call("grep", pattern=".", path="/memories"), bash("grep -r . /memories")]


def run(reins, *flags, steps):
    """Returns all that the model was sent."""
    reins.model.script = list(steps)
    reins("run", "Go.", *flags)
    return json.dumps(reins.model.requests[-1].body)


def knows(reins, *flags):
    sent = run(reins, *flags, steps=[call("grep", pattern=".", path="/memories")])
    assert ("walrus" in sent) == ("tusks" in sent)
    return "tusks" in sent


def repository(folder):
    commit_all(put_files(folder, {"a": "a", "sub/b": "b"}))
    return folder


@pytest.mark.parametrize("folder", ["me", "team"])
@pytest.mark.groups("team")
def test_neither_a_name_nor_a_text_reaches_another_project(reins, transport, folder):
    check_that_nothing_reaches_another_project(reins, folder)


def test_the_same_holds_for_what_a_job_writes_for_all(reins):
    """On a server, a job can only propose changes to /memories/all."""
    check_that_nothing_reaches_another_project(reins, "all")


def check_that_nothing_reaches_another_project(reins, folder):
    reins("memory", "put", "/memories/team/rules.md", input=b"Be brief.\n")
    reins.run(write(f"/memories/{folder}/walrus.md", "tusks\n"))
    other = put_files(reins.folder / "other", {"a": "a"})
    near_miss = read(f"/memories/{folder}/walru.md")
    sent = run(reins, "-C", other, steps=[near_miss, *LOOK[1:]])
    assert "walrus" not in sent and "tusks" not in sent and "Be brief." in sent
    assert knows(reins, "-C", reins.project)


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
def test_worktrees_subfolders_and_refs_are_one_project(reins):
    top, twin = repository(reins.folder / "top"), reins.folder / "twin"
    git(top, "worktree", "add", "-q", reins.folder / "tree")
    shutil.copytree(top, twin)
    run(reins, "-C", top / "sub", steps=[write(NOTE, "tusks\n")])
    for flags in [["-C", top], ["-C", reins.folder / "tree"], ["--repo", top]]:
        assert knows(reins, *flags)
    assert not knows(reins, "-C", twin)


@pytest.mark.usefixtures("transport")
def test_a_clone_is_known_by_its_origin_and_not_by_its_place(reins):
    host, place = GitHost(reins.folder / "host"), reins.folder / "work"
    for name in ["one", "two"]:
        host.create(name, {"a": "a"})
    run(reins, "--repo", host.url("one"), steps=[write(NOTE, "tusks\n")])
    for name in ["one", "two"]:
        git(reins.folder, "clone", "-q", host.url(name), place)
        assert knows(reins, "-C", place) == (name == "one")
        shutil.rmtree(place)
    host.close()


def test_a_jobs_change_to_a_persons_file_stays_in_its_project(reins, transport):
    reins("memory", "put", NOTE, input=b"ivory\n")
    reins.run(edit(NOTE, "ivory", "tusks"))
    other = put_files(reins.folder / "other", {"a": "a"})
    sent = run(reins, "-C", other, steps=[read(NOTE), bash(f"rm {NOTE}")])
    assert "ivory" in sent and "tusks" not in sent and knows(reins, "-C", reins.project)
    files = reins("memory", "ls", "--json").json["files"]
    name = f"{reins.project} (uploaded by ann)" if transport else str(reins.project)
    assert [file["project"] for file in files] == [None, name]
    assert reins("memory", "get", NOTE, "--project", "all").out == "ivory\n"
    reins("memory", "get", NOTE, "--project", name.replace("/project", "/other"), code=2)


@pytest.mark.usefixtures("transport")
def test_a_person_corrects_a_note_in_place_or_gives_it_to_all(reins):
    reins.run(write(NOTE, "tsuks\n"))
    other = put_files(reins.folder / "other", {"a": "a"})
    assert "Only its project" in reins("memory", "put", NOTE, input=b"tusks\n").out
    assert knows(reins, "-C", reins.project) and not knows(reins, "-C", other)
    reins("memory", "put", NOTE, "--project", "all", input=b"tusks\n")
    assert knows(reins, "-C", other)


def test_uploads_of_two_folders_share_nothing(reins, server):
    top, other = repository(reins.folder / "a/app"), repository(reins.folder / "b/app")
    reins.env.update(REINS_TOKEN=server.user("ann").token, REINS_SERVER=server.url)
    run(reins, "-C", top / "sub", steps=[write(NOTE, "tusks\n")])
    assert knows(reins, "-C", top) and not knows(reins, "-C", other)
    assert not knows(reins, "--project", "app")


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_batchs_jobs_share_nothing(reins):
    reins.agent["tools"] = ["read", "write", "recall"]
    reins.files({"a": "a"})
    steps = {
        "one": [write(NOTE, "tusks\n"), read(NOTE), "It has tusks, this seal."],
        "two": [read(NOTE), call("recall", query="seal"), "Done."],
    }
    reins.model.script = lambda request: steps[request.texts[0]][request.turn]
    file = reins.folder / "batch.jsonl"
    for id in steps:
        with file.open("a") as lines:
            print(json.dumps({"id": id, "task": id, "project": str(reins.project)}), file=lines)
        reins("batch", file, "--out", reins.out)
        assert ("tusks" in json.dumps(reins.model.requests[-1].body)) == (id == "one")


@pytest.mark.usefixtures("transport")
def test_recall_stays_in_its_project(reins):
    reins.agent["tools"] = ["recall"]
    reins.run("The seal has tusks.")
    other, steps = put_files(reins.folder / "other", {"a": "a"}), [call("recall", query="seal")]
    assert "tusks" not in run(reins, "-C", other, steps=steps)
    assert "tusks" in run(reins, "-C", reins.project, steps=steps)


def test_a_user_in_no_group_only_reads_what_is_everybodys(reins, server):
    ann, bob, path = server.user("ann", "dev"), server.user("bob"), "/memories/all/a"
    ann.ask("PUT", f"/v1/memories/file?path={path}", b"one", 200)
    ann.run(edit(path, "one", "two"))
    for method in ["PUT", "DELETE"]:
        bob.ask(method, f"/v1/memories/file?path={path}", b"mine" * (method == "PUT"), 403)
    bob.post("/v1/memories/restore", {"path": path, "version": 1}, 403)
    bob.post("/v1/memories/erase", {"path": path}, 403)
    bob.post("/v1/proposals/1/accept", status=404)
    assert bob.get("/v1/proposals")["proposals"] == []
    shown, refused = bob.run(read(path), write(path, "mine"))
    assert "one" in shown and "member of a group" in refused
