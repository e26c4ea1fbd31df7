"""What it costs to start a sandbox from a cached base, or from a job's saved state."""

import subprocess
import time
from contextlib import closing
from statistics import median

from tests.bench.bench import Bench, report
from tests.support.model import bash, read

STARTS = 15
FORKS = 64
BARE_BUBBLEWRAP = (
    "bwrap --unshare-all --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib "
    "--symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp bash -c true"
).split()
# 1 GB in 10,000 files, which the project ignores.
BUILD = (
    "echo build >.gitignore; mkdir build; "
    "head -c 1000000000 /dev/urandom | split -b 100000 -a 4 - build/"
)
USE_BUILD = "test -s build/aaaa && echo more >>build/aaaa"


def bare_bubblewrap_ms():
    began = time.perf_counter()
    subprocess.run(BARE_BUBBLEWRAP, check=True)
    return (time.perf_counter() - began) * 1000


def first_command_ms(bench):
    bench.start([read("src/d0/f0.c"), bash("true"), "Done."]).finish(0, 600)
    return bench.model.turn_times()[1] * 1000


def first_command(_):
    small, large = Bench(20), Bench(20_000)
    with closing(small.reins), closing(large.reins):
        cold = [first_command_ms(small), first_command_ms(large)]
        # The three take turns, so that a change in the machine's speed affects them alike.
        rounds = [
            (first_command_ms(small), first_command_ms(large), bare_bubblewrap_ms())
            for _ in range(STARTS)
        ]
    on_small, on_large, floor = map(median, zip(*rounds, strict=True))
    report("first command on a new base of 20 files", cold[0], "ms")
    report("  of 20,000 files", cold[1], "ms")
    report("warm first command on 20 files", on_small, "ms")
    report("  on 20,000 files", on_large, "ms")
    report("  20,000 against 20", on_large / on_small, "x", 1.5)
    report("  floor: bare bubblewrap running `bash -c true`", floor, "ms")
    report("  20 files against that floor", on_small / floor, "x", 3)


def disk_megabytes(folder):
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) / 1000


def continue_ms(bench, *arguments):
    """Returns the time that the first command takes after `send` or `fork`."""
    mark = f"used-{time.monotonic_ns()}"
    bench.model.play([bash(f"{USE_BUILD} && touch {mark}"), "Done."])
    assert mark in bench.reins(*arguments, "--json").json["changed"]
    return bench.model.turn_times()[0] * 1000


def saved_state(_):
    bench = Bench()
    with closing(bench.reins) as reins:
        bench.start([bash(BUILD), "Done."]).finish(0, 600)
        before = disk_megabytes(reins.state)
        forks = [continue_ms(bench, "fork", "job1", "More.") for _ in range(FORKS)]
        added = disk_megabytes(reins.state) - before
        sends = [continue_ms(bench, "send", "job1", "More.") for _ in range(STARTS)]
    report("first command of a fork, with 1 GB of build output", median(forks), "ms", 100)
    report("  of a follow-up", median(sends), "ms", 100)
    report("  the slowest of them all", max(forks + sends), "ms")
    report(f"disk added by each of {FORKS} forks", added / FORKS, "MB", 1)


PARTS = [first_command, saved_state]
