"""Several servers on one PostgreSQL."""

import itertools
import json
import threading

import pytest

from tests.support import drivers
from tests.support.cluster import DatabaseRelay, Servers
from tests.support.harness import once, wait_for
from tests.support.model import Reply, Status, bash, by_turn, write
from tests.support.server import read_events

HELD = "echo ran >> ~/runs; touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; cat ~/runs"


@pytest.fixture
def servers(reins, postgres):
    several = Servers(reins, postgres)
    yield several
    several.close()


@pytest.fixture
def vm(request, reins, servers):
    setup = drivers.SETUPS[request.param](reins)
    reins.config["vms"] = {"vm": setup.entry}
    setup.entry["orphan_s"] = 300
    yield setup
    servers.close()
    setup.close()


def types_of(user, id="job"):
    with user.open("GET", f"/v1/jobs/{id}/events?follow=false") as stream:
        return [event["data"]["type"] for event in read_events(stream)]


def begin_held_command(reins, servers, has_begun):
    """Starts the command on the first server, then starts the second. Returns ann on the second."""
    reins.model.script = by_turn(write("a", "kept\n"), bash(HELD), bash("cat a"))
    ann = servers.user("ann")
    ann.submit()
    wait_for(has_begun)
    return servers[1].start().acting(ann)


def await_new_owner(servers):
    wait_for(lambda: servers.database.sql("SELECT 1 FROM jobs WHERE epoch > 1"), every=0.1)


def test_a_reply_streams_through_a_server_that_does_not_run_the_job(reins, servers):
    seen, text = threading.Event(), "Stréamed. " * 500
    reins.agent["limits"] = {"turns": 10_000}
    reins.entry["context"] = 10**8

    def script(request):
        return "Done." if seen.wait(0.1) else Reply(text, [write("a", str(request.turn))])

    reins.model.script = script
    ann = servers.user("ann")
    ann.submit()
    wait_for(lambda: reins.model.requests)
    there, replies = servers[1].acting(ann), {}
    for event in read_events(there.open("GET", "/v1/jobs/job/events?live=true")):
        data = event["data"]
        if event.get("event") == "text":
            so_far = replies.get(data["after"], b"")
            if data["offset"] == len(so_far):
                replies[data["after"]] = so_far + data["text"].encode()
        if text.encode() in replies.values():
            seen.set()
    assert seen.is_set() and there.wait()["answer"] == "Done."
    assert all(map(servers[0].sent, reins.model.requests))


def test_any_server_takes_an_approval_a_message_and_a_cancel(reins, servers):
    reins.agent["policy"] = [{"tool": "write", "then": "ask"}]
    over = threading.Event()
    reins.model.script = [write("a", ""), "First.", once(over.is_set, "Too late.")]
    ann = servers.user("ann")
    first, second, third = [member.acting(ann) for member in servers.start()]
    first.submit()
    assert second.wait(status="parked")["approval"]
    third.post("/v1/jobs/job/approve")
    assert first.wait()["changed"] == ["a"]
    second.post("/v1/jobs/job/messages", {"text": "More."})
    wait_for(lambda: len(reins.model.requests) == 3)
    other = next(member for member in servers if not member.sent(reins.model.requests[-1]))
    other.acting(ann).post("/v1/jobs/job/cancel")
    third.wait(status="cancelled")
    over.set()


def test_a_terminal_opens_through_a_server_that_does_not_run_the_job(reins, servers):
    over = threading.Event()
    reins.model.script = [bash("echo here > a"), once(over.is_set, "Done.")]
    ann = servers.user("ann")
    ann.submit()
    wait_for(lambda: len(reins.model.requests) == 2)
    other = servers[1].start()
    reins.env.update(REINS_SERVER=other.url, REINS_TOKEN=ann.token)
    assert reins("ssh", "job", "--", "cat a; exit 3", code=3).out == "here\n"
    # Both directions carry more than the tunnel's window.
    lines = "".join(f"{n}\n" for n in range(200_000))
    assert reins("ssh", "job", "--", "tee b", input=lines.encode()).out == lines
    assert "nowhere" in reins("ssh", "job", "--vm", "nowhere", "--", "true", code=None).err
    over.set()
    assert ann.wait()["changed"] == ["a", "b"]


@pytest.mark.parametrize(
    "vm, ending", [("ssh", "kill"), ("ssh", "stop"), ("command", "kill")], indirect=["vm"]
)
def test_another_server_attaches_to_the_running_command(reins, servers, vm, ending):
    there = begin_held_command(reins, servers, lambda: vm.has("begun"))
    getattr(servers[0], ending)()
    await_new_owner(servers)
    vm.touch("go")
    there.wait()
    assert reins.model.requests[-1].results[1:] == ["ran\n", "kept\n"]
    assert servers[1].sent(reins.model.requests[-1]) and len(reins.model.requests) == 4


@pytest.mark.parametrize("vm", ["command"], indirect=True)
def test_a_frozen_server_that_comes_back_does_no_harm(reins, servers, vm):
    there = begin_held_command(reins, servers, lambda: vm.has("begun"))
    servers[0].freeze()
    await_new_owner(servers)
    servers[0].thaw()
    back = servers[0].acting(there)
    wait_for(lambda: back.ask("GET", "/v1/me").status == 200)
    vm.touch("go")
    there.wait()
    assert reins.model.requests[-1].results[1:] == ["ran\n", "kept\n"]
    assert types_of(there).count("end") == 1 and len(reins.model.requests) == 4
    servers[1].stop()
    assert back.run(bash("echo well"), id="next") == ["well\n"]


@pytest.mark.long
@pytest.mark.parametrize("vm", ["ssh"], indirect=True)
def test_a_server_that_wakes_after_the_jobs_end_changes_nothing(reins, servers, vm):
    there = begin_held_command(reins, servers, lambda: vm.has("begun"))
    servers[0].freeze()
    vm.touch("go")
    there.wait()
    events = types_of(there)
    servers[1].stop()
    servers[0].thaw()
    back = servers[0].acting(there)
    wait_for(lambda: back.ask("GET", "/v1/me").status == 200)
    assert back.run(bash("cat ~/runs"), id="next") == ["ran\n"]
    assert types_of(back) == events and reins.vms() == []
    wait_for(lambda: not vm.folders())


def test_a_box_on_a_dead_server_is_recreated_and_swept_at_home(reins, servers):
    home, other = servers[0].reins, servers[1].reins
    there = begin_held_command(reins, servers, lambda: home.box_has("begun"))
    servers[0].kill()
    there.wait()
    lost, after = reins.model.requests[-1].results[1:]
    assert "another server's machine" in lost and after == "kept\n"
    other("gc")
    assert len(home.boxes()) == 1 and other.boxes() == []
    home("gc")
    assert home.boxes() == []


def test_each_machine_keeps_its_own_kept_box(reins, servers):
    reins.config["vms"] = {"vm": {"driver": "local", "keep": True}}
    ann, count = servers.user("ann"), bash("echo x >> ~/count; wc -l < ~/count")
    assert ann.run(count, id="one") == ["1\n"]
    servers[0].stop()
    (kept,) = reins.vms()
    assert servers[1].acting(ann).run(count, id="two") == ["1\n"]
    servers[1].stop()
    assert "another server's machine" in servers[1].reins("vm", "rm", kept["name"], code=2).err
    servers[1].reins("gc")
    assert servers[0].start().acting(ann).run(count, id="three") == ["2\n"]
    for member in servers[:2]:
        member.reins("vm", "rm", member.reins.boxes()[0].name)


@pytest.mark.parametrize("vm", ["ssh"], indirect=True)
def test_jobs_survive_a_database_outage(reins, servers, postgres, vm):
    relay = DatabaseRelay(postgres)
    reins.config["store"] = relay.url()
    servers.settings["wake_s"] = 3600
    there = begin_held_command(reins, servers, lambda: vm.has("begun"))
    relay.cut()
    vm.touch("go")
    for member in servers[:2]:
        assert member.acting(there).get("/v1/jobs/job", 503)["error"]["code"] == "unavailable"
    relay.restore()
    wait_for(lambda: there.ask("GET", "/v1/jobs/job").json.get("status") == "done", 120, 0.1)
    assert reins.model.requests[-1].results[1:] == ["ran\n", "kept\n"]
    relay.close()


@pytest.mark.parametrize("user_slots, batch_slots", [(5, 9), (9, 5)])
def test_a_batch_spreads_and_keeps_to_its_slots(reins, servers, user_slots, batch_slots):
    servers.settings.update(slots=2, each_user={"slots": user_slots})
    go = threading.Event()
    reins.model.script = once(go.is_set, "Done.")
    ann = servers.user("ann")
    servers.start()
    lines = [{"id": n, "task": "Do it.", "project": "app"} for n in range(9)]
    (reins.folder / "jobs").write_text("".join(json.dumps(line) + "\n" for line in lines))
    reins.env["REINS_TOKEN"] = ann.token
    batch = reins.start(
        "batch", "jobs", "--out", "out", "-j", batch_slots, "--server", servers[0].url
    )
    wait_for(lambda: len(reins.model.requests) >= 5 and len(ann.get("/v1/jobs")["jobs"]) == 9)
    assert len(ann.get("/v1/jobs?status=running")["jobs"]) == 5
    assert {servers.asker(request) for request in reins.model.requests} == {*servers}
    go.set()
    assert "9 of 9 done" in batch.finish(0).out and len(reins.model.requests) == 9


@pytest.mark.parametrize("vm", ["ssh"], indirect=True)
def test_a_hosts_slot_is_given_once_among_servers(reins, servers, vm):
    vm.entry["slots"], servers.settings["slots"] = 1, 1
    together = threading.Barrier(3)
    alone = bash("mkdir ~/taken && sleep 0.2 && rmdir ~/taken && echo alone")
    reins.model.script = lambda r: "Done." if r.turn else (together.wait(120), alone)[1]
    ann = servers.user("ann")
    servers.start()
    for id in "abc":
        ann.submit(id)
    for id in "abc":
        ann.wait(id)
    assert [request.results for request in reins.model.requests[3:]] == [["alone\n"]] * 3


def test_what_is_spent_on_one_server_counts_on_another(reins, servers):
    servers.settings["users"] = {"ann": {"usd": 1}}
    reins.entry.update(price={"input": 4000, "output": 0}, max_output=1)
    reins.model.script = lambda request: Reply(calls=[write("a", str(request.turn))])
    ann = servers.user("ann")
    ann.submit()
    ann.wait(status="limit")
    servers[1].acting(ann).submit("more", status=429)


def test_a_rate_limit_that_one_server_meets_pauses_the_others(reins, servers):
    reins.entry["retry_s"] = 0
    refusal = Status(429, headers={"Retry-After": 2})
    reins.model.script = lambda request: refusal if servers[0].sent(request) else "Done."
    ann, ids = servers.user("ann"), itertools.count()
    users = [member.acting(ann) for member in servers.start(2)]

    def one_was_held_back():
        for user in users:
            user.submit(f"j{next(ids)}")
        parked = ann.get("/v1/jobs?status=parked&limit=1000")["jobs"]
        return any("told another server to wait" in job["reason"] for job in parked)

    wait_for(one_was_held_back, 120, every=0.2)


def test_a_batchs_spending_on_one_server_counts_on_another(reins, servers):
    reins.entry["price"] = {"input": 400, "output": 0}
    reins.model.script = lambda _: Reply("Done.", usage=(1000, 0, 1))
    ann = servers.user("ann")
    lines = [{"id": str(n), "task": "Do it.", "project": "app"} for n in range(5)]
    ann.ask("PUT", "/v1/batches/b", {"lines": lines[:3], "usd": 1, "slots": 1}, 200)
    ann.wait("b-2")
    there = servers[1].start().acting(ann)
    servers[0].stop()
    there.ask("PUT", "/v1/batches/b", {"lines": lines, "usd": 1}, 200)
    there.wait("b-4", status="limit")
    assert len(reins.model.requests) == 3


@pytest.mark.long
def test_an_evaluation_survives_a_server_that_dies_while_it_grades(reins, servers, evaluation):
    reins.model.script = by_turn(write("answer", "forty-two\n"), "Done.")
    blocks = "touch ~/grading; until [ -e ~/go ]; do sleep 0.05; done; cmp answer expected"
    evaluation.tasks({"grade": {"files": "./hidden", "run": blocks}})
    reins.env.update(REINS_TOKEN=servers.user("ann").token, REINS_SERVER=servers[0].url)
    first = evaluation.start()
    wait_for(lambda: list(reins.folder.glob("**/home/grading")))
    (old,) = reins.folder.glob("**/home/grading")
    first.kill()
    servers[0].kill()
    reins.env["REINS_SERVER"] = servers[1].start().url
    second = evaluation.start()
    (new,) = wait_for(lambda: set(reins.folder.glob("**/home/grading")) - {old})
    new.with_name("go").touch()
    second.finish(0)
    assert evaluation.rewards == [1] and len(reins.model.requests) == 2
