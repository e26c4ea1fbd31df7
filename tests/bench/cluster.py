"""Turns per second on one, two and three servers, and what a turn asks of PostgreSQL."""

import re
import socket
import threading
import time
from contextlib import contextmanager

from tests.bench.bench import report
from tests.bench.timed_model import response
from tests.support.cluster import DatabaseRelay, Servers
from tests.support.harness import Reins, wait_for
from tests.support.model import edit, read
from tests.support.postgres import Database
from tests.support.sshd import Listener

JOBS, TURNS = 24, 100
WARM_UP = 10


class ManyJobsModel(Listener):
    """A minimal model server. It finds a request's turn from the id of the last call in it."""

    def __init__(self, steps, on_turn):
        self.responses = [response(step, turn) for turn, step in enumerate([*steps, "Done."])]
        self.on_turn = on_turn
        super().__init__()

    def serve(self, connection):
        threading.Thread(target=self.converse, args=(connection,), daemon=True).start()

    def converse(self, connection):
        with connection:
            while head := connection.recv(2048):
                size = head.index(b"\r\n\r\n") + 4 + int(re.search(rb"Length: (\d+)", head)[1])
                while len(head) < size:
                    head += connection.recv(size - len(head), socket.MSG_WAITALL)
                last = re.match(rb'"tool_call_id":"c(\d+)', head[head.rfind(b'"tool_call_id"') :])
                turn = int(last[1]) + 1 if last else 0
                self.on_turn(turn)
                connection.sendall(self.responses[turn])


@contextmanager
def serving(steps, on_turn):
    reins, database, model = Reins(), Database(), ManyJobsModel(steps, on_turn)
    reins.files({"a": "version 0 \n" + "some text\n" * 100})
    reins.files({f"f{n}": f"file {n}\n" + "some text\n" * 100 for n in range(TURNS)})
    reins.entry.update(url=f"http://127.0.0.1:{model.port}/v1", context=10**7)
    reins.agent["limits"] = {"repeats": 0, "turns": 2 * TURNS}
    servers = Servers(reins, database)
    try:
        yield servers
    finally:
        servers.close()
        reins.close()
        model.close()
        database.close()


def edits():
    return [edit("a", f"version {n} ", f"version {n + 1} ") for n in range(TURNS)]


def throughput(count):
    times = []
    with serving(edits(), lambda _: times.append(time.perf_counter())) as servers:
        ann = servers.user("ann")
        servers.start(count)
        for number in range(JOBS):
            ann.submit(f"j{number}")
        wait_for(lambda: len(times) >= JOBS * (TURNS + 1), 600, every=0.1)
        for number in range(JOBS):
            ann.wait(f"j{number}")
    name = f"turns of {JOBS} jobs, {count} server{'s' * (count > 1)} on PostgreSQL"
    report(name, len(times) / (times[-1] - times[0]), "/s")


def cost(name, steps, goal):
    """Measures the database traffic of a turn. The server's idle traffic is subtracted."""
    marks = []

    def mark():
        with relay.counting:
            marks.append({**relay.counts, "time": time.perf_counter()})

    def on_turn(turn):
        if turn == WARM_UP:
            time.sleep(0.5)
            mark()
            time.sleep(3)
        if turn in (WARM_UP, TURNS):
            mark()

    with serving(steps, on_turn) as servers:
        relay = DatabaseRelay(servers.database)
        servers.reins.config["store"] = relay.url()
        ann = servers.user("ann")
        ann.submit()
        wait_for(lambda: len(marks) == 3, 600, every=0.1)
        ann.wait()
        relay.close()
    idle, busy = ({key: b[key] - a[key] for key in a} for a, b in [marks[:2], marks[1:]])
    for key, label in [("trips", "round trips"), ("statements", "statements"), ("bytes", "bytes")]:
        each = (busy[key] - idle[key] * busy["time"] / idle["time"]) / (TURNS - WARM_UP)
        report(
            f"{label} of a turn with {name}", round(each, 1), "", goal if key == "trips" else None
        )
    return idle


def cluster(_):
    for count in (1, 2, 3):
        throughput(count)
    cost("a file's first read", [read(f"f{n}") for n in range(TURNS)], 2)
    cost("a read", [read("a")] * TURNS, 2)
    idle = cost("an edit", edits(), 2)
    report("round trips of a server whose one job waits", idle["trips"] / idle["time"], "/s")
