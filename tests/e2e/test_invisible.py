"""Control, direction and zero-width characters are escaped for a person, but not in data."""

import json

import pytest

from tests.support.model import bash, by_turn, write
from tests.support.screen import Screen

HIDDEN = "\u202e\u2066\u200b\u061c\ufeff\x9b\U000e0041\x1b"
TEXT = f"needle é{HIDDEN}[31m"
SHOWN = "\\xe2\\x80\\xae"


@pytest.mark.smoke
def test_every_command_escapes_them(reins):
    id = "j\u202e\x9b"
    reins.model.script = by_turn(write(f"f{HIDDEN}", TEXT), bash(f"cat f*; : '{TEXT}'"), TEXT)
    done = reins("run", TEXT, "-C", reins.project, "--id", id, "--out", reins.out)
    assert "\u202e" in reins.model.requests[-1].results[1]
    lines = reins.folder / "jobs.jsonl"
    lines.write_text(json.dumps({"id": id, "task": "Do it.", "project": "project", TEXT: 1}))
    reins("user", "add", "ann")
    outputs = [done, reins("batch", lines, "--out", reins.folder / "batch")]
    outputs += [reins("show", TEXT, code=2), reins("export", id, "--out", reins.folder / id)]
    for command in [["logs", id], ["show", id], ["ls"], ["search", "needle"], ["audit"]]:
        outputs.append(reins(*command))
    for output in outputs + [reins("cancel", id), reins("rm", id)]:
        said = output.out + output.err
        assert SHOWN in said and not set(said) & set(HIDDEN), said


def test_a_terminal_gets_escapes_and_a_pipe_the_bytes(reins):
    reins.run(write("f", TEXT + "\n"), TEXT)
    reins("memory", "put", "/memories/me/n.md", input=TEXT.encode())
    for command in [
        ["diff", "job"],
        ["overlay", "diff", reins.out / "overlay.zip"],
        ["memory", "get", "/memories/me/n.md"],
    ]:
        assert TEXT in reins(*command).out
        Screen(reins, *command).shows(f"needle é{SHOWN}\\xe2\\x81\\xa6")
    assert TEXT in reins("diff", "job", "--json").json["patch"]
    assert reins("show", "job", "--json").json["answer"] == TEXT
    assert TEXT in [part.get("text") for e in reins.events() for part in e["data"].get("parts", [])]


def test_no_text_passes_for_a_field_of_show(reins):
    forged = "x\ncheck     passed"
    reins.run(bash(f"touch '{forged}'"), forged)
    lines = reins("show", "job").out.splitlines()
    assert [line for line in lines if line.startswith("check")] == ["check     none"]
    assert "changed   x\\x0acheck     passed" in lines
