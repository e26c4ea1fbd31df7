"""Each user's storage quota."""

import os
import struct

import pytest

from tests.support.harness import wait_for
from tests.support.model import bash, by_turn, write

KB = 1000
FULL = "storage quota of 1 MiB"


@pytest.fixture
def ann(reins, server):
    server.settings["users"] = {"ann": {"storage_mb": 1}}
    reins.model.script = by_turn()
    return server.user("ann", "dev")


def use(user):
    return user.get("/v1/storage")["users"][0]


def remove(user, id):
    wait_for(lambda: user.ask("DELETE", f"/v1/jobs/{id}").status == 200)


def as_ann(reins, ann):
    reins.env.update(REINS_TOKEN=ann.token, REINS_SERVER=ann.server.url)


def test_a_job_that_passes_the_quota_finishes_and_new_work_waits_for_space(reins, server, ann):
    bob, admin = server.user("bob"), server.user("root", admin=True)
    ann.run("Done.", id="small")
    ann.run(write("big", "x" * 700 * KB), write("more", "y"), "Done.")
    assert ann.get("/v1/jobs/job")["changed"] == ["big", "more"]
    assert 1400 * KB < use(ann)["jobs"] == use(ann)["bytes"] < 1500 * KB
    assert [job["id"] for job in ann.get("/v1/storage")["largest_jobs"]] == ["job", "small"]
    for method, path, body in [
        ("POST", "/v1/jobs", {"task": "Go.", "project": "app"}),
        ("POST", "/v1/jobs/small/messages", {"text": "More."}),
        ("POST", "/v1/jobs/small/fork", {"text": "More."}),
        ("POST", "/v1/uploads/missing", {"blobs": ["0" * 64]}),
        ("PUT", "/v1/memories/file?path=/memories/me/a.md", b"text"),
    ]:
        message = ann.ask(method, path, body, 429).json["error"]["message"]
        assert f"your {FULL} is full" in message and "`reins rm`" in message
    lines = [{"id": id, "task": "Go.", "project": "app"} for id in "ab"]
    refused = ann.ask("PUT", "/v1/batches/night", {"lines": lines}, 200).json["refused"]
    assert [FULL in line["reason"] for line in refused] == [True, True]
    ann.submit("small", status=200)
    assert b"+y" in ann.ask("GET", "/v1/jobs/job/changes.patch", status=200).body
    bob.run("Done.")
    assert use(bob)["quota"] == 100 << 30 and len(bob.get("/v1/storage?all=true")["users"]) == 1
    bob.get("/v1/storage?user=ann", 403)
    assert [u["user"] for u in admin.get("/v1/storage?all=true")["users"]] == ["ann", "bob", "root"]
    remove(ann, "job")
    ann.run("Done.", id="next")


@pytest.mark.long
def test_an_upload_counts_once_and_until_its_last_job_is_removed(reins, ann):
    as_ann(reins, ann)
    reins.files({"data": os.urandom(600 * KB), "a": "1"})
    reins.run(id="one")
    reins.files({"a": "2"})
    reins.run(id="two")
    assert use(ann)["projects"] == 600 * KB + 2
    assert "585.9 KiB" in reins("storage").out
    reins.files({"data": os.urandom(600 * KB)})
    reins.run(id="three", code=5)
    assert f"your {FULL} has no room for 0.6 MiB more" in reins.done.err
    remove(ann, "one")
    assert use(ann)["projects"] == 600 * KB + 1
    remove(ann, "two")
    assert use(ann)["bytes"] == 0 and use(ann)["unused_uploads"] > 600 * KB
    reins.run(id="three")


@pytest.mark.long
def test_uploads_that_no_job_has_are_bounded_and_stop_nothing_else(ann):
    def upload():
        return ann.ask(
            "POST", "/v1/uploads/blobs", struct.pack("<Q", 900 * KB) + os.urandom(900 * KB)
        )

    assert [upload().status for _ in range(3)] == [200, 200, 429]
    assert "deleted after a day" in upload().json["error"]["message"]
    ann.run("Done.")


@pytest.mark.long
def test_every_version_of_a_memory_counts_until_it_is_erased(reins, ann):
    path = "/v1/memories/file?path=/memories/dev/a.md"
    statuses = [ann.ask("PUT", path, letter * 400 * KB).status for letter in [b"a", b"b", b"c"]]
    assert statuses == [200, 200, 429] and use(ann)["memories"] == 800 * KB
    as_ann(reins, ann)
    reins("memory", "erase", "/memories/dev/a.md")
    assert use(ann)["memories"] == 0


@pytest.mark.long
def test_files_that_commands_make_count_also_in_jobs_from_before_quotas(reins, server, ann):
    ann.run(bash("head -c 1500000 /dev/urandom > big"), "Done.")
    counted = use(ann)["jobs"]
    assert 1500 * KB < counted < 1600 * KB
    server.stop()
    reins.query("UPDATE jobs SET bytes = NULL")
    server.start()
    wait_for(lambda: use(ann)["jobs"] == counted)
    assert "ann" in reins("storage").out


def test_only_a_servers_users_have_a_quota(reins, transport):
    reins.run(write("a", "x" * 50 * KB), "Done.")
    shown = reins("storage").out
    assert ("100.0 GiB" if transport else "There are no users") in shown
