"""overlay ls, diff, apply, pack, merge and build."""

import hashlib
import json
import os
import resource
import signal
import subprocess
import tempfile
import warnings
import zipfile

import pytest

from tests.support.files import Link, Program, files_of, put_files
from tests.support.harness import wait_for

LINES = "".join(f"{n}\n" for n in range(1, 21))
BASE = {"text": LINES.encode(), "gone": b"g\n", "d/kept": b"k\n"}


def pack(reins, old, new):
    folder = tempfile.mkdtemp(dir=reins.folder)
    old, new = put_files(f"{folder}/old", old), put_files(f"{folder}/new", new)
    reins("overlay", "pack", old, new, "-o", f"{folder}/o.zip")
    return f"{folder}/o.zip"


def with_line(number, text, files=BASE):
    return {**files, "text": files["text"].replace(b"\n%d\n" % number, b"\n%s\n" % text)}


def apply(reins, zip, *flags, **options):
    return reins("overlay", "apply", zip, "-C", reins.project, *flags, **options)


NEW = {
    "text": with_line(2, b"two")["text"],
    "d/kept": b"k\n",
    "n/run": Program(b"x"),
    "l": Link("text"),
}


@pytest.mark.smoke
def test_ls_diff_and_unzip(reins):
    zip = pack(reins, BASE, NEW)
    listed = reins("overlay", "ls", zip).out
    assert listed == "delete gone\nadd    l  (link)\nadd    n/run  (executable)\nmodify text\n"
    assert reins("overlay", "ls", zip, "--json").json["changes"][3] == {
        "path": "text",
        "op": "modify",
        "mode": "100644",
        "before_mode": "100644",
        "before": hashlib.sha256(BASE["text"]).hexdigest(),
        "after": hashlib.sha256(NEW["text"]).hexdigest(),
    }
    patch = reins("overlay", "diff", zip).out
    assert "-2\n+two\n" in patch and reins("overlay", "diff", zip, "--json").json["patch"] == patch
    reins.files(BASE)
    subprocess.run(["unzip", "-qo", zip, "-x", ".reins/*"], cwd=reins.project, check=True)
    assert files_of(reins.project) == {**NEW, "gone": b"g\n"}


def test_check_twice_and_reverse(reins):
    zip = pack(reins, BASE, NEW)
    reins.files(BASE)
    assert "Would change 4" in apply(reins, zip, "--check").out and files_of(reins.project) == BASE
    assert apply(reins, zip, "--json").json["changed"] == 4
    assert apply(reins, zip, "--json").json["already"] == 4 and files_of(reins.project) == NEW
    apply(reins, zip, "--reverse")
    assert files_of(reins.project) == BASE and not (reins.project / "n").exists()


def test_apply_from_inside_the_project_and_a_folder_given_for_the_zip(reins):
    reins.files(BASE)
    assert "home is a folder" in apply(reins, "home", code=2).err
    done = reins("overlay", "apply", pack(reins, BASE, NEW), cwd=reins.project)
    assert done.out == "Changed 4 files in this folder.\n" and files_of(reins.project) == NEW


def test_a_project_that_moved_on_is_merged_and_a_conflict_changes_nothing(reins):
    zip = pack(reins, BASE, NEW)
    reins.files(with_line(15, b"theirs"))
    for _ in range(2):
        apply(reins, zip)
        assert files_of(reins.project) == with_line(15, b"theirs", NEW)
    apply(reins, zip, "--reverse")
    clashing = {**with_line(2, b"theirs"), "gone": b"edited\n"}
    reins.files(clashing)
    for flags in [[], ["--check"]]:
        done = apply(reins, zip, "--json", *flags, code=6)
        assert done.json["conflicts"] == ["gone", "text"] and "gone, text" in done.err
    assert files_of(reins.project) == clashing


MANY_OLD = {f"d{n % 9}/f{n}": b"old %d\n" % n for n in range(1500)}
MANY_NEW = {f"d{n % 9}/f{n}": b"new %d\n" % n for n in range(300, 1800)}


@pytest.mark.long
def test_an_apply_that_is_killed_is_undone_by_the_next(reins):
    zip = pack(reins, MANY_OLD, MANY_NEW)
    reins.files(MANY_OLD)
    # strace stops the process at a chosen rename, which no clock could do reliably.
    kill = ["strace", "-f", "-o", "/dev/null", "-e", "inject=/^rename:signal=KILL:when=900"]
    apply(reins, zip, before=kill, code=-signal.SIGKILL)
    assert files_of(reins.project) not in (MANY_OLD, MANY_NEW)
    assert "cut off" in apply(reins, zip).err
    assert files_of(reins.project) == MANY_NEW


def test_a_full_disk_leaves_the_project_as_it_was(reins):
    zip = pack(reins, BASE, {**NEW, "z-large": os.urandom(200_000)})
    reins.files(BASE)
    small = resource.RLIMIT_FSIZE, (100_000, 100_000)
    assert "z-large" in apply(reins, zip, preexec_fn=lambda: resource.setrlimit(*small), code=1).err
    assert files_of(reins.project) == BASE


def test_merge(reins):
    first, second = pack(reins, BASE, NEW), pack(reins, BASE, with_line(15, b"other"))
    reins("overlay", "merge", first, second, "-o", "both.zip")
    reins.files(BASE)
    apply(reins, "both.zip")
    assert files_of(reins.project) == with_line(15, b"other", NEW)
    clashing = pack(reins, BASE, with_line(2, b"other"))
    assert "text" in reins("overlay", "merge", first, clashing, "-o", "no.zip", code=6).err
    assert not (reins.folder / "no.zip").exists()


def test_pack_does_not_take_a_newly_ignored_file_for_deleted(reins):
    zip = pack(reins, {"a.log": "1"}, {"a.log": "1", ".gitignore": "*.log\n", "b.log": "2"})
    assert reins("overlay", "ls", zip).out == "add    .gitignore\n"


def make_zip(path, entries, manifest=None):
    with (
        warnings.catch_warnings(action="ignore"),
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zip,
    ):
        for name, content in entries:
            info = zipfile.ZipInfo(name)
            info.compress_type = zipfile.ZIP_DEFLATED
            info.external_attr = (0o120777 if isinstance(content, Link) else 0o100644) << 16
            zip.writestr(info, content.target if isinstance(content, Link) else content)
        if manifest:
            zip.writestr(".reins/overlay.json", json.dumps(manifest))
    return path


def added(path, content):
    return {
        "path": path,
        "op": "add",
        "mode": "100644",
        "after": hashlib.sha256(content).hexdigest(),
    }


@pytest.mark.parametrize(
    "entries, manifest, named",
    [
        ([("../evil", b"x")], None, "../evil"),
        ([("a/../../evil", b"x")], None, "a/../../evil"),
        ([("/tmp/evil", b"x")], None, "/tmp/evil"),
        ([(".git/config", b"x")], None, ".git/config"),
        ([("sub/.GiT/hooks/x", b"x")], None, ".GiT"),
        ([("l", Link("..")), ("l/evil", b"x")], None, "l/evil"),
        ([("escape/evil", b"x")], None, "escape"),
        ([("twice", b"1"), ("twice", b"2")], None, "twice"),
        ([("a", b"other")], {"format": 1, "changes": [added("a", b"x")]}, "hash"),
        ([], {"format": 1, "changes": [added("a", b"x")]}, "a"),
        ([], {"format": 2, "changes": []}, "format"),
    ],
)
def test_a_bad_zip_is_refused_by_name(reins, entries, manifest, named):
    reins.files({"escape": Link("../home")})
    zip = make_zip(
        reins.folder / "bad.zip", [*entries] if manifest else [("fine", b"1"), *entries], manifest
    )
    assert named in apply(reins, zip, code=2).err
    assert files_of(reins.project) == {"escape": Link("../home")}
    assert not (reins.folder / "evil").exists() and not (reins.home / "evil").exists()


def test_a_cut_off_zip_and_one_beyond_the_limits(reins):
    whole = open(pack(reins, BASE, NEW), "rb").read()
    (reins.folder / "cut.zip").write_bytes(whole[: len(whole) // 2])
    assert "cut.zip" in apply(reins, "cut.zip", code=2).err
    bomb = make_zip(reins.folder / "bomb.zip", [("zeros", bytes(257 << 20))])
    message = apply(reins, bomb, code=2).err
    assert "zeros" in message and "256 MiB" in message and files_of(reins.project) == {}


def test_plain_zips_apply_as_their_makers_expect(reins):
    made = put_files(
        reins.folder / "made", {"d/run": Program(b"x"), "link": Link("d/run"), "é": b"e"}
    )
    subprocess.run(["zip", "-qry", "../info.zip", "."], cwd=made, check=True)
    reins.files({"tool": Program(b"old")})
    apply(reins, "info.zip")
    with zipfile.ZipFile(reins.folder / "other.zip", "w") as zip:
        for name in ["win\\a.txt", "tool", "__MACOSX/._tool", "./mac/", "./mac/b"]:
            info = zipfile.ZipInfo(name)
            info.create_system = 0
            zip.writestr(info, "" if name.endswith("/") else "new")
    apply(reins, "other.zip")
    plain = {"win/a.txt": b"new", "mac/b": b"new", "tool": Program(b"new")}
    assert files_of(reins.project) == {**files_of(made), **plain}
    assert "reversed" in apply(reins, "other.zip", "--reverse", code=2).err


def build(reins, *arguments, **options):
    return reins("overlay", "build", "-C", reins.project, *arguments, **options)


def test_build_applies_overlays_runs_and_brings_files_back(reins):
    reins.files({**BASE, ".gitignore": "dist/\n"})
    before = files_of(reins.project)
    zips = pack(reins, BASE, NEW), pack(reins, BASE, with_line(15, b"other"))
    script = (
        'mkdir -p dist/x; cp text dist/x; cp n/run r.bin; ls gone; printf "%s\\0" "$0"; exit 42'
    )
    keep = ["--keep", "dist", "--keep", "*.bin", "--out", "kept"]
    done = build(reins, *zips, *keep, "--", "sh", "-c", script, "it's $one", code=42)
    assert done.stdout == b"it's $one\0" and "gone" in done.err
    merged = with_line(15, b"other", NEW)["text"]
    assert files_of(reins.folder / "kept") == {"dist/x/text": merged, "r.bin": Program(b"x")}
    assert files_of(reins.project) == before and reins.boxes() == []


def test_build_streams_all_of_a_long_output(reins):
    done = build(reins, pack(reins, {}, {}), "--", "seq", "3000000")
    assert done.stdout == "".join(f"{n}\n" for n in range(1, 3_000_001)).encode()


def test_build_streams_while_it_runs_and_ends_at_ctrl_c(reins):
    running = reins.start(
        "overlay", "build", pack(reins, {}, {}), "-C", reins.project, "--", "echo up; sleep 1000"
    )
    wait_for(lambda: os.pread(running.stdout.fileno(), 9, 0) == b"up\n")
    running.signal(signal.SIGINT).finish(130)
    assert reins.boxes() == []


def test_build_runs_setup_after_the_overlay_and_stops_at_a_conflict(reins):
    reins.files(BASE)
    zip = pack(reins, BASE, NEW)
    assert build(reins, zip, "--setup", "sed -n 2p text > seen", "--", "cat", "seen").out == "two\n"
    assert "setup failed" in build(reins, zip, "--setup", "cat gone", "--", "true", code=1).err
    reins.files(with_line(2, b"theirs"))
    assert build(reins, zip, "--", "echo", "ran", code=6).out == ""
