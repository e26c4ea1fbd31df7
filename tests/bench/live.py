"""How soon a command's output reaches a viewer, and what a viewer costs a turn."""

import re
import subprocess
import threading
import time
from statistics import median

from tests.bench.bench import Bench, report
from tests.support.harness import wait_for
from tests.support.live import gate
from tests.support.model import bash
from tests.support.server import Server

# Each line has the time at which it was written. Progress in a file shows a command's first 20.
STAMPS = [
    bash(f"for n in $(seq 20); do echo @$EPOCHREALTIME@; sleep {pause}; done")
    for pause in (0.002, 0.007, 0.03, 0.1)
]
OPENING = bash(f"echo ready-$?; {gate('go')}")
TURNS = 200


def measure_delays(name, reins, pipe):
    delays = []
    for line in pipe:
        if b"ready-0" in line:
            reins.touch_in_box("go")
        if stamp := re.search(rb"@([\d.]+)@", line):
            delays.append((time.time() - float(stamp[1])) * 1000)
    assert len(delays) == 20 * len(STAMPS)
    report(f"output to {name}, median", median(delays), "ms")
    report(f"output to {name}, slowest", max(delays), "ms", 50)


def local_delays(bench):
    reins = bench.reins
    bench.model.play([OPENING, *STAMPS, "Done."])
    job = reins.start(*reins.job_arguments(id="here"), stderr=subprocess.PIPE)
    measure_delays("`run`", reins, job.process.stderr)
    job.finish(0)
    reins("rm", "here")
    bench.model.play([OPENING, *STAMPS, "Done."])
    job = reins.start_job(id="there")
    wait_for(lambda: reins.box_has("go.waits"))
    logs = reins.start("logs", "-f", "there", stdout=subprocess.PIPE)
    measure_delays("another process", reins, logs.process.stdout)
    job.finish(0)
    logs.finish(0)
    reins("rm", "there")


def server_delays(bench, server, ann):
    reins = bench.reins
    bench.model.play([OPENING, *STAMPS, "Done."])
    ann.submit("remote")
    reins.env["REINS_TOKEN"] = ann.token
    logs = reins.start("logs", "-f", "remote", "--server", server.url, stdout=subprocess.PIPE)
    measure_delays("a server's client", reins, logs.process.stdout)
    logs.finish(0)


def turn_ms(bench, ann, id, is_watched):
    bench.model.play([*[bash("echo done")] * TURNS, "Done."])
    ann.submit(id)
    if is_watched:
        stream = ann.open("GET", f"/v1/jobs/{id}/events?live=1")
        threading.Thread(target=stream.read).start()
    wait_for(lambda: len(bench.model.exchanges) > TURNS, every=0.1)
    ann.wait(id)
    return median(bench.model.turn_times()[1:]) * 1000


def live(_):
    bench = Bench(100)
    local_delays(bench)
    server = Server(bench.reins)
    ann = server.user("ann")
    server_delays(bench, server, ann)
    times = {False: [], True: []}
    for run in range(6):
        times[bool(run % 2)].append(turn_ms(bench, ann, f"turns{run}", run % 2))
    report("`echo` turn on a server, with no viewer", median(times[False]), "ms", 6)
    report("the same, with a viewer", median(times[True]), "ms")
    server.stop()
    bench.reins.close()
