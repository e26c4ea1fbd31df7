from datetime import UTC, datetime

from tests.managed.client import message, of_type, text_of
from tests.support.harness import wait_for
from tests.support.model import bash, by_turn

PAST = 1700000040
LEAP_DAYS = {"type": "cron", "expression": "0 20 29 2 *", "timezone": "America/New_York"}


def deploy(managed, agent=None, **settings):
    usual = {
        "name": "Scan",
        "agent": (agent or managed.agent()).id,
        "environment_id": managed.environment.id,
        "initial_events": [message("Run the scan.")],
        "schedule": LEAP_DAYS,
    }
    return managed.beta.deployments.create(**{**usual, **settings})


def runs_of(managed, deployment, **filters):
    return list(managed.beta.deployment_runs.list(deployment_id=deployment.id, **filters))


def fire(managed, deployment, due=PAST):
    """Makes a deployment due by moving its stored time into the past, and returns that run."""
    where = f"key = '/{deployment.id}' AND due IS NOT NULL"
    managed.reins.query(f"UPDATE schedules SET due = {due} WHERE {where}")

    def find():
        runs = runs_of(managed, deployment, trigger_type="schedule")
        return [run for run in runs if run.trigger_context.scheduled_at.timestamp() == due]

    [run] = wait_for(find, every=0.05)
    return run


def follow(managed, run):
    assert run.error is None
    return managed.follow(managed.beta.sessions.retrieve(run.session_id))


def flow_schedule(managed):
    managed.model.script = by_turn(bash("echo scanned >> log; cat log"), "Nothing found.")
    api, deployment = managed.beta.deployments, deploy(managed)
    upcoming = deployment.schedule.upcoming_runs_at
    assert [(at.month, at.day, at.hour) for at in upcoming] == [(3, 1, 1)] * 5
    assert upcoming[0] > datetime.now(UTC) and deployment.schedule.last_run_at is None

    assert api.pause(deployment.id).paused_reason.type == "manual"
    trial = api.run(deployment.id)
    follow(managed, trial).idle()
    assert api.unpause(deployment.id).schedule.last_run_at is None

    run = fire(managed, deployment)
    session = follow(managed, run)
    events = session.idle()
    assert text_of(of_type(events, "user.message")[0]) == "Run the scan."
    assert text_of(of_type(events, "agent.tool_result")[0]).count("scanned") == 1
    assert session.created.deployment_id == deployment.id
    assert runs_of(managed, deployment) == [run, trial]
    listed = managed.beta.sessions.list(deployment_id=deployment.id)
    assert [each.id for each in listed] == [run.session_id, trial.session_id]
    archived = api.archive(deployment.id)
    assert archived.schedule.last_run_at and archived.schedule.upcoming_runs_at == []
