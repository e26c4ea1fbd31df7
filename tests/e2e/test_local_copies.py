"""What a local box's saved copy and a kept box's home hold, with and without a disk of its own."""

import pytest

from tests.support.files import Program, commit_all, put_files
from tests.support.harness import processes_with
from tests.support.model import bash
from tests.support.variants import long_only

STAMP = "cat /proc/sys/kernel/random/uuid"


@pytest.fixture(
    params=["caller", "ordinary user, disk", *long_only("caller, disk", "ordinary user")]
)
def box(request, reins):
    if "ordinary" in request.param:
        reins.become_ordinary_user()
    entry = {"disk_mb": 64} if "disk" in request.param else {}
    reins.config["vms"] = {"box": entry}
    return entry


def with_cargo(reins):
    """Its registry is a layer in the box's home."""
    cargo = put_files(reins.home / ".cargo", {"bin/cargo": Program(b"true"), "registry/a": "a\n"})
    reins.env["PATH"] += f":{cargo}/bin"


def test_a_saved_copy_has_all_that_setup_left(reins, box):
    reins.files({".gitignore": "node_modules\nbuilt\n", "node_modules/old/a": "a"})
    commit_all(reins.project)
    box["setup"] = (
        f"{STAMP} | tee built ~/a /tmp/a /var/tmp/a > node_modules/new; touch -d @1000 built; "
        "mkdir ~/closed; echo x > ~/closed/a; chmod 0 ~/closed/a ~/closed"
    )
    look = "cat built ~/a /tmp/a /var/tmp/a node_modules/new; stat -c '%Y' built; ls -l ~"
    first = reins.run(bash(look), bash("echo later | tee built ~/a node_modules/new"), id="first")
    assert len(set(first[0].splitlines()[:5])) == 1 and "\n1000\n" in first[0]
    assert reins.run(bash(look), id="second") == first[:1]


def test_a_kept_box_has_its_home_and_nothing_else(reins, box):
    box["keep"] = True
    with_cargo(reins)
    marker = f"sleep 1000.{abs(hash(reins.folder))}"
    reins.run(bash(f"touch ~/a ~/.cargo/registry/b /tmp/c d; setsid {marker} &"), id="first")
    assert not processes_with(marker)
    reins("gc")
    results = reins.run(bash("ls ~; ls ~/.cargo/registry; ls /tmp/c d"), id="second")
    assert results[0].startswith("a\na\nb\n") and results[0].count("No such file") == 2


def test_a_link_left_in_a_kept_home_is_not_followed(reins, box):
    box["keep"] = True
    outside = put_files(reins.folder / "outside", {})
    reins.run(bash(f"ln -s {outside} ~/.cargo"), id="first")
    with_cargo(reins)
    assert reins.run(bash("cat ~/.cargo/registry/a"), id="second") == ["a\n"]
    assert list(outside.iterdir()) == []
