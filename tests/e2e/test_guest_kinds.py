"""Hosts with another architecture or operating system than this machine."""

import platform
import shutil

import pytest

from tests.support.files import put_files
from tests.support.harness import BUILT, processes_with, wait_for
from tests.support.model import bash

ARM64_GUEST = BUILT / "guest-arm64"


def pose_as(sshd, system, more=""):
    """Makes the login's bash report another MACHTYPE and uname."""
    pose = f"MACHTYPE={'-pc-'.join(system.lower().split()[::-1])}; uname() {{ echo {system}; }}"
    put_files(sshd.folder, {"pose": f"unset BASH_ENV\n{pose}\n{more}\n"})
    sshd.configure(f"ForceCommand BASH_ENV={sshd.folder}/pose exec bash --norc -s")


@pytest.mark.skipif(
    not ARM64_GUEST.exists() or not shutil.which("qemu-aarch64-static"),
    reason="needs the cross compiler and qemu-user-static",
)
def test_an_arm64_host_gets_the_arm64_guest(reins, sshd):
    emulate = 'exec() { [ $# = 0 ] || builtin exec qemu-aarch64-static "$@"; }'
    pose_as(sshd, "Linux aarch64", emulate)
    reins.files({"a": "1\n", "d/b": "2\n"})
    results = reins.run(
        bash("readlink /proc/$PPID/exe; cat a d/b > c; rm a; cd d"),
        bash("cat b; sleep 1000", timeout_ms=2000),
    )
    assert "qemu-aarch64" in results[0] and results[1].startswith("2\n")
    assert reins.final_files() == {"c": b"1\n2\n", "d/b": b"2\n"}
    (uploaded,) = sshd.root.glob("guest-*")
    assert uploaded.read_bytes() == ARM64_GUEST.read_bytes()
    wait_for(lambda: not processes_with(str(sshd.root)))


@pytest.mark.skipif(
    ARM64_GUEST.exists() or platform.machine() == "aarch64", reason="this reins has an arm64 guest"
)
def test_arm64_without_its_guest_is_told_how_to_build_it(reins, sshd):
    pose_as(sshd, "Linux aarch64")
    reins.run(bash("true"), code=1)
    assert "gcc-aarch64-linux-gnu" in reins.result["reason"]


@pytest.mark.parametrize("system", ["Linux riscv64", "Darwin arm64"])
def test_another_kind_of_host_is_refused(reins, sshd, system):
    pose_as(sshd, system)
    reins.run(bash("true"), code=1)
    wanted = f"the VM is {system}, and this reins has a guest only for Linux {platform.machine()}"
    assert wanted in reins.result["reason"] and not sshd.root.exists()
