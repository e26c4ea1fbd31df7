"""Random trees and random changes: the patch, the overlay and the VM must agree."""

import os
import random
import shutil

import pytest

from tests.support.files import Link, Program, files_of, put_files
from tests.support.model import bash, edit, write
from tests.support.seeds import seeds

NAMES = ["a", "b", "c d", "é", "n\nl", os.fsdecode(b"\xfe"), 'q"', "-x", "t\t", ".h", "b\\s"]
PIECES = [b"one\n", b"two\r\n", b"\n", b"\0\1", b"caf\xe9\n", b"no end", b"-- a\n", b"\\ x\n"]


def quoted(name):
    data = name if isinstance(name, bytes) else b"./" + os.fsencode(name)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in data) + "'"


class RandomChoices(random.Random):
    def path(self, names=NAMES):
        return "/".join(self.choices(names, k=self.choice([1, 1, 2, 3])))

    def target(self):
        """Never a link again, since git itself cannot apply a patch through a loop of links."""
        return self.choice(["anchor", "../anchor", "/absent", "no such/é"])

    def content(self):
        return b"".join(self.choices(PIECES, k=self.choice([0, 1, 3, 30])))

    def tree(self):
        files = {"anchor": b"one\n"}
        for path in (self.path() for _ in range(15)):
            if not any(
                f"{a}/".startswith(f"{b}/") for o in files for a, b in [(o, path), (path, o)]
            ):
                kinds = [
                    self.content(),
                    self.content(),
                    Program(self.content()),
                    Link(self.target()),
                ]
                files[path] = self.choice(kinds)
        return files

    def change(self, known):
        one, other = self.choice(known), self.path()
        known.append(other)
        a, b, folder = quoted(one), quoted(other), quoted(os.path.dirname(other))
        text = self.choice(["", "one\n", "x\r\ny", "é\0"])
        content = quoted("".join(f"\\x{byte:02x}" for byte in self.content()).encode())
        shown = os.fsencode(one).decode(errors="backslashreplace")
        return self.choice(
            [
                write(shown, text),
                write(self.path(NAMES[:5]), text),
                edit(shown, "one", "1", replace_all=True),
                bash(f"mkdir -p {folder}; rm -rf {b}; printf {content} > {b}"),
                bash(f"printf {content} >> {a}"),
                bash(f"rm -rf {self.choice([a, quoted(one.split('/')[0])])}"),
                bash(f"mkdir -p {folder}; mv -T {quoted(one.split('/')[0])} {b}"),
                bash(f"chmod {self.choice('+-')}x {a}"),
                bash(f"rm -rf {a}; ln -s '{self.target()}' {a}"),
                bash(f"rm -f {a}; mkdir -p {a} && echo in > {a}/in"),
            ]
        )


@pytest.mark.parametrize("seed", seeds(quick=2, total=25))
def test_round_trip(reins, seed):
    rng = RandomChoices(seed)
    base = rng.tree()
    reins.files(base)
    known, on_vm = [*list(base)[1:], "a"], {}
    # A folder that lost its x would hide its files from the comparison.
    last = bash("chmod -R u+rwX .")

    def look_at_the_vm(_):
        on_vm.update(files_of(reins.box_root() / "workspace"))
        return "Finished."

    changes = [[rng.change(known) for _ in range(5)] for _ in range(6)]
    reins.run(*changes, last, look_at_the_vm)
    assert reins.final_files() == on_vm
    shutil.rmtree(reins.project)
    put_files(reins.project, on_vm)
    reins("overlay", "apply", reins.out / "overlay.zip", "-C", reins.project, "--reverse")
    assert files_of(reins.project) == base
