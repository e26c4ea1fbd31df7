"""Several hosts behind one VM's entry."""

import json

import pytest

from tests.support.harness import processes_with, wait_for
from tests.support.model import bash, by_turn, call, closed_port

HOLD = "touch ~/begun.$$; until [ -e ~/go ]; do sleep 0.02; done"


@pytest.fixture
def hosts(reins, sshd, another_sshd):
    servers = [sshd, another_sshd()]
    reins.config["vms"]["host"].update(hosts=[one.address() for one in servers], root="root")
    for server in servers:
        # A relative root starts where the login does.
        server.configure(f"ForceCommand cd {server.folder} && eval $SSH_ORIGINAL_COMMAND")
    return servers


def start_batch(reins, count, at_once):
    lines = [{"id": f"j{n}", "task": "Work.", "project": "project"} for n in range(count)]
    (reins.folder / "jobs.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return reins.start("batch", "jobs.jsonl", "--out", reins.out, "-j", at_once)


def begun(server):
    return len(list(server.folder.glob("begun.*")))


def test_jobs_spread_over_the_hosts_and_wait_for_a_slot(reins, hosts):
    reins.config["vms"]["host"]["slots"] = 2
    reins.model.script = by_turn(bash(f"set -- ~/root/reins-*; echo $#; {HOLD}"))
    batch = start_batch(reins, 7, at_once=7)
    wait_for(lambda: len(reins.model.requests) == 7 and list(map(begun, hosts)) == [2, 2])
    (hosts[1].folder / "go").touch()
    wait_for(lambda: begun(hosts[1]) == 5)
    assert begun(hosts[0]) == 2
    (hosts[0].folder / "go").touch()
    batch.finish(0)
    assert max(int(one.results[0]) for one in reins.model.requests if one.results) == 2


def test_a_check_needs_no_slot_beside_its_jobs(reins, sshd):
    reins.config["vms"]["host"]["slots"] = 1
    reins.agent["check"] = "test -e made"
    reins.model.script = by_turn(bash("touch made"))
    assert "3 of 3 done" in start_batch(reins, 3, at_once=3).finish(0).out


@pytest.fixture
def two_pools(reins, hosts):
    """The tools "p0" and "p1", each on a host with one slot."""
    entry = reins.config["vms"]["host"]
    reins.config["vms"] = {
        f"p{n}": {**entry, "hosts": [host.address()], "slots": 1} for n, host in enumerate(hosts)
    }
    reins.config["tools"] = {name: {"kind": "bash", "vm": name} for name in ["p0", "p1"]}
    reins.agent.update(vm="p0", tools=["p0", "p1"])
    return hosts


@pytest.mark.parametrize("is_shared", [False, True])
def test_jobs_that_wait_for_each_others_slots_both_end(reins, two_pools, is_shared):
    if is_shared:
        reins.use_postgres()

    def script(request):
        own, other = request.texts[0].split()
        steps = [call(own, command=HOLD), call(other, command="set -- ~/root/reins-*; echo $#")]
        return by_turn(*steps)(request)

    reins.model.script = script
    jobs = [
        reins.start("run", task, "-C", reins.project, "--id", task[:2])
        for task in ["p0 p1", "p1 p0"]
    ]
    wait_for(lambda: list(map(begun, two_pools)) == [1, 1])
    for server in two_pools:
        (server.folder / "go").touch()
    for job in jobs:
        job.finish(0)
    # One borrowed a slot, and the other waited for its own.
    assert sorted(one.results[1] for one in reins.model.requests if one.turn == 2) == ["1\n", "2\n"]


def test_a_dead_host_is_skipped(reins, hosts):
    hosts[0].refusing = True
    reins.model.script = by_turn(bash("touch ~/begun.$$"))
    start_batch(reins, 3, at_once=1).finish(0)
    assert list(map(begun, hosts)) == [0, 3]


def test_a_dead_host_is_used_again_once_it_is_back(reins, hosts):
    reins.config["vms"]["host"].update(slots=1, silence_s=3)
    hosts[0].refusing = True
    reins.model.script = by_turn(bash(HOLD))
    batch = start_batch(reins, 2, at_once=2)
    wait_for(lambda: hosts[0].refused and begun(hosts[1]))
    hosts[0].refusing = False
    wait_for(lambda: begun(hosts[0]))
    for server in hosts:
        (server.folder / "go").touch()
    batch.finish(0)


@pytest.mark.smoke
def test_with_every_host_dead_the_cause_is_told(reins, sshd):
    with closed_port() as first, closed_port() as second:
        addresses = [sshd.address(holder.getsockname()[1]) for holder in (first, second)]
        reins.config["vms"]["host"].update(hosts=addresses, slots=1, retry_s=0)
        reins.run(bash("true"), code=5)
    assert "Connection refused" in reins.result["reason"]


def test_a_deadlock_between_a_slot_and_a_kept_vm_is_broken(reins, two_pools):
    reins.config["vms"]["p0"]["keep"] = True

    def script(request):
        own, other = request.texts[0].split()
        return by_turn(call(own, command=HOLD), call(other, command="echo ran"))(request)

    reins.model.script = script
    jobs = [
        reins.start("run", task, "-C", reins.project, "--id", task[:2])
        for task in ["p0 p1", "p1 p0"]
    ]
    wait_for(lambda: list(map(begun, two_pools)) == [1, 1])
    for server in two_pools:
        (server.folder / "go").touch()
    for job in jobs:
        job.finish(0)
    results = [one.results[1] for one in reins.model.requests if one.turn == 2]
    assert len(results) == 2 and all("ran\n" in text for text in results)
    reins("vm", "rm", reins.vms()[0]["name"])
    wait_for(lambda: not processes_with(str(reins.folder)))
