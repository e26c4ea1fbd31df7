"""The `make dist` binary with its defaults: each step is synced, and commands run in a box.

The config names the model and lifts one limit, `repeats`, which would stop a run of `true`.
"""

import itertools
import json
import shutil
import subprocess

from tests.peers import replies
from tests.peers.harness import TASK, Harness
from tests.peers.steps import Edit, Read, Shell
from tests.support.files import put_files
from tests.support.harness import BINARY
from tests.support.model import bash, edit, read


class Reins(Harness):
    name = "reins"
    encode = staticmethod(replies.chat_stream)
    crowds = [(1, 16), (1, 64), (1, 256)]
    edited, ran = r"^Edited", r"\A(?!.*exit status)"

    def set_up(self, url):
        super().set_up(url)
        model = {"api": "chat", "url": url, "model": "m", "key": {"env": "MODEL_KEY"}}
        config = {"models": {"main": model}, "agents": {"default": {"limits": {"repeats": 0}}}}
        put_files(self.home, {".config/reins/config.json": json.dumps(config)})
        self.env.update(MODEL_KEY="sk-bench-4f9d2c71", REINS_STATE=str(self.folder / "state"))
        self.out, self.runs = self.folder / "out", itertools.count()
        self.version = self.ask("--version").splitlines()[0].removeprefix("reins ")

    def ask(self, *arguments):
        return subprocess.check_output([BINARY, *arguments], env=self.env, text=True)

    def command(self, jobs):
        if jobs == 1:
            return [BINARY, "run", TASK, "--out", self.out]
        run, job = next(self.runs), {"task": TASK, "project": str(self.project)}
        lines = [{"id": f"{run}-{number}", **job} for number in range(jobs)]
        (self.folder / "jobs.json").write_text(json.dumps(lines))
        return [BINARY, "batch", self.folder / "jobs.json", "--out", self.out, "-j", str(jobs)]

    def translate(self, step):
        match step:
            case Read(path):
                return read(path)
            case Edit(path, old, new):
                return edit(path, old, new)
            case Shell(command):
                return bash(command)

    def changes(self):
        return "".join(patch.read_text() for patch in self.out.rglob("changes.patch"))

    def reset(self):
        shutil.rmtree(self.out, ignore_errors=True)
