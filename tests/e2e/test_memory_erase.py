"""`memory erase` leaves no trace in the store, and says what the jobs' logs still hold."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.harness import once, wait_for
from tests.support.model import bash, read, write

NOTE = "/memories/me/note.md"
MARK = "zqxjmarker"


def traces(reins):
    """The files of the store that have the mark; on PostgreSQL, the tables."""
    if "store" not in reins.config:
        return [f.name for f in reins.state.glob("store.db*") if MARK.encode() in f.read_bytes()]
    columns = {"blobs": "encode(data, 'escape')", "events": "data", "passages": "text"}
    like = f"LIKE '%{MARK}%'"
    return [t for t, c in columns.items() if reins.query(f"SELECT 1 FROM {t} WHERE {c} {like}")]


@pytest.mark.smoke
@pytest.mark.parametrize("repeats", [1, 50_000])
def test_every_version_leaves_the_files_of_a_store_that_is_in_use(reins, server, repeats):
    ann = server.user("ann")
    ann.ask("PUT", f"/v1/memories/file?path={NOTE}.other", b"stays", 200)
    for number in range(3):
        ann.ask("PUT", f"/v1/memories/file?path={NOTE}", f"{MARK}{number} ".encode() * repeats, 200)
    ann.ask("DELETE", f"/v1/memories/file?path={NOTE}", status=200)
    assert traces(reins)
    reins.env["REINS_TOKEN"] = ann.token
    erased = reins("memory", "erase", NOTE, "--server", server.url, "--json").json
    assert (erased["versions"], erased["jobs"], erased["kept"]) == (4, [], 0)
    assert traces(reins) == []
    ann.get(f"/v1/memories/log?path={NOTE}", 404)
    ann.post("/v1/memories/restore", {"path": NOTE, "version": 1}, 404)
    ann.post("/v1/memories/erase", {"path": NOTE}, 404)
    assert ann.ask("GET", f"/v1/memories/file?path={NOTE}.other").body == b"stays"


def test_the_logs_that_hold_it_are_named_and_can_be_removed(reins, server):
    server.start()  # so that the write-ahead log outlives each command
    reins("memory", "put", NOTE, input=MARK.encode())
    reins.run(read(NOTE), read(NOTE), bash(f"true\ncat {NOTE}"), "Mended.")
    reins.config["memory"] = {"me": "review"}
    reins.run(write(NOTE, f"{MARK} too"), id="proposer")
    assert reins("search", "mended", "--json").json["results"]
    told = reins("memory", "erase", NOTE).out
    assert "still hold that text: job, proposer" in told and "reins gc" in told
    assert reins("search", MARK, "--json").json["results"] == []
    assert reins("memory", "proposals", "--json").json["proposals"] == []
    assert traces(reins)
    for job in ["job", "proposer"]:
        reins("rm", job)
    reins("gc")
    assert traces(reins) == []


@pytest.mark.usefixtures("transport")
def test_a_running_job_loses_the_file_that_it_wrote(reins):
    erased = []
    look = once(lambda: erased, bash("ls /memories/me"))
    reins.model.script = [bash(f"printf zqxj%s marker > {NOTE}"), look]
    job = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    assert traces(reins)
    erased.append(reins("memory", "erase", NOTE, "--json").json)
    job.finish(0)
    assert erased[0]["kept"] == 0 and traces(reins) == []
    assert reins.model.requests[-1].results[1] == "(no output)"


@pytest.mark.usefixtures("transport")
def test_a_content_that_a_job_also_has_is_kept_and_reported(reins):
    reins.run(write("a", MARK))
    reins("memory", "put", NOTE, input=MARK.encode())
    assert "has the same file" in reins("memory", "erase", NOTE).out
    assert MARK in reins("diff", "job").out


def test_others_write_while_an_erasure_waits_for_a_reader(reins, server):
    reins.config.pop("store", None)
    ann, bob = server.user("ann"), server.user("bob")
    ann.ask("PUT", f"/v1/memories/file?path={NOTE}", MARK.encode(), 200)
    with closing(sqlite3.connect(reins.state / "store.db")) as reader, ThreadPoolExecutor() as pool:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM blobs").fetchall()
        erasure = pool.submit(ann.post, "/v1/memories/erase", {"path": NOTE})
        wait_for(lambda: not reins.query("SELECT 1 FROM blobs"))
        bob.ask("PUT", f"/v1/memories/file?path={NOTE}", b"Mine.", 200)
        assert not erasure.done()
        reader.rollback()
        erasure.result()
    assert traces(reins) == []
