"""Converts real benchmarks, and checks that every task scores 1 with --oracle and 0 with --nop."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.conftest import reins  # noqa: F401

CONVERTERS = Path(__file__).parents[2] / "config/examples/eval"
HOURS = 3 * 3600


def checkout(name):
    if not os.environ.get(name):
        pytest.skip(f"{name} names no checkout")
    return Path(os.environ[name]).resolve()


@pytest.fixture
def user(reins):  # noqa: F811
    """Has the toolchains of whoever runs the tests."""
    reins.env["PATH"] = os.environ["PATH"]
    reins.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    return reins


def check_rewards(user, name, least):
    for solver, expected in [("oracle", 1), ("nop", 0)]:
        out = user.folder / solver
        user.start("eval", "tasks/tasks.jsonl", f"--{solver}", "--out", out, "-j", "2").finish(
            seconds=HOURS
        )
        trials = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
        wrong = {t["task_id"]: t.get("grade", t) for t in trials if t["reward"] != expected}
        print(f"\n{name} --{solver}: {len(trials) - len(wrong)} of {len(trials)} score {expected}")
        assert not wrong, json.dumps(wrong, indent=1)
        assert len(trials) >= least


@pytest.mark.parametrize("name, least", [("polyglot", 117), ("quixbugs", 40)])
def test_benchmark(user, name, least):
    converter = [sys.executable, "-B", CONVERTERS / f"{name}.py"]
    subprocess.run([*converter, checkout(name.upper()), user.folder / "tasks"], check=True)
    check_rewards(user, name, least)


def test_click(user):
    user.env["PATH"] = "/usr/bin:/bin"  # most other Pythons have a later click installed
    check = "PYTHONPATH=src python3 -m pytest -q {tests}"
    flags = ["-C", checkout("CLICK"), "--check", check, "--out", "tasks", "-j", "2"]
    print(user.start("eval", "make", *flags).finish(0, seconds=HOURS).out)
    check_rewards(user, "click", 10)
