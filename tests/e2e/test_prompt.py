"""What the system prompt says of the job's surroundings, and --effort."""

import datetime
import os
import platform
import re

import pytest

from tests.e2e.test_batch import lines_for, save
from tests.support.files import Link, Program, commit_all, git, put_files
from tests.support.model import bash, by_turn, call, write


def system_of(reins, *steps, **more):
    reins.run(*steps or ["Done."], **more)
    return reins.model.requests[-1].system


def fact(system, name):
    return re.search(f"^- {name}: (.*)$", system, re.MULTILINE)[1]


def today(hours):
    return datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=hours))).date()


@pytest.mark.smoke
def test_what_it_says_of_a_local_box_is_so(reins, api):
    tools = put_files(reins.folder / "sdk", {"bin/zig": Program(b"#!/bin/sh\n"), "lib/a": ""})
    own = put_files(reins.home / "bin", {"swift": Program(b"#!/bin/sh\n")})
    put_files(tools, {"bin/deno": Link(str(own / "swift"))})
    reins.env["PATH"] += f":{tools}/bin:{own}"
    reins.files({"app/a": "1\n"})
    commit_all(reins.project)
    git(reins.project, "checkout", "-qb", "fix/it")
    reins.model.script = [
        lambda request: bash(
            "pwd; git branch --show-current; . /etc/os-release; echo $PRETTY_NAME; "
            f"for p in {fact(request.system, 'Programs on PATH include').replace(',', '')}; "
            "do command -v $p >/dev/null || echo no $p; done"
        )
    ]
    reins("run", "Go.", cwd=reins.project / "app")
    first, last = reins.model.requests
    folder, branch, release = last.results[0].splitlines()
    assert fact(first.system, "Working folder").startswith(f"{folder}. ")
    assert fact(first.system, "Git").startswith(f"branch {branch}.") and branch == "fix/it"
    assert f"{release}, {platform.machine()}" in fact(first.system, "System")
    assert {"git", "python3", "zig"} <= {
        *fact(first.system, "Programs on PATH include").split(", ")
    }
    assert fact(first.system, "Project") == "project" and "has no network" in first.system
    assert fact(first.system, "Uncommitted work of the user") == "none"
    assert len(first.raw) < 7000


@pytest.mark.quick_server
def test_uncommitted_work_is_named(reins, transport):
    names = ["edited", "staged", "removed", "touched", "mode", "hidden", "undone"]
    reins.files(dict.fromkeys(names, "1\n") | {"link": Link("edited"), "crlf": "1\n"})
    commit_all(reins.project)
    git(reins.project, "config", "core.autocrlf", "true")
    reins.files(dict.fromkeys(["edited", "staged", "new", "hidden", "undone"], "2\n"))
    git(reins.project, "add", "staged", "undone")
    reins.files({"undone": "1\n", "crlf": "1\r\n"})
    (reins.project / "removed").unlink()
    (reins.project / "mode").chmod(0o755)
    os.utime(reins.project / "touched", (1, 1))
    reins.agent["hide"] = ["hidden"]
    system = system_of(reins)
    work = fact(system, "Uncommitted work of the user")
    assert work.startswith("edited, mode, new, removed, staged. ")
    assert ("on top of their HEAD" in work) != bool(transport)
    assert ("no history" in fact(system, "Git")) == bool(transport)
    assert system_of(reins, id="same") == system
    commit_all(reins.project)
    assert fact(system_of(reins, id="committed"), "Uncommitted work of the user") == "none"


def test_a_detached_head_and_much_uncommitted_work(reins):
    commit_all(put_files(reins.project, {"a": ""}))
    git(reins.project, "checkout", "-q", "--detach")
    reins.files({f"new-{n:02}": "" for n in range(25)})
    system = system_of(reins)
    assert "detached HEAD" in fact(system, "Git") and "new-09 and 15 more." in system


def test_a_job_on_a_ref_is_told_of_that_commit_alone(reins):
    commit_all(put_files(reins.project, {"AGENTS.md": "Committed."}))
    git(reins.project, "branch", "old")
    reins.files({"AGENTS.md": "Edited."})
    system = system_of(reins, bash("git branch --show-current"), flags=["--ref", "old"])
    assert fact(system, "Git").startswith("branch old.") and "Committed." in system
    assert reins.model.requests[-1].results == ["old\n"] and "ncommitted work" not in system


def test_a_folder_outside_git_has_no_users_work(reins):
    system = system_of(reins, bash("git branch --show-current; git log --oneline | wc -l"))
    assert fact(system, "Git").startswith("branch main, with no history")
    assert reins.model.requests[-1].results == ["main\n1\n"] and "ncommitted" not in system


NEVER = {"driver": "command", "create": ["false"], "destroy": ["true"]}
HOST = {"driver": "ssh", "hosts": ["127.0.0.1:1"]}
CONTAINER = {"driver": "container", "image": "debian:12"}


@pytest.mark.parametrize(
    ("vm", "has_folder", "is_closed"),
    [
        (NEVER, False, False),
        (HOST, False, False),
        (HOST | {"box": True}, True, True),
        (CONTAINER, True, True),
        (CONTAINER | {"engine_args": ["--network=host"]}, True, False),
        ({"driver": "qemu", "image": "/dev/null"}, True, True),
    ],
)
def test_of_another_machine_it_says_only_what_is_known(reins, vm, has_folder, is_closed):
    reins.config["vms"] = {"other": vm}
    system = system_of(reins)
    assert ("/workspace" in system) == has_folder and ("no network" in system) == is_closed
    assert fact(system, "System") in ["Linux", "Linux, in a container of the image debian:12"]
    assert "PATH" not in system and reins.vms() == []


def test_it_describes_the_machine_that_bash_runs_on(reins):
    reins.config["vms"] = {"here": {}, "there": NEVER}
    reins.config["tools"] = {"bash": {"vm": "there"}}
    reins.agent["vm"] = "here"
    assert fact(system_of(reins), "System") == "Linux"


def test_jobs_share_the_tools_and_the_start_of_the_prompt(reins):
    first = system_of(reins)
    reins.project = put_files(reins.folder / "other", {"a": ""})
    shared = os.path.commonprefix([first, system_of(reins, id="second")])
    assert "Claim nothing" in shared and shared.endswith("- Project: ")
    assert reins.model.requests[0].body["tools"] == reins.model.requests[1].body["tools"]


def test_a_later_date_comes_in_a_message_and_the_prompt_stays(reins):
    reins.model.script = by_turn()
    reins.env["TZ"] = "WEST+12"
    before = today(-12)
    reins.run()
    assert fact(reins.model.requests[0].system, "Date")[:10] in map(str, [before, today(-12)])
    reins.env["TZ"] = "EAST-14"
    reins.files({"AGENTS.md": "New."})
    before = today(14)
    reins("send", "job", "More.")
    reins("send", "job", "Again.")
    assert len({request.system for request in reins.model.requests}) == 1
    told = re.findall(r"The date is now (\S+)", "".join(reins.model.requests[-1].texts))
    assert len(told) == 1 and told[0] in map(str, [before, today(14)])


def test_a_subagent_is_told_whose_changes_it_finds(reins):
    reins.agent["tools"] = ["write", "task"]
    reins.run(write("a", "1"), call("task", prompt="Help."), "Helped.", "Done.")
    assert "the agent that started you" in "".join(reins.model.requests[2].texts)


def efforts(reins):
    return [request.body.get("reasoning_effort") for request in reins.model.requests]


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_the_effort_stays_with_a_job_until_a_fork_changes_it(reins):
    reins.files({"a": ""})
    reins.agent["tools"] = ["read", "task"]
    reins.run(call("task", prompt="Help."), "Helped.", "Done.", flags=["--effort", "high"])
    reins.model.script = lambda _: "Done."
    reins("send", "job", "More.")
    reins("fork", "job", "--turn", "1", "Same.")
    reins("fork", "job", "--turn", "1", "Less.", "--effort", "low")
    reins.run()
    reins.run(flags=["--effort", "low"], code=2)
    assert "effort" in reins.done.err
    reins.out = reins.folder / "batch"
    reins(*save(reins, lines_for("one")), "--effort", "medium")
    reins(*save(reins, lines_for("one")), "--effort", "low", code=2)
    assert efforts(reins) == [*["high"] * 5, "low", "medium"]


def test_an_unknown_effort_is_refused(reins, server):
    reins.run(flags=["--effort", "huge"], code=2)
    assert "xhigh or max" in reins.done.err
    server.user("ann").submit(effort="huge", status=400)
