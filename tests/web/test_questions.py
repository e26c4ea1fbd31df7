"""A job that waits for an answer, a plan's acceptance or a client's tool."""

import pytest

from tests.support.model import call, write

ATTACHED = {"attach": "s1"}


def ask(question, **more):
    return call("ask", question=question, **more)


def test_questions_are_answered_by_a_button_in_words_or_not_at_all(site, page):
    steps = ask("Which **port**?", options=["80", "<b>8080"]), ask("Which name?"), ask("Sure?")
    site.run(*steps, status="parked", settings=ATTACHED)
    page.go("jobs/job")
    page.find(".question .said strong", "port")
    page.click("<b>8080", ".question button")
    page.find(".question", "Which name?")
    page.type("[name=answer]", "Call it reins.")
    page.driver.refresh()
    page.click("Answer", ".question button")
    page.find(".question", "Sure?")
    page.click("Let it decide")
    page.find(".ending", "done")
    port, name, sure = site.reins.model.requests[-1].results
    assert (port, name) == ("The user's answer: <b>8080", "The user's answer: Call it reins.")
    assert "gave no answer" in sure
    assert page.texts(".message")[1:] == ["Answered by ann<b>8080", "Answered by annCall it reins."]


def test_a_plan_is_sent_back_and_then_accepted(site, page):
    plans = [call("propose_plan", plan=f"## Steps\n1. Write `{name}`.") for name in "ab"]
    site.run(*plans, write("b", "x"), status="parked", settings={**ATTACHED, "mode": "plan"})
    page.resize(390, 600, mobile=True)
    page.go("jobs/job")
    page.find(".question li code", "a")
    page.find(".facts", "plan mode")
    page.type("[name=answer]", "Write b instead.")
    page.click("Ask for changes")
    page.find(".question li code", "b")
    assert not page.all(".jump")
    page.click("Accept the plan")
    page.find(".ending", "done")
    assert "Write b instead." in site.reins.model.requests[-1].results[0]
    assert site.ann.wait()["changed"] == ["b"]
    assert page.texts(".note")[:-1] == [
        "Plan mode is on: the agent cannot change files.",
        "Plan accepted by ann.",
        "Plan mode is off: the agent can change files.",
    ]


@pytest.mark.long
def test_a_clients_tool_is_not_for_a_person_to_answer(site, page):
    tool = {"name": "lookup", "description": "Finds it.", "parameters": {"type": "object"}}
    site.run(call("lookup"), status="parked", settings={**ATTACHED, "tools": [tool]})
    page.go("jobs/job")
    page.find(".attention", "to run its tool lookup")
    assert not page.all(".attention :is(button, input, textarea)")
    site.ann.post("/v1/jobs/job/settings", {"detach": "s1"})
    page.find(".note", "The session left")
    page.find(".ending", "done")
