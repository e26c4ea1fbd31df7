"""The diagnostic log, and the job's own log when it has an event that this version lacks."""

import fcntl
import json
import os
import re
from datetime import UTC, datetime

import pytest

from tests.support.harness import KEY, wait_for
from tests.support.model import Status, bash

TEXT_LINE = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]{12}Z (error|warn |info |debug|trace) ", re.M)


def json_lines(text):
    """Progress is on stderr too, and may have left a line open."""
    return [json.loads(line) for line in re.findall(r'\{"time":.*', text)]


def test_a_command_logs_nothing_unless_asked(reins):
    reins.run(bash("true"), "Done.")
    assert not TEXT_LINE.search(reins.done.err)


def test_trace_follows_a_call_from_the_job_to_the_vm_and_back(reins):
    reins.env.update(REINS_LOG="trace", REINS_LOG_FORMAT="json")
    reins.run(bash("echo private-output"), "Private answer.", task="Private task.")
    lines = json_lines(reins.done.err)
    assert {*map(tuple, lines)} == {("time", "level", "job", "message")}
    age = datetime.now(UTC) - datetime.fromisoformat(lines[-1]["time"])
    assert 0 <= age.total_seconds() < 300
    hops = [
        (*found.groups(), line["job"])
        for line in lines
        if (found := re.match(r"(\w+)#\d+ -> (\w+)#\d+: (request|reply)", line["message"]))
    ]
    path = iter(hops)
    for hop in (
        ("job", "model", "request"),
        ("model", "job", "reply"),
        ("job", "tool", "request"),
        ("tool", "vm", "request"),
        ("vm", "tool", "reply"),
        ("tool", "job", "reply"),
    ):
        assert (*hop, "job") in path, hops
    assert "private" not in json.dumps(lines).lower()


@pytest.mark.parametrize("level", ["error", "warn", "INFO", "debug"])
def test_a_level_shows_nothing_finer(reins, level):
    reins.env["REINS_LOG"] = level
    reins.run(Status(401), code=None)
    order = ["error", "warn", "info", "debug"]
    shown = {name.strip() for name in TEXT_LINE.findall(reins.done.err)}
    assert shown <= {*order[: order.index(level.lower()) + 1]}
    assert level.lower() in {"error", *shown}


@pytest.mark.parametrize("format", ["text", "json"])
def test_outside_text_cannot_leak_a_secret_or_forge_a_line(reins, format):
    reins.env.update(REINS_LOG="trace", REINS_LOG_FORMAT=format)
    forged = "2026-01-01T00:00:00.000Z error forged"
    reins.run(Status(401, f"bad key {KEY}\n{forged}\x1b[2J"), code=None)
    err = reins.done.err
    logged = [line for line in err.splitlines() if TEXT_LINE.match(line) or '{"time":' in line]
    assert any("bad key" in line for line in logged)
    assert KEY not in err and "\x1b" not in err
    assert not any(line.startswith(forged) for line in logged)


@pytest.mark.parametrize("name", ["REINS_LOG", "REINS_LOG_FORMAT"])
def test_a_wrong_setting_is_refused_by_name(reins, name):
    reins.env[name] = "verbose"
    assert f'{name} is "verbose"' in reins("ls", code=2).err


def test_a_server_runs_jobs_while_nobody_reads_its_log(reins, server):
    ann = server.user("ann")
    reins.env["REINS_LOG"] = "trace"
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    with open(reader, "rb") as unread, open(writer, "wb") as stderr:
        server.start(stderr=stderr)
        assert ann.run(*[bash("echo hi")] * 3, "Done.") == ["hi\n"] * 3
        os.set_blocking(reader, False)
        seen = bytearray()
        # What it could not write meanwhile was kept, and comes once there is a reader.
        wait_for(lambda: seen.extend(unread.read() or b"") or seen.count(b"-> vm#") >= 3)


def test_an_unknown_event_is_an_error_and_the_job_is_left_as_it_is(reins):
    reins.run("Done.")
    reins.query("UPDATE events SET type = 'teleport' WHERE type = 'reply'")
    before = reins.query("SELECT seq, type FROM events ORDER BY seq")
    for command in (["logs", "job"], ["show", "job"], ["export", "job", "--out", reins.out]):
        assert 'unknown type "teleport"' in reins(*command, code=1).err
    assert reins.query("SELECT seq, type FROM events ORDER BY seq") == before


def test_a_failed_setup_is_logged_without_its_output(reins):
    reins.env["REINS_LOG"] = "trace"
    reins.run(bash("true"), flags=["--setup", "echo private-$((6 * 7)); exit 9"], code=1)
    logged = [line for line in reins.done.err.splitlines() if TEXT_LINE.match(line)]
    assert any("job stopped: failed: setup failed with status 9" in line for line in logged)
    assert "private-42" in reins.result["reason"]
    assert not [line for line in logged if "private-42" in line]
