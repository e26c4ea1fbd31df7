"""An earlier release leaves jobs in a store, and this binary finishes them."""

import signal

import pytest

from tests.support.harness import BINARY, processes_with, wait_for
from tests.support.model import Status, bash, by_turn, write

# If this ran again on a new VM, the job would never end.
HANG = "echo once >>n; touch ~/begun; until [ -e ~/go ]; do sleep 0.01; done"


@pytest.fixture
def script(reins):
    """The task picks what a job does. Until the upgrade, one hangs in a command, and one parks."""

    def outage(_):
        return bash("cat before; echo new >after") if reins.binary == BINARY else Status(503)

    scripts = {
        "Run.": by_turn(write("before", "old\n"), bash(HANG), bash("cat before; echo new >after")),
        "Park.": by_turn(bash("echo old >before"), outage),
    }

    def pick(request):
        return next(steps for task, steps in scripts.items() if task in str(request.body))(request)

    reins.entry["retry_s"] = 0
    reins.model.script = pick


def release_commands(reins):
    for box in reins.boxes():
        if (box / "home/begun").exists():
            (box / "home/go").touch()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_running_and_a_parked_job_finish(reins, server, script, number):
    ann = server.user("ann", "dev")
    ann.submit("running", "Run.")
    wait_for(lambda: reins.box_has("begun"))
    ann.submit("parked", "Park.")
    ann.wait("parked", "parked")
    server.running.signal(number).finish()
    release_commands(reins)

    reins.binary = BINARY
    server.start()
    ann.ask("POST", "/v1/jobs/parked/resume", {})
    for id in ["running", "parked"]:
        wait_for(lambda id=id: ann.status(id) != "parked")
        assert {"before", "after"} <= set(ann.wait(id)["changed"])
        patch = ann.ask("GET", f"/v1/jobs/{id}/changes.patch", status=200).body.decode()
        assert "+old\n" in patch and "+new\n" in patch and patch.count("+once") <= 1
    assert not reins.box_has("begun")
    assert reins("audit", "verify", "--json").json["entries"] > 0
    wait_for(lambda: not reins.boxes() and not processes_with(str(reins.state / "boxes")))


def test_the_old_binary_refuses_the_migrated_store(reins, old_binary):
    reins.run("Done.")
    reins.binary = BINARY
    assert reins("show", "job", "--json").json["answer"] == "Done."
    reins.binary = old_binary
    assert "written by a newer reins" in reins("ls", code=2).err


def test_the_store_is_not_migrated_under_an_old_server(reins, server):
    ann = server.user("ann")
    old = server.start().running
    reins.binary = BINARY
    assert "while an older reins is running on it" in reins("ls", code=2).err
    new = reins.start("serve", "--listen", "127.0.0.1:0", "--json")
    wait_for(lambda: "waiting to start" in server.written(new.stderr))
    assert ann.run(bash("echo old")) == ["old\n"]

    server.stop()
    assert old.process.returncode == 0
    wait_for(lambda: "url" in server.written(new.stdout))
    assert [job["status"] for job in reins("ls", "--json").json["jobs"]] == ["done"]
    new.signal(signal.SIGTERM).finish(0)
