"""VMs that were made before an upgrade."""

import json
import signal

import pytest

from tests.support.harness import processes_with, wait_for
from tests.support.model import Status, bash


def forget_versions(reins):
    """Makes the records look like those of a release that wrote no version."""
    for name, text in reins.query("SELECT name, record FROM vms"):
        record = json.loads(text)
        del record["version"]
        quoted = json.dumps(record).replace("'", "''")
        reins.query(f"UPDATE vms SET record = '{quoted}' WHERE name = '{name}'")


def rename_guest(reins):
    (guest,) = (reins.boxes()[0] / "bin").iterdir()
    guest.rename(guest.with_name("guest-0123456789abcdef"))


def park(reins):
    reins.entry["retry_s"] = 0
    reins.run(bash("touch a; export OLD=yes"), Status(503), code=5)


@pytest.mark.smoke
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_command_in_a_box_with_another_guest_is_picked_up(reins, number):
    reins.model.script = [bash("touch ~/begun; until [ -e ~/go ]; do sleep 0.01; done; echo on")]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    job.signal(number).finish()
    rename_guest(reins)
    reins.touch_in_box("go")
    assert reins.run() == ["on\n"] and reins.result["warnings"] == []


def resume_on_a_new_machine(reins):
    forget_versions(reins)
    result = reins.run(bash("ls; echo ${OLD-no}"))[-1]
    assert result.startswith("a\nno\n[This ran on a new machine")
    assert reins.result["warnings"] == [] and not reins.vms()


def test_a_box_of_another_version_is_replaced(reins):
    park(reins)
    rename_guest(reins)
    resume_on_a_new_machine(reins)
    assert not reins.boxes()


def test_an_ssh_vm_of_another_version_is_replaced(reins, sshd):
    park(reins)
    resume_on_a_new_machine(reins)
    assert not sshd.workspaces()


@pytest.mark.parametrize("box", [False, True])
def test_a_kept_vm_of_another_version_gets_a_new_guest(reins, sshd, box):
    reins.config["vms"]["host"].update(keep=True, box=box)

    def instance(id):
        assert reins.run(bash("echo ok"), id=id) == ["ok\n"]
        return json.loads(reins.query("SELECT record FROM vms")[0][0])["instance"]

    first = instance("first")
    assert instance("second") == first
    forget_versions(reins)
    assert instance("third") != first
    assert ["another release" in text for text in reins.result["warnings"]] == [True] * box
    reins("vm", "rm", reins.vms()[0]["name"])
    wait_for(lambda: not processes_with(str(sshd.root)))


def test_a_failed_scan_is_not_named_after_a_later_round(reins):
    park(reins)
    forget_versions(reins)
    reins.run()
    assert "the last scan of the VM failed" in reins.result["warnings"][0]
    reins.model.script = [bash("touch b")]
    reins("send", "job", "More", "--out", reins.out)
    assert reins.result["changed"] == ["a", "b"] and reins.result["warnings"] == []
