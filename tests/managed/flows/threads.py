from tests.managed.client import TOOLSET, of_type, text_of
from tests.support.model import bash, call, write

RUBRIC = "- /mnt/session/outputs/prices.csv has a price column."
READ_ONLY = {
    **TOOLSET,
    "default_config": {"enabled": False},
    "configs": [{"name": "read", "enabled": True}],
}


def task(prompt, **more):
    return call("task", prompt=prompt, **more)


def verdict(result, explanation="As the rubric says."):
    return call("verdict", result=result, explanation=explanation)


def outcome(description="Make the price list.", **more):
    rubric = {"type": "text", "content": RUBRIC}
    return {"type": "user.define_outcome", "description": description, "rubric": rubric, **more}


def coordinator(*agents):
    return {"type": "coordinator", "agents": list(agents)}


def by_first_word(**scripts):
    """Each conversation plays, by turn, the steps for the first word of its first message. Steps
    may be a function of the request that returns them."""

    def step(request):
        steps = scripts[request.texts[0].split()[0].strip("<>.")]
        steps = steps(request) if callable(steps) else steps
        chosen = steps[request.turn] if request.turn < len(steps) else "Finished."
        return chosen(request) if callable(chosen) else chosen

    return step


def flow_threads(managed):
    managed.model.script = by_first_word(
        Plan=[
            [task("Write the prices.", agent="Writer"), task("Count to one.", agent="Lead")],
            task("Add pears.", id=1),
            bash("cat prices counted"),
            "All done.",
        ],
        Write=[
            write("prices", "apples\n"),
            "Wrote apples.",
            bash("echo pears >> prices"),
            "Added.",
        ],
        Count=[bash("echo one >> counted"), "Counted."],
    )
    writer = managed.agent(name="Writer", description="Writes lists.", system="You write.")
    lead = managed.agent(name="Lead", multiagent=coordinator(writer.id, {"type": "self"}))
    session = managed.session(lead)
    events = session.say("Plan the list.")

    created = of_type(events, "session.thread_created")
    assert [event.agent_name for event in created] == ["Writer", "Lead"]
    sent = of_type(events, "agent.thread_message_sent")
    assert [text_of(e) for e in sent] == ["Write the prices.", "Count to one.", "Add pears."]
    assert sent[2].to_session_thread_id == created[0].session_thread_id
    received = of_type(events, "agent.thread_message_received")
    assert sorted(text_of(event) for event in received) == ["Added.", "Counted.", "Wrote apples."]
    assert len(of_type(events, "session.thread_status_idle")) == 3
    (result,) = of_type(events, "agent.tool_result")
    assert text_of(result).startswith("apples\npears\none\n")

    threads = managed.beta.sessions.threads
    primary, first, second = threads.list(session.id)
    assert [first.id, second.id] == [event.session_thread_id for event in created]
    assert (primary.parent_thread_id, first.parent_thread_id) == (None, primary.id)
    assert (first.agent.id, first.status) == (writer.id, "idle")
    own = list(threads.events.list(first.id, session_id=session.id))
    assert [event.name for event in of_type(own, "agent.tool_use")] == ["write", "bash"]
    assert threads.archive(first.id, session_id=session.id).status == "terminated"
    (ended,) = of_type(
        session.until("session.thread_status_terminated"), "session.thread_status_terminated"
    )
    assert ended.session_thread_id == first.id


def flow_outcome(managed):
    path = "/mnt/session/outputs/prices.csv"

    def grade(request):
        is_met = any("price" in result for result in request.results)
        return verdict("satisfied") if is_met else verdict("needs_revision", "It has no prices.")

    managed.model.script = by_first_word(
        Make=[bash(f"echo name >> {path}"), "Made it.", bash(f"echo price >> {path}"), "Fixed it."],
        Grade=[bash(f"cat {path}"), grade],
    )
    session = managed.session(initial_events=[outcome(max_iterations=5)])
    events = session.idle()

    (defined,) = of_type(events, "user.define_outcome")
    starts = of_type(events, "span.outcome_evaluation_start")
    ends = of_type(events, "span.outcome_evaluation_end")
    assert [(end.iteration, end.result) for end in ends] == [
        (0, "needs_revision"),
        (1, "satisfied"),
    ]
    assert [end.outcome_evaluation_start_id for end in ends] == [start.id for start in starts]
    assert ends[0].explanation == "It has no prices." and ends[0].usage.input_tokens >= 200
    (evaluation,) = session.get().outcome_evaluations
    assert (evaluation.outcome_id, evaluation.result) == (defined.outcome_id, "satisfied")
    assert evaluation.iteration == 1 and evaluation.completed_at
