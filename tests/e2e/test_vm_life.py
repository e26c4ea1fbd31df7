"""VM suspension and loss, the setup cache, kept VMs, several VMs, and cleanup."""

import shutil
import signal
import threading
from pathlib import Path

import pytest

from tests.support.drivers import kill_box
from tests.support.harness import once, processes_with, wait_for
from tests.support.model import SILENCE, Status, Stream, bash, by_turn, call, edit, read, write
from tests.support.sshd import Sshd


@pytest.fixture
def box(reins):
    reins.config["vms"] = {"box": {"driver": "local"}}
    return reins.config["vms"]["box"]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


def test_sleep_stops_every_process_and_waking_continues_only_those_it_stopped(reins, box):
    box["idle_s"] = 0.1
    mark = reins.folder.name
    start = f"""setsid bash -c '(exec -a {mark}-deep sleep 999); :' &
        (exec -a {mark}-paused sleep 999) & until grep -qa paused /proc/$!/cmdline; do :; done
        kill -STOP $!; until pgrep -f '^{mark}-deep' >/dev/null; do :; done"""
    seen = []

    def look():
        return [state_of(processes_with(f"{mark}-{name} 999")[0]) for name in ["deep", "paused"]]

    def asleep():
        return reins.vm_states() == ["asleep"] and look() == ["T", "T"]

    def awake(_):
        wait_for(lambda: reins.vm_states() == ["running"])
        seen.extend(look())
        return "Done."

    reins.run(bash(start), once(asleep, bash("sleep 999", background=True)), awake)
    assert seen[0] != "T" and seen[1] == "T"


def test_a_background_command_keeps_the_vm_awake(reins, box):
    box.update(idle_s=0.05, destroy_s=0.1)
    results = reins.run(
        bash("sleep 1; touch ~/finished; echo late > late", background=True),
        once(lambda: not reins.boxes(), bash("cat late")),
    )
    assert results[1].startswith("late\n[This ran on a new machine, which has all the files")


@pytest.mark.smoke
def test_the_vm_of_a_job_that_parks_sleeps_and_is_swept_after_its_time(reins, box):
    reins.entry["retry_s"] = 0
    reins.run(bash("touch a ~/b"), Status(503), code=5)
    assert reins.vm_states() == ["asleep"]
    assert reins("gc", "--json").json["vms"] == 0
    reins.query("UPDATE vms SET since = since - 3700")
    assert reins("gc", "--json").json["vms"] == 1 and not reins.boxes() and not reins.vms()
    assert reins.run(bash("ls a ~"))[-1] == "a\n\n/home/agent:\nb\n"


def test_a_command_on_a_swept_vm_is_not_run_again(reins, box):
    reins.model.script = [bash("touch ~/begun; sleep 999")]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    job.kill()
    reins("gc")
    reins.query("UPDATE vms SET since = since - 3700")
    assert reins("gc", "--json").json["vms"] == 1
    assert "It is unknown whether the command ran" in reins.run()[0]


def test_a_host_that_dies_is_left_for_another(reins):
    hosts = [Sshd(reins.folder / name) for name in "ab"]
    hosts[1].authorized.write_text(hosts[0].authorized.read_text())
    vm = hosts[0].vm(retry_s=0.3, orphan_s=5)
    vm["hosts"].append(hosts[1].address())
    with hosts[0].known_hosts.open("a") as file:
        file.write(hosts[1].known_hosts.read_text())
    reins.config["vms"] = {"pool": vm}
    reins.files({"a": "old\n"})

    def stop_the_host(_):
        (used,) = [host for host in hosts if host.connections]
        used.refusing = True
        used.cut()
        return bash("true")

    results = reins.run(edit("a", "old", "new"), bash("exit 255"), stop_the_host, bash("cat a"))
    assert results[1] == "[exit status 255]" and results[3].startswith("new\n")
    assert "new machine" in results[2] + results[3]
    assert reins.vm_states() == ["unowned"]
    for host in hosts:
        host.refusing = False
    assert reins("gc", "--json").json["vms"] == 1 and not hosts[0].workspaces()
    for host in hosts:
        host.close()


def test_without_a_vm_the_job_parks_and_the_model_is_not_asked(reins, sshd):
    reins.config["vms"]["host"].update(retry_s=0.3, orphan_s=2)
    reins.files({"a": "old\n"})

    def stop_the_host(_):
        sshd.refusing = True
        sshd.cut()
        wait_for(lambda: not sshd.workspaces())
        return bash("cat a")

    reins.run(edit("a", "old", "new"), bash("true"), stop_the_host, code=5)
    assert len(reins.model.requests) == 3
    sshd.refusing = False
    results = reins.run(bash("cat a"))
    assert results[-1].startswith("new\n") and "new machine" in results[-2] + results[-1]


SETUP = "echo $RANDOM$RANDOM | tee built > ~/built; sed -i s/^one/setup/ tracked; rm gone"


def test_setup_is_cached_by_tree_and_script(reins, box):
    # A saved state would keep its setup from `reins gc`.
    box.update(setup=SETUP, state_s=0)
    reins.files({"tracked": "one\n2\n3\n4\nfive\n", "gone": ""})

    def job(name, command="true"):
        output = reins.run(bash(f"cat ~/built; cmp built ~/built; {command}"), id=name)[0]
        return output.splitlines()

    (first,) = job("first", "echo spoilt > ~/built")
    again = job("second", "sed -i s/five/5/ tracked; cat tracked; git status -s")
    assert again == [first, "setup", "2", "3", "4", "5", " D gone", " M tracked", "?? built"]
    assert reins.final_files() == {"tracked": b"one\n2\n3\n4\n5\n", "gone": b""}
    assert reins.vms() == []
    reins.files({"new": ""})
    (other_tree,) = job("third")
    box["setup"] += " "
    (other_script,) = job("fourth")
    reins("gc")
    assert len({first, other_tree, other_script, *job("fifth")}) == 4


@pytest.mark.parametrize("more", [{"cache_setup": False}, {"setup": f"sleep 999 & {SETUP}"}])
def test_setup_is_not_cached_if_it_leaves_a_process_or_is_told_so(reins, box, more):
    box.update({"setup": SETUP, **more})
    reins.files({"tracked": "", "gone": ""})
    assert reins.run(bash("cat built")) != reins.run(bash("cat built"), id="two")


def test_a_lost_copy_is_recreated(reins, box):
    box["setup"] = "echo $RANDOM$RANDOM > built"
    first = reins.run(bash("cat built"))
    shutil.rmtree(reins.state / "snapshots")
    second = reins.run(bash("cat built"), id="two")
    assert first != second == reins.run(bash("cat built"), id="three")


def test_jobs_take_turns_on_a_kept_vm(reins, box):
    box["keep"] = True
    reins.model.script = by_turn(
        bash("mkdir ~/mine && echo x >> ~/jobs && rmdir ~/mine; cat ~/jobs")
    )
    lines = [f'{{"id": {n}, "task": "t", "project": "project"}}\n' for n in range(4)]
    (reins.folder / "jobs").write_text("".join(lines))
    reins("batch", "jobs", "--out", "out", "-j", "4")
    seen = sorted(request.last[0] for request in reins.model.requests if request.turn == 1)
    assert seen == ["x\n" * n for n in range(1, 5)] and len(reins.vms()) == 1


def test_a_kept_vm_is_not_taken_from_a_parked_job(reins, box):
    box["keep"] = True
    reins.model.script = [bash("touch ~/begun; sleep 999")]
    job = reins.start_job(id="first")
    wait_for(lambda: reins.box_has("begun"))
    job.signal(signal.SIGTERM).finish(5)
    reins.run(bash("ls ~"), code=5)
    assert 'held by the parked job "first"' in reins.result["reason"]
    reins("vm", "rm", reins.vms()[0]["name"], code=2)
    reins("cancel", "first")
    assert reins.run() == ["begun\n"]


@pytest.fixture
def two_kept(reins):
    """The tools "a" and "b", each on a kept VM. A job's task gives the order of its calls."""
    reins.config["vms"] = {name: {"driver": "local", "keep": True} for name in "ab"}
    reins.config["tools"] = {name: {"kind": "bash", "vm": name} for name in "ab"}
    reins.agent.update(vm="a", tools=["a", "b"])
    both_hold_one = threading.Event()

    def script(request):
        first, second = request.texts[0].split()
        if request.turn == 1:
            both_hold_one.wait(60)
        return by_turn(
            call(first, command=f"echo {first} >~/owner; echo one >{first}.txt"),
            call(second, command=f"echo two >>{first}.txt; cat ~/owner || echo temporary"),
        )(request)

    reins.model.script = script
    yield both_hold_one
    both_hold_one.set()


def start_in_opposite_orders(reins):
    jobs = [
        reins.start("run", task, "-C", reins.project, "--id", task[0]) for task in ["a b", "b a"]
    ]
    wait_for(lambda: sum(request.turn == 1 for request in reins.model.requests) == 2)
    return jobs


def assert_one_job_used_a_temporary_vm(reins):
    last = [request for request in reins.model.requests if request.turn == 2]
    [kept, temporary] = sorted(last, key=lambda request: "temporary" in request.results[1])
    assert kept.results[1] in ["a\n", "b\n"] and len(kept.texts) == 1
    assert temporary.results[1].endswith("temporary\n")
    assert "waiting for it could deadlock" in temporary.texts[-1]
    warned = [job for job in "ab" if "temporary VM" in reins("show", job, "--json").out]
    assert len(warned) == 1
    for job in "ab":
        assert "+one\n+two\n" in reins("diff", job).out
    assert [(vm["kept"], vm["state"]) for vm in reins.vms()] == [(True, "asleep")] * 2


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.long
def test_jobs_that_take_two_kept_vms_in_opposite_orders_both_end(reins, two_kept, is_shared):
    if is_shared:
        reins.use_postgres()
    jobs = start_in_opposite_orders(reins)
    two_kept.set()
    for job in jobs:
        job.finish(0)
    assert_one_job_used_a_temporary_vm(reins)


def test_parked_jobs_that_need_each_others_kept_vm_can_be_resumed(reins, two_kept):
    for job in start_in_opposite_orders(reins):
        job.signal(signal.SIGTERM).finish(5)
    two_kept.set()
    reins("resume", "a")
    reins("resume", "b")
    assert_one_job_used_a_temporary_vm(reins)


def test_a_kept_vm_that_is_killed_comes_back_with_its_home(reins, box):
    box["keep"] = True

    def kill(_):
        kill_box(reins.boxes()[0])
        return bash("true")

    results = reins.run(bash("touch ~/note a"), kill, bash("ls a ~/note"))
    assert results[2].startswith("/home/agent/note\na\n")
    assert "workspace was recreated" in results[1] + results[2]


def test_tools_on_two_vms_share_one_workspace(reins, sshd):
    reins.config["vms"]["box"] = {"driver": "local", "env": {"WHERE": "box"}}
    reins.config["vms"]["host"]["env"] = {"WHERE": "host"}
    reins.config["tools"] = {name: {"kind": "bash", "vm": name} for name in ["box", "host"]}
    reins.agent["tools"] = ["box", "host", "read", "write"]
    results = reins.run(
        write("gone", ""),
        call("box", command="echo $WHERE >> log; touch ~/private"),
        call("host", command="echo $WHERE >> log; rm gone; ls ~/private 2>&-"),
        call("box", command="echo $WHERE >> log; ls"),
        read("log"),
    )
    assert results[2:4] == ["[exit status 2]", "log\n"]
    assert reins.final_files() == {"log": b"box\nhost\nbox\n"}
    assert reins("ssh", "job", "--vm", "host", "--", "echo $WHERE").out == "host\n"
    assert "unknown VM" in reins("ssh", "job", "--vm", "hots", code=1).err


def test_a_start_sweeps_the_vm_of_a_job_that_is_gone(reins, box):
    reins.model.script = [bash("touch ~/begun"), Stream([SILENCE])]
    job = reins.start_job(id="first")
    wait_for(lambda: len(reins.model.requests) == 2)
    assert [(vm["job"], vm["vm"], vm["driver"]) for vm in reins.vms()] == [
        ("first", "box", "local")
    ]
    assert "running  first" in reins("vm", "ls").out
    job.kill()
    reins.query("DELETE FROM jobs")
    assert reins.vm_states() == ["unowned"]
    reins.run("Done.")
    assert not reins.boxes() and reins("vm", "ls").out == "There are no VMs.\n"
