"""What each provider wants of a request. The scripted server refuses those that break its rules,
and the `reins` fixture fails a test that has met such a refusal."""

import itertools
import json
import threading

import pytest

from tests.support import provider_rules, wire
from tests.support.harness import KEY, wait_for
from tests.support.model import Call, Reply, Status, Stream, bash, read, thought, write
from tests.support.wire import DONE, chunk, event

OPUS, ASTRA = "claude-opus-5-6", "gpt-6.3-astra"


def add_fallback(reins, **settings):
    reins.env["SPARE_KEY"] = "sk-spare-0b1c2d3e4f"
    reins.config["models"]["spare"] = {**reins.entry, "key": {"env": "SPARE_KEY"}, **settings}
    reins.entry.update(retry_s=0, fallback="spare")
    reins.agent["model"] = "main"


@pytest.mark.long
def test_a_long_job_with_compactions_a_fallback_and_a_fork(reins, api, server):
    reins.entry.update(context=16000, model={"anthropic": OPUS, "responses": ASTRA}.get(api, "m"))
    add_fallback(reins)
    reins.files({str(n): f"{n} is a line of this file\n" * 220 for n in range(130)})
    turns, seals = itertools.count(), itertools.count()
    is_down = threading.Event()

    def script(request):
        if is_down.is_set() and KEY in provider_rules.account_of(request):
            return Status(503)
        usage = (len(request.raw) // 3, 0, 10)
        reasoning = [thought(api, f"seal{next(seals)}")]
        if not request.tools:
            return Reply("The story so far.", reasoning=reasoning, usage=usage)
        turn = next(turns)
        if turn == 60:
            is_down.set()
        calls = [read(str(turn))] if turn < 130 else []
        return Reply("Going on. " * 40, calls, reasoning, usage=usage)

    reins.model.script = script
    ann, bob = server.user("ann", "dev"), server.user("bob", "dev")
    ann.submit(share="dev")
    ann.wait()
    events = reins.events()
    kinds = ["summary" in e["data"] for e in events if e["type"] == "compact"]
    assert len(kinds) >= 20 and True in kinds and False in kinds
    assert [e["type"] for e in events if e["type"] in ("model", "recovery")] == ["model"]
    assert sum(bool(request.reasoning) for request in reins.model.requests) > 60
    ann.post("/v1/jobs/job/messages", {"text": "And now?"})
    wait_for(lambda: reins.model.requests[-1].texts[-1] == "And now?")
    assert reins.model.requests[-1].reasoning and ann.wait()
    # A job's prompt never changes, but another user's fork gets a new one.
    reins.agent["prompt"] = "Another prompt."
    server.reload()
    bob.post("/v1/jobs/job/fork", {"turn": 131, "text": "Another way.", "id": "fork"}, 201)
    bob.wait("fork")
    forked = reins.model.requests[-1]
    assert "Another prompt." in forked.system and forked.calls and not forked.reasoning


@pytest.mark.smoke
def test_the_scripted_server_refuses_reasoning_after_an_edit_and_for_another_account(reins, api):
    reins.run(Reply(calls=[read("a")], reasoning=[thought(api, "seal")]))
    good = reins.model.requests[-1]
    edited = good.raw.replace(b"Do the task.", b"Do another.")
    other = {**good.headers, "x-api-key": "another"}
    for raw, headers in [(edited, good.headers), (good.raw, other)]:
        assert reins.model.answer(api, raw, headers).code == 400
    assert "different conversation" in reins.model.violations[0]
    assert "organization" in reins.model.violations[1]
    reins.model.violations.clear()


def test_reasoning_survives_a_restart_unless_the_log_redacted_something(reins, api):
    first = Reply(calls=[read("a")], reasoning=[thought(api, "first")])
    leaky = Reply(calls=[write("b", KEY)], reasoning=[thought(api, "second")])
    reins.run(first, leaky, Reply("Done.", reasoning=[thought(api, "third")]))
    reins("send", "job", "More.")
    assert reins.model.requests[-1].reasoning == first.reasoning + leaky.reasoning


def test_thinking_at_the_end_of_a_cut_reply_is_not_sent_back(reins):
    reins.entry["api"] = "anthropic"
    blocks = [{"type": "text", "text": "First"}, thought("anthropic", "seal")]
    starts = [
        event({"type": "content_block_start", "index": index, "content_block": block})
        for index, block in enumerate(blocks)
    ]
    end = event({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}})
    reins.run(Stream([*starts, end]), "Done.")
    assert reins.model.requests[-1].turn == 1


SUMMARIZED = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    "api, model, setting, thinking, effort",
    [
        ("anthropic", OPUS, None, SUMMARIZED, None),
        ("anthropic", OPUS, "off", SUMMARIZED, "low"),
        ("anthropic", OPUS, "xhigh", SUMMARIZED, "xhigh"),
        ("anthropic", "us.anthropic.claude-sonnet-5-6-v1:0", 2048, SUMMARIZED, None),
        ("anthropic", "claude-opus-5", "off", {"type": "disabled"}, None),
        ("anthropic", "claude-opus-4-6", "xhigh", SUMMARIZED, "max"),
        ("anthropic", "claude-opus-4-8", None, None, None),
        (
            "anthropic",
            "claude-haiku-4-5",
            "high",
            {"type": "enabled", "budget_tokens": 16000},
            None,
        ),
        ("anthropic", "m", None, None, None),
        ("anthropic", "m", "minimal", SUMMARIZED, "low"),
        ("anthropic", "m", 2048, {"type": "enabled", "budget_tokens": 2048}, None),
        ("responses", ASTRA, None, {"summary": "auto"}, None),
        ("responses", ASTRA, "off", {"summary": "auto"}, "low"),
        ("responses", ASTRA, "max", {"summary": "auto"}, "max"),
        ("responses", "gpt-5.2", "max", {"summary": "auto"}, "xhigh"),
        ("responses", "gpt-5.2", "off", {}, "none"),
        ("responses", "gpt-4.1", "high", None, None),
        ("chat", "m", "low", None, "low"),
        ("chat", "m", "off", None, "none"),
    ],
)
def test_each_model_gets_the_nearest_thinking_that_it_takes(
    reins, api, model, setting, thinking, effort
):
    reins.entry.update(api=api, model=model, **({"thinking": setting} if setting else {}))
    reins.run("Done.")
    body = reins.model.requests[0].body
    sent = body.get("thinking", body.get("reasoning"))
    holder = sent if api == "responses" and sent else body.get("output_config", {})
    assert holder.pop("effort", body.get("reasoning_effort")) == effort
    assert sent == thinking


@pytest.mark.parametrize("api, model", [("anthropic", OPUS), ("responses", ASTRA)])
def test_thinking_is_shown(reins, api, model):
    reins.entry.update(api=api, model=model)
    reins.run(Reply("Done.", reasoning=[thought(api, "seal", "Weighing two ways.")]))
    assert "Weighing two ways.\nDone." in reins.done.err
    assert "thinking: Weighing two ways." in reins("logs", "job").out


@pytest.mark.parametrize("api", ["anthropic", "responses"])
def test_thinking_that_shows_nothing_is_not_a_stall(reins, api):
    reins.entry.update(api=api, stall_s=1)
    hidden = thought(api, "seal", "")
    pieces = list(wire.STREAMS[api](Reply("Done.", reasoning=[hidden]), []))
    opening = 2 if api == "anthropic" else 1
    reins.run(Stream([*pieces[:opening], 1.5, *pieces[opening:]]), "Again.")
    assert reins.result["answer"] == "Done."


def usage_chunk(**details):
    usage = {"prompt_tokens": 1_000_000, "completion_tokens": 0, "prompt_tokens_details": details}
    return event({"choices": [], "usage": usage})


@pytest.mark.parametrize(
    "settings, price, usd",
    [({}, {}, 8), ({"cache_ttl": "5m"}, {}, 5), ({}, {"cache_write": 6}, 6)],
)
def test_claude_is_cached_behind_a_gateway(reins, settings, price, usd):
    price = {"input": 4, "output": 0, **price}
    reins.entry.update(model="anthropic/claude-opus-5.6", price=price, **settings)
    written = usage_chunk(cache_write_tokens=1_000_000)
    reins.entry["context"] = 2_000_000
    reins.run(
        Reply(calls=[read("a")], usage=(0, 0, 1)),
        Stream([chunk({"content": "Done."}, "stop"), written, DONE]),
    )
    messages = reins.model.requests[-1].body["messages"]
    marker = {"type": "ephemeral"} if settings else {"type": "ephemeral", "ttl": "1h"}
    assert [messages[at]["content"][-1]["cache_control"] for at in (0, 1, 3)] == [marker] * 3
    assert reins.result["usage"]["usd"] == usd


def test_other_models_get_no_cache_markers_on_chat(reins):
    reins.run(read("a"))
    assert b"cache_control" not in reins.model.requests[-1].raw


def test_the_cache_outlasts_a_long_command_and_its_writes_are_priced(reins):
    reins.entry.update(api="anthropic", model=OPUS, price={"input": 4, "output": 0})
    usage = {"input_tokens": 0, "cache_creation_input_tokens": 300_000}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": 200_000}
    pieces = list(wire.stream_anthropic(Reply("Done.", usage=None), []))
    reins.run(Stream([event({"type": "message_start", "message": {"usage": usage}}), *pieces[1:]]))
    assert reins.model.requests[0].raw.count(b'"ttl":"1h"') == 2
    assert reins.result["usage"]["usd"] == pytest.approx(0.2 * 8 + 0.1 * 5)


@pytest.mark.parametrize("model", ["gemini-3.5-flash", "deepseek-v4-pro", "devstral-latest"])
def test_a_fallback_gets_the_turns_in_the_form_that_it_wants(reins, model):
    reins.entry["api"] = "anthropic"
    add_fallback(reins, api="chat", model=model)
    first = Reply(calls=[read("a"), read("b")], reasoning=[thought("anthropic", "seal")])
    reins.run(first, Status(503), read("c"), Reply(), "Done.")
    assert reins.result["model"] == model and len(reins.model.requests[-1].results) == 3


def test_geminis_own_signature_goes_back(reins):
    reins.entry["model"] = "gemini-3.5-flash"
    signed = {"google": {"thought_signature": "its own"}}
    function = {"name": "read", "arguments": '{"file_path": "a"}'}
    calls = [{"id": "c1", "function": function, "extra_content": signed}]
    calls.append({"id": "c2", "function": function})
    reins.run(Stream([chunk({"tool_calls": calls}, "stop"), DONE]))
    sent = reins.model.requests[-1].body["messages"][2]["tool_calls"]
    assert [call.get("extra_content") for call in sent] == [signed, None]


def test_reasoning_content_goes_back_also_when_it_is_empty(reins):
    reins.run(Reply(calls=[read("a")], reasoning=[""]))
    assert reins.model.requests[-1].reasoning == [""]


def test_a_proxys_page_is_an_outage_once_the_model_has_answered(reins):
    page = Status(200, b"<html>Back soon</html>", {"retry-after-ms": 1})
    reins.run(read("a"), *[page] * 4, "Done.")
    reins.run(*[page] * 4, code=1, id="wrong")
    assert '"url"' in reins.result["reason"]


def test_one_overload_delays_no_other_job(reins):
    lines = [
        json.dumps({"id": f"job{n}", "task": f"Task {n}", "project": "project"}) for n in range(6)
    ]
    (reins.folder / "tasks.jsonl").write_text("\n".join(lines))
    reins.agent["tools"] = ["plan"]
    overloaded, together = threading.Event(), threading.Barrier(5, timeout=60)

    def script(request):
        if request.texts[0] == "Task 0":
            overloaded.set()
            return Status(529, headers={"retry-after": 3600})
        if not request.turn:
            overloaded.wait(60)
            return Call("plan", {"items": []})
        together.wait()
        return "Done."

    reins.model.script = script
    batch = reins.start("batch", reins.folder / "tasks.jsonl", "-j", 6, "--out", reins.out)
    wait_for(lambda: sum(j["status"] == "done" for j in reins("ls", "--json").json["jobs"]) == 5)
    batch.kill()


@pytest.mark.parametrize(
    "model, fits",
    [
        ("claude-opus-5-7", True),
        ("anthropic/claude-sonnet-4.5", True),
        ("gpt-6.4-sol", True),
        ("claude-haiku-5-5", False),
        ("m", False),
    ],
)
def test_a_model_of_a_known_family_gets_its_window(reins, model, fits):
    reins.entry.update(api="responses", model=model)
    reins.run([bash("seq 1500")] * 4, Reply(calls=[bash("true")], usage=(150_000, 0, 1)))
    assert ("compact" not in [e["type"] for e in reins.events()]) == fits


def checked_model(reins, code=0):
    checks = reins("check", "--json", code=code).json["checks"]
    return next(check for check in checks if check["what"] == "model")


def test_check_takes_a_model_through_a_tool_call(reins, api):
    reins.entry["model"] = {"anthropic": OPUS, "responses": ASTRA}.get(api, "deepseek-v4-pro")
    reasoning = ["Count them."] if api == "chat" else [thought(api, "seal")]
    reins.model.script = [
        Reply(calls=[Call("report", {"number": 6})], reasoning=reasoning, usage=(4600, 0, 9)),
        Reply("ok", usage=(4650, 4096, 1)),
    ]
    found = checked_model(reins)
    assert all(found[key] for key in ("ok", "tools", "thinking", "caching", "usage"))
    assert found["context"] > 200_000 and "price is unknown" in found["detail"]
    assert "warning" not in found and reins.model.requests[1].reasoning == reasoning


def test_check_says_what_does_not_work(reins):
    reins.model.script = [Reply("ok", usage=None)] * 2
    found = checked_model(reins)
    assert not any(found[key] for key in ("tools", "thinking", "caching", "usage", "priced"))
    assert found["warning"] and "a guess" in found["detail"]
    reins.model.script = [Reply(calls=[Call("report", {})], usage=(4096, 0, 1))]
    assert "truncated" in checked_model(reins)["detail"]
    reins.model.script = [Call("report", {}), Status(400, "no role 'tool'")]
    assert "no role 'tool'" in checked_model(reins, code=1)["detail"]
