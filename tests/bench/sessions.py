"""The Managed Agents API: idle sessions with open streams, and a turn against a native one."""

import json
import resource
import socket
import time
from statistics import median

from tests.bench.bench import RUNS, peak_megabytes, report
from tests.bench.server import processor_seconds, serving
from tests.support.model import read

IDLE, TURNS, QUIET_S = 10_000, 100, 10


class Client:
    """Keeps one connection open, as an SDK does."""

    def __init__(self, user):
        self.user, self.connection = user, user.server.connect()
        self.headers = {"Authorization": f"Bearer {user.token}"}
        tools = [{"type": "agent_toolset_20260401"}]
        self.agent = self.create("agents", name="Bench", model="main", tools=tools)
        self.environment = self.create("environments", name="Bench")

    def post(self, path, body):
        self.connection.request("POST", path, json.dumps(body).encode(), self.headers)
        response = self.connection.getresponse()
        reply = json.load(response)
        assert response.status < 300, reply
        return reply

    def create(self, kind, **body):
        return self.post(f"/anthropic/v1/{kind}", body)["id"]

    def session(self):
        return self.create("sessions", agent=self.agent, environment_id=self.environment)

    def say(self, session):
        event = {"type": "user.message", "content": [{"type": "text", "text": "Go."}]}
        self.post(f"/anthropic/v1/sessions/{session}/events", {"events": [event]})

    def stream(self, path):
        stream = socket.create_connection(("127.0.0.1", self.user.server.port))
        head = f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {self.user.token}\r\n\r\n"
        stream.sendall(head.encode())
        first = stream.recv(1 << 16, socket.MSG_PEEK)
        assert first.startswith(b"HTTP/1.1 200"), first
        return stream

    def session_stream(self, session):
        return self.stream(f"/anthropic/v1/sessions/{session}/events/stream")


def read_until(stream, mark):
    seen = b""
    while mark not in seen:
        piece = stream.recv(1 << 16)
        assert piece, seen
        seen = seen[-len(mark) :] + piece


def session_round(client, session, stream):
    client.say(session)
    read_until(stream, b"event: session.status_idle")


def idle_sessions():
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with serving(["Done."] * IDLE * 2) as (_, server):
        client, streams = Client(server.user("ann")), {}
        for _ in range(IDLE):
            session = client.session()
            streams[session] = client.session_stream(session)
            session_round(client, session, streams[session])
        before = processor_seconds(server.running)
        time.sleep(QUIET_S)
        used = (processor_seconds(server.running) - before) / QUIET_S
        name = "peak memory, 10,000 idle sessions with streams"
        report(name, peak_megabytes(server.running), "MB", 1000)
        report("  share of one core while they are idle", used * 100, "%")
        times = []
        for session in list(streams)[:: IDLE // TURNS]:
            began = time.perf_counter()
            session_round(client, session, streams[session])
            times.append(time.perf_counter() - began)
        report("  from a message to idle, for one of them", median(times) * 1000, "ms")
        for stream in streams.values():
            stream.close()


def turns():
    with serving([]) as (bench, server):
        client = Client(server.user("ann"))
        added = {"native": [], "session": []}
        for run in range(RUNS):
            for name, times in added.items():
                bench.model.play([*[read("missing")] * TURNS, "Done."])
                if name == "native":
                    client.user.submit(f"j{run}")
                    with client.stream(f"/v1/jobs/j{run}/events") as stream:
                        read_until(stream, b'"type":"end"')
                else:
                    session = client.session()
                    with client.session_stream(session) as stream:
                        session_round(client, session, stream)
                times += bench.model.turn_times()
        report_difference("a turn with a tool call", added)


def report_difference(what, times):
    native, session = (median(times[name]) * 1000 for name in ["native", "session"])
    report(f"{what}, native API", native, "ms")
    report("  more through the Managed Agents API", session - native, "ms", 1)


def messages():
    with serving([]) as (bench, server):
        client = Client(server.user("ann"))
        bench.model.play(["Done."] * (2 * TURNS + 2))
        session = client.session()
        client.user.submit()
        seq = client.user.wait()["seq"]
        times = {"native": [], "session": []}
        with client.session_stream(session) as stream:
            session_round(client, session, stream)
            for _ in range(TURNS):
                began = time.perf_counter()
                client.post("/v1/jobs/job/messages", {"text": "Go."})
                with client.stream(f"/v1/jobs/job/events?after={seq}") as native:
                    read_until(native, b'"type":"end"')
                times["native"].append(time.perf_counter() - began)
                seq = client.user.wait()["seq"]
                began = time.perf_counter()
                session_round(client, session, stream)
                times["session"].append(time.perf_counter() - began)
        report_difference("a message and its answer", times)


def sessions(_):
    turns()
    messages()
    idle_sessions()
