"""What one new commit adds to a job, in a repository with a long history."""

import random
import subprocess
import time
from contextlib import closing
from statistics import median

from tests.bench.bench import RUNS, Bench, report
from tests.support.files import GIT_ENV, commit_all, git
from tests.support.model import bash

COMMITS = 20_000


def add_history(project):
    """Each commit replaces one of 500 files with 4 KB that do not compress."""
    noise = random.Random(1)
    command = ["git", "-C", project, "fast-import", "--quiet"]
    with subprocess.Popen(command, env=GIT_ENV, stdin=subprocess.PIPE) as importer:
        for n in range(COMMITS):
            parent = "" if n else "from refs/heads/main^0\n"
            importer.stdin.write(
                f"commit refs/heads/main\ncommitter t <t> {1_700_000_000 + n} +0000\ndata 0\n"
                f"{parent}M 644 inline data/d{n % 20}/f{n % 500}\ndata 4096\n".encode()
                + noise.randbytes(4096)
            )
    assert importer.returncode == 0
    git(project, "reset", "-q", "--hard")
    git(project, "tag", "-am", "an old release", "v1", f"HEAD~{COMMITS - 10}")


def job_seconds(bench):
    head = git(bench.reins.project, "rev-parse", "HEAD")
    bench.start([bash("git rev-parse HEAD v1"), "Done."]).finish(0)
    seconds = time.perf_counter() - bench.began
    events = bench.reins.events(f"job{bench.jobs}")
    [result] = [event["data"]["text"] for event in events if event["type"] == "result"]
    assert result.startswith(head) and "fatal" not in result
    return seconds


def megabytes(folder):
    done = subprocess.run(["du", "-sk", folder], capture_output=True, text=True)
    return int(done.stdout.split()[0]) * 1024 / 1e6


def new_commit(_):
    bench = Bench(100)
    with closing(bench.reins):
        reins = bench.reins
        add_history(reins.project)
        report(f"the first job on {COMMITS:,} commits", job_seconds(bench), "s")
        floor = median(job_seconds(bench) for _ in range(RUNS))
        before, times = megabytes(reins.state), []
        for n in range(RUNS):
            reins.files({"src/d0/f0.c": f"/* version {n} */\n"})
            commit_all(reins.project)
            times.append(job_seconds(bench))
        report("a job after one new commit", median(times), "s", 0.2)
        report("  its floor: a job with no new commit", floor, "s")
        report(
            "  disk added to the state folder", (megabytes(reins.state) - before) / RUNS, "MB", 1
        )
