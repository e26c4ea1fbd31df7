import random
from contextlib import closing

import anthropic
import pytest

from tests.managed.client import PRICE, Managed, message, of_type, text
from tests.managed.flows.basics import WEATHER, budget, outputs, tool_result
from tests.managed.flows.deployments import LEAP_DAYS, PAST, deploy, fire, follow, runs_of
from tests.managed.flows.files import UPLOADS, mounted, upload
from tests.managed.flows.memory import attached, skill_files
from tests.managed.flows.repositories import FIRST, open_host, repository
from tests.managed.flows.threads import RUBRIC, coordinator, outcome, verdict
from tests.managed.flows.vaults import limited, mcp_agent
from tests.support.cluster import Servers
from tests.support.harness import ROOT, wait_for
from tests.support.model import bash, by_turn, call


@pytest.fixture(autouse=True)
def script(reins):
    reins.model.script = by_turn()


def ids(page):
    return [item.id for item in page]


def stored_due(managed):
    return [row[0] for row in managed.reins.query("SELECT due FROM schedules")]


def test_the_manuals_example(managed):
    names = {"client": managed.client, "agent": managed.agent(), "environment": managed.environment}
    exec((ROOT / "docs/schedules.md").read_text().split("```python")[1].split("```")[0], names)
    follow(managed, names["run"]).idle()


def test_updates_keep_replace_and_clear(reins, managed):
    reins.entry["price"] = PRICE
    api, agent = managed.beta.deployments, managed.agent()
    made = deploy(managed, agent, description="Old", metadata={"a": "1"}, budget=budget(500))
    assert made.id.startswith("depl_") and made == api.retrieve(made.id)
    assert (made.status, made.paused_reason, made.agent.version) == ("active", None, 1)
    managed.beta.agents.update(agent.id, version=1, system="Version two.")
    assert api.update(made.id, name="New").agent.version == 1
    session = follow(managed, api.run(made.id)).created
    assert (session.agent.version, session.title, session.budget) == (1, "New", made.budget)

    reins.query("UPDATE schedules SET due = 4000000020")
    events = [message("Look."), {"type": "system.message", "content": text("Be brief.")}]
    changed = api.update(
        made.id,
        agent=agent.id,
        description="",
        budget=None,
        metadata={"a": None, "b": "2"},
        initial_events=events,
        schedule=LEAP_DAYS,
    )
    assert (changed.agent.version, changed.description, changed.budget) == (2, None, None)
    assert changed.metadata == {"b": "2"} and changed.updated_at > made.updated_at
    assert changed.to_dict()["initial_events"] == events and stored_due(managed) == [4000000020]
    moved = api.update(made.id, schedule={**LEAP_DAYS, "timezone": "UTC"})
    assert stored_due(managed) == [moved.schedule.upcoming_runs_at[0].timestamp()]
    assert api.update(made.id, schedule=None).schedule is None and stored_due(managed) == []
    seen = of_type(follow(managed, api.run(made.id)).idle(), "user.message", "system.message")
    assert [event.type for event in seen] == ["user.message", "system.message"]


def test_what_is_refused(managed):
    api, agent, old = managed.beta.deployments, managed.agent(), managed.agent()
    managed.beta.agents.archive(old.id)
    for settings, words in [
        ({"schedule": {**LEAP_DAYS, "expression": "@daily"}}, "schedule: .*5 fields"),
        ({"schedule": {**LEAP_DAYS, "expression": "0 0 L * *"}}, "day of the month"),
        ({"schedule": {**LEAP_DAYS, "timezone": "PST"}}, "no time zone"),
        ({"schedule": {"type": "cron", "expression": "* * * * *"}}, "timezone"),
        ({"initial_events": []}, "initial_events"),
        ({"initial_events": [message(" ")]}, "empty"),
        ({"async_tools": {"type": "enabled"}}, "async_tools"),
        ({"budget": budget(100)}, "price"),
        ({"agent": old}, "archived"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=words):
            deploy(managed, **{"agent": agent, **settings})
    assert ids(api.list()) == ids(managed.beta.sessions.list()) == []
    made = deploy(managed, agent)
    with pytest.raises(anthropic.BadRequestError, match="name cannot be null"):
        api.update(made.id, name=None)
    with pytest.raises(anthropic.BadRequestError, match="combined"):
        api.list(status="paused", include_archived=True)
    api.pause(made.id)
    archived = api.archive(made.id)
    assert (archived.status, archived.paused_reason) == ("active", None)
    assert api.archive(made.id) == archived and stored_due(managed) == []
    for method in [api.pause, api.unpause, api.run, api.update]:
        with pytest.raises(anthropic.BadRequestError, match="archived"):
            method(made.id)


def test_filters_and_pages(managed):
    api, runs, agent = managed.beta.deployments, managed.beta.deployment_runs, managed.agent()
    spare = managed.beta.environments.create(name="Spare")
    one, two = deploy(managed, agent), deploy(managed, environment_id=spare.id)
    three = api.archive(deploy(managed, agent, schedule=None).id)
    assert len(api.pause(two.id).schedule.upcoming_runs_at) == 5
    assert ids(api.list(limit=1)) == ids([two, one])
    assert ids(api.list(agent_id=agent.id, include_archived=True)) == ids([three, one])
    assert ids(api.list(status="paused")) == ids(api.list(created_at_gte=two.created_at))
    assert ids(api.list(status="active")) == ids(api.list(created_at_lte=one.created_at))
    assert ids(api.list(status="active")) == [one.id]

    managed.beta.environments.delete(spare.id)
    scheduled, failed, manual = fire(managed, one), api.run(two.id), api.run(one.id)
    assert (failed.error.type, failed.session_id) == ("environment_not_found_error", None)
    assert runs.retrieve(failed.id) == failed and failed.id.startswith("drun_")
    assert ids(runs.list(limit=1)) == ids([manual, failed, scheduled])
    assert ids(runs.list(has_error=True)) == [failed.id]
    assert ids(runs.list(has_error=False, trigger_type="manual")) == [manual.id]
    assert ids(runs.list(created_at_gt=scheduled.created_at, created_at_lt=manual.created_at)) == [
        failed.id
    ]
    assert ids(runs.list(deployment_id="depl_none")) == []
    listed = {each["name"]: each["due"] for each in managed.user.get("/v1/schedules")["schedules"]}
    assert listed == {one.id: one.schedule.upcoming_runs_at[0].timestamp(), two.id: None}


def test_a_session_that_waits_is_not_doubled(managed):
    managed.model.script = by_turn(call("weather", city="Oslo"), "Cold.")
    api, made = managed.beta.deployments, deploy(managed, managed.agent(tools=[WEATHER]))
    for due, start in [(PAST, lambda: api.run(made.id)), (PAST + 120, None)]:
        session = follow(managed, start() if start else fire(managed, made, due - 60))
        [use] = of_type(session.idle("requires_action"), "agent.custom_tool_use")
        skipped = fire(managed, made, due)
        assert skipped.error.type == "session_rate_limited_error"
        assert session.id in skipped.error.message and api.retrieve(made.id).status == "active"
        session.send(tool_result(use, "snow"))
        session.idle()
    assert len(ids(managed.beta.sessions.list())) == 2


def test_a_lasting_error_pauses_it(managed):
    api, made = managed.beta.deployments, deploy(managed)
    managed.beta.environments.archive(managed.environment.id)
    assert api.run(made.id).error.type == "environment_archived_error"
    assert api.retrieve(made.id).status == "active"
    assert managed.environment.id in fire(managed, made).error.message
    paused = api.retrieve(made.id)
    assert paused.paused_reason.error.type == "environment_archived_error"
    assert paused.schedule.last_run_at is None and stored_due(managed) == [None]
    api.update(made.id, environment_id=managed.beta.environments.create(name="New").id)
    assert api.unpause(made.id).status == "active"
    assert stored_due(managed) == [made.schedule.upcoming_runs_at[0].timestamp()]
    follow(managed, fire(managed, made, PAST + 60)).idle()


def test_each_error_has_its_type(reins, managed):
    reins.config["vms"] = {"box": {"network": ["mcp.test"]}}
    beta, helper = managed.beta, managed.agent(name="Second")
    vaults = [beta.vaults.create(display_name=name).id for name in "ab"]
    stores = [beta.memory_stores.create(name=name) for name in "ab"]
    file, skill = upload(managed, "a.txt", b"a"), beta.skills.create(files=skill_files())
    skilled = managed.agent(skills=[{"type": "custom", "skill_id": skill.id}])
    remote, closed = mcp_agent(managed, "https://mcp.test/mcp"), limited(managed)
    made = {
        "vault_archived": deploy(managed, vault_ids=vaults[:1]),
        "vault_not_found": deploy(managed, vault_ids=vaults[1:]),
        "memory_store_archived": deploy(managed, resources=[attached(stores[0])]),
        "session_resource_not_found": deploy(managed, resources=[attached(stores[1])]),
        "file_not_found": deploy(managed, resources=[mounted(file)]),
        "skill_not_found": deploy(managed, skilled),
        "agent_archived": deploy(managed, managed.agent(multiagent=coordinator(helper.id))),
        "mcp_egress_blocked": deploy(managed, remote, environment_id=closed.id),
    }
    beta.vaults.archive(vaults[0])
    beta.vaults.delete(vaults[1])
    beta.memory_stores.archive(stores[0].id)
    beta.memory_stores.delete(stores[1].id)
    beta.files.delete(file.id)
    beta.skills.delete(skill.id)
    beta.agents.archive(helper.id)
    reins.query(f"UPDATE schedules SET due = {PAST}")
    wait_for(lambda: not any(stored_due(managed)), every=0.05)
    for name, deployment in made.items():
        assert [run.error.type for run in runs_of(managed, deployment)] == [f"{name}_error"]
        assert beta.deployments.retrieve(deployment.id).paused_reason.error.type == f"{name}_error"
    assert ids(beta.sessions.list()) == []
    allowing = limited(managed, allowed_hosts=["mcp.test"])
    beta.deployments.update(made["mcp_egress_blocked"].id, environment_id=allowing.id)
    reins.agent["groups"] = ["sales"]  # so that no session calls that host
    managed.server.reload()
    run = beta.deployments.run(made["mcp_egress_blocked"].id)
    assert run.error.type == "session_creation_rejected_error"


def test_each_session_gets_the_resources_and_no_token_is_shown(reins, managed):
    def stored():
        return str(reins.query("SELECT data FROM objects WHERE type = 'deployment'"))

    with closing(open_host(reins)) as host:
        api, store = managed.beta.deployments, managed.beta.memory_stores.create(name="notes")
        file, url = upload(managed, "a.txt", b"uploaded\n"), host.url("api")
        given = [mounted(file, f"{UPLOADS}/a"), repository(url, FIRST), attached(store)]
        made = deploy(managed, resources=given)
        assert made.to_dict()["resources"] == [given[0], repository(url), given[2]]
        assert "_sealed" in stored() and FIRST not in stored()
        managed.model.script = by_turn(
            bash(f"echo ran >> /mnt/memory/notes/log; cat api/schema {UPLOADS}/a /mnt/memory/*/log")
        )
        api.update(made.id, name="It keeps its token")
        for count, start in enumerate([lambda: api.run(made.id), lambda: fire(managed, made)], 1):
            [seen] = outputs(follow(managed, start()).idle())
            assert seen.split() == ["price", "uploaded", *["ran"] * count]
        raw = api.with_raw_response.list().http_response.text
        assert FIRST not in raw and "_sealed" not in raw
        api.archive(made.id)
        assert "_sealed" not in stored()


def test_a_run_can_begin_with_an_outcome(managed):
    def step(request):
        is_grader = "verdict" in str(request.body.get("tools"))
        return verdict("satisfied") if is_grader and not request.results else "Done."

    managed.model.script = step
    file = upload(managed, "rubric.md", RUBRIC.encode())
    made = deploy(managed, initial_events=[outcome(rubric={"type": "file", "file_id": file.id})])
    session = follow(managed, fire(managed, made))
    session.idle()
    assert [each.result for each in session.get().outcome_evaluations] == ["satisfied"]


def test_a_run_has_the_owners_rights_of_that_moment(reins, server, managed):
    reins.entry["price"] = PRICE
    made = deploy(managed)
    server.settings["each_user"] = {"usd": 0}
    server.reload()
    assert fire(managed, made).error.type == "session_rate_limited_error"
    del server.settings["each_user"]
    reins.agent["groups"] = ["sales"]
    server.reload()
    assert fire(managed, made, PAST + 60).error.type == "session_creation_rejected_error"
    assert managed.beta.deployments.retrieve(made.id).status == "active"
    del reins.agent["groups"]
    server.reload()
    reins("user", "rm", "ann")
    assert stored_due(managed) == ids(managed.other("ann").beta.deployments.list()) == []
    begun = f"'/{made.id}', {PAST + 120}, {PAST}, 'starting', '@ann/sesn_0', NULL"
    reins.query(f"INSERT INTO schedule_runs VALUES ({begun})")
    wait_for(lambda: reins.query("SELECT 1 FROM schedule_runs WHERE reason LIKE '%deleted'"))
    assert reins.query("SELECT key FROM jobs") == []


def test_archiving_an_agent_archives_its_deployments(managed):
    agent = managed.agent()
    made, other = deploy(managed, agent), deploy(managed)
    managed.beta.agents.archive(agent.id)
    assert managed.beta.deployments.retrieve(made.id).archived_at
    assert ids(managed.beta.deployments.list()) == [other.id] and len(stored_due(managed)) == 1
    assert runs_of(managed, made) == []


def test_another_user_sees_nothing(managed):
    agent, admin = managed.agent(), managed.other(admin=True)
    made = deploy(managed, agent)
    run, api = managed.beta.deployments.run(made.id), admin.beta.deployments
    for method in [api.retrieve, api.update, api.pause, api.unpause, api.run, api.archive]:
        with pytest.raises(anthropic.NotFoundError):
            method(made.id)
    for attempt in [
        lambda: admin.beta.deployment_runs.retrieve(run.id),
        lambda: deploy(admin, agent),
        lambda: deploy(admin, environment_id=managed.environment.id),
    ]:
        with pytest.raises(anthropic.NotFoundError):
            attempt()
    assert ids(api.list()) == runs_of(admin, made) == admin.user.get("/v1/schedules")["schedules"]


def test_a_retry_runs_nothing_twice(managed):
    made, same = deploy(managed), {"Idempotency-Key": "once"}
    first, second = (managed.beta.deployments.run(made.id, extra_headers=same) for _ in range(2))
    assert first == second and ids(managed.beta.sessions.list()) == [first.session_id]


def test_several_servers_that_are_killed_run_each_time_once(reins, postgres):
    servers, chance, total = Servers(reins, postgres), random.Random(1), 0
    managed = Managed(servers[0])

    def count(sql):
        return int(postgres.sql(f"SELECT count(*) FROM {sql}")[0])

    try:
        servers.start()
        agent = managed.agent(tools=[])
        made = [deploy(managed, agent) for _ in range(40)]
        for round in range(3):
            before, total = total, total + len(made)
            postgres.sql(f"UPDATE schedules SET due = {PAST + 60 * round}")
            while (begun := count("schedule_runs")) < total:
                if begun > before:
                    victim = chance.choice(servers.members)
                    victim.kill()
                    victim.start()
            wait_for(lambda n=total: count("events WHERE type = 'reply'") == n, 180, every=0.1)
            wait_for(lambda: not count("jobs WHERE status <> 'done'"), every=0.1)
        runs = list(managed.beta.deployment_runs.list(limit=1000))
        sessions = ids(managed.beta.sessions.list(limit=1000))
        assert len(runs) == total and sorted(run.session_id for run in runs) == sorted(sessions)
    finally:
        managed.close()
        servers.close()
