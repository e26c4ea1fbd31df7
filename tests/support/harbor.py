"""Writes Harbor task folders, and runs `reins eval` on them."""

from tests.support.evaluation import Evaluation
from tests.support.files import put_files

REWARD = "/logs/verifier/reward.txt"


def script(text):
    return f"#!/usr/bin/bash\n{text}\n"


def passes_if(condition):
    return script(f"if {condition}; then echo 1; else echo 0; fi > {REWARD}")


TASK = {
    "task.toml": 'version = "1.0"\n',
    "instruction.md": "Write hello.txt.\n",
    "environment/Dockerfile": "FROM localhost/for-tasks\nWORKDIR /app\n",
    "tests/test.sh": passes_if('[ "$(cat /app/hello.txt)" = hello ]'),
    "solution/solve.sh": script("echo hello > hello.txt"),
}


class HarborTasks(Evaluation):
    def __init__(self, reins, *flags):
        super().__init__(reins)
        self.source, self.flags = reins.folder / "tasks", flags

    def add(self, name, files=None, **named):
        """`files` has what differs from TASK, with None for a file that is left out."""
        places = {"toml": "task.toml", "test": "tests/test.sh", "solve": "solution/solve.sh"}
        places["dockerfile"] = "environment/Dockerfile"
        chosen = {**TASK, **(files or {}), **{places[key]: text for key, text in named.items()}}
        put_files(self.source / name, {k: v for k, v in chosen.items() if v is not None})
        return self.source / name

    def start(self, *flags):
        return super().start(*self.flags, *flags)

    @property
    def outputs(self):
        return [row["grade"]["output"] for row in self.rows]

    @property
    def errors(self):
        return [row["grade"]["error"] for row in self.rows]
