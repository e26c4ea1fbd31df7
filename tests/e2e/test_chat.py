"""Conversations in `reins chat`, in-process and through a server."""

import json
import os
import signal

import pytest

from tests.support.chat import CTRL_C, CTRL_D, ESCAPE
from tests.support.files import files_of
from tests.support.harness import processes_with, wait_for
from tests.support.model import Status, bash, call, edit, read, write

WAITS = bash("touch ~/begun; until [ -e ~/go ]; do sleep 0.05; done; echo fin''ished")


def texts(reins):
    """The user's messages, without the note that each turn starts in a new shell."""
    return [text for text in reins.model.requests[-1].texts if "new shell" not in text]


def results(reins):
    return reins.model.requests[-1].results


def start_waiting(reins, chats, *later_steps):
    reins.model.script = [WAITS, *later_steps]
    chat = chats.open("--id", "job")
    chat.type("Start.\r")
    wait_for(lambda: reins.box_has("begun"))
    return chat


@pytest.mark.quick_server
@pytest.mark.parametrize("columns", [80, 40])
def test_files_change_only_with_apply_and_the_users_edits_reach_the_job(
    reins, transport, chats, columns
):
    reins.files({"a": "old\n", "notes": "one\n"})
    reins.model.script = [read("a"), edit("a", "old", "new"), "I changed it."]
    chat = chats.open(columns=columns)
    chat.say("Change a.", until="Changed a. Review with /diff")
    assert "> Change a." in chat.lines and chat.text.count("I changed it.") == 1
    chat.say("/diff", until="+++ b/a")
    assert (reins.project / "a").read_text() == "old\n"
    chat.say("/apply", until="Changed 1 file")
    assert (reins.project / "a").read_text() == "new\n"

    reins.files({"notes": "two\n"})
    reins.model.script = [bash("cat a notes | tee b"), "Copied."]
    chat.say("Copy them.", until="Changed b.")
    assert results(reins)[-1] == "new\ntwo\n"
    chat.say("/apply", until="Changed 1 file")
    assert (reins.project / "b").read_text() == "new\ntwo\n"
    chat.type(CTRL_D)
    chat.ends()
    assert chat.is_restored() and "To continue: reins chat" in chat.text


def test_a_folder_that_has_not_changed_is_not_mentioned_to_the_model(reins, transport, chats):
    reins.model.script = [write("a", "x"), "First.", "Second."]
    chat = chats.open()
    chat.say("One.", until="First.")
    chat.say("Two.", until="Second.")
    assert texts(reins)[-2:] == ["One.", "Two."]


def test_what_is_typed_during_a_turn_steers_it(reins, transport, chats):
    chat = start_waiting(reins, chats, "Understood.")
    chat.type("Use tabs.\rhalf a thou")
    chat.sees("queued: Use tabs.")
    wait_for(lambda: "steer" in [event["type"] for event in reins.events()])
    reins.touch_in_box("go")
    chat.sees("Understood.")
    chat.has_line("> half a thou")
    assert texts(reins)[-1] == "Use tabs." and chat.lines.count("> Use tabs.") == 1
    assert "queued" not in chat.text


@pytest.mark.parametrize("key", [CTRL_C, ESCAPE])
def test_an_interrupt_keeps_the_conversation(reins, transport, chats, key):
    chat = start_waiting(reins, chats, "Going on.")
    chat.type(key)
    chat.sees("Interrupted.")
    chat.say("Try again.", until="Going on.")
    assert texts(reins)[-2:] == ["Start.", "Try again."] and len(results(reins)) == 1


@pytest.mark.parametrize(
    ("answer", "result"),
    [("y", "ran\n"), ("N", "denied"), ("use the staging host", "use the staging host")],
)
def test_an_approval_is_asked_in_place(reins, transport, chats, answer, result):
    reins.config["policy"] = [{"tool": "bash", "then": "ask"}]
    reins.model.script = [bash("echo ran"), "Done."]
    chat = chats.open(columns=40)
    chat.type("Go.\r")
    chat.has_line("Run it?")
    assert "| echo ran" in chat.text
    chat.say(answer, until="Done.")
    assert result in results(reins)[0]


def test_a_line_begun_before_an_approval_does_not_answer_it(reins, chats):
    reins.config["policy"] = [{"tool": "write", "then": "ask"}]
    chat = start_waiting(reins, chats, write("a", "x"), "Done.")
    chat.type("y")
    chat.has_line("> y")
    reins.touch_in_box("go")
    chat.sees("waits for approval")
    chat.type("\r")
    chat.has_line("Run it?")
    chat.type("yes but not there\r")
    chat.sees("Answer y alone")
    chat.say("n", until="Done.")
    assert "denied" in results(reins)[1] and texts(reins)[-1] == "y"


@pytest.mark.parametrize(("typed", "answer"), [("2", "SQLite"), ("a flat file", "a flat file")])
def test_the_model_asks_a_question(reins, transport, chats, typed, answer):
    reins.model.script = [call("ask", question="Which store?", options=["Redis", "SQLite"]), "OK."]
    chat = chats.open()
    chat.type("Go.\r")
    chat.has_line("Answer:")
    assert "  2. SQLite" in chat.lines
    chat.say(typed, until="OK.")
    assert results(reins) == [f"The user's answer: {answer}"]


def test_plan_mode_ends_when_the_plan_is_accepted(reins, transport, chats):
    plan = call("propose_plan", plan="1. Write a.")
    reins.model.script = [write("a", "early"), plan, write("a", "late"), "Written."]
    chat = chats.open()
    chat.type("/plan Add a file.\r")
    chat.has_line("Go ahead?")
    assert "1. Write a." in chat.text and "plan mode" in chat.lines[-2]
    chat.say("y", until="Changed a.")
    assert "plan mode is on" in results(reins)[0] and "plan mode" not in chat.lines[-2]


def test_a_shell_command_runs_in_the_sandbox_and_the_model_hears_of_it(reins, transport, chats):
    reins.model.script = ["Ready.", "Seen."]
    chat = chats.open()
    chat.say("!true", until="no job yet")
    chat.say("Hello.", until="Ready.")
    chat.say("!echo $((6 * 7)) | tee made; exit 3", until="(exit status 3)")
    assert "42" in chat.lines and not (reins.project / "made").exists()
    chat.say("Look.", until="Changed made.")
    assert "$ echo $((6 * 7)) | tee made; exit 3\n42\n(exit status 3)" in texts(reins)[-1]


def test_ctrl_c_ends_a_shell_command(reins, transport, chats):
    reins.model.script = ["Ready.", bash("pgrep -c -f 'slee[p] 987'"), "Done."]
    chat = chats.open("--id", "job")
    chat.say("Hello.", until="Ready.")
    chat.type("!touch made; echo beg''un; sleep 987\r")
    chat.sees("begun")
    chat.type(CTRL_C)
    chat.sees("(interrupted)")
    wait_for(lambda: reins("show", "job", "--json").json["changed"] == ["made"])
    assert "unowned" not in reins.vm_states()
    chat.say("Is it gone?", until="Done.")
    assert results(reins)[0].startswith("0")


@pytest.mark.quick_server
@pytest.mark.parametrize("how", ["detach", "kill", "hang up"])
def test_the_job_outlives_the_chat_and_another_attaches(reins, transport, chats, how):
    chat = start_waiting(reins, chats, "All done.", "Welcome back.")
    if how == "detach":
        chat.type("/detach\r")
        chat.ends()
        assert "The job continues. To return to it: reins chat job" in chat.text
    elif how == "kill":
        chat.running.kill()
    else:
        chat.hang_up()
        chat.running.finish()
    again = chats.open("job")
    again.sees("> Start.")
    reins.touch_in_box("go")
    again.sees("All done.")
    assert results(reins) == ["finished\n"]
    again.say("Thanks.", until="Welcome back.")


def test_a_job_whose_chat_was_killed_waits_for_no_answer(reins, transport, chats):
    reins.model.script = [call("ask", question="Which?"), "I chose."]
    chat = chats.open("--id", "job")
    chat.type("Go.\r")
    chat.has_line("Answer:")
    chat.running.kill()
    wait_for(lambda: reins("show", "job", "--json").json["status"] == "done")
    assert "Nobody is there" in results(reins)[0]


def test_continue_attaches_to_the_newest_job_and_shows_messages_from_elsewhere(reins, chats):
    reins.run("An answer.", task="An old task.")
    reins.model.script = [WAITS, "Both read."]
    chat = chats.open("--continue")
    chat.sees("> An old task. An answer.")
    chat.type("Go on.\r")
    wait_for(lambda: reins.box_has("begun"))
    reins("send", "job", "From another terminal.")
    reins.touch_in_box("go")
    chat.sees("> From another terminal. Both read.")


def test_a_job_whose_process_was_killed_can_be_resumed(reins, chats):
    chat = start_waiting(reins, chats, "All done.")
    (holder,) = [pid for pid in chats.workers() if holds_a_job(pid)]
    os.kill(holder, signal.SIGKILL)
    chat.sees("/resume tries again.")
    chat.wait(lambda: "[" not in chat.lines[-2])  # the command's clock
    chat.type("/resume\r")
    reins.touch_in_box("go")
    chat.sees("All done.")
    assert results(reins) == ["finished\n"]


def holds_a_job(pid):
    assert pid > 1
    return len(os.listdir(f"/proc/{pid}/task")) > 1


def test_a_message_that_cannot_be_sent_goes_back_on_the_line(reins, chats):
    del reins.env["MODEL_KEY"]
    chat = chats.open()
    chat.type("A long thought.\r")
    chat.sees("MODEL_KEY")
    chat.has_line("> A long thought.")


def test_a_failure_is_shown_and_the_next_message_continues(reins, transport, chats):
    reins.model.script = [Status(401, "bad key"), "Better now."]
    chat = chats.open()
    chat.say("Go.", until="401")
    chat.say("Again.", until="Better now.")


def test_cost_shows_the_spend_and_sets_the_limit(reins, transport, chats):
    reins.entry["price"] = {"input": 10_000, "output": 0}
    reins.model.script = ["First.", "Second."]
    chat = chats.open("--id", "job")
    chat.say("One.", until="First.")
    chat.say("/cost", until="$1.00")
    chat.say("/cost lots", until="in dollars")
    chat.say("/cost 7", until="$7.00")
    chat.say("Two.", until="Second.")
    assert [e["data"]["usd"] for e in reins.events() if e["type"] == "limit"] == [7]


def test_new_starts_another_job(reins, chats):
    reins.model.script = ["First.", "Second."]
    chat = chats.open("--id", "job")
    chat.say("One.", until="First.")
    chat.say("/new", until="To continue: reins chat job")
    chat.say("Two.", until="Second.")
    assert "One." not in texts(reins) and len(reins("ls", "--json").json["jobs"]) == 2


def test_apply_and_out_act_after_each_turn(reins, transport, chats):
    reins.model.script = [write("a", "x"), "Done."]
    chat = chats.open("--apply", "--out", reins.out)
    chat.say("Go.", until="Changed 1 file")
    assert (reins.project / "a").read_text() == "x"
    assert json.loads((reins.out / "result.json").read_text())["changed"] == ["a"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["nosuch"], "nosuch"), (["--usd", "x"], "--usd"), (["job", "--vm", "a"], "job that exists")],
)
def test_a_mistake_on_the_command_line_ends_it_at_once(chats, arguments, cause):
    chat = chats.open(*arguments)
    chat.ends(2)
    assert cause in chat.text and chat.is_restored()


def test_without_a_terminal_it_names_the_commands_to_use(reins):
    assert "reins run" in reins("chat", code=2).err


@pytest.mark.parametrize("columns", [80, 40])
def test_undo_and_rewind_take_back_files_and_conversation(reins, transport, chats, columns):
    reins.files({"notes": "one\n"})
    steps = [(write(name, "x"), f"Wrote {name}.") for name in "abc"]
    reins.model.script = [step for pair in steps for step in pair]
    chat = chats.open(columns=columns)
    for name in "abc":
        chat.say(f"Write {name}.", until=f"Wrote {name}.")
    chat.say("/apply", until="Changed 3 files")
    reins.files({"notes": "two\n"})
    chat.type("/undo\r")
    chat.sees("Put back c.")
    chat.has_line("> Write c.")
    chat.sees("rewound to before")
    chat.wait(lambda: "working" not in chat.text)
    chat.type(CTRL_C)
    chat.say("/rewind", until="2. Write b.")
    assert "3. Write c." not in chat.text
    chat.type("/rewind 1\r")
    chat.has_line("> Write a.")
    reins.model.script = [bash("ls; cat notes"), "Fresh."]
    chat.say(" No, look.", until="Fresh.")
    assert results(reins) == ["notes\ntwo\n"] and "Write b." not in texts(reins)
    chat.say("/apply", until="Changed 3 files")
    assert files_of(reins.project) == {"notes": b"two\n"}


def test_fork_continues_in_a_copy(reins, transport, chats):
    reins.model.script = [write("a", "x"), "First.", write("b", "x"), "Second."]
    chat = chats.open("--id", "job")
    chat.say("One.", until="First.")
    chat.say("/fork copy", until="This is now the job copy.")
    chat.say("Two.", until="Second.")
    assert chat.text.count("First.") == 1 and "One." in texts(reins)
    changed = [reins("show", id, "--json").json["changed"] for id in ("job", "copy")]
    assert changed == [["a"], ["a", "b"]]
    chat.say("/rewind", until="1. One. 2. Two.")


def test_model_lists_and_switches(reins, transport, chats):
    reins.config["models"]["other"] = {**reins.entry, "api": "anthropic", "model": "o"}
    reins.agent["model"] = "main"
    reins.model.script = ["First.", "Second."]
    chat = chats.open()
    chat.say("/model", until="* main m other o")
    chat.say("One.", until="First.")
    chat.say("/model typo", until="not one that /model lists")
    chat.type("Two.\r")
    chat.sees("The message was not sent.")
    chat.has_line("> Two.")
    chat.type("\x15")
    chat.say("/model other", until="goes to other")
    chat.say("Two.", until="Second.")
    assert [request.body["model"] for request in reins.model.requests] == ["m", "o"]


def test_compact_replaces_the_turns_with_a_summary(reins, transport, chats):
    reins.model.script = [bash("echo detail"), "First.", "A summary.", "Second."]
    chat = chats.open()
    chat.say("One.", until="First.")
    chat.say("/compact the ports", until="shortened the conversation")
    assert "the ports" in texts(reins)[-1]
    chat.say("Two.", until="Second.")
    assert results(reins) == [] and any("A summary." in text for text in texts(reins))


def test_plan_mode_can_be_turned_on_while_a_question_waits(reins, chats):
    reins.model.script = [call("ask", question="Which?"), write("a", "x"), "Done."]
    chat = chats.open()
    chat.type("Go.\r")
    chat.has_line("Answer:")
    chat.type("\x1b[Z")
    chat.sees("plan mode")
    chat.say("That one.", until="Done.")
    assert "plan mode is on" in results(reins)[1] and chat.text.count("The agent asks") == 1


def test_a_message_right_after_an_interrupt_brings_the_users_edits(reins, transport, chats):
    chat = start_waiting(reins, chats, bash("cat notes; sleep 987"))
    reins.files({"notes": "edited\n"})
    chat.type(CTRL_C + "Look again.\r")
    chat.sees("| edited")
    chat.type(CTRL_C)
    chat.sees("Interrupted.")


def test_a_message_during_the_check_brings_the_users_edits(reins, transport, chats):
    reins.agent["check"] = "touch ~/begun; until [ -e ~/go ]; do sleep 0.05; done"
    reins.model.script = [write("a", "x"), "First.", bash("cat notes"), "Second."]
    chat = chats.open()
    chat.type("One.\r")
    wait_for(lambda: reins.box_has("begun"))
    chat.sees("First.")
    reins.files({"notes": "edited\n"})
    chat.type("Two.\r")
    chat.sees("queued: Two.")
    reins.touch_in_box("go")
    chat.sees("Second.")
    assert results(reins)[-1] == "edited\n"


def after_one_turn(reins, chats, *later_steps):
    reins.model.script = ["First.", *later_steps]
    chat = chats.open("--id", "job")
    chat.say("One.", until="First.")
    return chat


def test_an_interrupt_reaches_a_job_that_has_not_read_its_message(reins, transport, chats):
    chat = after_one_turn(reins, chats, WAITS)
    chat.type("Two.\r" + CTRL_C)
    chat.sees("Interrupted.")


def test_a_job_that_is_left_right_after_a_message_waits_for_no_answer(reins, transport, chats):
    chat = after_one_turn(reins, chats, call("ask", question="Which?"), "I chose.")
    chat.type("Two.\r/detach\r")
    chat.ends()
    wait_for(lambda: len(reins.model.requests) == 3)
    assert "Nobody is there" in results(reins)[0]


@pytest.mark.long
def test_a_message_says_that_it_waits_for_a_terminal(reins, transport, chats):
    chat = after_one_turn(reins, chats, "Second.")
    terminal = reins.start("ssh", "job", "--", WAITS.arguments["command"])
    wait_for(lambda: reins.box_has("begun"))
    chat.type("Two.\r")
    chat.sees("until no terminal")
    reins.touch_in_box("go")
    terminal.finish(0)
    chat.sees("Second.")


@pytest.mark.long
def test_an_interrupt_that_did_not_reach_the_server_can_be_repeated(reins, server, chats):
    reins.env.update(REINS_TOKEN=server.user("ann").token, REINS_SERVER=server.url)
    chat = start_waiting(reins, chats)
    server.kill()
    chat.type(CTRL_C)
    chat.sees("Check the address")
    server.start()
    chat.type(CTRL_C)
    chat.sees("Interrupted.")


def test_lines_typed_ahead_of_a_fork_go_to_the_fork(reins, transport, chats):
    chat = after_one_turn(reins, chats, "Second.")
    chat.type("/fork job\rNot for the original.\r")
    chat.has_line("> Not for the original.")
    chat.type("\x15/fork copy\r!touch made\rTwo.\r")
    chat.sees("Changed made.")
    jobs = [reins("show", id, "--json").json for id in ("job", "copy")]
    assert [(job["answer"], job["changed"]) for job in jobs] == [
        ("First.", []),
        ("Second.", ["made"]),
    ]


def test_undo_takes_back_one_message_even_if_the_chat_has_not_seen_it(reins, chats):
    chat = after_one_turn(reins, chats, "Second.")
    reins("send", "job", "From elsewhere.")
    chat.type("/undo\r")
    chat.has_line("> From elsewhere.")


@pytest.mark.parametrize("how", ["hang up", "/new"])
def test_leaving_ends_a_shell_command(reins, transport, chats, how):
    chat = after_one_turn(reins, chats, "Second.")
    chat.type("!echo beg''un; sleep 9876\r")
    chat.sees("begun")
    if how == "/new":
        chat.say("/new", until="(interrupted)")
        chat.say("Two.", until="Second.")
        assert texts(reins)[-1] == "Two."
    else:
        chat.hang_up()
        chat.running.finish(seconds=60)
    wait_for(lambda: not processes_with("sleep 9876"))


def test_plan_mode_holds_on_a_job_that_once_left_it(reins, chats):
    reins.run("A plan.", flags=["--plan"])
    reins.model.script = [write("a", "x"), "Done.", write("b", "x"), "Another plan."]
    reins("send", "job", "Go ahead.", "--mode", "work")
    chat = chats.open("job", "--plan", "--apply")
    chat.say("What next?", until="Another plan.")
    assert "plan mode is on" in results(reins)[-1]


def test_an_answer_that_comes_too_late_goes_back_on_the_line(reins, chats):
    reins.model.script = [call("ask", question="Which?"), "Done."]
    chat = chats.open("--id", "job")
    chat.type("Go.\r")
    chat.has_line("Answer:")
    reins("deny", "job")
    chat.type("A long answer.\r")
    chat.has_line("> A long answer.")


def test_the_id_is_kept_for_a_first_message_that_failed(reins, chats):
    reins.entry["key"] = {"env": "NO_SUCH_KEY"}
    chat = chats.open("--id", "job")
    chat.type("One.\r")
    chat.sees("NO_SUCH_KEY")
    chat.has_line("> One.")
    reins.entry["key"] = {"env": "MODEL_KEY"}
    reins.save_config()
    chat.say("", until="Finished.")
    assert reins("show", "job", "--json").json["status"] == "done"


@pytest.mark.long
def test_the_answer_of_the_attempt_that_was_kept_is_shown(reins, chats):
    reins.model.script = ["My answer.", "My answer."]
    chats.open("--tries", "2", "--check", "true").say("Go.", until="My answer.")


def test_a_message_typed_before_the_log_is_read_brings_the_users_edits(reins, transport, chats):
    reins.files({"notes": "one\n"})
    reins.run("First.")
    reins.files({"notes": "two\n"})
    reins.model.script = [bash("cat notes"), "Second."]
    chat = chats.open("job")
    os.write(chat.near, b"Look.\r")
    chat.sees("Second.")
    assert results(reins) == ["two\n"]
