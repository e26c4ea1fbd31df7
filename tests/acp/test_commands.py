"""Slash commands."""

import acp
import pytest

from tests.support.files import files_of
from tests.support.model import bash, write


def test_undo_takes_back_a_turn_that_was_applied(reins, connect):
    reins.model.script = [write("a", "one"), "Done.", write("a", "two"), write("b", "b"), "Done."]
    editor = connect()
    editor.answers = ["always", "allow"]
    thread = editor.new()
    thread.prompt("First.")
    thread.prompt("Second.")
    assert thread.prompt("/undo") == "end_turn"
    assert thread.has_said("rewound to before the message: Second.")
    assert files_of(reins.project) == {"a": b"one"} and len(editor.permissions) == 2
    thread.prompt("Third.")
    assert "Second." not in reins.model.requests[-1].texts


def test_cost_and_words_that_are_no_commands(reins, connect):
    thread = connect().new()
    with pytest.raises(acp.RequestError, match="no job yet"):
        thread.prompt("/diff")
    announced = thread.updates("available_commands_update")[0]["availableCommands"]
    assert {"diff", "apply", "cost"} <= {command["name"] for command in announced}
    thread.prompt("/applyx is a folder")
    assert reins.model.requests[0].texts == ["/applyx is a folder"]
    thread.prompt("/cost")
    assert thread.has_said(f"Job `{thread.id}`: 1 turn, 100 tokens in")
    with pytest.raises(acp.RequestError, match="takes no words"):
        thread.prompt("/apply everything")


def test_model_and_compact(reins, connect):
    reins.config["models"]["other"] = {**reins.entry, "model": "o"}
    reins.agent["model"] = "main"
    thread = connect().new()
    thread.prompt("/model")
    assert "`main`" in thread.messages()[-1] and "`other`" in thread.messages()[-1]
    thread.prompt("/model othr")
    with pytest.raises(acp.RequestError, match="other"):
        thread.prompt("Work.")
    reins.model.script = [bash("seq 3000"), "One.", "Two.", "A summary."]
    for name in ["other", "main"]:
        thread.prompt(f"/model {name}")
        thread.prompt("Work.")
    assert [request.body["model"] for request in reins.model.requests] == ["o", "o", "m"]
    assert thread.prompt("/compact the ports") == "end_turn"
    assert "the ports" in reins.model.requests[-1].texts[-1]
    assert thread.messages()[-1] == "The conversation was shortened."
