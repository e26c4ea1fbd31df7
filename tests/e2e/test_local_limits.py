"""The limits that only a local box has, and the ones that it cannot have."""

import re
from pathlib import Path

import pytest

from tests.support.limits import cgroups_of
from tests.support.model import bash


@pytest.fixture(params=["caller", "ordinary user"])
def limited(request, reins):
    """Sets one limit, and returns what `reins check` says of it."""
    if request.param == "ordinary user":
        reins.become_ordinary_user()

    def limit(key, amount):
        reins.config["vms"] = {"box": {"driver": "local", key: amount}}
        claim = re.search(rf"{key} \d+ ([^;]*);", reins("check").out)[1]
        if claim.startswith("does not hold"):
            assert reins.run(bash("echo runs")) == ["runs\n"]
            pytest.skip(f"{key} {claim}")
        return claim

    return limit


def test_the_disk_is_one_for_all_that_can_be_written(reins, limited):
    limited("disk_mb", 32)
    shown = reins.folder / "shown"
    shown.write_text("shown\n")
    reins.files({"a": "1\n"})
    fill = "head -c 20M /dev/zero > {}/large && echo fits"
    results = reins.run(
        bash(fill.format("~")),
        bash(f"for place in . /tmp /var/tmp; do {fill.format('$place')}; rm $place/large; done"),
        bash(f"rm ~/large; {fill.format('/tmp')}; cat {shown}; echo 2 >> {reins.project}/a"),
        flags=["--mount", shown],
    )
    assert results[0] == "fits\n" and results[1].count("No space left") == 3
    assert results[2] == "fits\nshown\n" and reins.final_files() == {"a": b"1\n2\n"}
    assert reins.boxes() == []
    assert str(reins.state) not in Path("/proc/self/mountinfo").read_text()


def test_cpus_and_that_no_cgroup_is_left(reins, limited):
    limited("cpus", 1)
    seen = {}

    def look(_):
        seen["groups"] = cgroups_of(reins.boxes()[0])
        seen["group"] = seen["groups"][-1]
        (quota,) = [*seen["group"].glob("cpu.max"), *seen["group"].glob("cpu.cfs_quota_us")]
        seen["quota"] = quota.read_text().split()[0]
        seen["members"] = (seen["group"] / "cgroup.procs").read_text()
        return bash("true")

    reins.run(bash("true"), look)
    assert seen["quota"] == "100000" and seen["members"]
    assert not any(group.exists() for group in seen["groups"])


@pytest.mark.parametrize(
    ("entry", "said"),
    [({"processes": 3}, "16 or more"), ({"workdir": "/testbed"}, "not local")],
)
def test_what_a_box_cannot_have_is_refused(reins, entry, said):
    reins.config["vms"] = {"box": entry}
    assert said in reins(*reins.job_arguments(), code=2).err
