"""A reply that is not a real answer does not finish a job."""

import pytest

from tests.support.model import Reply, Stream, read, thought
from tests.support.wire import event

CALL = '{"name": "bash", "arguments": {"command": "ls"}}'
NON_ANSWERS = [
    (Reply(), "no text"),
    (Reply(" \n"), "no text"),
    (Reply(reasoning=["I should look."]), "no text"),
    (Reply("<think>I should look.</think>\n"), "no text"),
    (Reply("Let me", stop="abort"), "abort"),
    (Reply("Let me", stop="insufficient_system_resource"), "insufficient_system_resource"),
    (Reply("Now the tests.", stop="tool_calls"), "had none"),
    (Reply("Let me.<function=bash><parameter=command>ls</parameter></function>"), "as text"),
    (Reply(f"I will look.\n<tool_call>\n{CALL}\n</tool_call>\nThat lists them."), "as text"),
    (Reply('[TOOL_CALLS]bash{"command": "ls"}'), "as text"),
    (Reply(CALL), "as text"),
    (Reply(f"I will run it.\n{CALL.replace('bash', 'Bash')}"), "as text"),
    (Reply(f"Let me look.\n```json\n{CALL}\n```"), "as text"),
    (Reply("It`s here:\n<function=bash>ls</function>"), "as text"),
    (Reply("I should look.</think>"), "no text"),
    (Reply(f"```json\n{CALL}\n```\n"), "as text"),
]


@pytest.mark.parametrize("reply, cause", NON_ANSWERS)
def test_it_is_asked_again_and_then_the_job_fails_with_the_cause(reins, reply, cause):
    reins.model.script = lambda _: reply
    reins.run(code=1)
    assert reins.result["status"] == "failed" and cause in reins.result["reason"]
    assert reins.result["answer"] is None and len(reins.model.requests) == 4
    assert cause in reins.model.requests[1].texts[-1]
    reins.model.script = [reply, "Now."]
    assert reins("send", "job", "Try again.", "--json").json["answer"] == "Now."


@pytest.mark.smoke
def test_calls_between_them_renew_the_count(reins, api):
    only_thinks = Reply(reasoning=[thought(api, "s")])
    reins.run(*[only_thinks, Reply(), Reply(), read("a")] * 2, "Done.")
    assert reins.result["answer"] == "Done." and reins.model.requests[-1].turn == 2


def test_commentary_is_not_the_final_answer(reins):
    reins.entry["api"] = "responses"
    content = [{"type": "output_text", "text": "Now I will run the tests."}]
    item = {"type": "message", "phase": "commentary", "content": content}
    end = {"type": "response.completed", "response": {"status": "completed", "output": [item]}}
    reins.run(Stream([event(end)]), "They pass.")
    assert reins.result["answer"] == "They pass."


@pytest.mark.parametrize(
    "answer",
    [
        "The parser now reads `<tool_call>` and ``<function=bash>``",
        "It handles:\n```\n<tool_call>\n{}\n</tool_call>\n```\n",
        "I fixed how <tool_call> is parsed. The tests pass.",
        '{"name": "fibonacci", "arguments": {"n": 3}}',
        "It reads:\n\n    <tool_call>{}</tool_call>\n\nAll tests pass.",
        "Fixed the parsing of <tool_call> tags. See [1]",
        "<think> tags are now stripped.",
        "<think>Easy.</think>It is 4.",
    ],
)
def test_an_answer_may_speak_of_calls(reins, answer):
    reins.run(answer)
    assert reins.result["answer"] == answer and len(reins.model.requests) == 1
