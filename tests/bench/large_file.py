"""What a large file costs: memory on its way through reins, and the store's size."""

import os
import subprocess
import time

from tests.bench.bench import Bench, peak_megabytes, peak_or_zero, report
from tests.support.files import commit_all, git
from tests.support.model import bash, call
from tests.support.server import Server

SIZE = 200_000_000
MAKE = f"head -c {SIZE} /dev/urandom > made.bin"


def write_noise(path, size):
    with path.open("wb") as file:
        for _ in range(size // 1_000_000):
            file.write(os.urandom(1_000_000))


def poke(path, offset):
    return bash(f"printf changed | dd of={path} bs=1 seek={offset} conv=notrunc status=none")


def watch(running):
    """Returns the command's seconds and its peak memory."""
    began, peak = time.perf_counter(), 0
    while running.process.poll() is None:
        peak = max(peak, peak_or_zero(running))
        time.sleep(0.005)
    running.finish(0)
    return time.perf_counter() - began, peak


def store_megabytes(reins):
    return (reins.state / "store.db").stat().st_size / 1e6


def made_by_a_job(bench):
    reins = bench.reins
    report(
        "peak memory, no large file (the floor)", watch(bench.start([bash("true"), "."]))[1], "MB"
    )
    seconds, peak = watch(bench.start([bash(MAKE), call("grep", pattern="no such text"), "Done."]))
    report("peak memory, a job makes a 200 MB binary", peak, "MB", 100)
    report("  its time", seconds, "s")
    began = time.perf_counter()
    floor = f"{MAKE} && sha256sum made.bin && cp made.bin 1 && cp 1 2 && cp 1 3 && sync 1 2 3"
    subprocess.run(floor, shell=True, cwd=reins.folder, check=True, stdout=subprocess.DEVNULL)
    report("  making, hashing and three copies (the floor)", time.perf_counter() - began, "s")
    peak = watch(reins.start("overlay", "apply", reins.out / "overlay.zip", "-C", reins.project))[1]
    report("peak memory, applying it", peak, "MB", 100)
    peak = watch(bench.start([poke("made.bin", SIZE // 2), "Done."]))[1]
    report("peak memory, a job edits it in the project", peak, "MB", 100)


def committed(bench):
    write_noise(bench.reins.project / "data.bin", SIZE)
    git(bench.reins.project, "config", "core.compression", "0")
    commit_all(bench.reins.project)
    peak = watch(bench.start([bash("true"), "Done."]))[1]
    report("peak memory, it is in git's history", peak, "MB", 100)


def through_a_server(bench):
    write_noise(bench.reins.project / "data.bin", SIZE)
    server = Server(bench.reins)
    bench.reins.env.update(REINS_TOKEN=server.user("ann").token, REINS_SERVER=server.url)
    peak = watch(bench.start([poke("data.bin", SIZE // 2), "Done."]))[1]
    report("peak memory, a client uploads and downloads it", peak, "MB", 100)
    report("peak memory, its server", peak_megabytes(server.running), "MB", 100)
    server.stop()


def versions(bench):
    write_noise(bench.reins.project / "app.db", 10_000_000)
    touches = [poke("app.db", n * 490_000) for n in range(20)]
    bench.start([*touches, bash("rm app.db"), "Done."]).finish(0)
    report(
        "stored: 10 MB, touched 20 times (the floor is 10)", store_megabytes(bench.reins), "MB", 20
    )


def beyond_the_limit(bench):
    command = "for n in 1 2 3 4 5 6 7 8 9; do truncate -s 250M huge$n; done"
    bench.start([bash("true"), bash(command), "Done."]).finish(0)
    assert len(bench.reins.result["left_out"]) == 9
    report("time until changes of over 2 GiB are refused", bench.model.turn_times()[1], "s", 1)


def large_file(_):
    for part in (made_by_a_job, committed, through_a_server, versions, beyond_the_limit):
        bench = Bench(20)
        try:
            part(bench)
        finally:
            bench.reins.close()
