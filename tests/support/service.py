"""A scripted web service on loopback, and the config's tools that call such things."""

import json
import re
import ssl
from dataclasses import dataclass

from tests.support.handler import KeepAliveHandler, LoopbackServer
from tests.support.harness import ROOT

HANG, HANG_UP, FLOOD = object(), object(), object()
TEXT = {"type": "string"}


@dataclass
class Seen:
    method: str
    path: str
    headers: object
    body: bytes
    port: int  # the client's, which tells connections apart


class Handler(KeepAliveHandler):
    def respond(self):
        body = self.read_body()
        seen = Seen(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.seen.append(seen)
        answer = self.server.answer(seen)
        self.close_connection = not isinstance(answer, (str, tuple))
        if answer is HANG:
            self.rfile.read(1)
        elif answer is FLOOD:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                self.wfile.write(b"flood\n" * 100_000)
        elif isinstance(answer, bytes):
            self.wfile.write(answer)
        elif answer is not HANG_UP:
            self.send(*((200, answer) if isinstance(answer, str) else answer))

    def send(self, status, text, headers=None):
        fields = {"Content-Length": len(text.encode()), **(headers or {})}
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.wfile.write(f"HTTP/1.1 {status} X\r\n{lines}\r\n{text}".encode())

    do_GET = do_POST = do_PUT = do_DELETE = respond


class Service(LoopbackServer):
    """`answer` gives a text, (status, text, headers), raw bytes, HANG, HANG_UP or FLOOD."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen, self.answer = [], lambda _: "fine"
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.host}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.start()


def add_tool(reins, name, kind, **settings):
    entry = {"kind": kind, "description": "A tool.", **settings}
    reins.config.setdefault("tools", {})[name] = entry
    reins.agent["tools"] = [*reins.agent.get("tools", []), name]
    return entry


def use_example(reins, name, replacements=None):
    """Merges an example into the config, with the test's own servers in place of the real ones."""
    text = re.sub(r"(?m)^//.*", "", (ROOT / "config/examples/tools" / name).read_text())
    for old, new in (replacements or {}).items():
        assert old in text
        text = text.replace(old, new)
    example = json.loads(text)
    reins.agent.update(example.pop("agents")["default"])
    reins.config.update(example)
