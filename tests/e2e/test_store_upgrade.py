"""Stores of the first release, from the dumps that first_release/make.py writes. Their paths are
replaced, so their audit chains do not verify."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.e2e.first_release.make import NOTE, TOKEN_FILE
from tests.support.files import put_files
from tests.support.model import call, read
from tests.support.server import User


@pytest.fixture(params=["sqlite", "postgres"], autouse=True)
def old_store(request, reins):
    dump = Path(__file__).with_name("first_release") / f"{request.param}.sql"
    script = dump.read_text().replace("@FOLDER@", str(reins.folder))
    reins.agent["tools"] = ["read", "write", "recall"]
    if request.param == "postgres":
        reins.use_postgres()
        reins.database.sql(script)
        return
    reins.config.pop("store", None)
    reins.state.mkdir()
    with closing(sqlite3.connect(reins.state / "store.db")) as store:
        store.executescript(script)


def test_memories_are_whole_and_an_agents_stay_with_their_project(reins):
    texts = [reins("memory", "get", NOTE, "--version", n).out for n in [1, 2]]
    assert texts == ["by a person", "by an agent"]
    assert reins("memory", "get", "/memories/me/orphan.md").out == "of a removed job"
    look = [read(NOTE), call("recall", query="seal"), read("/memories/all/accepted")]
    reins.model.script = list(look)
    reins("run", "Go.", "-C", put_files(reins.folder / "other", {"a": "a"}))
    note, found, accepted = reins.model.requests[-1].results
    assert "by a person" in note and "tusks" not in found and "yes" in accepted
    assert "orphan" not in reins.model.requests[-1].system
    note, found, _ = reins.run(*look, id="new")
    assert "by an agent" in note and "tusks" in found
    reins.model.script = ["Still here."]
    reins("send", "job", "More.")
    reins("resume", "job")
    assert reins("show", "job", "--json").json["answer"] == "Still here."


def test_tokens_proposals_and_removed_users(reins, server):
    ann = User(server, "ann", reins("memory", "get", TOKEN_FILE).out)
    (token,) = reins("user", "ls", "--json").json["users"][0]["tokens"]
    assert round((token["expires"] - time.time()) / 86400) == 90
    assert ann.get("/v1/jobs/a")["status"] == "done"
    ann.post("/v1/proposals/2/accept")
    bob = server.user("bob")
    assert bob.get("/v1/jobs")["jobs"] == [] and bob.get(f"/v1/memories/log?path={NOTE}", 404)
    assert "maybe" in bob.run(read("/memories/all/waiting"))[0]
    assert reins("memory", "get", NOTE, "--user", "bob:1").out == "bob's"


def test_an_upgraded_store_queues_a_batch_beside_its_old_jobs(reins, server):
    ann = User(server, "ann", reins("memory", "get", TOKEN_FILE).out)
    lines = [{"id": id, "task": "Go.", "project": "app"} for id in "xy"]
    ann.ask("PUT", "/v1/batches/night", {"slots": 1, "lines": lines}, 200)
    ann.wait("night-y")
    assert [job["status"] for job in ann.get("/v1/batches/night")["jobs"]] == ["done"] * 2
    assert ann.get("/v1/jobs/a")["status"] == "done"


def test_spending_keeps_what_can_be_known(reins):
    def rows(by):
        report = reins("usage", "--by", by, "--from", first, "--to", last, "--json").json
        assert report["total"] == {
            "usd": 7.5,
            "input": 805,
            "output": 81,
            "jobs": 4,
            "unpriced": 880,
        }
        return {row["key"]: (row["input"], row["jobs"]) for row in report["rows"]}

    ((when,),) = reins.query("SELECT max(time) FROM spending")
    first, last = (time.strftime("%F", time.gmtime(when + days * 86400)) for days in (-1, 1))
    for day, job, amounts in [(0, "@ann/gone", "5, 2, 1"), (1, "@ann/gone~1", "2.5, 3, 0")]:
        reins.query(
            f"INSERT INTO spending VALUES ('ann', {when + day * 86400}, '{job}', 4, {amounts})"
        )
    assert rows("user") == {"ann": (305, 2), "bob": (200, 1), "(operator)": (300, 1)}
    assert rows("group") == {"dev": (305, 2), "(none)": (500, 2)}
    assert rows("project") == {"app": (500, 2), str(reins.project): (300, 1), "(unknown)": (5, 1)}
    assert rows("model") == {"main": (800, 3), "(unknown)": (5, 1)}
    assert rows("agent") == {"default": (800, 3), "(unknown)": (5, 1)}
    assert reins.query("SELECT sum(usd) FROM group_spending WHERE grps = 'dev'") == [(7.5,)]
