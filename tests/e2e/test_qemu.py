"""What only the qemu driver does. `make test-qemu` builds the image and runs these."""

import time

import pytest

from tests.support import drivers, qemu
from tests.support.harness import wait_for
from tests.support.model import bash

needs_qemu = pytest.mark.skipif("qemu" not in drivers.CHOSEN, reason="for make test-qemu")


@pytest.fixture
def vm(reins):
    yield from drivers.in_use(reins, "qemu")


def test_a_missing_image_is_named(reins, vm):
    vm.entry["image"] = str(reins.folder / "absent.qcow2")
    reins.run(bash("true"), code=1)
    assert "absent.qcow2" in reins.result["reason"] and "build-image" in reins.result["reason"]
    assert not vm.left()


@needs_qemu
def test_a_disk_smaller_than_the_image_is_refused(reins, vm):
    vm.entry["disk_mb"] = 20
    reins.run(bash("true"), code=1)
    assert "disk_mb" in reins.result["reason"] and not vm.left()


@needs_qemu
def test_an_image_that_does_not_boot(reins, vm):
    (reins.folder / "blank").write_bytes(bytes(1 << 20))
    vm.entry.update(image=str(reins.folder / "blank"), boot_s=1)
    reins.run(bash("true"), code=1)
    assert "did not boot within 1 s" in reins.result["reason"] and not vm.left()


@needs_qemu
def test_what_qemu_refuses_is_quoted(reins, vm):
    vm.entry["cpus"] = 100000
    reins.run(bash("true"), code=1)
    assert "Invalid SMP" in reins.result["reason"] and not vm.left()


@needs_qemu
def test_the_machine_has_the_size_that_was_asked_for_and_no_network(reins, vm):
    reins.become_ordinary_user()
    vm.share_image()
    vm.entry.update(memory_mb=400, cpus=2, disk_mb=1000)
    before = vm.image.stat().st_mtime_ns
    results = reins.run(
        bash("awk '/MemTotal/ {print int($2 / 1024)}' /proc/meminfo; nproc"),
        bash("df -m --output=size . | tail -1; ls /sys/class/net"),
        bash("fallocate -l 1000M ~/large"),
    )
    (memory, cpus), (disk, *interfaces) = results[0].split(), results[1].split()
    assert 300 < int(memory) <= 400 and cpus == "2"
    assert 900 < int(disk) <= 1000 and interfaces == ["lo"]
    assert "No space left" in results[2] and vm.image.stat().st_mtime_ns == before


@needs_qemu
def test_a_paused_vm_ends_by_itself_when_nobody_comes_back(reins, vm):
    vm.entry["orphan_s"] = 2
    reins.model.script = [bash("touch ~/begun; sleep 1000")]
    job = reins.start_job()
    wait_for(lambda: vm.has("begun"), 120)
    (folder,) = vm.folders()
    qemu.monitor(folder, "stop")
    assert len(vm.processes()) == 2
    job.kill()
    wait_for(lambda: not vm.processes())
    with pytest.raises(ConnectionRefusedError):
        qemu.monitor(folder, "query-status")


def status_of(vm):
    return qemu.monitor(*vm.folders(), "query-status")["status"]


@needs_qemu
def test_an_idle_vm_is_paused_and_its_clock_is_set_when_it_wakes(reins, vm):
    vm.entry["idle_s"] = 0.2
    asked = []

    def once_paused(_):
        wait_for(lambda: status_of(vm) == "paused")
        asked.append(int(time.time()))
        return bash("echo $KEPT; date +%s")

    results = reins.run(bash("export KEPT=yes; date -s @1000000000"), once_paused)
    kept, now = results[1].split()
    assert kept == "yes" and int(now) >= asked[0]


@needs_qemu
def test_a_second_job_starts_from_the_saved_disk_unless_the_image_has_changed(reins, vm):
    vm.share_image()
    vm.entry["setup"] = "cat /proc/sys/kernel/random/uuid | tee /etc/stamp > stamp"
    look = bash("cat /etc/stamp stamp; echo later > /etc/stamp")
    first = reins.run(look, id="first")
    assert len(set(first[0].split())) == 1 and reins.run(look, id="second") == first
    vm.image.touch()
    assert reins.run(look, id="third") != first


@needs_qemu
def test_a_saved_disk_counts_against_the_limit_and_is_removed_with_its_job(reins, vm):
    def snapshots():
        return list(reins.state.glob("vm-copies/*"))

    vm.entry["state_mb"] = 50
    reins.run(bash("head -c 60000000 /dev/urandom > ~/large"), id="large")
    assert any("state_mb" in warning for warning in reins.result["warnings"])
    assert len(snapshots()) == 1
    reins.run(bash("true"))
    assert len(snapshots()) == 2
    reins("rm", "job")
    reins("gc")
    assert not snapshots() and not vm.left()


@needs_qemu
def test_a_kept_vm_is_off_between_jobs_and_has_its_disk(reins, vm):
    vm.entry["keep"] = True
    reins.run(bash("echo kept > /etc/stamp; touch work"), id="first")
    reins("gc")
    assert vm.folders() and not vm.processes()
    assert reins.run(bash("cat /etc/stamp; ls"), id="second") == ["kept\n"]


@needs_qemu
def test_a_folder_of_the_image_can_be_the_workspace(reins, vm):
    vm.entry["workdir"] = "/etc/skel"
    reins.model.script = [bash("pwd; echo more >> .profile")]
    reins("run", "Do the task.", "--out", reins.out, cwd=reins.project)
    assert reins.model.requests[-1].results == ["/etc/skel\n"]
    assert reins.result["changed"] == [".profile"] and b"\n+more\n" in reins.patch
