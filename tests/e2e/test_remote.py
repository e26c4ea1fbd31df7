"""The job commands through a real server."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from tests.e2e.test_batch import batch_name, lines_for, read_lines, save, statuses
from tests.support.files import Link, Program, commit_all, files_of, git, put_files
from tests.support.harness import once, wait_for
from tests.support.model import SILENCE, Status, Stream, bash, by_turn, read, write
from tests.support.sshd import Relay

FILES = ["changes.patch", "overlay.zip", "result.json", "trajectory.json"]


def act_as(reins, server, name):
    reins.env["REINS_TOKEN"] = server.tokens[name]


def serve(reins, server):
    app = put_files(reins.folder / "app", {"there": "on the server\n"})
    reins.config["projects"] = {"app": {"path": str(app)}}
    server.tokens = {name: server.user(name, "dev").token for name in ("ann", "bob")}
    reins.env["REINS_SERVER"] = server.url
    act_as(reins, server, "ann")
    yield server
    reins.env.pop("REINS_SERVER", None)


@pytest.fixture
def remote(reins, server):
    """Commands go through the server, as ann."""
    yield from serve(reins, server)


@pytest.fixture
def remote_with_tls(reins, server):
    certificate, key = reins.folder / "certificate", reins.folder / "key"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], capture_output=True)
    server.settings["tls"] = {"certificate": str(certificate), "key": str(key)}
    reins.env["SSL_CERT_FILE"] = str(certificate)
    yield from serve(reins, server)


def has_said(running, text, stream="stderr"):
    wait_for(lambda: text.encode() in os.pread(getattr(running, stream).fileno(), 1 << 20, 0))


def detach(reins, *flags, id="job"):
    return reins("run", "Do the task.", "-C", reins.project, "--detach", "--id", id, *flags)


def status_of(reins, id="job"):
    return reins("show", id, "--json").json["status"]


@pytest.mark.smoke
def test_run_gives_what_it_gives_here(reins, remote):
    reins.files({"a": "1\n", "go": Program(b"#!/bin/sh\necho ran > b\n"), "link": Link("a")})
    reins.model.script = by_turn(bash("./go; cat link >> b"), write("a", "2\n"), "All is well.")
    there = reins("run", "Do it.", "-C", reins.project, "--id", "job", "--out", reins.out)
    files, result, shown = files_of(reins.out), reins.result, reins("logs", "job").out
    del reins.env["REINS_SERVER"]
    reins.env["REINS_STATE"] = str(reins.folder / "alone")
    here = reins("run", "Do it.", "-C", reins.project, "--id", "job", "--out", reins.out)
    assert sorted(files) == FILES and reins.final_files()["b"] == b"ran\n1\n"
    assert files["overlay.zip"] == files_of(reins.out)["overlay.zip"]
    assert {**result, "seconds": 0} == {**reins.result, "seconds": 0}
    timeless = [[x for x in d.out.splitlines() if " after " not in x] for d in (there, here)]
    assert timeless[0] == timeless[1]
    progress = [d.err[d.err.index("> bash") :] for d in (there, here)]
    assert progress[0] == progress[1] and shown.endswith("All is well.\n--- done\n")


def test_uncommitted_work_goes_and_the_overlay_is_applied(reins, remote):
    reins.files({"a": "old\n", ".gitignore": "secret\n"})
    commit_all(reins.project)
    reins.files({"a": "edited\n", "new": "new\n", "secret": "x\n", os.fsdecode(b"\xff"): "odd\n"})
    said = reins.run(bash("cat a new secret $'\\xff' > b; cat b"), flags=["--apply"])
    assert "edited\nnew\n" in said[0] and "odd" in said[0] and "secret: No such file" in said[0]
    assert (reins.project / "b").read_text() == "edited\nnew\nodd\n"
    assert reins.result["base_commit"] == git(reins.project, "rev-parse", "HEAD")


def test_only_what_the_server_lacks_is_sent(reins, remote):
    reins.files({f"d/{n}": os.urandom(100_000) for n in range(100)})
    reins.files({f"small/{n}": str(n) for n in range(11_000)})
    relay = Relay(remote.port)
    try:
        reins.env["REINS_SERVER"] = f"http://127.0.0.1:{relay.port}"
        assert "Uploaded 11100 of 11100 files" in detach(reins, id="first").err
        first = max(relay.bytes_up, relay.bytes_down)
        reins.files({"d/0": "changed"})
        assert "Uploaded 1 of 11100 files" in detach(reins, id="second").err
        assert max(relay.bytes_up, relay.bytes_down) - first < 3_000_000 < 10_000_000 < first
    finally:
        relay.close()


@pytest.mark.long
def test_a_large_project_is_not_held_in_memory(reins, remote):
    reins.files({str(n): bytes([n]) * 4_000_000 for n in range(50)})
    reins.env["ASAN_OPTIONS"] += ":quarantine_size_mb=0"
    reins.model.script = [Stream([SILENCE])]
    running = reins.start_job()
    has_said(running, "job job")
    status = Path(f"/proc/{running.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 120_000
    reins("cancel", "job")
    assert "Uploaded 50 of 50" in running.finish(130).err


def test_a_remembered_file_is_sent_again_if_the_server_lacks_it(reins, remote):
    reins.files({"a": "kept\n"})
    wait_for(lambda: time.time() - (reins.project / "a").stat().st_ctime > 0.1)
    reins.run("Done.")
    act_as(reins, remote, "bob")
    assert "kept" in reins.run(read("a"))[0] and "Uploaded 1 of 1" in reins.done.err


def test_a_repository_is_fetched_here(reins, remote):
    reins.files({"a": "first\n"})
    commit_all(reins.project)
    first = git(reins.project, "rev-parse", "HEAD")
    reins.files({"a": "second\n"})
    commit_all(reins.project)
    assert "first" in reins.run(read("a"), flags=["--repo", reins.project, "--ref", first])[0]
    assert reins.result["base_commit"] == first
    assert "second" in reins.run(read("a"), flags=["--repo", reins.project], id="newest")[0]
    assert "first" in reins.run(read("a"), flags=["--ref", first], id="in-folder")[0]


def test_a_project_of_the_server_and_a_check(reins, remote):
    reins.model.script = [read("there"), "Done."]
    job = ["run", "Do it.", "--project", "app", "--json"]
    assert reins(*job, "--check", "test -e absent", code=4).json["status"] == "check_failed"
    assert "on the server" in reins.model.requests[1].results[0]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--vm local", "--vm cannot be used with a server"),
        ("--mount .", "--mount cannot be used with a server"),
        ("--setup true", "--setup cannot be used with a server"),
        ("--project nothing", 'Did you mean "app"?'),
        ("--agent nobody", 'unknown agent "nobody"'),
        ("--project app --apply", "--apply needs a folder"),
        ("--project app --share strangers", "strangers"),
        ("--detach --out out", "reins wait"),
    ],
)
def test_unsupported_options_are_refused(reins, remote, flags, words):
    assert words in reins("run", "Do it.", *flags.split(), code=2).err
    assert reins("ls", "--json").json["jobs"] == []


def test_a_detached_job_is_collected_by_wait(reins, remote):
    go = threading.Event()
    reins.model.script = [write("a", "1\n"), once(go.is_set, "All is well.")]
    id = reins("run", "Do it.", "-C", reins.project, "--detach").out.removesuffix("\n")
    waiting = reins.start("wait", id, "--apply", "-C", reins.project)
    has_said(waiting, "> write a")
    go.set()
    assert "All is well." in waiting.finish(0).out
    assert files_of(reins.project) == {"a": b"1\n"}
    (reins.project / "a").write_text("other\n")
    reins("wait", id, "--apply", cwd=reins.project)
    reins("wait", id, "--apply", "--state", reins.folder / "other", cwd=reins.project, code=6)
    assert reins("export", id, "--out", reins.out, "--json").json == reins.result
    assert sorted(files_of(reins.out)) == FILES
    assert reins("rm", id, "--json").json == {"removed": id}
    assert not files_of(reins.state / "fetched") and id in reins("show", id, code=2).err


def test_the_out_of_a_removed_job_is_not_taken_for_a_new_ones(reins, remote):
    reins.run("First.")
    reins("rm", "job", "--state", reins.folder / "another machine")
    reins("run", "Do it.", "-C", reins.project, "--id", "job")
    assert reins.result["answer"] == "First."


def test_ctrl_c_leaves_the_job_running_and_cancel_ends_it(reins, remote):
    reins.model.script = [write("a", "1\n"), Stream([SILENCE])]
    running = reins.start_job()
    has_said(running, "> write a")
    wait_for(lambda: len(reins.model.requests) == 2)
    said = running.signal(signal.SIGINT).finish(130).err
    assert "reins wait job" in said and "reins cancel job" in said
    assert status_of(reins) == "running" and reins("rm", "job", code=2)
    assert "is cancelled" in reins("cancel", "job").out and status_of(reins) == "cancelled"
    assert reins("wait", "job", "--json", code=130).json["changed"] == ["a"]


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_restart_of_the_server_leaves_no_gap_and_no_repeat(reins, remote, ending):
    reins.model.script = [write("a", "1\n"), Stream([SILENCE]), write("b", "2\n"), "The end."]
    running = reins.start_job()
    has_said(running, "> write a")
    wait_for(lambda: len(reins.model.requests) == 2)
    following = reins.start("logs", "-f", "job", "--json")
    has_said(following, '"result"', "stdout")
    getattr(remote, ending)()
    has_said(running, "Trying again")
    remote.start()
    said = running.finish(0).err
    assert [said.count(text) for text in ("> write a", "> write b", "The end.")] == [1, 1, 1]
    assert following.finish(0).out == reins("logs", "job", "--json").out
    assert reins.result["changed"] == ["a", "b"]


def test_a_shared_job_goes_by_its_owner(reins, remote):
    reins.run("Hers.", flags=["--share", "dev"])
    act_as(reins, remote, "bob")
    reins.run("His.")
    assert [job["key"] for job in reins("ls", "--json").json["jobs"]] == ["job", "ann/job"]
    assert "ann/job" in reins("ls").out and "His." in reins("show", "job").out
    assert reins("wait", "ann/job", "--json").json["answer"] == "Hers."
    reins("send", "ann/job", "Do more.", code=2)
    reins("share", "ann/job", "--none", code=2)
    act_as(reins, remote, "ann")
    assert "nobody" in reins("share", "job", "--none").out
    act_as(reins, remote, "bob")
    reins("show", "ann/job", code=2)
    act_as(reins, remote, "ann")
    assert reins("share", "job", "dev", "--json").json["shared"] == "dev"
    reins.env["REINS_TOKEN"] = "wrong"
    assert "REINS_TOKEN" in reins("ls", code=2).err


def check_ssh(reins, size):
    reins.run(write("a", "1\n"))
    data = os.urandom(size)
    done = reins("ssh", "job", "--", "cat; echo 2 >> a; echo no >&2; exit 7", input=data, code=7)
    assert done.stdout == data and done.err == "no\n"


def test_one_ssh_right_after_another(reins, remote):
    reins.run("Done.")
    for _ in range(12):
        reins("ssh", "job", "--", "echo x >> n")
    assert reins("ssh", "job", "--", "wc -l < n").out == "12\n"


def test_only_the_owner_gets_a_shell(reins, remote):
    reins.run("Done.", flags=["--share", "dev"])
    act_as(reins, remote, "bob")
    assert "HTTP" not in reins("ssh", "ann/job", "--", "true", code=2).err


def test_all_of_it_works_over_tls(reins, remote_with_tls):
    trusted = reins.env.pop("SSL_CERT_FILE")
    assert "SSL_CERT_FILE" in reins("ls", code=1).err
    reins.env["SSL_CERT_FILE"] = trusted
    reins.files({"big": os.urandom(3_000_000)})
    check_ssh(reins, 150_000)
    assert reins.result["changed"] == ["a"] and "> write a" in reins.done.err


def by_task(**scripts):
    return lambda request: scripts[request.texts[0]](request)


def test_a_batch_leaves_the_same_files_and_continues(reins, remote):
    reins.files({"a": "1\n"})
    good = by_turn(write("b", "2\n"), "Done.")
    reins.model.script = by_task(one=good, two=lambda _: Status(401), three=good)
    lines = [*lines_for("one", "two"), *lines_for("three", project="app")]
    batch = save(reins, lines)
    assert "2 of 3 done, 1 failed" in reins(*batch, code=1).out
    assert statuses(reins) == {"one": "done", "two": "failed", "three": "done"}
    assert sorted(files_of(reins.out / "one")) == FILES
    prediction = read_lines(reins, "predictions.jsonl")[0]
    assert prediction["model_name_or_path"] == "m" and "+2" in prediction["model_patch"]
    name = (reins.out / ".batch").read_text()
    assert reins("show", f"{name}-three").out.count("app") == 1

    asked, before = len(reins.model.requests), files_of(reins.out)
    (reins.out / "one/result.json").unlink()
    reins(*batch, code=1)
    assert len(reins.model.requests) == asked and files_of(reins.out) == before

    reins.model.script = good
    assert reins(*batch, "--retry", "--json").json["done"] == 3
    assert [line["attempt"] for line in read_lines(reins)] == [1, 2, 1]
    assert json.loads((reins.out / "two/result.json").read_text()) == read_lines(reins)[1]
    lines[0]["task"] = "another"
    assert "line 1" in reins(*save(reins, lines), code=2).err


def test_a_batch_outlives_ctrl_c_and_a_restart(reins, remote):
    go = threading.Event()
    reins.model.script = once(go.is_set, "Done.")
    batch = [*save(reins, lines_for("a", "b", "c", "d", "z")), "-j", 2]
    running = reins.start(*batch)
    wait_for(lambda: len(reins.model.requests) == 2 and (reins.out / "results.jsonl").exists())
    said = running.signal(signal.SIGINT).finish(5).out
    assert "5 continue on the server" in said and f"reins cancel {batch_name(reins)}\n" in said
    listed = [job["status"] for job in reins("ls", "--json").json["jobs"]]
    assert listed == ["queued"] * 3 + ["running"] * 2
    running = reins.start(*batch)
    has_said(running, "2 running")
    remote.kill()
    has_said(running, "Trying again")
    go.set()
    remote.start()
    assert "5 of 5 done" in running.finish(0).out
    assert len(reins("ls", "--json").json["jobs"]) == 5


@pytest.mark.parametrize(
    ("more", "flags", "words"),
    [
        ({"setup": "true"}, [], 'line 1: "setup" cannot be used'),
        ({"env": {"A": "1"}}, [], 'line 1: "env" cannot be used'),
        ({"id": "x" * 195}, [], "191 bytes"),
        ({}, ["--vm", "local"], "--vm cannot be used"),
    ],
)
def test_a_batch_refuses_unsupported_options(reins, remote, more, flags, words):
    assert words in reins(*save(reins, lines_for("a", **more)), *flags, code=2).err
    assert reins("ls", "--json").json["jobs"] == []
