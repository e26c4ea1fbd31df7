"""What a server costs with many jobs: waiting ones, and stored ones."""

import json
import resource
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

from tests.bench.bench import Bench, peak_megabytes, report
from tests.support.harness import wait_for
from tests.support.server import Server

WAITING, STORED, REQUESTS = 1000, 100_000, 200
QUERIES = ["", "?status=running", "?status=done", "?project=rare", "?owner=few"]


@contextmanager
def serving(steps):
    bench = Bench()
    bench.model.play(steps)
    server = Server(bench.reins)
    try:
        yield bench, server
    finally:
        server.stop()
        bench.reins.close()


def waiting_jobs():
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with serving([None] * WAITING) as (bench, server):
        server.settings.update(slots=WAITING, each_user={"slots": WAITING})
        ann = server.user("ann")
        for number in range(WAITING):
            ann.submit(f"j{number}")
        wait_for(lambda: len(bench.model.exchanges) == WAITING, 300)
        wait_for(lambda: bases(bench.reins) == WAITING, 300, every=0.5)
        name = "peak memory, 1,000 jobs waiting on the model"
        report(name, peak_megabytes(server.running), "MB", 150)


def bases(reins):
    with closing(sqlite3.connect(reins.state / "store.db")) as store:
        return store.execute("SELECT count(*) FROM events WHERE type = 'base'").fetchone()[0]


def store_copies(reins):
    """Fills the store with copies of the one job's row. Listing reads no events, so none are
    copied."""
    with closing(sqlite3.connect(reins.state / "store.db")) as store, store:
        created, seq, summary = store.execute("SELECT created, seq, summary FROM jobs").fetchone()
        for n in range(STORED - 1):
            owner = "many" if n % 2 else f"user{n % 50}"
            if n % 20_000 == 0:
                owner = "few"
            status = "done" if n % 10_000 else "failed"
            text = json.dumps({**json.loads(summary), "id": f"j{n}", "status": status})
            store.execute(
                "INSERT INTO jobs (key, id, created, claimed, epoch, seq, status, summary, owner,"
                " shared, project) VALUES (?, ?, ?, 0, 1, ?, ?, ?, ?, ?, ?)",
                [f"@{owner}/j{n}", f"j{n}", created - n - 1, seq, status, text, owner]
                + [None if n % 5 else f"group{n % 3}", "app" if n % 10_001 else "rare"],
            )


def processor_seconds(running):
    tasks = Path(f"/proc/{running.process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def time_list(name, user, query):
    times, before = [], processor_seconds(user.server.running)
    for _ in range(REQUESTS):
        began = time.perf_counter()
        user.ask("GET", f"/v1/jobs{query}", status=200)
        times.append(time.perf_counter() - began)
    report(f"list, p99: {name} {query}", sorted(times)[REQUESTS * 99 // 100] * 1000, "ms", 20)
    used = processor_seconds(user.server.running) - before
    report("  the server's processor time for each", used / REQUESTS * 1000, "ms")


def stored_jobs():
    with serving(["Done."]) as (bench, server):
        users = {
            "an admin": server.user("root", admin=True),
            "many jobs": server.user("many", "group0", "group1"),
            "few jobs": server.user("few"),
        }
        users["few jobs"].submit()
        users["few jobs"].wait()
        store_copies(bench.reins)
        for name, user in users.items():
            for query in QUERIES:
                time_list(name, user, query)


def server(_):
    waiting_jobs()
    stored_jobs()
