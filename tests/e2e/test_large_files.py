"""Files that are too large to be held in memory, and changes beyond the overlay's size limit."""

import hashlib
import random

import pytest

from tests.support.files import commit_all, files_of, git
from tests.support.harness import KEY
from tests.support.model import bash, call, read

MIB = 1 << 20


def noise(size, seed=0):
    return b"\0" + random.Random(seed).randbytes(size - 1)


def poke(path, offset, text):
    return f"printf {text} | dd of={path} bs=1 seek={offset} conv=notrunc status=none"


def stored_bytes(reins):
    return reins.query("SELECT sum(length(data)) FROM blobs")[0][0]


def test_large_files_survive_every_kind_of_change(reins, transport):
    data, text = noise(10 * MIB), b"".join(b"line %d\n" % n for n in range(450_000))
    reins.files({"edited.bin": data, "removed.txt": text, "emptied.bin": data[: 5 * MIB]})
    original = files_of(reins.project)
    commands = [
        "(head -c 3000000 edited.bin; echo inserted; tail -c +3000001 edited.bin) > new",
        "mv new edited.bin",
        "head -c -1 removed.txt > added.txt",
        "rm removed.txt",
        ": > emptied.bin",
        "head -c 5000000 /dev/zero > zeros.bin",
        "sha256sum edited.bin",
    ]
    edited = data[:3_000_000] + b"inserted\n" + data[3_000_000:]
    assert hashlib.sha256(edited).hexdigest() in reins.run(bash(" && ".join(commands)))[0]
    expected = reins.copy_of_project()
    (expected / "removed.txt").unlink()
    changed = {"edited.bin": edited, "added.txt": text[:-1], "emptied.bin": b""}
    for name, content in {**changed, "zeros.bin": bytes(5_000_000)}.items():
        (expected / name).write_bytes(content)
    assert reins.final_files() == files_of(expected)
    assert reins.patch.count(b"\ndelta ") == 2
    assert b"@@ -0,0 +1,450000 @@\n+line 0\n" in reins.patch
    git(expected, "apply", "--reverse", reins.out / "changes.patch")
    assert files_of(expected) == original


def test_versions_are_stored_in_proportion_to_what_changed(reins):
    data = noise(4 * MIB)
    reins.files({"app.db": data})
    touches = [bash(poke("app.db", n * 400_000, f"v{n}")) for n in range(1, 9)]
    reins.run(*touches, bash("rm app.db"))
    assert stored_bytes(reins) < 6 * MIB
    reins("gc")
    reins.model.script = [bash("tail -c +800001 app.db | head -c 2; sha256sum app.db")]
    reins("fork", "job", "Look.", "--turn", "2", "--id", "fork")
    expected = data[:400_000] + b"v1" + data[400_002:800_000] + b"v2" + data[800_002:]
    assert hashlib.sha256(expected).hexdigest() in reins.model.requests[-1].results[-1]


def test_gc_frees_a_removed_jobs_chunks_and_counts_whole_files(reins):
    reins.files({"app.db": noise(4 * MIB)})
    reins.run(bash(poke("app.db", 400_000, "v1")))
    reins("rm", "job")
    # The two versions, and the base's tree.
    assert reins("gc", "--json").json["blobs"] == 3
    assert not stored_bytes(reins) and not reins.query("SELECT size FROM large_blobs")


@pytest.mark.quick_server
def test_a_secret_across_two_pieces_is_withheld_and_never_stored(reins, transport):
    data = noise(10 * MIB)
    reins.files({"leak.bin": data[: MIB - 5] + KEY.encode() + data[MIB:], "plain": "x"})
    if transport:
        transport.reins("ls")  # starts the server, which alone will know the key
        del reins.env["MODEL_KEY"]
    assert reins.run(bash("ls")) == ["plain\n"]
    assert stored_bytes(reins) < MIB


@pytest.mark.long
def test_a_commits_large_files_are_read_or_withheld(reins):
    data = noise(9 * MIB)
    reins.files({"a.bin": data, "b.bin": data[:-1], "leak.bin": data + KEY.encode()})
    commit_all(reins.project)
    in_history = "for name in a leak; do git cat-file blob HEAD:$name.bin 2>/dev/null | wc -c; done"
    result, sizes = reins.run(bash("sha256sum *"), bash(in_history), flags=["--ref", "HEAD"])
    assert sizes.split() == [str(len(data)), "0"]
    sums = [hashlib.sha256(content).hexdigest() for content in (data, data[:-1])]
    assert result.split() == [sums[0], "a.bin", sums[1], "b.bin"]


def test_a_conflict_in_a_large_binary_changes_nothing(reins):
    data = noise(2 * MIB)
    reins.files({"app.db": data})
    reins.run(bash(poke("app.db", 10, "job")))
    reins.files({"app.db": data + b"mine"})
    assert "app.db" in reins("apply", "job", code=6).err
    assert (reins.project / "app.db").read_bytes() == data + b"mine"


def test_a_large_text_is_merged_with_a_local_edit(reins):
    text = "".join(f"line {n}\n" for n in range(150_000))
    reins.files({"data.txt": text})
    reins.run(bash("echo job >> data.txt"))
    reins.files({"data.txt": "mine\n" + text})
    reins("apply", "job")
    assert (reins.project / "data.txt").read_text() == "mine\n" + text + "job\n"


def test_grep_and_read_on_large_files(reins):
    lines = [f"{n} {'.' * 40_000}" for n in range(1, 131)]
    hits = sorted(random.Random(1).sample(range(len(lines)), 12))
    for n in hits:
        lines[n] = f"{n + 1} needle"
    binary = bytes(4 * MIB - 3) + b"needle" + bytes(2 * MIB)
    reins.files({"a.txt": "\n".join(lines), "b.bin": binary})
    shown, counts, in_binary, refusal = reins.run(
        call("grep", pattern="needle", path="a.txt", context=1),
        call("grep", pattern="needle|\\.$", output_mode="count"),
        call("grep", pattern="needle", path="b.bin"),
        read("b.bin"),
    )
    expected, last = [], None
    for n in sorted({hit + d for hit in hits for d in (-1, 0, 1)} & set(range(len(lines)))):
        mark = ":" if n in hits else "-"
        expected += ["--"] * (last not in (None, n - 1)) + [f"a.txt{mark}{n + 1}{mark}{n + 1}"]
        last = n
    assert [line.split(" ")[0] for line in shown.splitlines()] == expected
    assert counts == "a.txt:130\nb.bin:1\n"
    assert in_binary == "b.bin: a binary file matches\n"
    assert f"a binary file of {len(binary)} bytes" in refusal


NINE_HUGE_FILES = "for n in 1 2 3 4 5 6 7 8 9; do truncate -s 250M huge$n; done"


def test_files_beyond_the_overlays_limit_are_named_and_never_sent(reins):
    (result,) = reins.run(bash(f"{NINE_HUGE_FILES}; echo work > small; truncate -s 2M medium"))
    huge = [f"huge{n}" for n in range(1, 10)]
    assert all(word in result for word in ["2 GiB", ".gitignore", *huge])
    assert reins.result["changed"] == ["medium", "small"]
    assert reins.result["left_out"] == huge
    assert reins.query("SELECT count(*) FROM large_blobs") == [(1,)]


@pytest.mark.long
def test_a_file_that_was_held_back_is_delivered_once_it_fits(reins):
    reins.run(
        bash(NINE_HUGE_FILES.replace("250M huge$n", "256M huge$n") + "; truncate -s 128M kept"),
        bash("rm huge[2-9]; echo huge1 > .gitignore"),
    )
    assert reins.result["changed"] == [".gitignore", "kept"]
