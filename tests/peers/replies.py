"""Encodes a tool call or a final answer in each protocol, and extracts a request's results."""

import json

from tests.support import wire
from tests.support.model import Reply

LAST_WORD = "Done."


def http(kind, body):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def chat_stream(id, call):
    calls = [(id, call.name, json.dumps(call.arguments))] if call else []
    pieces = wire.stream_chat(Reply("" if call else LAST_WORD), calls)
    return http("text/event-stream", b"".join(pieces))


def chat_whole(id, call):
    message = {"role": "assistant", "content": None if call else LAST_WORD}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        message["tool_calls"] = [{"id": id, "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    body = {"id": "r", "object": "chat.completion", "created": 0, "model": "m", "usage": usage}
    return http("application/json", json.dumps({**body, "choices": [choice]}).encode())


def response(id, call):
    if not call:
        content = [{"type": "output_text", "text": LAST_WORD, "annotations": []}]
        item = {"type": "message", "id": "m", "role": "assistant", "content": content}
    elif isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "call_id": id, "name": call.name}
        item["input"] = call.arguments
    else:
        item = {"type": "function_call", "call_id": id, "name": call.name}
        item["arguments"] = json.dumps(call.arguments)
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return {"id": "r", "status": "completed", "output": [item], "usage": usage}


def responses_stream(id, call):
    whole = response(id, call)
    events = [
        {"type": "response.created", "response": {"id": whole["id"]}},
        {"type": "response.output_item.done", "output_index": 0, "item": whole["output"][0]},
        {"type": "response.completed", "response": whole},
    ]
    return http("text/event-stream", b"".join(map(wire.event, events)))


def results_in(request):
    body = json.loads(request.partition(b"\r\n\r\n")[2])
    if "messages" in body:
        return [message["content"] for message in body["messages"] if message["role"] == "tool"]
    return [item["output"] for item in body["input"] if item.get("type", "").endswith("_output")]
