"""`reins wait` for a job that another process on this machine runs."""

import json
import os
import threading

import pytest

from tests.support.harness import once, wait_for
from tests.support.model import SILENCE, Status, Stream, write


@pytest.mark.smoke
def test_it_shows_the_progress_and_collects_the_result(reins):
    go = threading.Event()
    reins.model.script = [write("a.txt", "1\n"), once(go.is_set, "All is well.")]
    running = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    waiting = reins.start("wait", "job", "--out", "mine", "--apply", "-C", reins.project, "--json")
    wait_for(lambda: b"> write a.txt" in os.pread(waiting.stderr.fileno(), 9999, 0))
    go.set()
    done = waiting.finish(0)
    assert done.json == running.finish(0).json and done.err.count("All is well.") == 1
    assert json.loads((reins.folder / "mine/result.json").read_text()) == done.json
    assert (reins.project / "a.txt").read_text() == "1\n"


def test_it_gives_the_exit_code_of_a_job_that_has_ended(reins):
    reins.run(Status(401), code=1)
    (reins.out / "result.json").unlink()
    assert "failed" in reins("wait", "job", code=1).out
    assert reins.result["status"] == "failed"


def test_it_does_not_run_a_job_that_nobody_runs(reins):
    reins.model.script = [Stream([SILENCE])]
    running = reins.start_job()
    wait_for(lambda: reins.model.requests)
    running.kill()
    assert "reins resume job" in reins("wait", "job", code=5).out
    assert len(reins.model.requests) == 1


@pytest.mark.parametrize("command", ["run x --detach", "run x --share dev", "share job dev"])
def test_what_needs_a_server_says_so(reins, command):
    assert "needs a server" in reins(*command.split(), code=2).err
