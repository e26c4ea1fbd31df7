"""Writes task files, and runs `reins eval` on them."""

import json

from tests.support.files import put_files

# Passes once the file `answer` has what the hidden file `expected` has.
GRADE = {"files": "./hidden", "run": "cmp answer expected"}


class Evaluation:
    def __init__(self, reins):
        self.reins, self.folder, self.out = reins, reins.folder, reins.folder / "results"
        self.source = reins.folder / "tasks.jsonl"
        reins.files({"answer": "?\n"})
        put_files(self.folder, {"hidden/expected": "forty-two\n", "right/answer": "forty-two\n"})

    def tasks(self, *changes):
        """Writes one task for each dict, which has what differs from a default task."""
        task = {"task": "Answer.", "project": "./project", "grade": GRADE}
        task["solution"] = {"files": "./right"}
        lines = [{"id": f"t{n}", **task, **change} for n, change in enumerate(changes, 1)]
        self.source.write_text("".join(json.dumps(line) + "\n" for line in lines))

    def start(self, *flags):
        return self.reins.start("eval", self.source, "--out", self.out, *flags)

    def run(self, *flags, code=0):
        self.done = self.start(*flags).finish(code)
        return self.rewards if code != 2 else self.done.err

    @property
    def rows(self):
        return [json.loads(line) for line in (self.out / "results.jsonl").read_text().splitlines()]

    @property
    def rewards(self):
        return [row["reward"] for row in self.rows]
