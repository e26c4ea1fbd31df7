#!/usr/bin/env python3
"""Converts the Python programs of QuixBugs to tasks for `reins eval`."""

from collections.abc import Iterator
from pathlib import Path

from task_set import Files, LeftOut, Task, main, pytest_runner

TIMEOUT_S = 30  # several of the defects are endless loops
REQUEST = """\
The program in {file} has a defect in one line. Fix it.
The text at the end of the file says what the program should do.
Hidden tests will call its function, so keep the name. Changes to other files are discarded.
"""


def files_of(checkout: Path, *names: str) -> Files:
    return {name: checkout / name for name in names}


def convert_program(checkout: Path, test: Path) -> Task | LeftOut:
    name = test.stem.removeprefix("test_")
    program = f"python_programs/{name}.py"
    source = test.read_text(encoding="utf-8")
    support: Files = {}
    tests = files_of(checkout, "conftest.py", f"python_testcases/{test.name}")
    if "load_testdata" in source:
        tests |= files_of(
            checkout, "python_testcases/load_testdata.py", f"json_testcases/{name}.json"
        )
    if "from node import" in source:
        support = files_of(checkout, "python_programs/node.py")
        tests |= files_of(checkout, "python_testcases/node.py")
    task = Task(
        id=f"quixbugs-{name}",
        name=name,
        text=REQUEST.format(file=program),
        editable=files_of(checkout, program),
        support=support,
        tests=tests,
        solution={program: checkout / f"correct_{program}"},
        # The benchmark skips the cases that take its correct programs minutes.
        runner=pytest_runner(TIMEOUT_S, skips=source.count("pytest.skip(")),
    )
    for path in [
        *task.editable.values(),
        *support.values(),
        *tests.values(),
        *task.solution.values(),
    ]:
        if not path.is_file():
            return LeftOut(task.id, f"{path.relative_to(checkout)} is missing")
    return task


def convert(checkout: Path) -> Iterator[Task | LeftOut]:
    for test in sorted(checkout.glob("python_testcases/test_*.py")):
        yield convert_program(checkout, test)


if __name__ == "__main__":
    main(__doc__, convert)
