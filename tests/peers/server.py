"""The scripted model: one epoll loop that sends ready-made replies and parses no JSON.

The last call id in a request says which job and turn it is. A request without one is a new job.
"""

import re
import select
import socket
from time import perf_counter

MARK = b"call_bench_"
ID = re.compile(MARK + rb"(\d+)_(\d+)")
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.I)
TIMEOUT_S = 120


def call_id(job, turn):
    return f"{MARK.decode()}{job}_{turn}"


class Job:
    def __init__(self, replies):
        self.replies = replies
        self.asked, self.answered = [], []  # when each request arrived and each reply was sent
        self.connection = self.request = None

    def answer(self):
        self.answered.append(perf_counter())
        self.connection.sendall(self.replies[len(self.answered) - 1])

    def turn_times(self):
        return [b - a for a, b in zip(self.answered, self.asked[1:], strict=False)]


class Server:
    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/v1"
        self.poll = select.epoll()
        self.poll.register(self.listener, select.EPOLLIN)
        self.connections, self.unfinished = {}, {}
        self.buffer = memoryview(bytearray(1 << 20))

    def load(self, replies):
        """Sets the script: one list of replies for each job that will connect."""
        for number in list(self.connections):
            self.drop(number)
        self.jobs = [Job(each) for each in replies]
        self.begun, self.held = 0, []

    def serve_until(self, turn, check_alive):
        """Answers every job until it asks for this turn, and leaves them all waiting there."""
        self.hold_at = turn
        self.release()
        deadline = perf_counter() + TIMEOUT_S
        while len(self.held) < len(self.jobs):
            events = self.poll.poll(0.5)
            if not events:
                check_alive()
            assert perf_counter() < deadline, f"only {len(self.held)} jobs reached turn {turn}"
            for number, _ in events:
                if number in self.connections:
                    self.receive(number)
                else:
                    connection, _ = self.listener.accept()
                    self.connections[connection.fileno()] = connection
                    self.poll.register(connection, select.EPOLLIN)

    def release(self):
        for job in self.held:
            job.answer()
        self.held = []

    def drop(self, number):
        self.poll.unregister(number)
        self.connections.pop(number).close()
        self.unfinished.pop(number, None)

    def receive(self, number):
        connection = self.connections[number]
        try:
            size = connection.recv_into(self.buffer)
        except ConnectionResetError:
            size = 0
        if not size:
            return self.drop(number)
        request = self.unfinished.pop(number, b"") + self.buffer[:size]
        head = request.find(b"\r\n\r\n")
        length = head > 0 and LENGTH.search(request, 0, head)
        assert head < 0 or length, f"not a request for a reply: {request[:head]}"
        if head < 0 or len(request) < head + 4 + int(length[1]):
            self.unfinished[number] = request
        else:
            self.take(connection, request, perf_counter())

    def take(self, connection, request, now):
        if (place := request.rfind(MARK)) < 0:
            number, turn = self.begun, 0
            self.begun += 1
        else:
            found = ID.match(request, place)
            number, turn = int(found[1]), int(found[2]) + 1
        job = self.jobs[number]
        assert turn == len(job.asked), "a request was sent twice"
        job.asked.append(now)
        job.connection, job.request = connection, request
        if turn == self.hold_at:
            self.held.append(job)
        else:
            job.answer()
