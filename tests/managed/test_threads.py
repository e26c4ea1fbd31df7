import json
import threading

import anthropic
import pytest

from tests.managed.client import PRICE, TOOLSET, message, of_type, text_of
from tests.managed.flows.basics import ASKS_FOR_BASH, WEATHER, budget, confirmation, tool_result
from tests.managed.flows.threads import READ_ONLY, by_first_word, coordinator, task
from tests.managed.test_environments import with_config
from tests.support import wire
from tests.support.harness import wait_for
from tests.support.model import Reply, Status, Stream, bash, call, write

SELF = {"type": "self"}
CURRENT = "multiagent_20261001"
FOREVER = bash("sleep 600", timeout=600_000)


@pytest.fixture
def small(reins):
    """A second model, which is not the agent's."""
    reins.config["models"]["small"] = {**reins.entry, "model": "small"}
    reins.agent["model"] = "main"


def threads_of(session, **filters):
    return list(session.api.threads.list(session.id, **filters))


def own_events(session, thread_id, **options):
    return list(session.api.threads.events.list(thread_id, session_id=session.id, **options))


def last_request(managed, word):
    return [r for r in managed.model.requests if r.texts[0].startswith(word)][-1]


def test_a_roster_pins_versions_and_self_follows_the_agent(managed):
    agents = managed.beta.agents
    worker = managed.agent(name="Worker", system="First.")
    advisor = {"type": "advisor", "model": "main"}
    lead = managed.agent(name="Lead", multiagent=coordinator(advisor, worker.id, SELF))
    agents.update(worker.id, system="Second.")
    roster = agents.update(lead.id, system="Lead on.").multiagent.agents
    assert [entry.to_dict() for entry in roster] == [
        {"type": "agent", "id": worker.id, "version": 1},
        {"type": "agent", "id": lead.id, "version": 2},
        advisor,
    ]
    assert agents.retrieve(lead.id, version=1).multiagent.agents[1].version == 1
    same = coordinator(*[entry.to_dict() for entry in roster])
    assert agents.update(lead.id, multiagent=same).version == 2

    session = managed.session({"type": "agent_with_overrides", "id": lead.id, "system": "Mine."})
    members = session.created.agent.multiagent.agents
    assert [member.system for member in members[:2]] == ["First.", "Mine."]
    updated = session.api.update(session.id, agent={"tools": [WEATHER]})
    assert updated.agent.multiagent.agents[1].tools[0].name == "weather"
    assert agents.update(lead.id, multiagent=None).multiagent is None


def test_the_current_form_has_defaults_and_merges(managed):
    worker = managed.agent(name="Worker")
    lead = managed.agent(multiagent={"type": CURRENT})
    assert lead.multiagent.to_dict() == {
        "type": CURRENT,
        "advisor": {"type": "disabled"},
        "workflows": {"type": "disabled"},
        "subagents": {
            "type": "enabled",
            "inline_agents": {"type": "enabled"},
            "predefined_agents": [],
        },
    }

    def update(**subagents):
        change = {"type": CURRENT, "subagents": {"type": "enabled", **subagents}}
        return managed.beta.agents.update(lead.id, multiagent=change).multiagent.subagents

    with pytest.raises(anthropic.BadRequestError, match="predefined_agents is empty"):
        update(inline_agents={"type": "disabled"})
    update(predefined_agents=[worker.id])
    merged = update(inline_agents={"type": "disabled"})
    assert merged.predefined_agents[0].id == worker.id
    assert update(inline_agents=None).inline_agents.type == "enabled"


def test_bad_rosters_are_refused(managed):
    worker, namesake = managed.agent(name="Worker"), managed.agent(name="Worker")
    nested = managed.agent(name="Nested", multiagent=coordinator(SELF))
    archived = managed.beta.agents.archive(managed.agent(name="Old").id)
    advisor = {"type": "advisor", "model": "main"}
    for multiagent, words in [
        (coordinator(), "agents"),
        (coordinator(worker.id, worker.id), "twice"),
        (coordinator(worker.id, namesake.id), "twice"),
        (coordinator(SELF, SELF), "twice"),
        (coordinator(nested.id), "multiagent of its own"),
        (coordinator(archived.id), "archived"),
        (coordinator(advisor, advisor), "two advisors"),
        (coordinator({**advisor, "model": "other"}), "unknown model"),
        ({"type": CURRENT, "workflows": {"type": "enabled"}}, "workflows.*not supported"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=words):
            managed.agent(multiagent=multiagent)
    with pytest.raises(anthropic.BadRequestError, match="Rename the custom tool"):
        managed.agent(tools=[{**WEATHER, "name": "task"}], multiagent=coordinator(SELF))
    with pytest.raises(anthropic.NotFoundError):
        managed.other(admin=True).agent(multiagent=coordinator(worker.id))


def test_the_operator_can_withhold_subagents(managed):
    managed.reins.agent["tools"] = ["bash"]
    with pytest.raises(anthropic.PermissionDeniedError, match="subagents are not available"):
        managed.agent(multiagent=coordinator(SELF))


def test_each_thread_has_its_own_agent_and_usage(managed, small):
    managed.reins.config["agents"]["Reader"] = {"prompt": "The operator's own agent."}
    managed.model.script = by_first_word(
        Do=[
            [task("Read it.", agent="Reader"), task("Mark it.", name="Marker", system="You mark.")],
            call("advisor", question="Is it good?"),
            task("Nothing.", agent="Nobody"),
        ],
        Read=["It is fine."],
        Mark=[task("Deeper.")],
        task=["Ship it."],
    )
    reader = managed.agent(name="Reader", model="small", system="You read.", tools=[READ_ONLY])
    multiagent = {
        "type": CURRENT,
        "advisor": {"type": "enabled", "model": "small"},
        "subagents": {"type": "enabled", "predefined_agents": [reader.id]},
    }
    session = managed.session(managed.agent(system="You lead.", multiagent=multiagent))
    events = session.say()

    read, mark, advice = (last_request(managed, word) for word in ["Read", "Mark", "<task>"])
    assert (read.body["model"], list(read.tools)) == ("small", ["read"])
    assert "You read." in read.system and "You lead." not in read.system
    assert "operator's own" not in read.system
    assert "You mark." in mark.system and "unknown tool" in mark.results[0]
    assert (advice.body["model"], list(advice.tools)) == ("small", [])
    assert "Do the task." in advice.texts[0] and "Is it good?" in advice.texts[0]
    assert last_request(managed, "Do").results[2] == "Ship it."
    (refused,) = of_type(events, "agent.tool_result")
    assert refused.is_error and "unknown agent" in text_of(refused)

    threads = threads_of(session, limit=1)
    assert [thread.agent.type for thread in threads] == ["agent", "agent", "inline", "advisor"]
    assert (threads[2].agent.name, threads[2].agent.system) == ("Marker", "You mark.")
    assert [thread.id for thread in threads_of(session, statuses=["terminated"])] == [threads[3].id]
    assert [e.type for e in events if threads[3].id in json.dumps(e.to_dict(mode="json"))] == [
        "session.thread_created",
        "session.thread_status_running",
        "agent.thread_message_received",
        "session.thread_status_idle",
        "session.thread_status_terminated",
    ]
    assert [thread.usage.input_tokens for thread in threads] == [400, 100, 200, 100]
    assert session.get().usage.input_tokens == 800


def test_a_coordinator_without_tools_passes_files_between_threads(managed):
    managed.model.script = by_first_word(
        Do=[task("Write it."), task("Show it.")],
        Write=[bash("echo kept > /mnt/session/outputs/a")],
        Show=[bash("cat /mnt/session/outputs/a")],
    )
    worker = managed.agent(name="Worker")
    managed.session(managed.agent(tools=[], multiagent=coordinator(worker.id))).say()
    assert last_request(managed, "Show").results[0].startswith("kept")


def test_a_threads_own_stream_has_previews_and_agrees_with_its_list(managed):
    watched = threading.Event()

    def pieces():
        wait_for(watched.is_set)
        yield from wire.stream_chat(Reply("The report."), [])

    managed.model.script = by_first_word(
        Do=[task("Work."), "One.", task("Again.", id=1), "Two.", task("More.", id=1)],
        Work=[bash("true"), lambda _: Stream(pieces()), "The second report."],
    )
    session = managed.session(managed.agent(multiagent=coordinator(SELF)))
    threads, ids = session.api.threads, {"session_id": session.id}
    (primary,) = threads_of(session)
    with threads.events.stream(primary.id, **ids) as whole:
        session.send(message("Do the task."))
        child = session.until("session.thread_created")[-1].session_thread_id
        with threads.events.stream(child, event_deltas=["agent.message"], **ids) as stream:
            assert threads.retrieve(child, **ids).status == "running"
            with pytest.raises(anthropic.BadRequestError, match="running"):
                threads.archive(child, **ids)
            watched.set()
            session.idle()
            session.say("Continue.")
            assert (
                threads.archive(child, **ids).archived_at
                == threads.archive(child, **ids).archived_at
            )
            streamed = list(stream)
        idle = next(
            e
            for e in whole
            if e.type == "session.thread_status_idle" and e.session_thread_id == primary.id
        )
    assert idle in own_events(session, primary.id) and idle not in session.list()
    assert "The report." in "".join(e.delta.content.text for e in of_type(streamed, "event_delta"))
    listed = own_events(session, child, limit=3)
    logged = [event for event in streamed if not event.type.startswith("event_")]
    assert listed[-len(logged) :] == logged
    run = [
        "session.thread_status_running",
        "agent.thread_message_received",
        "agent.thread_message_sent",
        "session.thread_status_idle",
    ]
    about_threads = [event for event in listed if "thread" in event.type]
    assert [e.type for e in about_threads] == [*run, *run, "session.thread_status_terminated"]
    assert about_threads[1].from_session_thread_id == primary.id
    assert [text_of(about_threads[i]) for i in (5, 6)] == ["Again.", "The second report."]
    assert not [event for event in listed if event.type.startswith("session.status")]

    (refused,) = of_type(session.say("Once more."), "agent.tool_result")
    assert "no subagent 1" in text_of(refused)
    with pytest.raises(anthropic.BadRequestError, match="primary"):
        threads.archive(primary.id, **ids)
    others, elsewhere = managed.other(admin=True).beta.sessions.threads, managed.session()
    for attempt in [others.retrieve, others.archive, others.events.list, others.events.stream]:
        with pytest.raises(anthropic.NotFoundError):
            attempt(child, **ids)
    with pytest.raises(anthropic.NotFoundError):
        threads.retrieve(child, session_id=elsewhere.id)


def two_waiting(managed):
    """Returns a session whose two threads wait, and their three calls."""
    managed.model.script = by_first_word(
        Do=[[task("Run it."), task("Look it up.")]],
        Run=[bash("echo ran >> log; cat log")],
        Look=[[call("weather", city="Oslo"), call("weather", city="Rome")]],
    )
    worker = managed.agent(name="Worker", tools=[ASKS_FOR_BASH, WEATHER])
    session = managed.session(managed.agent(multiagent=coordinator(worker.id)))
    events = session.say(reason="requires_action")
    return session, *of_type(events, "agent.tool_use"), *of_type(events, "agent.custom_tool_use")


def test_the_calls_of_threads_are_answered_on_the_session(managed):
    session, run, oslo, rome = two_waiting(managed)
    _, first, second = threads_of(session)
    assert (run.session_thread_id, oslo.session_thread_id) == (first.id, second.id)
    assert session.events[-1].stop_reason.event_ids == [run.id, oslo.id, rome.id]
    assert of_type(own_events(session, first.id), "agent.tool_use")[0].id == run.id
    assert first.status == "idle" and session.get().usage.input_tokens == 300

    (echo,) = session.send(tool_result(rome, "sun"))
    assert echo.session_thread_id == second.id
    events = session.idle("requires_action")
    assert events[-1].stop_reason.event_ids == [run.id, oslo.id]
    assert not of_type(events, "agent.tool_use", "agent.custom_tool_use")
    with pytest.raises(anthropic.BadRequestError, match="waits"):
        session.send(tool_result(rome, "again"))
    session.send(confirmation(run, session_thread_id=first.id), tool_result(oslo, "snow"))
    session.idle()
    assert last_request(managed, "Look").results == ["snow", "sun"]
    assert last_request(managed, "Run").results[0].startswith("ran\n")
    assert session.get().usage.input_tokens == 600


def test_a_thread_is_answered_and_interrupted_while_another_runs(managed):
    managed.model.script = by_first_word(
        Do=[[task("Sleep."), task("Look it up.")]],
        Sleep=[write("kept", ""), FOREVER],
        Look=[call("weather", city="Oslo"), "It snows."],
    )
    session = managed.session(managed.agent(tools=[TOOLSET, WEATHER], multiagent=coordinator(SELF)))
    session.send(message("Do the task."))
    session.send(tool_result(session.until("agent.custom_tool_use")[-1], "snow"))
    assert text_of(session.until("agent.thread_message_received")[-1]) == "It snows."
    sleeper = threads_of(session)[1]
    wait_for(lambda: len(of_type(own_events(session, sleeper.id), "agent.tool_use")) == 2)
    with pytest.raises(anthropic.NotFoundError):
        session.send({"type": "user.interrupt", "session_thread_id": "sthr_none"})
    session.send({"type": "user.interrupt", "session_thread_id": sleeper.id})
    session.idle()
    stopped = last_request(managed, "Do").results[0]
    assert "cancelled" in stopped and "kept" in stopped
    assert {thread.status for thread in threads_of(session)} == {"idle"}


def test_waiting_threads_can_be_interrupted_and_archived(managed):
    session, run, oslo, rome = two_waiting(managed)
    session.send({"type": "user.interrupt", "session_thread_id": run.session_thread_id})
    assert session.idle("requires_action")[-1].stop_reason.event_ids == [oslo.id, rome.id]
    session.api.threads.archive(oslo.session_thread_id, session_id=session.id)
    session.idle()
    assert all("cancelled" in result for result in last_request(managed, "Do").results)
    assert [thread.status for thread in threads_of(session)] == ["idle", "idle", "terminated"]


def test_an_interrupt_of_the_session_stops_all_threads(managed):
    session, run, *_ = two_waiting(managed)
    session.send({"type": "user.interrupt"})
    stops = of_type(session.idle(), "session.thread_status_idle")
    assert [stop.stop_reason.type for stop in stops] == ["end_turn"] * 2
    with pytest.raises(anthropic.BadRequestError):
        session.send(confirmation(run))
    session.say("Continue.")


def test_a_thread_that_fails_or_runs_out_of_money_says_so(managed, small):
    managed.reins.entry["price"] = PRICE
    managed.model.script = by_first_word(
        Do=[task("Fail."), task("Spend.")],
        Fail=[Status(401)],
        Spend=[write("a", str(n)) for n in range(9)],
    )
    session = managed.session(managed.agent(multiagent=coordinator(SELF)), budget=budget(100))
    events = session.say(reason="budget_reached")
    stops = [event.stop_reason.type for event in of_type(events, "session.thread_status_idle")]
    assert stops == ["retries_exhausted", "budget_reached"]
    assert session.get().usage.list_cost.amount == "100"
    assert of_type(own_events(session, threads_of(session)[1].id), "session.error")
    unpriced = managed.agent(name="Unpriced", model="small")
    with pytest.raises(anthropic.BadRequestError, match="model_not_budgetable"):
        managed.session(managed.agent(multiagent=coordinator(unpriced.id)), budget=budget(100))


def test_a_waiting_thread_gives_up_its_sandbox(managed):
    managed.reins.config["vms"] = {"box": {"idle_s": 1}}
    managed.model.script = by_first_word(
        Do=[task("Look it up.")],
        Look=[bash("echo kept > ~/a"), call("weather"), bash("cat ~/a")],
    )
    session = managed.session(managed.agent(tools=[TOOLSET, WEATHER], multiagent=coordinator(SELF)))
    (use,) = of_type(session.say(reason="requires_action"), "agent.custom_tool_use")
    wait_for(lambda: not managed.reins.boxes())
    assert session.list() == session.events
    session.send(tool_result(use, "sun"))
    session.idle()
    assert last_request(managed, "Look").results[2].startswith("kept")


def test_a_thread_keeps_to_the_coordinators_domains_too(managed, sites):
    urls = [
        sites.secure.url("/open", name) for name in ["a.wild.test", "b.wild.test", "other.test"]
    ]
    managed.model.script = by_first_word(
        Do=[task("Fetch them.")], Fetch=[call("web_fetch", url=url) for url in urls]
    )
    worker = managed.agent(
        name="Worker", tools=with_config("web_fetch", blocked_domains=["b.wild.test"])
    )
    tools = with_config("web_fetch", allowed_domains=["wild.test"])
    managed.session(managed.agent(tools=tools, multiagent=coordinator(worker.id))).say()
    page, blocked, outside = last_request(managed, "Fetch").results
    assert "public" in page and "blocked domains" in blocked and "allowed domains" in outside
