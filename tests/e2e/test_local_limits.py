"""Each limit of the local box holds in the way that `reins check` says, for root and for others."""

import re
from pathlib import Path

import pytest

from tests.support.model import bash

ALLOCATE = 'python3 -c \'b = b"x" * ({} << 20); print("got it")\''
# Three processes hold 60 MB each until the pipe is closed.
TOGETHER = """python3 -c '
import os
hold, release = os.pipe()
children = []
for _ in range(3):
    filled, tell = os.pipe()
    if not (child := os.fork()):
        os.close(release); b = b"x" * (60 << 20); os.close(tell); os.read(hold, 1); os._exit(0)
    os.close(tell); os.read(filled, 1); children.append(child)
os.close(release)
print(sum(os.waitpid(child, 0)[1] == 0 for child in children))'"""
FORK = """python3 -c '
import os
hold, release = os.pipe()
count = 0
try:
    while count < 100:
        if not os.fork():
            os.close(release); os.read(hold, 1); os._exit(0)
        count += 1
except BlockingIOError:
    pass
os.close(release)
for _ in range(count): os.wait()
print(count)'"""


@pytest.fixture(params=["caller", "ordinary user"])
def limited(request, reins):
    """Sets one limit, and gives what `reins check` says of it."""
    if request.param == "ordinary user":
        reins.become_ordinary_user()

    def limit(key, amount):
        reins.config["vms"] = {"box": {"driver": "local", key: amount}}
        claim = re.search(f"{key} ([^;]*);", reins("check").out)[1]
        if claim.startswith("does not hold"):
            assert reins.run(bash("echo runs")) == ["runs\n"]
            pytest.skip(f"{key} {claim}")
        return claim

    return limit


def cgroups_of(reins):
    return [Path(line) for line in (reins.boxes()[0] / "cgroups").read_text().splitlines()]


def test_memory(reins, limited):
    claim = limited("memory_mb", 128)
    results = reins.run(bash(ALLOCATE.format(200)), bash(ALLOCATE.format(50)), bash(TOGETHER))
    assert "got it\n" not in results[0] and results[1] == "got it\n"
    assert (int(results[2]) < 3) == (claim == "holds (cgroup)")


def test_processes(reins, limited):
    limited("processes", 30)
    results = reins.run(bash(FORK), bash("echo alive"))
    assert 15 < int(results[0]) < 30 and results[1] == "alive\n"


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
        (seen["group"],) = cgroups_of(reins)
        (quota,) = [*seen["group"].glob("cpu.max"), *seen["group"].glob("cpu.cfs_quota_us")]
        seen["quota"] = quota.read_text().split()[0]
        return bash("cat /proc/self/cgroup")

    results = reins.run(bash("true"), look)
    assert seen["quota"] == "100000" and seen["group"].name in results[1]
    assert not seen["group"].exists()


@pytest.mark.parametrize(
    ("entry", "said"),
    [({"processes": 3}, "16 or more"), ({"workdir": "/testbed"}, "not local")],
)
def test_what_a_box_cannot_have_is_refused(reins, entry, said):
    reins.config["vms"] = {"box": entry}
    assert said in reins(*reins.job_arguments(), code=2).err
