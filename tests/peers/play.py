"""Takes a harness through a script, and checks afterwards that every step really ran."""

import os
import re
import tempfile
from time import perf_counter

from tests.peers.processes import wait_until_idle
from tests.peers.replies import results_in
from tests.peers.server import call_id
from tests.peers.steps import Edit, Read, script


class Play:
    """A context manager. `until` advances the jobs, and leaving the block runs them to the end."""

    def __init__(self, server, harness, kinds, processes=1, each=1):
        self.server, self.harness, self.last = server, harness, len(kinds)
        self.scripts = [script(job, kinds) for job in range(processes * each)]
        server.load([self.replies(job) for job in range(len(self.scripts))])
        self.jobs, self.reached = server.jobs, None
        self.commands = [harness.command(each) for _ in range(processes)]

    def replies(self, job):
        calls = map(self.harness.translate, self.scripts[job])
        return [self.harness.encode(call_id(job, turn), call) for turn, call in enumerate(calls)]

    def __enter__(self):
        self.output = tempfile.TemporaryFile()
        os.sync()  # so that this harness does not wait for the previous one's writes
        self.began = perf_counter()
        self.processes = [self.harness.start(command, self.output) for command in self.commands]
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.finish()
        finally:
            for process in self.processes:
                process.kill()
                process.wait()
            self.output.close()
            self.harness.reset()

    def until(self, turn):
        if turn != self.reached:
            self.server.serve_until(turn, self.check_alive)
            self.reached = turn

    def settle(self):
        wait_until_idle([process.pid for process in self.processes])

    def need(self, condition, problem):
        if not condition:
            self.output.seek(0)
            said = self.output.read()[-2000:].decode(errors="replace")
            raise AssertionError(f"{self.harness.name}: {problem}\n{said}")

    def check_alive(self):
        self.need(all(process.poll() is None for process in self.processes), "it ended early")

    def finish(self):
        self.until(self.last)
        self.server.release()
        self.need(all(process.wait(120) == 0 for process in self.processes), "it failed")
        changes = self.harness.changes()
        for job, steps in zip(self.jobs, self.scripts, strict=True):
            for step, result in zip(steps[:-1], results_in(job.request), strict=True):
                self.need(self.went_well(step, result), f"{step} gave {result!r}")
            if edits := [step for step in steps if isinstance(step, Edit)]:
                self.need(f"\n+{edits[-1].new}\n" in changes, f"{edits[-1]} is not in the file")

    def went_well(self, step, result):
        if isinstance(step, Edit):
            return re.search(self.harness.edited, result)
        ran = isinstance(step, Read) or re.search(self.harness.ran, result)
        return ran and step.shows in result
