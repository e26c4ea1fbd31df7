"""A model server for thousands of jobs at once: one thread, and replies made beforehand."""

import re
import selectors
import socket
import threading
from dataclasses import dataclass

from tests.bench.timed_model import response

RESULT = b'"role":"tool"'


@dataclass
class Arrival:
    size: int = 0
    left: int = 0
    results: int = 0
    tail: bytes = b""


class CrowdModel:
    """Chooses a reply by the number of results in the request. A step of None never replies."""

    def __init__(self, steps):
        self.responses = [step and response(step, number) for number, step in enumerate(steps)]
        self.answered, self.held, self.is_open = 0, [], True  # `held` has the requests' sizes
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/v1"
        self.selector = selectors.DefaultSelector()
        self.selector.register(self.listener, selectors.EVENT_READ)
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def serve(self):
        while self.is_open:
            for key, _ in self.selector.select(0.1):
                if key.data:
                    self.receive(key.fileobj, key.data)
                else:
                    connection = self.listener.accept()[0]
                    self.selector.register(connection, selectors.EVENT_READ, Arrival())

    def receive(self, connection, arrival):
        try:
            data = connection.recv(1 << 17)
        except OSError:
            data = b""
        if not data:
            self.selector.unregister(connection)
            connection.close()
            return
        if not arrival.left:
            arrival.size, arrival.results = int(re.search(rb"Length: (\d+)", data)[1]), 0
            arrival.left = data.index(b"\r\n\r\n") + 4 + arrival.size
        arrival.left -= len(data)
        arrival.results += (arrival.tail + data).count(RESULT)
        arrival.tail = data[1 - len(RESULT) :]
        if arrival.left:
            return
        if reply := self.responses[arrival.results]:
            self.answered += 1
            connection.sendall(reply)
        else:
            self.held.append(arrival.size)

    def close(self):
        self.is_open = False
        self.thread.join()
        for key in list(self.selector.get_map().values()):
            key.fileobj.close()
        self.selector.close()
