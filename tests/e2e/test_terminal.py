"""`reins ssh`."""

import os
import signal
import threading

import pytest

from tests.support.harness import wait_for
from tests.support.model import SILENCE, Stream, bash, read, write
from tests.support.screen import Screen


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_shell_has_a_real_terminal(reins):
    reins.config["vms"] = {"box": {"shell_init": "greet() { echo hello-$1; }"}}
    reins.run(write("a", "1\n"))
    screen = Screen(reins, "ssh", "job")
    wait_for(screen.is_raw)
    screen.type("echo $TERM $(stty size) $PWD $(greet you)\n", "vt100 30 100 /workspace hello-you")
    screen.resize(40, 120)
    screen.type("until [ \"$(stty size)\" = '40 120' ]; do :; done; echo $((6*7))x\n", "42x")
    screen.type("sh -c 'echo $((6*8))x; exec sleep 999'\n", "48x")
    screen.type("\x03", "^C")
    screen.type("echo 2 >> a; exit 3\n", "exit")
    screen.running.finish(3)
    assert not screen.is_raw() and reins.final_files() == {"a": b"1\n2\n"}
    assert not reins.boxes()


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_command_gets_stdin_and_keeps_its_streams_apart(reins):
    reins.run("Done.")
    data = os.urandom(5_000_000)
    done = reins("ssh", "job", "--", "sh", "-c", "tee 'a b'; echo $0 >&2", "it's", input=data)
    assert done.stdout == data and done.err == "it's\n"
    assert reins.final_files() == {"a b": data}
    assert reins("ssh", "job", "--", "head -c 3", input=data).stdout == data[:3]
    assert reins("ssh", "job", input=b"ls\n").out == "a b\n"


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_person_joins_a_running_job_and_the_model_sees_their_work(reins):
    attached = threading.Event()
    reins.model.script = [write("a", "model\n"), lambda _: attached.wait(60) and read("b")]
    job = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    assert reins("ssh", "job", "--", "cat a; echo person > b").out == "model\n"
    wait_for(lambda: any(event["type"] == "changes" for event in reins.events()))
    attached.set()
    job.finish(0)
    assert reins.model.requests[-1].last == ["     1\tperson\n"]


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_person_attaches_beside_a_running_command(reins):
    reins.model.script = [bash("touch ~/begun; until [ -e go ]; do sleep 0.02; done; cat go")]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    reins("ssh", "job", "--", "echo helped > draft; mv draft go", code=None)
    job.finish(0)
    assert reins.model.requests[-1].last == ["helped\n"]


def test_a_terminal_session_leaves_a_parked_job_and_its_command_as_they_were(reins):
    wait = "echo more >> a; touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; cat a b"
    reins.model.script = [write("a", "1\n"), bash(wait)]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    job.signal(signal.SIGTERM).finish(5)
    assert reins("ssh", "job", "--", "cat a; echo person > b; touch ~/go").out == "1\nmore\n"
    assert reins("show", "job", "--json").json["status"] == "parked"
    assert reins.run()[-1] == "1\nmore\nperson\n"
    assert reins.final_files() == {"a": b"1\nmore\n", "b": b"person\n"}


def test_a_terminal_edit_in_a_killed_job_is_in_its_overlay_at_once(reins):
    reins.model.script = [bash("echo 1 > a"), Stream([SILENCE])]
    job = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    job.kill()
    reins("ssh", "job", "--", "echo 2 >> a")
    assert reins.final_files() == {"a": b"1\n2\n"} and len(reins.model.requests) == 2


def test_changes_are_kept_when_the_terminal_hangs_up(reins):
    reins.run("Done.")
    session = reins.start("ssh", "job", "--", "echo 1 > a; touch ~/begun; sleep 999")
    wait_for(lambda: reins.box_has("begun"))
    session.signal(signal.SIGINT).finish(130)
    assert reins.final_files() == {"a": b"1\n"} and not reins.boxes()


@pytest.mark.usefixtures("transport")
def test_a_change_after_the_check_is_flagged_and_protected_paths_hold(reins):
    reins.agent.update(check="true", protect=["locked"])
    reins.run("Done.")
    reins("ssh", "job", "--", "touch a locked")
    assert reins.result["changed"] == ["a"] and reins.result["left_out"] == ["locked"]
    assert reins.result["warnings"] == ["files were changed by hand after the check had passed"]


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_vm_that_cannot_be_made_is_explained(reins):
    reins.config["vms"] = {"box": {"setup": "echo no compiler; false"}}
    reins.run("Done.")
    assert "no compiler" in reins("ssh", "job", code=1).err
    assert reins.result["status"] == "done"
