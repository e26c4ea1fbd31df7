"""The CPU time of one more trial in reins, Harbor and Inspect, on the same task and model."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.bench.warm_job import ALL_CHILDREN
from tests.peers import install, replies, report
from tests.peers.harness import PROGRAMS
from tests.support.files import put_files
from tests.support.handler import KeepAliveHandler, LoopbackServer
from tests.support.harness import BINARY
from tests.support.model import bash

COMMAND, CHECK = "echo forty-two > answer", "grep -q forty-two answer"
SLOTS = 4
FEW, MANY, RUNS = 10, 110, 3


class Model(KeepAliveHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        encode = replies.chat_stream if request.get("stream") else replies.chat_whole
        has_run = request["messages"][-1]["role"] == "tool"
        self.wfile.write(encode("call_1", None if has_run else bash(COMMAND)))


class Evaluator:
    def measure(self, count):
        """Returns the CPU seconds of `count` trials, and the peak megabytes of one process."""
        server = LoopbackServer(("127.0.0.1", 0), Model)
        server.start()
        self.url = f"http://127.0.0.1:{server.server_address[1]}/v1"
        self.folder = Path(tempfile.mkdtemp(prefix="reins-trials-"))
        self.folder.chmod(0o755)
        env = {"PATH": "/usr/bin:/bin", "HOME": put_files(self.folder / "home", {})}
        env.update(MODEL_URL=self.url, TMPDIR=put_files(self.folder / "tmp", {}), **self.env)
        try:
            command = [*ALL_CHILDREN, *map(str, self.command(count))]
            done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
            assert done.returncode == 0 and self.passed() == count, done.stderr[-5000:]
        finally:
            server.close()
            shutil.rmtree(self.folder, ignore_errors=True)
        return [float(word) for word in done.stdout.split()[1:]]

    def cost(self):
        """Returns the milliseconds of one more trial, so that starting up does not count."""
        return (self.measure(MANY)[0] - self.measure(FEW)[0]) / (MANY - FEW) * 1000


class Reins(Evaluator):
    name, env = "reins", {}

    def command(self, count):
        model = {"api": "chat", "url": self.url, "model": "m"}
        task = {"task": "Answer.", "project": "./project", "grade": {"run": CHECK}}
        files = {"project/answer": "?\n", "config.json": json.dumps({"models": {"m": model}})}
        files["tasks"] = "".join(json.dumps({"id": n, **task}) + "\n" for n in range(count))
        put_files(self.folder, files)
        return [BINARY, "eval", "tasks", "--config", "config.json", "--out", "out", "-j", SLOTS]

    def passed(self):
        lines = (self.folder / "out/results.jsonl").read_text().splitlines()
        return sum(json.loads(line)["reward"] for line in lines)


class Harbor(Evaluator):
    name = "harbor 0.26.0, on bubblewrap"
    env = {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "PYTHONPATH": PROGRAMS}
    env["PYTHONDONTWRITEBYTECODE"] = "1"

    def __init__(self):
        self.program = install.on_python("3.12", "harbor", "0.26.0") / "harbor"

    def command(self, count):
        test = f"#!/bin/bash\n{CHECK}\necho $((! $?)) > /logs/verifier/reward.txt\n"
        files = {"instruction.md": "Answer.", "task.toml": 'version = "1.0"\n'}
        files.update({"environment/answer": "?\n", "tests/test.sh": test})
        put_files(self.folder / "task", files)
        plugins = ["--env", "harbor_plugins:Bubblewrap", "--agent", "harbor_plugins:Agent"]
        sizes = ["--n-attempts", count, "--n-concurrent", SLOTS]
        return [self.program, "run", "-p", "task", *plugins, *sizes, "--quiet", "--yes"]

    def passed(self):
        return sum(int(path.read_text()) for path in self.folder.glob("jobs/*/*/*/reward.txt"))


class Inspect(Evaluator):
    name, env = "inspect-ai 0.3.299, with no sandbox", {}

    def __init__(self):
        self.python = install.from_pypi("inspect-ai", "0.3.299", "openai==3.76.1")

    def command(self, count):
        return [self.python, PROGRAMS / "inspect_trials.py", count, SLOTS, CHECK, "passed"]

    def passed(self):
        return float((self.folder / "passed").read_text())


def install_evaluators():
    return [Reins(), Harbor(), Inspect()]


def compare(evaluators):
    report.heading("CPU time of one more trial with one command and one check, children included")
    # They take turns, so that a change in the machine's load reaches them all.
    runs = [[each.cost() for each in evaluators] for _ in range(RUNS)]
    ours, harbor, inspect = (
        report.figure(each.name, [run[index] for run in runs], "ms")
        for index, each in enumerate(evaluators)
    )
    report.at_most("a third of Harbor's", ours / harbor, "x", 1 / 3)
    report.at_most("less than Inspect's", ours / inspect, "x", 1)


def trials(_):
    compare(install_evaluators())


def many_trials(_):
    report.heading("10,000 trials against 1,000")
    few, many = Reins().measure(1000), Reins().measure(10_000)
    for index, (name, unit) in enumerate([("CPU time", "s"), ("peak memory", "MB")]):
        report.figure(f"{name} of 1,000", [few[index]], unit)
        report.figure(f"{name} of 10,000", [many[index]], unit)
        report.at_most(f"{name}, ten times within 10%", many[index] / few[index], "x", 11)
