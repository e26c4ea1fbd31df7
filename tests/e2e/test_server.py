"""The API: jobs, events, uploads, and bad requests."""

import hashlib
import io
import json
import signal
import socket
import struct
import subprocess
import threading
import time
import zipfile

import pytest

from tests.support.files import commit_all, git, put_files
from tests.support.harness import wait_for
from tests.support.model import SILENCE, Stream, bash, read, write
from tests.support.server import read_events


@pytest.fixture
def ann(server):
    return server.user("ann")


@pytest.mark.smoke
def test_a_job_goes_in_and_its_files_come_out(reins, ann):
    reins.files({"a": "old\n"})
    assert ann.run(bash("cat a; echo new > a"), "All done.") == ["old\n"]
    job = ann.get("/v1/jobs/job")
    assert (job["answer"], job["changed"], job["project"]) == ("All done.", ["a"], "app")
    overlay = zipfile.ZipFile(io.BytesIO(ann.ask("GET", "/v1/jobs/job/overlay.zip").body))
    assert overlay.read("a") == b"new\n"
    assert b"-old\n+new\n" in ann.ask("GET", "/v1/jobs/job/changes.patch").body
    assert ann.get("/v1/jobs/job/trajectory.json")["steps"][-1]["message"] == "All done."
    assert ann.submit(status=200)["status"] == "done" and len(reins.model.requests) == 2
    assert ann.submit(task="Another.", status=409)["error"]["code"] == "conflict"
    assert list((reins.state / "downloads").iterdir()) == []


def test_a_message_reopens_a_job_and_a_cancel_ends_it(reins, ann):
    ann.run("First.")
    reins.model.script = [bash("touch work ~/begun; sleep 999")]
    assert ann.post("/v1/jobs/job/messages", {"text": "More."})["status"] in ("queued", "running")
    wait_for(lambda: reins.box_has("begun"))
    assert reins.model.requests[-1].texts[-1] == "More."
    assert [(vm["job"], vm["state"]) for vm in ann.get("/v1/vms")["vms"]] == [("job", "running")]
    ann.ask("DELETE", "/v1/jobs/job", status=409)
    ann.post("/v1/jobs/job/cancel")
    assert ann.wait(status="cancelled")["changed"] == ["work"]


def test_pages_and_filters(reins, ann):
    for number in range(7):
        ann.submit(f"j{number}")
    ann.wait("j6")
    seen, cursor = [], ""
    while cursor is not None:
        page = ann.get(f"/v1/jobs?limit=3&project=app&cursor={cursor}")
        seen.append([job["id"][1] for job in page["jobs"]])
        cursor = page["next"]
    assert seen == [[*"654"], [*"321"], ["0"]]
    assert ann.get("/v1/jobs?status=failed")["jobs"] == ann.get("/v1/jobs?project=x")["jobs"] == []
    for wrong in ["limit=0", "limit=x", "cursor=zz", "cursor=00", "owner=%ff", "owner=%00"]:
        ann.get(f"/v1/jobs?{wrong}", 400)


def test_events_arrive_as_they_happen_and_resume(reins, ann):
    go = threading.Event()
    reins.model.script = [write("a", ""), lambda _: go.wait(60) and "Streamed."]
    ann.submit()
    events = read_events(ann.open("GET", "/v1/jobs/job/events?live=true"))
    early = [next(events)]
    while early[-1]["data"]["type"] != "result":
        early.append(next(events))
    go.set()
    rest = list(events)
    assert "".join(e["data"]["text"] for e in rest if e.get("event") == "text") == "Streamed."
    logged = [event for event in early + rest if "id" in event]
    assert [event["data"] for event in logged] == reins.events()
    assert [event["id"] for event in logged] == list(range(1, len(logged) + 1))
    again = ann.open("GET", "/v1/jobs/job/events", headers={"Last-Event-ID": "3"})
    assert list(read_events(again)) == logged[3:]


def test_a_stream_ends_with_the_right_to_see_it(reins, server):
    ann, bob = server.user("ann", "dev"), server.user("bob", "dev")
    reins.model.script = [Stream([SILENCE])]
    ann.submit(share="dev")
    events = read_events(bob.open("GET", "/v1/jobs/job/events"))
    next(events)
    ann.post("/v1/jobs/job/share", {"group": None})
    assert "end" not in [event["data"]["type"] for event in events]


def metric(user, name):
    lines = user.ask("GET", "/metrics", status=200).body.decode().splitlines()
    return float(next(line for line in lines if line.startswith(f"{name} ")).split()[-1])


def test_a_stall_of_the_loop_is_counted_for_its_whole_length(ann):
    name = "reins_loop_delay_seconds"
    wait_for(lambda: metric(ann, f"{name}_count"))
    ann.server.running.signal(signal.SIGSTOP)
    time.sleep(0.6)
    ann.server.running.signal(signal.SIGCONT)
    wait_for(lambda: metric(ann, f"{name}_count") - metric(ann, name + '_bucket{le="0.25"}') >= 5)
    assert metric(ann, f"{name}_sum") > 1


def test_stalled_readers_hold_nothing_up_and_are_disconnected(reins, ann):
    reins.files({"long": ("x" * 99 + "\n") * 400})
    reins.agent["limits"] = {"repeats": 0}
    reins.entry["context"] = 10**8
    go = threading.Event()
    reins.model.script = [lambda _: go.wait(60) and [read("long")] * 400]
    ann.submit()
    stalled = [ann.open("GET", "/v1/jobs/job/events") for _ in range(20)]
    go.set()
    ann.wait()
    assert (
        metric(ann, "reins_event_streams") == 20 and metric(ann, 'reins_jobs{status="done"}') == 1
    )
    assert sum(event["data"]["type"] == "result" for event in read_events(stalled[0])) == 400
    for response in stalled:
        response.close()
    wait_for(lambda: metric(ann, "reins_event_streams") == 0)


def upload(user, *contents):
    user.post("/v1/uploads/blobs", b"".join(struct.pack("<Q", len(c)) + c for c in contents))
    return [hashlib.sha256(content).hexdigest() for content in contents]


def submit_files(user, files, status=201, id="job"):
    (manifest,) = upload(user, json.dumps(files).encode())
    body = {"id": id, "task": "t", "upload": {"manifest": manifest, "name": "mine"}}
    return user.post("/v1/jobs", body, status)


def test_an_upload_is_a_project_and_a_hash_gives_another_user_nothing(reins, server, ann):
    reins.agent["hide"] = [".env"]
    (blob,) = upload(ann, b"secret\n")
    files = [{"path": path, "mode": "100644", "size": 7, "blob": blob} for path in ["a", ".env"]]
    reins("gc")
    assert ann.post("/v1/uploads/missing", {"blobs": [blob, "0" * 64]})["missing"] == ["0" * 64]
    reins.model.script = [bash("ls -A; cat a")]
    submit_files(ann, files)
    assert ann.wait()["project"] == "mine"
    assert reins.model.requests[-1].results == [".git\na\nsecret\n"]
    bob = server.user("bob")
    assert bob.post("/v1/uploads/missing", {"blobs": [blob]})["missing"] == [blob]
    assert "not been uploaded" in submit_files(bob, files, 400)["error"]["message"]
    submit_files(bob, [], id="empty")
    bob.wait("empty")


def test_a_manifest_is_checked(ann):
    (blob,) = upload(ann, b"x")
    good = {"path": "a", "mode": "100644", "size": 1, "blob": blob}
    for wrong in [{"path": "../a"}, {"path": "/a"}, {"path": ".git/x"}, {"mode": "0"}, {"size": 2}]:
        submit_files(ann, [{**good, **wrong}], 400)
    for wrong in [[good, good], [good, {**good, "path": "a/b"}], [7], {}, [[[]] * 9999]]:
        submit_files(ann, wrong, 400)
    ann.post("/v1/uploads/blobs", struct.pack("<Q", 9) + b"short", 400)


def test_a_caller_names_nothing_on_the_servers_disk(reins, ann):
    for project in [str(reins.project), "project", ".", "../etc"]:
        assert "unknown project" in ann.submit(project=project, status=400)["error"]["message"]
    for key in ["repo", "mounts", "vm", "setup", "out", "owner"]:
        ann.submit(status=400, **{key: "x"})
    for wrong in [{"id": "../x"}, {"ref": "--upload-pack=x"}, {"task": " "}, {"task": "a\0b"}]:
        ann.submit(status=400, **wrong)


def test_a_box_sees_nothing_of_the_servers_home(reins, ann):
    tools = put_files(reins.home / ".local/bin", {"tool": ""})
    put_files(reins.project / "node_modules", {"module": ""})
    reins.env["PATH"] += f":{tools}"
    put_files(reins.home, {".gitconfig": "[user]\nname = operator\n"})
    find = f"find {reins.folder} ~ /workspace/node_modules -type f 2>&-"
    files, settings = ann.run(bash(f"{find} | cat"), bash("cat ~/.gitconfig; env"))
    assert files == "/home/agent/.gitconfig\n"
    assert "operator" not in settings and str(reins.home) not in settings


def test_each_job_gets_the_repository_as_it_is_now(reins, server, ann):
    reins.config["projects"]["app"] = {"repo": str(reins.project)}
    for text in ["one", "two"]:
        commit_all(put_files(reins.project, {"a": text}))
        assert ann.run(read("a"), id=text) == [f"     1\t{text}\n"]
    old = git(reins.project, "rev-parse", "HEAD~")
    assert ann.run(read("a"), id="old", ref=old) == ["     1\tone\n"]


def test_bad_requests_get_a_quick_and_clear_answer(server, ann):
    for body in [b"", b"{", b"[]", b"[" * 100_000, b'{"task": 1}', b"[" + b"0," * 200_000 + b"0]"]:
        assert ann.post("/v1/jobs", body, 400)["error"]["code"] == "usage"
    ann.post("/v1/jobs", bytes(18 << 20), 413)
    ann.ask("POST", "/v1/jobs", None, 413, {"Content-Length": str(1 << 40)})
    server.nobody.ask("POST", "/v1/uploads/blobs", None, 401, {"Content-Length": str(200 << 20)})
    ann.ask("GET", "/v1/me", None, 431, {"Padding": "x" * 40_000})
    assert ann.ask("PUT", "/v1/jobs", status=405).headers["Allow"] == "GET, POST"
    ann.get("/v1/nothing", 404)
    assert "default-src 'none'" in ann.ask("HEAD", "/").headers["Content-Security-Policy"]


def test_a_body_in_chunks_is_held_to_the_limit_too(server, ann):
    for size, status in [(0, 201), (18, 413)]:
        connection = server.connect()
        chunks = [b'{"project": "app", "task": "x', *[b"x" * (1 << 20)] * size, b'"}']
        connection.request(
            "POST", "/v1/jobs", iter(chunks), {"Authorization": f"Bearer {ann.token}"}
        )
        assert connection.getresponse().status == status
        connection.close()


def test_connections_beyond_the_limit_are_told_so(server, ann):
    held = [socket.create_connection(("127.0.0.1", server.start().port))]
    held += [socket.create_connection(("127.0.0.1", server.port)) for _ in range(1999)]
    ann.get("/v1/me", 429)
    for connection in held:
        connection.close()
    wait_for(lambda: ann.ask("GET", "/v1/me").status == 200)


def test_tls_and_what_needs_it(reins, server, ann):
    assert "--plain-http" in reins("serve", "--listen", "0.0.0.0:0", code=2).err
    reins("serve", "--listen", "7347", code=2)
    certificate, key = reins.folder / "certificate", reins.folder / "key"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], capture_output=True)
    server.settings["tls"] = {"certificate": str(certificate), "key": str(certificate)}
    assert "server.tls" in reins("serve", "--listen", "127.0.0.1:0", code=2).err
    server.settings["tls"]["key"] = str(key)
    assert ann.run(write("a", "")) and server.url.startswith("https://")
    assert list(read_events(ann.open("GET", "/v1/jobs/job/events")))[-1]["data"]["type"] == "end"


@pytest.mark.parametrize("text", ["\f", "\u00a0\u3000 ", "\x85\x1c"])
def test_a_task_of_only_white_space_is_refused(ann, text):
    assert "empty" in ann.submit(task=text, status=400)["error"]["message"]
