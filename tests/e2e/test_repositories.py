"""A base from a repository: refs, conversions, submodules and Git LFS, locally and over HTTP."""

import hashlib
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.files import Link, Program, commit_all, files_of, git, put_files
from tests.support.git_host import LFS_ATTRIBUTES, GitHost, init, link_submodule
from tests.support.model import bash, by_turn

TOKEN, OTHER_TOKEN = "token-5be0a1c4", "token-77d31f09"
FILES = "find . -name .git -prune -o -type f ! -name '.*' -printf '%P\\n' | sort | xargs grep ''"


@pytest.fixture
def host(reins):
    serving = GitHost(reins.folder / "host")
    yield serving
    serving.close()


@pytest.fixture
def other_host(reins):
    serving = GitHost(reins.folder / "other-host", name="localhost")
    yield serving
    serving.close()


def look(reins, script, *flags):
    """Runs a new job, and returns the script's output."""
    reins.job_id = f"job-{len(reins.started)}"
    reins.model.script = by_turn(bash(script))
    return reins.run(flags=flags, id=reins.job_id)[0]


def refused(reins, *flags, code=2):
    reins.run(flags=flags, code=code, id=f"job-{len(reins.started)}")
    return reins.done.err


def repositories(reins):
    [base] = [event["data"] for event in reins.events(reins.job_id) if event["type"] == "base"]
    return base["repositories"]


def warnings(reins):
    return "\n".join(reins.result["warnings"])


def add_commits(folder, *texts):
    return [commit_all(put_files(folder, {"a": f"{text}\n"}), text) for text in texts]


def give_tokens(reins, **by_host):
    reins.config["git"] = {
        host.name: {"token": {"env": variable}} for variable, host in by_host.items()
    }
    reins.env |= {variable: host.token for variable, host in by_host.items()}


def test_refs_of_a_local_repository(reins):
    origin = init(reins.folder / "origin")
    one, two = add_commits(origin, "one", "two")
    git(origin, "branch", "release", one)
    git(reins.project, "clone", "-q", origin, ".")
    add_commits(reins.project, "three")
    git(reins.project, "checkout", "-q", "-b", "feature", two)
    add_commits(reins.project, "four", "five")
    git(reins.project, "tag", "feature", one)
    reins.files({"a": "uncommitted\n"})
    before = files_of(reins.project, with_git=True)
    for ref, text, branch, main in [
        ("HEAD", "five", "feature", two),
        ("feature", "five", "feature", two),
        ("HEAD~2", "two", None, two),
        ("origin/main", "two", None, two),
        ("main", "three", "main", None),
        ("release", "one", "release", one),
        (one[:10], "one", None, one),
    ]:
        assert look(reins, "cat a", "--ref", ref) == f"{text}\n"
        [repository] = repositories(reins)
        refs = main and {"refs/heads/main": main, "refs/remotes/origin/main": main}
        assert (repository.get("branch"), repository.get("refs")) == (branch, refs), ref
    assert "no ref HEAD~9" in refused(reins, "--ref", "HEAD~9")
    assert "no ref ^main" in refused(reins, "--ref", "^main")
    assert files_of(reins.project, with_git=True) == before


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_refs_of_a_remote_repository(reins, host, object_format):
    folder = init(host.folder / "app", f"--object-format={object_format}")
    git(folder, "checkout", "-q", "-b", "trunk")
    one, two = add_commits(folder, "one", "two")
    git(folder, "checkout", "-q", "-b", "feature", one)
    add_commits(folder, "three")
    git(folder, "checkout", "-q", "trunk")
    for flags, text, branch, trunk in [
        ([], "two", "trunk", None),
        (["--ref", "feature"], "three", "feature", one),
        (["--ref", "origin/feature"], "three", None, one),
        (["--ref", "HEAD~1"], "one", None, one),
        (["--ref", two], "two", None, two),
    ]:
        assert look(reins, "cat a", "--repo", host.url("app"), *flags) == f"{text}\n"
        [repository] = repositories(reins)
        assert repository.get("branch") == branch
        assert repository.get("refs", {}).get("refs/heads/trunk") == trunk
        assert repository.get("object_format", "sha1") == object_format
    git(folder, "checkout", "-q", "--detach", one)
    assert look(reins, "cat a", "--repo", host.url("app")) == "one\n"


@pytest.mark.parametrize("form", ["shallow", "worktree", "detached", "shared", "foreign", "bare"])
def test_head_of_every_form_of_clone(reins, form):
    origin = init(reins.folder / "origin")
    add_commits(origin, "one", "two")
    options = {"shallow": ["--depth=1", "--no-local"], "shared": ["--shared"], "bare": ["--bare"]}
    if form == "worktree":
        git(origin, "worktree", "add", "-q", "-b", "linked", reins.project)
        add_commits(origin, "newer")
    else:
        git(reins.project, "clone", "-q", *options.get(form, []), origin, ".")
    if form == "detached":
        git(reins.project, "checkout", "-q", "--detach")
        git(reins.project, "branch", "-q", "-f", "main", "HEAD~")
    if form == "foreign":
        if os.geteuid():
            pytest.skip("only root can give a folder away")
        subprocess.run(["chown", "-R", "54321", reins.project], check=True)
    seen = look(
        reins, "cat a; git log --format=%s; git fsck", "--repo", reins.project, "--ref=HEAD"
    )
    assert seen == ("two\ntwo\n" if form == "shallow" else "two\ntwo\none\n")
    assert not warnings(reins)


@pytest.mark.smoke
def test_a_shallow_clone_by_url_and_beyond_its_depth(reins):
    origin = init(reins.folder / "origin")
    add_commits(origin, "one", "two")
    git(reins.project, "clone", "-q", "--depth=1", "--no-local", origin, ".")
    assert look(reins, "git log --format=%s", "--repo", f"file://{reins.project}") == "two\n"
    assert "--unshallow" in refused(reins, "--ref", "HEAD~1")


@pytest.mark.parametrize("filter", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_only_for_a_commit_that_it_lacks(reins, host, filter):
    host.create("app", {"deep/er/b": "old\n"})
    git(host.folder / "app", "config", "uploadpack.allowFilter", "true")
    commit_all(put_files(host.folder / "app", {"deep/er/b": "new\n"}))
    git(reins.project, "clone", "-q", f"--filter={filter}", host.url("app"), ".")
    before, asked = files_of(reins.project, with_git=True), len(host.paths)
    assert look(reins, FILES, "--ref", "HEAD").endswith("new\n") and len(host.paths) == asked
    host.token = TOKEN
    assert "partial clone" in refused(reins, "--ref", "HEAD~")
    give_tokens(reins, ONE=host)
    seen = look(reins, "cat deep/er/b; git show HEAD:deep/er/b; git status -s", "--ref", "HEAD~")
    assert seen == "old\nold\n" and files_of(reins.project, with_git=True) == before


def test_a_subfolder_at_a_ref(reins):
    first = commit_all(put_files(reins.project, {"outside": "o\n"}))
    reins.files({".gitattributes": "web/*.txt eol=crlf\n", "web/a.txt": "1\n"})
    reins.files({".gitignore": "dist/\n"})
    commit_all(reins.project)
    reins.files({"web/a.txt": "uncommitted\n"})
    reins.project /= "web"
    assert look(reins, "ls -A; cat -A a.txt", "--ref", "HEAD") == ".git\na.txt\n1^M$\n"
    look(reins, "mkdir dist; touch dist/x new", "--ref", "HEAD")
    assert reins.result["changed"] == ["new"]
    assert "source" not in repositories(reins)[0]
    assert "no folder web" in refused(reins, "--ref", first)


def test_files_are_converted_as_in_a_checkout_and_no_filter_runs(reins):
    attributes = "*.bat eol=crlf\n*.c ident\n*.u working-tree-encoding=UTF-16LE\n*.f filter=mine\n"
    files = {"a b.bat": "1\n2\n", "d/é.c": "$Id$\n", "t.u": "é\n".encode("utf-16-le"), "x.f": "f\n"}
    reins.files({".gitattributes": attributes, "plain": "p\n", "l.bat": Link("plain"), **files})
    reins.files({"run.bat": Program(b"r\n"), "empty": ""})
    commit_all(reins.project)
    git(reins.folder, "clone", "-q", reins.project, "clone")
    mark = reins.folder / "ran"
    git(reins.project, "config", "filter.mine.smudge", f"touch {mark}")
    settings = f'[core]\nautocrlf = true\n[filter "mine"]\nsmudge = touch {mark}\n'
    put_files(reins.home, {".gitconfig": settings, ".config/git/attributes": "* eol=crlf\n"})
    script = "export LC_ALL=C; sha256sum *.* d/* plain empty; stat -c %A run.bat l.bat | cut -c1,4"
    expected = subprocess.check_output(
        ["bash", "-c", script], cwd=reins.folder / "clone", text=True
    )
    assert look(reins, f"{script}; git status -s", "--ref", "HEAD") == expected
    assert "x.f (filter mine)" in warnings(reins) and not mark.exists()


def test_a_corrupt_repository(reins):
    add_commits(reins.project, "one")
    blob = git(reins.project, "rev-parse", "HEAD:a")
    (reins.project / ".git/objects" / blob[:2] / blob[2:]).unlink()
    said = refused(reins, "--ref", "HEAD")
    assert str(reins.project) in said and "git fsck" in said


def make_nested(host, other_host):
    """app holds lib by a relative URL and at a commit on no branch; lib holds deep, elsewhere."""
    deep = other_host.create("deep", {**LFS_ATTRIBUTES, "d.dat": "deep data\n"})
    host.create("lib", {"l": "on main\n"}, submodules=[("deep", other_host.url("deep"), deep)])
    git(host.folder / "lib", "checkout", "-q", "--detach")
    lib = commit_all(put_files(host.folder / "lib", {"l": "on no branch\n"}))
    git(host.folder / "lib", "update-ref", "refs/pull/1/head", lib)
    git(host.folder / "lib", "checkout", "-q", "main")
    files = {**LFS_ATTRIBUTES, "a.dat": "app data\n"}
    host.create("app", files, submodules=[("vendor/lib", "../lib", lib)])


NESTED = "a.dat:app data\nvendor/lib/deep/d.dat:deep data\nvendor/lib/l:on no branch\n"


def test_submodules_and_lfs_come_with_each_hosts_own_token(reins, host, other_host):
    make_nested(host, other_host)
    host.token, other_host.token = TOKEN, OTHER_TOKEN
    give_tokens(reins, ONE=host)
    said = refused(reins, "--repo", host.url("app"))
    assert "submodule vendor/lib/deep" in said and '"/vendor/lib/deep"' in said
    give_tokens(reins, ONE=host, TWO=other_host)
    put_files(reins.home, {".gitconfig": "[credential]\nhelper = store\n"})
    assert look(reins, FILES, "--repo", host.url("app")) == NESTED and not warnings(reins)
    assert (host.passwords, other_host.passwords) == ({TOKEN}, {OTHER_TOKEN})
    found = [(item["path"], item.get("filters")) for item in repositories(reins)]
    assert found == [("", ["lfs"]), ("vendor/lib", None), ("vendor/lib/deep", ["lfs"])]
    kept = [*files_of(reins.state).values(), *files_of(reins.home).values()]
    assert not any(b"token-" in content for content in kept if isinstance(content, bytes))
    other_host.paths.clear()
    commit_all(host.folder / "app")
    assert look(reins, FILES, "--repo", host.url("app")) == NESTED
    assert other_host.paths == [] and host.downloads == [b"app data\n"]


def test_git_in_the_sandbox_knows_submodules_lfs_and_branches(reins, host, other_host):
    make_nested(host, other_host)
    git(host.folder / "app", "checkout", "-q", "-b", "feature")
    add_commits(host.folder / "app", "on the branch")
    git(host.folder / "app", "checkout", "-q", "main")
    script = """git status -s; git branch --show-current; git diff --name-only main...HEAD
        echo x >>vendor/lib/l; git status -s; git -C vendor/lib checkout -q -- .
        echo x >>a.dat; rm vendor/lib/deep/d.dat; git checkout -q -- .
        git -C vendor/lib/deep checkout -q -- .; git status -s"""
    seen = look(reins, script, "--repo", host.url("app"), "--ref", "feature")
    assert seen == "feature\na\n m vendor/lib\n" and reins.result["changed"] == []


def test_credentials_in_the_url_reach_relative_submodules_only(reins, host, other_host):
    make_nested(host, other_host)
    host.token = TOKEN
    url = host.url("app").replace("//", f"//u:{TOKEN}@")
    assert look(reins, FILES, "--repo", url) == NESTED and not other_host.passwords
    kept = files_of(reins.state).values()
    assert not any(TOKEN.encode() in content for content in kept if isinstance(content, bytes))


def test_the_log_shows_a_rejected_or_unreadable_token(reins, host):
    host.create("app", {"a": "a\n"})
    host.token = TOKEN
    give_tokens(reins, ONE=host)
    reins.env |= {"ONE": OTHER_TOKEN, "REINS_LOG": "warn"}
    said = refused(reins, "--repo", host.url("app"))
    assert "git fetch failed: cannot fetch" in said and OTHER_TOKEN not in said
    del reins.env["ONE"]
    assert "cannot read the git token for" in refused(reins, "--repo", host.url("app"))


def test_a_token_does_not_follow_a_redirect(reins, host, other_host):
    other_host.create("app", {"a": "moved\n"})
    host.moved["app"], host.token = other_host.url("app"), TOKEN
    give_tokens(reins, ONE=host)
    assert look(reins, "cat a", "--repo", host.url("app")) == "moved\n"
    other_host.token = OTHER_TOKEN
    assert "cannot fetch" in refused(reins, "--repo", host.url("app"))
    assert not other_host.passwords


def test_a_local_repository_needs_no_network(reins, host, other_host):
    make_nested(host, other_host)
    git(reins.project, "clone", "-q", "--recurse-submodules", host.url("app"), ".")
    for folder in [reins.project, reins.project / "vendor/lib/deep"]:
        git(folder, "lfs", "fetch")
    git(reins.project, "worktree", "add", "-q", reins.folder / "linked")
    git(reins.project, "rm", "-q", "vendor/lib")
    commit_all(reins.project)
    asked = len(host.paths + other_host.paths)
    assert look(reins, FILES, "--ref", "HEAD~") == NESTED
    assert look(reins, FILES, "--repo", reins.folder / "linked") == NESTED
    assert len(host.paths + other_host.paths) == asked and not warnings(reins)


@pytest.mark.long
def test_what_a_local_repository_lacks_comes_from_its_origin(reins, host, other_host):
    make_nested(host, other_host)
    git(reins.project, "clone", "-q", host.url("app"), ".")
    before = files_of(reins.project, with_git=True)
    assert look(reins, FILES, "--ref", "HEAD") == NESTED
    assert files_of(reins.project, with_git=True) == before


def test_submodules_that_are_skipped_or_unavailable(reins, host):
    lib = host.create("lib", {"l": "l\n"})
    app = put_files(init(host.folder / "app"), {"a": "a\n"})
    link_submodule(app, "optional", "../lib", lib, update="none")
    link_submodule(app, "unpushed", "../lib", "1" * 40)
    link_submodule(app, "gone", "../absent", lib)
    commit_all(app)
    repo = ["--repo", host.url("app")]
    said = refused(reins, *repo)
    assert "submodule gone" in said and '"hide"' in said
    reins.agent["hide"] = ["/gone"]
    assert "submodule unpushed: its repository has no commit 1111" in refused(reins, *repo)
    reins.agent["hide"] = ["/gone", "unpushed/"]
    assert (
        look(reins, f"{FILES} -H; git status -s; git log --format=%s", *repo) == "a:a\na commit\n"
    )
    [warning] = reins.result["warnings"]
    assert "optional" in warning and "update = none" in warning


@pytest.mark.parametrize("url", ["{folder}", "file://{folder}", "ext::true", "-x:y", "../../../x"])
def test_a_submodule_url_names_no_local_path_and_no_program(reins, host, url):
    private = put_files(reins.folder / "private", {"p": "private\n"})
    commit, url = commit_all(private), url.format(folder=private)
    assert look(reins, "cat p", "--repo", f"file://{private}") == "private\n"  # now it is cached
    host.create("app", {"a": "a\n"}, submodules=[("lib", url, commit)])
    assert "cannot get the submodule lib: it" in refused(reins, "--repo", host.url("app"))
    if str(private) in url:
        put_files(reins.home, {".gitconfig": '[protocol "file"]\nallow = always\n'})
        assert look(reins, "cat lib/p", "--repo", host.url("app")) == "private\n"


def test_a_server_reaches_only_the_projects_host_and_listed_ones(reins, host, other_host, server):
    make_nested(host, other_host)
    reins.config["projects"] = {"app": {"repo": host.url("app")}}
    ann = server.user("ann")
    ann.submit(id="refused")
    assert "localhost" in ann.wait("refused", "failed")["reason"] and not other_host.paths
    reins.config["git"] = {"localhost": {}}
    server.reload()
    assert ann.run(bash(FILES), id="listed") == [NESTED]


def test_missing_lfs_content_is_an_error_and_hidden_content_is_not_fetched(reins, host):
    files = {f"{name}.dat": f"{name}\n" for name in ["kept", "lost", "secret"]}
    host.create("app", LFS_ATTRIBUTES | files)
    host.lfs_object("app", hashlib.sha256(b"lost\n").hexdigest()).unlink()
    reins.agent["hide"] = ["secret.dat"]
    said = refused(reins, "--repo", host.url("app"))
    assert "content of lost.dat:" in said and '"/lost.dat"' in said
    reins.agent["hide"].append("/lost.dat")
    assert look(reins, f"{FILES} -H", "--repo", host.url("app")) == "kept.dat:kept\n"
    assert host.downloads == [b"kept\n"]


def test_lfsconfig(reins, host, other_host):
    files = {**LFS_ATTRIBUTES, "a.dat": "a\n", "big/b.dat": "b\n"}
    other_host.create("store", files)
    settings = "[lfs]\nurl = {}\nfetchexclude = none, big\n"
    local = f"file://{other_host.folder}/store"
    host.create("app", {**files, ".lfsconfig": settings.format(local)})
    assert ".lfsconfig: its URL" in refused(reins, "--repo", host.url("app"))
    endpoint = other_host.url("store/info/lfs")
    commit_all(put_files(host.folder / "app", {".lfsconfig": settings.format(endpoint)}))
    host.token = TOKEN
    give_tokens(reins, ONE=host)
    seen = look(reins, "cat a.dat; head -c7 big/b.dat", "--repo", host.url("app"))
    assert seen == "a\nversion" and "big/b.dat is a Git LFS pointer" in warnings(reins)
    assert (host.downloads, other_host.downloads, other_host.passwords) == ([], [b"a\n"], set())


def test_lfs_from_a_file_url(reins, host):
    host.create("app", {**LFS_ATTRIBUTES, "a.dat": "data\n"})
    assert look(reins, "cat a.dat", "--repo", f"file://{host.folder}/app") == "data\n"


def test_without_git_lfs_only_a_download_fails(reins, host):
    host.create("app", {**LFS_ATTRIBUTES, "a.dat": "data\n"})
    programs = {path.name: Link(str(path)) for path in Path("/usr/bin").iterdir()}
    del programs["git-lfs"]
    reins.env["PATH"] = str(put_files(reins.folder / "bin", programs))
    said = refused(reins, "--repo", host.url("app"))
    assert "a.dat" in said and "Install git-lfs" in said
    assert look(reins, "cat a.dat", "--repo", host.folder / "app") == "data\n"
