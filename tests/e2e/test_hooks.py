"""Webhooks in and out, and the CI fixer, which joins them to pull requests."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.github import HOOK_SECRET, TOKEN, GitHub, Listener, deliver, sign, workflow_run
from tests.support.harness import ROOT, wait_for
from tests.support.model import bash, by_turn, call, edit


@pytest.fixture
def hook(reins, server):
    reins.env["HOOK_SECRET"] = HOOK_SECRET
    reins.model.script = by_turn()
    entry = {
        "secret": {"env": "HOOK_SECRET"},
        "user": "bot",
        "share": "dev",
        "when": {"workflow_run.conclusion": ["failure", "timed_out"]},
        "project": "{{repository.name}}",
        "task": "Fix {{ workflow_run.id }}: {{workflow_run.name}}",
    }
    reins.config["hooks"] = {"ci": entry}
    return entry


@pytest.fixture
def bot(server, hook):
    return server.user("bot", "dev")


def jobs(user):
    return user.get("/v1/jobs")["jobs"]


@pytest.mark.smoke
def test_the_signature(server, bot):
    body = json.dumps(workflow_run()).encode()
    right = sign(body)
    for wrong in [None, "", "sha256=", right[:-1], right + "0", sign(body, "x"), sign(body + b" ")]:
        headers = {} if wrong is None else {"X-Hub-Signature-256": wrong}
        server.nobody.ask("POST", "/v1/hooks/ci", body, 401, headers)
    deliver(server, body, hook="other", status=401)
    # GitHub's documented example passes the signature check, and is then rejected as not JSON.
    example = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    server.nobody.ask(
        "POST", "/v1/hooks/ci", b"Hello, World!", 400, {"X-Hub-Signature-256": example}
    )
    assert jobs(bot) == []


def test_values_stay_text(reins, server, bot):
    name = '{{repository.name}} $(id) "}, "agent": "x" %s\\'
    id = deliver(server, workflow_run(12345678901, name=name), status=201)["job"]
    job = bot.wait(id)
    assert (job["task"], job["owner"], job["shared"]) == (f"Fix 12345678901: {name}", "bot", "dev")
    assert "hook" in [json.loads(x)["what"] for x in reins("audit", "--json").stdout.splitlines()]


def test_a_delivery_starts_only_one_job_ever(server, bot):
    assert server.url
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: deliver(server, workflow_run(), id="d"), range(6)))
    [id] = {answer["job"] for answer in answers}
    assert [answer["ignored"] for answer in answers].count(None) == 1
    bot.wait(id)
    wait_for(lambda: bot.ask("DELETE", f"/v1/jobs/{id}").status == 200)
    server.kill()
    server.start()
    for payload, delivery in [(workflow_run(), "new"), (workflow_run(2), "d")]:
        assert "repeated" in deliver(server, payload, id=delivery, status=200)["ignored"]
    assert jobs(bot) == []


def test_what_is_ignored(reins, server, hook, bot):
    def ignored(payload, **more):
        return deliver(server, payload, status=200, **more)["ignored"]

    fork = workflow_run(head_repository={"full_name": "other/app"})
    assert "ping" in ignored({"zen": "Keep it simple.", "hook_id": 1}, event="ping")
    assert "conclusion" in ignored(workflow_run(conclusion="success"))
    assert "fork" in ignored(fork) and "fork" in ignored(workflow_run(head_repository=None))
    assert "fork" in ignored(workflow_run() | {"pull_request": {"head": {"repo": None}}})
    for name in ["other", str(reins.project), "../project"]:
        payload = workflow_run()
        payload["repository"]["name"] = name
        assert "project" in ignored(payload)
    assert jobs(bot) == []
    hook["forks"] = True
    server.reload()
    deliver(server, fork, status=201)


def test_the_users_rights_and_budget_hold(reins, server, hook, bot):
    def change(entry, status, **settings):
        before = dict(entry)
        entry.update(settings)
        server.reload()
        message = deliver(server, workflow_run(head_sha="--x"), id="d", status=status)
        entry.clear()
        entry.update(before)
        return str(message)

    reins.entry["price"] = {"input": 1, "output": 1}
    server.start()
    assert "not open" in change(reins.config["projects"]["app"], 403, groups=["sales"])
    assert "budget" in change(server.settings, 429, users={"bot": {"usd": 0}})
    assert "dev's monthly" in change(server.settings, 429, groups={"dev": {"usd": 0}})
    assert "may not use" in change(server.settings, 403, groups={"dev": {"agents": []}})
    assert "does not exist" in change(hook, 403, user="gone")
    assert "no field" in change(hook, 400, task="{{workflow_run.nmae}}")
    assert "ref" in change(hook, 400, ref="{{workflow_run.head_sha}}")
    assert jobs(bot) == []
    change(hook, 201)


@pytest.mark.parametrize(
    "change, words",
    [
        ({"agent": "nobody"}, "hooks.ci.agent"),
        ({"project": "elsewhere"}, "hooks.ci.project"),
        ({"secret": {}}, "hooks.ci.secret"),
        ({"publish": {"branch": "{{ref}}"}}, "any branch"),
    ],
)
def test_a_wrong_hook_is_a_config_error(reins, hook, change, words):
    hook.update(change)
    assert words in reins("serve", "--listen", "127.0.0.1:0", code=2).err


@pytest.fixture
def receiver(reins):
    def answer(request):
        assert request.headers["X-Hub-Signature-256"] == sign(request.body)
        listener.calls.append(json.loads(request.body))
        return listener.status(), b""

    listener = Listener(answer)
    listener.calls, listener.status = [], lambda: 200
    reins.env["HOOK_SECRET"] = HOOK_SECRET
    entry = {"url": f"http://{listener.host}/", "secret": {"env": "HOOK_SECRET"}}
    reins.config["webhooks"] = {"all": entry, "bad": entry | {"on": ["failed"]}}
    reins.agent["notify"] = ["all", "bad"]
    yield listener
    listener.close()


def test_a_plain_run_calls_its_webhook_and_tries_again(reins, receiver):
    receiver.status = lambda: 200 if receiver.calls[1:] else 500
    reins.env["REINS_LOG"] = "warn"
    reins.run("Done.")
    assert "of the webhook all failed, and will be retried: status 500" in reins.done.err
    first, second = receiver.calls
    assert first == second and (first["job"]["id"], first["job"]["status"]) == ("job", "done")
    reins.run()
    assert len(receiver.calls) == 2


def test_a_waiting_and_a_finished_job_call_and_a_slow_receiver_holds_up_nothing(
    reins, server, receiver
):
    go = threading.Event()
    receiver.status = lambda: go.wait(120) and 200
    reins.agent["policy"] = [{"tool": "bash", "then": "ask"}]
    reins.model.script = by_turn(bash("true private-words"))
    ann = server.user("ann")
    ann.submit()
    waiting = wait_for(lambda: receiver.calls)[0]["job"]
    assert (waiting["owner"], waiting["status"]) == ("ann", "parked")
    ann.post("/v1/jobs/job/approve")
    wait_for(lambda: ann.status() == "done")
    go.set()
    wait_for(lambda: "done" in [call["job"]["status"] for call in receiver.calls])
    assert waiting["approval"]["tool"] == "bash" and "private-words" not in str(receiver.calls)


def test_a_call_outlives_a_kill_of_the_server(reins, server, receiver):
    receiver.status = lambda: 503
    server.user("ann").run("Done.")
    wait_for(lambda: receiver.calls)
    server.kill()
    receiver.status = lambda: 200
    server.start()
    wait_for(lambda: '"delivered"' in reins("audit", "--json").out, 120, 0.2)
    assert len({call["delivery"] for call in receiver.calls}) == 1 < len(receiver.calls)


@pytest.fixture
def github(reins):
    makefile = 'test:\n\t@test "$$(sh sum.sh)" = 4 || { echo expected 4; exit 1; }\n'
    hub = GitHub(reins, {"Makefile": makefile, "sum.sh": "echo $((2 + 2))\n"})
    yield hub
    hub.close()


def use_the_example(reins, github):
    """Loads the example unchanged, except that it points at the fake servers."""
    text = (ROOT / "config/examples/ci-fixer/config.json").read_text()
    text = text.replace("https://github.com", f"http://{github.listener.host}")
    example = json.loads(re.sub(r"(?m)^ *//.*", "", text))
    reins.entry["price"] = example["models"]["main"]["price"]
    reins.config = example | {key: reins.config[key] for key in ["models", "git"]}
    reins.env["HOOK_SECRET"] = HOOK_SECRET


def test_the_ci_fixer(reins, github, server):
    use_the_example(reins, github)
    bot, ann = server.user("ci-bot", "dev"), server.user("ann", "dev")
    red = github.commit("feature", {"sum.sh": "echo $((2 + 3))\n"}, start="main")
    failed = {"test": ("failure", b"2026-01-01T00:00:00Z ##[error]expected 4\n")}
    passed = {f"unit {n}": ("success", b"") for n in range(120)}
    github.repo.run_ci(red, passed | failed, id=7)
    reins.model.script = by_turn(
        call("ci_failures", commit=red),
        bash("make test; env"),
        "It is probably flaky.",
        edit("sum.sh", "2 + 3", "2 + 2"),
        "The sum was off by one.",
    )
    id = deliver(server, workflow_run(7, head_sha=red, head_branch="feature"), status=201)["job"]
    job = ann.wait(id)
    log, reproduced, _ = reins.model.requests[-1].results
    assert "121 in all, 1 failed" in log and "##[error]expected 4" in log
    assert "expected 4" in reproduced and TOKEN not in reproduced
    [pull] = github.pulls
    assert job["pr_url"] == pull["html_url"]
    assert (pull["head"], pull["base"]) == ("reins/ci/feature", "feature")
    assert "off by one" in pull["body"] and "check passed" in pull["body"]
    assert github.git("show", "reins/ci/feature:sum.sh") == "echo $((2 + 2))"
    assert github.git("rev-parse", "reins/ci/feature^", "feature").split() == [red, red]

    own = workflow_run(8, head_sha=pull["sha"], head_branch=pull["head"])
    assert "unless" in deliver(server, own, status=200)["ignored"]

    redder = github.commit("feature", {"more": ""})
    again = workflow_run(9, head_sha=redder, head_branch="feature")
    assert ann.wait(deliver(server, again, status=201)["job"])["pr_url"] == pull["html_url"]
    assert github.git("rev-parse", "reins/ci/feature^") == redder
    assert (len(github.pulls), len(jobs(bot))) == (1, 2)


def test_deliveries_that_join_give_one_job_each_task_once(reins, server, hook):
    hook["join"] = "{{workflow_run.head_sha}}"
    bot = server.user("bot", "dev")

    def fail(run, commit="a", **more):
        return deliver(server, workflow_run(run, head_sha=commit, **more))

    def tasks():
        return re.findall(r"Fix (\d)", "".join(reins.model.requests[-1].texts))

    server.start()
    with ThreadPoolExecutor(6) as pool:
        [id] = {reply["job"] for reply in pool.map(lambda n: fail(n % 3, attempt=n), range(6))}
    wait_for(lambda: reins.model.requests and len(tasks()) >= 3)
    bot.wait(id)
    assert fail(3) == {"job": id, "ignored": None} and "repeated" in fail(3, attempt=2)["ignored"]
    wait_for(lambda: "3" in tasks())
    assert sorted(tasks()) == ["0", "1", "2", "3"]

    released = threading.Event()
    reins.model.script = lambda _: released.wait(60) and "Late."
    other = fail(4, "b")["job"]
    bot.post(f"/v1/jobs/{other}/cancel")
    bot.wait(other, "cancelled")
    released.set()
    assert other != id and "cancelled" in fail(5, "b")["ignored"]


def test_only_a_run_of_a_push_is_trusted_without_its_repository(server, bot):
    for event, status in [("pull_request", 200), ("push", 201)]:
        payload = workflow_run(event=event)
        del payload["workflow_run"]["head_repository"]
        deliver(server, payload, status=status)


def test_an_agent_that_hands_over_still_has_its_webhook_called(reins, receiver):
    reins.agent["then"] = "review"
    reins.config["agents"]["review"] = {}
    reins.run("Written.", "Fine.")
    assert [call["job"]["status"] for call in receiver.calls] == ["done"]


@pytest.mark.parametrize(
    ("hook", "said"),
    [
        ({"kind": "issues", "task": "x"}, "hooks.h.task: a hook of the kind"),
        ({"kind": "issues", "publish": {"branch": "x"}}, "hooks.h.publish.branch: "),
        ({"kind": "issues", "mention": "two words"}, "hooks.h.mention: "),
        ({"kind": "issues", "projects": ["ap"]}, "hooks.h.projects: "),
        ({"kind": "issues", "projects": ["folder"]}, "hooks.h: it has no repository"),
        ({"label": "x", "project": "app", "task": "x"}, "hooks.h.label: only a hook"),
        ({"project": "app"}, 'hooks.h: "task" is missing'),
    ],
)
def test_each_kind_of_hook_takes_only_its_own_settings(reins, hook, said):
    reins.config["projects"] = {"app": {"repo": "acme/app"}, "folder": {"path": str(reins.project)}}
    reins.config["hooks"] = {"h": {"secret": {"env": "MODEL_KEY"}, "user": "bot", **hook}}
    assert said in reins("serve", "--listen", "127.0.0.1:0", code=2).err
