"""Batches that a server runs: their budgets, their quotas, and life without a client."""

import threading

import pytest

from tests.e2e.test_batch import lines_for, save, statuses
from tests.support.harness import once, wait_for
from tests.support.model import Reply, write


@pytest.fixture
def priced(reins):
    """Each reply costs $0.40."""
    reins.entry["price"] = {"input": 400, "output": 0}
    reins.model.script = lambda _: Reply("Done.", usage=(1000, 0, 1))


def sign_in(reins, server):
    ann = server.user("ann")
    reins.env.update(REINS_SERVER=server.url, REINS_TOKEN=ann.token)
    return ann


def lines(count):
    return lines_for(*map(str, range(count)), project="app")


def stored_statuses(user, name):
    return sorted(job["status"] for job in user.get(f"/v1/batches/{name}")["jobs"])


def test_the_budget_holds_with_no_client_and_over_a_restart(reins, server, priced):
    go = threading.Event()
    reins.model.script = once(go.is_set, Reply("Done.", usage=(1000, 0, 1)))
    ann = sign_in(reins, server)
    command = [*save(reins, lines(8)), "-j", 4]
    running = reins.start(*command, "--usd", 1)
    wait_for(lambda: reins.model.requests)
    running.kill()
    go.set()
    name = (reins.out / ".batch").read_text()
    wait_for(lambda: stored_statuses(ann, name) == ["done"] * 3 + ["limit"] * 5)
    server.kill()
    server.start()
    assert "batch's cost limit" in reins(*command, "--usd", 1, code=1).out
    assert len(reins.model.requests) == 3
    assert "8 of 8 done" in reins(*command, "--usd", 100).out
    assert len(reins.model.requests) == 8


def test_the_owners_monthly_budget_holds_inside_a_larger_one(reins, server, priced):
    server.settings["users"] = {"ann": {"usd": 1}}
    reins.model.script = lambda r: Reply(calls=[write("a", str(r.turn))], usage=(1000, 0, 1))
    sign_in(reins, server)
    out = reins(*save(reins, lines(2)), "-j", 1, "--usd", 100, code=1).out
    assert out.count("monthly budget") == 2 and len(reins.model.requests) == 3
    assert "is spent" in reins(*save(reins, lines(3)), "--usd", 100, code=5).out
    assert statuses(reins) == {"0": "limit", "1": "limit", "2": "queued"}


def test_lines_over_the_quota_are_submitted_as_others_finish(reins, server):
    server.settings["users"] = {"ann": {"queued": 2}}
    ann, go = sign_in(reins, server), threading.Event()
    reins.model.script = once(go.is_set, "Done.")
    running = reins.start(*save(reins, lines(5)), "-j", 1)
    wait_for(lambda: reins.model.requests)
    assert len(ann.get("/v1/jobs")["jobs"]) == 2
    go.set()
    assert "5 of 5 done" in running.finish(0).out


def test_a_bad_line_on_a_later_page_stores_nothing(reins, server):
    ann = sign_in(reins, server)
    bad = {"id": "bad", "task": "It names no project."}
    assert "line 151" in reins(*save(reins, [*lines(150), bad]), code=2).err
    assert ann.get("/v1/jobs")["jobs"] == []


def test_a_batch_is_its_owners_alone_and_goes_with_its_last_job(reins, server):
    reins.config["projects"]["app"]["groups"] = ["dev"]
    ann, bob = server.user("ann", "dev"), server.user("bob", "sales")
    body = {"lines": lines(1)}
    ann.ask("PUT", "/v1/batches/night", body, 200)
    ann.wait("night-0")
    bob.ask("GET", "/v1/batches/night", None, 404)
    assert bob.ask("PUT", "/v1/batches/night", body).status in (403, 404)
    ann.ask("PUT", "/v1/batches/a-b", body, 400)
    ann.ask("PUT", "/v1/batches/night", {"lines": lines(1) * 2}, 400)
    ann.ask("PUT", "/v1/batches/night", {"lines": [{**lines(1)[0], "task": "Other."}]}, 409)
    wait_for(lambda: ann.ask("DELETE", "/v1/jobs/night-0").status == 200)
    ann.ask("GET", "/v1/batches/night", None, 404)


def fill_the_only_slot(reins, ann):
    """Returns the event that lets the job in the slot end."""
    go, before = threading.Event(), len(reins.model.requests)
    reins.model.script = once(go.is_set, Reply("Done.", usage=(1000, 0, 1)))
    ann.submit("blocker")
    wait_for(lambda: len(reins.model.requests) > before)
    return go


def test_a_line_does_not_replace_a_job_that_was_submitted_on_its_own(reins, server):
    server.settings["slots"] = 1
    ann = server.user("ann")
    go = fill_the_only_slot(reins, ann)
    ann.submit("night-0", "My own task.")
    ann.ask("PUT", "/v1/batches/night", {"lines": lines(1)}, 409)
    go.set()
    assert ann.wait("night-0")["task"] == "My own task."


def queue_two_ended_lines_again(reins, server):
    """Line 0 waits for a new attempt, and line 1 to resume after the batch's cost limit."""
    server.settings["slots"] = 1
    ann = server.user("ann")
    ann.ask("PUT", "/v1/batches/night", {"lines": lines(2), "usd": 0.1}, 200)
    ann.wait("night-1", "limit")
    go = fill_the_only_slot(reins, ann)
    ann.ask("PUT", "/v1/batches/night", {"lines": lines(2), "retry": ["done"], "usd": 9}, 200)
    assert stored_statuses(ann, "night") == ["queued", "queued"]
    return ann, go


@pytest.mark.parametrize("id", ["night-0", "night-1"])
def test_a_line_that_is_queued_again_can_be_cancelled(reins, server, priced, id):
    ann, go = queue_two_ended_lines_again(reins, server)
    ann.post(f"/v1/jobs/{id}/cancel")
    wait_for(lambda: ann.status(id) == "cancelled" or len(reins.model.requests) > 2)
    assert len(reins.model.requests) == 2
    go.set()


def test_a_resumed_line_runs_even_if_the_server_that_claimed_it_died(reins, server, priced):
    ann, go = queue_two_ended_lines_again(reins, server)
    server.kill()
    go.set()
    reins.query(
        "UPDATE jobs SET holder = (SELECT holder FROM jobs WHERE id = 'blocker')"
        " WHERE id = 'night-1'"
    )
    server.start()
    ann.wait("night-1")
