import asyncio
import base64
import os
import re
import resource
import subprocess
import sys
import threading

import anthropic
import pytest

from tests.managed.client import PRICE, TOOLSET, message, of_type, text, text_of
from tests.managed.flows.basics import (
    ASKS_FOR_BASH,
    WEATHER,
    budget,
    confirmation,
    outputs,
    tool_result,
)
from tests.support import drivers, wire
from tests.support.harness import ROOT, wait_for
from tests.support.images import chart, encode
from tests.support.model import Reply, Status, Stream, bash, by_turn, call, thought

RUNNING_VMS = "SELECT name FROM vms WHERE job LIKE '@%'"


def types(events):
    return [event.type for event in events]


@pytest.mark.parametrize("page", ["README.md", "docs/managed-agents.md"])
def test_the_example_runs_as_written(managed, page):
    (example,) = re.findall(
        r"(?s)```python\n(import os, anthropic.*?)```", (ROOT / page).read_text()
    )
    assert len(example.splitlines()) <= 10
    managed.model.script = [bash("uname"), lambda request: f"On {request.last[0]}"]
    env = {"REINS_TOKEN": managed.user.token, "REINS_SERVER": managed.server.url}
    assert subprocess.check_output([sys.executable, "-c", example], env=env).strip() == b"On Linux"


def test_the_events_of_a_turn(managed, api):
    first = Reply("Let me look.", [bash("echo hi")], [thought(api, "seal")], usage=(100, 40, 10))
    managed.model.script = [first, "Done."]
    session = managed.session()
    assert session.list() == []
    (sent,) = session.send(message("Go."))
    events = session.idle()
    assert types(events) == [
        *["user.message", "session.status_running", "span.model_request_start", "agent.thinking"],
        *["agent.message", "agent.tool_use", "span.model_request_end", "agent.tool_result"],
        *["span.model_request_start", "agent.message", "span.model_request_end"],
        *["session.usage", "session.status_idle"],
    ]
    assert (events[0].id, sent.processed_at) == (sent.id, None)
    assert events[6].model_request_start_id == events[2].id
    assert events[7].tool_use_id == events[5].id
    assert (events[5].name, events[5].input) == ("bash", {"command": "echo hi"})
    spent = events[6].model_usage
    assert (spent.input_tokens, spent.cache_read_input_tokens, spent.output_tokens) == (60, 40, 10)
    now = session.get()
    assert (now.status, now.usage.input_tokens, now.usage.output_tokens) == ("idle", 160, 20)
    assert [e.processed_at for e in events] == sorted(e.processed_at for e in events)


def test_every_page_size_order_and_filter_gives_the_streams_events(managed):
    managed.model.script = [[bash("echo 1"), bash("echo 2")], "One.", "Two."]
    session = managed.session()
    events = session.say() + session.say()
    for limit in [1, 2, 5]:
        assert session.list(limit=limit) == events
        assert session.list(limit=limit, order="desc") == events[::-1]
    wanted = ["agent.message", "agent.tool_result"]
    assert session.list(types=wanted, limit=1) == of_type(events, *wanted)
    time = of_type(events, "session.status_idle")[0].processed_at
    assert session.list(created_at_gt=time) == [e for e in events if e.processed_at > time]
    assert session.list(created_at_lte=time) == [e for e in events if e.processed_at <= time]


def test_a_stream_that_opens_within_a_turn_agrees_with_the_list(managed):
    managed.model.script = [[bash("echo 1"), bash("echo 2")], "Done."]
    session = managed.session(managed.agent(tools=[ASKS_FOR_BASH]))
    uses = of_type(session.say(reason="requires_action"), "agent.tool_use")
    session.connect()
    session.send(*map(confirmation, uses))
    assert outputs(session.idle()) == ["1", "2"]


def test_deltas_add_up_to_the_message(managed):
    reply = Reply("Several words arrive one by one.")
    managed.model.script = [Stream(wire.stream_chat(reply, []))]
    session = managed.session()
    with session.api.events.stream(session.id, event_deltas=["agent.message"]) as stream:
        session.send(message("Go."))
        events = [next(stream)]
        while events[-1].type != "agent.message":
            events.append(next(stream))
    (start,), deltas = of_type(events, "event_start"), of_type(events, "event_delta")
    assert {start.event.id, *(delta.event_id for delta in deltas)} == {events[-1].id}
    assert "".join(delta.delta.content.text for delta in deltas) == reply.text
    assert not of_type(session.idle(), "event_start", "event_delta")


def test_an_interrupt_ends_a_request_and_a_later_message_is_kept(managed):
    released = threading.Event()
    managed.model.script = [lambda _: released.wait(60) and "Late.", "The other thing."]
    session = managed.session()
    session.send(message("Go."))
    session.until("span.model_request_start")
    wait_for(lambda: managed.model.requests)
    assert session.get().status == "running"
    for refused in [session.api.delete, session.api.archive]:
        with pytest.raises(anthropic.BadRequestError, match="is running"):
            refused(session.id)
    session.send({"type": "user.interrupt"}, message("Do another thing."))
    assert of_type(session.idle(), "span.model_request_end")[0].is_error
    assert text_of(of_type(session.idle(), "agent.message")[0]) == "The other thing."
    released.set()


@pytest.mark.parametrize(
    "status, error",
    [(529, "model_overloaded"), (429, "model_rate_limited"), (401, "model_request_failed")],
)
def test_a_failing_model_exhausts_its_retries_and_a_message_continues(managed, status, error):
    managed.reins.entry["retry_s"] = 0.1
    managed.model.script = lambda _: Status(status, "not now")
    session = managed.session()
    (failure,) = of_type(session.say(reason="retries_exhausted"), "session.error")
    assert (failure.error.type, failure.error.retry_status.type) == (f"{error}_error", "exhausted")
    assert "not now" in failure.error.message
    if status != 429:  # which pauses all the model's requests for longer than retry_s
        managed.model.script = ["Back again."]
        session.say("Try again.")


def test_a_refusal_and_a_limit_have_their_stop_reasons(managed):
    managed.reins.entry["api"] = "anthropic"
    managed.reins.agent["limits"] = {"turns": 2}
    managed.model.script = [Reply("I will not.", stop="refusal"), bash("echo 1"), bash("echo 2")]
    session = managed.session()
    assert "I will not." in session.say(reason="refusal")[-1].stop_details.explanation
    (failure,) = of_type(session.say(reason="retries_exhausted"), "session.error")
    assert "2 turns" in failure.error.message


def test_a_budget_stays_within_the_operators(managed):
    managed.reins.entry["price"] = PRICE
    managed.reins.agent["limits"] = {"usd": 0.5}
    with pytest.raises(anthropic.PermissionDeniedError, match=r"at most \$0.5"):
        managed.session(budget=budget(51))
    for amount in ["0", "1.5", "-1", "1e3", ""]:
        with pytest.raises(anthropic.BadRequestError, match="amount"):
            managed.session(budget=budget(amount))
    managed.model.script = lambda request: bash(f"echo {request.turn}")
    session = managed.session(budget=budget(10))
    session.say(reason="budget_reached")
    with pytest.raises(anthropic.BadRequestError, match="budget_not_raised"):
        session.api.update(session.id, budget=budget(20))
    assert session.api.update(session.id, budget=None).budget is None
    session.idle("budget_reached")
    assert session.get().usage.list_cost.amount == "60"


def test_a_budget_needs_a_price(managed):
    with pytest.raises(anthropic.BadRequestError, match="model_not_budgetable"):
        managed.session(budget=budget(100))


def test_a_custom_tool_waits_across_a_restart_and_takes_an_image(managed):
    managed.model.script = by_turn(call("weather", city="Oslo"))
    session = managed.session(managed.agent(tools=[WEATHER]))
    (use,) = of_type(session.say(reason="requires_action"), "agent.custom_tool_use")
    session.api.update(session.id, title="Waits")
    session.until("session.updated")
    managed.server.stop()
    managed.server.start()
    session.connect()
    assert session.get().status == "idle"
    data = base64.b64encode(encode(chart(64, 64), "PNG")).decode()
    source = {"type": "base64", "media_type": "image/png", "data": data}
    long = "sun " * 20_000
    session.send(tool_result(use, "", content=[*text(long), {"type": "image", "source": source}]))
    assert types(session.idle())[:2] == ["user.custom_tool_result", "session.status_running"]
    request = managed.model.requests[-1]
    assert long.strip() in request.results[0] and len(request.images) == 1


def test_answers_are_checked_and_a_request_is_all_or_nothing(managed):
    asks = {**WEATHER, "permission_policy": {"type": "always_ask"}}
    managed.model.script = by_turn(call("weather", city="Oslo"))
    session = managed.session(managed.agent(tools=[asks]))
    (use,) = of_type(session.say(reason="requires_action"), "agent.custom_tool_use")
    assert use.evaluated_permission == "ask"
    for wrong in [
        [tool_result(use, "too early")],
        [message("Lost."), confirmation(use), confirmation(use)],
        [confirmation(use, "deny"), tool_result(use, "denied")],
        [confirmation(use, deny_message="Why?")],
    ]:
        with pytest.raises(anthropic.BadRequestError):
            session.send(*wrong)
    session.send(confirmation(use), tool_result(use, "sun"))
    session.idle()
    assert managed.model.requests[-1].results == ["sun"]
    assert "Lost." not in managed.model.requests[-1].texts


def test_a_caller_cannot_loosen_the_operators_policy(managed):
    managed.reins.config["policy"] = [
        {"match": "*rm *", "then": "deny"},
        {"match": "*deploy*", "then": "ask", "approvers": "release"},
        {"then": "allow"},
    ]
    managed.model.script = [bash("rm x"), bash("echo plain"), bash("echo deploy"), "Done."]
    session = managed.session(managed.agent(tools=[ASKS_FOR_BASH]))
    denied, plain = of_type(session.say(reason="requires_action"), "agent.tool_use")
    assert (denied.evaluated_permission, plain.evaluated_permission) == ("deny", "ask")
    session.send(confirmation(plain))
    (deploy,) = of_type(session.idle("requires_action"), "agent.tool_use")
    with pytest.raises(anthropic.PermissionDeniedError, match="release"):
        session.send(confirmation(deploy))
    managed.server.user("rita", "release").post(f"/v1/jobs/{session.id}/approve")
    assert outputs(session.idle()) == ["deploy"]


def test_an_idle_session_holds_no_sandbox_and_keeps_its_files(managed):
    managed.reins.config["vms"] = {"box": {"idle_s": 1}}
    managed.model.script = by_turn(
        bash("echo kept > /tmp/note; echo too > file"),
        call("weather", city="Oslo"),
        bash("cat /tmp/note file"),
    )
    session = managed.session(managed.agent(tools=[TOOLSET, WEATHER]))
    (use,) = of_type(session.say(reason="requires_action"), "agent.custom_tool_use")
    wait_for(lambda: not managed.reins.query(RUNNING_VMS))
    assert session.get().status == "idle"
    session.send(tool_result(use, "sun"))
    events = session.idle()
    assert types(events)[0] == "user.custom_tool_result"
    assert outputs(events)[0].startswith("kept\ntoo")
    assert not managed.reins.query(RUNNING_VMS)


def test_an_update_changes_the_tools_from_the_next_turn(managed):
    session = managed.session(metadata={"a": "1"})
    session.say()
    updated = session.api.update(
        session.id, title="New", metadata={"a": None, "b": "2"}, agent={"tools": [WEATHER]}
    )
    assert (updated.title, updated.metadata, updated.status) == ("New", {"b": "2"}, "idle")
    event = session.until("session.updated")[-1]
    assert (event.title, event.agent) == ("New", updated.agent)
    session.say("Again.")
    assert managed.model.requests[-1].tools == ["weather"]
    assert managed.model.requests[-1].texts == ["Do the task.", "Again."]


@pytest.fixture
def cloud(reins):
    yield from drivers.in_use(reins, "command-piped")


def test_a_message_that_arrives_during_cleanup_is_answered_before_the_next_idle(cloud, managed):
    gate, released = managed.reins.folder / "gate", threading.Event()
    os.mkfifo(gate)
    for verb in ["destroy", "suspend"]:
        held = f'if [ -p {gate} ]; then cat {gate}; fi; exec "$@"'
        cloud.entry[verb] = ["sh", "-c", held, "sh", *cloud.entry[verb]]
    managed.model.script = [lambda _: released.wait(60) and "Late.", bash("true"), "One.", "Two."]
    other, session = managed.session(), managed.session()
    other.send(message("Wait."))
    wait_for(lambda: managed.model.requests)
    session.send(message("First."))
    with open(gate, "w"):
        gate.unlink()
        session.send(message("Second."))
        # All inboxes are read together, so this shows that the job has been given its message.
        other.until("span.model_request_start")
        other.send(message("More."))
        other.until("user.message")
    events = session.idle()
    released.set()
    assert list(map(text_of, of_type(events, "agent.message"))) == ["One.", "Two."]
    assert len(of_type(events, "session.status_running")) == 1
    assert session.list(limit=1) == events


def test_initial_events_documents_and_a_system_message(managed):
    source = {"type": "text", "media_type": "text/plain", "data": "The sky is green."}
    document = {"type": "document", "title": "Facts", "source": source}
    session = managed.session(initial_events=[{"type": "user.message", "content": [document]}])
    session.idle()
    assert "The sky is green." in managed.model.requests[-1].texts[0]
    system = {"type": "system.message", "content": text("Be brief.")}
    with pytest.raises(anthropic.BadRequestError, match="comes last"):
        session.send(system)
    session.send(message("And now?"), system)
    session.idle()
    assert "Be brief." in managed.model.requests[-1].texts[-1]


def test_archiving_and_deleting_end_the_stream(managed):
    managed.model.script = by_turn(call("weather", city="Oslo"))
    waiting = managed.session(managed.agent(tools=[WEATHER]))
    waiting.say(reason="requires_action")
    assert waiting.api.archive(waiting.id).status == "terminated"
    waiting.until("session.status_terminated")
    assert types(waiting.events[-2:]) == ["session.status_idle", "session.status_terminated"]
    assert list(waiting.stream) == []
    wait_for(lambda: managed.user.status(waiting.id) == "cancelled")
    assert waiting.list() == waiting.events
    assert list(waiting.api.events.stream(waiting.id)) == []
    with pytest.raises(anthropic.BadRequestError, match="archived"):
        waiting.send(message("More."))
    managed.user.post(f"/v1/jobs/{waiting.id}/messages", {"text": "More."}, 409)
    for change in ["compact", "rewind"]:
        managed.user.post(f"/v1/jobs/{waiting.id}/{change}", {}, 409)

    managed.model.script = []
    session = managed.session()
    session.say()
    assert session.api.delete(session.id).type == "session_deleted"
    assert types(session.stream) == ["session.deleted"]
    with pytest.raises(anthropic.NotFoundError):
        session.get()
    managed.user.get(f"/v1/jobs/{session.id}", 404)


def test_a_session_is_a_job_for_the_other_front_ends(managed):
    session = managed.session(managed.agent(name="Coder"))
    remote = ["--server", managed.server.url]
    managed.reins.env["REINS_TOKEN"] = managed.user.token
    assert re.search(rf"{session.id} .*no message yet", managed.reins("ls", *remote).out)
    assert managed.reins("logs", session.id, *remote).out == ""
    assert managed.user.get(f"/v1/jobs/{session.id}/trajectory.json")["steps"] == []
    assert managed.reins("show", session.id, *remote).code == 0
    managed.model.script = ["First answer.", "Second answer."]
    session.say("First question.")
    job = managed.user.get(f"/v1/jobs/{session.id}")
    assert (job["task"], job["agent"], job["answer"]) == (
        "First question.",
        "Coder",
        "First answer.",
    )
    managed.reins("send", session.id, "Second question.", *remote)
    events = of_type(session.idle(), "user.message", "agent.message")
    assert list(map(text_of, events)) == ["Second question.", "Second answer."]
    assert "First question." in managed.reins("logs", session.id, *remote).out
    steps = managed.user.get(f"/v1/jobs/{session.id}/trajectory.json")["steps"]
    asked = [step["message"] for step in steps if step["source"] == "user"]
    assert asked == ["First question.", "Second question."]
    managed.reins("rm", session.id, *remote)
    assert list(session.api.list()) == []


def test_answers_from_other_front_ends_are_events(managed):
    managed.model.script = by_turn(bash("echo 1"), call("weather", city="Oslo"))
    session = managed.session(managed.agent(tools=[ASKS_FOR_BASH, WEATHER]))
    remote = ["--server", managed.server.url]
    managed.reins.env["REINS_TOKEN"] = managed.user.token
    (use,) = of_type(session.say(reason="requires_action"), "agent.tool_use")
    managed.reins("deny", session.id, "Not now.", *remote)
    events = session.idle("requires_action")
    (denial,) = of_type(events, "user.tool_confirmation")
    assert (denial.tool_use_id, denial.result, denial.deny_message) == (use.id, "deny", "Not now.")
    assert "waits for its result" in managed.reins("approve", session.id, "sun", *remote).out
    (result,) = of_type(session.idle(), "user.custom_tool_result")
    (use,) = of_type(events, "agent.custom_tool_use")
    assert (result.custom_tool_use_id, text_of(result)) == (use.id, "sun")


def test_an_interrupt_of_a_waiting_session_counts_at_once(managed):
    managed.model.script = by_turn(call("weather", city="Oslo"))
    agent = managed.agent(tools=[WEATHER])
    session = managed.session(agent)
    (use,) = of_type(session.say(reason="requires_action"), "agent.custom_tool_use")
    session.send({"type": "user.interrupt"})
    with pytest.raises(anthropic.BadRequestError, match="no call"):
        session.send(tool_result(use, "too late"))
    wait_for(lambda: session.get().status == "idle")
    assert managed.user.get(f"/v1/jobs/{session.id}")["reason"] == "interrupted through the API"

    session = managed.session(agent)
    session.say(reason="requires_action")
    session.api.archive(session.id)
    assert session.api.delete(session.id).type == "session_deleted"


def test_the_sdks_tool_runner_answers_custom_tools(managed):
    @anthropic.beta_async_tool
    async def weather(city: str) -> str:
        """Tells a city's weather."""
        return f"sun in {city}"

    async def run():
        options = {"base_url": managed.client.base_url, "api_key": managed.user.token}
        async with anthropic.AsyncAnthropic(**options) as client:
            runner = client.beta.sessions.events.tool_runner
            return [done.posted async for done in runner(session.id, tools=[weather], max_idle=0.1)]

    managed.model.script = by_turn([call("weather", city="Oslo"), call("weather", city="Rome")])
    session = managed.session(managed.agent(tools=[WEATHER]), initial_events=[message("Go.")])
    assert asyncio.run(run()) == [True, True]
    assert managed.model.requests[-1].results == ["sun in Oslo", "sun in Rome"]


def test_a_rewind_keeps_the_events_and_gives_new_calls_new_ids(managed):
    managed.model.script = by_turn(bash("echo 1 >> log; cat log"))
    session = managed.session()
    first = session.say("First.")
    managed.user.post(f"/v1/jobs/{session.id}/rewind", {})
    second = session.say("Second.")
    assert session.list() == first + second
    assert outputs(second)[0].split("\n[")[0] == "1"
    assert "First." not in managed.model.requests[-1].texts
    assert managed.user.get(f"/v1/jobs/{session.id}")["task"] == "Second."


def test_sessions_are_listed_in_pages_both_ways(managed):
    agents = [managed.agent(), managed.agent()]
    ids = [managed.session(agents[n % 2]).id for n in range(5)][::-1]
    sessions = managed.beta.sessions
    assert [s.id for s in sessions.list(limit=2)] == ids
    assert [s.id for s in sessions.list(limit=1, order="asc")] == ids[::-1]
    assert [s.id for s in sessions.list(limit=1, agent_id=agents[1].id)] == ids[1::2]
    first = sessions.list(limit=2)
    back = sessions.list(limit=2, page=first.get_next_page().prev_page)
    assert ([s.id for s in back.data], back.prev_page, first.prev_page) == (ids[:2], None, None)
    sessions.archive(ids[0])
    ended = sessions.list(statuses=["terminated", "running"], include_archived=True)
    assert [s.id for s in ended] == ids[:1]
    third = sessions.retrieve(ids[2]).created_at
    assert [s.id for s in sessions.list(created_at_lte=third)] == ids[2:]


def test_more_streams_than_the_limit_on_connections_all_get_their_events(managed):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    session = managed.session()
    path = f"/anthropic/v1/sessions/{session.id}/events/stream"
    streams = [managed.user.open("GET", path) for _ in range(2100)]
    assert {stream.status for stream in streams} == {200}
    session.say()
    for stream in streams:
        assert b"event: session.status_idle\n" in iter(stream)
        stream.close()
    session.say("The server still answers.")
