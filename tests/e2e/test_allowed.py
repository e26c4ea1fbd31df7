"""A project or a group that is limited to certain agents and models."""

import json

import pytest

from tests.e2e.test_schedules import RARELY, fire
from tests.support.harness import wait_for
from tests.support.model import Status, by_turn, call

NO_BIG = 'may not use the model "big"'


@pytest.fixture(autouse=True)
def two_of_each(reins):
    reins.config["models"]["big"] = {**reins.entry, "model": "b"}
    reins.config["agents"]["expert"] = {"model": "main"}
    reins.agent["model"] = "main"
    reins.model.script = by_turn()
    yield
    assert "b" not in asked(reins)


@pytest.fixture(params=["project", pytest.param("group", marks=pytest.mark.long)])
def limits(request, reins, server):
    """The entry that limits ann's jobs on "app". It allows everything until a test changes it."""
    server.settings["groups"] = {"dev": {}}
    is_project = request.param == "project"
    return reins.config["projects"]["app"] if is_project else server.settings["groups"]["dev"]


@pytest.fixture
def ann(server):
    return server.user("ann", "dev", "other")


def asked(reins):
    return [request.body["model"] for request in reins.model.requests]


def refused(user, path, body, method="POST"):
    return user.ask(method, path, body, 403).json["error"]["message"]


def test_requests_are_refused_and_lists_are_narrowed(reins, limits, ann):
    limits.update(models=["main"], agents=["default", "first"])
    reins.config["agents"]["first"] = {"model": "main", "then": "expert"}
    job = {"task": "Go.", "project": "app"}
    message = refused(ann, "/v1/jobs", {**job, "model": "big"})
    assert NO_BIG in message and "Choose another model: main." in message
    for agent in ["expert", "first"]:
        assert 'may not use the agent "expert"' in refused(ann, "/v1/jobs", {**job, "agent": agent})
    lines = [{"id": "a", **job}, {"id": "b", **job, "model": "big"}]
    assert NO_BIG in refused(ann, "/v1/batches/night", {"lines": lines}, "PUT")
    assert ann.get("/v1/jobs")["jobs"] == []
    ann.run("Done.")
    assert NO_BIG in refused(ann, "/v1/jobs/job/messages", {"text": "More.", "model": "big"})
    assert NO_BIG in refused(ann, "/v1/jobs", {"task": "Go.", "after": "job", "model": "big"})
    me = ann.get("/v1/me")
    offered = me["project_limits"].get("app", me)
    assert (offered["agents"], offered["models"]) == (["default", "first"], ["main"])
    assert [model["name"] for model in ann.get("/v1/models?project=app")["models"]] == ["main"]


@pytest.mark.long
def test_a_new_limit_holds_for_old_jobs(reins, server, limits, ann):
    reins.config["models"]["small"] = {**reins.entry, "model": "s"}
    reins.entry["retry_s"] = 0
    ann.run("Done.")
    reins.model.script = [Status(503)]
    ann.submit("parked")
    ann.wait("parked", "parked")
    limits["models"] = ["small"]
    server.reload()
    for path in ["job/messages", "job/fork", "job/compact"]:
        assert 'the model "main"' in refused(ann, f"/v1/jobs/{path}", {"text": "More."})
    assert 'the model "main"' in refused(ann, "/v1/jobs/parked/resume", None)
    reins.query("UPDATE jobs SET due = 1 WHERE id = 'parked'")
    wait_for(lambda: ann.status("parked") == "failed")
    assert 'may not use the model "main"' in ann.get("/v1/jobs/parked")["reason"]
    reins.model.script = ["Done."]
    ann.post("/v1/jobs/parked/messages", {"text": "More.", "model": "small"})
    ann.wait("parked")
    assert asked(reins) == ["m", "m", "s"]


def test_subagents_and_fallbacks(reins, limits, ann):
    limits.update(models=["main", "small"], agents=["default", "costly"])
    reins.config["models"]["small"] = {**reins.entry, "model": "s"}
    reins.config["models"]["big"]["fallback"] = "small"
    reins.entry.update(fallback="big", retry_s=0)
    reins.config["agents"]["costly"] = {"model": "big"}
    reins.config["tools"] = {"ask": {"kind": "task", "agents": ["expert", "costly"]}}
    reins.agent["tools"] = ["ask"]
    both = [call("ask", prompt="Think.", agent=agent) for agent in ["expert", "costly"]]
    expert, costly = ann.run(both, Status(503), "Done.")
    assert 'may not use the agent "expert"' in expert and NO_BIG in costly
    assert asked(reins) == ["m", "m", "s"]


@pytest.mark.long
def test_schedules_and_mcp(reins, limits, ann):
    limits["models"] = ["main"]
    reins.config["agents"]["expert"]["model"] = "big"
    job = {"task": "Go.", "project": "app", "agent": "expert"}
    reins.config["schedules"] = {"nightly": {"cron": RARELY, "user": "ann", **job}}
    assert NO_BIG in fire(reins, ann)["reason"]
    params = {"name": "start_job", "arguments": job}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    assert json.dumps(NO_BIG)[1:-1] in ann.ask("POST", "/mcp", request, 200, headers).body.decode()
    assert ann.get("/v1/jobs")["jobs"] == []


@pytest.mark.long
def test_every_group_of_a_person_has_its_say(reins, server, ann):
    reins.config["models"]["small"] = reins.entry
    server.settings["groups"] = {
        "dev": {"models": ["big", "small"]},
        "other": {"models": ["main", "small"]},
    }
    assert ann.get("/v1/me")["models"] == ["small"] and ann.get("/v1/models")["default"] is None
    assert 'the group "dev" may not' in refused(ann, "/v1/jobs", {"task": "Go.", "project": "app"})
    assert len(server.user("bob").get("/v1/me")["models"]) == 3


def test_a_projects_limit_holds_on_the_command_line(reins, transport):
    reins.config["projects"] = {"app": {"path": str(reins.project), "models": ["main"]}}
    run = ["run", "Go.", "--project", "app", "--id", "job"]
    assert NO_BIG in reins(*run, "--model", "big", code=2).err
    reins(*run)
    assert NO_BIG in reins("send", "job", "More.", "--model", "big", code=2).err
    assert reins("usage", "--by", "project", "--json").json["rows"][0]["key"] == "app"


def test_the_config_may_name_only_what_exists(reins):
    reins.config["projects"] = {"app": {"path": str(reins.project), "models": ["bgi"]}}
    assert 'projects.app.models: unknown model "bgi"' in reins("check", code=2).err
    reins.config["projects"]["app"]["models"] = ["big"]
    reins.config["server"] = {"groups": {"dev": {"agents": ["default", "exprt"]}}}
    assert 'server.groups.dev.agents: unknown agent "exprt"' in reins("serve", code=2).err
