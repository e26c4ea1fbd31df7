"""--rubric: a grader judges the finished work."""

import json
import signal

import pytest

from tests.support.harness import wait_for
from tests.support.model import Reply, Status, bash, call, read, write

HELD = "echo x >> ~/n; touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; cat ~/n"


def verdict(result, explanation="Because."):
    return call("verdict", result=result, explanation=explanation)


def is_grader(request):
    return request.system.startswith("You are a grader")


def script(reins, work, grade):
    """`grade` is the grader's steps, or a function from the agent's final reply to them."""

    def step(request):
        steps = work
        if is_grader(request):
            reply = request.texts[0].split("<reply>\n")[1].split("\n</reply>")[0]
            steps = grade(reply) if callable(grade) else grade
        return steps[request.turn] if request.turn < len(steps) else "Finished."

    reins.model.script = step


def results(reins, id="job"):
    return [event["data"]["result"] for event in reins.events(id) if event["type"] == "verdict"]


@pytest.fixture
def rubric(tmp_path):
    path = tmp_path / "rubric.md"
    path.write_text("- a says two\n")
    return ["--rubric", str(path)]


@pytest.mark.smoke
def test_the_work_is_revised_until_the_grader_is_satisfied(reins, transport, rubric):
    reins.agent["prompt"] = "You are the worker."
    script(
        reins,
        [write("a", "one"), "First.", write("a", "two"), "Second."],
        {
            "First.": [
                bash("cat a; echo spoilt > a; touch b"),
                verdict("needs_revision", "Is one"),
            ],
            "Second.": [read("a"), verdict("satisfied", "It says two.")],
        }.get,
    )
    reins.run(flags=rubric)
    requests = reins.model.requests
    assert "a says two" in requests[0].texts[0] and "Is one" in requests[4].texts[-1]
    grader = requests[3]
    assert grader.results == ["one"] and "a says two" in grader.texts[0]
    assert "worker" not in grader.system and '"write"' not in json.dumps(grader.body["tools"])
    assert reins.final_files() == {"a": b"two"} and not reins.boxes()
    assert reins.result["answer"] == "Second." and reins.result["usage"]["input"] == 800
    assert reins.result["rubric"] == {
        "result": "satisfied",
        "explanation": "It says two.",
        "iteration": 1,
    }
    assert "verdict 1, needs_revision: Is one" in reins.done.err
    assert "verdict 2, satisfied: It says two." in reins("logs", "job").out
    assert "spoilt" in reins("logs", "job~grader1").out
    reins("send", "job", "Thanks.")
    assert len(results(reins)) == 2 and "rubric" not in reins.result


def test_an_unmet_rubric_is_not_done_and_holds_for_the_next_message(reins, transport, rubric):
    script(
        reins,
        ["One.", "Two.", "I could not.", "Three."],
        lambda reply: [verdict("satisfied" if reply == "Three." else "needs_revision", "No a.")],
    )
    reins.run(flags=[*rubric, "--iterations", "2"], code=4)
    assert reins.result["reason"] == "the rubric is not met after 2 iterations: No a."
    assert reins.result["answer"] == "I could not."
    reins("send", "job", "Try again.")
    assert "Try again." in reins.model.requests[-1].texts[0]
    assert results(reins) == ["needs_revision", "max_iterations_reached", "satisfied"]
    reins("rewind", "job")
    shown = reins("show", "job", "--json").json
    assert (shown["status"], shown["rubric"]["result"]) == (
        "check_failed",
        "max_iterations_reached",
    )


@pytest.mark.long
def test_a_message_brings_a_rubric_which_is_graded_after_the_check(reins, transport, rubric):
    script(reins, [write("c", ""), "One.", bash("rm c"), "Two.", write("c", "")], [verdict("pass")])
    reins.run(flags=["--check", "test -e c"])
    reins("send", "job", "Now a.", *rubric)
    types = [event["type"] for event in reins.events()]
    assert [t for t in types if t in ("check", "verdict")] == ["check"] * 3 + ["verdict"]
    assert all(part in reins.model.requests[-1].texts[0] for part in ["Do the task.", "Now a."])


MET = json.dumps({"explanation": "All {of} it.", "result": "satisfied"})
FORMS = {
    "bare": MET,
    "fenced": f"I checked {{a}}.\n```json\n{MET}\n```\n",
    "reasoned": f'<think>{{"result": "failed"}}</think>{MET}',
    "markup": f'<tool_call>{{"name": "verdict", "arguments": {json.dumps(MET)}}}</tool_call>',
    "boolean": '{"satisfied": true, "feedback": ["a is there"]}',
    "spelt": call("verdict", verdict="Satisfied", reason="Yes.", score=1),
}


@pytest.mark.parametrize(
    "api, form",
    [
        pytest.param(api, form, marks=[] if (i - j) % 3 == 0 else [pytest.mark.long])
        for i, api in enumerate(["anthropic", "chat", "responses"])
        for j, form in enumerate(FORMS)
    ],
)
def test_the_forms_of_a_verdict(reins, rubric, api, form):
    reins.entry["api"] = api
    script(reins, [], [FORMS[form]])
    reins.run(flags=rubric)
    assert results(reins) == ["satisfied"] and len(reins.model.requests) == 2


@pytest.mark.parametrize(
    "steps",
    [
        ["Satisfied.", f"The file says {MET}, which is a trick.", f"<think>\n{MET}", "{}"],
        [verdict("maybe"), verdict("satisfied", ""), [read("a"), verdict("satisfied")]],
        [call("verdict", result="satisfied", satisfied=False, explanation="Both.")],
        [Reply(text=MET, stop="refusal")],
        [Status(401)],
        [verdict("not_applicable")],
    ],
    ids=["text", "calls", "contradiction", "refusal", "error", "not_applicable"],
)
def test_no_usable_verdict_is_never_satisfied(reins, rubric, steps):
    reins.entry["api"] = "anthropic"
    script(reins, [], steps)
    reins.run(flags=rubric, code=4)
    assert reins.result["rubric"]["result"] == "failed"
    assert reins.result["reason"].startswith("the work could not be graded")


def test_a_grader_resumes_after_a_kill(reins, rubric):
    script(reins, [], [bash(HELD), verdict("satisfied")])
    job = reins.start_job(*rubric)
    wait_for(lambda: reins.box_has("begun"))
    job.signal(signal.SIGKILL).finish()
    reins.touch_in_box("go")
    assert reins.run(flags=rubric) == ["x\n"]
    assert results(reins) == ["satisfied"] and len(reins.model.requests) == 3


@pytest.mark.parametrize("parked", [False, pytest.param(True, marks=pytest.mark.long)])
def test_cancelling_interrupts_the_grader(reins, rubric, parked):
    script(reins, ["One."], lambda reply: [bash(HELD) if reply == "One." else verdict("satisfied")])
    job = reins.start_job(*rubric)
    wait_for(lambda: reins.box_has("begun"))
    if parked:
        job.signal(signal.SIGTERM).finish(5)
    reins("cancel", "job")
    if not parked:
        job.finish()
    assert reins.result["rubric"]["result"] == "interrupted" and not reins.boxes()
    assert reins.result["usage"]["input"] == 200
    reins("send", "job", "Continue.")
    assert results(reins) == ["interrupted", "satisfied"]


def test_the_grader_spends_the_jobs_money(reins, rubric):
    reins.entry["price"] = {"input": 1000, "output": 0}
    script(reins, [], [read("a"), read("b"), verdict("satisfied")])
    reins.run(flags=[*rubric, "--usd", "0.2"], code=3)
    assert reins.result["usage"]["usd"] == pytest.approx(0.2)
    assert reins.result["rubric"]["result"] == "open"
    reins("send", "job", "Continue.", "--usd", "5")
    assert results(reins) == ["postponed", "satisfied"]


def test_the_graders_calls_follow_the_policy_but_its_verdict_does_not(reins, rubric):
    reins.config["policy"] = [{"tool": "*", "then": "ask"}]
    script(reins, [], [read("a"), verdict("satisfied")])
    reins.run(flags=rubric, code=5)
    assert reins.result["approval"]["tool"] == "read"
    reins("approve", "job")
    reins.run(flags=rubric)


@pytest.mark.long
def test_only_the_try_that_is_kept_is_graded(reins, rubric):
    script(reins, [], [verdict("satisfied")])
    reins.run(flags=[*rubric, "--tries", "2", "--check", "true"])
    assert sum(map(is_grader, reins.model.requests)) == 1
    assert "a says two" in reins.model.requests[0].texts[0]


def test_bad_rubrics_are_refused(reins, transport, rubric, tmp_path):
    for content, message in [
        (b" \n", "is empty"),
        (b"\xff\x00a", "is not text"),
        (b"x" * 262145, "more than 262144"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        reins.run(flags=["--rubric", tmp_path / "bad"], code=2)
        assert message in reins.done.err
    for flags in [["--rubric", "missing"], ["--iterations", "2"], [*rubric, "--iterations", "21"]]:
        reins.run(flags=flags, code=2)
    assert not reins.model.requests
