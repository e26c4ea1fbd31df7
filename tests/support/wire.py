"""The three protocols from the provider's side: checking a request, and streaming a reply."""

import json
import re
from dataclasses import dataclass, field

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}$")


class Refused(Exception):
    """What a real provider would answer with a 400."""


def need(condition, why):
    if not condition:
        raise Refused(why)


@dataclass
class Request:
    """A request in one form, whatever its protocol."""

    api: str
    raw: bytes
    headers: dict
    body: dict = None
    system: str = ""
    tools: list = field(default_factory=list)
    texts: list = field(default_factory=list)  # the user's messages
    calls: list = field(default_factory=list)  # (id, name, arguments)
    results: list = field(default_factory=list)
    last: list = field(default_factory=list)  # the results since the last reply
    images: list = field(default_factory=list)
    labels: list = field(default_factory=list)  # the texts that introduce the images of messages
    reasoning: list = field(default_factory=list)
    turn: int = 0  # the replies so far
    open: list = field(default_factory=list)

    def user(self, text):
        need(not self.open, "a call has no result")
        need(text.strip(), "an empty text block")
        self.texts.append(text)

    def assistant(self):
        need(not self.open, "a call has no result")
        self.turn += 1
        self.last = []

    def call(self, id, name, arguments):
        need(id and id not in [call[0] for call in self.calls], f"call id {id!r} is used twice")
        need(NAME.match(name), f"bad tool name {name!r}")
        need(isinstance(arguments, dict), "arguments are not an object")
        self.calls.append((id, name, arguments))
        self.open.append(id)

    def result(self, id, text):
        need(self.open and self.open.pop(0) == id, f"result {id!r} has no call before it")
        need(text.strip(), "an empty result")
        self.results.append(text)
        self.last.append(text)


def read_user_blocks(request, blocks, text_type, image_type, url_of):
    """Reads a user's message whose last block is its text, and whose others are its images."""
    *before, last = blocks
    for block in before:
        need(block["type"] in (text_type, image_type), f"a block of the type {block['type']}")
        if block["type"] == text_type:
            request.labels.append(block["text"])
        else:
            request.images.append(url_of(block).split(",")[1])
    need(last["type"] == text_type, f"a block of the type {last['type']}")
    request.user(last["text"])


def anthropic_url(block):
    return "data:{media_type};{type},{data}".format(**block["source"])


def read_anthropic_result(request, block):
    content = block["content"]
    if isinstance(content, list):
        request.images += [b["source"]["data"] for b in content if b["type"] == "image"]
        content = "".join(b["text"] for b in content if b["type"] == "text")
    request.result(block["tool_use_id"], content)


def read_anthropic(request, body):
    need(request.headers.get("anthropic-version") and body["max_tokens"], "a setting is missing")
    need(body["messages"][-1]["role"] == "user", "the last message is the assistant's")
    request.system = "".join(block["text"] for block in body["system"])
    request.tools = [tool["name"] for tool in body.get("tools", []) if tool["input_schema"]]
    for message in body["messages"]:
        need(message["content"], "an empty message")
        if message["role"] == "assistant":
            request.assistant()
        elif any(block["type"] == "image" for block in message["content"]):
            read_user_blocks(request, message["content"], "text", "image", anthropic_url)
            continue
        for block in message["content"]:
            if block["type"] == "tool_use":
                need(NAME.match(block["id"]), "bad call id")
                request.call(block["id"], block["name"], block["input"])
            elif block["type"] == "tool_result":
                read_anthropic_result(request, block)
            elif "thinking" in block["type"]:
                request.reasoning.append(block)
            elif message["role"] == "user":
                request.user(block["text"])
            else:
                need(block["text"].strip(), "an empty text block")
        need(message["role"] == "assistant" or not request.open, "a call has no result")


def text_of(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def read_chat(request, body):
    request.tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    for message in body["messages"]:
        role, content = message["role"], message["content"]
        if role == "system":
            request.system = text_of(content)
        elif role == "tool":
            request.result(message["tool_call_id"], text_of(content))
        elif role == "user" and isinstance(content, list) and content[-1]["type"] == "text":
            read_user_blocks(request, content, "text", "image_url", lambda p: p["image_url"]["url"])
        elif role == "user" and isinstance(content, list):
            need(not request.open, "a call has no result")
            request.images += [p["image_url"]["url"].split(",")[1] for p in content[1:]]
        elif role == "user":
            request.user(text_of(content))
        else:
            request.assistant()
            need(content or message.get("tool_calls"), "an empty message")
            need(message.get("tool_calls") != [], "an empty list of calls")
            if "reasoning_content" in message:
                request.reasoning.append(message["reasoning_content"])
            request.reasoning += message.get("reasoning_details", [])
            for call in message.get("tool_calls", []):
                function = call["function"]
                request.call(call["id"], function["name"], json.loads(function["arguments"]))


def read_responses(request, body):
    need(body["store"] is False, "the conversation would be stored")
    request.system = body["instructions"]
    request.tools = [tool["name"] for tool in body.get("tools", []) if "strict" in tool]
    in_reply, has_reasoning, before = False, False, None
    for item in body["input"]:
        kind = item.get("type", "user")
        from_model = kind in ("reasoning", "message", "function_call")
        need(from_model or before != "reasoning", "reasoning without its following item")
        if from_model and not in_reply:
            request.assistant()
            has_reasoning = False
        has_reasoning = from_model and (has_reasoning or kind == "reasoning")
        need(has_reasoning or not item.get("id", "").endswith("_reasoned"), "reasoning is missing")
        in_reply, before = from_model, kind
        if kind == "user" and isinstance(item["content"], list):
            blocks = item["content"]
            read_user_blocks(request, blocks, "input_text", "input_image", lambda p: p["image_url"])
        elif kind == "user":
            request.user(item["content"])
        elif kind == "reasoning":
            request.reasoning.append(item)
        elif kind == "message":
            need(item["content"][0]["text"].strip(), "an empty text block")
        elif kind == "function_call":
            request.call(item["call_id"], item["name"], json.loads(item["arguments"]))
        elif isinstance(item["output"], list):
            request.images += [p["image_url"].split(",")[1] for p in item["output"][1:]]
            request.result(item["call_id"], item["output"][0]["text"])
        else:
            request.result(item["call_id"], item["output"])


def read_request(api, raw, headers):
    request = Request(api, raw, headers)
    try:
        request.body = json.loads(raw.decode())
        json.dumps(request.body, ensure_ascii=False).encode()
        need(request.body["stream"] is True, "not streamed")
        need(request.body.get("tools") != [], "an empty list of tools")
        READERS[api](request, request.body)
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise Refused(f"malformed request: {error!r}") from error
    need(not request.open, "a call has no result")
    return request


def event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def stream_anthropic(reply, calls):
    tokens, cached, output = reply.usage or (0, 0, 0)
    usage = {"input_tokens": tokens - cached, "cache_read_input_tokens": cached}
    yield event({"type": "message_start", "message": {"usage": usage} if reply.usage else {}})
    blocks = []
    for thought in reply.reasoning:
        if thought["type"] == "thinking":
            deltas = [
                {"type": "thinking_delta", "thinking": t} for t in halves(thought["thinking"])
            ]
            deltas.append({"type": "signature_delta", "signature": thought["signature"]})
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        else:
            blocks.append((thought, []))
    if reply.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in halves(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for id, name, arguments in calls:
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in halves(arguments)]
        blocks.append(({"type": "tool_use", "id": id, "name": name, "input": {}}, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield event({"type": "content_block_start", "index": index, "content_block": block})
        for delta in deltas:
            yield event({"type": "content_block_delta", "index": index, "delta": delta})
        yield event({"type": "content_block_stop", "index": index})
    stop = reply.stop or ("tool_use" if calls else "end_turn")
    usage = {"usage": {"output_tokens": output}} if reply.usage else {}
    yield event({"type": "message_delta", "delta": {"stop_reason": stop}, **usage})
    yield event({"type": "message_stop"})


def chunk(delta=None, stop=None):
    return event({"choices": [{"index": 0, "delta": delta or {}, "finish_reason": stop}]})


DONE = b"data: [DONE]\n\n"


def stream_chat(reply, calls):
    for thought in reply.reasoning:
        if isinstance(thought, dict):
            yield chunk({"reasoning": thought.get("text"), "reasoning_details": [thought]})
        else:
            yield from (chunk({"reasoning_content": piece}) for piece in halves(thought))
    yield from (chunk({"content": piece}) for piece in halves(reply.text))
    for index, (id, name, arguments) in enumerate(calls):
        first, second = halves(arguments)
        function = {"name": name, "arguments": first}
        yield chunk({"tool_calls": [{"index": index, "id": id, "function": function}]})
        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": second}}]})
    yield chunk(stop=reply.stop or ("tool_calls" if calls else "stop"))
    if reply.usage:
        tokens, cached, output = reply.usage
        usage = {"prompt_tokens": tokens, "completion_tokens": output}
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        yield event({"choices": [], "usage": usage})
    yield DONE


def stream_responses(reply, calls):
    items = list(reply.reasoning)
    if reply.text:
        content = [{"type": "output_text", "text": reply.text}]
        items.append({"type": "message", "id": "msg", "role": "assistant", "content": content})
    for id, name, arguments in calls:
        items.append({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
    # An item's id tells the provider that reasoning came before it.
    for index, item in enumerate(items[len(reply.reasoning) :] if reply.reasoning else []):
        item["id"] = f"{'msg' if item['type'] == 'message' else 'fc'}_{index}_reasoned"
    for index, item in enumerate(items):
        begun = {key: item[key] for key in ("type", "call_id", "name") if key in item}
        yield event({"type": "response.output_item.added", "output_index": index, "item": begun})
        for piece in halves(reply.text) if item["type"] == "message" else []:
            yield event(
                {"type": "response.output_text.delta", "output_index": index, "delta": piece}
            )
        yield event({"type": "response.output_item.done", "output_index": index, "item": item})
    response = {"status": reply.stop or "completed", "output": items}
    if reply.usage:
        tokens, cached, output = reply.usage
        response["usage"] = {"input_tokens": tokens, "output_tokens": output}
        response["usage"]["input_tokens_details"] = {"cached_tokens": cached}
    yield event({"type": f"response.{response['status']}", "response": response})


READERS = {"anthropic": read_anthropic, "chat": read_chat, "responses": read_responses}
STREAMS = {"anthropic": stream_anthropic, "chat": stream_chat, "responses": stream_responses}
