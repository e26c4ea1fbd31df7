"""Prompts, what the editor is shown of them, and how they end."""

import base64

import acp
import pytest
from acp import schema

from tests.acp.editor import IGNORE, diffs_of, text_of
from tests.support.files import commit_all, git, put_files
from tests.support.harness import wait_for
from tests.support.model import (
    SILENCE,
    Reply,
    Status,
    Stream,
    bash,
    by_turn,
    call,
    edit,
    read,
    thought,
    write,
)

WAIT = "touch ~/began; until [ -e ~/go ]; do sleep 0.02; done"
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABAQAAAAA3bvkkAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


def image(data):
    return schema.ImageContentBlock(type="image", data=data, mime_type="image/png")


def link(uri):
    return schema.ResourceContentBlock(type="resource_link", name="a file", uri=uri)


def embedded(resource):
    return schema.EmbeddedResourceContentBlock(type="resource", resource=resource)


def test_a_turn_shows_thoughts_text_calls_the_plan_and_the_usage(reins, connect):
    reins.entry.update(api="anthropic", context=50000, price={"input": 100, "output": 100})
    reins.agent.update(tools=["read", "edit", "write", "bash", "plan", "grep"], check="echo fine")
    reins.files({"a": "old\n"})
    todo = [{"text": "Read", "status": "done"}, {"text": "Fix", "status": "in_progress"}]
    reins.model.script = [
        Reply(
            "Looking.",
            [read("a", offset=1), call("grep", pattern="old")],
            [thought("anthropic", "s")],
        ),
        [call("plan", items=todo), edit("/workspace/a", "old", "new"), write("b", "text\n")],
        [bash("echo '```'; exit 3"), edit("a", "absent", "x")],
        "Done.",
    ]
    editor = connect()
    editor.answers = ["allow"]
    thread = editor.new()
    assert thread.prompt("Fix it.\nPlease.") == "end_turn"

    a, b = str(reins.project / "a"), str(reins.project / "b")
    assert editor.initialized.protocol_version == 1
    assert thread.messages("agent_thought") == ["Let me see."]
    assert thread.messages()[:2] == ["Looking.", "Done."] and thread.messages("user_message") == []
    assert [(each["kind"], each["title"], each["status"]) for each in thread.calls] == [
        ("read", "Read a", "completed"),
        ("search", "Search for old", "completed"),
        ("think", "Update the to-do list", "completed"),
        ("edit", "Edit /workspace/a", "completed"),
        ("edit", "Write b", "completed"),
        ("execute", "echo '```'; exit 3", "failed"),
        ("edit", "Edit a", "failed"),
        ("execute", "Run the check on a clean copy", "completed"),
        ("edit", "Apply the changes to 2 files", "completed"),
    ]
    reading, _, _, editing, writing, command, missed, check, _ = thread.calls
    assert reading["locations"] == [{"path": a, "line": 1}]
    assert diffs_of(editing) == [(a, "old", "new")] and diffs_of(writing) == [(b, None, "text\n")]
    assert text_of(command) == "````\n```\n[exit status 3]\n````"
    assert diffs_of(missed) == [] and "Error" in text_of(missed) and "passed" in text_of(check)
    entries = thread.updates("plan")[0]["entries"]
    assert [(each["content"], each["status"]) for each in entries] == [
        ("Read", "completed"),
        ("Fix", "in_progress"),
    ]
    usage = thread.updates("usage_update")[-1]
    assert (usage["used"], usage["size"]) == (110, 50000)
    assert usage["cost"] == {"amount": pytest.approx(0.044), "currency": "USD"}
    assert thread.updates("session_info_update")[0]["title"].startswith("Fix it.")


def test_a_patch_is_shown_as_diffs(reins, connect):
    reins.agent["tools"] = ["apply_patch"]
    reins.files({"a": "one\ntwo\n"})
    lines = ["*** Update File: a", "@@", " one", "-two", "+three", "*** Add File: b", "+new"]
    patch = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    reins.model.script = [call("apply_patch", input=patch), "Done."]
    editor = connect()
    editor.answers = ["reject"]
    thread = editor.new()
    thread.prompt("Patch.")
    assert diffs_of(thread.calls[0]) == [
        (str(reins.project / "a"), "one\ntwo\n", "one\nthree\n"),
        (str(reins.project / "b"), None, "new\n"),
    ]


def test_a_command_shows_its_output_while_it_runs(reins, connect):
    reins.model.script = [bash(f"printf '\\033[1mearly\\033[0m\\n'; {WAIT}; echo late"), "Done."]
    thread = connect().new()
    turn = thread.start("Run it.")
    wait_for(lambda: thread.calls and "early" in text_of(thread.calls[0]))
    assert (thread.calls[0]["status"], text_of(thread.calls[0])) == (
        "in_progress",
        "```\nearly\n```",
    )
    reins.touch_in_box("go")
    assert turn.result(120).stop_reason == "end_turn"
    assert text_of(thread.calls[0]) == "```\nearly\nlate\n```"


def test_a_prompt_takes_images_links_and_embedded_files(reins, connect):
    reins.files({"sub/a b.c": "saved\n", "top": ""})
    git(reins.project, "init")
    commit_all(reins.project)
    reins.model.script = [read("a b.c"), "Seen."]
    thread = connect().new(reins.project / "sub")
    uri = (reins.project / "sub/a b.c").as_uri()
    unsaved = schema.TextResourceContents(uri=f"{uri}#L1:2", text="unsaved ```\n")
    thread.prompt("Compare", link(uri), " with ", embedded(unsaved), image(PIXEL))
    assert (
        reins.model.requests[0]
        .texts[0]
        .endswith(
            "Compare `a b.c` with `a b.c#L1:2`\n\n"
            "`a b.c#L1:2`, as the editor has it:\n````\nunsaved ```\n````"
        )
    )
    assert thread.calls[0]["locations"] == [{"path": str(reins.project / "sub/a b.c")}]
    top = link((reins.project / "top").as_uri())
    blob = schema.BlobResourceContents(uri="zed:///shot", blob=PIXEL, mime_type="image/png")
    thread.prompt(top, embedded(blob))
    request = reins.model.requests[-1]
    assert request.texts[-1] == "`/workspace/top` `zed:///shot`"
    assert request.raw.count(PIXEL.encode()) == 2
    loaded = connect().load(thread.id, reins.project / "sub")
    assert loaded.messages("user_message")[1] == "`/workspace/top` `zed:///shot`[image]"
    assert loaded.calls[0]["locations"] == thread.calls[0]["locations"]


def test_a_bad_image_fails_its_prompt_and_nothing_else(reins, connect):
    broken = image(base64.b64encode(b"not one").decode())
    thread = connect().new()
    for text in ["First.", "Second."]:
        with pytest.raises(acp.RequestError, match="image") as refused:
            thread.prompt("Lost.", broken)
        assert refused.value.code == -32602
        assert thread.prompt(text) == "end_turn"
    assert reins.model.requests[-1].texts == ["First.", "Second."]
    assert thread.messages("user_message") == []


def test_cancel_stops_the_command_and_keeps_the_conversation(reins, connect):
    reins.model.script = [write("a", "kept"), bash(WAIT), "Stopped."]
    editor = connect()
    thread = editor.new()
    turn = thread.start("Run it.")
    wait_for(lambda: reins.box_has("began"))
    thread.call("cancel")
    assert turn.result(120).stop_reason == "cancelled"
    assert thread.calls[1]["status"] == "failed" and editor.permissions == []
    editor.answers = ["allow"]
    assert thread.prompt("Never mind.") == "end_turn"
    texts = reins.model.requests[-1].texts
    assert texts[:2] == ["Run it.", "Never mind."]
    assert (reins.project / "a").read_text() == "kept"


def test_cancel_at_once_and_with_no_turn(reins, connect):
    reins.model.script = by_turn(bash(WAIT))
    thread = connect().new()
    thread.call("cancel")
    turn = thread.start("Run it.")
    thread.call("cancel")
    assert turn.result(120).stop_reason == "cancelled"
    thread.call("cancel")
    reins.model.script = []
    assert thread.prompt("Hello.") == "end_turn"


def test_a_prompt_right_after_a_cancel_gets_its_own_turn(reins, connect):
    reins.model.script = [bash(WAIT), "Second answer."]
    thread = connect().new()
    first = thread.start("Run it.")
    wait_for(lambda: reins.box_has("began"))
    thread.call("cancel")
    assert thread.prompt("Do this instead.") == "end_turn"
    assert first.result(120).stop_reason == "cancelled" and thread.messages() == ["Second answer."]


def test_an_agent_with_no_files_only_talks(reins, connect):
    reins.agent["tools"] = ["plan"]
    thread = connect().new()
    assert [thread.prompt("Hello."), thread.prompt("Again.")] == ["end_turn"] * 2
    assert thread.messages() == ["Finished."] * 2


def test_a_refusal_and_a_reply_that_is_cut_off(reins, connect):
    reins.entry["api"] = "anthropic"
    reins.model.script = lambda _: Reply("No.", stop="refusal")
    editor = connect()
    assert editor.new().prompt("Do it.") == "refusal"
    reins.model.script = lambda _: Reply("And", stop="max_tokens")
    assert editor.new().prompt("Do it.") == "max_tokens"


def test_text_is_shown_before_its_reply_is_complete(reins, connect):
    reins.model.script = [
        Stream([b'data: {"choices":[{"delta":{"content":"Early"}}]}\n\n', SILENCE])
    ]
    thread = connect().new()
    turn = thread.start("Talk.")
    wait_for(lambda: thread.messages() == ["Early"])
    thread.call("cancel")
    assert turn.result(120).stop_reason == "cancelled"


def test_a_cancelled_request_cancels_its_turn(reins, connect):
    reins.model.script = [bash(WAIT)]
    thread = connect().new()
    turn = thread.start("Run it.")
    wait_for(lambda: reins.box_has("began"))
    turn.cancel()
    wait_for(lambda: reins("show", thread.id, "--json").json["status"] == "cancelled")


def test_a_second_prompt_steers_and_a_message_from_elsewhere_is_shown(reins, connect):
    reins.model.script = [bash(WAIT), "Done."]
    thread = connect().new()
    first = thread.start("Run it.")
    wait_for(lambda: reins.box_has("began"))
    reins("send", thread.id, "From the shell.")
    second = thread.start("Also this.")
    wait_for(lambda: [event["type"] for event in reins.events(thread.id)].count("steer") == 2)
    reins.touch_in_box("go")
    assert [turn.result(120).stop_reason for turn in (first, second)] == ["end_turn"] * 2
    assert "Also this." in reins.model.requests[-1].texts[-1]
    assert thread.messages("user_message") == ["From the shell."]


def test_a_limit_and_a_failure_are_reported_as_such(reins, connect):
    reins.agent["limits"] = {"turns": 2}
    reins.model.script = [write("a", "half"), read("a")]
    editor = connect()
    editor.answers = ["reject"]
    thread = editor.new()
    assert thread.prompt("Work.") == "max_turn_requests"
    assert thread.has_said("the limit of 2 turns was reached")
    reins.model.script = [Status(401, "a wrong key")]
    with pytest.raises(acp.RequestError, match="a wrong key"):
        thread.prompt("Go on.")
    editor.answers = ["reject"]
    assert thread.prompt("Again.") == "end_turn"


def test_several_sessions_work_at_once_in_their_own_folders(reins, connect):
    other = put_files(reins.folder / "other", {"name": "two"})
    reins.files({"name": "one"})
    reins.model.script = by_turn(bash("cp name copy"), "Done.")
    editor = connect()
    editor.answers = [IGNORE, "allow"]
    first, second = editor.new(), editor.new(other)
    waiting = first.start("Copy.")
    editor.await_permission()
    assert second.prompt("Copy.") == "end_turn"
    assert (other / "copy").read_text() == "two" and not (reins.project / "copy").exists()
    assert not waiting.done()
    editor.answers = ["allow"]
    first.call("cancel")
    assert waiting.result(120).stop_reason == "cancelled"
    first.prompt("/apply")
    assert (reins.project / "copy").read_text() == "one"


def test_setup_is_shown_in_the_call_that_waits_for_it(reins, connect):
    reins.config["vms"] = {"box": {"driver": "local", "setup": "echo installing"}}
    reins.agent["vm"] = "box"
    reins.model.script = [bash("echo one; sleep 600")]
    thread = connect().new()
    turn = thread.start("Run it.")
    expected = "[running setup first]\ninstalling\n[setup has ended]\none"
    wait_for(lambda: any(expected in text_of(call) for call in thread.calls))
    thread.call("cancel")
    assert turn.result(60).stop_reason == "cancelled"
