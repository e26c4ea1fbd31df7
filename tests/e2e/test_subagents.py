"""task, then, --after and --tries."""

import json
import signal
import threading

import pytest

from tests.support.harness import wait_for
from tests.support.model import Reply, Status, bash, call, edit, read, write


def task(prompt, **more):
    return call("task", prompt=prompt, **more)


def scripts(reins, **by_task):
    """Each conversation plays the steps of its task; the job's own is "main"."""

    def step(request):
        steps = by_task[
            request.texts[0].split()[0] if request.texts[0] != "Do the task." else "main"
        ]
        chosen = steps[request.turn] if request.turn < len(steps) else "Finished."
        return chosen(request) if callable(chosen) else chosen

    reins.model.script = step


@pytest.fixture(autouse=True)
def with_tasks(reins):
    reins.agent["tools"] = ["bash", "read", "write", "edit", "task"]


def test_subagents_run_side_by_side_on_forks_and_are_merged(reins):
    reins.files({"a": "1\n2\n3\n4\n5\n", "gone": ""})
    both = threading.Barrier(2)
    scripts(
        reins,
        main=[write("mine", "parent"), [task("one"), task("two")], bash("cat a; ls")],
        one=[edit("a", "1", "one"), lambda _: both.wait(60) < 2 and "Did one."],
        two=[
            bash("cat mine; sed -i s/5/two/ a; rm gone"),
            lambda _: both.wait(60) < 2 and "Did two.",
        ],
    )
    results = reins.run()
    assert results[1] == "Did one.\n[Subagent 2: done. Merged into your workspace: a.]"
    assert results[3] == "one\n2\n3\n4\ntwo\na\nmine\n"
    (second,) = [r for r in reins.model.requests if r.texts[0] == "two" and r.turn]
    assert second.results == ["parent"] and "Do the task." not in second.texts
    assert reins.result["usage"]["input"] == 100 * len(reins.model.requests)
    assert [job["id"] for job in reins("ls", "--json").json["jobs"]] == ["job"]
    assert "Did one." in reins("logs", "job~2").out and not reins.boxes()
    reins("rm", "job")
    reins("logs", "job~2", code=2)


@pytest.mark.smoke
def test_a_conflict_is_reported_and_loses_nothing(reins):
    reins.files({"a": "old\n"})
    scripts(
        reins,
        main=[[task("one"), task("two")], read(".reins/conflicts/2/a")],
        one=[[write("a", "one\n"), write("d", "file")]],
        two=[[write("a", "two\n"), write("b", ""), write("d/e", "below")]],
    )
    results = reins.run()
    assert "CONFLICT" in results[1] and "as you had them: a, d/e." in results[1]
    assert results[2] == "     1\ttwo\n"
    assert reins.final_files() == {"a": b"one\n", "b": b"", "d": b"file"}


def test_a_subagents_warnings_reach_its_parent_once(reins):
    short = Reply(text="Cut short.", usage=(2048, 0, 5))
    scripts(reins, main=[task("one " + "a long task " * 3000), task("More.", id=1)], one=[short])
    results = reins.run()
    assert "[Its warning: the server truncated a prompt" in results[0]
    assert "warning" not in results[1]
    (warning,) = reins.result["warnings"]
    assert warning.startswith("subagent 1: the server truncated a prompt")
    assert warning[:50] in reins.done.err


def test_the_warnings_of_the_try_that_is_kept_are_the_jobs(reins):
    reins.agent["prompt"] = "A long prompt. " * 3000
    reins.model.script = lambda _: Reply(text="Done.", usage=(2048, 0, 5))
    reins.run(flags=["--tries", "2", "--check", "true"])
    (warning,) = reins.result["warnings"]
    assert warning.startswith("the server truncated a prompt")


def test_a_follow_up_has_the_conversation_and_the_parents_newer_files(reins):
    scripts(
        reins,
        main=[task("one"), edit("a", "1", "2"), task("Go on.", id=1), task("x", id=3)],
        one=[write("a", "1"), "First.", edit("a", "2", "3"), "Second."],
    )
    results = reins.run()
    assert results[2].startswith("Second.\n[Subagent 1: done") and "no subagent 3" in results[3]
    assert reins.final_files() == {"a": b"3"}
    assert reins.result["usage"]["input"] == 100 * len(reins.model.requests)


def test_presets_depth_and_protection(reins):
    reins.config["models"]["small"] = {**reins.entry, "model": "small"}
    reins.agent.update(model="main", protect=["locked"])
    reins.config["agents"]["helper"] = {
        "model": "small",
        "description": "Helps.",
        "tools": ["write", "task"],
    }
    reins.config["tools"] = {"task": {"agents": ["helper"], "depth": 1}}
    scripts(
        reins,
        main=[task("one"), task("x", agent="default")],
        one=[task("two"), write("locked", "")],
    )
    results = reins.run()
    assert (
        "protected" in results[0] and "unknown agent" in results[1] and not reins.result["changed"]
    )
    first, child = reins.model.requests[0], reins.model.requests[2]
    assert "helper: Helps." in json.dumps(first.body["tools"])
    assert child.body["model"] == "small" and "only 1 deep" in child.last[0]
    for wrong in [{"hide": ["more"]}, {"then": "helper"}, {"then": "nobody"}]:
        reins.config["agents"]["helper"] = wrong
        reins("check", code=2)


def test_subagents_count_against_the_parents_dollars(reins):
    reins.entry["price"] = {"input": 1000, "output": 0}
    reins.agent["limits"] = {"usd": 0.5}
    endless = [write("a", str(n)) for n in range(99)]
    scripts(reins, main=[[task("one"), task("two")]], one=endless, two=endless)
    reins.run(code=3)
    assert len(reins.model.requests) == 5 and reins.result["usage"]["usd"] == pytest.approx(0.5)


def test_a_follow_up_to_a_subagent_without_a_log_is_an_error(reins):
    def empty_its_log(_):
        """A process that is killed as it starts a subagent leaves such a row."""
        reins.query("DELETE FROM events WHERE job = 'job~1'")
        reins.query("UPDATE jobs SET seq = 0 WHERE key = 'job~1'")
        return task("Go on.", id=1)

    scripts(reins, main=[task("one"), empty_its_log], one=["First."])
    assert "there is no job" in reins.run()[1]


HELD = "echo x >> n; touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; echo after"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_subagents_resume_with_their_parent(reins, how):
    scripts(reins, main=[[task("one"), task("two")]], one=[write("a", "")], two=[bash(HELD)])
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun") and len(reins.model.requests) == 4)
    wait_for(lambda: reins("show", "job~1", "--json").json["status"] == "done")
    job.signal(how).finish()
    reins.touch_in_box("go")
    reins.run()
    assert reins.final_files() == {"a": b"", "n": b"x\n"} and len(reins.model.requests) == 6


@pytest.mark.parametrize("parked", [False, True])
def test_cancelling_the_parent_ends_them_and_keeps_their_work(reins, parked):
    scripts(reins, main=[task("one")], one=[task("two")], two=[bash(HELD)])
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    if parked:
        job.signal(signal.SIGTERM).finish(5)
    reins("cancel", "job")
    assert reins.result["changed"] == ["n"] and not reins.boxes()
    assert reins("show", "job~1~1", "--json").json["status"] == "cancelled"


def test_a_subagents_question_is_answered_on_the_parent(reins):
    reins.config["policy"] = [{"tool": "write", "then": "ask"}]
    scripts(reins, main=[[task("one"), task("two")]], one=[write("a", "")], two=[write("a", "")])
    reins.run(code=5)
    assert reins.result["approval"]["tool"] == "write"
    reins("approve", "job")
    reins.run(code=5)
    reins("deny", "job", "No.")
    results = reins.run()
    assert "Merged" in results[0] and "changed no files" in results[1]


def test_a_family_shares_one_slot_and_no_kept_vm(reins, sshd):
    reins.config["vms"]["host"].update(slots=1, keep=True, box=True)
    scripts(reins, main=[bash("true"), task("one")], one=[bash("touch a")])
    reins.run()
    (kept,) = reins.vms()
    assert reins.result["changed"] == ["a"]
    reins("vm", "rm", kept["name"])


def test_a_subagent_has_no_right_that_its_owner_lacks(reins, server):
    reins.config["agents"]["deploy"] = {"groups": ["ops"]}
    reins.config["agents"]["chain"] = {"then": "deploy"}
    reins.config["tools"] = {"task": {"agents": ["deploy"]}}
    reins.entry["price"] = {"input": 1000, "output": 0}
    ann, bob = server.user("ann"), server.user("bob", "ops")
    scripts(reins, main=[task("one")], one=[write("a", "")])
    for user, changed in [(ann, []), (bob, ["a"])]:
        user.submit()
        assert user.wait()["changed"] == changed
        assert len(user.get("/v1/jobs")["jobs"]) == 1
    assert bob.get("/v1/me")["budget"]["spent"] == pytest.approx(0.4)
    assert "not open to ann" in ann.get("/v1/jobs/job~1")["reason"]
    ann.get("/v1/jobs/job~1?owner=bob", 404)
    ann.submit("more", agent="chain", status=403)


def test_then_hands_the_answer_and_the_overlay_to_the_next_agent(reins):
    reins.agent.update(then="review", check="test -e a")
    reins.config["agents"]["review"] = {"prompt": "You review.", "tools": ["bash"]}
    steps = [
        bash("echo 1 > a; touch ~/mine"),
        "Wrote a.",
        bash("cat a; ls ~; echo 2 >> a"),
        "Fine.",
    ]
    assert reins.run(*steps) == ["1\n"]
    review = reins.model.requests[-1]
    assert "You review." in review.system and len(review.body["tools"]) == 1
    told = "\n".join(review.texts)
    assert "Do the task." in told and "uncommitted: a." in told and "Wrote a." in told
    assert (reins.result["answer"], reins.result["turns"]) == ("Fine.", 4)
    assert reins.final_files() == {"a": b"1\n2\n"} and not reins.boxes()
    assert reins.run() and len(reins.model.requests) == 4


@pytest.mark.quick_server
def test_after_begins_where_another_job_ended(reins, transport):
    reins.files({"a": "base\n"})
    reins.run(write("b", "first\n"), "Wrote b.")
    reins.files({"a": "moved on\n"})
    reins.model.script = [bash("cat a b; touch c")]
    for _ in range(2):
        done = reins("run", "Review.", "--after", "job", "--id", "next", "--json")
    assert done.json["changed"] == ["b", "c"] and len(reins.model.requests) == 4
    assert reins.model.requests[-1].results == ["base\nfirst\n"]
    assert "Wrote b." in "".join(reins.model.requests[-1].texts)
    reins("run", "Review.", "--after", "job", "-C", reins.project, code=2)
    reins("run", "Review.", "--after", "nothing", code=2)


@pytest.mark.quick_server
def test_tries_keep_the_first_that_passes(reins, transport):
    firsts, all_three = (
        iter([bash("sleep 999"), write("bad", ""), write("good", "")]),
        threading.Barrier(3),
    )

    def step(request):
        if request.turn:
            return Reply(text=f"I did {request.results[0][:12]}")
        all_three.wait(60)
        return next(firsts)

    reins.model.script = step
    reins.run(flags=["--tries", "3"], code=2)
    reins.run(flags=["--tries", "3", "--check", "test -e good"])
    assert (reins.result["changed"], reins.result["answer"]) == (["good"], "I did Created good")
    assert reins.result["usage"]["input"] >= 400 and not reins.boxes()
    assert "Created good" in (reins.out / "trajectory.json").read_text()


def test_if_no_try_passes_the_job_has_the_first_ones_work(reins):
    reins.model.script = lambda request: "Done." if request.turn else write("a", "")
    reins.run(flags=["--tries", "2", "--check", "test -e more"], code=4)
    assert reins.result["changed"] == ["a"]
    reins.model.script = [write("more", "")]
    assert reins("send", "job", "Add more.", "--json").json["changed"] == ["a", "more"]


def test_subagents_are_shared_and_removed_with_their_parent(reins, server):
    ann, bob = server.user("ann", "dev"), server.user("bob", "dev")
    scripts(reins, main=[task("one")], one=[write("a", "")])
    ann.submit()
    ann.wait()
    bob.get("/v1/jobs/job~1", 404)
    bob.post("/v1/jobs", {"task": "main", "after": "ann/job"}, 404)
    ann.post("/v1/jobs/job/share", {"group": "dev"})
    assert bob.get("/v1/jobs/job~1")["changed"] == ["a"]
    wait_for(lambda: ann.ask("DELETE", "/v1/jobs/job").status == 200)
    ann.get("/v1/jobs/job~1", 404)


def test_a_fork_has_the_subagents_work_but_not_the_subagent(reins):
    scripts(
        reins,
        main=[task("one"), "Done.", task("More.", id=1), read("a")],
        one=[write("a", "mine")],
    )
    reins.run()
    reins("fork", "job", "--turn", "2", "Go on.", "--id", "forked")
    refused, seen = reins.model.requests[-1].results[-2:]
    assert "no subagent" in refused and "mine" in seen


def test_a_later_agent_must_pass_the_earlier_ones_check(reins):
    reins.agent.update(then="review", check="test -s a")
    reins.config["agents"]["review"] = {"tools": ["write"]}
    reins.run(
        write("a", "x"), "Wrote a.", write("a", ""), "Tidied.", write("a", "again"), "Mended."
    )
    assert (reins.result["answer"], reins.final_files()) == ("Mended.", {"a": b"again"})


def test_a_subagent_whose_work_cannot_be_merged_is_still_paid_for(reins):
    text = "1\n2\n3\n4\n5\n"
    reins.files({"a": text})

    def outage(_):
        wait_for(lambda: any(r.texts[0] == "one" and r.turn for r in reins.model.requests))
        return Status(503)

    reins.entry["retry_s"] = 0
    one, two = [edit("a", "1", "one")], [edit("a", "5", "two"), outage]
    scripts(reins, main=[[task("one"), task("two")]], one=one, two=two)
    reins.run(code=5)
    reins.query(f"DELETE FROM blobs WHERE length(data) = {len(text)}")
    two.pop()
    reins.run(code=1)
    assert "no blob" in reins.events()[-1]["data"]["reason"]
    assert reins("show", "job", "--json").json["usage"]["input"] == 500
