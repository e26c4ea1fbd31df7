"""The ssh driver, against a real sshd."""

import shutil
import signal
import socket
import subprocess

import pytest

from tests.support.harness import processes_with, wait_for
from tests.support.model import bash, closed_port, edit, read
from tests.support.sshd import keygen


@pytest.mark.smoke
def test_a_job_runs_in_a_folder_of_its_own_and_leaves_only_guest_and_cache(reins, sshd):
    reins.files({"a": "1\n"})

    def read_by_real_path(request):
        return read(request.last[0].strip() + "/b")

    results = reins.run(bash("cp a b; echo $WORKSPACE"), read_by_real_path)
    assert results[0].startswith(str(sshd.root)) and results[1] == "     1\t1\n"
    assert sorted(path.name[:6] for path in sshd.root.iterdir()) == ["cache", "guest-"]
    wait_for(lambda: not processes_with(str(sshd.root)))


def test_an_unknown_host_is_refused_with_the_command_that_fixes_it(reins, sshd):
    sshd.known_hosts.write_text("")
    reins.run(bash("true"), code=1)
    reason = reins.result["reason"]
    assert "ssh-keyscan" in reason and str(sshd.port) in reason and not sshd.root.exists()


def test_a_changed_or_revoked_host_key_is_refused(reins, sshd):
    right = sshd.known_hosts.read_text()
    sshd.known_hosts.write_text(f"[127.0.0.1]:{sshd.port} {keygen(reins.folder / 'other')}")
    reins.run(bash("true"), code=1)
    assert "ssh-keygen" in reins.result["reason"] and "-R" in reins.result["reason"]
    sshd.known_hosts.write_text(f"{right}@revoked {right}")
    reins.run(bash("true"), code=1, id="revoked")
    assert "revoked" in reins.result["reason"]


def test_hashed_known_hosts(reins, sshd):
    subprocess.run(["ssh-keygen", "-q", "-H", "-f", sshd.known_hosts], capture_output=True)
    assert sshd.known_hosts.read_text().startswith("|1|")
    assert reins.run(bash("echo in")) == ["in\n"]


@pytest.mark.parametrize(
    "kind, passphrase, authorized, cause",
    [
        ("ed25519", "long secret", True, "passphrase"),
        ("ed25519", "", False, "authorized_keys"),
    ],
)
def test_a_key_that_cannot_be_used_is_named_as_the_cause(
    reins, sshd, kind, passphrase, authorized, cause
):
    public = keygen(reins.folder / "key", kind, passphrase)
    sshd.authorized.write_text(public if authorized else "")
    reins.config["vms"]["host"]["key"] = str(reins.folder / "key")
    reins.run(bash("true"), code=1)
    assert cause in reins.result["reason"] and str(reins.folder / "key") in reins.result["reason"]


def test_ssh_agent(reins, sshd, ssh_agent):
    ssh_agent(reins.config["vms"]["host"].pop("key"))
    assert reins.run(bash("echo [$SSH_AUTH_SOCK]")) == ["[]\n"]


def test_an_unreachable_host_parks_the_job_until_it_is_back(reins, sshd):
    reachable = reins.config["vms"]["host"]
    with closed_port() as holder:
        reins.config["vms"]["host"] = sshd.vm(holder.getsockname()[1], retry_s=0)
        reins.run(bash("echo ran"), code=5)
    assert "refused" in reins.result["reason"] and len(reins.model.requests) == 1
    reins.config["vms"]["host"] = reachable
    assert reins.run() == ["ran\n"]


@pytest.mark.parametrize("fault", ["cut", "freeze"])
def test_a_dropped_connection_neither_repeats_nor_loses_the_command(reins, sshd, relay, fault):
    reins.config["vms"]["host"]["silence_s"] = 2
    go = reins.folder / "go"
    reins.model.script = [
        bash(f"echo x >> n.txt; until [ -e {go} ]; do sleep 0.02; done; echo done")
    ]
    job = reins.start_job()
    wait_for(lambda: any((folder / "n.txt").exists() for folder in sshd.workspaces()))
    getattr(relay, fault)()
    go.touch()
    job.finish(0)
    assert reins.model.requests[-1].results == ["done\n"]
    assert reins.final_files() == {"n.txt": b"x\n"}


def test_a_lost_vm_is_replaced_and_the_model_is_told(reins, sshd):
    reins.files({"a.txt": "old\n"})
    reins.config["vms"]["host"].update(retry_s=0, orphan_s=1)

    def lose_the_host(_):
        sshd.refusing = True
        sshd.cut()
        wait_for(lambda: not processes_with(str(sshd.root)))
        shutil.rmtree(sshd.root)
        return bash("cat a.txt")

    reins.run(edit("a.txt", "old", "new"), bash("true"), lose_the_host, code=5)
    assert len(reins.model.requests) == 3
    sshd.refusing = False
    results = reins.run(bash("cat a.txt"))
    assert "unknown whether the command ran" in results[2]
    assert results[3].startswith("new\n[This ran on a new machine")


def test_changes_are_found_alike_by_watching_and_by_scanning(reins, sshd):
    commands = [
        "mkdir -p x/y; echo 1 > x/y/f; mv d e",
        "mv x z; echo 2 >> z/y/f; ln e/a hard",
        "echo 3 >> hard; chmod +x e/b; rm -r z/y; echo f > z/y",
        "cp -p e/b /tmp/kept.$$; echo X > e/b; touch -r /tmp/kept.$$ e/b; rm /tmp/kept.$$",
    ]
    reins.files({"d/a": "a\n", "d/b": "b\n"})
    reins.run(*map(bash, commands))
    watched = [event["data"].get("changes") for event in reins.events()]
    sshd.set_env(REINS_GUEST_SCAN=1)
    reins.run(*map(bash, commands), id="scanned")
    scanned = [event["data"].get("changes") for event in reins.events("scanned")]
    assert list(filter(None, watched)) == list(filter(None, scanned))
    assert reins.final_files()["e/a"] == b"a\n3\n"


def read_packet(source):
    size = source.read(4)
    return size + source.read(int.from_bytes(size))


def test_ctrl_c_amid_the_key_exchange_ends_ssh(reins, sshd):
    with socket.create_connection(("127.0.0.1", sshd.port)) as real, real.makefile("rb") as source:
        real.sendall(b"SSH-2.0-test\r\n")
        greeting = source.readline() + read_packet(source)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        reins.config["vms"] = {"host": sshd.vm(server.getsockname()[1])}
        reins.model.script = [bash("true")]
        job = reins.start_job()
        with server.accept()[0] as client, client.makefile("rb") as source:
            client.sendall(greeting)
            source.readline()
            exchange_init, ecdh_init = 20, 30
            assert [read_packet(source)[5] for _ in range(2)] == [exchange_init, ecdh_init]
            job.signal(signal.SIGINT).finish(130)
            assert source.read() == b""
