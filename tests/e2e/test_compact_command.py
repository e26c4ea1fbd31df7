"""`reins compact` replaces a job's turns with a summary."""

import signal

import pytest

from tests.e2e.test_hooks import HOOK_SECRET
from tests.e2e.test_rewind import last_request, rewind, send
from tests.support.harness import once, wait_for
from tests.support.model import SILENCE, Reply, Status, Stream, bash, thought, write

WAIT = bash("touch ~/began; until [ -e ~/go ]; do sleep 0.02; done; echo waited")


def types(reins):
    return [event["type"] for event in reins.events()]


def outcome(job):
    return [job[key] for key in ("status", "reason", "answer", "changed", "check", "turns")]


@pytest.mark.quick_server
def test_an_ended_job_ends_again_as_it_was(reins, transport):
    reins.run(bash("echo the output; touch a"), "The answer.", flags=["--check", "true"])
    before = reins.result
    reins.model.script = ["The summary."]
    job = reins("compact", "job", "--keep", "the port", "--json").json
    assert outcome(job) == outcome(before) == outcome(reins.result)
    assert reins.result["usage"]["input"] == before["usage"]["input"] + 100
    assert len(reins.model.requests) == 3 and types(reins).count("check") == 1
    assert "keep this: the port" in last_request(reins) and "the output" in last_request(reins)
    send(reins, "More.")
    assert "The summary." in last_request(reins) and "the output" not in last_request(reins)
    assert reins.model.requests[-1].texts[0] == "Do the task."


def test_reasoning_and_a_fork_and_a_rewind_follow_a_compaction(reins, api):
    reins.run(Reply("First.", reasoning=[thought(api, "seal1")]))
    send(reins, "second", Reply("Second.", reasoning=[thought(api, "seal2")]))
    reins.model.script = ["The summary."]
    reins("compact", "job")
    reins("fork", "job", "On.")
    assert "The summary." in last_request(reins) and "seal" not in last_request(reins)
    rewind(reins)
    send(reins, "third")
    assert "The summary." not in last_request(reins) and "seal1" in last_request(reins)


def test_a_job_at_its_limit_stays_there(reins):
    reins.agent["limits"] = {"turns": 1}
    reins.run(write("a", "a"), code=3)
    before = reins.result
    assert outcome(reins("compact", "job", "--json").json) == outcome(before)
    assert len(reins.model.requests) == 2


@pytest.mark.usefixtures("transport")
def test_a_running_job_compacts_between_turns_and_goes_on(reins):
    reins.model.script = [WAIT, "The summary.", "Done."]
    running = reins.start_job()
    wait_for(lambda: reins.box_has("began"))
    compacting = reins.start("compact", "job")
    wait_for(lambda: "compact_request" in types(reins))
    reins.touch_in_box("go")
    compacting.finish(0)
    running.finish(0)
    assert "The summary." in last_request(reins) and reins.model.requests[-1].results == []
    assert reins.result["answer"] == "Done."


@pytest.mark.usefixtures("transport")
def test_a_failure_changes_nothing(reins):
    reins.run(bash("echo the output"), "The answer.")
    before = reins.result
    for script, cause in [([Status(400, "no way")], "no way"), ([" "] * 3, "wrote no summary")]:
        reins.model.script = script
        assert cause in reins("compact", "job", code=1).err
        assert outcome(reins("show", "job", "--json").json) == outcome(before)
    assert "longer than 4 KiB" in reins("compact", "job", "--keep", "x" * 5000, code=2).err
    send(reins, "More.")
    assert reins.model.requests[-1].results == ["the output\n"]
    reins("compact", "job")
    assert "no turns to summarize" in reins("compact", "job", code=1).err


@pytest.mark.parametrize("how", ["cancel", "kill", "send"])
def test_an_interrupted_compaction(reins, how):
    reins.run("The answer.")
    has_steered = once(lambda: "steer" in types(reins), "The summary.")
    reins.model.script = [has_steered if how == "send" else Stream([SILENCE]), "The summary."]
    compacting = reins.start("compact", "job")
    wait_for(lambda: len(reins.model.requests) == 2)
    if how == "cancel":
        compacting.signal(signal.SIGINT).finish()
    elif how == "kill":
        compacting.kill()
        assert "parked" in reins("compact", "job", code=2).err
        reins("resume", "job")
    else:
        reins.model.script = ["More done."]
        reins("send", "job", "More.")
        compacting.finish(0)
    job = reins("show", "job", "--json").json
    assert job["status"] == "done" and ("compact" in types(reins)) == (how != "cancel")
    assert job["answer"] == ("More done." if how == "send" else "The answer.")


def test_a_compaction_calls_no_webhook_again(reins, service):
    reins.config["webhooks"] = {
        "hook": {"url": f"http://{service.host}/", "secret": {"env": "HOOK"}}
    }
    reins.env["HOOK"] = HOOK_SECRET
    reins.agent["notify"] = ["hook"]
    reins.run("The answer.")
    reins("compact", "job")
    ends = [event["data"] for event in reins.events() if event["type"] == "end"]
    assert ["notify" in end for end in ends] == [True, False]
