"""The git history that a sandbox gets, and the warning when it is incomplete."""

import os

import pytest

from tests.support.files import commit_all, git, put_files
from tests.support.git_host import init, link_submodule
from tests.support.model import bash, by_turn

LOG = "git log --format=%s"


@pytest.fixture(params=["folder", "ref"])
def look(reins, request):
    """Runs a new job on the project's files or on its HEAD, and returns the script's output."""

    def run(script):
        reins.model.script = by_turn(bash(script))
        flags = ["--ref", "HEAD"] if request.param == "ref" else []
        return reins.run(flags=flags, id=f"job-{len(reins.started)}")[0]

    return run


def add_commits(folder, *texts):
    return [commit_all(put_files(folder, {"d/a": f"{text}\n"}), text) for text in texts]


def the_warning(reins):
    [warning] = reins.result["warnings"]
    return warning


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_nothing_newer_than_the_commit(reins, look, object_format):
    init(reins.project, f"--object-format={object_format}")
    one, two, newer = add_commits(reins.project, "one", "two", "newer")
    git(reins.project, "tag", "-am", "old", "v1", one)
    git(reins.project, "tag", "-am", "new", "v3", newer)
    git(reins.project, "tag", "-am", "a note", "on-a-blob", f"{one}:d/a")
    git(reins.project, "checkout", "-q", "--detach", two)
    git(reins.project, "gc", "-q")
    types = (
        "git cat-file --batch-all-objects --batch-check='%(objecttype)' | grep -c 'commit\\|tag'"
    )
    assert look(f"{LOG}; git tag; {types}; git fsck") == "two\none\nv1\n3\n"
    assert reins.result["warnings"] == []


def test_a_new_tag_and_a_deeper_clone_are_noticed(reins, look):
    add_commits(origin := reins.folder / "origin", "one", "two")
    git(reins.project, "clone", "-q", "--depth=1", "--no-local", origin, ".")
    assert look(f"{LOG}; git tag") == "two\n"
    git(reins.project, "tag", "v2")
    assert look(f"{LOG}; git tag") == "two\nv2\n"
    git(reins.project, "fetch", "-q", "--unshallow")
    assert look(f"{LOG}; git rev-parse --is-shallow-repository") == "two\none\nfalse\n"


@pytest.mark.parametrize("filter", ["blob:none", "tree:0"])
def test_a_partial_clone(reins, look, filter):
    add_commits(origin := reins.folder / "origin", "one", "two")
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(reins.project, "clone", "-q", f"--filter={filter}", f"file://{origin}", ".")
    reins.agent["hide"] = ["never-committed"]
    for _ in ["packed", "cached"]:
        seen = look(f"{LOG}; git status -s; git show HEAD:d/a; git show HEAD~:d/a 2>&- || echo no")
        assert seen == "two\none\ntwo\nno\n" and "partial clone" in the_warning(reins)
    reins.agent["hide"] = ["d/a"]
    assert "two" not in look(LOG) and '"hide"' in the_warning(reins)


@pytest.mark.parametrize("kind", ["replace", "graft"])
def test_replacements_bring_in_nothing_newer(reins, look, kind):
    _, two = add_commits(reins.project, "one", "two")
    other = git(reins.project, "commit-tree", "-m", "newer", "HEAD^{tree}")
    if kind == "replace":
        git(reins.project, "replace", "--graft", two, other)
    else:
        reins.files({".git/info/grafts": f"{two} {other}\n"})
    assert look(f"{LOG} --all; git fsck") == "two\none\n"
    assert "replace refs and grafts" in the_warning(reins)


def test_a_missing_object_until_it_is_restored(reins, look):
    add_commits(reins.project, "one", "two")
    blob = git(reins.project, "rev-parse", "HEAD~:d/a")
    (reins.project / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert look("git rev-list --count HEAD; git status -s") == "1\n"
    assert "git fsck" in the_warning(reins) and str(reins.project) in the_warning(reins)
    git(reins.project, "hash-object", "-w", "--stdin", input=b"one\n")
    assert look(LOG) == "two\none\n" and reins.result["warnings"] == []


def test_hide_rules_start_at_the_project_and_name_no_file(reins, look):
    library = put_files(reins.project / "vendor/lib", {"old.pem": "key\n"})
    commit_all(library, "with the key")
    (library / "old.pem").unlink()
    link_submodule(init(reins.project), "vendor/lib", "../lib", *add_commits(library, "without"))
    commit_all(reins.project, "top")
    script = f"{LOG}; cd vendor/lib; {LOG}"
    reins.agent["hide"] = ["/old.pem"]
    assert look(script) == "top\nwithout\nwith the key\n"
    reins.agent["hide"] = ["/vendor/lib/old.pem"]
    for _ in ["packed", "cached"]:
        assert "with the key" not in look(script)
        assert "submodule vendor/lib" in the_warning(reins) and "pem" not in the_warning(reins)


@pytest.mark.long
def test_the_cache_holds_a_project_of_many_submodules(reins):
    init(reins.project)
    for number in range(20):
        [commit] = add_commits(reins.project / f"m{number}", f"in {number}")
        link_submodule(reins.project, f"m{number}", f"../m{number}", commit)
    commit_all(reins.project)
    packs = []
    for id in ["first", "second"]:
        reins.model.script = by_turn(bash(f"git status -s; cd m7; {LOG}"))
        assert reins.run(flags=["--ref", "HEAD"], id=id) == ["in 7\n"]
        packs.append({p: p.stat().st_mtime_ns for p in reins.state.glob("history/*/*.pack")})
    assert len(packs[0]) == 21 and packs[0] == packs[1]


def cached_packs(reins):
    return {pack.name: pack.stat().st_size for pack in reins.state.glob("history/*/*.pack")}


def test_a_new_commit_adds_one_small_pack_and_gc_frees_the_cache(reins, look):
    commit_all(put_files(reins.project, {"noise": os.urandom(200_000)}), "one")
    assert look(LOG) == "one\n"
    before = cached_packs(reins)
    add_commits(reins.project, "two")
    assert look(f"{LOG}; git status -s; git fsck") == "two\none\n"
    after = cached_packs(reins)
    [added] = after.keys() - before.keys()
    assert before.items() < after.items() and after[added] < 1000
    git(reins.project, "reset", "-q", "--hard", "HEAD~")
    assert look("git cat-file --batch-all-objects --batch-check | wc -l") == "3\n"
    assert cached_packs(reins) == after
    assert reins("gc", "--json").json["history_bytes"] > 200_000 and not cached_packs(reins)
    assert look(LOG) == "one\n"


@pytest.mark.long
def test_new_commits_in_a_partial_clone(reins, look):
    add_commits(origin := reins.folder / "origin", "one", "two")
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(reins.project, "clone", "-q", "--filter=blob:none", f"file://{origin}", ".")
    for text in ["three", "four", "five"]:
        add_commits(reins.project, text)
        assert look("git status -s; git show HEAD:d/a") == f"{text}\n"
        assert "partial clone" in the_warning(reins)
    git(reins.project, "log", "-p")
    assert look("git show HEAD~4:d/a") == "one\n" and reins.result["warnings"] == []
