"""An OTLP endpoint on loopback that keeps what it is sent, without decoding it."""

import gzip
import threading
from dataclasses import dataclass

from tests.support.handler import KeepAliveHandler, LoopbackServer

HANG = object()


@dataclass
class Export:
    path: str
    headers: object
    body: bytes
    is_accepted: bool


class Handler(KeepAliveHandler):
    def do_POST(self):
        collector, body = self.server.collector, self.read_body()
        if len(body) < int(self.headers["Content-Length"]):
            return
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        answer = collector.answers.pop(0) if collector.answers else collector.answer
        is_accepted = answer is not HANG and answer[0] == 200
        collector.exports.append(Export(self.path, self.headers, body, is_accepted))
        if answer is HANG:
            collector.closing.wait()
            return
        status, headers, reply = answer
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(reply)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply)


class Collector:
    """An answer is HANG, or a status, headers and a body. `answers` are used up before `answer`."""

    ACCEPT = (200, {"Content-Type": "application/x-protobuf"}, b"")

    def __init__(self, tls=None):
        self.exports, self.answers, self.answer = [], [], self.ACCEPT
        self.closing = threading.Event()
        self.server = LoopbackServer(("127.0.0.1", 0), Handler)
        self.server.collector = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server.server_address[1]}"
        self.server.start()

    def close(self):
        self.closing.set()
        self.server.close()
