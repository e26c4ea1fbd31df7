"""read, write, edit, glob, grep and apply_patch."""

import zipfile

import pytest

from tests.support.files import Link, Program, commit_all, files_of
from tests.support.model import Call, bash, call, edit, read, write


def grep(pattern, **more):
    return call("grep", pattern=pattern, **more)


def glob(pattern, **more):
    return call("glob", pattern=pattern, **more)


@pytest.mark.smoke
def test_file_tools_start_no_vm_and_leave_the_project_alone(reins, sshd):
    reins.files({"a.txt": "one\n"})
    commit_all(reins.project)
    before = files_of(reins.project, with_git=True)
    reins.run(edit("a.txt", "one", "two"), write("b", "x"), read("b"), grep("two"), glob("*"))
    assert sshd.servers == [] and reins.boxes() == []
    assert files_of(reins.project, with_git=True) == before
    assert reins.final_files() == {"a.txt": b"two\n", "b": b"x"}


@pytest.mark.parametrize(
    "before, old, new, everywhere, after",
    [
        (b"1\r\n2\r\n3\n4\r\n", "1\n2", "1\nmid\n2", False, b"1\r\nmid\r\n2\r\n3\n4\r\n"),
        (b"1\r\n2\r\n3\n4\r\n", "1\n2", "1\nmid\n2", True, b"1\r\nmid\r\n2\r\n3\n4\r\n"),
        (b"a\r\nb\na\r\n", "a\n", "x\ny\n", True, b"x\r\ny\r\nb\nx\r\ny\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "a\nb", False, b"a\nb\r\n"),
        (
            b"// caf\xe9\n// \xd6\xd0\nn = 1;\n",
            "n = 1",
            "n = 2",
            False,
            b"// caf\xe9\n// \xd6\xd0\nn = 2;\n",
        ),
        (b"caf\xe9 1\n", "caf\\xe9 1", "caf\\xe9 2", False, b"caf\xe9 2\n"),
        ("V=1\n# “q”  \n\tx\n".encode(), "V=1", "V=2", False, "V=2\n# “q”  \n\tx\n".encode()),
        (b"k\nv", "k", "K", False, b"K\nv"),
        (b"k\nv\n\n", "k", "K", False, b"K\nv\n\n"),
        (b"\xef\xbb\xbfa$1\n", "a$1", "\\0$&", False, b"\xef\xbb\xbf\\0$&\n"),
    ],
)
def test_an_edit_changes_only_its_own_bytes(reins, before, old, new, everywhere, after):
    reins.files({"f": before})
    reins.run(edit("f", old, new, replace_all=everywhere))
    assert reins.final_files() == {"f": after}


def test_a_failed_edit_says_why_and_shows_the_nearest_text(reins):
    reins.files({"Makefile": "V=1\nall:\n\techo hi\n", "d": "x\ny\nx\n", "o": "aaa"})
    none, several, overlapping = reins.run(
        edit("Makefile", "    echo hi", "    echo yo"), edit("d", "x", "z"), edit("o", "aa", "b")
    )
    assert "not found" in none and "     3\t\techo hi" in none and "starts with a tab" in none
    assert "2 matches" in several and "lines 1, 3" in several
    assert "2 matches" in overlapping
    assert reins.result["changed"] == []


def test_an_edit_goes_through_a_link_and_keeps_the_mode(reins):
    reins.files({"run.sh": Program(b"#!/bin/sh\necho 1\n"), "go": Link("run.sh")})
    results = reins.run(edit("go", "echo 1", "echo 2"), bash("./run.sh; readlink go"))
    assert results[1] == "2\nrun.sh\n"
    assert reins.result["changed"] == ["run.sh"] and b"old mode" not in reins.patch
    entry = zipfile.ZipFile(reins.out / "overlay.zip").getinfo("run.sh")
    assert entry.external_attr >> 16 == 0o100755


def test_an_edit_works_on_what_a_command_left(reins):
    reins.files({"f": "a\nb\n", "g": "a\nb\n"})
    reins.run(read("f"), bash("touch f; sed -i s/b/c/ g"), edit("f", "a", "A"), edit("g", "a", "A"))
    assert reins.final_files() == {"f": b"A\nb\n", "g": b"A\nc\n"}


def test_one_very_long_line(reins):
    reins.files({"m.js": "a" * 500_000 + "NEEDLE" + "b" * 500_000})
    found, shown = reins.run(grep("NEEDLE"), read("m.js"))
    assert found.startswith("m.js:1:") and "aNEEDLEb" in found and len(found) < 600
    assert len(shown) < 2500 and "998006 more bytes" in shown and "cut -c" in shown


def test_read_pages_and_describes_what_it_cannot_show(reins):
    lines = "".join(f"line {n}\n" for n in range(1, 3001))
    reins.files({"n": lines, "l": b"caf\xe9\n", "e": "", "b": b"\0\1", "d/x": "", "d/s/y": ""})
    results = reins.run(
        [read("n"), read("n", offset=2999, limit=1), read("n", offset=4000)],
        [read("l"), read("e"), read("b"), read("d")],
    )
    assert "  1007\tline 1007\n[Lines 1 to 1007 of 3000. Continue with offset 1008.]" in results[0]
    assert results[1].startswith("  2999\tline 2999\n[")
    assert "only 3000 lines" in results[2]
    assert "caf\\xe9" in results[3] and "not UTF-8" in results[3]
    assert "empty" in results[4] and "binary" in results[5] and results[6].endswith("s/\nx\n")


def test_names_that_look_alike_are_offered_and_keep_their_bytes(reins):
    spaced, accented = "plan\u00a0b.md", "cafe\u0301.md"
    reins.files({spaced: "p\n", accented: "c\n"})
    results = reins.run(
        read("plan b.md"), read("caf\u00e9.md"), edit("plan\\xc2\\xa0b.md", "p", "P")
    )
    assert "plan\\xc2\\xa0b.md" in results[0] and "cafe\\xcc\\x81.md" in results[1]
    assert spaced in zipfile.ZipFile(reins.out / "overlay.zip").namelist()


def test_dot_folders_are_searched_and_git_is_not(reins):
    reins.files({".github/workflows/ci.yml": "on: push\n"})
    commit_all(reins.project, "push")
    results = reins.run([glob(".github/workflows/*.yml"), glob("**/*"), grep("push")])
    path = ".github/workflows/ci.yml"
    assert results == [f"{path}\n", f"{path}\n", f"{path}:1:on: push\n"]


def test_the_options_of_glob_and_grep(reins):
    reins.files({"src/a.c": "one\nTwo\r\nthree\nfour\n", "src/a.h": "two\n", "z.py": "two"})
    results = reins.run(
        [glob("*.{c,h}", path="src"), glob(f"{reins.project}/src/*.h"), glob("*.c"), glob("*.x")],
        [grep("^two$", ignore_case=True, glob="*.c", context=1), grep("two", path="z.py")],
        [grep("two", glob="!*.py"), grep("absent"), grep("(")],
    )
    assert results[:2] == ["src/a.c\nsrc/a.h\n", "src/a.h\n"]
    assert results[2].endswith("these do:\nsrc/a.c\n") and results[3] == "No files match."
    assert results[4:6] == ["src/a.c-1-one\nsrc/a.c:2:Two\nsrc/a.c-3-three\n", "z.py:1:two\n"]
    assert results[6:8] == ["src/a.h:1:two\n", "No matches.\n"]
    assert "not valid" in results[8]


def test_a_costly_pattern_gives_up_and_says_so(reins):
    reins.files({"f": "a" * 60 + "!b\n"})
    assert "too costly" in reins.run(grep("^(a|aa)+$"))[0]


def test_a_costly_pattern_is_not_tried_on_all_files_before_grep_can_stop(reins):
    """Matching all these files would take minutes, during which a cancel or timeout could not
    act."""
    costly = ("a" * 25 + "!\n") * 150
    reins.files({"0": "a\n" * 500} | {f"f{i}": costly for i in range(500)})
    reins.model.script = [grep("(a|aa)+$"), "Finished."]
    reins.start_job().finish(0, seconds=30)
    [result] = [event for event in reins.events() if event["type"] == "result"]
    assert "0:100:a" in str(result)


def test_without_bash_no_path_leads_out_of_the_workspace(reins):
    reins.agent["tools"] = ["read", "write", "grep"]
    secret = reins.home / "secret"
    secret.write_text("the secret")
    reins.files({"out": Link(str(secret)), "up": Link("../home"), "AGENTS.md": Link(str(secret))})
    paths = [str(secret), "../home/secret", "out", "up/secret", "/etc/passwd", "~/secret"]
    results = reins.run(
        *[[read(path), write(path, "x"), grep("s", path=path)] for path in paths],
        write(".git/hooks/pre-commit", "x"),
    )
    assert all("outside the workspace" in result for result in results[:-1])
    assert "lies in .git" in results[-1]
    assert b"the secret" not in reins.model.requests[-1].raw
    assert secret.read_text() == "the secret" and reins.result["changed"] == []


def test_mistakes_of_the_model_are_results_that_it_can_recover_from(reins, api):
    results = reins.run(
        call("raed", file_path="a"),
        Call("bad name!", "{}"),
        Call("read", "[1]"),
        call("read"),
        call("read", file_path=7),
        write("a", "nul \0 and \ud800 stay"),
    )
    assert 'Did you mean "read"' in results[0] and "unknown tool" in results[1]
    assert "not a valid JSON object" in results[2]
    assert '"file_path" is missing' in results[3] and "expected string" in results[4]
    assert reins.final_files() == {"a": "nul \0 and \ufffd stay".encode()}


def patch(*lines):
    return call("apply_patch", input="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


def test_apply_patch(reins):
    reins.agent["tools"] = ["apply_patch"]
    twice = b"def a():\n    x\ndef b():\n    x\n"
    reins.files(
        {"t": twice, "old": "o\n", "w": "a\r\nb  \r\nc", "p": Program(b"1\n"), "l": Link("t")}
    )
    reins.run(
        patch(
            *["*** Add File: d/new", "+first", "+", "*** Delete File: old", "*** Delete File: l"],
            *["*** Update File: t", "@@ def b():", "-    x", "+    y", "*** End of File"],
            *["*** Update File: w", "@@", " b", "-c", "+C", "+D"],
            *["*** Update File: p", "*** Move to: q", "-1", "+2"],
        )
    )
    assert reins.final_files() == {
        "d/new": b"first\n\n",
        "t": b"def a():\n    x\ndef b():\n    y\n",
        "w": b"a\r\nb  \r\nC\r\nD",
        "q": Program(b"2\n"),
    }


def test_apply_patch_is_all_or_nothing(reins):
    reins.agent["tools"] = ["apply_patch"]
    reins.files({"t": "alpha beta\n"})
    results = reins.run(
        patch("*** Add File: new", "+x", "*** Update File: t", "-alpha bet", "+gamma"),
        call("apply_patch", input="*** Begin Patch\n*** Add File: new\n+cut"),
        patch("*** Add File: ../out", "+x"),
    )
    assert "nothing was changed" in results[0] and "     1\talpha beta" in results[0]
    assert "cut off" in results[1] and "outside the workspace" in results[2]
    assert reins.result["changed"] == []


@pytest.mark.parametrize("anchor", ["@@ def b(self):", "@@ -4,2 +4,2 @@"])
def test_a_hunk_that_fits_twice_needs_an_anchor_that_is_found(reins, anchor):
    reins.files({"t": "def a():\n    x\ndef b():\n    x\n    y\n"})
    twice, once = (patch("*** Update File: t", anchor, f"-    {old}", "+    z") for old in "xy")
    assert "several places" in reins.run(twice, once)[0]
    assert reins.final_files() == {"t": b"def a():\n    x\ndef b():\n    x\n    z\n"}
