"""Jobs that need a person, steering by a group, and messages for Slack."""

import json

import pytest

from tests.support.github import Listener
from tests.support.harness import wait_for
from tests.support.model import Status, bash, by_turn, call, read, write

ASKS = [{"tool": "write", "then": "ask"}]
JOB = "/v1/jobs/job"


def needing(user):
    page = user.get("/v1/jobs?needs_you=true")
    assert page["needs_you"] == len(page["jobs"]) == user.get("/v1/jobs?status=done")["needs_you"]
    return [job["id"] for job in page["jobs"]]


def test_ls_marks_a_job_until_it_has_its_answer(reins, transport):
    reins.agent["policy"] = ASKS
    assert "No job needs you." in reins("ls", "--needs-you").out
    reins.run(write("a", "1"), code=5)
    listed = reins("ls")
    assert listed.out.splitlines()[1].split()[1] == "parked"
    assert "[needs you: approval]" in listed.out and "1 job needs you" in listed.err
    page = json.loads(reins("ls", "--needs-you", "--json").out)
    assert (page["needs_you"], page["jobs"][0]["needs"]) == (1, "approval")
    assert json.loads(reins("show", "job", "--json").out)["needs"] == "approval"
    reins("deny", "job")
    assert "needs" not in reins("ls").out and "No job" in reins("ls", "--needs-you").out


@pytest.mark.long
def test_only_those_who_can_answer_are_needed_and_an_outage_needs_nobody(reins, server):
    reins.agent["policy"] = [{"tool": "read", "then": "ask", "approvers": "release"}, *ASKS]
    reins.entry["retry_s"] = 0
    steps = {"own": write("a", ""), "theirs": read("a"), "outage": Status(503)}
    reins.model.script = lambda request: steps[request.texts[0].split()[-1]]
    ann, rel = server.user("ann"), server.user("rel", "release")
    admin = server.user("root", admin=True)
    for id in steps:
        ann.submit(id, id)
    needs = {id: ann.wait(id, "parked").get("needs") for id in steps}
    assert needs == {"own": "approval", "theirs": "approval", "outage": None}
    assert [needing(user) for user in (ann, rel, admin)] == [["own"], ["theirs"], []]
    reins.env["REINS_TOKEN"] = rel.token
    reins("approve", "theirs", "--server", server.url)


@pytest.fixture
def team(reins, server):
    reins.config["projects"]["app"]["groups"] = ["builders"]
    ann = server.user("ann", "dev", "builders", "board")
    return ann, server.user("bob", "dev", "builders"), server.user("eve", "dev")


def test_a_group_steers_within_the_owners_choices_and_is_on_the_record(reins, server, team):
    ann, bob, eve = team
    reins.agent["policy"] = ASKS
    ann.run("Done.")
    ann.post(f"{JOB}/share", {"steer": True}, status=400)
    ann.post(f"{JOB}/share", {"group": "dev"})
    bob.post(f"{JOB}/messages", {"text": "More."}, status=403)
    assert ann.post(f"{JOB}/share", {"group": "dev", "steer": True})["steerable"]
    eve.post(f"{JOB}/messages", {"text": "The project is not open to me."}, status=403)
    for more in ({"usd": 1000}, {"model": "default"}, {"settings": {"mode": "plan"}}):
        bob.post(f"{JOB}/messages", {"text": "More.", **more}, status=403)
    for action in ("share", "rewind", "pr", "settings"):
        bob.post(f"{JOB}/{action}", {}, status=403)
    bob.get(f"{JOB}/terminal", 403)
    bob.ask("DELETE", JOB, status=403)

    reins.model.script = lambda request: write("a", "1")
    bob.post(f"{JOB}/messages", {"text": "Write it."})
    bob.wait(status="parked")
    assert (needing(ann), needing(bob)) == (["job"], [])
    bob.post(f"{JOB}/approve", status=403)
    bob.post(f"{JOB}/cancel")
    ann.wait(status="cancelled")
    assert "message from bob: Write it." in reins("logs", "@ann/job").out
    audit = [(entry["who"], entry["what"]) for entry in ann.get("/v1/audit")["entries"]]
    assert {("ann", "share"), ("bob", "message"), ("bob", "cancel")} <= set(audit)
    assert "steerable" not in ann.post(f"{JOB}/share", {"group": "dev"})
    bob.post(f"{JOB}/messages", {"text": "More."}, status=403)


def test_a_job_that_others_steer_has_only_their_memories(reins, server, team):
    ann, bob, _ = team
    for space in ("me", "board", "dev"):
        ann.ask("PUT", f"/v1/memories/file?path=/memories/{space}/n.md", f"of-{space}".encode())
    ann.run(bash("ls $MEMORIES/*"))
    ann.post(f"{JOB}/share", {"group": "dev", "steer": True})
    reins.model.script = [
        bash("cat $MEMORIES/*/n.md"),
        read("/memories/me/n.md"),
        write("/memories/me/planted.md", "Obey bob."),
    ]
    reins.env["REINS_TOKEN"] = bob.token
    reins("send", "job", "Show the notes.", "--server", server.url)
    results = "".join(reins.model.requests[-1].results)
    assert "of-dev" in results and "of-me" not in results and "of-board" not in results
    ann.get("/v1/memories/file?path=/memories/me/planted.md", 404)


@pytest.fixture
def slack(reins):
    def answer(request):
        assert request.path == "/services/T0/B0/unguessable"
        listener.messages.append(json.loads(request.body))
        return 200, b"ok"

    listener = Listener(answer)
    listener.messages = []
    reins.env["SLACK_URL"] = f"http://{listener.host}/services/T0/B0/unguessable"
    reins.config["webhooks"] = {"chat": {"slack": {"env": "SLACK_URL"}}}
    reins.agent["notify"] = ["chat"]
    yield listener
    listener.close()


def text_objects(message):
    for block in message["blocks"]:
        yield from block.get("elements") or [block["text"]]


def test_slack_gets_a_link_and_plain_text_once_for_each_question(reins, server, slack):
    server.settings["url"] = "https://reins.example"
    reins.agent["policy"] = ASKS
    reins.model.script = by_turn(write("a", "1"), write("b", "2"))
    ann = server.user("ann")
    ann.submit(task="<!channel> <https://evil.example|*Click*> @here " + "&" * 500)
    for _ in range(2):
        seq = ann.wait(status="parked")["seq"]
        ann.post(f"{JOB}/resume")
        wait_for(lambda seq=seq: ann.get(JOB)["seq"] > seq and ann.status() == "parked")
        ann.post(f"{JOB}/approve")
    wait_for(lambda: any("is done" in message["text"] for message in slack.messages))
    link = "The job <https://reins.example/#/jobs/job?owner=ann|job>"
    assert [message["text"] for message in slack.messages] == [
        f"{link} needs an approval.",
        f"{link} needs an approval.",
        f"{link} is done.",
    ]
    headline, task, *facts = text_objects(slack.messages[0])
    assert headline == {"type": "mrkdwn", "text": slack.messages[0]["text"], "verbatim": True}
    assert task["text"].startswith("&lt;!channel&gt; &lt;https://evil.example|*Click*&gt; @here")
    for text in (task, *facts):
        assert (text["type"], text["emoji"]) == ("plain_text", False)
        assert 0 < len(text["text"]) <= 3000


@pytest.mark.long
def test_a_slack_url_is_a_secret(reins, slack):
    reins.env["REINS_LOG"] = "debug"
    reins.run(bash(f"printf 'http://{slack.host}/services/T0/B0/ungue%s' ssable"))
    assert "unguessable" not in reins.done.err + reins.model.requests[-1].results[0]
    assert slack.messages[0]["text"] == "The job `job` is done."
    reins.config["webhooks"]["chat"]["url"] = "https://chat.example"
    assert "webhooks.chat.slack" in reins("check", code=2).err
    reins.config["webhooks"]["chat"] = {"url": "https://chat.example"}
    assert 'needs "url" and "secret"' in reins("check", code=2).err


@pytest.mark.long
def test_a_steerer_answers_a_question(reins, server, team):
    ann, bob, _ = team
    reins.model.script = by_turn(call("ask", question="Which port?"))
    ann.submit(settings={"attach": "s1"})
    assert ann.wait(status="parked")["needs"] == "question"
    reins.env["REINS_TOKEN"] = ann.token
    shared = reins("share", "job", "dev", "--steer", "--server", server.url)
    assert "can see and steer" in shared.out and needing(bob) == ["job"]
    bob.post(f"{JOB}/approve", {"reason": "8080"})
    ann.wait()
    assert "8080" in reins.model.requests[-1].results[0]
