"""What a job's box on an ssh host shows, and what it does not."""

import os
import shutil
import socket
import stat

import pytest

from tests.support.drivers import kill_box
from tests.support.files import put_files
from tests.support.harness import processes_with, wait_for
from tests.support.model import bash, by_turn


@pytest.fixture(params=["caller", "ordinary user"])
def vm(request, reins, sshd):
    if request.param == "ordinary user":
        sshd.serve_ordinary_user()
    reins.config["vms"]["host"] = sshd.vm(box=True)
    return reins.config["vms"]["host"]


def folders(sshd):
    return list(sshd.root.glob("reins-*"))


def test_a_box_has_its_own_files_and_a_read_only_system(reins, sshd, vm):
    results = reins.run(
        bash("touch a ~/b /tmp/c /var/tmp/d && echo $PWD $HOME $(whoami)"),
        bash(f"ls {sshd.key} {sshd.root} /etc/shadow; touch /usr/x /x"),
        bash("chmod 0 /run/reins/bin/guest"),
        bash("id -u; grep CapEff /proc/self/status; ls /proc | grep -c '^[0-9]'"),
    )
    assert results[0] == "/workspace /home/agent agent\n" and reins.final_files() == {"a": b""}
    assert results[1].count("No such file") == 3 and results[1].count("Read-only") == 2
    assert "Read-only" in results[2]
    user, _, capabilities, processes = results[3].split()
    assert user != "0" and int(capabilities, 16) == 0 and int(processes) < 8
    assert not folders(sshd)
    wait_for(lambda: not processes_with(str(sshd.root)))


def test_a_box_has_no_network(reins, vm):
    with socket.create_server(("127.0.0.1", 0)) as server:
        (said,) = reins.run(bash(f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"))
    assert "Connection refused" in said


def test_commands_have_neither_the_snapshots_nor_the_socket(reins, sshd, vm):
    results = reins.run(
        bash("ls /proc/self/fd; find /run /tmp /home -type s"), bash("ls -l /proc/1/fd/ >/dev/null")
    )
    assert results[0].split() == ["0", "1", "2", "3"] and "Permission denied" in results[1]
    assert stat.S_IMODE((sshd.root / "snapshots").stat().st_mode) == 0o700


def test_two_jobs_do_not_see_each_other(reins, sshd, vm):
    vm["mounts"] = [str(reins.folder)]
    marks = "touch mark ~/mark /tmp/mark /dev/shm/mark; until [ -e ~/go ]; do sleep 0.02; done"
    reins.model.script = by_turn(bash(marks))
    first = reins.start_job(id="first")
    (mark,) = wait_for(lambda: list(sshd.root.glob("*/tmp/mark")))
    look = f"find /workspace /home /tmp /dev/shm -name mark 2>/dev/null; ls -A {sshd.root}; echo ."
    reins.model.script = by_turn(bash(look))
    assert reins.run(id="second") == [".\n"]
    (mark.parents[1] / "home/go").touch()
    first.finish(0)


def test_mounts_are_read_only_and_leave_out_the_home(reins, sshd, vm):
    put_files(reins.folder, {"sdk/tool": "1\n", "sshd/notes": "2\n", "sshd/kit/tool": "3\n"})
    vm["mounts"] = [str(sshd.folder / "kit"), str(reins.folder)]
    (said,) = reins.run(bash(f"cd {reins.folder}; cat sdk/* sshd/kit/* sshd/notes; touch sdk/x"))
    assert said.startswith("1\n3\n") and "notes: No such file" in said and "Read-only" in said


@pytest.mark.parametrize(
    "path, cause",
    [("absent", "No such file"), ("/tmp", "would cover"), ("root", "all jobs"), (".ssh", "keys")],
)
def test_a_mount_that_cannot_be_made_is_named(reins, sshd, path, cause):
    (sshd.folder / ".ssh").mkdir()
    reins.config["vms"]["host"].update(box=True, mounts=[str(sshd.folder / path)])
    reins.run(bash("true"), code=1)
    assert cause in reins.result["reason"] and '"mounts"' in reins.result["reason"]
    assert not folders(sshd)


@pytest.mark.smoke
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_roots_box_cannot_read_what_only_root_may(reins, sshd):
    sdk = put_files(reins.folder / "sdk", {"open": "open\n", "private": "private\n"})
    (sdk / "private").chmod(0o640)
    reins.config["vms"]["host"].update(box=True, mounts=[str(sdk)])
    (said,) = reins.run(bash(f"cat {sdk}/*"))
    assert said.startswith("open\n") and "private: Permission denied" in said


@pytest.mark.parametrize("is_installed", [False, True])
def test_a_host_without_a_working_bubblewrap_says_so(reins, sshd, is_installed):
    programs = reins.folder / "bin"
    programs.mkdir()
    for name in ["bash", "uname", "mkdir", "head", "wc", "chmod", "mv"]:
        (programs / name).symlink_to(shutil.which(name))
    if is_installed:
        (programs / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no namespace' >&2; exit 1\n")
        (programs / "bwrap").chmod(0o755)
    sshd.set_env(PATH=programs)
    reins.config["vms"]["host"]["box"] = True
    reins.run(bash("true"), code=1)
    wanted = ["bwrap: no namespace", "make namespaces"] if is_installed else ["install bubblewrap"]
    assert all(part in reins.result["reason"] for part in wanted) and not folders(sshd)


@pytest.mark.parametrize("setting", [{"state_s": 0}, {"state_mb": 1}], ids=str)
def test_an_orphaned_box_that_cannot_be_saved_clears_itself_away(reins, sshd, vm, setting):
    vm.update(orphan_s=1, **setting)
    reins.model.script = [bash("head -c 2M /dev/zero > ~/large; mkdir -m 0 ~/begun; sleep 1000")]
    job = reins.start_job()
    wait_for(lambda: list(sshd.root.glob("*/home/begun")))
    job.kill()
    wait_for(lambda: not folders(sshd) and not processes_with(str(sshd.root)))


def test_a_box_that_is_killed_keeps_its_home(reins, sshd, vm):
    reins.model.script = [bash("touch ~/begun; sleep 1000")]
    job = reins.start_job()
    (mark,) = wait_for(lambda: list(sshd.root.glob("*/home/begun")))
    job.kill()
    kill_box(mark.parents[1])
    wait_for(lambda: not processes_with(str(sshd.root)))
    assert mark.exists()
    reins("rm", "job")
    assert not folders(sshd)


@pytest.mark.parametrize("key, value", [("mounts", ["/opt"]), ("state_s", 60)])
def test_what_only_a_box_can_do_is_refused_without_one(reins, sshd, key, value):
    reins.config["vms"]["host"][key] = value
    assert f"{key}: on an ssh host this needs a box" in reins("check", code=2).err


def test_a_kept_box_keeps_its_home(reins, sshd, vm):
    vm.update(keep=True, orphan_s=60)
    reins.run(bash("echo kept > ~/note; touch left"))
    assert reins.run(bash("cat ~/note; ls"), id="later") == ["kept\n"]
    (folder,) = folders(sshd)
    kill_box(folder)
    wait_for(lambda: not processes_with(str(sshd.root)))
