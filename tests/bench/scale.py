"""How time and memory grow with files, turns and output."""

import json
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from tests.bench.bench import RUNS, Bench, peak_megabytes, reads, report
from tests.bench.crowd import crowd
from tests.bench.timed_model import TimedModel
from tests.support.harness import wait_for
from tests.support.model import bash, call

# Each row has the tool call, the equivalent arguments for rg, and text that both must find.
SEARCHES = [
    (call("grep", pattern="file 31337,"), ["-n", "file 31337,"], "f31337.c:1:"),
    (call("grep", pattern=r"\w+ 4242\d\b"), ["-n", r"\w+ 4242\d\b"], "f42429.c:1:"),
    (
        call("grep", pattern="FILE 777,", ignore_case=True),
        ["-ni", "FILE 777,"],
        "f777.c:1:",
    ),
    (call("glob", pattern="**/f4242*.c"), ["--files", "-g", "**/f4242*.c"], "f42429.c"),
]


def held(bench, steps):
    """Runs a job up to a request that is never answered. Returns its seconds, memory and
    results."""
    job = bench.start([*steps, None])
    wait_for(lambda: len(bench.model.exchanges) > len(steps) or job.process.poll(), 600)
    seconds, megabytes = bench.model.exchanges[-1].began - bench.began, peak_megabytes(job)
    job.kill()
    events = bench.reins.events(f"job{bench.jobs}")
    return seconds, megabytes, [e["data"]["text"] for e in events if e["type"] == "result"]


def rg_seconds(folder, arguments, wanted):
    began = time.perf_counter()
    done = subprocess.run(["rg", *arguments, "."], cwd=folder, capture_output=True, text=True)
    assert wanted in done.stdout
    return time.perf_counter() - began


def search(bench):
    for step, arguments, wanted in SEARCHES:
        results = held(bench, [step] * (RUNS + 1))[2]
        assert all(wanted in result for result in results)
        ours = median(bench.model.turn_times()[1:])
        theirs = median(rg_seconds(bench.reins.project, arguments, wanted) for _ in range(RUNS))
        report(f"{step.name} {step.arguments['pattern']} on 50,000 files", ours * 1000, "ms")
        report(f"  against rg's {theirs * 1000:.0f} ms", ours / theirs, "x", 1.5)


def report_tenfold(what, small, large):
    report(f"{what}: time", large[0] / small[0], "x", 10)
    report(f"{what}: memory", large[1] / small[1], "x", 10)


def files(_):
    first, command = {}, {}
    for count in (100, 5000, 50_000):
        bench = Bench(count)
        with closing(bench.reins):
            first[count] = held(bench, [bash("true")])
            held(bench, [bash("true")] * 200)
            command[count] = median(bench.model.turn_times()[2:])
            if count == 50_000:
                search(bench)
    report("bash true on 50,000 files, against 100", command[50_000] / command[100], "x", 1.5)
    report("a new project of 50,000 files: its first command", first[50_000][0], "s")
    report_tenfold("  against 5,000 files", first[5000], first[50_000])


def cpu_seconds(running):
    threads = Path(f"/proc/{running.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def seconds_to_send(sizes):
    """Returns the CPU time that it takes only to write requests of these sizes to a socket."""
    model = TimedModel(["Done."] * len(sizes))
    with closing(model):
        body = memoryview(b"x" * max(sizes))
        with socket.create_connection(("127.0.0.1", model.port)) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            began = time.thread_time()
            for size, reply in zip(sizes, model.responses, strict=True):
                connection.sendall(b"Content-Length: %d\r\n\r\n" % size)
                connection.sendall(body[:size])
                connection.recv(len(reply), socket.MSG_WAITALL)
            return time.thread_time() - began


def cost_of_turns(bench, count):
    """Returns the CPU seconds of a job's turns, those of sending alone, and its peak memory."""
    job = bench.start([None])
    wait_for(lambda: bench.model.exchanges)
    start = cpu_seconds(job)
    job.kill()
    job = bench.start([*(reads(1000) * 2)[:count], None])
    wait_for(lambda: len(bench.model.exchanges) > count, 600, every=0.05)
    seconds, megabytes = cpu_seconds(job) - start, peak_megabytes(job)
    job.kill()
    return seconds, seconds_to_send([e.size for e in bench.model.exchanges]), megabytes


def turns(_):
    bench = Bench()
    bench.reins.agent["limits"]["turns"] = 10_000
    with closing(bench.reins):
        few, many = cost_of_turns(bench, 200), cost_of_turns(bench, 2000)
    report("2,000 turns: CPU", many[0], "s")
    report("  floor: only sending each request whole", many[1], "s")
    report("  against 200 turns: CPU", many[0] / few[0], "x")
    report("  against 200 turns: that floor", many[1] / few[1], "x")
    report("  against 200 turns: CPU above it", (many[0] - many[1]) / (few[0] - few[1]), "x", 10)
    report("  against 200 turns: memory", many[2] / few[2], "x", 10)


def batch_start(bench):
    def seconds(count):
        lines = [{"id": n, "task": "Look.", "project": "project"} for n in range(count)]
        (bench.reins.folder / "lines").write_text(json.dumps(lines))
        bench.model.play([None])
        began = time.perf_counter()
        running = bench.reins.start("batch", "lines", "--out", f"out{count}", "-j", "1")
        wait_for(lambda: bench.model.exchanges, every=0.05)
        running.kill()
        return bench.model.exchanges[0].began - began

    floor, few, many = seconds(1), seconds(1000), seconds(10_000)
    report("a batch of 10,000 lines: its first request", many, "s")
    report("  floor: a batch of one line", floor, "s")
    report("  against 1,000 lines", many / few, "x", 10)


def flood(bench):
    quiet = held(bench, [bash("true")])[1]
    _, loud, [result] = held(bench, [bash("yes 'a line of output' | head -c 200000000")])
    assert "a line of output" in result
    report("200 MB of output: memory grows by", loud - quiet, "MB", 5)


PARTS = [files, turns, batch_start, flood, crowd]


def scale(_):
    bench = Bench()
    with closing(bench.reins):
        for part in PARTS:
            part(bench)
