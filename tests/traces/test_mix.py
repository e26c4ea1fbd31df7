"""The jobs' own totals, the cost reports and the traces agree, whatever the jobs went through."""

import random
from collections import Counter

import pytest

from tests.e2e.test_rubrics import is_grader, verdict
from tests.support.harness import wait_for
from tests.support.model import Reply, Status, as_reply, call, write
from tests.support.seeds import seeds
from tests.traces.receiver import await_sent

KINDS = [
    {},
    {"task": "Delegate."},
    {"task": "Delegate.", "tries": 2, "check": "true"},
    {"rubric": {"text": "- It is done."}},
    {"agent": "first"},
    {"model": "big"},
]


def configure(reins, server, chance):
    reins.config["models"]["big"] = {
        **reins.entry,
        "model": "b",
        "price": {"input": 7, "output": 9},
    }
    reins.entry.update(fallback="big", retry_s=0)
    reins.agent.update(model="main", tools=["write", "ask"])
    reins.config["tools"] = {"ask": {"kind": "task", "agents": ["expert"]}}
    reins.config["agents"]["expert"] = {"model": "big", "tools": ["write"]}
    reins.config["agents"]["first"] = {"model": "main", "tools": ["write"], "then": "expert"}
    server.settings.update(usd=1000, groups={"dev": {"usd": 1000}})

    def step(request):
        if is_grader(request):
            return verdict("satisfied")
        if request.body["model"] == "m" and chance.random() < 0.1:
            return Status(503)
        if request.turn == 0 and request.texts[0] == "Delegate.":
            return [call("ask", prompt="Think."), call("ask", prompt="Think more.")]
        return write("a", str(request.turn)) if request.turn < 3 else "Done."

    def answer(request):
        reply = as_reply(step(request))
        if isinstance(reply, Reply):
            reply.usage = (chance.randint(50, 900), chance.randint(0, 50), chance.randint(1, 90))
        return reply

    reins.model.script = answer


def kill_twice(reins, server, chance):
    for _ in range(2):
        goal = len(reins.model.requests) + chance.randint(1, 6)
        wait_for(lambda goal=goal: len(reins.model.requests) >= goal or is_idle(reins))
        server.kill()
        server.start()
    wait_for(lambda: is_idle(reins), 120)


def is_idle(reins):
    return not reins.query("SELECT key FROM jobs WHERE due > 0 OR status = 'running'")


@pytest.mark.parametrize("seed", seeds(1, 1))
def test_every_token_counts_once(reins, receiver, server, seed):
    chance = random.Random(seed)
    configure(reins, server, chance)
    users = [server.user("ann", "dev"), server.user("bob")]
    jobs = [(chance.choice(users), f"job{n}") for n in range(len(KINDS))]
    for (user, id), kind in zip(jobs, KINDS, strict=True):
        user.submit(id, **kind)
    kill_twice(reins, server, chance)
    for user, id in jobs:
        user.post(f"/v1/jobs/{id}/messages", {"text": "More.", "model": "big"})
    kill_twice(reins, server, chance)
    for user, id in list(jobs):
        user.post(f"/v1/jobs/{id}/fork", {"id": f"{id}-copy", "text": "Again."}, 201)
        jobs.append((user, f"{id}-copy"))
    kill_twice(reins, server, chance)
    await_sent(reins)
    traces = {trace.root["reins.job.id"]: trace for trace in receiver.traces(may_repeat=True)}
    spent = {user.name: Counter() for user in users}
    for user, id in jobs:
        job = user.wait(id)
        assert traces[id].agrees_with(job)
        spent[user.name].update({key: job["usage"][key] for key in ["usd", "input", "output"]})
        spent[user.name]["jobs"] += 1
    for user, id in chance.sample(jobs, 4):
        reins("rm", f"@{user.name}/{id}")
    reins("user", "rm", "bob")
    total = spent["ann"] + spent["bob"]
    for by in ["user", "group", "project", "model", "agent"]:
        report = reins("usage", "--by", by, "--json").json
        assert report["total"] == pytest.approx({**total, "unpriced": 0})
        for key in ["usd", "input", "output"]:
            assert sum(row[key] for row in report["rows"]) == pytest.approx(total[key])
    for row in reins("usage", "--by", "user", "--json").json["rows"]:
        name = {"ann": "ann", "bob:1": "bob"}[row.pop("key")]
        assert row == pytest.approx(spent[name])
