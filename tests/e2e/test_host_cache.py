"""An ssh host without a box gets each file of a base once."""

import os

import pytest

from tests.support.files import commit_all
from tests.support.model import bash

SUMS = "sha256sum -- * | sha256sum; ls -l | cut -c1-10; git status -s; git log --oneline | wc -l"


@pytest.fixture
def job(reins, relay):
    reins.files({f"f{n}": os.urandom(100_000) for n in range(20)})
    reins.files({"tiny": "x", "odd\\\nname": "y" * 100, "-": "z" * 100})

    def run(name, command=SUMS):
        before = relay.bytes_down
        (output,) = reins.run(bash(command), id=name)
        return output, relay.bytes_down - before

    return run


def test_later_jobs_and_bases_send_only_what_the_host_lacks(reins, job):
    output, first = job("first")
    assert first > 2_000_000
    assert job("second") == (output, pytest.approx(0, abs=50_000))
    reins.files({"f3": os.urandom(100_000)})
    assert 100_000 < job("third")[1] < 150_000


def test_the_history_is_sent_once_too(reins, job):
    commit_all(reins.project)
    output, first = job("first")
    assert first > 4_000_000 and job("second") == (output, pytest.approx(0, abs=50_000))


def test_no_job_changes_the_base_of_another(reins, sshd, job):
    output, _ = job("first")
    job("writes", "for f in f*; do echo spoilt >> $f; done")
    assert job("second") == (output, pytest.approx(0, abs=50_000))
    max((sshd.root / "cache").rglob("*"), key=lambda file: file.stat().st_size).write_text("spoilt")
    assert job("third")[0] == output
    assert job("healed") == (output, pytest.approx(0, abs=50_000))
