"""Hosts whose sshd is hardened, and the cause and the remedy of each failed login."""

import shutil
import subprocess

import pytest

from tests.support.files import put_files
from tests.support.model import bash
from tests.support.sshd import Listener, certify, keygen
from tests.support.variants import long_only


@pytest.fixture
def vm(reins, sshd):
    return reins.config["vms"]["host"]


def logs_in(reins, job="job"):
    return reins.run(bash("echo in"), id=job) == ["in\n"]


def refusal(reins, job="job", code=1):
    reins.run(bash("true"), code=code, id=job)
    assert "sshd runs there" not in reins.result["reason"]
    return reins.result["reason"]


def use_rsa_host_key(sshd):
    (sshd.folder / "host").unlink()
    sshd.host_key = keygen(sshd.folder / "host", "rsa")
    sshd.known_hosts.write_text("")
    sshd.address()


def fill_agent(reins, ssh_agent):
    for number in range(4):
        keygen(reins.folder / f"other-{number}")
        ssh_agent(reins.folder / f"other-{number}")


@pytest.mark.parametrize(
    "settings",
    [
        ["Ciphers aes256-ctr", "MACs hmac-sha2-512-etm@openssh.com"],
        *long_only(["Ciphers chacha20-poly1305@openssh.com"]),
        *long_only(["Ciphers aes256-gcm@openssh.com"]),
    ],
)
def test_only_modern_algorithms(reins, sshd, settings):
    sshd.key_exchange = "sntrup761x25519-sha512@openssh.com"
    sshd.configure("\n".join(settings))
    assert logs_in(reins)


@pytest.mark.long
@pytest.mark.parametrize("in_agent", [False, True])
def test_only_rsa_keys_with_sha2(reins, sshd, vm, ssh_agent, in_agent):
    use_rsa_host_key(sshd)
    sshd.configure("HostKeyAlgorithms rsa-sha2-512\nPubkeyAcceptedAlgorithms rsa-sha2-*")
    vm["key"] = str(reins.folder / "key")
    sshd.authorized.write_text(keygen(vm["key"], "rsa"))
    if in_agent:
        ssh_agent(vm.pop("key"))
    assert logs_in(reins)


@pytest.mark.long
@pytest.mark.parametrize("named_by", ["key", "default", "jump"])
def test_a_crowded_agent_does_not_use_up_the_tries(
    reins, sshd, another_sshd, vm, ssh_agent, named_by
):
    strict = another_sshd() if named_by == "jump" else sshd
    strict.configure("MaxAuthTries 2")
    fill_agent(reins, ssh_agent)
    if named_by == "default":
        (reins.home / ".ssh").mkdir()
        shutil.copy(vm.pop("key"), reins.home / ".ssh/id_ed25519")
    if named_by == "jump":
        vm["jump"] = strict.address()
    assert logs_in(reins)
    # One login runs the command, and one cleans up. At most one more fails.
    assert len(strict.connections) == 2 + (named_by != "key")


@pytest.mark.long
def test_too_many_keys_and_none_is_named(reins, sshd, vm, ssh_agent):
    sshd.configure("MaxAuthTries 2")
    fill_agent(reins, ssh_agent)
    ssh_agent(vm.pop("key"))
    reason = refusal(reins)
    assert "MaxAuthTries" in reason and "IdentityFile" in reason


@pytest.mark.long
def test_a_key_with_a_passphrase_works_from_the_agent_and_never_prompts(reins, sshd, vm, ssh_agent):
    asked = reins.folder / "asked"
    ask = put_files(reins.folder, {"ask": f"#!/bin/sh\ntouch {asked}; echo secret words\n"}) / "ask"
    ask.chmod(0o755)
    reins.env.update(SSH_ASKPASS=str(ask), SSH_ASKPASS_REQUIRE="force")
    key = reins.folder / "key"
    sshd.authorized.write_text(keygen(key, passphrase="secret words"))
    vm["key"] = str(key)
    assert "passphrase" in refusal(reins) and not asked.exists()
    ssh_agent(key)
    assert logs_in(reins, "again")


@pytest.fixture
def authority(reins, sshd):
    """Both sides trust only certificates."""
    path = reins.folder / "authority"
    sshd.known_hosts.write_text(f"@cert-authority [127.0.0.1]:* {keygen(path)}")
    sshd.authorized.write_text("")
    sshd.configure(f"TrustedUserCAKeys {path}.pub")
    sshd.configure(f"HostCertificate {certify(path, sshd.folder / 'host', '-h')}")
    certify(path, sshd.key, "-n", sshd.user)
    return path


def test_certificates(reins, authority):
    assert logs_in(reins)


@pytest.mark.long
def test_certificates_that_are_not_valid(reins, sshd, authority):
    host, trusted = sshd.folder / "host", sshd.known_hosts.read_text()
    certify(authority, sshd.key, "-n", sshd.user, "-V", "-2d:-1d")
    assert "the certificate is refused" in refusal(reins, "user")
    certify(authority, host, "-h", "-V", "-2d:-1d")
    assert "its host certificate is not valid: expired" in refusal(reins, "expired")
    certify(authority, host, "-h", "-n", "another")
    assert "not a listed principal" in refusal(reins, "name")
    certify(authority, host, "-h")
    sshd.known_hosts.write_text(f"{trusted}@revoked * {sshd.host_key}")
    assert "is revoked" in refusal(reins, "revoked")
    sshd.known_hosts.write_text(trusted + trusted.replace("@cert-authority", "@revoked"))
    assert "is revoked" in refusal(reins, "authority")
    sshd.known_hosts.write_text("")
    assert "as is the authority that signed it" in refusal(reins, "unknown")


@pytest.mark.long
@pytest.mark.parametrize(
    "name, offer",
    [
        ("KexAlgorithms", "diffie-hellman-group14-sha1"),
        ("HostKeyAlgorithms", "ssh-rsa"),
        ("Ciphers", "aes128-cbc"),
        ("MACs", "hmac-md5"),
    ],
)
def test_no_common_algorithm_and_its_remedy(reins, sshd, name, offer):
    sshd.configure(f"{name} {offer}\nCiphers aes128-ctr")
    if name == "KexAlgorithms":
        sshd.key_exchange = offer
    if name == "HostKeyAlgorithms":
        use_rsa_host_key(sshd)
    reason = refusal(reins)
    assert f"in common; it offers {offer}" in reason and f"with {name} in your ssh config" in reason
    put_files(reins.home, {".ssh/config": f"{name} +{offer}\n"})
    assert logs_in(reins, "again")


@pytest.mark.long
@pytest.mark.parametrize("has_changed", [False, True])
def test_the_remedy_for_a_host_key_works(reins, sshd, vm, has_changed):
    known = reins.folder / "it's 100% known"
    other = f"[127.0.0.1]:{sshd.port} {keygen(reins.folder / 'other')}"
    known.write_text(other * has_changed)
    vm["known_hosts"] = str(known)
    reason = refusal(reins)
    listed = subprocess.check_output(["ssh-keygen", "-lf", sshd.folder / "host.pub"], text=True)
    assert f"{listed.split()[1]} {'has changed' if has_changed else 'is unknown'}" in reason
    subprocess.run(reason.split("run: ")[1], shell=True, check=True, capture_output=True)
    assert logs_in(reins, "again")


@pytest.mark.long
@pytest.mark.parametrize(
    "setting, cause",
    [
        ("PubkeyAuthentication no\nKbdInteractiveAuthentication no", "for password. Let that user"),
        ("AuthenticationMethods publickey,password", "for password. Let that user"),
        ("PubkeyAcceptedAlgorithms rsa-sha2-512", "PubkeyAcceptedAlgorithms"),
        ("MaxSessions 0", "sshd starts no shell"),
        ("ForceCommand echo This account is closed", "bash did not start: This account is closed"),
    ],
)
def test_a_login_that_the_host_does_not_allow(reins, sshd, setting, cause):
    banner = put_files(sshd.folder, {"banner": "Permissions are checked.\n" * 500}) / "banner"
    sshd.configure(f"{setting}\nBanner {banner}")
    assert cause in refusal(reins)


@pytest.mark.long
def test_a_key_that_others_can_read(reins, sshd):
    sshd.key.chmod(0o644)
    reason = refusal(reins)
    assert str(sshd.key) in reason and "chmod 600" in reason


@pytest.mark.long
@pytest.mark.parametrize(
    "greeting, cause", [(b"220 mail\r\n", "is not sshd"), (b"", "closed before the login")]
)
def test_something_else_answers(reins, sshd, vm, greeting, cause):
    class Other(Listener):
        def serve(self, connection):
            with connection:
                connection.recv(1000)
                connection.sendall(greeting)

    other = Other()
    vm.update(hosts=[sshd.address(other.port)], retry_s=0)
    reason = refusal(reins, code=5)
    other.close()
    assert cause in reason
