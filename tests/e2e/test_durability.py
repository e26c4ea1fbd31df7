"""Kills, signals, a full disk, and more than one process."""

import json
import os
import re
import resource
import signal
import uuid

import pytest

from tests.support.harness import processes_with, wait_for
from tests.support.model import SILENCE, Call, Reply, Status, Stream, bash, by_turn, read, write

HOLD = "touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done"


def start_held(reins, *steps):
    reins.model.script = list(steps)
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    return job


@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_a_killed_reins_picks_its_command_up_again(reins, api, ends_meanwhile):
    held = f"echo x >> n; echo before; {HOLD}; echo after; touch ~/ended; exit 3"
    commands = ["cd /tmp; export KEPT=$'a\\nb'; cd - >/dev/null; echo a", held, 'echo "$KEPT"']
    calls = [Call("bash", {"command": text}, id=f"c{n}") for n, text in enumerate(commands)]
    start_held(reins, calls, calls[0]).kill()
    assert reins("ls", "--json").json["jobs"][0]["status"] == "parked"
    if ends_meanwhile:
        reins.touch_in_box("go")
        wait_for(lambda: reins.box_has("ended"))
    again = reins.start("resume", "job")
    if not ends_meanwhile:
        wait_for(lambda: b"> bash" in os.pread(again.stderr.fileno(), 4096, 0))
        reins.touch_in_box("go")
    again.finish(0)
    assert reins.model.requests[1].results == ["a\n", "before\nafter\n[exit status 3]", "a\nb\n"]
    assert len(reins.model.requests) == 3
    assert reins.final_files() == {"n": b"x\n"} and reins.boxes() == []


@pytest.mark.smoke
def test_a_box_ends_by_itself_and_the_model_is_told(reins):
    reins.config["vms"] = {"box": {"orphan_s": 1}}
    start_held(reins, write("kept", "1"), bash(f"echo lost > lost; {HOLD}"), bash("ls")).kill()
    wait_for(lambda: not processes_with(str(reins.state)))
    results = reins.run()
    assert "unknown whether the command ran" in results[1] and results[2].startswith("kept\n")
    assert reins.boxes() == []


def test_sigterm_parks_the_job_and_leaves_its_command_running(reins):
    start_held(reins, write("a", "1"), bash(f"{HOLD}; echo lived")).signal(signal.SIGTERM).finish(5)
    assert reins.result["status"] == "parked" and reins.final_files() == {"a": b"1"}
    reins.touch_in_box("go")
    assert reins.run()[1] == "lived\n"


def slow_secret():
    argv = ["sleep", f"1000.{uuid.uuid4().int % 10**9}"]
    return {"command": argv}, " ".join(argv)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", ["run", "check"])
def test_a_signal_ends_the_wait_for_a_key(reins, command, number):
    secret, marker = slow_secret()
    reins.config["models"]["slow"] = {**reins.entry, "key": secret}
    reins.agent["model"] = "slow"
    running = reins.start_job() if command == "run" else reins.start("check")
    wait_for(lambda: processes_with(marker))
    running.signal(number).finish(-number)
    wait_for(lambda: not processes_with(marker))


def test_ctrl_c_ends_the_wait_for_a_git_token(reins):
    secret, marker = slow_secret()
    reins.config["git"] = {"127.0.0.1": {"token": secret}}
    running = reins.start_job("--repo", f"http://127.0.0.1:{reins.model.port}/r.git")
    wait_for(lambda: processes_with(marker))
    # Without the signal, a secret's command would time out after 60 s.
    running.signal(signal.SIGINT).finish(130, seconds=50)


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_job_that_had_failed_says_that_nothing_ran_and_how_to_continue(reins):
    reins.run(Status(401), code=1)
    assert "ended already" not in reins.done.err
    reins.run(code=1)
    assert "ended already" in reins.done.err and "reins send" in reins.done.err
    assert reins("send", "job", "Go on.", "--json").json["status"] == "done"


def test_the_diagnostic_log_names_each_phase_and_the_job(reins):
    reins.env["REINS_LOG"] = "debug"
    reins.run(write("a", "1"))
    phases = ", ".join(re.findall(r"job=job phase: .* -> (.*)", reins.done.err))
    assert phases == (
        "preparing, asking, running tools, asking, concluding, stopping, ended, exporting, closed"
    )


def test_one_process_owns_a_job(reins):
    first = start_held(reins, bash(HOLD))
    for command in [["resume", "job"], reins.job_arguments(), ["rm", "job"]]:
        assert "running" in reins(*command, code=2).err
    first.kill()
    both = [reins.start("resume", "job") for _ in range(2)]
    loser = wait_for(lambda: next((one for one in both if one.process.poll() is not None), None))
    assert "another process" in loser.finish(2).err
    both.remove(loser)
    both[0].kill()
    reins.touch_in_box("go")
    reins("resume", "job")
    assert len(reins.model.requests) == 2


@pytest.mark.usefixtures("transport")
def test_an_ended_job_gives_its_result_again_and_its_id_fits_no_other(reins):
    reins.run(write("a", "1"))
    first = reins.result
    (reins.out / "overlay.zip").unlink()
    reins.run()
    assert reins.result == first == reins("resume", "job", "--json").json
    assert (reins.out / "overlay.zip").exists() and len(reins.model.requests) == 2
    reins.config["agents"]["other"] = {}
    reins.run(task="Another task.", code=2)
    reins.run(flags=["--agent", "other"], code=2)
    assert "another task, project, agent, model, check or effort" in reins.done.err


@pytest.mark.parametrize("owner_lives", [True, False])
def test_cancel_from_another_process_kills_the_command(reins, owner_lives):
    marker = f"sleep 1000.{uuid.uuid4().int % 10**9}"
    job = start_held(reins, bash(f"echo 1 > a; touch ~/begun; {marker}"))
    if not owner_lives:
        job.kill()
    del reins.env["MODEL_KEY"]
    assert "cancelled" in reins("cancel", "job").out
    assert not processes_with(marker) and reins.boxes() == []
    assert reins.result["status"] == "cancelled" and reins.final_files() == {"a": b"1\n"}
    job.finish(130 if owner_lives else -signal.SIGKILL)
    reins("cancel", "job")
    reins("resume", "job", code=130)


def test_a_full_disk_parks_the_job_and_loses_nothing_that_was_acknowledged(on_sqlite, reins):
    steps = [write(f"f{n}", os.urandom(30_000).hex()) for n in range(12)]
    reins.entry["context"] = 10**6
    reins.model.script = by_turn(*steps)
    small = resource.RLIMIT_FSIZE, (900_000, 900_000)
    done = reins(*reins.job_arguments(), preexec_fn=lambda: resource.setrlimit(*small), code=5)
    acknowledged = len(reins.model.requests[-1].results)
    assert "disk" in done.json["reason"] and 0 < acknowledged <= len(done.json["changed"]) < 12
    reins.run()
    assert len(reins.final_files()) == 12 and len(reins.model.requests) <= 14


def test_a_failed_sync_parks_the_job_and_loses_nothing_that_was_acknowledged(on_sqlite, reins):
    reins.model.script = by_turn(*[write(f"f{n}", "1") for n in range(30)])
    # LeakSanitizer cannot work under a tracer.
    reins.env["ASAN_OPTIONS"] += ":detect_leaks=0"
    failing = ["strace", "-f", "-o", "/dev/null", "-e", "inject=fsync,fdatasync:error=EIO:when=20+"]
    done = reins(*reins.job_arguments(), before=failing, code=5)
    assert "disk" in done.json["reason"]
    assert 0 < len(reins.model.requests[-1].results) <= len(done.json["changed"]) < 30
    reins.run()
    # The reply whose own sync failed was never acknowledged.
    assert len(reins.final_files()) == 30 and len(reins.model.requests) <= 32


REASONING = {
    "anthropic": [
        {"type": "thinking", "thinking": " plan \n", "signature": "S1"},
        {"type": "redacted_thinking", "data": "R1"},
    ],
    "chat": ["plan"],
    "responses": [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "E1"}],
}


def without_markers(raw):
    return raw.replace(b',"cache_control":{"type":"ephemeral","ttl":"1h"}', b"")


def test_requests_only_grow_and_reasoning_goes_back_as_it_came(reins, api):
    reins.files({"AGENTS.md": "First."})
    large = Call("glob", '{"pattern": "*",  "n": 12345678901234567890}')
    thought = Reply("So.", [large], reasoning=REASONING[api])
    reins.model.script = [
        thought,
        write("AGENTS.md", "Second."),
        Stream([SILENCE]),
        read("a"),
        read("b"),
    ]
    job = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 3)
    job.kill()
    reins.files({"AGENTS.md": "Third."})
    reins.run()
    requests = reins.model.requests
    assert requests[2].raw == requests[3].raw and b"12345678901234567890" in requests[-1].raw
    for earlier, later in zip(requests, requests[1:], strict=False):
        assert without_markers(later.raw).startswith(without_markers(earlier.raw)[:-2])
    assert requests[-1].reasoning == REASONING[api]


def test_cache_markers_stand_at_the_end_of_this_request_and_of_the_last(reins):
    reins.entry["api"] = "anthropic"
    reins.run(read("a"), [read(str(n)) for n in range(25)])
    body = reins.model.requests[-1].body
    marked = [i for i, m in enumerate(body["messages"]) if "cache_control" in m["content"][-1]]
    assert marked == [2, 4] and "cache_control" in body["system"][0]
    assert len(re.findall("cache_control", json.dumps(body))) == 3


def test_a_job_resumes_with_the_config_that_it_began_with(on_sqlite, reins):
    (reins.folder / "own.json").write_text(json.dumps(reins.config))
    reins.config = None
    reins.model.script = [Stream([SILENCE])]
    job = reins.start_job("--config", "own.json")
    wait_for(lambda: reins.model.requests)
    job.kill()
    reins("resume", "job", cwd="/")


@pytest.mark.usefixtures("transport")
def test_send_steers_a_running_job_between_turns(reins, api):
    job = start_held(reins, [bash(HOLD), read("a")])
    reins("send", "job", "Also do this.")
    reins("send", "job", "-", input=b"And this.")
    reins.touch_in_box("go")
    job.finish(0)
    assert reins.model.requests[1].texts == ["Do the task.", "Also do this.", "And this."]


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_message_during_the_last_reply_is_not_lost(reins):
    reins.run(lambda _: reins("send", "job", "One more.") and "Done.", "Really done.")
    assert reins.result["answer"] == "Really done."


@pytest.mark.usefixtures("transport")
def test_send_continues_with_a_job_that_has_ended(reins):
    reins.agent["limits"] = {"turns": 2}
    reins.run(bash("echo 1 > a"), read("a"), code=3)
    reins.model.script = [bash("echo 2 >> a"), "Now done."]
    result = reins("send", "job", "Go on.", "--json").json
    assert (result["status"], result["turns"]) == ("done", 4)
    assert "new shell" in reins.model.requests[-1].texts[-1]
    assert reins.final_files() == {"a": b"1\n2\n"}


@pytest.mark.usefixtures("transport")
def test_fork_branches_conversation_and_files_together(reins):
    reins.run(bash("echo 1 > a"), [write("b", "2"), bash("echo 3 >> a")], write("c", "4"))
    original = reins("show", "job", "--json").json
    reins.model.script = [bash("ls; cat a"), "Forked."]
    fork = [
        "fork",
        "job",
        "--turn",
        "2",
        "Another way.",
        "--id",
        "fork",
        "--out",
        "forked",
        "--json",
    ]
    result = reins(*fork).json
    last = reins.model.requests[-1]
    assert last.texts[:2] == ["Do the task.", "Another way."] and last.turn == 3
    assert last.last[0].startswith("a\nb\n1\n3\n")
    assert (result["id"], result["changed"], result["usage"]["input"]) == ("fork", ["a", "b"], 200)
    assert reins(*fork).json == result and reins("show", "job", "--json").json == original
    assert "4 finished turns" in reins("fork", "job", "--turn", "5", "x", code=2).err
    assert "another job" in reins("fork", "job", "--turn", "1", "x", "--id", "fork", code=2).err
    reins("rm", "job")
    reins("gc")
    reins("export", "fork", "--out", reins.out)
    assert reins.final_files() == {"a": b"1\n3\n", "b": b"2"}


@pytest.mark.usefixtures("transport")
def test_a_fork_without_a_turn_keeps_all_finished_turns(reins):
    reins.run(bash("echo 1 > a"), write("b", "2"))
    reins.model.script = ["Forked.", "Continued."]
    fork = ["fork", "job", "Another way.", "--id", "fork", "--json"]
    result = reins(*fork).json
    assert result["changed"] == ["a", "b"] and reins.model.requests[-1].turn == 3
    reins("send", "job", "More.")
    assert reins(*fork).json == result


def test_resume_delivers_a_message_that_a_killed_send_has_left(reins):
    reins.run("First.")
    reins.query("INSERT INTO mail (job, type, text) VALUES ('job', 'send', 'More.')")
    reins.model.script = ["Second."]
    assert reins("resume", "job", "--json").json["answer"] == "Second."
