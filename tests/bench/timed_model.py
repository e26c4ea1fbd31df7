"""A minimal model server that records the time of each request and reply."""

import json
import re
import socket
import threading
import time
from dataclasses import dataclass

from tests.support import wire
from tests.support.model import as_reply
from tests.support.sshd import Listener


@dataclass
class Exchange:
    began: float  # the request's first bytes arrived
    arrived: float  # the request's last bytes arrived
    answered: float
    size: int  # of the request, with its headers


def response(step, number):
    reply = as_reply(step)
    reply.usage = (100, 0, 10)
    calls = [(f"c{number}-{i}", c.name, json.dumps(c.arguments)) for i, c in enumerate(reply.calls)]
    body = b"".join(wire.stream_chat(reply, calls))
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


class TimedModel(Listener):
    """A step of None leaves its request unanswered."""

    def __init__(self, steps):
        self.play(steps)
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def play(self, steps):
        self.pause = 0
        self.responses = [step and response(step, number) for number, step in enumerate(steps)]
        self.exchanges = []

    def serve(self, connection):
        threading.Thread(target=self.converse, args=(connection,), daemon=True).start()

    def converse(self, connection):
        buffer = memoryview(bytearray(1 << 20))
        with connection:
            while size := connection.recv_into(buffer):
                began = time.perf_counter()
                head = bytes(buffer[: min(size, 2048)])
                whole = head.index(b"\r\n\r\n") + 4 + int(re.search(rb"Length: (\d+)", head)[1])
                left = whole - size
                while left:
                    left -= connection.recv_into(buffer, min(left, len(buffer)), socket.MSG_WAITALL)
                arrived = time.perf_counter()
                reply = self.responses[len(self.exchanges)]
                if self.pause:
                    time.sleep(self.pause)
                self.exchanges.append(Exchange(began, arrived, time.perf_counter(), whole))
                if reply:
                    connection.sendall(reply)

    def turn_times(self):
        """Returns the time from each reply to the first bytes of the next request."""
        return [
            b.began - a.answered for a, b in zip(self.exchanges, self.exchanges[1:], strict=False)
        ]
