"""The policy's approvals, the model's questions, and plan mode."""

import acp
import pytest
from acp import schema

from tests.acp.editor import IGNORE, text_of
from tests.support.harness import wait_for
from tests.support.model import bash, call, write

ASK = call("ask", question="Which port?", options=["80", "8080"])
PLAN = call("propose_plan", plan="1. Write b.")


def results(reins):
    return reins.model.requests[-1].results


def test_the_policy_asks_with_the_whole_command(reins, connect):
    reins.agent["policy"] = [{"tool": "bash", "then": "ask", "reason": "Commands need a look."}]
    reins.model.script = [[bash("echo one\necho two"), bash("echo three")], "Done."]
    editor = connect()
    editor.answers = ["allow", "reject"]
    thread = editor.new()
    assert thread.prompt("Run.") == "end_turn"
    assert results(reins)[0] == "one\ntwo\n" and "denied by a person" in results(reins)[1]
    asked = [permission["toolCall"] for permission in editor.permissions]
    assert [each["toolCallId"] for each in asked] == [each["toolCallId"] for each in thread.calls]
    assert text_of(asked[0]) == "```\necho one\necho two\n```Commands need a look."
    assert [each["status"] for each in thread.calls] == ["completed", "failed"]


@pytest.mark.parametrize("answer", [IGNORE, "cancelled"], ids=["ignored", "cancelled"])
def test_cancel_during_a_request_runs_nothing(reins, connect, answer):
    reins.agent["policy"] = [{"tool": "bash", "then": "ask"}]
    reins.model.script = [bash("touch ran")]
    editor = connect()
    editor.answers = [answer]
    thread = editor.new()
    turn = thread.start("Run.")
    editor.await_permission()
    thread.call("cancel")
    assert turn.result(120).stop_reason == "cancelled"
    assert thread.prompt("Stop.") == "end_turn"
    assert "not run" in results(reins)[0]


def test_an_answer_from_elsewhere_wins(reins, connect):
    def deny_elsewhere():
        reins("deny", thread.id)
        return "allow"

    reins.agent["policy"] = [{"tool": "bash", "then": "ask"}]
    reins.model.script = [bash("touch ran"), "Not run."]
    editor = connect()
    editor.answers = [deny_elsewhere]
    thread = editor.new()
    assert thread.prompt("Run.") == "end_turn"
    assert thread.messages() == ["Not run."] and thread.calls[0]["status"] == "failed"


def test_a_subagents_call_is_asked_about_too(reins, connect):
    reins.agent.update(tools=["bash", "task"], policy=[{"tool": "bash", "then": "ask"}])
    reins.model.script = [call("task", prompt="Look."), bash("echo seen"), "It is fine.", "Done."]
    editor = connect()
    editor.answers = ["allow"]
    thread = editor.new()
    thread.prompt("Delegate.")
    assert [(each["title"], each["status"]) for each in thread.calls] == [
        ("Subagent: Look.", "completed"),
        ("echo seen", "completed"),
    ]


def test_a_question_is_answered_by_an_option_or_by_the_next_prompt(reins, connect):
    reins.model.script = [ASK, ASK, call("ask", question="Why?"), "Done."]
    editor = connect()
    editor.answers = ["8080", "other"]
    thread = editor.new()
    assert thread.prompt("Serve.") == "end_turn"
    assert thread.messages() == ["Which port?\n\n- 80\n- 8080"]
    assert thread.prompt("443") == "end_turn" and thread.messages()[-1] == "Why?"
    thread.prompt("Because.")
    assert results(reins) == [f"The user's answer: {text}" for text in ["8080", "443", "Because."]]
    assert {each["status"] for each in thread.calls} == {"completed"}


def test_a_question_is_a_form_where_the_editor_has_forms(reins, connect):
    reins.model.script = [ASK, ASK, ASK, "Done."]
    editor = connect(forms=True)
    editor.answers = [
        schema.AcceptElicitationResponse(action="accept", content={"choice": "80"}),
        schema.AcceptElicitationResponse(
            action="accept", content={"choice": "80", "answer": "443"}
        ),
        schema.DeclineElicitationResponse(action="decline"),
    ]
    editor.new().prompt("Serve.")
    form = editor.params_of("elicitation/create")[0]
    assert form["requestedSchema"]["properties"]["choice"]["enum"] == ["80", "8080"]
    assert results(reins)[:2] == ["The user's answer: 80", "The user's answer: 443"]
    assert "no answer" in results(reins)[2]


def test_plan_mode_changes_nothing_until_the_plan_is_accepted(reins, connect):
    reins.model.script = [write("b", "early"), PLAN, "What should differ?"]
    editor = connect()
    editor.answers = ["Keep planning", "Accept the plan", "allow"]
    thread = editor.new()
    assert [mode.id for mode in thread.opened.modes.available_modes] == ["work", "plan"]
    thread.call("set_session_mode", mode_id="plan")
    thread.prompt("Plan it.")
    assert "plan mode is on" in results(reins)[0] and thread.updates("current_mode_update") == []
    assert text_of(editor.permissions[0]["toolCall"]) == "1. Write b."
    assert connect().load(thread.id).opened.modes.current_mode_id == "plan"

    reins.model.script = [PLAN, write("b", "late"), "Done."]
    thread.prompt("Shorter.")
    assert [each["currentModeId"] for each in thread.updates("current_mode_update")] == ["work"]
    assert (reins.project / "b").read_text() == "late"

    reins.model.script = [write("c", "no"), "A plan."]
    thread.call("set_session_mode", mode_id="plan")
    thread.prompt("More.")
    assert "plan mode is on" in results(reins)[-1]
    with pytest.raises(acp.RequestError, match="modeId"):
        thread.call("set_session_mode", mode_id="fast")


def test_a_job_does_not_wait_for_an_editor_that_has_gone(reins, connect):
    reins.model.script = [ASK, "I chose."]
    editor = connect()
    editor.answers = [IGNORE]
    thread = editor.new()
    thread.start("Serve.")
    editor.await_permission()
    editor.kill()
    wait_for(lambda: reins("show", thread.id, "--json").json["status"] == "done")
    assert "Nobody is there" in results(reins)[0]


def test_plan_mode_takes_effect_while_the_job_waits(reins, connect):
    def switch_and_answer():
        thread.call("set_session_mode", mode_id="plan")
        return "80"

    reins.model.script = [ASK, write("a", "no"), "A plan."]
    editor = connect()
    editor.answers = [switch_and_answer]
    thread = editor.new()
    thread.prompt("Serve.")
    assert "plan mode is on" in results(reins)[1]
