"""Jump hosts and aliases, on several sshds."""

import hashlib
import random
import shutil
import subprocess

import pytest

from tests.support.files import put_files
from tests.support.harness import wait_for
from tests.support.model import bash, closed_port
from tests.support.sshd import keygen


@pytest.fixture
def vm(reins, sshd):
    return reins.config["vms"]["host"]


def runs_on(reins, server):
    return reins.run(bash("echo $HOME")) == [f"{server.folder}\n"]


def refusal(reins, code=1):
    reins.run(bash("true"), code=code)
    return reins.result["reason"]


def alias(name, server, *more):
    lines = ["HostName 127.0.0.1", f"Port {server.port}", f"User {server.user}", *more]
    return f"Host {name}\n" + "".join(f"  {line}\n" for line in lines)


@pytest.mark.long
@pytest.mark.parametrize("count", [1, 2])
def test_large_files_cross_jump_hosts_both_ways(reins, sshd, another_sshd, vm, count):
    jumps = [another_sshd() for _ in range(count)]
    for jump, following in zip(jumps, [*jumps[1:], sshd], strict=True):
        jump.configure(f"PermitOpen 127.0.0.1:{following.port}")
    vm["jump"] = ",".join(jump.address() for jump in jumps)
    data = random.Random(0).randbytes(6 << 20)
    reins.files({"up": data})
    (said,) = reins.run(bash("echo $HOME; sha256sum up; cat up up > down"))
    assert said.split() == [str(sshd.folder), hashlib.sha256(data).hexdigest(), "up"]
    reins("overlay", "apply", reins.out / "overlay.zip", "-C", reins.project)
    assert (reins.project / "down").read_bytes() == data + data
    assert all(len(jump.connections) == len(sshd.connections) for jump in jumps)


@pytest.mark.smoke
def test_a_command_outlives_its_connection_to_the_jump_host(reins, sshd, another_sshd, vm):
    jump = another_sshd()
    vm["jump"] = jump.address()
    reins.model.script = [bash("echo x >> ~/n; until [ -e ~/go ]; do sleep 0.02; done; cat ~/n")]
    job = reins.start_job()
    wait_for((sshd.folder / "n").exists)
    jump.cut()
    (sshd.folder / "go").touch()
    job.finish(0)
    assert reins.model.requests[-1].results == ["x\n"]


def test_the_jump_hosts_key_is_checked(reins, sshd, another_sshd, vm):
    vm["jump"] = f"127.0.0.1:{another_sshd().port}"
    reason = refusal(reins)
    assert f"jump host {vm['jump']}: its host key" in reason and not sshd.connections


def test_the_key_of_a_host_behind_a_jump_host_is_checked(reins, sshd, another_sshd, vm):
    sshd.known_hosts.write_text("")
    vm["jump"] = another_sshd().address()
    reason = refusal(reins)
    assert "is unknown" in reason and "jump host" not in reason and not sshd.root.exists()


def test_a_jump_host_that_does_not_forward_is_named(reins, another_sshd, vm):
    jump = another_sshd()
    jump.configure("AllowTcpForwarding no")
    vm.update(jump=jump.address(), retry_s=0)
    reason = refusal(reins, code=5)
    assert f"jump host {vm['jump']}" in reason and "TCP forwarding" in reason


def test_a_jump_host_that_is_down_is_named(reins, sshd, vm):
    with closed_port() as holder:
        vm.update(jump=sshd.address(holder.getsockname()[1]), retry_s=0)
        assert f"jump host {vm['jump']}: cannot connect" in refusal(reins, code=5)


def test_an_alias_in_the_users_own_config(reins, sshd, vm):
    settings = {".ssh/config": alias("build", sshd, "IdentityFile ~/.ssh/%n-%p")}
    put_files(reins.home, {**settings, ".ssh/known_hosts": sshd.known_hosts.read_text()})
    shutil.copy(sshd.key, reins.home / f".ssh/build-{sshd.port}")
    del vm["key"], vm["known_hosts"]
    vm["hosts"] = ["build"]
    assert runs_on(reins, sshd)


def test_includes_wildcards_and_a_jump_host_with_its_own_key(reins, sshd, another_sshd, vm):
    jump, folder = another_sshd(), reins.folder / "ssh settings"
    jump.authorized.write_text(keygen(reins.folder / "gate-key"))
    files = {
        "config": f'Include "{folder}/*.inc"\nHost *\n'
        f'  UserKnownHostsFile "{folder}/first" "{folder}/second"\n',
        "gate.inc": alias("gate", jump, "HostKeyAlias g", f"IdentityFile {reins.folder}/gate-key"),
        "farm.inc": alias("farm-*", sshd, "HostKeyAlias f", "ProxyJump gate"),
        "first": f"g {jump.host_key}",
        "second": f"f {sshd.host_key}",
    }
    put_files(folder, files)
    subprocess.run(["ssh-keygen", "-H", "-f", folder / "first"], capture_output=True, check=True)
    del vm["known_hosts"]
    vm.update(hosts=["farm-7"], ssh_config=str(folder / "config"))
    assert runs_on(reins, sshd) and jump.connections


def test_the_vms_entry_outranks_the_ssh_config(reins, sshd, another_sshd, vm):
    other = another_sshd()
    more = [f"ProxyJump {other.address()}", "UserKnownHostsFile /dev/null"]
    put_files(reins.home, {".ssh/config": alias("build", other, *more)})
    vm.update(hosts=[f"build:{sshd.port}"], jump="none")
    assert runs_on(reins, sshd) and not other.connections


@pytest.mark.parametrize(
    "line, cause",
    [
        ("Nonsense yes", "Bad configuration option"),
        ("ProxyCommand false", "ProxyCommand"),
        ("ProxyJump other", "circle"),
    ],
)
def test_an_ssh_config_that_cannot_be_followed(reins, sshd, vm, line, cause):
    put_files(reins.home, {".ssh/config": alias("*", sshd, line)})
    vm["hosts"] = ["build"]
    assert cause in refusal(reins) and not sshd.connections


def test_ssh_is_needed_only_to_read_a_config(reins, sshd, vm):
    put_files(reins.home, {".ssh/config": "Compression no\n"})
    reins.env["PATH"] = str(reins.home)
    assert "openssh-client" in refusal(reins)
    vm["ssh_config"] = "/dev/null"
    assert reins.run(bash("echo in"), id="again") == ["in\n"]


@pytest.mark.parametrize("address", ["127.0.0.1:port", "127.0.0.1:70000", "user@", "[::1", "-V"])
def test_a_bad_address_is_refused(reins, vm, address):
    vm["hosts"] = [address]
    assert f"{address}: not an ssh address" in refusal(reins)
