"""What the job commands do in the same way in-process and through a server."""

import json
import os
import threading

import pytest

from tests.support.files import files_of
from tests.support.harness import once, wait_for
from tests.support.model import SILENCE, Status, Stream, bash, by_turn, call, write
from tests.support.wire import DONE, chunk

pytestmark = [pytest.mark.usefixtures("transport"), pytest.mark.quick_server]


def has_said(running, text):
    wait_for(lambda: text.encode() in os.pread(running.stderr.fileno(), 1 << 20, 0))


@pytest.mark.smoke
def test_wait_shows_the_progress_and_collects_the_result(reins):
    go = threading.Event()
    reins.model.script = [write("a.txt", "1\n"), once(go.is_set, "All is well.")]
    running = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    waiting = reins.start("wait", "job", "--out", "mine", "--apply", "-C", reins.project, "--json")
    has_said(waiting, "> write a.txt")
    go.set()
    done = waiting.finish(0)
    assert done.json == running.finish(0).json and done.err.count("All is well.") == 1
    assert json.loads((reins.folder / "mine/result.json").read_text()) == done.json
    assert (reins.project / "a.txt").read_text() == "1\n"


def test_text_is_shown_as_it_streams_and_once(reins):
    attached, go = threading.Event(), threading.Event()

    def pieces():
        yield chunk({"content": "The start, "})
        go.wait(60)
        yield chunk({"content": "and the end."}) + chunk(stop="stop") + DONE

    reins.model.script = [write("a", "1\n"), once(attached.is_set, Stream(pieces()))]
    running = reins.start_job()
    has_said(running, "> write a")
    attached.set()
    has_said(running, "The start, ")
    go.set()
    said = running.finish(0).err
    assert "\nThe start, and the end.\n" in said and said.count("The start") == 1


def test_send_steers_or_continues_and_fork_branches(reins):
    go = threading.Event()
    reins.model.script = [once(go.is_set, write("a", "1\n")), "First."]
    running = reins.start_job()
    wait_for(lambda: reins.model.requests)
    assert "has the message" in reins("send", "job", "Mind this.").out
    go.set()
    running.finish(0)
    assert "message: Mind this." in reins("logs", "job").out
    reins.model.script = [write("b", "2\n"), "Second."]
    more = reins("send", "job", "More.", "--out", reins.out, "--json")
    assert more.json["answer"] == "Second." and reins.result["changed"] == ["a", "b"]
    assert "First." not in more.err
    reins.model.script = [write("c", "3\n"), "Third."]
    fork = reins("fork", "job", "--turn", 1, "Otherwise.", "--id", "fork", "--json")
    assert (fork.json["id"], fork.json["changed"]) == ("fork", ["a", "c"])
    assert "> write c" in fork.err and "> write a" not in fork.err
    reins("fork", "job", "--turn", 99, "Too late.", code=2)


def test_a_parked_job_is_resumed(reins):
    reins.run(Status(402, "out of credit"), code=5)
    assert "To resume:    reins resume job" in reins("wait", "job", code=5).out
    reins.model.script = ["Back."]
    assert reins("resume", "job", "--json").json["answer"] == "Back."
    assert reins("resume", "job", "--json").json["answer"] == "Back."


def test_cancel_keeps_the_work_and_rm_needs_a_stopped_job(reins):
    reins.model.script = [write("a", "1\n"), Stream([SILENCE])]
    running = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    assert "Cancel it first" in reins("rm", "job", code=2).err
    assert "is cancelled" in reins("cancel", "job").out
    assert running.finish(130).json["changed"] == ["a"]
    assert reins("cancel", "job", "--json").json["status"] == "cancelled"
    assert reins("rm", "job", "--json").json == {"removed": "job"}
    assert "no job" in reins("show", "job", code=2).err


def test_the_same_id_gives_the_result_again_and_fits_no_other_job(reins):
    reins.run(write("a", "1\n"), "Done.")
    files = files_of(reins.out)
    assert reins(*reins.job_arguments()).json == reins.done.json
    assert files_of(reins.out) == files and len(reins.model.requests) == 2
    assert "another task" in reins(*reins.job_arguments(task="Another."), code=2).err


def test_an_id_may_have_any_safe_character(reins):
    id = "a b?c#d%41+é"
    reins.run("Done.", id=id)
    assert reins("show", id, "--json").json["id"] == id


def test_only_its_parent_runs_a_subagent(reins):
    reins.agent["tools"] = ["read", "task"]
    parent = by_turn(call("task", prompt="Look."), "Done.")
    reins.model.script = lambda request: "Seen." if "Look." in request.texts else parent(request)
    reins.run()
    assert reins("show", "job~1", "--json").json["answer"] == "Seen."
    asked = len(reins.model.requests)
    assert "run only by the job that started it" in reins("send", "job~1", "More.", code=2).err
    assert len(reins.model.requests) == asked


def test_vm_ls_lists_the_vm_of_a_running_job(reins):
    assert reins("vm", "ls", "--json").json["vms"] == []
    reins.model.script = [bash("true"), Stream([SILENCE])]
    running = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    assert reins.vm_states() == ["running"] and "job" in reins("vm", "ls").out
    reins("cancel", "job")
    running.finish(130)


@pytest.mark.groups("dev")
def test_share_needs_a_server(reins, transport):
    reins.run("Done.")
    if transport:
        assert reins("share", "job", "dev", "--json").json["shared"] == "dev"
    else:
        assert "needs a server" in reins("share", "job", "dev", code=2).err
