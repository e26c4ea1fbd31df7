"""The rules that hosted providers document, beyond the shape of a request. docs/models.md names
their sources. A rule for only some models is selected by the request's model name."""

import base64
import hashlib
import io
import json
import re

from tests.support.wire import need

EFFORTS = ["low", "medium", "high", "xhigh", "max"]
ALWAYS_THINKS = re.compile(r"claude-(opus|sonnet)-5-[5-9]|claude-(fable|mythos)")
BUDGET_ONLY = re.compile(r"claude-\w+-4-[015]\b")


def without_cache_markers(value):
    if isinstance(value, list):
        return [without_cache_markers(item) for item in value]
    if isinstance(value, dict):
        return {k: without_cache_markers(v) for k, v in value.items() if k != "cache_control"}
    return value


def messages_of(body):
    return body.get("messages", body.get("input"))


def prefixes(body):
    """Yields a digest of everything before each message, and finally one of the whole request."""
    digest = hashlib.sha256()
    start = [body.get("system", body.get("instructions")), body.get("tools")]
    for item in [start, *messages_of(body)]:
        digest.update(json.dumps(without_cache_markers(item)).encode())
        yield digest.digest()


def seal_of(block):
    """What a provider signs or encrypts in a piece of reasoning; None for plain text."""
    if isinstance(block, dict):
        return block.get("signature") or block.get("encrypted_content") or block.get("data")
    return None


def seals_in(message):
    blocks = [message, *message.get("reasoning_details", [])]
    if isinstance(message.get("content"), list):
        blocks += message["content"]
    return [seal_of(block) for block in blocks if seal_of(block)]


def account_of(request):
    return request.headers.get("x-api-key") or request.headers.get("authorization")


class Seals:
    """Signed reasoning is valid only for the same account and the same preceding conversation."""

    def __init__(self):
        self.given = {}

    def give(self, request, blocks):
        seals = [seal for seal in map(seal_of, blocks) if seal]
        prefix = list(prefixes(request.body))[-1] if seals else None
        for seal in seals:
            self.given.setdefault(seal, set()).add((account_of(request), prefix))

    def check(self, request):
        if not request.reasoning:
            return
        start, in_reply = None, False
        for message, prefix in zip(messages_of(request.body), prefixes(request.body), strict=False):
            # A reply of the responses protocol is several items.
            start = start if in_reply else prefix
            in_reply = message.get("type") in ("reasoning", "message", "function_call")
            for seal in seals_in(message):
                given = self.given.get(seal, set())
                need(
                    account_of(request) in {account for account, _ in given},
                    "The encrypted content could not be verified for this organization.",
                )
                need(
                    (account_of(request), start) in given,
                    "Invalid `signature` in `thinking` block. "
                    "The block is bound to a different conversation.",
                )


def check_images(request):
    need(len(request.images) <= 100, "too many images")
    need(len(request.raw) <= 32_000_000, "the request has too many bytes")
    if not request.images:
        return
    from PIL import Image

    longest = 2000 if len(request.images) > 20 else 8000
    for data in set(request.images):
        need(len(data) <= 5 * 1024 * 1024, "an image exceeds 5 MB")
        try:
            image = Image.open(io.BytesIO(base64.b64decode(data, validate=True)))
            image.load()
        except (OSError, ValueError):
            need(False, "Could not process image")
        need(max(image.size) <= longest, f"an image's dimensions exceed {longest} pixels")


def check_claude_thinking(body, model):
    thinking = body.get("thinking", {})
    kind, effort = thinking.get("type"), body.get("output_config", {}).get("effort")
    need(effort is None or effort in EFFORTS, f"no such effort: {effort}")
    need(kind != "disabled" or len(thinking) == 1, "disabled thinking has no other field")
    if kind == "enabled":
        need(1024 <= thinking["budget_tokens"] < body["max_tokens"], "the budget is out of range")
    if ALWAYS_THINKS.search(model):
        need(kind in (None, "adaptive"), f'"thinking.type.{kind}" is not supported for this model')
    if BUDGET_ONLY.search(model):
        need(kind != "adaptive" and not effort, "adaptive thinking is not supported on this model")
    for message in body["messages"]:
        need("thinking" not in message["content"][-1]["type"], "a message ends with thinking")


def check_chat_turns(body, model):
    roles = [message["role"] for message in body["messages"]]
    if "stral" in model:
        need(("tool", "user") not in zip(roles, roles[1:], strict=False), "'user' after 'tool'")
    for message in body["messages"]:
        if not message.get("tool_calls"):
            continue
        if "deepseek" in model:
            need("reasoning_content" in message, "The `reasoning_content` must be passed back.")
        if "gemini-3" in model:
            google = message["tool_calls"][0].get("extra_content", {}).get("google", {})
            need(google.get("thought_signature"), "Function call is missing a thought_signature.")


def check_gpt(request, model):
    body = request.body
    effort = body.get("reasoning", {}).get("effort", body.get("reasoning_effort"))
    if "gpt-6" in model:
        need(effort is None or effort in EFFORTS, f"this model does not support '{effort}'")
    if "gpt-6" in model or "gpt-5.6" in model:
        need(request.api != "chat" or not request.tools, "Function tools are not supported here.")
    if "gpt-4" in model:
        need(not effort and not {"reasoning", "include"} & body.keys(), "it does not reason")


def check_request(request):
    model = request.body.get("model", "")
    check_images(request)
    check_gpt(request, model)
    if request.api == "anthropic":
        check_claude_thinking(request.body, model)
    if request.api == "chat":
        check_chat_turns(request.body, model)
    markers = re.findall(rb'"cache_control":(\{[^}]*\})', request.raw)
    need(len(markers) <= 4, "too many cache markers")
    lifetimes = [b'"1h"' in marker for marker in markers]
    need(lifetimes == sorted(lifetimes, reverse=True), "a 1h cache marker follows a 5m one")


def as_displayed(request, block):
    """Models that always think return their thinking only if the request asks for it."""
    body = request.body
    model = body.get("model", "")
    if request.api == "anthropic" and ALWAYS_THINKS.search(model) and "thinking" in block:
        shown = body.get("thinking", {}).get("display") == "summarized"
        return block if shown else {**block, "thinking": ""}
    if request.api == "responses" and not body.get("reasoning", {}).get("summary"):
        return {**block, "summary": []}
    return block
