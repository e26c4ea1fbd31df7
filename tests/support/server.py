"""`reins serve` on loopback, and its users."""

import http.client
import json
import os
import re
import signal
import ssl
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.support.harness import wait_for


@dataclass
class Answer:
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def read_events(response):
    """Returns each event of a stream as a dict of its fields, with `data` parsed."""
    fields = {}
    for line in map(bytes.decode, response):
        name, _, value = line.rstrip("\n").partition(": ")
        if name in ("id", "event", "data"):
            fields[name] = json.loads(value) if name != "event" else value
        elif fields:
            yield fields
            fields = {}


class User:
    def __init__(self, server, name=None, token=None):
        self.server, self.name, self.token = server, name, token

    def open(self, method, path, body=None, headers=None):
        connection = self.server.connect()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection.request(method, path, data, {"Connection": "close", **bearer, **(headers or {})})
        return connection.getresponse()

    def ask(self, method, path, body=None, status=None, headers=None):
        with self.open(method, path, body, headers) as response:
            answer = Answer(response.status, response.headers, response.read())
        assert status is None or answer.status == status, (answer.status, answer.body)
        return answer

    def get(self, path, status=200):
        return self.ask("GET", path, status=status).json

    def post(self, path, body=None, status=200):
        return self.ask("POST", path, body, status).json

    def submit(self, id="job", task="Do the task.", status=201, **more):
        return self.post("/v1/jobs", {"id": id, "task": task, "project": "app", **more}, status)

    def status(self, id="job"):
        return self.get(f"/v1/jobs/{id}")["status"]

    def wait(self, id="job", status="done"):
        wait_for(lambda: self.status(id) not in {"queued", "running"} - {status}, 120)
        job = self.get(f"/v1/jobs/{id}")
        assert job["status"] == status, job
        return job

    def run(self, *steps, id="job", **more):
        """Runs a job through these replies, and returns every result that the model was sent."""
        self.server.reins.model.script = list(steps)
        self.submit(id, **more)
        self.wait(id)
        return self.server.reins.model.requests[-1].results


class Server:
    """The config is `reins.config`, with `reins.project` as the project "app". Change it before
    `start`, which the first request calls, or call `reload`."""

    def __init__(self, reins):
        self.reins, self.running, self.port, self.context = reins, None, 0, None
        self.settings = reins.config.setdefault("server", {})
        reins.config["projects"] = {"app": {"path": str(reins.project)}}
        self.nobody = User(self)

    def user(self, name, *groups, admin=False):
        flags = [word for group in groups for word in ["--group", group]] + ["--admin"] * admin
        return User(self, name, self.reins("user", "add", name, *flags).out.strip())

    def written(self, file):
        return os.pread(file.fileno(), 1 << 20, 0).decode()

    def start(self, *flags, **options):
        """Starts the server. After a stop, it listens on the same port again."""
        self.running = self.reins.start(
            "serve", "--listen", f"127.0.0.1:{self.port}", "--json", *flags, **options
        )
        process = self.running.process
        wait_for(lambda: "\n" in self.written(self.running.stdout) or process.poll() is not None)
        assert process.poll() is None, self.written(self.running.stderr)
        self._url = json.loads(self.written(self.running.stdout))["url"]
        self.port = urlsplit(self._url).port
        return self

    @property
    def url(self):
        return self._url if self.port else self.start()._url

    def connect(self):
        if self.url.startswith("https"):
            context = ssl.create_default_context(cafile=self.settings["tls"]["certificate"])
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=120, context=context)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def reload(self):
        """Returns the line that the server logs about it."""
        before = self.written(self.running.stderr)
        self.reins.save_config()
        self.running.signal(signal.SIGHUP)
        verdict = re.compile(r"(the config is reloaded|the new config is refused).*\n")
        return wait_for(lambda: verdict.search(self.written(self.running.stderr), len(before)))[0]

    def replace(self):
        """Has a new server take over, and checks that the old one has exited with success."""
        old = self.running
        self.start("--replace")
        old.finish(0)

    def kill(self):
        self.running.kill()
        self.running = None

    def stop(self):
        if self.running:
            running, self.running = self.running, None
            running.signal(signal.SIGTERM).finish(0)
