"""The monthly budgets of groups and of the server."""

import pytest

from tests.support.cluster import Servers
from tests.support.harness import wait_for
from tests.support.model import Reply, call, write


@pytest.fixture(autouse=True)
def endless_at_a_dollar_a_reply(reins):
    reins.entry.update(price={"input": 10_000, "output": 0}, max_output=1)
    reins.model.script = lambda request: Reply(calls=[write("a", str(request.turn))])


def refusal(user):
    return user.submit("refused", status=429)["error"]["message"]


def test_a_groups_budget_is_shared_and_outlasts_its_members_and_the_server(reins, server):
    server.settings["groups"] = {"dev": {"usd": 5}, "ops": {"usd": 100}}
    ann, bob = server.user("ann", "dev", "ops"), server.user("bob", "dev")
    eve, admin = server.user("eve", "ops"), server.user("root", admin=True)
    ann.submit()
    bob.ask("POST", "/v1/jobs", {"id": "job", "task": "Go.", "project": "app"})
    assert "group dev's monthly budget of $5 " in ann.wait(status="limit")["reason"]
    wait_for(lambda: all(j["status"] == "limit" for j in bob.get("/v1/jobs")["jobs"]))
    assert len(reins.model.requests) == 5
    reins("user", "set", "ann", "--group", "ops")
    server.kill()
    server.start()
    assert "group dev's monthly budget of $5 is spent" in refusal(bob)
    assert bob.get("/v1/me")["shared_budgets"] == [{"group": "dev", "usd": 5, "used_up": True}]
    assert admin.get("/v1/me")["shared_budgets"][0]["spent"] == 5
    ann.run("Done.", id="elsewhere")
    eve.run("Done.")


@pytest.mark.long
def test_the_servers_budget_covers_everybody_and_their_subagents(reins, server):
    server.settings.update(usd=3, each_user={"usd": 50})
    reins.agent["tools"] = ["write", "task"]
    endless = reins.model.script
    reins.model.script = lambda request: (
        call("task", prompt="Go on.") if request.texts[0] == "Do the task." else endless(request)
    )
    ann, admin = server.user("ann"), server.user("root", admin=True)
    ann.submit()
    assert "server's monthly budget of $3 " in ann.wait(status="limit")["reason"]
    assert len(reins.model.requests) == 3
    assert "the server's monthly budget of $3 is spent" in refusal(admin)
    lines = [{"id": "a", "task": "Go.", "project": "app"}]
    (refused,) = ann.ask("PUT", "/v1/batches/night", {"lines": lines}, 200).json["refused"]
    assert "server's monthly budget" in refused["reason"]
    server.settings["usd"] = 4
    server.reload()
    admin.run("Done.")
    server.stop()
    reins.query("UPDATE group_spending SET day = day - 40")
    server.start()
    admin.run("Done.", id="next-month")


@pytest.mark.long
def test_jobs_under_overlapping_budgets_all_end(reins, server):
    server.settings.update(usd=60, groups={name: {"usd": 40} for name in "abc"})
    users = [server.user(groups, *groups) for groups in ["ab", "bc", "ca"]]
    lines = [{"id": str(n), "task": "Go.", "project": "app"} for n in range(4)]
    for user in users:
        user.ask("PUT", "/v1/batches/b", {"usd": 30, "lines": lines}, 200)
    for user in users:
        for job in user.get("/v1/jobs")["jobs"]:
            user.wait(job["id"], "limit")
    report = reins("usage", "--by", "group", "--json").json
    assert report["total"]["usd"] == len(reins.model.requests) <= 60
    assert max(row["usd"] for row in report["rows"]) == 40


@pytest.mark.long
def test_several_servers_share_a_groups_budget(reins, postgres):
    servers = Servers(reins, postgres, 2)
    try:
        servers.settings.update(slots=1, groups={"dev": {"usd": 5}})
        ann, bob = servers.user("ann", "dev"), servers.user("bob", "dev")
        endless, ready = reins.model.script, []
        reins.model.script = lambda request: wait_for(lambda: ready) and endless(request)
        servers.start()
        ann.submit()
        bob.submit()
        wait_for(lambda: len(reins.model.requests) == 2)
        assert len({servers.asker(request) for request in reins.model.requests}) == 2
        ready.append(True)
        for user in [ann, bob]:
            assert "group dev's monthly budget" in user.wait(status="limit")["reason"]
        for member in servers.members:
            assert "group dev's" in refusal(member.acting(ann))
        report = servers[1].reins("usage", "--by", "group", "--json").json
        assert report["rows"][0]["usd"] == len(reins.model.requests) <= 10
        assert report["rows"][0]["jobs"] == 2
    finally:
        servers.close()


@pytest.mark.long
def test_a_new_user_does_not_inherit_the_spending_of_a_removed_namesake(reins, server):
    server.settings["each_user"] = {"usd": 1}
    server.user("bob").run("Done.")
    reins("user", "rm", "bob")
    server.user("bob").run("Done.")


@pytest.mark.long
def test_an_older_job_cannot_go_on_with_a_model_that_has_no_price(reins, server):
    del reins.entry["price"]
    server.settings["groups"] = {"dev": {"usd": 5}}
    ann = server.user("ann")
    ann.run("Done.")
    reins("user", "set", "ann", "--group", "dev")
    ann.post("/v1/jobs/job/messages", {"text": "More."})
    assert 'the model "main" has no price' in ann.wait(status="failed")["reason"]
    assert len(reins.model.requests) == 1
