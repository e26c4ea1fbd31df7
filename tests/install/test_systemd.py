"""The package under real systemd, on Debian's kernel in an emulated machine."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.deploy_page import PACKAGE_SECTIONS, Deployment, make_certificate
from tests.support.machine import PACKAGES, Machine


@pytest.fixture
def machine(debian, package, tmp_path):
    """It has no network, so it gets beforehand what apt would download."""
    command = ["dpkg-deb", "-W", "--showformat=${Depends}, ${Recommends}", package]
    needed = [one.split()[0] for one in subprocess.check_output(command, text=True).split(",")]
    debian.install(*PACKAGES, *needed, "curl", "nginx")
    with Machine(debian, tmp_path) as booted:
        booted.copy_in("reins", package)
        yield booted


def test_the_commands_of_the_manual(machine, tmp_path):
    make_certificate(tmp_path, machine.address)
    machine.copy_in("reins", tmp_path / "chain.pem", tmp_path / "key.pem")
    machine.trust(tmp_path / "chain.pem")
    with closing(Deployment(machine, tmp_path)) as deployment:
        deployment.prepare()
        deployment.follow(PACKAGE_SECTIONS)
        deployment.use_streams_and_uploads()


def test_a_command_outlives_a_restart_and_an_upgrade(machine):
    machine.copy_in("reins", Path(__file__).with_name("under-systemd"))
    machine.run("sudo cp reins/reins_*.deb /srv/reins.deb; sudo dpkg -i /srv/reins.deb")
    assert "ALL PASSED\n" in machine.run("sudo bash reins/under-systemd")
