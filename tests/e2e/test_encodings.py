"""Every tool preserves a file's encoding, byte order mark and line endings."""

import random

import pytest

from tests.support.model import call, edit, read, write

TOOLS = ["read", "write", "edit", "grep", "apply_patch"]
# Each encoding comes with its byte order mark and with non-ASCII letters that it can hold.
ENCODINGS = {
    "utf-8": ("", "é漢😀"),
    "utf-8 with a mark": ("\ufeff", "é漢😀"),
    "utf-16-le": ("\ufeff", "é\u0a0d😀"),
    "utf-16-be": ("\ufeff", "é\u0d0a😀"),
    "utf-32-le": ("\ufeff", "é😀"),
    "latin-1": ("", "éÖ"),
}


def patch(path, *lines):
    text = "\n".join(["*** Begin Patch", f"*** Update File: {path}", *lines, "*** End Patch"])
    return call("apply_patch", input=text)


class File:
    """A reference model of a file: a list of lines, each with its own ending."""

    def __init__(self, rng):
        self.rng, self.made = rng, 0
        self.encoding = rng.choice(list(ENCODINGS))
        self.mark, self.letters = ENCODINGS[self.encoding]
        endings = rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"], ["\n", "\r\n"]])
        self.lines = [[self.new_text(), rng.choice(endings)] for _ in range(rng.randint(4, 9))]
        self.is_open = rng.random() < 0.4
        if self.is_open:
            self.lines[-1][1] = self.lines[-2][1]

    def new_text(self):
        self.made += 1
        return f"w{self.made}{self.rng.choice(self.letters)}{self.rng.choice(['', ' ', chr(9)])};"

    def bytes(self):
        text = self.mark + "".join(text + ending for text, ending in self.lines)
        return (text.rstrip("\r\n") if self.is_open else text).encode(self.encoding.split()[0])

    def shown(self, first=0, last=None):
        texts = [text for text, _ in self.lines[first:last]]
        if self.encoding == "latin-1":
            return [text.encode("ascii", "backslashreplace").decode() for text in texts]
        return texts

    def change(self, path):
        """Changes two lines, and returns a call that does the same and spans the lines between."""
        old = self.shown()
        first = self.rng.randrange(len(old) - 3)
        last = self.rng.randrange(first + 2, len(old))
        self.lines[last][0] = self.new_text()
        kind = self.rng.choice(["replace", "insert", "delete"])
        if kind == "replace":
            self.lines[first][0] = self.new_text()
        elif kind == "insert":
            self.lines.insert(first + 1, [self.new_text(), self.lines[first][1]])
        else:
            del self.lines[first]
        before = old[first : last + 1]
        after = self.shown(first, last + 1 + len(self.lines) - len(old))
        hunk = [f"-{text}" if text not in after else f" {text}" for text in before]
        if kind != "delete":
            hunk.insert(1, f"+{after[kind == 'insert']}")
        return self.rng.choice(
            [
                edit(path, "\n".join(before), "\n".join(after)),
                write(path, "\n".join(self.shown()) + ("" if self.is_open else "\n")),
                patch(path, "@@", *hunk, f"+{after[-1]}"),
            ]
        )


@pytest.mark.parametrize("seed", range(3))
def test_a_tool_changes_no_byte_that_it_was_not_asked_to(reins, seed):
    rng = random.Random(seed)
    files = {f"f{n}": File(rng) for n in range(80)}
    reins.agent["tools"] = TOOLS
    reins.files({path: file.bytes() for path, file in files.items()})
    changes = [file.change(path) for path, file in files.items()]
    search = call("grep", pattern=r"^w\d+.\s?;$", output_mode="count")
    results = reins.run(changes, [read(path) for path in files], search)
    assert reins.final_files() == {path: file.bytes() for path, file in files.items()}
    for file, result in zip(files.values(), results[len(files) : -1], strict=True):
        assert [line[7:] for line in result.split("\n") if line[6:7] == "\t"] == file.shown()
    assert set(results[-1].split()) == {f"{path}:{len(f.lines)}" for path, f in files.items()}


@pytest.mark.smoke
def test_results_say_what_was_kept(reins):
    reins.files({"a": b"\xef\xbb\xbfone\r\ntwo", "b": b"one\r\n", "c": b"\xff\xfea\0\0\xd8\n\0!"})
    shown, kept, own, _ = reins.run(
        read("a"), write("a", "1\n2\n"), write("b", "1\r\n2\n"), edit("c", "a", "b")
    )
    assert "No newline" in shown and "byte order mark and CRLF" in shown
    assert "Kept its byte order mark and CRLF line endings. It now ends with a newline." in kept
    assert "Kept" not in own
    assert reins.final_files() == {
        "a": b"\xef\xbb\xbf1\r\n2\r\n",
        "b": b"1\r\n2\n",
        "c": b"\xff\xfeb\0\0\xd8\n\0!",
    }


def test_utf8_is_never_mixed_into_another_encoding(reins):
    reins.agent["tools"] = TOOLS
    latin = b"caf\xe9\nn = '\\xfc'\n"
    reins.files({"f": latin, "g": latin, "h": latin})
    results = reins.run(
        edit("f", "n =", "é ="),
        patch("f", "-n = '\\xfc'", "+é"),
        write("f", "caf\\xe9 é\n"),
        edit("g", "n =", "\\xe9 = '\\xfc' +"),
        write("h", "café\n"),
    )
    assert all('not UTF-8, so "é" cannot' in result for result in results[:3])
    assert "became a byte" in results[3] and "was not UTF-8, and now it is" in results[4]
    assert reins.final_files() == {
        "f": latin,
        "g": b"caf\xe9\n\xe9 = '\\xfc' + '\\xfc'\n",
        "h": "café\n".encode(),
    }


def test_an_edit_takes_the_escapes_and_endings_that_a_model_may_give(reins):
    reins.files({"esc": b"\x1b[0m '\\x41'\n", "crlf": b"a\r\nb\r\n", "lf": b"a\nb\n"})
    reins.run(
        edit("esc", "\\x1b[0m", "\\x1b[1m \\x42"),
        edit("crlf", "a\nb", "a\r\nc"),
        edit("lf", "a\n", "a\r\n"),
    )
    assert reins.final_files() == {
        "esc": b"\x1b[1m \\x42 '\\x41'\n",
        "crlf": b"a\r\nc\r\n",
        "lf": b"a\r\nb\n",
    }
