"""Limits, and conversations that outgrow the window."""

import itertools
import signal

import pytest

from tests.support.harness import wait_for
from tests.support.model import SILENCE, Call, Reply, Status, Stream, bash, call, read, write
from tests.support.wire import chunk, event

DEAR = {"input": 400, "output": 0}
FORTY_CENTS = (1000, 0, 1)


@pytest.mark.parametrize(
    "limits, then, word",
    [
        ({"turns": 2}, bash("true"), "turns"),
        ({"usd": 0.5}, bash("true"), "cost"),
        ({"seconds": 3}, bash("sleep 1000"), "time"),
    ],
)
def test_a_limit_is_named_and_the_work_is_kept(reins, limits, then, word):
    reins.agent["limits"] = limits
    reins.entry["price"] = DEAR
    reins.model.script = lambda r: Reply(
        calls=[then if r.turn else write("a", "1")], usage=FORTY_CENTS
    )
    reins.run(code=3)
    assert reins.result["status"] == "limit" and word in reins.result["reason"]
    assert reins.final_files() == {"a": b"1"} and len(reins.model.requests) == 2
    assert reins.boxes() == []


@pytest.mark.smoke
def test_dollars_hold_across_a_restart(reins):
    reins.agent["limits"] = {"usd": 1}
    reins.entry["price"] = DEAR
    wrong = Reply(calls=[call("read", path=1)], usage=FORTY_CENTS)
    reins.model.script = [wrong, wrong, Stream([SILENCE]), *[wrong] * 5]
    job = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 3)
    job.kill()
    for _ in range(2):
        reins.run(code=3)
    # Two replies, and an estimate for the request that the kill interrupted.
    assert reins.result["turns"] == 2 and len(reins.model.requests) == 3
    assert reins.result["usage"]["usd"] == pytest.approx(1.2, abs=0.05)


def test_time_holds_across_a_restart(reins):
    reins.model.script = [bash("sleep 1"), Stream([SILENCE])]
    job = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    job.signal(signal.SIGTERM).finish(5)
    reins.agent["limits"] = {"seconds": 1}
    reins.run(code=3)
    assert len(reins.model.requests) == 2


def test_tries_that_fail_count_too(reins):
    reins.agent["limits"] = {"usd": 1}
    reins.entry["price"] = DEAR
    usage = event({"usage": {"prompt_tokens": 1000, "completion_tokens": 1}})
    reins.model.script = lambda _: Stream([chunk({"content": "half"}), usage], cut=True)
    reins.run(code=3)
    assert len(reins.model.requests) == 3


def test_a_limit_in_dollars_needs_a_price(reins):
    reins.agent["limits"] = {"usd": 1}
    reins.run(code=2)
    assert "no price" in reins.done.err and reins.model.requests == []


@pytest.mark.parametrize("cycle", [[read("a")], [read("a"), call("glob", pattern="*")]])
def test_a_model_that_repeats_itself_is_warned_and_then_stopped(reins, cycle):
    steps = itertools.cycle(cycle)
    reins.model.script = lambda _: next(steps)
    reins.run(code=3)
    assert "circles" in reins.result["reason"] and reins.result["turns"] == 7 + len(cycle)
    assert [text for text in reins.model.requests[-1].texts if "repeating" in text][1:] == []
    assert "repeating" in reins.model.requests[3 + len(cycle)].texts[-1]


def test_the_same_call_with_new_results_is_no_repetition(reins):
    reins.run(*[bash("echo x >> n")] * 12)
    assert reins.model.requests[-1].texts == ["Do the task."]


def is_summary(request):
    return not request.tools


def test_compaction_keeps_whole_turns_the_task_and_the_plan(reins, api):
    reins.entry["context"] = 4000
    reins.agent["tools"] = ["bash", "plan"]
    task, item = "The task,\n  word for “word”.", "Step one, exactly so"
    turns = itertools.count()

    def script(request):
        usage = (len(request.raw) // 3, 0, 10)
        if is_summary(request):
            return Reply("What happened so far.", usage=usage)
        turn = next(turns)
        calls = (
            [bash(f"seq 300 # {turn}"), bash("seq 300")]
            if turn
            else [call("plan", items=[{"text": item}])]
        )
        return Reply("Going on.", calls if turn < 30 else [], usage=usage)

    reins.model.script = script
    reins.run(task=task)
    requests = reins.model.requests
    assert sum(map(is_summary, requests)) >= 2
    assert max(len(request.raw) for request in requests) <= 3 * 4000
    assert all(r.texts[0] == task and item.encode() in r.raw for r in requests[1:] if r.tools)
    assert "What happened so far." in requests[-1].texts[1] and requests[-1].last[0].endswith(
        "300\n"
    )
    kinds = ["summary" in e["data"] for e in reins.events() if e["type"] == "compact"]
    assert kinds[0] is False
    assert (reins.out / "trajectory.json").read_text().count("299\\n300") == 58
    assert reins.result["usage"]["output"] == 10 * len(requests) and reins.result["turns"] == 31
    reins("send", "job", "And now?")
    assert reins.model.requests[-1].texts[0] == task


def with_a_small_window(*steps):
    steps = list(steps)

    def script(request):
        if len(request.raw) > 20_000:
            return Status(400, "prompt is too long: 9000 tokens > 5000 maximum")
        if is_summary(request):
            return "A summary."
        return steps.pop(0) if steps else "Finished."

    return script


def test_a_task_that_can_never_fit_stops_at_once(reins):
    reins.model.script = with_a_small_window()
    reins.run(task="word " * 6000, code=3)
    assert "too long" in reins.result["reason"] and len(reins.model.requests) == 1
    assert (reins.out / "overlay.zip").exists()


def test_an_overflow_shortens_the_results_and_continues(reins):
    reins.files({str(n): ("x" * 99 + "\n") * 100 for n in range(5)})
    large = Call("write", {"file_path": "large", "content": "y" * 30_000})
    reins.model.script = with_a_small_window([read(str(n)) for n in range(5)], read("0"), large)
    reins.run()
    accepted = [request for request in reins.model.requests if len(request.raw) <= 20_000]
    assert all("bytes omitted" in result for result in accepted[1].results)
    assert len(reins.model.requests) - len(accepted) <= 6
    assert all(len(r.raw) <= 20_000 for r in reins.model.requests if is_summary(r))
    assert reins.result["changed"] == ["large"]
