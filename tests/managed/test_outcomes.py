import re

import anthropic
import pytest

from tests.managed.client import PRICE, message, of_type, text_of
from tests.managed.flows.basics import ASKS_FOR_BASH, WEATHER, budget, confirmation
from tests.managed.flows.memory import attached
from tests.managed.flows.threads import RUBRIC, by_first_word, coordinator, outcome, task, verdict
from tests.support.harness import ROOT
from tests.support.model import bash, call, read, write

FOREVER = bash("sleep 600", timeout=600_000)
INTERRUPT = {"type": "user.interrupt"}


def ends(events):
    return of_type(events, "span.outcome_evaluation_end")


def results(session):
    return [evaluation.result for evaluation in session.get().outcome_evaluations]


def test_outcomes_follow_each_other_and_each_result_is_final(managed):
    def grade(request):
        task = request.texts[0].split("<task>")[1]
        return [verdict("not_applicable" if "Sing" in task else "needs_revision", "No.")]

    managed.model.script = by_first_word(Make=["One.", "Two.", "I could not."], Grade=grade)
    session = managed.session()
    (echo,) = session.send(outcome(max_iterations=2))
    events = session.idle()
    assert [end.result for end in ends(events)] == ["needs_revision", "max_iterations_reached"]
    assert {end.outcome_id for end in ends(events)} == {echo.outcome_id}
    assert text_of(of_type(events, "agent.message")[-1]) == "I could not."
    assert not of_type(events, "session.error", "session.thread_created", "user.message")
    assert not ends(session.say("Thanks anyway."))
    (echo,) = session.send(outcome("Sing."))
    assert echo.max_iterations == 3
    session.idle()
    assert results(session) == ["max_iterations_reached", "failed"]
    assert len(list(session.api.threads.list(session.id))) == 1
    assert session.get().usage.input_tokens == 100 * len(managed.model.requests)


@pytest.mark.parametrize("stage", ["running", "evaluating"])
def test_an_interrupt_ends_the_outcome(managed, stage):
    work = [FOREVER] if stage == "running" else []
    managed.model.script = by_first_word(Make=work, Grade=[FOREVER])
    session = managed.session(initial_events=[outcome()])
    assert session.created.outcome_evaluations[0].result in ("pending", "running", "evaluating")
    session.until("agent.tool_use", "span.outcome_evaluation_ongoing")
    assert results(session) == [stage]
    session.send(INTERRUPT)
    (end,) = ends(session.idle())
    starts = [start.id for start in of_type(session.events, "span.outcome_evaluation_start")]
    assert [end.outcome_evaluation_start_id] == (starts or [""])
    assert end.result == "interrupted" and results(session) == ["interrupted"]
    assert not ends(session.say("Never mind."))


def test_an_outcome_is_interrupted_before_it_begins_or_by_the_next(managed):
    managed.model.script = by_first_word(Make=[], Grade=[verdict("satisfied")])
    session = managed.session()
    session.send(outcome(), INTERRUPT)
    assert [end.result for end in ends(session.idle())] == ["interrupted"]
    assert not ends(session.say("Never mind."))

    managed.model.script = by_first_word(Make=[call("weather")], Grade=[verdict("satisfied")])
    session = managed.session(managed.agent(tools=[WEATHER]), initial_events=[outcome()])
    (use,) = of_type(session.idle("requires_action"), "agent.custom_tool_use")
    session.send(
        outcome("Another."), {"type": "user.custom_tool_result", "custom_tool_use_id": use.id}
    )
    session.idle()
    assert results(session) == ["interrupted", "satisfied"]
    assert "weather" not in str(managed.model.requests[-1].body["tools"])


def test_an_outcome_waits_at_the_budget(managed):
    managed.reins.entry["price"] = PRICE
    managed.model.script = by_first_word(Make=[], Grade=[read("a"), verdict("satisfied")])
    session = managed.session(budget=budget(40), initial_events=[outcome()])
    assert not ends(session.idle("budget_reached")) and results(session) == ["running"]
    session.api.update(session.id, budget=budget(1000))
    (end,) = ends(session.idle())
    (start,) = of_type(session.events, "span.outcome_evaluation_start")
    assert (end.result, end.outcome_evaluation_start_id) == ("satisfied", start.id)


def test_a_graders_command_needs_confirmation_like_the_agents(managed):
    managed.model.script = by_first_word(Make=[], Grade=[bash("echo seen"), verdict("satisfied")])
    session = managed.session(managed.agent(tools=[ASKS_FOR_BASH]), initial_events=[outcome()])
    (use,) = of_type(session.idle("requires_action"), "agent.tool_use")
    assert use.session_thread_id is None
    session.send(confirmation(use))
    assert [end.result for end in ends(session.idle())] == ["satisfied"]
    assert managed.model.requests[-1].results[0].startswith("seen")


@pytest.mark.long
def test_a_long_evaluation_has_heartbeats(managed):
    managed.model.script = by_first_word(Make=[], Grade=[FOREVER])
    session = managed.session(initial_events=[outcome()])
    for _ in range(2):
        session.until("span.outcome_evaluation_ongoing")
    session.send(INTERRUPT)
    session.idle()


def test_a_rubric_can_be_a_file(managed):
    managed.model.script = by_first_word(Make=[], Grade=[verdict("satisfied")])

    def from_file(content, owner=managed):
        file = owner.beta.files.upload(file=("rubric.md", content, "text/markdown"))
        return outcome(rubric={"type": "file", "file_id": file.id})

    session = managed.session()
    session.send(from_file(RUBRIC.encode()))
    (defined,) = of_type(session.idle(), "user.define_outcome")
    assert defined.rubric.content == RUBRIC and RUBRIC in managed.model.requests[-1].texts[0]
    for content in [b"\xff\x00", b"x" * 262145]:
        with pytest.raises(anthropic.BadRequestError):
            session.send(from_file(content))
    with pytest.raises(anthropic.NotFoundError):
        session.send(from_file(b"Theirs.", managed.other()))


def test_bad_outcomes_are_refused_whole(managed):
    session = managed.session()
    for events in [
        [outcome(max_iterations=21)],
        [outcome(" ")],
        [outcome(rubric={"type": "text", "content": ""})],
        [outcome(rubric={"type": "text", "content": "x" * 262145})],
        [{"type": "user.define_outcome", "description": "No rubric."}],
        [message("First."), outcome(), outcome()],
    ]:
        with pytest.raises(anthropic.BadRequestError):
            session.send(*events)
        with pytest.raises(anthropic.BadRequestError):
            managed.session(initial_events=events)
    assert not session.list() and not results(session)


def test_the_manuals_example(managed, capsys):
    (example,) = re.findall(
        r"(?s)```python\n(.*?)```", (ROOT / "docs/managed-threads.md").read_text()
    )
    haiku = "/mnt/session/outputs/haiku.txt"
    managed.model.script = by_first_word(
        Write=[task("Compose it.")],
        Compose=[write(haiku, "a\nb\nc\n")],
        Grade=[bash(f"wc -l < {haiku}"), verdict("satisfied")],
    )
    exec(example, {"client": managed.client, "environment": managed.environment})
    assert capsys.readouterr().out == "satisfied\n"
    assert managed.model.requests[-1].results[0].startswith("3\n")


def test_a_deployment_runs_a_coordinator_with_an_outcome(managed):
    managed.model.script = by_first_word(
        Make=[task("Help.")], Help=[], Grade=[verdict("satisfied")]
    )
    lead = managed.agent(multiagent=coordinator({"type": "self"}))
    deployment = managed.beta.deployments.create(
        name="Daily",
        agent=lead.id,
        environment_id=managed.environment.id,
        initial_events=[outcome()],
    )
    run = managed.beta.deployments.run(deployment.id)
    session = managed.follow(managed.beta.sessions.retrieve(run.session_id))
    assert of_type(session.idle(), "session.thread_created") and results(session) == ["satisfied"]


def test_a_grader_leaves_nothing_in_the_outputs_or_in_memory(managed):
    store = managed.beta.memory_stores.create(name="Notes")
    spoil = "mkdir -p /mnt/memory/notes; touch /mnt/memory/notes/a /mnt/session/outputs/a"
    managed.model.script = by_first_word(Make=[], Grade=[bash(spoil), verdict("satisfied")])
    session = managed.session(resources=[attached(store)], initial_events=[outcome()])
    session.idle()
    assert results(session) == ["satisfied"]
    assert not list(managed.beta.memory_stores.memories.list(store.id))
    assert not list(managed.beta.files.list(scope_id=session.id))
