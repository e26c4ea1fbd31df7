"""Questions, plans and a client's own tools, which need an attached session."""

import json

import pytest

from tests.support.harness import wait_for
from tests.support.model import bash, call, read, write

ATTACHED = {"attach": "s1"}
ASK = call("ask", question="Which port?", options=["80", "8080"])
PLAN = call("propose_plan", plan="1. Write b.")
LOOKUP = {"name": "lookup", "description": "Finds it.", "parameters": {"type": "object"}}


@pytest.fixture
def ann(server):
    return server.user("ann")


def waits_for(ann, kind):
    approval = wait_for(lambda: ann.get("/v1/jobs/job").get("approval"))
    ann.wait(status="parked")
    assert approval["kind"] == kind
    return approval


def answer(ann, approval, how, **more):
    ann.post(f"/v1/jobs/job/{how}", {"id": approval["id"], **more})


def results(reins):
    return reins.model.requests[-1].results


def test_an_unattended_job_has_no_way_to_ask(reins):
    (refusal,) = reins.run(ASK, "I chose 80.")
    assert not {"ask", "propose_plan"} & set(reins.model.requests[0].tools)
    assert "ask" in refusal and reins.result["status"] == "done"


def test_the_answer_to_a_question_is_its_result(reins, ann):
    reins.model.script = [ASK, "Using 8080."]
    ann.submit(settings=ATTACHED)
    question = waits_for(ann, "question")
    assert json.loads(question["arguments"])["options"] == ["80", "8080"]
    answer(ann, question, "approve", reason="8080")
    ann.wait()
    assert results(reins) == ["The user's answer: 8080"]


def test_a_question_survives_a_restart(reins, server, ann):
    reins.model.script = [ASK, "Done."]
    ann.submit(settings=ATTACHED)
    question = waits_for(ann, "question")
    server.kill()
    server.start()
    answer(ann, question, "deny")
    ann.wait()
    assert "gave no answer" in results(reins)[0]


@pytest.mark.parametrize("leave", [("settings", {"detach": "s1"}), ("resume", None)])
def test_a_job_goes_on_alone_once_its_session_has_left(reins, ann, leave):
    reins.model.script = [ASK, ASK, "I chose."]
    ann.submit(settings=ATTACHED)
    waits_for(ann, "question")
    ann.post(f"/v1/jobs/job/{leave[0]}", leave[1])
    ann.wait()
    assert ["Nobody is there" in result for result in results(reins)] == [True, True]


def test_an_earlier_session_cannot_detach_a_later_one(reins, ann):
    reins.model.script = [ASK, "Done."]
    ann.submit(settings=ATTACHED)
    question = waits_for(ann, "question")
    ann.post("/v1/jobs/job/settings", {"attach": "s2"})
    ann.post("/v1/jobs/job/settings", {"detach": "s1"})
    answer(ann, question, "approve", reason="80")
    # The job that was opened for the settings may park once more before it reads the answer.
    wait_for(lambda: ann.status() == "done")
    assert results(reins) == ["The user's answer: 80"]


def test_a_message_from_outside_a_session_leaves_the_job_unattended(reins, ann):
    ann.run("First.", settings=ATTACHED)
    reins.model.script = [ASK, "I chose."]
    ann.post("/v1/jobs/job/messages", {"text": "More."})
    wait_for(lambda: len(reins.model.requests) == 3)
    ann.wait()
    assert "Nobody is there" in results(reins)[0]


def test_plan_mode_changes_nothing_until_the_plan_is_accepted(reins, ann):
    reins.files({"a": "old\n"})
    look = [write("b", "early"), bash("echo new > a; cat a"), bash("cat a; ls"), read("a")]
    reins.model.script = [*look, PLAN, write("b", "early"), PLAN, write("b", "late"), "Done."]
    ann.submit(settings={**ATTACHED, "mode": "plan"})
    first = waits_for(ann, "plan")
    refused, undone, seen, _ = results(reins)
    assert "plan mode is on" in refused and "plan mode is on" in undone and seen == "old\na\n"
    answer(ann, first, "deny", reason="Shorter.")
    wait_for(lambda: len(reins.model.requests) == 7)
    second = waits_for(ann, "plan")
    assert "Shorter." in results(reins)[4] and ann.get("/v1/jobs/job")["changed"] == []
    answer(ann, second, "approve")
    ann.wait()
    job = ann.get("/v1/jobs/job")
    assert job["changed"] == ["b"] and "mode" not in job


def test_run_in_plan_mode_gives_a_plan_and_send_carries_it_out(reins, transport):
    reins.agent["check"] = "test -e b"
    (refused,) = reins.run(write("b", "x"), "Write b.", flags=["--plan"])
    assert "plan mode is on" in refused and reins.result["changed"] == []
    assert any("as your final reply" in text for text in reins.model.requests[0].texts)
    reins.model.script = [write("b", "x"), "Done."]
    done = reins("send", "job", "Go ahead.", "--mode", "work", "--json").json
    assert done["changed"] == ["b"] and done["check"]["passed"]


def test_a_subagent_cannot_write_in_plan_mode(reins):
    reins.agent["tools"] = ["read", "write", "bash", "task"]
    steps = [call("task", prompt="Write b."), write("b", "x"), bash("touch c"), "No.", "A plan."]
    reins.run(*steps, flags=["--plan"])
    assert reins.result["changed"] == []


def test_a_client_answers_the_calls_to_its_own_tools(reins, ann):
    reins.model.script = [call("lookup", word="a"), call("lookup", word="b"), "Done."]
    ann.submit(settings={**ATTACHED, "tools": [LOOKUP]})
    answer(ann, waits_for(ann, "client_tool"), "approve", reason="found")
    wait_for(lambda: len(reins.model.requests) == 2)
    answer(ann, waits_for(ann, "client_tool"), "deny", reason="not found")
    ann.wait()
    assert results(reins) == ["found", "Error: not found"]
    assert "lookup" in reins.model.requests[0].tools


def test_a_call_whose_tool_left_with_its_client_gets_an_error(reins, ann):
    reins.model.script = [call("lookup", word="a"), "Done."]
    ann.submit(settings={**ATTACHED, "tools": [LOOKUP]})
    waits_for(ann, "client_tool")
    ann.post("/v1/jobs/job/settings", {"attach": "s2"})
    ann.wait()
    assert "outcome" in results(reins)[0] and "lookup" not in reins.model.requests[-1].tools


def test_a_cancelled_call_of_a_client_may_have_run(reins, ann):
    reins.model.script = [call("lookup", word="a"), "Done."]
    ann.submit(settings={**ATTACHED, "tools": [LOOKUP]})
    waits_for(ann, "client_tool")
    ann.post("/v1/jobs/job/cancel")
    ann.wait(status="cancelled")
    ann.post("/v1/jobs/job/messages", {"text": "More."})
    wait_for(lambda: len(reins.model.requests) == 2)
    assert "outcome is unknown" in results(reins)[0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mode": "fast"}, "mode"),
        ({"attach": "a b"}, "session's id"),
        ({"tools": [LOOKUP]}, "attach"),
        ({**ATTACHED, "tools": [LOOKUP, LOOKUP]}, "two tools"),
        ({**ATTACHED, "tools": [{**LOOKUP, "name": "ask"}]}, "two tools"),
    ],
)
def test_bad_settings_are_refused(ann, settings, cause):
    assert cause in ann.submit(settings=settings, status=400)["error"]["message"]
