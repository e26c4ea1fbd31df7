"""`reins store backup`, `reins store copy`, and jobs that expire."""

import json
import os
import shutil
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.harness import wait_for
from tests.support.model import SILENCE, bash, call, write

MOMENT = 1e-9  # in days


@pytest.fixture
def on_sqlite(reins):
    reins.config.pop("store", None)


def query(path, sql):
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        return database.execute(sql).fetchall()


def ids(reins):
    return sorted(job["id"] for job in reins("ls", "--json").json["jobs"])


def removals(reins):
    lines = map(json.loads, reins("audit", "--json").stdout.splitlines())
    return [(entry["job"], entry["who"]) for entry in lines if entry["what"] == "remove"]


def start_silent_job(reins, id):
    asked = len(reins.model.requests)
    reins.model.script = [SILENCE]
    job = reins.start_job(id=id)
    wait_for(lambda: len(reins.model.requests) > asked)
    return job


def test_a_backup_of_a_running_server_is_restored_and_its_job_goes_on(on_sqlite, reins, server):
    ann, backup = server.user("ann"), reins.folder / "backup.db"
    ann.run(write("a", "first\n"), id="ended")
    overlay = ann.ask("GET", "/v1/jobs/ended/overlay.zip", status=200).body
    saved, asked = threading.Event(), len(reins.model.requests)
    reins.model.script = [write("b", "second\n"), lambda _: saved.wait(120) and bash("cat b")]
    ann.submit("midway")
    wait_for(lambda: len(reins.model.requests) == asked + 2)
    done = reins("store", "backup", backup, "--json", umask=0).json
    saved.set()
    assert done == {"file": str(backup), "bytes": backup.stat().st_size}
    assert backup.stat().st_mode & 0o777 == 0o600
    assert [path.name for path in reins.folder.glob("*backup*")] == ["backup.db"]
    ann.wait("midway")
    ann.run("Done.", id="later")
    server.stop()
    reins("gc")

    shutil.rmtree(reins.state)
    reins.state.mkdir()
    shutil.copy(backup, reins.state / "store.db")
    assert query(reins.state / "store.db", "PRAGMA journal_mode") == [("wal",)]
    reins.model.script = [bash("cat b")]
    server.start()
    ann.wait("midway")
    assert reins.model.requests[-1].last[0].endswith("second\n")
    assert ids(reins) == ["ended", "midway"]
    assert ann.ask("GET", "/v1/jobs/ended/overlay.zip", status=200).body == overlay
    reins("audit", "verify")


def test_a_backup_holds_whole_transactions_only(on_sqlite, reins):
    reins("memory", "put", "/memories/me/a", input=b"a")
    store, enough = reins.state / "store.db", threading.Event()
    query(store, "CREATE TABLE pairs AS SELECT 0 AS n, randomblob(4000000) AS filler")
    query(store, "INSERT INTO pairs SELECT * FROM pairs")

    def keep_writing():
        while not enough.is_set():
            query(store, "UPDATE pairs SET n = n + 1")

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        for copy in [reins.folder / name for name in "abc"]:
            reins("store", "backup", copy)
            assert query(copy, "PRAGMA integrity_check") == [("ok",)]
            assert query(copy, "SELECT count(*), count(DISTINCT n) FROM pairs") == [(2, 1)]
    finally:
        enough.set()
        writer.join()


def test_a_backup_that_cannot_be_made_leaves_nothing(on_sqlite, reins):
    assert "--state" in reins("store", "backup", "copy", code=2).err and not reins.state.exists()
    reins("memory", "put", "/memories/me/a", input=os.urandom(20_000).hex().encode())
    assert "exists" in reins("store", "backup", reins.state / "store.db", code=2).err
    assert reins("store", "backup", "copy", before=["prlimit", "--fsize=65536"], code=1).err
    assert "nowhere/copy" in reins("store", "backup", "nowhere/copy", code=None).err
    assert not list(reins.folder.glob("*copy*"))


def test_gc_removes_ended_jobs_with_their_subagents_and_no_others(reins):
    reins.agent["tools"] = ["write", "task"]

    def step(request):
        own = (
            write("a", "x" * 5000) if "child" in request.texts[0] else call("task", prompt="child")
        )
        return "Done." if request.turn else own

    reins.model.script = step
    reins.run(id="ended")
    start_silent_job(reins, "parked").signal(signal.SIGTERM).finish(5)
    start_silent_job(reins, "killed").kill()
    start_silent_job(reins, "running")
    assert reins("gc", "--json").json["jobs"] == 0
    reins.config["expire_days"] = 1
    assert reins("gc", "--json").json["jobs"] == 0
    reins.config["expire_days"] = MOMENT
    assert reins("gc", "--json").json["jobs"] == 1
    assert ids(reins) == ["killed", "parked", "running"]
    assert removals(reins) == [("ended~1", "(reins)"), ("ended", "(reins)")]
    reins("audit", "verify")


def test_a_job_is_as_old_as_its_last_event(on_sqlite, reins):
    for id in ["old", "taken-up"]:
        reins.run(write("a", id), "Done.", id=id)
    query(reins.state / "store.db", "UPDATE jobs SET created = created - 3 * 86400")
    query(reins.state / "store.db", "UPDATE events SET time = time - 3 * 86400")
    reins("send", "taken-up", "Once more.")
    reins.config["expire_days"] = 4
    assert reins("gc", "--json").json["jobs"] == 0
    reins.config["expire_days"] = 2
    freed = reins("gc", "--json").json
    assert (freed["jobs"], freed["blobs"] > 0) == (1, True) and ids(reins) == ["taken-up"]
    reins.config["expire_days"] = 0
    assert "expire_days" in reins("gc", code=2).err


def test_a_server_expires_jobs_and_keeps_their_cost(reins, server):
    reins.entry["price"] = {"input": 1000, "output": 1000}
    ann = server.user("ann")
    ann.run("Done.", id="before")
    reins.config["expire_days"] = MOMENT
    assert "reloaded" in server.reload()
    wait_for(lambda: ann.ask("GET", "/v1/jobs/before").status == 404, every=0.1)
    spent = ann.get("/v1/me")["budget"]["spent"]
    ann.submit("after")
    wait_for(lambda: ann.ask("GET", "/v1/jobs/after").status == 404, every=0.1)
    assert ann.get("/v1/me")["budget"]["spent"] > spent > 0
    assert removals(reins) == [("@ann/before", "(reins)"), ("@ann/after", "(reins)")]
