"""A scripted model server on loopback, as strict about requests as the real ones."""

import itertools
import json
import socket
import threading
import time
from dataclasses import dataclass, field, replace

from tests.support import provider_rules, wire
from tests.support.handler import KeepAliveHandler, LoopbackServer

APIS = {"messages": "anthropic", "completions": "chat", "responses": "responses"}


@dataclass
class Call:
    name: str
    arguments: object  # a string is sent as it is
    id: str = None


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: list = field(default_factory=list)
    stop: str = None
    usage: tuple = (100, 0, 10)  # input, cached, output


@dataclass
class Status:
    code: int
    body: object = "no"
    headers: dict = field(default_factory=dict)


@dataclass
class Stream:
    """A 200 response of raw pieces. A number is a pause, and SILENCE waits for a disconnect."""

    pieces: object
    headers: bool = True
    cut: bool = False


SILENCE = object()


def call(name, /, **arguments):
    return Call(name, arguments)


def bash(command, **more):
    return call("bash", command=command, **more)


def read(path, **more):
    return call("read", file_path=path, **more)


def write(path, content):
    return call("write", file_path=path, content=content)


def edit(path, old, new, **more):
    return call("edit", file_path=path, old_string=old, new_string=new, **more)


def thought(api, seal, text="Let me see."):
    """A piece of reasoning that the provider has signed or encrypted."""
    if api == "anthropic":
        return {"type": "thinking", "thinking": text, "signature": seal}
    if api == "chat":
        return {"type": "reasoning.text", "text": text, "signature": seal}
    summary = [{"type": "summary_text", "text": text}]
    return {"type": "reasoning", "id": f"rs_{seal}", "summary": summary, "encrypted_content": seal}


def by_turn(*steps):
    """Returns a script that picks the step by turn, so it survives restarts and serves many
    jobs. A step may be a function of the request."""

    def pick(request):
        step = steps[request.turn] if request.turn < len(steps) else "Finished."
        return step(request) if callable(step) else step

    return pick


def as_reply(step):
    if isinstance(step, str):
        return Reply(text=step)
    if isinstance(step, Call):
        return Reply(calls=[step])
    return Reply(calls=step) if isinstance(step, list) else step


class Handler(KeepAliveHandler):
    def handle(self):
        self.server.model.connections += 1
        super().handle()

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        raw = self.rfile.read(size)
        if len(raw) < size:
            self.close_connection = True
            return
        api = APIS[self.path.split("?")[0].rsplit("/", 1)[1]]
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.model.answer(api, raw, {**headers, "path": self.path})
        self.send_answer(answer)

    def send_answer(self, answer):
        if isinstance(answer, Status):
            self.send_status(answer)
        else:
            self.send_stream(answer)

    def send_status(self, status):
        body = {"error": {"message": status.body}} if isinstance(status.body, str) else status.body
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status.code)
        for name, value in {**status.headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def send_stream(self, stream):
        if stream.headers:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
        for piece in stream.pieces:
            if piece is SILENCE:
                self.rfile.read(1)
                stream = Stream([], cut=True)
            elif isinstance(piece, bytes):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            else:
                time.sleep(piece)
        self.close_connection = stream.cut
        if not stream.cut:
            self.wfile.write(b"0\r\n\r\n")


class Model:
    """`script` is a function of the request, or a list of steps that are used up in order."""

    def __init__(self, tls=None):
        self.script = []
        self.requests, self.violations = [], []
        self.given_reasoning = [""]
        self.seals = provider_rules.Seals()
        self.connections = 0
        self.ids = itertools.count(1)
        self.lock = threading.Lock()
        self.server = LoopbackServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_address[1]
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}/v1"
        self.server.start()

    def close(self):
        self.server.close()

    def next_step(self, request):
        with self.lock:
            self.requests.append(request)
            step = self.script
            if not callable(step):
                step = step.pop(0) if step else "Finished."
        return as_reply(step(request) if callable(step) else step)

    def answer(self, api, raw, headers):
        try:
            request = wire.read_request(api, raw, headers)
            for block in request.reasoning:
                wire.need(block in self.given_reasoning, f"altered reasoning: {block}")
            self.seals.check(request)
            provider_rules.check_request(request)
        except wire.Refused as refusal:
            self.violations.append(str(refusal))
            return Status(400, str(refusal))
        request.time = time.monotonic()
        reply = self.next_step(request)
        if not isinstance(reply, Reply):
            return reply
        shown = [provider_rules.as_displayed(request, block) for block in reply.reasoning]
        reply = replace(reply, reasoning=shown)
        self.given_reasoning += shown
        self.seals.give(request, shown)
        calls = [
            (
                call.id or f"id{next(self.ids)}",
                call.name,
                call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments),
            )
            for call in reply.calls
        ]
        return Stream([b"".join(wire.STREAMS[api](reply, calls))])


def closed_port():
    """A socket that holds a port on which nothing listens."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder
