"""Every request of a representative job must fit the official SDK's type for it."""

import copy
import io
import itertools

import pytest
from anthropic.types import message_create_params
from anthropic.types.beta import message_create_params as beta_message_create_params
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params
from PIL import Image

from tests.sdk.strict_types import problems
from tests.support.harness import ROOT
from tests.support.model import Call, Reply, Status, bash, read

TYPES = {
    "anthropic": message_create_params.MessageCreateParamsStreaming,
    "anthropic-beta": beta_message_create_params.MessageCreateParamsStreaming,
    "chat": completion_create_params.CompletionCreateParamsStreaming,
    "responses": response_create_params.ResponseCreateParamsStreaming,
}
SUMMARY = "What happened so far."


def problems_of(request):
    is_beta = request.api == "anthropic" and request.headers.get("anthropic-beta")
    return problems(request.body, TYPES["anthropic-beta" if is_beta else request.api])


def png():
    out = io.BytesIO()
    Image.new("RGB", (32, 32)).save(out, "PNG")
    return out.getvalue()


def thoughts(api, number):
    """Returns reasoning in each vendor's format. OpenAI's chat endpoint returns none."""
    if api == "anthropic":
        return [
            {"type": "thinking", "thinking": f"Thought {number}.", "signature": f"sig{number}"},
            {"type": "redacted_thinking", "data": f"data{number}"},
        ]
    summary = [{"type": "summary_text", "text": f"Thought {number}."}]
    item = {"type": "reasoning", "id": f"rs_{number}", "summary": summary}
    return [{**item, "encrypted_content": f"secret{number}"}] if api == "responses" else []


def is_summary(request):
    opening = (ROOT / "actors/job/turn/summary_prompt.md").read_text()[:40]
    return opening in request.system or opening in request.texts[-1]


def representative_script(api):
    numbers = itertools.count()
    steps = [
        Reply("I will look.", [read("a.txt")]),
        Reply("", [read("a.png"), bash("echo one"), bash("exit 3")]),
        Reply("", [read("missing"), Call("no_such_tool", {}), Call("bash", '{"command": ')]),
        Reply("This reply is cut", stop={"anthropic": "max_tokens", "chat": "length"}.get(api)),
        *(Reply("Going on. " * 500, [bash(f"seq 500 # {i}")]) for i in range(12)),
    ]
    if api == "responses":
        del steps[3]

    def script(request):
        if is_summary(request):
            reply = Reply(SUMMARY)
        else:
            reply = steps.pop(0) if steps else Reply("Done.")
        reply.reasoning, reply.usage = thoughts(api, next(numbers)), (len(request.raw) // 3, 0, 10)
        return reply

    return script


def run_representative_job(reins, api):
    reins.files({"a.txt": "café\n", "a.png": png()})
    reins.entry.update(context=16000, retry_s=0)
    reins.model.script = representative_script(api)
    reins.run()
    reins("send", "job", "Now one more thing.")
    return reins.model.requests


@pytest.mark.parametrize(
    "api, settings",
    [
        ("anthropic", {"model": "claude-opus-5-6"}),
        ("anthropic", {"model": "claude-sonnet-5-6", "thinking": "high"}),
        ("anthropic", {"model": "claude-unknown", "thinking": 1024}),
        ("chat", {"model": "gpt-5.1"}),
        ("chat", {"model": "gpt-5.1", "thinking": "low", "max_output": 2000}),
        ("responses", {"model": "gpt-6.3-astra"}),
        ("responses", {"model": "gpt-6.2-sol", "thinking": "high", "max_output": 2000}),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(map(str, value.values())),
)
def test_every_request_of_a_job_fits_the_sdk_types(reins, api, settings):
    reins.entry.update(api=api, **settings)
    requests = run_representative_job(reins, api)
    assert any(request.images for request in requests)
    assert any(len(request.last) == 3 for request in requests)
    assert any(request.reasoning for request in requests) or api == "chat"
    assert any(SUMMARY in text for request in requests for text in request.texts)
    assert any("Now one more thing." in text for text in requests[-1].texts)
    assert [problem for request in requests for problem in problems_of(request)] == []


@pytest.mark.parametrize(
    "first, second", list(itertools.permutations(["anthropic", "chat", "responses"], 2))
)
def test_a_conversation_fits_after_it_moves_to_another_dialect(reins, first, second):
    """The first model on chat is another vendor's, whose reasoning_content must not follow."""
    reins.config["models"]["second"] = {**reins.entry, "api": second, "model": "second"}
    reins.entry.update(api=first, retry_s=0, fallback="second")
    reins.agent["model"] = "main"
    reins.files({"a.png": png()})
    reasoning = thoughts(first, 0) or ["A thought."]
    reins.run(
        Reply("I will look.", [read("a.png"), bash("exit 1")], reasoning), Status(503), "Done."
    )
    last = reins.model.requests[-1]
    assert last.api == second and len(last.results) == 2 and problems_of(last) == []


@pytest.mark.parametrize(
    "model, field",
    [
        ("anthropic/claude-sonnet-5-6", "cache_control"),
        ("deepseek-reasoner", "reasoning_content"),
        ("google/gemini-3-pro", "extra_content"),
    ],
)
def test_another_vendor_on_chat_gets_its_own_field_and_no_other(reins, model, field):
    """The jobs above show that OpenAI's models get none of these."""
    reins.entry.update(api="chat", model=model)
    found = [p for request in run_representative_job(reins, "chat") for p in problems_of(request)]
    assert found and [p for p in found if f".{field}: unknown field" not in p] == []


def objects_in(value, path="body"):
    """Every object whose fields the SDK defines. Schemas and arguments may hold anything."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from objects_in(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        yield path, value
        for name, member in value.items():
            is_free = name in ("input_schema", "parameters") or (name, value.get("type")) == (
                "input",
                "tool_use",
            )
            if not is_free:
                yield from objects_in(member, f"{path}.{name}")


def test_the_check_finds_a_stray_missing_or_mistyped_field_at_any_depth(reins, api):
    reins.files({"a.png": png()})
    reins.run(Reply("I will look.", [read("a.png"), bash("exit 1")], thoughts(api, 0)), "Done.")
    request = reins.model.requests[-1]
    assert problems_of(request) == []
    places = list(objects_in(request.body))
    assert len(places) > 10
    for path, place in places:
        original = copy.copy(place)
        place["reasoning_content"] = "stray"
        assert problems_of(request), f"a stray field in {path}"
        del place["reasoning_content"]
        for name in original.keys() & {"type", "role", "text", "name", "call_id", "stream"}:
            place[name] = 1
            assert problems_of(request), f"a number as {path}.{name}"
            place.update(original)
        for name in original.keys() & {"role", "text", "name", "tool_use_id", "tool_call_id"}:
            del place[name]
            assert problems_of(request), f"no {path}.{name}"
            place.update(original)
