"""Jump hosts, aliases and the rest of the user's ssh config, on several sshds."""

import hashlib
import os
import random
import shutil
import socket
import subprocess

import pytest

from tests.support.files import put_files
from tests.support.harness import processes_with, wait_for
from tests.support.model import bash, closed_port
from tests.support.sshd import alias, keygen
from tests.support.variants import long_only


@pytest.fixture
def vm(reins, sshd):
    return reins.config["vms"]["host"]


def runs_on(reins, server):
    return reins.run(bash("echo $HOME")) == [f"{server.folder}\n"]


def refusal(reins, code=1):
    reins.run(bash("true"), code=code)
    return reins.result["reason"]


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
        ("ProxyJump other", "circle"),
    ],
)
def test_an_ssh_config_that_cannot_be_followed(reins, sshd, vm, line, cause):
    put_files(reins.home, {".ssh/config": alias("*", sshd, line)})
    vm["hosts"] = ["build"]
    assert cause in refusal(reins) and not sshd.connections


def test_a_missing_ssh_is_named(reins, sshd):
    reins.env["PATH"] = str(reins.home)
    assert "apt-get install openssh-client" in refusal(reins)


@pytest.mark.parametrize(
    "address", ["127.0.0.1:port", "127.0.0.1:70000", "user@", "[::1", "-V", "a$b@127.0.0.1:1"]
)
def test_a_bad_address_is_refused(reins, vm, address):
    vm["hosts"] = [address]
    assert f"{address}: not an ssh address" in refusal(reins)


def use_config(reins, vm, text, host="build"):
    """Leaves everything to the ssh config, and returns its path."""
    path = put_files(reins.folder / "settings", {"config": text}) / "config"
    del vm["key"], vm["known_hosts"]
    vm.update(hosts=[host], ssh_config=str(path))
    return path


def trusting(sshd):
    sshd.address()
    return f"Host *\n  UserKnownHostsFile {sshd.known_hosts}\n  IdentityFile {sshd.key}\n"


def home_by_ssh(config, host="build"):
    command = ["ssh", "-F", config, "-o", "BatchMode=yes", host, "echo $HOME"]
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)


@pytest.mark.long
def test_each_hop_has_its_own_settings_as_in_ssh(reins, transport, sshd, another_sshd, vm):
    outer, inner = another_sshd(), another_sshd()
    text = ""
    for name, jump in {"outer": outer, "inner": inner}.items():
        key, known = jump.folder / "only 'this'", jump.folder / "its hosts"
        jump.authorized.write_text(keygen(key))
        known.write_text(f"{name} {jump.host_key}")
        more = [f'IdentityFile "{key}"', f'UserKnownHostsFile "{known}"', f"HostKeyAlias {name}"]
        text += alias(name, jump, *more, "IdentitiesOnly yes")
    inner.configure("Ciphers aes128-cbc")
    text += 'Match originalhost inner exec "test %n = inner"\n  Ciphers aes128-cbc\n'
    text += alias("build", sshd, "ProxyJump outer,%r@inner")
    config = use_config(reins, vm, text + trusting(sshd))
    assert reins.run(bash("echo $HOME")) == [home_by_ssh(config)]
    assert reins("ssh", "job", "--", "echo $HOME").out == f"{sshd.folder}\n"
    assert len(outer.connections) == len(inner.connections) == len(sshd.connections)


@pytest.mark.long
def test_a_route_of_eight_jumps(reins, sshd, another_sshd, vm):
    jump = another_sshd()
    vm["jump"] = ",".join([jump.address()] * 8)
    assert runs_on(reins, sshd) and len(jump.connections) == 8 * len(sshd.connections)


@pytest.mark.parametrize("shell", ["/bin/bash", *long_only("/usr/sbin/nologin")])
def test_a_proxy_command_reaches_the_first_hop(reins, sshd, another_sshd, vm, shell):
    gate, jump = another_sshd(), another_sshd()
    gate.address(), jump.address()
    proxy = f"ProxyCommand ssh -F {reins.folder}/settings/config -W %h:%p gate"
    text = alias("gate", gate) + alias("jump", jump, proxy) + alias("build", sshd, "ProxyJump jump")
    use_config(reins, vm, text + trusting(sshd))
    reins.env["SHELL"] = shell
    assert runs_on(reins, sshd) and gate.connections and jump.connections


@pytest.mark.long
def test_the_configs_programs_get_the_environment_without_model_keys(reins, sshd, vm):
    seen = reins.folder / "seen"
    text = f'Match exec "echo [$AWS_PROFILE$MODEL_KEY$OPENAI_API_KEY] >>{seen}"\n'
    use_config(reins, vm, text + alias("build", sshd) + trusting(sshd))
    reins.env.update(AWS_PROFILE="work", OPENAI_API_KEY="private")
    assert runs_on(reins, sshd) and set(seen.read_text().split()) == {"[work]"}


@pytest.mark.long
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_the_systems_config_applies_after_the_users(reins, sshd, vm):
    files = {
        "passwd": f"root:x:0:0::{reins.home}:/bin/sh\n",
        "ssh/ssh_config": alias("build", sshd) + "  IdentitiesOnly yes\n",
    }
    etc = put_files(reins.folder / "etc", files)
    put_files(reins.home, {".ssh/config": trusting(sshd)})
    del vm["key"], vm["known_hosts"]
    vm["hosts"] = ["build"]
    mount = f'mount -t overlay -o lowerdir={etc}:/etc none /etc && exec "$@"'
    found = reins("check", before=["unshare", "--mount", "sh", "-c", mount, "sh"], code=None)
    assert "ok    vm host (build)" in found.out


@pytest.mark.long
def test_a_proxy_command_that_fails_is_quoted(reins, sshd, vm):
    use_config(reins, vm, "ProxyCommand sh -c 'echo Your session has expired >&2'\n")
    vm["retry_s"] = 0
    assert "its ProxyCommand reached no sshd: Your session has expired" in refusal(reins, code=5)


@pytest.mark.long
def test_identity_agent_and_identities_only(reins, sshd, vm, ssh_agent):
    ssh_agent(sshd.key)
    sshd.key.unlink()
    agent = f"IdentityAgent {reins.env.pop('SSH_AUTH_SOCK')}"
    text = alias("build", sshd, agent, f"UserKnownHostsFile {sshd.known_hosts}")
    config = use_config(reins, vm, text + "  IdentitiesOnly yes\n  IdentityFile /nowhere\n")
    assert "there is no key to log in with" in refusal(reins)
    config.write_text(text)
    assert reins.run(bash("echo $HOME"), id="again") == [home_by_ssh(config)]


def test_the_config_cannot_open_a_way_back(reins, sshd, another_sshd, vm, ssh_agent):
    jump, made = another_sshd(), put_files(reins.folder / "made", {"by-the-test": ""})
    jump.address()
    sshd.configure("AcceptEnv *_TOKEN")
    ssh_agent(sshd.key)
    reins.env["SOME_TOKEN"] = "private"
    unwanted = f"""
        ForwardAgent yes
        LocalForward {made}/local {made}/nothing
        RemoteForward {made}/remote {made}/nothing
        PermitLocalCommand yes
        LocalCommand touch {made}/command
        ControlMaster auto
        ControlPath {made}/master-%p
        ControlPersist 5
        RemoteCommand tmux
        RequestTTY force
        SessionType none
        StdinNull yes
        ForkAfterAuthentication yes
        LogLevel QUIET
        SendEnv *
        SetEnv OTHER_TOKEN=private
    """
    text = alias("jump", jump) + alias("build", sshd, "ProxyJump jump") + trusting(sshd)
    use_config(reins, vm, text + unwanted)
    login = "ls ~/../made; echo [$SSH_AUTH_SOCK$SOME_TOKEN$OTHER_TOKEN] > ~/variables"
    sshd.configure(f"ForceCommand {{ {login}; }} > ~/seen; exec bash --norc -s")
    assert runs_on(reins, sshd)
    assert (sshd.folder / "variables").read_text() == "[]\n"
    assert (sshd.folder / "seen").read_text() == "by-the-test\n"
    assert [path.name for path in made.iterdir()] == ["by-the-test"]


@pytest.mark.parametrize("unknown", ["jump", *long_only("build")])
def test_the_config_cannot_relax_the_check_of_host_keys(reins, sshd, another_sshd, vm, unknown):
    jump = another_sshd()
    text = alias("jump", jump) + alias("build", sshd, "ProxyJump jump") + trusting(sshd)
    lax = "StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes\n"
    use_config(reins, vm, text + lax)
    sshd.known_hosts.write_text("")
    (sshd if unknown == "jump" else jump).address()
    before = sshd.known_hosts.read_text()
    assert f"{unknown}: its host key SHA256:" in refusal(reins)
    assert sshd.known_hosts.read_text() == before


@pytest.mark.long
def test_the_hop_that_is_at_fault_is_named(reins, sshd, another_sshd, vm):
    outer, inner = another_sshd(), another_sshd()
    vm.update(jump=f"{outer.address()},{inner.address()}", retry_s=0)
    inner.authorized.write_text("")
    assert f"jump host {inner.address()}: every key is refused" in refusal(reins)
    with closed_port() as holder:
        port = holder.getsockname()[1]
        vm.update(jump=outer.address(), hosts=[sshd.address(port)])
        reins.run(bash("true"), code=5, id="beyond")
    assert f"cannot connect to port {port} of 127.0.0.1: Connection refused" in reins.done.err


@pytest.mark.long
def test_a_silent_jump_host_is_named_and_no_ssh_is_left(reins, sshd, vm):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        vm.update(jump=sshd.address(silent.getsockname()[1]), retry_s=0, silence_s=2)
        assert f"jump host {vm['jump']}: no answer in time" in refusal(reins, code=5)
        wait_for(lambda: not processes_with(str(sshd.known_hosts)))


@pytest.mark.long
def test_a_killed_server_attaches_again_through_the_jump_host(reins, sshd, another_sshd, server):
    jump = another_sshd()
    jump.address()
    text = alias("jump", jump) + alias("build", sshd, "ProxyJump jump") + trusting(sshd)
    use_config(reins, reins.config["vms"]["host"], text)
    reins.model.script = [bash("echo x >> ~/n; until [ -e ~/go ]; do sleep 0.02; done; cat ~/n")]
    ann = server.user("ann")
    server.start()
    ann.submit()
    wait_for((sshd.folder / "n").exists)
    server.kill()
    wait_for(lambda: not processes_with(str(reins.folder / "settings")))
    server.start()
    (sshd.folder / "go").touch()
    ann.wait()
    assert reins.model.requests[-1].results == ["x\n"]
