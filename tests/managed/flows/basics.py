from tests.managed.client import PRICE, TOOLSET, message, of_type, text, text_of
from tests.support.model import bash, by_turn, call

WEATHER = {
    "type": "custom",
    "name": "weather",
    "description": "Tells a city's weather.",
    "input_schema": {"type": "object", "properties": {"city": {"type": "string"}}},
}
ASKS_FOR_BASH = {
    **TOOLSET,
    "configs": [{"name": "bash", "permission_policy": {"type": "always_ask"}}],
}


def budget(cents):
    return {"type": "limit", "max_list_cost": {"amount": str(cents), "currency": "USD"}}


def tool_result(use, words, **more):
    kind = "user.custom_tool_result"
    return {"type": kind, "custom_tool_use_id": use.id, "content": text(words), **more}


def confirmation(use, result="allow", **more):
    return {"type": "user.tool_confirmation", "tool_use_id": use.id, "result": result, **more}


def outputs(events):
    return [text_of(event).strip() for event in of_type(events, "agent.tool_result")]


def flow_conversation(managed):
    managed.model.script = by_turn(
        bash("echo one >> log"), "Noted.", bash("echo two >> log; cat log"), "Both are there."
    )
    session = managed.session(managed.agent(system="Answer briefly."), title="Notes")
    assert session.created.status == "idle"
    first = session.say("Note one.")
    assert text_of(of_type(first, "agent.message")[0]) == "Noted."
    assert outputs(session.say("Note two."))[0].startswith("one\ntwo")
    assert [text_of(e) for e in of_type(session.events, "user.message")] == [
        "Note one.",
        "Note two.",
    ]
    assert len(list(managed.beta.sessions.list())) == 1


def flow_custom_tool(managed):
    managed.model.script = by_turn(
        [call("weather", city="Oslo"), call("weather", city="Rome")], "Pack for both."
    )
    session = managed.session(managed.agent(tools=[WEATHER]))
    events = session.say("What do I pack?", "requires_action")
    oslo, rome = of_type(events, "agent.custom_tool_use")
    assert (oslo.input, rome.input) == ({"city": "Oslo"}, {"city": "Rome"})
    assert events[-1].stop_reason.event_ids == [oslo.id, rome.id]
    session.send(tool_result(rome, "sun"))
    assert session.idle("requires_action")[-1].stop_reason.event_ids == [oslo.id]
    session.send(tool_result(oslo, "no such city", is_error=True))
    session.idle()
    assert managed.model.requests[-1].results == ["Error: no such city", "sun"]


def flow_confirmation(managed):
    managed.model.script = by_turn(
        bash("echo first >> log"), bash("echo second >> log"), bash("cat log"), "Done."
    )
    session = managed.session(managed.agent(tools=[ASKS_FOR_BASH]))
    session.send(message("Go ahead."))
    for answer in [{}, {"result": "deny", "deny_message": "Once is enough."}, {}]:
        (use,) = of_type(session.idle("requires_action"), "agent.tool_use")
        assert use.evaluated_permission == "ask"
        session.send(confirmation(use, **answer))
    session.idle()
    _, denied, log = outputs(session.events)
    assert "Once is enough." in denied
    assert log.split("\n[")[0] == "first"


def flow_interrupt(managed):
    managed.model.script = by_turn(bash("sleep 600", timeout=600_000), "Stopped, as you wish.")
    session = managed.session()
    session.send(message("Wait for a while."))
    session.until("agent.tool_use")
    session.send({"type": "user.interrupt"})
    events = session.idle()
    assert [e.type for e in of_type(events, "user.interrupt", "agent.tool_result")] == [
        "user.interrupt",
        "agent.tool_result",
    ]
    assert text_of(of_type(session.say("Stop."), "agent.message")[0]) == "Stopped, as you wish."


def flow_budget(managed):
    managed.reins.entry["price"] = PRICE
    managed.model.script = by_turn(*[bash(f"echo {n} >> log; cat log") for n in range(4)], "Done.")
    session = managed.session(budget=budget(30))
    (usage,) = of_type(session.say("Count.", "budget_reached"), "session.usage")
    assert int(usage.usage.list_cost.amount) >= 30
    assert usage.budget.max_list_cost.amount == "30"
    managed.beta.sessions.update(session.id, budget=budget(100_000))
    session.idle()
    assert outputs(session.events)[-1].startswith("0\n1\n2\n3")
    assert int(session.get().usage.list_cost.amount) >= 100
