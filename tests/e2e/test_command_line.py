"""Usage, the terminal, and the commands that read the store."""

import json
import os
import pty
import re
import signal

import pytest

from tests.support.harness import wait_for
from tests.support.model import Reply, bash, write


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["run", "Task.", "-C", "absent"], ["absent", "No such file", "project's folder"]),
        (["run", " \n"], ["task is empty"]),
        (["run", "-"], ["task is empty"]),
        (["run"], ["needs TASK"]),
        (["run", "two", "words"], ["quotes"]),
        (["run", "Task.", "--modle", "x"], ["--model?"]),
        (["run", "Task.", "--model", "mian"], ['"main"']),
        (["run", "Task.", "--id", "../x"], ["not a safe name"]),
        (["run", "Task.", "--out"], ["needs a value"]),
        (["run", "Task.", "--out", "/dev/null/x"], ["--out"]),
        (["run", "Task.", "--config", "absent.json"], ["absent.json"]),
        (["run", "Task.", "--state", "/dev/null/x"], ["--state"]),
        (["rnu"], ['"run"']),
        (["overlay", "aply", "x"], ['"overlay apply"']),
        (["overlay", "ls", "absent.zip"], ["absent.zip"]),
        (["show", "absent"], ["no job", "reins ls"]),
    ],
)
@pytest.mark.usefixtures("transport")
def test_wrong_usage_is_exit_2_with_a_cause(reins, arguments, words):
    done = reins(*arguments, code=2, cwd=reins.project)
    assert all(word in done.err for word in words), done.err
    assert done.out == "" and reins.model.requests == []


def test_an_unknown_vm_is_wrong_usage(reins):
    assert "unknown VM" in reins("run", "Task.", "--vm", "absent", code=2, cwd=reins.project).err


@pytest.mark.smoke
def test_no_model_and_no_key(reins):
    del reins.env["MODEL_KEY"]
    assert "MODEL_KEY is not set" in reins("run", "Task.", code=2).err
    reins.config = {}
    assert "ANTHROPIC_API_KEY" in reins("run", "Task.", code=2).err


def test_every_command_has_help(reins):
    commands = re.findall(r"^  reins ((?:overlay )?\w+) +[A-Z]", reins("--help").out, re.MULTILINE)
    assert len(commands) >= 20
    for command in commands:
        assert reins(*command.split(), "--help").out.startswith(f"Usage: reins {command} ")


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_the_task_from_stdin_and_the_defaults(reins):
    del reins.env["REINS_STATE"]
    reins.model.script = [write("a", "1\n")]
    done = reins("run", "-", input=b"From stdin.\n", cwd=reins.project)
    assert reins.model.requests[0].texts == ["From stdin.\n"]
    assert (reins.home / ".local/state/reins").stat().st_mode & 0o077 == 0
    reins(*re.search(r"To apply: +reins (.*)", done.out)[1].split())
    assert (reins.project / "a").read_text() == "1\n"


def on_a_terminal(reins):
    reins.model.script = [Reply("Hello \x1b]0;title\x07there.", [bash("echo 1 > a; exit 3")])]
    ours, theirs = pty.openpty()
    job = reins.start("run", "Task.", "-C", reins.project, stdout=theirs, stderr=theirs)
    os.close(theirs)
    seen = b""
    try:
        while data := os.read(ours, 4096):
            seen += data
    except OSError:
        pass
    os.close(ours)
    job.finish(0)
    return seen.decode()


@pytest.mark.usefixtures("transport")
def test_the_terminal(reins):
    reins.entry["price"] = {"input": 100, "output": 100}
    seen = on_a_terminal(reins)
    assert "\x1b[" in seen and "\x1b]" not in seen and seen.count("Finished.") == 1
    for text in [
        "Hello",
        "> bash echo 1",
        "[exit status 3]",
        "$0.022",
        "1 file changed",
        "To apply",
    ]:
        assert text in seen
    reins.env["NO_COLOR"] = "1"
    seen = on_a_terminal(reins)
    assert "\x1b" not in seen and "[1 turn, 100 tokens in, 10 out, $0.011]" in seen


def test_a_reader_that_stalls_does_not_hold_up_the_job(reins):
    reading, writing = os.pipe()
    reins.model.script = [Reply("x" * 200_000, [write("a", "1")])]
    job = reins.start(*reins.job_arguments(), stderr=writing)
    wait_for((reins.out / "result.json").exists)
    os.close(reading)
    os.close(writing)
    job.finish(0)


def test_ctrl_c_kills_the_command_and_keeps_the_work(reins):
    reins.model.script = [[bash("echo 1 > a; touch ~/begun; sleep 1000"), write("never", "")]]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    job.signal(signal.SIGINT).finish(130)
    assert reins.result["status"] == "cancelled" and reins.final_files() == {"a": b"1\n"}
    assert reins.boxes() == []


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_ls_show_logs_and_export(reins):
    assert "no jobs" in reins("ls").out
    reins.run(Reply("Writing.", [write("a", "1\n"), bash("echo printed")]), task="First task.")
    assert re.search(r"job +done .* First task\.", reins("ls").out)
    assert [job["id"] for job in reins("ls", "--json").json["jobs"]] == ["job"]
    shown = reins("show", "job", "--json").json
    assert {key: shown[key] for key in shown.keys() - {"owner", "shared"}} == reins.result
    assert re.search(r"changed +a\n", reins("show", "job").out)
    assert all(text in reins("logs", "job").out for text in ["First task.", "Writing.", "printed"])
    assert [event["seq"] for event in reins.events()] == list(range(1, len(reins.events()) + 1))
    reins("export", "job", "--out", "again")
    for path in reins.out.iterdir():
        assert (reins.folder / "again" / path.name).read_bytes() == path.read_bytes()


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_logs_follows_a_running_job(reins):
    reins.model.script = [
        bash("touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; echo end-$?")
    ]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    follower = reins.start("logs", "-f", "job")
    wait_for(lambda: os.pread(follower.stdout.fileno(), 1, 0))
    assert reins("show", "job", "--json").json["status"] == "running"
    reins.touch_in_box("go")
    job.finish(0)
    assert re.search(r"end-0.*--- done", follower.finish(0).out, re.DOTALL)


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_the_trajectory_is_atif(reins):
    reins.entry["price"] = {"input": 1, "output": 1}
    reins.run(Reply("Writing.", [write("a", "1")], reasoning=["hm"], usage=(100, 40, 10)))
    trajectory = json.loads((reins.out / "trajectory.json").read_text())
    steps = trajectory["steps"]
    assert trajectory["schema_version"] == "ATIF-v1.7" and trajectory["agent"]["name"] == "reins"
    assert [(step["step_id"], step["source"]) for step in steps] == list(
        enumerate(["system", "user", "agent", "agent"], 1)
    )
    [made], [result] = steps[2]["tool_calls"], steps[2]["observation"]["results"]
    assert made["arguments"] == {"file_path": "a", "content": "1"}
    assert (
        result["source_call_id"] == made["tool_call_id"] and steps[2]["reasoning_content"] == "hm"
    )
    assert steps[2]["metrics"]["cached_tokens"] == 40
    assert trajectory["final_metrics"]["total_prompt_tokens"] == 200


@pytest.mark.usefixtures("transport")
def test_rm_and_gc_free_only_what_no_job_needs(on_sqlite, reins):
    reins.files({"shared": "kept\n"})
    reins.run(bash("head -c 3000000 /dev/urandom > big"), id="large")
    reins.run(write("shared", "new\n"))
    before = (reins.out / "overlay.zip").read_bytes()
    assert reins("gc", "--json").json["blobs"] == 0
    reins("rm", "large")
    reins("show", "large", code=2)
    assert reins("gc", "--json").json["bytes"] == 3_000_000
    assert (reins.state / "store.db").stat().st_size < 1_000_000
    reins("export", "job", "--out", reins.out)
    assert (reins.out / "overlay.zip").read_bytes() == before
    reins("rm", "job")
    reins("gc")
    assert reins.run(bash("cat shared"), id="after") == ["kept\n"]
