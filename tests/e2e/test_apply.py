"""`reins diff` and `reins apply`: the job, the paths and the folder; conflicts; branches."""

import json
import shutil
import subprocess
import zipfile

import pytest

from tests.e2e.test_overlay_commands import pack
from tests.e2e.test_remote import serve
from tests.support.files import GIT_ENV, commit_all, files_of, git, put_files
from tests.support.harness import wait_for
from tests.support.model import SILENCE, Stream, bash

LINES = "".join(f"{n}\n" for n in range(1, 21))


def run_job(reins, command, *flags, id="job", folder=None, **options):
    reins.model.script = lambda request: "Done." if request.turn else bash(command)
    where = [] if "cwd" in options else ["-C", folder or reins.project]
    return reins("run", "Do it.", *where, "--id", id, "--out", reins.out, *flags, **options)


def text(reins, path):
    return (reins.project / path).read_text()


def changed(reins, *words, **options):
    done = reins("diff", "--stat", "--json", *words, **{"cwd": reins.project, **options})
    return [file["path"] for file in done.json["files"]]


@pytest.mark.quick_server
def test_the_newest_job_of_this_project_is_the_default(reins, transport):
    reins.files({"a": "1\n", "sub/b": "1\n"})
    commit_all(reins.project)
    other = put_files(reins.folder / "other", {"c": "1\n"})
    assert "no job of this project" in reins("diff", cwd=reins.project, code=2).err
    run_job(reins, "echo old > a", id="first")
    shown = run_job(reins, "echo new > a", id="second").out
    assert "reins diff second\n" in shown and f"reins apply second -C {reins.project}\n" in shown
    patch = reins.patch
    run_job(reins, "echo 2 > c", id="third", folder=other)
    assert reins("diff", cwd=reins.project / "sub").stdout == patch
    assert reins("diff", "-C", reins.project, "--json").json["patch"] == patch.decode()
    assert "modify a  +1 -1\n1 file changed" in reins("diff", "--stat", cwd=reins.project).out
    assert "Would change 1" in reins("apply", "--check", cwd=reins.project).out
    assert text(reins, "a") == "1\n"
    assert reins("apply", "--json", cwd=reins.project / "sub").json["changed"] == 1
    assert files_of(reins.project) == {"a": b"new\n", "sub/b": b"1\n"}
    reins("apply", "third")
    assert files_of(other) == {"c": b"2\n"}


@pytest.mark.quick_server
def test_a_unique_prefix_names_a_job(reins, transport):
    for id in ["fix", "fix-parser", "fix-printer"]:
        run_job(reins, f"echo {id} > a", id=id)
    assert reins("show", "fix", "--json").json["id"] == "fix"
    assert reins("show", "fix-pa", "--json").json["id"] == "fix-parser"
    assert "+fix-parser\n" in reins("diff", "fix-pa", cwd=reins.project).out
    for command in ["show", "diff", "apply", "rm", "audit"]:
        said = reins(command, "fix-p", cwd=reins.project, code=2).err
        assert "fix-parser" in said and "fix-printer" in said
    assert "fix-parser" in reins("audit", "fix-pa").out
    reins.model.script = ["Done."]
    after = reins("run", "More.", "--after", "fix-pa", "--id", "next").out
    assert "add    a" in after and "+fix-parser\n" in reins("diff", "next").out
    assert "no job" in reins("show", "fix-q", code=2).err


@pytest.mark.quick_server
def test_paths_are_chosen_as_git_chooses_them(reins, transport):
    names = ["top.c", "j", "src/a.c", "src/a.h", "src/deep/b.c", "src2/c.c", "we[i]rd/d"]
    reins.files(dict.fromkeys(names, "1\n"))
    commit_all(reins.project)
    run_job(reins, "for f in $(git ls-files); do echo 2 > $f; done")
    copy = shutil.copytree(reins.project, reins.folder / "copy")
    put_files(copy, dict.fromkeys(names, "2\n"))
    for folder, words in [
        ("", ["src"]),
        ("", ["j"]),
        ("", ["*.c"]),
        ("", ["src/", ":!*.h"]),
        ("src", ["."]),
        ("src", ["*.c", "../top.c"]),
        ("src", [":/src2"]),
        ("src/deep", ["../a.[h]"]),
        ("we[i]rd", ["*"]),
    ]:
        wanted = git(copy / folder, "diff", "--name-only", "--", *words).splitlines()
        assert changed(reins, *words, cwd=reins.project / folder) == wanted
        assert changed(reins, "job", "--", *words, cwd=reins.project / folder) == wanted
    assert changed(reins, reins.project / "top.c") == ["top.c"]
    assert changed(reins, "-C", reins.project, "top.c", cwd=reins.home) == ["top.c"]
    for words in [["nothing"], ["job", "top.c", "nothing"]]:
        for command in ["diff", "apply"]:
            assert "nothing" in reins(command, *words, cwd=reins.project, code=2).err
    assert git(reins.project, "status", "--porcelain") == ""
    reins("apply", "deep", "a.h", cwd=reins.project / "src")
    assert git(reins.project, "diff", "--name-only") == "src/a.h\nsrc/deep/b.c"
    assert reins("apply", "--json", cwd=reins.project).json["changed"] == 5
    assert files_of(reins.project) == files_of(copy)


def monorepo(reins):
    reins.files({"web/src/a": "1\n", "api/a": "1\n", "a": "1\n"})
    commit_all(reins.project)
    run_job(reins, "echo 2 > src/a; echo new > b", folder=reins.project / "web")
    return {**files_of(reins.project), "web/src/a": b"2\n", "web/b": b"new\n"}


@pytest.mark.quick_server
def test_files_go_where_they_came_from(reins, transport):
    wanted, zip = monorepo(reins), reins.out / "overlay.zip"
    assert reins("overlay", "ls", zip).out == "add    b\nmodify src/a\n"
    assert reins("overlay", "ls", zip, "--json").json["prefix"] == "web"
    assert reins("overlay", "diff", zip).stdout == reins.patch == reins("diff", "job").stdout
    clone = reins.folder / "clone"
    git(reins.folder, "clone", "-q", reins.project, clone)
    for top in [reins.project, clone]:
        for folder in ["", "web", "api"]:
            for command in [
                ["apply", "job"],
                ["overlay", "apply", zip],
                ["wait", "job", "--apply"],
            ]:
                reins(*command, cwd=top / folder)
                assert files_of(top) == wanted
                reins("overlay", "apply", zip, "--reverse", cwd=top / folder)
                assert git(top, "status", "--porcelain") == ""
    git(clone / "web", "apply", reins.out / "changes.patch")
    assert files_of(clone) == wanted
    exact = put_files(reins.folder / "exact", {"src/a": "1\n"})
    reins("apply", "job", "-C", exact)
    assert files_of(exact) == {"src/a": b"2\n", "b": b"new\n"}
    assert changed(reins, "src/a", cwd=reins.project / "web") == ["web/src/a"]


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
def test_an_unrelated_repository_does_not_get_the_changes(reins):
    wanted = monorepo(reins)
    clone = reins.folder / "clone"
    git(reins.folder, "clone", "-q", reins.project, clone)
    shutil.rmtree(clone / "web")
    assert reins("diff", "job", cwd=clone).stdout == reins.patch
    assert "clone/web" in reins("apply", "job", cwd=clone, code=2).err
    other = put_files(reins.folder / "other", {"web/src/a": "1\n"})
    commit_all(other)
    reins("apply", "job", cwd=other)
    assert files_of(reins.project) == wanted and git(other, "status", "--porcelain") == ""


def test_merge_and_build_keep_the_prefix(reins):
    wanted = monorepo(reins)
    web = shutil.copy(reins.out / "overlay.zip", reins.folder / "web.zip")
    run_job(reins, "echo 3 > a", id="api", folder=reins.project / "api")
    api = shutil.copy(reins.out / "overlay.zip", reins.folder / "api.zip")
    here = {"cwd": reins.project / "api"}
    assert reins("overlay", "build", web, "--", "cat src/a", **here).out == "2\n"
    assert reins("overlay", "build", web, api, "--", "cat ../web/b a", **here).out == "new\n3\n"
    top = pack(reins, {}, {})
    run_job(reins, "echo 4 > a", id="top", **here)
    assert reins("overlay", "build", top, "--", "ls", **here).out == "a\n"
    newest = reins.out / "overlay.zip"
    assert reins("overlay", "build", newest, "--", "cat a ../a", **here).out == "4\n1\n"
    reins("overlay", "merge", web, api, "-o", "both.zip")
    reins("overlay", "apply", reins.folder / "both.zip", **here)
    assert files_of(reins.project) == {**wanted, "api/a": b"3\n"}


def with_prefix(reins, prefix):
    """The job's zip with another prefix or, for None, as the last release wrote it."""
    path = reins.folder / "other.zip"
    with zipfile.ZipFile(reins.out / "overlay.zip") as old, zipfile.ZipFile(path, "w") as new:
        for info in old.infolist():
            data = old.read(info)
            if info.filename == ".reins/overlay.json":
                manifest = {"format": 1, "changes": json.loads(data)["changes"]}
                data = json.dumps(manifest | ({} if prefix is None else {"prefix": prefix}))
            new.writestr(info, data)
    return path


def test_a_prefix_is_not_trusted_and_a_zip_without_one_applies_here(reins):
    wanted = monorepo(reins)
    (reins.project / "link").symlink_to(reins.home)
    before = files_of(reins.folder, with_git=True)
    for prefix in [
        "..",
        "../home",
        str(reins.home),
        ".git",
        "link",
        "link/.config",
        "no",
        1,
        "a\0",
    ]:
        reins("overlay", "apply", with_prefix(reins, prefix), cwd=reins.project, code=2)
    (reins.folder / "other.zip").unlink()
    assert files_of(reins.folder, with_git=True) == before
    (reins.project / "link").unlink()
    reins("overlay", "apply", with_prefix(reins, None), cwd=reins.project / "web")
    assert files_of(reins.project) == wanted


@pytest.mark.quick_server
def test_a_job_on_a_ref_and_one_from_a_subfolder_belong_to_the_project(reins, transport):
    reins.files({"a": "1\n", "sub/b": "1\n"})
    commit_all(reins.project)
    sub = reins.project / "sub"
    for id, flags, options in [
        ("ref", ["--ref", "main"], {"cwd": sub}),
        ("ref-of-sub", ["--ref", "main"], {"folder": sub}),
        ("from-sub", [], {"cwd": sub}),
        ("of-sub", [], {"folder": sub}),
    ]:
        run_job(reins, f"echo {id} > $(find . -name b)", *flags, id=id, **options)
        for here in [reins.project, sub]:
            reins("apply", cwd=here)
            assert files_of(reins.project) == {"a": b"1\n", "sub/b": f"{id}\n".encode()}
            git(reins.project, "checkout", ".")


@pytest.mark.quick_server
def test_saved_patches_are_beside_the_overlay(reins, transport):
    reins.files({"a": "1\n"})
    commit_all(reins.project)
    run_job(reins, "echo stashed > a; git stash -q; echo 1 > b")
    assert reins.result["saved"] == ["saved-1.patch"]
    git(reins.project, "apply", reins.out / "saved-1.patch")
    assert text(reins, "a") == "stashed\n"
    run_job(reins, "true", id="next")
    assert not (reins.out / "saved-1.patch").exists()


def test_a_server_cannot_choose_the_folder(reins, server):
    for _ in serve(reins, server):
        run_job(reins, "echo 1 > new")
        shutil.rmtree(reins.home / ".cache")
        elsewhere = put_files(reins.folder / "elsewhere", {})
        assert "-C" in reins("send", "job", "More.", "--apply", cwd=elsewhere, code=2).err
        reins("apply", "job", cwd=elsewhere)
        assert files_of(reins.project) == {} and files_of(elsewhere) == {"new": b"1\n"}


@pytest.mark.quick_server
def test_a_conflict_changes_nothing_unless_markers_are_wanted(reins, transport):
    reins.files({"text": LINES, "binary": b"\0a", "gone": "1\n", "edited": "1\n", "fine": "1\n"})
    script = "sed -i 's/^2$/job/; s/^18$/far/' text; printf '\\0b' > binary; rm gone;"
    run_job(reins, script + "echo 2 | tee edited fine both")
    reins.files({"text": LINES.replace("\n2\n", "\nmine\n"), "binary": b"\0c", "gone": "mine\n"})
    reins.files({"both": "mine\n"})
    (reins.project / "edited").unlink()
    mine = files_of(reins.project)
    said = reins("apply", cwd=reins.project, code=6).err
    assert "binary, both, edited, gone, text" in said and "reins apply job --markers" in said
    assert files_of(reins.project) == mine
    checked = reins("apply", "--markers", "--check", "--json", cwd=reins.project).json
    assert checked["marked"] == ["both", "text"] and len(checked["conflicts"]) == 5
    said = reins("apply", "--markers", cwd=reins.project).out
    assert "markers in:\n  both\n  text\n" in said and "in:\n  binary\n  edited\n  gone\n" in said
    conflict = "<<<<<<< yours\nmine\n=======\n%s\n>>>>>>> job\n"
    marked = LINES.replace("\n2\n", "\n" + conflict % "job").replace("\n18\n", "\nfar\n")
    wanted = {**mine, "text": marked.encode(), "both": (conflict % "2").encode(), "fine": b"2\n"}
    assert files_of(reins.project) == wanted
    reins("apply", "--markers", cwd=reins.project)
    assert files_of(reins.project) == wanted
    reins.files({"binary": b"\0a"})
    reins("apply", "binary", cwd=reins.project)
    assert files_of(reins.project) == {**wanted, "binary": b"\0b"}


@pytest.mark.usefixtures("transport")
def test_markers_leave_a_folder_whole_if_it_cannot_be_replaced(reins):
    reins.files({".gitignore": "*.env\n", "a": "1\n", "d/x": "1\n", "d/e/y": "1\n", "gone": "1\n"})
    commit_all(reins.project)
    reins.files({"d/s.env": "mine\n"})
    wanted = {**files_of(reins.project), "a": b"2\n"}
    del wanted["gone"]
    run_job(reins, "rm -r d gone; ln -s a d; echo 2 > a")
    said = reins("apply", "--markers", cwd=reins.project).out
    assert "Changed 2 files" in said and said.endswith("your version stays in:\n  d\n")
    assert files_of(reins.project) == wanted
    (reins.project / "d/s.env").unlink()
    reins("apply", cwd=reins.project)
    assert (reins.project / "d").is_symlink()


@pytest.mark.quick_server
def test_a_running_job_is_not_applied_or_moved_to_a_folder(reins, transport):
    reins.model.script = [bash("echo 1 > a"), Stream([SILENCE])]
    running = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    assert changed(reins) == ["a"]
    for words in [
        ["apply"],
        ["send", "job", "More.", "--apply"],
        ["send", "job", "More.", "-C", "."],
    ]:
        assert "wait job --apply" in reins(*words, cwd=reins.project, code=2).err
    assert reins.query("SELECT type FROM mail") == [] and files_of(reins.project) == {}
    reins("cancel", "job")
    running.finish(130)
    assert "cancelled" in reins("apply", cwd=reins.project).err and text(reins, "a") == "1\n"


@pytest.mark.usefixtures("transport")
def test_the_summary_names_what_was_left_out(reins):
    reins.files({".gitignore": "lib/\n__pycache__/\n"})
    commit_all(reins.project)
    shown = run_job(reins, "mkdir -p src/lib __pycache__; touch a src/lib/u.py __pycache__/a.pyc")
    assert "Left out of the overlay: src/lib" in shown.out and "pycache" not in shown.out


def identify(reins):
    (reins.home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.invalid\n")


def checkout_state(folder):
    return files_of(folder), git(folder, "rev-parse", "HEAD"), git(folder, "ls-files", "--stage")


def to_branch(reins, *words, name="fix", **options):
    before = checkout_state(reins.project)
    done = reins("apply", "--branch", name, *words, **{"cwd": reins.project, **options})
    assert checkout_state(reins.project) == before
    return done


@pytest.mark.quick_server
def test_a_branch_starts_at_the_base_commit(reins, transport):
    identify(reins)
    reins.files({"web/a": LINES, "web/gone": "1\n", "web/file": "1\n", "other": "1\n"})
    base = commit_all(reins.project)
    script = "sed -i s/^2$/job/ a; rm gone file; mkdir file; echo 1 > file/x; chmod +x a; ln -s a l"
    run_job(reins, script, folder=reins.project / "web")
    reins.files({"web/a": LINES.replace("\n2\n", "\nlater\n")})
    commit_all(reins.project)
    reins.files({"other": "staged\n"})
    git(reins.project, "add", "other")
    to_branch(reins, "--check")
    assert git(reins.project, "branch", "--list", "fix") == ""
    made = to_branch(reins, "--json").json
    shown = git(reins.project, "log", "-1", "--format=%H %P %an %s", "fix")
    assert shown == f"{made['commit']} {base} Ann Do it."
    clone = reins.folder / "clone"
    git(reins.folder, "clone", "-q", reins.project, clone)
    git(clone, "reset", "-q", "--hard", base)
    git(clone, "apply", "--index", reins.out / "changes.patch")
    assert git(clone, "write-tree") == git(reins.project, "rev-parse", "fix^{tree}")
    assert "exists" in to_branch(reins, code=2).err
    assert "valid" in to_branch(reins, name="a..b", code=2).err
    to_branch(reins, "web/gone", name="part")
    assert git(reins.project, "diff", "--name-status", base, "part") == "D\tweb/gone"


@pytest.mark.usefixtures("transport")
def test_a_branch_keeps_uncommitted_work_apart(reins):
    identify(reins)
    reins.files({"apart": LINES, "tangled": LINES, "other": "1\n"})
    base = commit_all(reins.project)
    reins.files({"apart": LINES + "mine\n", "tangled": "mine\n", "other": "2\n", "new": "mine\n"})
    run_job(reins, "sed -i s/^2$/job/ apart; echo job | tee -a tangled new")
    assert "new, tangled" in to_branch(reins).out
    assert git(reins.project, "rev-parse", "fix~2") == base
    assert git(reins.project, "diff", "--name-only", base, "fix~") == "new\ntangled"
    assert git(reins.project, "diff", "--numstat", "fix~", "fix") == (
        "1\t1\tapart\n1\t0\tnew\n1\t0\ttangled"
    )


@pytest.mark.usefixtures("transport")
def test_a_branch_lacks_the_ignored_files_of_the_base(reins):
    identify(reins)
    reins.files({"a": "1\n", "old/x.log": "1\n", "kept.log": "1\n"})
    commit_all(reins.project)
    reins.files({".gitignore": "*.env\n!open.env\n*.log\n"})
    base = commit_all(reins.project)
    reins.files({".env": "SECRET=1\n", ":b.env": "SECRET=2\n", "open.env": "1\n"})
    script = "echo 2 | tee -a a .env :b.env open.env kept.log; git mv old new"
    run_job(reins, script, "--include", "*.env")
    said = to_branch(reins).out
    assert "Committed 5 files" in said and "git ignores them: .env, :b.env\n" in said
    assert git(reins.project, "diff", "--name-status", "--no-renames", base, "fix") == (
        "M\ta\nM\tkept.log\nA\tnew/x.log\nD\told/x.log\nA\topen.env"
    )
    assert "SECRET" not in git(reins.project, "log", "-p", "fix")
    assert "git ignores .env" in to_branch(reins, ".env", name="two", code=2).err


def test_a_branch_has_an_edit_outside_the_sparse_checkout(reins):
    identify(reins)
    reins.files({"a/1": "1\n", "b/2": "1\n", "b/3": "1\n"})
    base = commit_all(reins.project)
    git(reins.project, "sparse-checkout", "set", "a")
    run_job(reins, "git sparse-checkout add b; echo 2 | tee -a a/1 b/2")
    to_branch(reins)
    assert git(reins.project, "rev-parse", "fix~") == base
    assert git(reins.project, "diff", "--numstat", base, "fix") == "1\t0\ta/1\n1\t0\tb/2"


@pytest.mark.usefixtures("transport")
def test_a_branch_in_a_checkout_without_the_base_commit_starts_at_head(reins):
    identify(reins)
    reins.files({"a": LINES})
    commit_all(reins.project)
    run_job(reins, "sed -i s/^2$/job/ a")
    other = put_files(reins.folder / "other", {"a": LINES + "more\n"})
    assert "git repository" in to_branch(reins, "job", "-C", other, code=2).err
    head = commit_all(other)
    to_branch(reins, "job", "-C", other)
    assert git(other, "rev-parse", "fix~") == head
    assert git(other, "show", "fix:a") == LINES.replace("\n2\n", "\njob\n") + "more"
    put_files(other, {"a": "other\n"})
    commit_all(other)
    assert "conflict in a" in to_branch(reins, "job", "-C", other, name="two", code=6).err
    assert git(other, "branch", "--list", "two") == ""


@pytest.mark.usefixtures("transport")
def test_a_branch_gets_the_line_endings_and_filters_of_git(reins):
    identify(reins)
    git(reins.project, "init", "-q", "-b", "main")
    git(reins.project, "config", "core.autocrlf", "true")
    git(reins.project, "config", "filter.shout.clean", "tr a-z A-Z")
    git(reins.project, "config", "filter.shout.smudge", "tr A-Z a-z")
    if shutil.which("git-lfs", path=GIT_ENV["PATH"]):
        git(reins.project, "lfs", "install", "--local")
    rules = "*.loud filter=shout -text\r\n*.big filter=lfs -text\r\n"
    reins.files({".gitattributes": rules, "a": "1\r\n", "b.loud": "one\n", "c.big": b"\0big"})
    base = commit_all(reins.project)
    run_job(reins, "printf '2\\r\\n' >> a; echo two >> b.loud; printf more | tee -a c.big d.big")
    to_branch(reins)
    assert git(reins.project, "rev-parse", "fix~") == base
    assert git(reins.project, "cat-file", "blob", "fix:a") == "1\n2"
    assert git(reins.project, "cat-file", "blob", "fix:b.loud") == "ONE\nTWO"
    assert git(reins.project, "cat-file", "--filters", "fix:c.big") == "\0bigmore"
    reins("apply", cwd=reins.project)
    git(reins.project, "add", "-A")
    assert git(reins.project, "write-tree") == git(reins.project, "rev-parse", "fix^{tree}")


@pytest.mark.usefixtures("transport")
def test_a_branch_commits_in_a_submodule_too(reins):
    identify(reins)
    library = put_files(reins.folder / "library", {"x": "1\n"})
    old = commit_all(library)
    reins.files({"a": "1\n"})
    commit_all(reins.project)
    git(reins.project, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    commit_all(reins.project)
    run_job(reins, "echo 2 | tee a lib/x")
    lib = reins.project / "lib"
    assert to_branch(reins, "--json", cwd=lib).json["submodules"] == ["lib"]
    assert git(reins.project, "rev-parse", "fix:lib") == git(lib, "rev-parse", "fix")
    assert git(lib, "rev-parse", "HEAD", "fix~").split() == [old, old]
    assert git(lib, "show", "fix:x") == git(reins.project, "show", "fix:a") == "2"
    subprocess.run(["rm", "-r", lib / ".git"], check=True)
    assert "git submodule update" in to_branch(reins, name="two", code=2).err
