"""Loading, resuming, listing and closing sessions, and clients that disappear."""

import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import acp
import pytest

from tests.acp.editor import IGNORE, text_of
from tests.support.files import put_files
from tests.support.harness import wait_for
from tests.support.model import Reply, bash, thought, write

WAIT = "touch ~/began; until [ -e ~/go ]; do sleep 0.02; done"
COUNTED = bash(f"echo ran >> ~/runs; {WAIT}; cat ~/runs")


def story(thread):
    calls = [(each["title"], each["status"], each["content"]) for each in thread.calls]
    return thread.messages("agent_thought"), [each for each in calls if "Apply" not in each[0]]


def test_load_replays_the_conversation_before_it_answers(reins, connect):
    reins.entry["api"] = "anthropic"
    looking = Reply("Looking.", [bash("echo seen")], [thought("anthropic", "s")])
    reins.model.script = [looking, "One.", write("a", "a"), "Two."]
    editor = connect()
    editor.answers = ["reject"]
    first = editor.new()
    first.prompt("First.")
    first.prompt("Second.")
    editor.close()

    editor = connect()
    thread = editor.load(first.id)
    answer = next(
        at for at, sent in enumerate(editor.received) if "modes" in sent.get("result", {})
    )
    before = [sent["params"]["update"] for sent in editor.received[1:answer]]
    texts = [each["content"]["text"] for each in before if "message_chunk" in each["sessionUpdate"]]
    assert texts == ["First.", "Looking.", "One.", "Second.", "Two."]
    assert story(thread) == story(first)
    wait_for(lambda: thread.has_said("changes that are not applied"))
    editor.answers = ["allow"]
    assert thread.prompt("Third.") == "end_turn"
    assert reins.model.requests[-1].texts[0] == "First." and (reins.project / "a").exists()


def test_resume_replays_nothing_and_takes_any_job(reins, connect):
    reins.run(bash("echo seen"), "One.")
    thread = connect().load("job", method="resume_session")
    assert thread.prompt("More.") == "end_turn"
    assert thread.messages() == ["Finished."] and thread.calls == []
    assert thread.messages("user_message") == []


def test_a_session_that_cannot_be_loaded(reins, connect):
    reins.run("Done.")
    editor = connect()
    with pytest.raises(acp.RequestError, match="absent") as refused:
        editor.load("absent")
    assert refused.value.code == -32002
    with pytest.raises(acp.RequestError, match=f"is {reins.project}, not"):
        editor.load("job", reins.home)
    assert editor.load("job").prompt("/diff") == "end_turn"
    assert editor.load("job").prompt("More.") == "end_turn"


def test_list_has_the_jobs_of_a_folder(reins, connect):
    other = put_files(reins.folder / "other", {"a": ""})
    editor = connect()
    assert editor.call("list_sessions").sessions == []
    here, there = editor.new(), editor.new(other)
    here.prompt("Here.")
    there.prompt("There.")

    def listed(**filter):
        sessions = editor.call("list_sessions", **filter).sessions
        return [(each.session_id, each.cwd, each.title) for each in sessions]

    assert listed() == [(there.id, str(other), "There."), (here.id, str(reins.project), "Here.")]
    assert listed(cwd=str(other)) == listed()[:1] and listed(cwd="/absent") == []
    assert listed(cursor=there.id) == listed()[1:]
    with pytest.raises(acp.RequestError, match="cursor"):
        listed(cursor="nonsense")


def test_list_has_the_time_of_the_last_event(reins, connect):
    editor = connect()
    thread = editor.new()
    thread.prompt("First.")
    first = time.time()
    wait_for(lambda: int(time.time()) > first)
    thread.prompt("Second.")
    [session] = editor.call("list_sessions").sessions
    assert first < datetime.fromisoformat(session.updated_at).timestamp() <= time.time()


def test_close_cancels_the_turn_and_keeps_the_job(reins, connect):
    reins.model.script = [bash(WAIT)]
    editor = connect()
    thread = editor.new()
    turn = thread.start("Run it.")
    wait_for(lambda: reins.box_has("began"))
    thread.call("close_session")
    assert turn.result(120).stop_reason == "cancelled"
    with pytest.raises(acp.RequestError, match="not open"):
        thread.prompt("More.")
    assert editor.load(thread.id).prompt("More.") == "end_turn"
    editor.new().call("close_session")


def kill_the_client(reins, connect):
    connect().close()  # saves the config, and starts the server if there is one
    script = Path(__file__).with_name("doomed_client.py")
    command = [sys.executable, "-B", script, reins.binary, reins.project]
    with subprocess.Popen(command, env=reins.env, stdout=subprocess.PIPE, text=True) as client:
        try:
            id = client.stdout.readline().strip()
            wait_for(lambda: reins.box_has("began"))
        finally:
            client.kill()
    return id


def kill_the_agent(reins, connect):
    editor = connect()
    thread = editor.new()
    thread.start("Run it.")
    wait_for(lambda: reins.box_has("began"))
    editor.kill()
    return thread.id


@pytest.mark.parametrize("kill", [kill_the_client, kill_the_agent])
def test_a_command_outlives_a_kill_and_runs_once(reins, connect, kill):
    reins.model.script = [COUNTED, write("a", "a"), "Done."]
    id = kill(reins, connect)
    editor = connect()
    editor.answers = ["allow"]
    thread = editor.load(id)
    wait_for(lambda: thread.calls[0]["status"] == "in_progress")
    reins.touch_in_box("go")
    wait_for(lambda: thread.has_said("Applied"))
    assert text_of(thread.calls[0]) == "```\nran\n```"
    assert reins.model.requests[-1].results[0] == "ran\n" and len(reins.model.requests) == 3
    assert (reins.project / "a").exists()


def test_load_resumes_a_job_whose_process_was_killed(reins, connect, transport):
    reins.model.script = [COUNTED, "Done."]
    running = reins.start_job()
    wait_for(lambda: reins.box_has("began"))
    running.kill()
    if transport:
        transport.kill()
        transport.start()
    thread = connect().load("job")
    reins.touch_in_box("go")
    wait_for(lambda: thread.has_said("Done."))
    assert text_of(thread.calls[0]) == "```\nran\n```"


def test_an_approval_waits_for_the_next_client(reins, connect):
    reins.agent["policy"] = [{"tool": "bash", "then": "ask"}]
    reins.model.script = [bash("echo ran"), "Done."]
    editor = connect()
    editor.answers = [IGNORE]
    first = editor.new()
    first.start("Run it.")
    editor.await_permission()
    editor.close()
    editor = connect()
    editor.answers = ["allow"]
    thread = editor.load(first.id)
    wait_for(lambda: thread.has_said("Done."))
    assert reins.model.requests[-1].results == ["ran\n"]
