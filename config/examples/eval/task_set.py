"""What the converters share: writing a task set for `reins eval`. See docs/eval-tasks.md."""

import argparse
import json
import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

# The tests run in a new folder that gets only the listed files, so whatever else a job leaves
# (conftest.py, build.rs, .cargo/, a build folder) has no effect. Status 127 makes the reward null,
# so only a missing tool may cause it. Code that merely calls exit(0) prints no summary.
GRADER = """\
for tool in {tools}; do
    command -v "$tool" >/dev/null || {{ echo "$tool is not installed"; exit 127; }}
done
top=$(mktemp -d) && mkdir -p "$top"/exercises/practice/{name} || exit 126
cp --parents -- {files} "$top"/exercises/practice/{name}
cd "$top"/exercises/practice/{name} || exit 126
set -o pipefail
{{ {command}; }} 2>&1 | tee "$top"/output || exit 1
grep -aEq {summary} "$top"/output || {{ echo "The tests did not run to their end."; exit 1; }}
"""

Files = dict[str, Path]  # by their path in the workspace


@dataclass(frozen=True)
class Runner:
    tools: list[str]
    command: str
    summary: str  # an extended regular expression for a line that a successful run prints
    timeout_s: int


@dataclass(frozen=True)
class Task:
    id: str
    name: str  # of the folder that the tests run in; CMake's files depend on it
    text: str
    editable: Files  # the only files of the job's that are graded
    support: Files  # the job sees these, and the grader restores them
    tests: Files
    solution: Files
    runner: Runner


@dataclass(frozen=True)
class LeftOut:
    id: str
    reason: str


def pytest_runner(timeout_s: int, skips: int = 0) -> Runner:
    """Code under test can raise a skip, so any more than `skips` of them fail the task."""
    skipped = f", {skips} skipped" if skips else ""
    summary = f"^[0-9]+ passed{skipped}(, [0-9]+ (warnings?|subtests passed))* in "
    return Runner(["pytest"], "pytest -q -x --color=no", summary, timeout_s)


def grader(task: Task) -> str:
    return GRADER.format(
        tools=shlex.join(task.runner.tools),
        name=shlex.quote(task.name),
        files=shlex.join(sorted(task.editable | task.support | task.tests)),
        command=task.runner.command,
        summary=shlex.quote(task.runner.summary),
    )


def copy_files(files: Files, out: Path, folder: str) -> str:
    for name, source in files.items():
        target = out / folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(source.read_bytes())
    return f"./{folder}"


def write_task(task: Task, out: Path) -> str:
    """Returns its line of tasks.jsonl."""
    line = {
        "id": task.id,
        "task": task.text,
        "project": copy_files(task.editable | task.support, out, f"projects/{task.id}"),
        "grade": {
            "files": copy_files(task.support | task.tests, out, f"hidden/{task.id}"),
            "run": grader(task),
            "timeout_s": task.runner.timeout_s,
        },
        "solution": {"files": copy_files(task.solution, out, f"solutions/{task.id}")},
    }
    return json.dumps(line) + "\n"


def write_set(found: list[Task | LeftOut], out: Path) -> None:
    lines = [write_task(task, out) for task in found if isinstance(task, Task)]
    for task in found:
        if isinstance(task, LeftOut):
            print(f"{task.id}: left out: {task.reason}")
    out.mkdir(parents=True, exist_ok=True)
    (out / "tasks.jsonl").write_text("".join(lines))
    print(f"{len(lines)} tasks in {out / 'tasks.jsonl'}, {len(found) - len(lines)} left out")


def main(description: str, convert: Callable[[Path], Iterable[Task | LeftOut]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checkout", type=Path, help="a clone of the benchmark")
    parser.add_argument("out", type=Path, help="a new or empty folder for the tasks")
    options = parser.parse_args()
    try:
        if options.out.exists() and any(options.out.iterdir()):
            parser.error(f"{options.out} is not empty; remove it, or choose another folder")
        found = list(convert(options.checkout))
        if not found:
            parser.error(f"{options.checkout} has no tasks; give the top folder of the benchmark")
        write_set(found, options.out)
    except OSError as error:
        sys.exit(f"{parser.prog}: {error}")
