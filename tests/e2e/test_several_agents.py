"""Where subagents, then, --after and --tries meet the policy, secrets, budgets and retries."""

import json
import os
import signal
import threading

import pytest

from tests.e2e.test_subagents import HELD, scripts, task
from tests.support.harness import wait_for
from tests.support.model import Status, bash, by_turn, read, write


@pytest.fixture(autouse=True)
def with_tasks(reins):
    reins.agent["tools"] = ["bash", "read", "write", "task"]


@pytest.mark.smoke
def test_subagents_run_side_by_side_under_a_policy(reins):
    reins.config["policy"] = [{"tool": "bash", "then": "deny"}]
    second_has_asked = threading.Event()
    scripts(
        reins,
        main=[[task("one"), task("two")]],
        one=[lambda _: "Together." if second_has_asked.wait(30) else "Alone."],
        two=[lambda _: second_has_asked.set() or "Two."],
    )
    assert reins.run()[0].startswith("Together.")


def test_a_protected_path_costs_a_subagent_neither_its_other_files_nor_its_answer(reins):
    reins.agent["protect"] = ["locked"]
    reins.config["agents"]["helper"] = {}
    reins.config["tools"] = {"task": {"agents": ["helper"]}}
    scripts(reins, main=[task("one")], one=[[write("locked", ""), write("a", "")], "My answer."])
    (told,) = reins.run()
    assert reins.result["changed"] == ["a"]
    assert told.startswith("My answer.") and "these changes are undone: locked]" in told


def test_a_follow_up_that_fails_does_not_repeat_the_earlier_answer(reins):
    scripts(reins, main=[task("one"), task("Go on.", id=1)], one=["First.", Status(400)])
    told = reins.run()[1]
    assert told.startswith("[Subagent 1: failed")


def test_a_follow_up_that_never_ran_is_not_called_done(reins):
    reins.config["policy"] = [{"tool": "task", "match": "Go on*", "then": "ask"}]
    scripts(reins, main=[task("one"), task("Go on.", id=1)], one=["First."])
    reins.run(code=5)
    reins("cancel", "job")
    last = [event for event in reins.events() if event["type"] == "result"][-1]
    assert "not run" in last["data"]["text"]


@pytest.fixture
def secret(reins):
    reins.config["secrets"] = {"token": {"env": "REAL", "hosts": ["localhost"]}}
    reins.env["REAL"] = os.urandom(16).hex()
    return reins.env["REAL"]


@pytest.mark.parametrize("flags", [[], ["--tries", "2", "--check", "true"]])
def test_a_secret_that_a_subagent_wrote_stays_flagged_once_it_is_replaced(reins, secret, flags):
    reins.config["policy"] = [{"tool": "read", "then": "ask"}]
    steps = [write("leak", secret), read("leak")]
    scripts(reins, main=steps if flags else [task("one")], one=steps)
    reins.run(flags=flags, code=5)
    reins.env["REAL"] = os.urandom(16).hex()
    reins("approve", "job")
    reins.run(flags=flags)
    assert reins.result["secrets"] == ["leak"]


def test_after_keeps_a_secret_flagged_once_it_is_replaced(reins, secret):
    reins.run(write("leak", secret))
    reins.env["REAL"] = os.urandom(16).hex()
    reins.model.script = ["Fine."]
    assert reins("run", "Review.", "--after", "job", "--json").json["secrets"] == ["leak"]


def test_tries_after_a_job_are_told_its_answer(reins):
    reins.run(write("b", ""), "Wrote b.")
    reins.model.script = lambda _: "Fine."
    reins("run", "Review.", "--after", "job", "--tries", "2", "--check", "test -e b")
    assert "Wrote b." in "".join(reins.model.requests[-1].texts)


def test_a_job_after_another_cannot_start_again_without_that_ones_work(reins, server):
    ann = server.user("ann")
    reins.model.script = by_turn(write("a", ""))
    ann.submit()
    ann.wait()
    body = {"id": "next", "task": "Review.", "after": "job", "retry": ["done"]}
    assert "another id" in json.dumps(ann.post("/v1/jobs", body, 400))


def test_the_trajectory_of_a_second_attempt_is_its_kept_try(reins, server):
    ann = server.user("ann")
    for attempt, status in [(1, 201), (2, 200)]:
        reins.model.script = lambda _, attempt=attempt: f"Answer {attempt}."
        ann.submit(tries=2, check="true", retry=["done"], status=status)
        wait_for(lambda attempt=attempt: ann.get("/v1/jobs/job")["attempt"] == attempt)
        ann.wait()
    steps = ann.get("/v1/jobs/job/trajectory.json")["steps"]
    assert [step["message"] for step in steps if step["source"] == "agent"] == ["Answer 2."]


def test_an_agent_with_no_files_hands_the_project_to_one_that_needs_it(reins):
    reins.files({"a": "here"})
    reins.agent.update(tools=["plan"], then="fixer")
    reins.config["agents"]["fixer"] = {"tools": ["read"]}
    reins.model.script = ["Look at a.", read("a")]
    reins("run", "Do the task.", cwd=reins.project)
    assert "here" in reins.model.requests[-1].results[0]


def test_a_batchs_dollars_include_subagents_that_were_cut_off(reins):
    reins.entry["price"] = {"input": 1000, "output": 0}
    writes = [write("a", str(n)) for n in range(20)]
    scripts(reins, main=[task("one")], one=[*writes[:2], bash(HELD), *writes[2:]])
    line = {"id": "job", "task": "Do the task.", "project": "project"}
    (reins.folder / "jobs.jsonl").write_text(json.dumps(line) + "\n")
    command = ["batch", "jobs.jsonl", "--out", reins.out, "--usd", "0.6"]
    batch = reins.start(*command)
    wait_for(lambda: reins.box_has("begun"))
    batch.signal(signal.SIGTERM).finish()
    reins.touch_in_box("go")
    reins.start(*command).finish()
    assert len(reins.model.requests) == 6


def test_a_servers_subagent_can_be_read_but_takes_no_message(reins, server):
    ann = server.user("ann")
    scripts(reins, main=[task("one")], one=[write("a", ""), "Did one."])
    ann.submit()
    ann.wait()
    reins.env.update(REINS_TOKEN=ann.token, REINS_SERVER=server.url)
    assert "Did one." in reins("logs", "job~1").out
    assert reins("show", "job~1", "--json").json["changed"] == ["a"]
    reins("export", "job~1", "--out", reins.out)
    assert reins.result["answer"] == "Did one."
    ann.post("/v1/jobs/job~1/messages", {"text": "More."}, 409)


def test_the_first_agent_has_its_own_model_as_a_later_ones_subagent(reins):
    reins.config["models"]["small"] = {**reins.entry, "model": "small"}
    reins.agent.update(model="main", tools=["read"], then="review")
    reins.config["agents"]["review"] = {"tools": ["task"]}
    reins.config["tools"] = {"task": {"agents": ["default"]}}
    reins.model.script = lambda _: task("one") if len(reins.model.requests) == 2 else "Fine."
    reins.run(flags=["--model", "small"])
    assert [r.body["model"] for r in reins.model.requests] == ["small", "small", "m", "small"]
