"""`reins store backup`, `reins store copy`, and jobs that expire."""

import json
import os
import shutil
import signal
import sqlite3
import sys
import threading
from contextlib import closing

import pytest

from tests.e2e.test_batch import lines_for
from tests.support.harness import ROOT, once, wait_for
from tests.support.model import SILENCE, Stream, bash, by_turn, call, write

MOMENT = 1e-9  # in days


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
    reins.model.script = [Stream([SILENCE])]
    job = reins.start_job(id=id)
    wait_for(lambda: len(reins.model.requests) > asked)
    return job


def test_a_backup_of_a_running_server_is_restored_and_its_job_continues(on_sqlite, reins, server):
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


@pytest.mark.smoke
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


@pytest.mark.usefixtures("transport")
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


def tables_of_the_schema():
    with closing(sqlite3.connect(":memory:")) as database:
        for file in ["schema.sql", *sorted((ROOT / "store/db").glob("schema_?.sql"))]:
            database.executescript((ROOT / "store/db" / file).read_text())
        names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
        return {
            name: database.execute(f"PRAGMA table_info({name})").fetchall()
            for (name,) in database.execute(names).fetchall()
            if name != "held_counts"  # triggers fill it
        }


def fill_every_table(store):
    """One row of awkward values, and one with every null that is allowed."""
    full = {"TEXT": "it's \\ \u00e9\n", "INTEGER": 2**40 + 1, "REAL": 1e9 / 7, "BLOB": b"\0\xff"}
    bare = {"TEXT": "", "INTEGER": 0, "REAL": 0.0, "BLOB": b""}
    with closing(sqlite3.connect(store)) as database, database:
        for table, columns in tables_of_the_schema().items():
            rows = [
                [full[kind] for _, _, kind, *_ in columns],
                [bare[kind] if needed or key else None for _, _, kind, needed, _, key in columns],
            ]
            marks = ", ".join("?" * len(columns))
            if table != "identity":
                database.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


def rows_on_postgres(postgres, table):
    return [json.loads(line) for line in postgres.sql(f"SELECT row_to_json(t) FROM {table} t")]


def test_a_copy_has_every_value_of_every_table(on_sqlite, reins, postgres):
    store = reins.state / "store.db"
    reins("ls")
    fill_every_table(store)
    before = shutil.copy(store, reins.folder / "before.db")
    copied, rows = reins("store", "copy", postgres.url(), "--json").json, 0
    for table, columns in tables_of_the_schema().items():
        here = {
            tuple("\\x" + value.hex() if isinstance(value, bytes) else value for value in row)
            for row in query(before, f"SELECT * FROM {table}")
        }
        there = [tuple(row[c[1]] for c in columns) for row in rows_on_postgres(postgres, table)]
        assert here and len(there) == len(here) and set(there) == here, table
        rows += len(here)
    assert copied["rows"] == rows


def test_a_team_continues_after_a_copy(on_sqlite, reins, server, postgres):
    ann, store = server.user("ann"), reins.state / "store.db"
    reins.files({"empty": "", "large": os.urandom(3_000_000)})
    ann.run(write("a", "first\n"), "It was a walrus.", id="ended")
    assert len(ann.get("/v1/search?q=walrus")["results"]) == 1
    overlay = ann.ask("GET", "/v1/jobs/ended/overlay.zip", status=200).body
    wait = "touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; echo attached"
    reins.model.script = [bash(wait)]
    ann.submit("midway")
    wait_for(lambda: reins.box_has("begun"))
    assert "running" in reins("store", "copy", postgres.url(), code=2).err
    server.stop()
    query(store, "INSERT INTO mail VALUES (700, 'gone', 'send', '')")
    query(store, "DELETE FROM mail")
    head = reins("audit", "verify", "--json").json["head"]
    [(identity,)] = query(store, "SELECT id FROM identity")

    reins.config["store"] = postgres.url()
    assert reins("store", "copy", "--json").json["jobs"] == 2
    assert "not empty" in reins("store", "copy", code=2).err
    assert "pg_dump" in reins("store", "backup", "copy", code=2).err
    assert postgres.sql("SELECT id FROM identity") == [identity]
    mail = "INSERT INTO mail (job, type, text) VALUES ('gone', 'send', '') RETURNING id"
    assert postgres.sql(mail) == ["701"]
    store.unlink()
    server.start()
    reins.touch_in_box("go")
    ann.wait("midway")
    assert reins.model.requests[-1].last == ["attached\n"]
    assert ann.ask("GET", "/v1/jobs/ended/overlay.zip", status=200).body == overlay
    assert [job["id"] for job in ann.get("/v1/search?q=walrus")["results"]] == ["ended"]
    assert reins("audit", "verify", "--head", head, "--json").json["head"] != head
    server.stop()
    reins("gc")
    del reins.config["store"]


@pytest.mark.parametrize("how", ["backup", "copy"])
def test_a_stored_batch_continues_in_the_new_store(on_sqlite, reins, server, request, how):
    ann = server.user("ann")
    reins.entry["price"] = {"input": 1, "output": 1}
    reins.model.script = lambda _: Stream([SILENCE])
    body = {"lines": lines_for(*"abc", project="app"), "slots": 1, "usd": 50}
    ann.ask("PUT", "/v1/batches/night", body, 200)
    wait_for(lambda: reins.model.requests)
    server.stop()
    if how == "backup":
        reins("store", "backup", "backup.db")
        shutil.rmtree(reins.state)
        reins.state.mkdir()
        shutil.copy(reins.folder / "backup.db", reins.state / "store.db")
    else:
        reins.config["store"] = request.getfixturevalue("postgres").url()
        reins("store", "copy")
        (reins.state / "store.db").unlink()
    go = threading.Event()
    reins.model.script = once(go.is_set, "Done.")
    server.start()
    wait_for(lambda: len(reins.model.requests) == 2)
    batch = ann.get("/v1/batches/night")
    assert (batch["slots"], batch["usd"]) == (1, 50)
    assert sorted(job["status"] for job in batch["jobs"]) == ["queued", "queued", "running"]
    go.set()
    for id in "abc":
        assert ann.wait(f"night-{id}")["task"] == id
    server.stop()
    reins.config.pop("store", None)


def test_the_old_store_leaves_the_vms_of_its_copy_alone(on_sqlite, reins, postgres):
    reins.config["vms"] = {"box": {"driver": "local"}}
    hold = bash("touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; echo attached")
    reins.model.script = by_turn(hold)
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    job.signal(signal.SIGTERM).finish(5)
    reins("store", "copy", postgres.url())
    reins("rm", "job")
    assert reins("gc", "--json").json["vms"] == 0
    reins.config["store"] = postgres.url()
    reins.touch_in_box("go")
    assert reins.run() == ["attached\n"]
    del reins.config["store"]


def test_a_copy_that_fails_leaves_nothing_and_can_be_tried_again(on_sqlite, reins, postgres):
    assert "postgresql://" in reins("store", "copy", code=2).err
    assert "--state" in reins("store", "copy", postgres.url(), code=2).err
    reins("memory", "put", "/memories/me/a", input=b"kept")
    job = start_silent_job(reins, "job")
    assert "running" in reins("store", "copy", postgres.url(), code=2).err
    job.signal(signal.SIGINT).finish(130)
    identity = postgres.sql("SELECT id FROM identity")
    own = reins.query("SELECT id FROM identity")
    postgres.sql("ALTER TABLE memory_heads ADD CONSTRAINT refusal CHECK (version < 0)")
    failed = reins("store", "copy", postgres.url(), code=None)
    assert failed.code and "the table memory_heads" in failed.err
    assert [table for table in tables_of_the_schema() if rows_on_postgres(postgres, table)] == [
        "identity"
    ]
    assert postgres.sql("SELECT id FROM identity") == identity
    assert reins.query("SELECT id FROM identity") == own
    postgres.sql("ALTER TABLE memory_heads DROP CONSTRAINT refusal")
    reins.config["store"] = postgres.url()
    reins("store", "copy")
    assert reins("memory", "get", "/memories/me/a").out == "kept" and ids(reins) == ["job"]
    del reins.config["store"]


def test_a_copy_is_refused_while_a_server_runs_on_the_database(on_sqlite, reins, server, postgres):
    reins("ls")
    reins.config["store"] = postgres.url()
    server.start()
    wait_for(lambda: postgres.sql("SELECT 1 FROM leases"), every=0.1)
    assert "running on the PostgreSQL" in reins("store", "copy", code=2).err
    server.stop()


@pytest.mark.long
def test_a_copy_takes_less_memory_than_the_store_has(on_sqlite, reins, postgres):
    reins("ls")
    query(
        reins.state / "store.db",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400)"
        " INSERT INTO blobs SELECT randomblob(32), 0, zeroblob(500000) FROM n",
    )
    peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    peak += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    reins.env["ASAN_OPTIONS"] += ":quarantine_size_mb=1"
    done = reins("store", "copy", postgres.url(), before=[sys.executable, "-c", peak])
    assert int(done.out.split()[-1]) < 120_000  # KiB
    assert postgres.sql("SELECT sum(length(data)) FROM blobs") == ["200000000"]
