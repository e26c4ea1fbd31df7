"""Requests that a provider refuses, in words that reins does not know."""

import io
import itertools
import json

import pytest
from PIL import Image

from tests.support.model import Reply, Status, Stream, bash, call, read, thought, write
from tests.support.wire import chunk, event

NO = "Die Anfrage wurde abgelehnt."
LINES = "".join(f"line {number} of a long file\n" for number in range(300))


def png(colour="red"):
    out = io.BytesIO()
    Image.new("RGB", (40, 40), colour).save(out, "PNG")
    return out.getvalue()


class Picky:
    """A script that refuses each request for which `refuses` is true."""

    def __init__(self, refuses, *steps, refusal=None):
        self.refuses, self.steps = refuses, list(steps)
        self.refusal = refusal or Status(400, NO)
        self.accepted, self.refused = [], []

    def __call__(self, request):
        if self.refuses(request):
            self.refused.append(request)
            return self.refusal
        if not request.tools:
            return "A summary."
        self.accepted.append(request)
        return self.steps.pop(0) if self.steps else "Finished."


def steps_of(reins):
    return [e["data"]["step"] for e in reins.events() if e["type"] in ("recovery", "overflow")]


@pytest.mark.smoke
def test_the_newest_image_is_dropped_and_the_older_one_stays(reins, api):
    reins.files({"a.png": png(), "b.png": png("blue")})
    script = reins.model.script = Picky(lambda r: len(r.images) > 1, read("a.png"), read("b.png"))
    results = reins.run()
    assert len(script.refused) == 1 and script.accepted[-1].images == script.accepted[1].images
    assert "removed" not in results[0] and "image was removed" in results[1]
    assert NO in reins.done.err and "without the newest images" in reins.done.err
    reins("send", "job", "Go on.")
    assert len(script.refused) == 1


@pytest.mark.parametrize(
    "refusal",
    [
        Status(500, "image input is not supported", {"retry-after-ms": 1}),
        Status(404, "No endpoints found that support image input"),
        Status(413, "Too many bytes"),
        Stream([event({"error": {"code": "image_parse_error", "message": NO}})]),
    ],
)
def test_other_ways_to_refuse_an_image(reins, refusal):
    reins.files({"a.png": png()})
    reins.model.script = Picky(lambda r: r.images, read("a.png"), refusal=refusal)
    reins.run()
    assert reins.result["answer"] == "Finished."


def test_old_images_are_dropped_before_a_request_has_too_many(reins):
    reins.entry["context"] = 1_000_000
    reins.files({f"{n}.png": png((n, 0, 0)) for n in range(120)})
    reins.run(*[[read(f"{n}.png") for n in range(at, at + 15)] for at in range(0, 120, 15)])
    last = reins.model.requests[-1]
    assert 15 <= len(last.images) <= 100 and "image was removed" in last.results[0]
    assert steps_of(reins) == ["old_images"]


def test_reasoning_that_is_no_longer_valid_is_dropped(reins, api):
    reins.files({"a": "kept\n"})
    first, second = (Reply(calls=[read("a")], reasoning=[thought(api, s)]) for s in ("old", "new"))
    script = reins.model.script = Picky(lambda r: b'"old"' in r.raw, first, second)
    results = reins.run()
    assert all("kept" in result for result in results) and len(script.refused) == 1
    assert script.accepted[-1].reasoning == second.reasoning
    assert "reasoning was removed" in script.accepted[-1].texts[-1]


TPM = "Request too large for m on tokens per min (TPM): Limit 10000, Requested 12000."


@pytest.mark.parametrize(
    "refusal",
    [Status(400, "Input exceeds the maximum allowed input length"), Status(422), Status(429, TPM)],
)
def test_a_long_job_learns_a_limit_in_any_words(reins, api, refusal):
    reins.files({str(n): LINES for n in range(30)})
    steps = [Reply(calls=[read(str(n))], reasoning=[thought(api, f"s{n}")]) for n in range(30)]
    script = reins.model.script = Picky(lambda r: len(r.raw) > 60_000, *steps, refusal=refusal)
    reins.run()
    assert reins.result["turns"] == 31 and len(script.refused) <= 6
    assert all("line 299" in request.last[0] for request in script.accepted[1:])
    assert len({request.raw for request in script.refused}) == len(script.refused)


@pytest.mark.parametrize("refusal", [None, Status(403, b"<html>Blocked by the firewall</html>")])
def test_output_that_is_refused_is_dropped_and_nothing_else(reins, api, refusal):
    reins.files({"a": LINES, "b": "POISON\n", "c": LINES * 2})
    steps = [read("a"), read("b"), read("c"), read("a")]
    reins.model.script = Picky(lambda r: b"POISON" in r.raw, *steps, refusal=refusal)
    results = reins.run()
    assert "provider refused" in results[1]
    assert all("line 299" in results[number] for number in (0, 2, 3))


def test_one_refusal_by_chance_sets_no_limit(reins):
    reins.files({str(n): LINES for n in range(8)})
    count = itertools.count()
    reins.model.script = Picky(lambda _: next(count) == 2, *[read(str(n)) for n in range(8)])
    assert all("line 299" in result for result in reins.run()[1:])


def test_a_call_of_the_model_that_is_refused_is_dropped_with_its_turns(reins, api):
    script = reins.model.script = Picky(lambda r: b"POISON" in r.raw, write("a", "POISON"))
    reins.run()
    texts = script.accepted[-1].texts
    assert texts[0] == "Do the task." and "removed" in texts[1] and "so far: a" in texts[1]
    assert reins.final_files() == {"a": b"POISON"}


def test_nothing_is_lost_when_no_step_helps(reins, api):
    reins.files({"a": LINES, "b.png": png()})
    first = Reply(calls=[read("a"), read("b.png")], reasoning=[thought(api, "s")])
    script = reins.model.script = Picky(lambda _: script.accepted, first)
    reins.run(code=1)
    assert NO in reins.result["reason"] and "put back" in reins.result["reason"]
    assert len(script.refused) <= 12
    reins("send", "job", "First message.", code=1)
    script.refuses = lambda _: False
    reins("send", "job", "Second message.")
    before, after = script.refused[0], script.accepted[-1]
    assert (after.results, after.images) == (before.results, before.images)
    assert after.reasoning == first.reasoning
    assert after.texts == ["Do the task.", "First message.", "Second message."]


@pytest.mark.parametrize("words, code", [(NO, 1), ("prompt is too long", 3)])
def test_a_message_that_is_refused_does_not_end_the_job_permanently(reins, words, code):
    reins.files({"a": LINES})
    script = Picky(lambda r: b"POISON" in r.raw, read("a"), refusal=Status(400, words))
    reins.model.script = script
    reins.run()
    reins("send", "job", "POISON " * 1000, code=code)
    reins("send", "job", "Forget that.")
    last = script.accepted[-1]
    assert "line 299" in last.results[0]
    assert "was removed" in last.texts[1] and last.texts[2] == "Forget that."


def test_a_first_request_that_is_refused_is_not_sent_again(reins, api):
    reins.run(Status(400, NO), code=1)
    assert NO in reins.result["reason"] and len(reins.model.requests) == 1


@pytest.mark.parametrize(
    "api, field, words",
    [
        ("responses", "summary", "Your organization must be verified for reasoning summaries."),
        ("anthropic", "ttl", "system.0.cache_control.ephemeral.ttl: Extra inputs are not allowed"),
        ("anthropic", "display", "thinking.adaptive.display: Extra inputs are not allowed"),
        ("chat", "cache_control", "Unknown parameter: 'messages[0].content[0].cache_control'."),
    ],
)
def test_an_optional_field_that_the_server_names_is_left_out(reins, api, field, words):
    reins.entry.update(api=api, model="claude-opus-5-6")
    script = Picky(lambda r: f'"{field}":'.encode() in r.raw, read("a"), refusal=Status(400, words))
    reins.model.script = script
    reins.run()
    reins("send", "job", "More.")
    assert len(script.refused) == 1 and len(script.accepted) == 3
    assert field == "cache_control" or api == "responses" or b"ephemeral" in script.accepted[0].raw


@pytest.mark.parametrize("field", ["reasoning_content", "thought_signature"])
def test_a_field_that_the_server_misses_is_added(reins, field):
    reins.files({"a": "kept\n"})
    refusal = Status(400, f"The {field} is missing.")
    reins.model.script = Picky(
        lambda r: r.calls and field.encode() not in r.raw, read("a"), refusal=refusal
    )
    assert "kept" in reins.run()[0] and steps_of(reins) == ["field"]


def block(code):
    return {"error": {"code": code, "message": "This request was stopped."}}


@pytest.mark.parametrize(
    "api, blocked",
    [
        ("responses", Status(403, block("misalignment_policy_violation"))),
        ("chat", Status(400, block("cyber_policy"), {"x-should-retry": "true"})),
        ("chat", Status(500, block("content_filter"))),
        ("chat", Stream([chunk({"content": "Let me"}), event(block("bio_policy"))])),
        (
            "responses",
            Stream([event({"type": "response.failed", "response": block("bio_policy")})]),
        ),
        ("anthropic", Reply(stop="refusal")),
        ("chat", Reply("Let me", stop="SAFETY")),
        ("chat", Status(400, {"error": {"metadata": {"raw": json.dumps(block("bio_policy"))}}})),
        ("chat", Status(400, "litellm.ContentPolicyViolationError: no")),
    ],
)
def test_a_policy_block_is_never_retried_or_sent_to_the_fallback(reins, api, blocked):
    reins.config["models"]["spare"] = {**reins.entry, "model": "spare"}
    reins.entry.update(api=api, retry_s=0, fallback="spare")
    reins.agent["model"] = "main"
    reins.files({"a": "fine\n", "b": "POISON\n"})
    script = Picky(lambda r: b"POISON" in r.raw, read("a"), read("b"), refusal=blocked)
    reins.model.script = script
    reins.run(code=1)
    reason = reins.result["reason"]
    assert ("policy" in reason or "declined" in reason) and "key" not in reason
    reins("resume", "job", code=None)
    assert len(reins.model.requests) == 3
    reins("send", "job", "Leave that file alone.")
    assert "fine" in script.accepted[-1].results[0] and "policy" in script.accepted[-1].results[1]
    assert len(script.refused) == 1


def test_a_blocked_message_stays_once_and_then_is_dropped(reins):
    refusal = Status(400, block("invalid_prompt"))
    script = reins.model.script = Picky(lambda r: b"POISON" in r.raw, refusal=refusal)
    reins.run()
    reins("send", "job", "POISON", code=1)
    reins("send", "job", "That was a quote.", code=1)
    reins("send", "job", "Then skip it.")
    assert script.accepted[-1].texts[2:] == ["That was a quote.", "Then skip it."]


def test_a_recovery_continues_after_a_restart(reins):
    reins.files({"a": LINES, "b": "POISON\n"})
    picky = Picky(lambda r: b"POISON" in r.raw, read("a"), read("b"))
    reins.entry["retry_s"] = 0
    outage = [Status(503)]
    reins.model.script = lambda r: outage.pop() if picky.refused and outage else picky(r)
    reins.run(code=5)
    reins("resume", "job")
    assert "line 299" in picky.accepted[-1].results[0]


def test_a_server_that_truncates_the_prompt_is_noticed(reins):
    reins.files({"a": LINES * 3})
    steps = [bash("true"), *[read("a", offset=n, limit=900) for n in range(1, 7)]]
    believed = []

    def ollama(request):
        tokens = len(request.raw) // 4
        step = steps[len(believed)] if request.tools and len(believed) < len(steps) else None
        if tokens <= 4096 and request.tools:
            believed.append(request)
        reply = Reply(calls=[step]) if step else Reply("Finished.")
        if tokens > 4096:
            reply = Reply("What task?")
        reply.usage = (min(tokens, 4096), 0, 10)
        return reply

    reins.model.script = ollama
    reins.run()
    [warning] = reins.result["warnings"]
    assert "truncated" in warning and "4096" in warning and "OLLAMA_CONTEXT_LENGTH" in warning
    assert reins.result["answer"] == "Finished." and len(believed) == 8


def test_a_task_that_the_server_truncates_is_named_in_a_warning(reins):
    reins.run(Reply("Done.", usage=(4096, 0, 10)), task="word " * 20_000)
    assert "truncated" in json.dumps(reins.result["warnings"])


def test_an_empty_summary_is_asked_for_again(reins):
    reins.entry["context"] = 4000
    summaries = iter([Reply(), Reply("The story.")])
    turns = itertools.count()

    def script(request):
        if not request.tools:
            return next(summaries)
        if "The story." in "".join(request.texts):
            return "Finished."
        return Reply("Words. " * 200, [bash(f"echo {next(turns)}")])

    reins.model.script = script
    reins.run()
    assert reins.result["answer"] == "Finished."


def test_an_answer_that_is_refused_is_dropped_at_the_second_message(reins):
    script = reins.model.script = Picky(lambda r: b"POISON" in r.raw, "POISON")
    reins.run()
    reins("send", "job", "More.", code=1)
    reins("send", "job", "Again.")
    assert script.accepted[-1].texts[0] == "Do the task." and "Again." in script.accepted[-1].texts


def test_a_fallback_that_takes_no_images_is_told_of_them(reins):
    reins.config["models"]["spare"] = {**reins.entry, "images": False}
    reins.entry.update(retry_s=0, fallback="spare")
    reins.agent["model"] = "main"
    reins.files({"a.png": png()})
    results = reins.run(read("a.png"), Status(503), "Done.")
    assert "cannot see it" in results[0] and not reins.model.requests[-1].images


@pytest.mark.parametrize("refusal", [Status(400, NO), Status(400, block("invalid_prompt"))])
def test_the_task_is_never_removed(reins, refusal):
    reins.model.script = Picky(lambda r: "Do the task." in r.texts, refusal=refusal)
    reins.run(code=1)
    for _ in range(5):
        reins("send", "job", "Try again.", code=1)


@pytest.mark.parametrize("words", [NO, "prompt is too long"])
def test_a_message_that_was_not_the_cause_stays(reins, words):
    reins.files({"a": LINES})
    script = reins.model.script = Picky(lambda _: False, read("a"), read("a", offset=2))
    reins.run()
    script.refuses = lambda _: True
    reins("send", "job", "Never touch db/.", code=1)
    script.refuses, script.refusal = lambda r: len(r.raw) > 20_000, Status(400, words)
    reins("send", "job", "Go on.")
    assert {"Never touch db/.", "Go on."} <= set(script.accepted[-1].texts)


@pytest.mark.parametrize("culprit", [bash("true # POISON"), write("POISON", ""), "POISON"])
def test_a_block_of_the_models_own_turn_ends_and_takes_no_message(reins, culprit):
    refusal = Status(400, block("cyber_policy"))
    first = [] if isinstance(culprit, str) else [read("a")]
    script = reins.model.script = Picky(
        lambda r: b"POISON" in r.raw, *first, culprit, refusal=refusal
    )
    reins.run(code=None)
    messages = []
    while not messages or reins.done.code:
        messages.append(f"Message {len(messages)}.")
        reins.done = reins("send", "job", messages[-1], code=None)
        assert len(messages) <= 4
    assert set(messages[first == [] :]) <= set(script.accepted[-1].texts)


def test_a_name_that_is_refused_is_dropped_from_the_last_note_too(reins):
    reins.model.script = Picky(lambda r: b"POISON" in r.raw, write("POISON", ""))
    reins.run()
    assert reins.result["changed"] == ["POISON"]


def test_an_earlier_message_that_is_refused_later_is_dropped_last(reins):
    script = reins.model.script = Picky(lambda _: False)
    reins.run()
    reins("send", "job", "POISON")
    script.refuses = lambda r: b"POISON" in r.raw
    reins("send", "job", "One.", code=1)
    reins("send", "job", "Two.")
    assert script.accepted[-1].texts[0] == "Do the task." and "Two." in script.accepted[-1].texts


@pytest.mark.parametrize("status, code, verb", [(403, 1, "send"), (500, 5, "resume")])
def test_a_403_or_a_500_that_comes_again_is_taken_for_the_requests_fault(reins, status, code, verb):
    reins.entry["retry_s"] = 0
    reins.files({"a": "fine\n", "b": "POISON\n"})
    refusal = Status(status, {"message": "No"})
    script = Picky(lambda r: b"POISON" in r.raw, read("a"), read("b"), refusal=refusal)
    reins.model.script = script
    reins.run(code=code)
    assert len(script.refused) == 1
    command = [verb, "job", *["Go on."] * (verb == "send")]
    by_content, script.refuses = script.refuses, lambda _: True
    reins(*command, code=code)
    script.refuses = by_content
    reins(*command)
    assert "fine" in script.accepted[-1].results[0]


def test_a_failed_check_is_still_told_when_its_output_is_refused(reins):
    reins.agent["check"] = "test -e a || { echo POI''SON; exit 1; }"
    script = reins.model.script = Picky(lambda r: b"POISON" in r.raw, "Done.", write("a", ""))
    reins.run()
    told = script.accepted[1].texts[-1]
    assert "check" in told.splitlines()[0] and "was removed" in told


def test_a_larger_window_is_used_after_the_next_message(reins):
    reins.files({"a": LINES})
    reins.run(Reply("Done.", usage=(4096, 0, 10)), task="word " * 20_000)
    reins.model.script = [read("a"), read("a", offset=2), read("a", offset=3)]
    reins("send", "job", "It is larger now.")
    assert all("line 299" in result for result in reins.model.requests[-1].results)


def test_steps_are_undone_when_another_error_ends_the_round(reins):
    reins.files({"a": LINES})
    reins.run(read("a"), *[Status(400, NO)] * 3, Status(401), code=1)
    reins("send", "job", "The key is fixed.")
    assert "line 299" in reins.model.requests[-1].results[0]


def test_a_subagents_policy_block_ends_its_parent(reins):
    reins.agent["tools"] = ["read", "task"]
    reins.run(call("task", prompt="Look."), Status(400, block("bio_policy")), code=1)
    assert "policy" in reins.result["reason"] and len(reins.model.requests) == 2
