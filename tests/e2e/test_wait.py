"""`reins wait` for a job that another process on this machine runs."""

import pytest

from tests.support.harness import wait_for
from tests.support.model import SILENCE, Status, Stream


@pytest.mark.usefixtures("transport")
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


@pytest.mark.parametrize("command", ["run x --detach", "run x --share dev"])
def test_what_needs_a_server_says_so(reins, command):
    assert "needs a server" in reins(*command.split(), code=2).err
