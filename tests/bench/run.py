"""Measures speed and memory. docs/performance.md gives the method. Arguments choose the parts."""

import json
import os
import shutil
import subprocess
import sys
import time
from statistics import median

from tests.bench.bench import RUNS, Bench, edits, peak_or_zero, reads, report, source_files
from tests.bench.broker import broker
from tests.bench.cluster import cluster
from tests.bench.eval_report import eval_report
from tests.bench.fairness import fairness
from tests.bench.large_file import large_file
from tests.bench.live import live
from tests.bench.many_changes import many_changes
from tests.bench.mcp import mcp
from tests.bench.new_commit import new_commit
from tests.bench.overload import overload
from tests.bench.scale import PARTS as SCALE
from tests.bench.server import server
from tests.bench.sessions import sessions
from tests.bench.tools import tools
from tests.bench.traces import traces
from tests.bench.vms import vms
from tests.bench.warm_job import PARTS as WARM
from tests.bench.workspaces import PARTS as WORKSPACES
from tests.peers.trials import many_trials, trials
from tests.support.files import put_files
from tests.support.harness import Reins, wait_for
from tests.support.model import bash, by_turn, call, read


def one_job(bench):
    starts = []
    for _ in range(RUNS):
        bench.start([read("src/d0/f0.c"), "Done."]).finish(0)
        starts.append(bench.first_request())
    report("start to first model request", median(starts), "ms", 30)
    kinds = [("read", reads(50), 2), ("edit", edits(50), 2), ("bash true", [bash("true")] * 50, 6)]
    for name, steps, goal in kinds:
        bench.start([*steps, "Done."]).finish(0)
        report(
            f"time added per turn: {name}", median(bench.model.turn_times()[1:]) * 1000, "ms", goal
        )
    job = bench.start([*reads(20), *edits(20), *[bash("true")] * 20, "Done."])
    peak = 0
    while job.process.poll() is None:
        peak = max(peak, peak_or_zero(job))
        time.sleep(0.001)
    job.finish(0)
    report("peak memory, one job", peak, "MB", 25)


def long_job(bench):
    job = bench.start([*reads(505), None])
    wait_for(lambda: len(bench.model.exchanges) == 506)
    times = bench.model.turn_times()
    report(
        "time added at turn 500, against turn 5", median(times[490:]) / median(times[1:10]), "x", 2
    )
    resumes = []
    for _ in range(RUNS):
        job.kill()
        job = bench.start([None], again=True)
        wait_for(lambda: bench.model.exchanges)
        resumes.append(bench.first_request())
    job.kill()
    report("resuming a job of 500 turns", median(resumes), "ms", 100)


def subagents(_):
    for files in (100, 50_000):
        bench = Bench(files)
        bench.reins.agent["tools"] = ["read", "task"]
        bench.start([*[call("task", prompt="Look."), "Seen."] * 30, "Done."]).finish(0)
        starts = bench.model.turn_times()[2::2]
        report(f"a subagent's start, {files:,} files", median(starts) * 1000, "ms", 10)
        bench.reins.close()


def batch(bench):
    reins = Reins()
    reins.model.script = by_turn(edits(1), bash("grep -c 'version 1' src/d0/f0.c"))
    lines = [{"id": n, "task": "Edit.", "project": str(bench.reins.project)} for n in range(200)]
    (reins.folder / "jobs").write_text("".join(json.dumps(line) + "\n" for line in lines))
    began, peak = time.perf_counter(), 0
    running = reins.start("batch", "jobs", "--out", "out", "-j", "16")
    while running.process.poll() is None:
        peak = max(peak, peak_or_zero(running))
        time.sleep(0.02)
    report("200 jobs with an edit and a command, -j 16", time.perf_counter() - began, "s", 60)
    report("peak memory of that batch", peak, "MB", 100)
    running.finish(0)
    assert [r.last for r in reins.model.requests if r.turn == 2] == [["1\n"]] * 200
    reins.close()


def apply(bench):
    reins = bench.reins
    old, new = (
        put_files(reins.folder / "old", {}),
        put_files(reins.folder / "new", source_files(10_000)),
    )
    reins("overlay", "pack", old, new, "-o", "large.zip")
    commands = {
        "reins": [reins.binary, "overlay", "apply", "../large.zip"],
        "unzip": ["sh", "-c", "unzip -qo ../large.zip -x '.reins/*' && sync"],
    }
    times = {name: [] for name in commands}
    for run in range(5):
        for name, command in commands.items():
            target = put_files(reins.folder / f"{name}{run}", {})
            os.sync()
            began = time.perf_counter()
            subprocess.run(command, cwd=target, check=True, stdout=subprocess.DEVNULL)
            times[name].append(time.perf_counter() - began)
    report("applying an overlay of 10,000 files", median(times["reins"]), "s")
    report(
        "the same, against unzip and sync", median(times["reins"]) / median(times["unzip"]), "x", 2
    )
    shutil.rmtree(new)


def main():
    parts = [one_job, long_job, subagents, batch, apply, vms, broker, server, tools, mcp, cluster]
    bench = Bench()
    try:
        for part in [
            *parts,
            live,
            traces,
            sessions,
            overload,
            many_changes,
            fairness,
            large_file,
            new_commit,
            eval_report,
            *WARM,
            *WORKSPACES,
            *SCALE,
            trials,
            many_trials,
        ]:
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(bench)
    finally:
        bench.reins.close()


if __name__ == "__main__":
    main()
