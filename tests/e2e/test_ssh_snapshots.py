"""Cached bases and saved states on ssh hosts. What holds for every sandbox is in test_base_cache.py
and test_saved_state.py."""

import os
import random
import shutil
import time
from pathlib import Path

import pytest

from tests.e2e.test_saved_state import GONE, LOOK, SEEN, WORK, answer, make_project, send
from tests.support.drivers import kill_box, kill_checked
from tests.support.harness import Reins, processes_with, wait_for
from tests.support.model import bash
from tests.support.mounts import mounted

DAY = 86400


@pytest.fixture
def vm(reins, sshd):
    make_project(reins)
    reins.config["vms"]["host"]["box"] = True
    return reins.config["vms"]["host"]


@pytest.fixture
def other(sshd, vm):
    """A reins with a store of its own, which uses the same account on the host."""
    harness = Reins()
    make_project(harness)
    harness.config["vms"] = {"host": dict(vm)}
    yield harness
    harness.close()


def folders(sshd):
    return list(sshd.root.glob("reins-*"))


def layers(sshd):
    return list(sshd.root.glob("snapshots/*/ref"))


def let_time_pass(sshd, seconds):
    for file in [sshd.root / "swept", *sshd.root.glob("expiry/*")]:
        os.utime(file, (file.stat().st_mtime - seconds,) * 2)


def await_quiet(sshd):
    wait_for(lambda: not processes_with(str(sshd.root)))


def interrupt(reins, sshd):
    """Kills reins during a command, after WORK. Returns the box's folder."""
    reins.model.script = [bash(WORK), bash("touch ~/begun; sleep 999")]
    job = reins.start_job()
    (mark,) = wait_for(lambda: list(sshd.root.glob("*/home/begun")))
    job.kill()
    return mark.parents[1]


def wrap_bwrap(reins, sshd, script):
    wrapper = reins.folder / "bin/bwrap"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/bash\n{script}\nexec {shutil.which("bwrap")} "$@"\n')
    wrapper.chmod(0o755)
    sshd.set_env(PATH=f"{wrapper.parent}:/usr/bin:/bin")


def test_a_job_on_a_cached_base_logs_in_once_to_start_and_once_to_end(reins, sshd, vm):
    reins.run(bash("true"))
    before, logins = len(sshd.servers), []
    reins.run(bash("true"), lambda _: logins.append(len(sshd.servers)) or "Done.", id="later")
    assert [*logins, len(sshd.servers)] == [before + 1, before + 2] and not folders(sshd)


@pytest.mark.parametrize("ending", ["orphaned", "killed"])
def test_the_state_of_a_box_that_has_ended_is_rescued(reins, sshd, vm, ending):
    vm["orphan_s"] = 1 if ending == "orphaned" else 60
    folder = interrupt(reins, sshd)
    if ending == "killed":
        kill_box(folder)
    await_quiet(sshd)
    (seen,) = answer(reins, "resume", "job", steps=[bash(LOOK)])
    assert seen.startswith(SEEN) and not folders(sshd)


def test_a_box_that_has_outlived_its_monitor_is_spared_and_can_be_removed(reins, sshd, vm, other):
    folder = interrupt(reins, sshd)
    lock = folder / "keeper.lock"

    def is_monitor(process):
        return os.path.realpath(process / "fd/4") == str(lock)

    (pid,) = [p for p in processes_with(str(folder)) if is_monitor(Path(f"/proc/{p}"))]
    kill_checked(pid, is_monitor)
    let_time_pass(sshd, 15 * DAY)
    other.run(bash("true"))
    assert (folder / "home/begun").exists()
    reins("rm", "job")
    await_quiet(sshd)
    assert not folders(sshd)


def test_what_a_lost_server_has_left_expires_on_the_host(reins, sshd, vm, other):
    vm["state_s"] = DAY
    reins.run(bash(WORK), id="saved")
    kill_box(interrupt(reins, sshd))
    abandoned = sshd.root / "snapshots/0123456789abcdef/files"
    abandoned.mkdir(parents=True)
    other.config["vms"]["host"]["state_s"] = 0

    def left_after(days):
        await_quiet(sshd)
        let_time_pass(sshd, days * DAY)
        other.run(bash("true"), id=f"after{days}")
        await_quiet(sshd)
        return len(folders(sshd)), len(layers(sshd))

    assert left_after(1) == (1, 3) and not abandoned.exists()
    assert left_after(2) == (0, 2)
    assert left_after(12) == (0, 1) and len(list(sshd.root.glob("expiry/*"))) == 1
    refused, seen = send(reins, bash("true"), bash("cat src/a"), job="saved")
    assert "not run" in refused and seen.startswith("one\ntwo\nthree\n")


def test_servers_with_different_stores_leave_each_other_alone(reins, sshd, vm, other):
    reins.run(bash(WORK))
    assert other.run(bash("ls . ~")) == [".:\ndocs\nsrc\n\n/home/agent:\n"]
    assert len(layers(sshd)) == 4
    other("rm", "job")
    other("gc")
    assert len(layers(sshd)) == 2 and send(reins, bash(LOOK)) == [SEEN]
    reins("rm", "job")
    reins("gc")
    assert not layers(sshd) and not list(sshd.root.glob("expiry/*"))


def test_a_follow_up_goes_to_its_host_or_the_model_is_told(reins, sshd, another_sshd, vm):
    second = another_sshd()
    for server in (sshd, second):
        server.configure(f"ForceCommand cd {server.folder} && eval $SSH_ORIGINAL_COMMAND")
    vm["root"] = "root"
    reins.run(bash(WORK))
    vm["hosts"].insert(0, second.address())
    assert send(reins, bash(LOOK)) == [SEEN] and not second.servers
    sshd.refusing = True
    refused, seen = send(reins, bash("git checkout -- ."), bash("cat src/a"))
    assert "not run" in refused and seen.startswith("one\ntwo\nthree\n")
    sshd.refusing = False
    reins("rm", "job")
    reins("gc")
    assert not layers(sshd) and not layers(second)


def test_a_follow_up_is_told_if_its_host_has_left_the_pool(reins, sshd, another_sshd, vm):
    reins.run(bash(WORK))
    vm["hosts"] = [another_sshd().address()]
    send(reins, bash("true"))
    assert GONE in str(reins.model.requests[-2].body)


@pytest.mark.long
def test_a_host_that_gives_no_capabilities_gets_copies(reins, sshd, vm):
    sshd.serve_ordinary_user()
    vm.update(sshd.vm())
    wrap_bwrap(reins, sshd, '[[ " $* " != *" --cap-add "* ]] || exit 1')
    reins.run(bash(WORK))
    assert send(reins, bash(LOOK)) == [SEEN]
    assert "the workspace is a copy, since" in reins("check").out


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_host_whose_kernel_refuses_the_overlay_gets_copies(reins, sshd, vm):
    """An overlay cannot be another one's upper layer."""
    parts = {name: reins.folder / name for name in ("lowerdir", "upperdir", "workdir")}
    for folder in parts.values():
        folder.mkdir()
    with mounted(sshd.root, "overlay", ",".join(f"{k}={v}" for k, v in parts.items())):
        reins.run(bash(WORK))
        assert send(reins, bash(LOOK)) == [SEEN]
        assert "the workspace is a copy, since" in reins("check").out


@pytest.mark.long
def test_a_slow_start_is_not_taken_for_silence(reins, sshd, vm):
    vm.update(silence_s=2, retry_s=0)
    wrap_bwrap(reins, sshd, '[[ " $* " != *" --cap-add "*" saved "* ]] || sleep 3')
    assert reins.run(bash("ls /run/reins/changes")) == ["own\n"]


@pytest.mark.parametrize("copy_on_write", [True, False])
def test_mounts_inside_a_saved_folder_still_show(reins, sshd, vm, copy_on_write):
    for name in ("sdk/tool", "file"):
        (reins.folder / name).parent.mkdir(exist_ok=True)
        (reins.folder / name).write_text("1\n")
    vm.update(mounts=[f"{reins.folder}/sdk", f"{reins.folder}/file"], copy_on_write=copy_on_write)
    reins.run(bash(WORK))
    look = f"cat {reins.folder}/sdk/tool {reins.folder}/file; {LOOK}"
    assert send(reins, bash(look)) == ["1\n1\n" + SEEN]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.long
def test_a_servers_snapshots_give_way_when_the_hosts_disk_fills(reins, sshd, vm, other):
    with mounted(sshd.root, "tmpfs", "size=40m"):
        other.run(bash(WORK))
        for number in range(7):
            let_time_pass(sshd, 10)
            reins.run(bash("head -c 5M /dev/zero > ~/large"), id=f"job{number}")
            await_quiet(sshd)
        assert shutil.disk_usage(sshd.root).free >= 8 << 20
        assert send(reins, bash("ls ~"), job="job6") == ["large\n"]
        assert "not run" in send(reins, bash("ls ~"), job="job0")[0]
        assert send(other, bash(LOOK)) == [SEEN]


def test_a_changed_base_sends_only_the_difference(reins, vm, relay):
    reins.config["vms"]["host"]["box"] = True
    reins.files({f"f{n}": random.Random(n).randbytes(100_000) for n in range(20)})
    sent = []
    for name in ("first", "same", "changed"):
        if name == "changed":
            reins.files({"f3": bytes(reversed(random.Random(3).randbytes(100_000)))})
        before = relay.bytes_down
        assert reins.run(bash("cat f* | wc -c; echo more >> f1"), id=name) == ["2000000\n"]
        sent.append(relay.bytes_down - before)
    assert sent[0] > 2_000_000 and sent[1] < 50_000 and 100_000 < sent[2] < 200_000


def test_a_file_cache_that_nobody_uses_any_more_is_removed(reins, sshd, vm):
    cache = sshd.root / "cache"
    (cache / "boxes").mkdir(parents=True)
    os.utime(cache, (time.time() - 15 * DAY,) * 2)
    reins.run(bash("true"))
    wait_for(lambda: not cache.exists())
