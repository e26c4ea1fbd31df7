"""A box has default limits, locally and on an ssh host, with and without cgroups. The tests use
small limits, and every command in them is bounded."""

import os
import platform
import re
import shlex
import shutil

import pytest

from tests.support.drivers import kill_box
from tests.support.harness import wait_for
from tests.support.limits import cgroups_of, half_of_memory
from tests.support.model import bash
from tests.support.sshd import Sshd
from tests.support.variants import long_only

MEMORY = "hit its memory limit of 128 MB (memory_mb)"
PROCESSES = "hit its limit of 40 processes and threads (processes)"
DISK = "hit its disk limit"
# Root then has no cgroup to write to, as in most containers.
HIDE_CGROUPS = 'mount -t tmpfs -o ro none /sys/fs/cgroup && exec "$@"'


def python(program):
    return f"python3 -c {shlex.quote(program)}"


def holding(program):
    """Runs `program`, and gives the watchdog time to see it. A kill ends the wait."""
    return python(f"import ctypes, mmap, os, threading, time\n{program}\ntime.sleep(20)")


def forking(count, each="pass"):
    return holding(f"for _ in range({count}):\n if not os.fork(): {each}; break")


class Box:
    def __init__(self, reins, entry, folders):
        self.reins, self.entry, self.folders = reins, entry, folders
        reins.config["vms"] = {"box": entry}

    def run(self, *scripts):
        """The job must continue in the same box afterwards."""
        first, *rest = scripts
        steps = [f"touch /tmp/same; {first}", *rest, "ls /tmp/same"]
        *results, last = self.reins.run(*map(bash, steps))
        assert "/tmp/same" in last.splitlines()
        return results


def make_box(reins, kind):
    if "no cgroup" in kind and os.geteuid():
        pytest.skip("needs root")
    if "ssh" in kind:
        sshd = Sshd(reins.folder / "sshd")
        if "ordinary" in kind:
            sshd.serve_ordinary_user()
        if "no cgroup" in kind:
            sshd.before = ["unshare", "--mount", "sh", "-c", HIDE_CGROUPS, "sh"]
        yield Box(reins, sshd.vm(box=True), lambda: list(sshd.root.glob("reins-*")))
        sshd.close()
        return
    if "ordinary" in kind:
        reins.become_ordinary_user()
    yield Box(reins, {"driver": "local"}, reins.boxes)


@pytest.fixture(
    params=["caller", "ordinary user", "ssh", *long_only("ssh, ordinary user", "ssh, no cgroup")]
)
def box(request, reins):
    yield from make_box(reins, request.param)


@pytest.fixture(params=["ordinary user", *long_only("ssh")])
def either(request, reins):
    yield from make_box(reins, request.param)


def test_the_defaults(reins, box):
    said = reins("check").out
    memory = int(re.search(r"memory_mb (\d+) holds \((cgroup|watchdog)\)", said)[1])
    assert memory == half_of_memory()
    means = re.search(r"processes 4096 holds \((\w+)\)", said)[1]
    floor = min(2048, shutil.disk_usage(reins.folder).total // 10 >> 20)
    assert f"min_free_disk_mb {floor} holds" in said and "a seccomp filter holds" in said
    groups, limits = [], {}

    def look(_):
        groups.extend(cgroups_of(*box.folders()))
        for name in ["pids.max", "memory.max", "memory.limit_in_bytes"]:
            files = [group / name for group in groups if (group / name).exists()]
            limits.update({name[:4]: int(file.read_text()) for file in files})
        return bash("ulimit -Hv; ulimit -Hd; ulimit -Hu")

    score, rlimits = reins.run(bash("cat /proc/self/oom_score_adj; ls /proc/self/fd"), look)
    assert score.split() == ["1000", "0", "1", "2", "3"]
    assert rlimits.split()[:2] == ["unlimited", "unlimited"]
    assert means != "rlimit" or int(rlimits.split()[2]) <= 4096
    assert means != "cgroup" or limits == {"pids": 4096, "memo": half_of_memory() << 20}
    assert not any(group.exists() for group in groups)


@pytest.mark.smoke
def test_cgroups_go_with_a_box_that_nobody_comes_back_for(reins):
    reins.model.script = [bash("touch ~/started; sleep 60")]
    job = reins.start_job()
    wait_for(lambda: any((box / "home/started").exists() for box in reins.boxes()))
    job.kill()
    (folder,) = reins.boxes()
    groups = cgroups_of(folder)
    (folder / "cgroups").unlink()
    kill_box(folder)
    wait_for(lambda: not any(group.exists() for group in groups))


def test_memory(box):
    box.entry["memory_mb"] = 128
    fill = "[m.write(b'x' * 2**20) for _ in range(200)]"
    hogs = [
        holding("b = b'x' * (200 << 20)"),
        # The kernel kills only one of them.
        python(
            "import os, time\nfor _ in range(3):\n"
            " if not os.fork(): b = b'x' * (60 << 20); time.sleep(20); exit()\n"
            "os.wait(); os.killpg(0, 9)"
        ),
        holding(f"m = mmap.mmap(-1, 200 << 20); {fill}"),
        holding(f"m = open(os.memfd_create('m'), 'wb'); {fill}"),
        holding(f"m = open('/dev/shm/m', 'wb'); {fill}"),
        holding("ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); b = b'x' * (200 << 20)"),
    ]
    modest = python(
        "import mmap, os, subprocess\n"
        "reserved = mmap.mmap(-1, 1 << 40, mmap.MAP_PRIVATE | 0x4000); b = b'x' * (70 << 20)\n"
        "for _ in range(3):\n if not os.fork(): os.system('sleep 0.1'); os._exit(0)\n"
        "for _ in range(50): subprocess.run('true')\n"
        "for _ in range(3): assert os.wait()[1] == 0\nprint('fits')"
    )
    _, *results, fits, bystander = box.run("sleep 100 &", *hogs, modest, "pgrep -c sleep")
    for hog, result in zip(hogs, results, strict=True):
        assert MEMORY in result and "137" in result, hog
    assert "were emptied" in results[4]
    assert (fits, bystander) == ("fits\n", "1\n")


def test_files_in_memory_are_not_held_against_an_older_command(reins):
    reins.become_ordinary_user()
    box = Box(reins, {"memory_mb": 128}, reins.boxes)
    if "memory_mb 128 holds (cgroup)" in reins("check").out:
        pytest.skip("the kernel chooses")
    _, hog, bystander = box.run(
        holding("pass") + " &", "head -c 200M /dev/zero > /dev/shm/a; sleep 20", "pgrep -c python"
    )
    assert MEMORY in hog and bystander == "1\n"


def test_a_command_starts_although_an_earlier_one_took_every_process(either):
    either.entry["processes"] = 40
    greedy = python(
        "import os, time\nfor _ in range(2000):\n try:\n"
        "  if not os.fork(): time.sleep(20); exit()\n"
        " except OSError: open('/tmp/full', 'w').close(); time.sleep(0.001)"
    )
    *_, said = either.run(f"{greedy} & until [ -e /tmp/full ]; do :; done", "true", "echo runs")
    assert "runs" in said


def test_a_fork_that_fails_for_a_moment_is_explained(either):
    either.entry["processes"] = 40
    (said,) = either.run(
        python(
            "import os, time\ntry:\n for _ in range(60):\n"
            "  if not os.fork(): time.sleep(20); exit()\n"
            "except OSError as error: print(error); os.killpg(0, 9)"
        )
    )
    assert PROCESSES in said


def test_processes(box):
    box.entry["processes"] = 40
    within = "for i in {1..20}; do sleep 0.05 & done; wait; for i in {1..60}; do /bin/true; done"
    stubborn = holding(
        "for _ in range(60):\n try:\n  if not os.fork(): os.setsid(); break\n except OSError: pass"
    )
    threads = holding(
        "for _ in range(60): threading.Thread(target=time.sleep, args=[20], daemon=True).start()"
    )
    fine, *results = box.run(within, stubborn, threads, forking(60) + "; kill 0")
    assert "limit" not in fine and "exit status" not in fine
    assert all(PROCESSES in result for result in results), results
    assert "was killed" in results[0]


def test_a_full_disk_stops_only_a_command_that_keeps_writing(reins, either):
    """The floor is above what is free, so the box has only its allowance of 256 MB."""
    either.entry["min_free_disk_mb"] = (shutil.disk_usage(reins.folder).free >> 20) + 10_000
    write = "for i in {1..60}; do %s /tmp/large$i; sleep 0.01; done; echo all written"
    little, much, removed, reserved, _ = either.run(
        "sleep 100 & head -c 5M /dev/zero > /tmp/small; echo fits",
        write % "head -c 20M /dev/zero >",
        "rm /tmp/large*; pgrep -cf 'sleep 10[0]'",
        write % "fallocate -l 20M",
        "rm /tmp/large*",
    )
    assert (little, removed) == ("fits\n", "1\n")
    for result in [much, reserved]:
        assert DISK in result and "all written" not in result


def test_what_others_write_is_not_held_against_a_box(reins, either):
    either.entry["min_free_disk_mb"] = (shutil.disk_usage(reins.folder).free >> 20) + 10_000

    def fill_from_outside(_):
        with open(reins.folder / "other", "wb") as other:
            os.posix_fallocate(other.fileno(), 0, 400 << 20)
        return bash("head -c 1M /dev/zero > /tmp/small; echo fits")

    results = reins.run(bash("sleep 100 &"), fill_from_outside, bash("pgrep -c sleep"))
    assert results[1:] == ["fits\n", "1\n"]


def test_a_command_cannot_switch_the_watchdog_off(either):
    either.entry["memory_mb"] = 128
    attempts = [
        "prlimit --nofile=0 --pid $id",
        "renice -n 19 -p $id",
        "chrt --idle -p 0 $id",
        "taskset -p 1 $id",
        "strace -p $id",
        "echo 1000 > /proc/$id/oom_score_adj",
    ]
    tried = "".join(f"{attempt} && echo allowed {attempt.split()[0]}; " for attempt in attempts)
    said, score, hog = either.run(
        f"for id in 1 2; do kill -STOP $id; kill -KILL $id; {tried} done",
        "echo 0 > /proc/$$/oom_score_adj; "
        "until (($(</proc/$$/oom_score_adj) == 1000)); do sleep 0.01; done; echo high",
        "echo 0 > /proc/$$/oom_score_adj; " + holding("b = b'x' * (200 << 20)"),
    )
    assert "allowed" not in said and score.endswith("high\n") and MEMORY in hog


# With no filter, none of these would fail with this error.
REFUSED = {
    "unshare": ((272, 0x10000000), "EPERM"),
    "clone": ((56, 0x10000000 | 0x200), "EPERM"),
    "clone3": ((435,), "ENOSYS"),
    "setns": ((308, -1), "EPERM"),
    "mount": ((165,), "EPERM"),
    "open_tree": ((428, -1), "EPERM"),
    "keyctl": ((250, -1), "EPERM"),
    "add_key": ((248,), "EPERM"),
    "bpf": ((321, -1), "EPERM"),
    "io_uring_setup": ((425,), "EPERM"),
    "perf_event_open": ((298,), "EPERM"),
    "userfaultfd": ((323, 1), "EPERM"),
    "pidfd_getfd": ((438, -1), "EPERM"),
    "personality": ((135, 0x400000), "EPERM"),
    "AF_ALG": ((41, 38, 5), "EPERM"),
    "AF_VSOCK with high bits": ((41, 1 << 32 | 40, 1), "EPERM"),
    "x32 getpid": ((0x40000000 | 39,), "ENOSYS"),
    "cachestat": ((451, -1), "ENOSYS"),
}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the numbers are those of x86-64")
def test_the_seccomp_filter(either):
    calls = python(
        "import ctypes, errno\nlibc = ctypes.CDLL(None, use_errno=True)\n"
        f"for words in {[words for words, _ in REFUSED.values()]}:\n"
        " failed = libc.syscall(*map(ctypes.c_long, (*words, 0, 0, 0, 0, 0)[:6])) < 0\n"
        " print(errno.errorcode[ctypes.get_errno()] if failed else 'allowed')"
    )
    # mov eax, 20 (getpid); int 0x80; ret
    call_of_i386 = python(
        "import ctypes, mmap\nm = mmap.mmap(-1, 4096, prot=7)\n"
        "m.write(bytes.fromhex('b814000000cd80c3'))\n"
        "ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(m)))()"
    )
    errors, other = either.run(calls, f"ulimit -c 0; {call_of_i386}")
    assert dict(zip(REFUSED, errors.split(), strict=True)) == {
        name: row[1] for name, row in REFUSED.items()
    }
    assert "[exit status" in other


def test_limits_on_an_ssh_host_need_a_box(reins):
    reins.config["vms"] = {"farm": {"driver": "ssh", "hosts": ["build"], "memory_mb": 100}}
    assert "only a box has limits" in reins(*reins.job_arguments(), code=2).err
