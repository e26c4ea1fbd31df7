"""One user of a server cannot use up what the others need."""

import json
import socket
import sqlite3
from contextlib import ExitStack, closing

import pytest

from tests.e2e.test_server import upload
from tests.support.harness import wait_for
from tests.support.model import bash


def begin(stack, user, line, *headers):
    """Sends a request's head, and leaves its connection open."""
    user.server.connect()
    link = stack.enter_context(socket.create_connection(("127.0.0.1", user.server.port), 60))
    lines = [f"{line} HTTP/1.1", "Host: x", f"Authorization: Bearer {user.token}", *headers]
    link.sendall("\r\n".join([*lines, "", ""]).encode())
    return link


def status_of(link):
    with link.makefile("rb") as answer:
        return int(answer.readline().split()[1])


def terminal(stack, user):
    upgrade = ["Connection: Upgrade", "Upgrade: reins-terminal"]
    return begin(stack, user, "GET /v1/jobs/job/terminal", *upgrade)


def is_listening(port):
    with socket.socket() as link:
        return link.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.smoke
def test_requests_that_hang_hold_up_no_other_user(on_sqlite, reins, server):
    ann, bob = server.user("ann"), server.user("bob")
    ann.run("Done.")
    with ExitStack() as stack:
        store = stack.enter_context(closing(sqlite3.connect(reins.state / "store.db")))
        store.execute("BEGIN IMMEDIATE")
        links = [begin(stack, ann, "POST /v1/jobs/job/share") for _ in range(300)]
        for _ in range(20):
            assert bob.get("/v1/jobs")["jobs"] == []
        store.rollback()
        assert [status_of(link) for link in links] == [200] * 300


def test_a_server_stops_with_requests_waiting(on_sqlite, reins, server):
    ann = server.user("ann")
    ann.run("Done.")
    with ExitStack() as stack:
        store = stack.enter_context(closing(sqlite3.connect(reins.state / "store.db")))
        store.execute("BEGIN IMMEDIATE")
        for _ in range(20):
            begin(stack, ann, "POST /v1/jobs/job/share")
        server.nobody.get("/openapi.json")
        server.running.process.terminate()
        wait_for(lambda: not is_listening(server.port))
        store.rollback()
    running, server.running = server.running, None
    running.finish(0)


def test_stalled_uploads_leave_capacity_for_others(server):
    ann, bob = server.user("ann"), server.user("bob")
    head = ["POST /v1/uploads/blobs", f"Content-Length: {256 << 20}", "Expect: 100-continue"]
    with ExitStack() as stack:
        assert [status_of(begin(stack, ann, *head)) for _ in range(3)] == [100, 100, 429]
        upload(bob, bytes(1 << 20))
        ann.run("Done.")
    wait_for(lambda: ann.ask("POST", "/v1/uploads/blobs", bytes(1 << 17)).status == 200)


def test_terminals_are_few_and_take_no_slot_of_the_server(reins, server):
    server.settings["slots"] = 1
    ann, bob = server.user("ann"), server.user("bob")
    ann.run(bash("true"))
    wait_for(lambda: reins.query("SELECT holder FROM jobs") == [(None,)])
    with ExitStack() as stack:
        assert status_of(terminal(stack, ann)) == 101
        wait_for(reins.boxes)
        assert [status_of(terminal(stack, ann)) for _ in range(16)] == [101] * 15 + [429]
        bob.run("Done.", id="other")


def test_a_terminal_ends_with_its_token(reins, server):
    ann = server.user("ann")
    ann.run(bash("true"))
    wait_for(lambda: reins.query("SELECT holder FROM jobs") == [(None,)])
    with ExitStack() as stack:
        link = terminal(stack, ann)
        assert status_of(link) == 101
        wait_for(reins.boxes)
        reins("user", "token", "ann", "--revoke", "all")
        assert link.recv(1) == b""
    wait_for(lambda: not reins.boxes())


def test_gc_spares_the_tree_of_an_upload_that_has_no_job_yet(reins, server):
    ann = server.user("ann")
    (blob,) = upload(ann, b"x")
    files = [{"path": "a", "mode": "100644", "size": 1, "blob": blob}]
    (manifest,) = upload(ann, json.dumps(files).encode())
    # The server looks up the group after it saves the tree and before it creates the job.
    body = {"task": "t", "upload": {"manifest": manifest, "name": "n"}, "share": "strangers"}
    ann.post("/v1/jobs", body, 403)
    reins("gc")
    assert reins.query("SELECT count(*) FROM blobs") == [(3,)]


def test_an_inbox_message_after_the_end_is_consumed(reins, server):
    ann = server.user("ann")
    ann.run("Done.")
    reins.query("INSERT INTO mail (job, type, text) VALUES ('@ann/job', 'cancel', '')")
    reins.query("UPDATE jobs SET due = 1")
    wait_for(lambda: reins.query("SELECT due, holder FROM jobs") == [(None, None)])
    assert reins.query("SELECT * FROM mail") == [] and ann.status() == "done"


@pytest.mark.parametrize("copies", [3, 2100])
def test_a_filter_gives_the_same_whether_few_or_many_match(reins, server, copies):
    ann, bob, root = server.user("ann"), server.user("bob"), server.user("root", admin=True)
    ann.run("Done.")
    bob.run("Done.")
    reins.query(
        f"WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < {copies})"
        " INSERT INTO jobs (key, id, created, claimed, epoch, seq, status, summary, owner, project)"
        " SELECT key || i, id, i, 0, 1, seq, status, summary, owner, project"
        " FROM jobs, c WHERE key = '@ann/job'"
    )

    def owners(user, filter):
        return [job["owner"] for job in user.get(f"/v1/jobs?limit=3&{filter}")["jobs"]]

    for filter in ["status=done", "project=app", "project=app&status=done"]:
        assert owners(root, filter) == ["bob", "ann", "ann"] and owners(bob, filter) == ["bob"]
    assert owners(root, "owner=ann") == ["ann"] * 3
    assert owners(bob, "owner=ann") == owners(ann, "project=app&status=failed") == []
