"""The shipped CI fixer, on the real Gitea with its Actions and its webhooks."""

import json
import re
import threading

import pytest

from tests.support.gitea import Runner, workflow
from tests.support.harness import ROOT, wait_for
from tests.support.model import call, write

UNITS = [f"unit{n}" for n in range(22)]
WORKFLOWS = {
    ".gitea/workflows/lint.yml": workflow("lint"),
    ".gitea/workflows/test.yml": workflow(*UNITS),
}


def use_the_example(reins, repository):
    text = (ROOT / "config/examples/ci-fixer/config.json").read_text()
    text = text.replace("https://github.com/acme/app", repository.url)
    example = json.loads(re.sub(r"(?m)^ *//.*", "", text.replace("acme/app", repository.name)))
    reins.entry["price"] = example["models"]["main"]["price"]
    reins.config = example | {key: reins.config[key] for key in ["models", "git"]}


def failures_in(request):
    return re.findall(r"checks of (\w+)\s*Run (\d+)", "".join(request.texts))


def look(request):
    commit, run = failures_in(request)[-1]
    return call("ci_failures", commit=commit, run=int(run))


@pytest.mark.parametrize("second_fails", ["during the job", "after the job"])
def test_two_failures_of_one_commit_make_one_job_and_one_fix(reins, server, gitea, second_fails):
    repository = gitea.repository({"Makefile": "test:\n"} | WORKFLOWS)
    use_the_example(reins, repository)
    bot = server.user("ci-bot", "dev")
    repository.add_hook(f"{server.url}/v1/hooks/ci")
    runner, told = Runner(repository), threading.Event()
    tasks = runner.take(1 + len(UNITS))
    steps = [look, write("lint-fix", "1\n"), look, write("unit-fix", "2\n"), "I fixed both."]

    def reply(request):
        done = len(request.results)
        if done == 1 and second_fails == "during the job":
            told.wait(120)
        if done == 2 and len(failures_in(request)) == 1:
            return "I fixed the lint."
        return look(request) if steps[done] is look else steps[done]

    reins.model.script = reply
    runner.finish(tasks["lint"], "failure", "a.c:3: line too long")
    wait_for(lambda: len(reins.model.requests) > 1)
    [job] = bot.get("/v1/jobs")["jobs"]
    if second_fails == "after the job":
        bot.wait(job["id"])
    for name in UNITS[:-1]:
        runner.finish(tasks[name], "success")
    noise = "".join(f"ok {n} - a test with a long name\n" for n in range(3000))
    runner.finish(tasks[UNITS[-1]], "failure", f"{noise}expected 4, with {gitea.token}")
    wait_for(lambda: reins.query("SELECT job FROM deliveries WHERE id IS NULL"))
    told.set()
    wait_for(lambda: len(reins.model.requests[-1].results) == 4)
    wait_for(lambda: any("I fixed both." in pull.body for pull in repository.pulls()), every=0.2)

    before, _, after, _ = reins.model.requests[-1].results
    assert "23 in all, 1 failed, 22 still running" in before and "line too long" in before
    assert "2 failed, 0 still" in after and "unit21" in after and "expected 4, with ***" in after
    [pull] = repository.pulls()
    fixed = repository.checkout(pull.head)
    assert (pull.head, pull.base) == ("reins/ci/main", "main")
    assert sorted(path.name for path in fixed.glob("*-fix")) == ["lint-fix", "unit-fix"]
    assert len(bot.get("/v1/jobs")["jobs"]) == 1


def test_the_tool_names_every_failure_and_shows_any_one(reins, forge):
    repository = forge.repository({"a": "1\n"})
    commit = repository.branches()["main"]
    for n in range(7):
        repository.set_check(commit, f"check {n}", summary=f"reason {n}")
    reins.config["tools"] = {"ci": {"kind": "ci"}}
    reins.agent["tools"] = ["ci", "read"]
    calls = [{}, {"name": "check 6"}, {"name": "none"}, {"commit": "../../user"}]
    everything, one, none, wrong = reins.run(
        *[call("ci", **{"commit": commit} | arguments) for arguments in calls],
        flags=["--repo", repository.url],
    )
    assert all(f"check {n}\n" in everything for n in range(7)) and everything.count("reason") == 5
    assert "reason 6" in one and one.count("reason") == 1
    assert "No failed check" in none and "not a commit" in wrong
