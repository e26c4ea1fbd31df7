"""Helpers that the benchmarks share."""

import re
import time
from pathlib import Path

from tests.bench.timed_model import TimedModel
from tests.support.files import commit_all
from tests.support.harness import Reins
from tests.support.model import edit, read

RUNS = 7


def report(name, value, unit, goal=None, at_least=False):
    verdict = ""
    if goal is not None:
        is_met = value >= goal if at_least else value <= goal
        verdict = f"goal {goal:g}: {'met' if is_met else 'MISSED'}"
    print(f"{name:<52}{value:9.2f} {unit:<4}{verdict}", flush=True)


def source_files(count):
    text = "".join(f"int function_{n}(void) {{ return {n}; }}\n" for n in range(50))
    return {f"src/d{n % 40}/f{n}.c": f"/* file {n}, version 0 */\n{text}" for n in range(count)}


def peak_megabytes(running):
    status = Path(f"/proc/{running.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1000


class Bench:
    def __init__(self, files=1000):
        self.reins, self.model = Reins(), TimedModel([])
        self.reins.files(source_files(files))
        commit_all(self.reins.project)
        self.reins.entry.update(url=self.model.url, context=10**7)
        self.reins.agent["limits"] = {"repeats": 0}
        self.jobs = 0

    def start(self, steps, again=False):
        self.jobs += not again
        self.model.play(steps)
        self.reins.save_config()
        config, self.reins.config = self.reins.config, None  # so that saving it is not timed
        self.began = time.perf_counter()
        job = self.reins.start_job(id=f"job{self.jobs}")
        self.reins.config = config
        return job

    def first_request(self):
        return (self.model.exchanges[0].arrived - self.began) * 1000


def edits(count):
    return [edit("src/d0/f0.c", f"version {n} ", f"version {n + 1} ") for n in range(count)]


def reads(count):
    return [read(f"src/d{n % 40}/f{n}.c") for n in range(count)]


def peak_or_zero(running):
    try:
        return peak_megabytes(running)
    except (OSError, TypeError):
        return 0
