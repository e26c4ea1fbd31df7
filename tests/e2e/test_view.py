"""A sandbox's view of its base and of its saved state behaves like one plain folder."""

import shlex
import subprocess
from itertools import product
from pathlib import Path

import pytest

from tests.support import random_file_calls
from tests.support.files import commit_all, files_of
from tests.support.model import bash
from tests.support.seeds import seeds

PROGRAM = Path(random_file_calls.__file__).read_text()
FILES = {"/".join(names): "/".join(names) + "\n" for names in product("abc", repeat=3)}
ROUNDS = 6


@pytest.mark.parametrize("seed", seeds(quick=1, total=30))
def test_random_calls_over_follow_ups_and_forks(reins, seed):
    reins.files({**FILES, ".gitignore": "build\n"})
    commit_all(reins.project)
    plain = reins.copy_of_project()
    reins.config["vms"] = {"box": {"copy_on_write": seed % 3 != 2}}
    if seed % 2:
        reins.become_ordinary_user()
    job = "job"
    for number in range(ROUNDS):
        commands = [["python3", "-c", PROGRAM, f"{seed} {number} {part}"] for part in range(2)]
        expected = [subprocess.check_output(one, cwd=plain, text=True) for one in commands]
        reins.model.script = [*(bash(shlex.join(one)) for one in commands), "Done."]
        if number == 0:
            reins(*reins.job_arguments())
        elif (seed + number) % 3:
            reins("send", job, "More.")
        else:
            reins("fork", job, "More.", "--id", job := f"fork{number}", "--out", reins.out)
        for found, wanted in zip(reins.model.requests[-1].results[-2:], expected, strict=True):
            assert found.split("\n[")[0].splitlines() == wanted.splitlines()
    delivered = {
        path: file for path, file in files_of(plain).items() if "build" not in path.split("/")
    }
    assert reins.final_files() == delivered


@pytest.mark.parametrize("is_ordinary", [False, True])
def test_etc_is_read_only_and_has_only_the_chosen_settings(reins, is_ordinary):
    if is_ordinary:
        reins.become_ordinary_user()
    modes = "findmnt -Rno options /etc | cut -d, -f1 | sort -u"
    search = "find /etc /run/reins -name 'shadow*' 2>&-; true"
    (seen,) = reins.run(bash(f"cat /etc/os-release; id -un; {modes}; {search}"))
    assert seen == Path("/etc/os-release").read_text() + "agent\nro\n"
