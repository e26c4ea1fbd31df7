"""One trace across kills, stops, approvals and servers."""

import os
import random
import signal
import threading
import time

import pytest

from tests.e2e.test_subagents import scripts, task
from tests.support.cluster import Servers
from tests.support.harness import once, wait_for
from tests.support.live import gate
from tests.support.model import SILENCE, Stream, bash, by_turn, write
from tests.traces.receiver import await_sent


def stop_sending(reins):
    """A kill then finds every span unsent, and none on its way."""
    reins.env["OTEL_BSP_SCHEDULE_DELAY"] = "600000"


def start_held(reins):
    reins.model.script = by_turn(bash("true"), bash(gate("go")))
    running = reins.start_job()
    wait_for(lambda: reins.box_has("go.waits"))
    return running


def test_a_kill_during_a_command(reins, receiver):
    stop_sending(reins)
    start_held(reins).kill()
    killed = time.time()
    reins.touch_in_box("go")
    reins("resume", "job")
    trace = receiver.trace()
    assert trace.agrees_with(reins.result) and len(trace.named("chat")) == 3
    assert trace.named("invoke_agent") == [trace.root] and trace.root["reins.job.takeovers"] == 1
    for span in (trace.root, trace.named("execute_tool")[1]):
        assert span.start < killed < span.end and "reins.incomplete" not in span.attributes


def test_a_kill_during_the_first_command_keeps_its_vms_start(reins, receiver):
    stop_sending(reins)
    reins.model.script = by_turn(bash(gate("go")))
    running = reins.start_job()
    wait_for(lambda: reins.box_has("go.waits"))
    wait_for(lambda: reins.query("SELECT id FROM spans WHERE data LIKE '%start_vm%'"))
    running.kill()
    reins.touch_in_box("go")
    reins("resume", "job")
    outline = ["chat m", ("execute_tool bash", ["start_vm local"]), "chat m"]
    assert receiver.trace().outline() == outline


def test_a_kill_during_a_subagents_request(reins, receiver):
    stop_sending(reins)
    reins.agent["tools"] = ["task"]
    scripts(reins, main=[task("one")], one=[Stream([SILENCE])])
    running = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    running.kill()
    scripts(reins, main=[task("one")], one=["Done."])
    reins("resume", "job")
    trace = receiver.trace()
    subagent = ("invoke_agent default", ["chat m", "chat m"])
    assert trace.outline() == ["chat m", ("execute_tool task", [subagent]), "chat m"]
    cut = trace.named("chat")[1]
    assert cut.error == "interrupted" and cut["reins.usage_is_estimated"]
    assert trace.agrees_with(reins.result)


def test_a_stop_and_a_subagents_approval_leave_no_orphan(reins, receiver):
    reins.agent.update(tools=["bash", "write", "task"], policy=[{"tool": "write", "then": "ask"}])
    scripts(reins, main=[bash(gate("go")), task("one")], one=[write("a", "")])
    running = reins.start_job()
    wait_for(lambda: reins.box_has("go.waits"))
    running.signal(signal.SIGTERM).finish(5)
    assert receiver.trace().root["reins.job.status"] == "parked"
    reins.touch_in_box("go")
    reins.run(code=5)
    assert receiver.trace().named("execute_tool task")[0]["reins.incomplete"]
    reins("approve", "job")
    reins.run()
    assert receiver.trace().agrees_with(reins.result)


@pytest.mark.parametrize("fate", ["removed", "finished with traces off"])
def test_a_killed_job_still_gets_its_root(reins, receiver, fate):
    stop_sending(reins)
    start_held(reins).kill()
    reins.touch_in_box("go")
    reins.env["OTEL_SDK_DISABLED"] = "true"
    reins("rm" if fate == "removed" else "resume", "job")
    del reins.env["OTEL_SDK_DISABLED"]
    reins.run("Done.", id="next")
    killed, _ = receiver.traces()
    assert killed.root["reins.incomplete"] and len(killed.named("chat")) == 2


def test_traces_that_are_turned_on_later_begin_with_a_root(reins, receiver):
    reins.env["OTEL_TRACES_EXPORTER"] = "none"
    reins.run("First.")
    del reins.env["OTEL_TRACES_EXPORTER"]
    reins("send", "job", "More.")
    assert receiver.trace().outline() == ["chat m"]


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_job_moves_to_another_server(reins, receiver, postgres, ending):
    over = threading.Event()
    servers = Servers(reins, postgres, count=2)
    reins.database = postgres
    stop_sending(servers[0].reins)
    for number in range(2):
        servers[number].reins.env["OTEL_RESOURCE_ATTRIBUTES"] = f"host.name=host{number}"
    reins.model.script = by_turn(write("a", ""), once(over.is_set, "Done."))
    ann = servers.user("ann")
    ann.submit()
    wait_for(lambda: len(reins.model.requests) == 2)
    there = servers[1].start().acting(ann)
    getattr(servers[0], ending)()
    over.set()
    job = there.wait()
    await_sent(reins)
    servers.close()
    reins.database = None
    trace = receiver.trace()
    assert trace.agrees_with(job) and all(span["user.id"] == "ann" for span in trace.spans)
    hosts = [span.resource["host.name"] for span in trace.named("chat")]
    assert (hosts[0], hosts[-1]) == ("host0", "host1")


def test_kills_at_any_moment(reins, receiver):
    """The seed chooses after how many requests and exports each process is killed."""
    seed = int(os.environ.get("REINS_SEED", random.randrange(10**6)))
    print(f"REINS_SEED={seed}")
    chance = random.Random(seed)
    reins.agent["tools"] = ["bash", "write", "task"]
    steps = [write("a", ""), bash("true"), write("b", ""), bash("echo")]
    scripts(reins, main=[*steps, [task("one"), task("two")], *steps], one=steps, two=steps)

    def progress():
        return len(reins.model.requests) + len(receiver.exports)

    for _ in range(12):
        goal, running = progress() + chance.randint(1, 4), reins.start_job()
        while progress() < goal and running.process.poll() is None:
            os.sched_yield()
        running.kill()
    reins.run()
    assert receiver.trace(may_repeat=True).agrees_with(reins.result)
