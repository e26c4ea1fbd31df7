"""The server's queue: slots, fairness, budgets, restarts and reloads."""

import http.client
import threading
from contextlib import suppress

import pytest

from tests.support.harness import wait_for
from tests.support.model import SILENCE, Reply, Status, Stream, bash, by_turn, write
from tests.support.server import read_events


def tasks(reins):
    return [request.texts[0] for request in reins.model.requests]


@pytest.mark.smoke
def test_users_take_turns(reins, server):
    server.settings["slots"] = 1
    ann, bob, go = server.user("ann"), server.user("bob"), threading.Event()
    reins.model.script = lambda _: go.wait(60) and "Done."
    for id in ["a1", "a2", "a3", "a4"]:
        ann.submit(id, id)
    wait_for(lambda: reins.model.requests)
    for id in ["b1", "b2"]:
        assert bob.submit(id, id)["status"] == "queued"
    go.set()
    ann.wait("a4")
    assert tasks(reins) == ["a1", "b1", "a2", "b2", "a3", "a4"]


def test_a_user_has_slots_and_a_queue_of_their_own(reins, server):
    server.settings.update(each_user={"slots": 1, "queued": 1}, users={"bob": {"slots": 2}})
    ann, bob = server.user("ann"), server.user("bob")
    reins.model.script = lambda _: Stream([SILENCE])
    for user, id in [(ann, "a1"), (bob, "b1"), (bob, "b2")]:
        user.submit(id, id)
        wait_for(lambda id=id: id in tasks(reins))
    ann.submit("a2")
    ann.submit("a3", status=429)
    assert [job["id"] for job in ann.get("/v1/jobs?status=queued")["jobs"]] == ["a2"]
    ann.post("/v1/jobs/a2/cancel")
    ann.wait("a2", "cancelled")
    assert tasks(reins) == ["a1", "b1", "b2"] and ann.status("a1") == "running"


def test_a_monthly_budget_holds_over_jobs_removals_and_restarts(reins, server):
    server.settings["users"] = {"ann": {"usd": 1}}
    ann, bob = server.user("ann"), server.user("bob")
    assert "no price" in ann.submit(status=400)["error"]["message"]
    reins.entry.update(price={"input": 4000, "output": 0}, max_output=1)
    server.reload()
    reins.model.script = lambda request: Reply(calls=[write("a", str(request.turn))])
    ann.submit()
    assert "monthly budget" in ann.wait(status="limit")["reason"]
    assert len(reins.model.requests) == 3
    wait_for(lambda: ann.ask("DELETE", "/v1/jobs/job").status == 200)
    server.kill()
    server.start()
    ann.submit("more", status=429)
    assert round(ann.get("/v1/me")["budget"]["spent"], 6) == 1.2
    assert sum(day["input"] for day in ann.get("/v1/usage")["days"]) == 300
    assert bob.get("/v1/usage?all=true")["days"] == []
    bob.run("Done.")


def test_a_parked_job_wakes_by_itself(reins, server):
    server.settings["wake_s"] = 0.1
    reins.entry["retry_s"] = 0
    ann = server.user("ann")
    reins.model.script = [Status(503), "Done."]
    ann.submit()
    wait_for(lambda: ann.status() == "done")
    assert [e["data"]["status"] for e in reins.events() if e["type"] == "end"] == ["parked", "done"]


def test_a_parked_job_can_be_woken_now(reins, server):
    reins.entry["retry_s"] = 0
    ann = server.user("ann")
    reins.model.script = [Status(503), "Done."]
    ann.submit()
    assert "503" in ann.wait(status="parked")["reason"]
    wait_for(lambda: ann.post("/v1/jobs/job/resume")["status"] == "done", 30, every=0.2)


HELD = "echo x >> n; touch ~/begun; until [ -e ~/go ]; do sleep 0.1; done; echo after"


def test_twenty_jobs_and_a_stream_continue_after_kill_9(reins, server):
    ann = server.user("ann")
    reins.model.script = by_turn(bash(HELD))
    for number in range(20):
        ann.submit(f"j{number}")
    stream, seen = ann.open("GET", "/v1/jobs/j0/events"), []
    wait_for(lambda: len(list(reins.state.glob("boxes/*/home/begun"))) == 20, 120)
    server.kill()
    with suppress(http.client.IncompleteRead, OSError):
        seen.extend(read_events(stream))
    server.start()
    stream = ann.open("GET", "/v1/jobs/j0/events", headers={"Last-Event-ID": str(seen[-1]["id"])})
    for box in reins.boxes():
        (box / "home/go").touch()
    assert [event["data"] for event in [*seen, *read_events(stream)]] == reins.events("j0")
    for number in range(20):
        ann.wait(f"j{number}")
        assert ann.ask("GET", f"/v1/jobs/j{number}/changes.patch").body.endswith(b"@@\n+x\n")
    assert [r.last for r in reins.model.requests if r.turn] == [["after\n"]] * 20


def test_sigterm_parks_and_the_next_start_continues_at_once(reins, server):
    ann = server.user("ann")
    reins.model.script = by_turn(bash(HELD))
    ann.submit()
    wait_for(lambda: reins.box_has("begun"))
    watching = ann.open("GET", "/v1/jobs/job/events")
    server.stop()
    watching.close()
    reins.touch_in_box("go")
    server.start()
    assert ann.wait()["changed"] == ["n"]


def test_a_reload_serves_new_jobs_and_a_bad_config_is_refused(reins, server):
    ann, go = server.user("ann"), threading.Event()
    reins.model.script = lambda r: write("a", "") if not r.turn and go.wait(60) else "Done."
    ann.submit("old")
    wait_for(lambda: reins.model.requests)
    reins.entry["model"] = "newer"
    assert "reloaded" in server.reload()
    reins.entry["key"] = {"env": "NOT_SET"}
    assert "NOT_SET" in server.reload()
    reins.config["modles"] = {}
    assert "the old one stays" in server.reload()
    ann.submit("new")
    go.set()
    assert (ann.wait("old")["model"], ann.wait("new")["model"]) == ("m", "newer")
    del reins.config["modles"]


def test_removing_a_user_cancels_their_jobs(reins, server):
    reins.model.script = [Stream([SILENCE])]
    server.user("ann").submit()
    wait_for(lambda: reins.model.requests)
    reins("user", "rm", "ann")
    wait_for(lambda: reins("show", "job", "--json").json["status"] == "cancelled")


def test_a_job_that_can_never_be_opened_fails_and_leaves_the_queue(reins, server):
    ann = server.user("ann")
    reins.files({"a": "text"})
    ann.run(write("b", "more"))
    reins.query("DELETE FROM blobs")
    ann.post("/v1/jobs/job/messages", {"text": "Go on."}, status=None)
    wait_for(
        lambda: reins.query("SELECT status, due, holder FROM jobs") == [("failed", None, None)]
    )
    [job] = ann.get("/v1/jobs")["jobs"]
    assert "cannot be opened: " in job["reason"] and "no blob" in job["reason"]
    assert reins.query("SELECT * FROM mail") == []
    ann.ask("DELETE", "/v1/jobs/job")
    assert ann.get("/v1/jobs")["jobs"] == []


def test_the_log_says_when_a_job_starts_and_how_it_stops(reins):
    reins.env["REINS_LOG"] = "info"
    reins.model.script = [Status(400)]
    lines = reins(*reins.job_arguments(), code=1).err.splitlines()
    assert any("job started" in line for line in lines)
    assert any("warn" in line.lower() and "job stopped: failed: " in line for line in lines)
