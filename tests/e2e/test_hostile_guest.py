"""A guest that breaks a rule loses its VM. The call ends with a reason, and the job continues."""

import json
import shlex
import sys

import pytest

from tests.support.harness import ROOT
from tests.support.model import bash, write
from tests.support.variants import long_only

REASONS = {
    "climb": "a path outside the workspace",
    "absolute": "a path outside the workspace",
    "git": "a path outside the workspace",
    "device": "a malformed file",
    "oversize": "beyond the size limit",
    "short": "is malformed",
    "half": "half a file",
    "endless": "a file beyond the size limit",
    "million": "200",
    "output": "the guest sen",
    "channel": "an unexpected frame",
    "report-outside": "a malformed report on memory",
    "report-short": "a malformed report on memory",
    "report-huge": "a malformed report on memory",
    "report-device": "a malformed report on memory",
    "report-endless": "an unexpected frame",
}
# Each takes several seconds, so make test leaves out the floods and the near repeats.
SLOW = ["endless", "million", "short", "report-short", "report-huge", "report-endless"]


@pytest.fixture(autouse=True)
def false_guest(reins):
    command = shlex.join([sys.executable, "-IS", str(ROOT / "tests/support/false_guest.py")])
    reins.config["vms"] = {
        "false": {"driver": "command", "create": ["echo", command], "destroy": ["true"]},
        "default": {"driver": "local"},
    }


@pytest.mark.parametrize("violation", [x for x in REASONS if x not in SLOW] + long_only(*SLOW))
def test_a_broken_rule_ends_the_call(reins, violation):
    results = reins.run(write("a", "1"), bash(violation), bash("true"), flags=["--vm", "false"])
    assert results[1].startswith("Error: the machine was lost") and REASONS[violation] in results[1]
    assert results[2] == "honest" and reins.final_files() == {"a": b"1"}


def test_a_flood_of_live_output_is_dropped(reins):
    assert reins.run(bash("live"), flags=["--vm", "false"]) == ["honest"]
    assert "  | x\n" in reins.done.err


def test_a_report_cannot_climb_from_one_memory_to_another(reins):
    assert 'has ".." in it' in reins.run(bash("report-climb"), flags=["--vm", "false"])[0]
    assert reins("memory", "ls", "--json").json["files"] == []


@pytest.mark.long
def test_other_jobs_are_not_harmed(reins):
    reins.config["agents"]["bad"] = {"vm": "false"}
    reins.model.script = lambda request: "Done." if request.turn == 5 else bash(request.texts[0])
    reins.agent["limits"] = reins.config["agents"]["bad"]["limits"] = {"repeats": 0}
    lines = [{"id": name, "task": name, "agent": "bad"} for name in ["output", "oversize"]]
    lines.append({"id": "good", "task": "echo x >> a"})
    text = "".join(json.dumps({**line, "project": "project"}) + "\n" for line in lines)
    (reins.folder / "jobs").write_text(text)
    reins("batch", "jobs", "--out", "out")
    assert (reins.out / "good/changes.patch").read_text().endswith("+x\n" * 5)
