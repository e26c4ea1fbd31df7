"""What a job costs on a project that reins has seen before."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from tests.bench.bench import RUNS, Bench, edits, report, source_files
from tests.support.files import commit_all, git
from tests.support.harness import Reins
from tests.support.model import bash, by_turn

LARGE = 20_000
JOBS = 20
ALL_CHILDREN = [sys.executable, Path(__file__).with_name("all_children.py")]


def stat_floor(project):
    """Returns the kernel's milliseconds for one stat of each file and folder."""
    rounds = 20
    listing = [(folder, folders + files) for folder, folders, files in os.walk(project / "src")]
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_stime
    for folder, names in listing * rounds:
        fd = os.open(folder, os.O_PATH)
        for name in names:
            os.lstat(name, dir_fd=fd)
        os.close(fd)
    return (resource.getrusage(resource.RUSAGE_THREAD).ru_stime - before) / rounds * 1000


def run_batch(reins, name, count):
    """Returns the milliseconds and the CPU milliseconds of each job, one at a time."""
    jobs = [{"id": n, "task": "Edit.", "project": str(reins.project)} for n in range(count)]
    (reins.folder / f"{name}.jsonl").write_text("".join(json.dumps(job) + "\n" for job in jobs))
    done = reins("batch", f"{name}.jsonl", "--out", name, "-j", "1", before=ALL_CHILDREN)
    assert "version 1" in (reins.folder / name / "0/changes.patch").read_text()
    return [float(seconds) / count * 1000 for seconds in done.out.split()[:2]]


def measure_project(files):
    """Returns the cost of a job with an edit, a command and a check, of one that needs no sandbox,
    and of that one without git. Each is as from run_batch."""
    with closing(Reins()) as reins:
        reins.files(source_files(files))
        git(reins.project, "init", "-q", "-b", "main")
        git(reins.project, "config", "gc.auto", "0")
        commit_all(reins.project)
        costs = {"floor": stat_floor(reins.project)}
        for kind in ("sandbox", "git", "plain"):
            reins.agent.clear()
            if kind == "sandbox":
                reins.agent["check"] = "grep -q 'version 1' src/d0/f0.c"
                reins.model.script = by_turn(bash("sed -i 's/version 0/version 1/' src/d0/f0.c"))
            else:
                reins.agent["tools"] = ["read", "edit"]
                reins.model.script = by_turn(edits(1))
            if kind == "plain":
                shutil.rmtree(reins.project / ".git")
            run_batch(reins, f"{kind}-cold", 3)
            costs[kind] = run_batch(reins, kind, JOBS)
        return costs


def warm_job(_):
    small, large = measure_project(20), measure_project(LARGE)
    floor = large["floor"]
    report("CPU for a batch job with one command and a check", small["sandbox"][1], "ms", 25)
    report("  with an edit instead, and no sandbox", small["git"][1], "ms")
    report("a whole batch job on 20 files", small["sandbox"][0], "ms")
    report("  on 20,000 files", large["sandbox"][0], "ms")
    report("  floor: one stat of each of those files", floor, "ms")
    for kind, name in [
        ("sandbox", "20,000 against 20, less that floor"),
        ("git", "the same with no sandbox"),
        ("plain", "the same with no sandbox and no git"),
    ]:
        report(f"  {name}", (large[kind][0] - floor) / small[kind][0], "x", 1.5)
        # Threads share the stats, so only in CPU time is the floor exactly what they cost.
        report("    in CPU time", (large[kind][1] - floor) / small[kind][1], "x", 1.5)


def median_start(bench, change):
    starts = []
    for number in range(RUNS + 2):
        change(number)
        # A scan does not trust timestamps from its last 20 ms, and would repeat its work next time.
        time.sleep(0.03)
        bench.start(["Done."]).finish(0)
        starts.append(bench.first_request())
    return median(starts[2:])


def warm_start(_):
    bench = Bench(20)
    with closing(bench.reins) as reins:
        project = reins.project
        loads = []
        for _ in range(RUNS):
            began = time.perf_counter()
            subprocess.run([reins.binary, "--help"], stdout=subprocess.DEVNULL, check=True)
            loads.append((time.perf_counter() - began) * 1000)

        def edit(number):
            reins.files({"src/d0/f0.c": f"edit {number}\n"})

        def commit(number):
            reins.files({f"src/d1/new{number}.c": "new\n"})
            commit_all(project)

        report("start to first request on 20 files", median_start(bench, lambda _: 0), "ms", 30)
        report("  floor: loading the binary", median(loads), "ms")
        git(project, "config", "gc.auto", "0")
        reins.files(source_files(LARGE))
        commit_all(project)
        report("  on 20,000 files", median_start(bench, lambda _: 0), "ms")
        report("  floor: one stat of each of those files", stat_floor(project), "ms")
        report("  after one edit", median_start(bench, edit), "ms", 200)
        report("  after one commit", median_start(bench, commit), "ms", 200)


PARTS = [warm_job, warm_start]
