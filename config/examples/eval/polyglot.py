#!/usr/bin/env python3
"""Converts Aider's polyglot benchmark (Python, Go, C++ and Rust) to tasks for `reins eval`."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from task_set import Files, LeftOut, Runner, Task, main, pytest_runner

# The timeout, and which tests each command enables, follow Aider's harness.
TIMEOUT_S = 180
CPP_TIMEOUT_S = 600  # on a busy machine, compiling Catch alone takes minutes
RUNNERS = {
    "cpp": Runner(
        ["cmake", "make", "c++"],
        "cmake -B build -DEXERCISM_RUN_ALL_TESTS=1 -DCMAKE_CXX_FLAGS_DEBUG= -G 'Unix Makefiles'"
        " && make -sC build",
        "^All tests passed",
        CPP_TIMEOUT_S,
    ),
    "go": Runner(["go"], "go test -v ./...", "^PASS$", TIMEOUT_S),
    "python": pytest_runner(TIMEOUT_S),
    "rust": Runner(
        ["cargo"],
        "cargo test --offline -- --include-ignored",
        r"^test result: ok\. [1-9]",
        TIMEOUT_S,
    ),
}

REFACTORING = "it is a refactoring exercise, whose tests pass before any change"
UNSUITABLE = {
    "go-counter": "it asks for tests to be written, and has none to grade with",
    "go-dnd-character": "its example solution needs Go 1.21, and its go.mod names 1.18",
    "go-ledger": REFACTORING,
    "go-markdown": REFACTORING,
}

# Exercism lists Cargo.toml as part of the solution, but it can switch tests off.
BUILD_FILES = {"Cargo.toml", "CMakeLists.txt", "go.mod"}
# Exercism's lists leave out some tests, such as Go's cases_test.go.
TEST_FILE = re.compile(r"^(tests?|benches)/|_test\.\w+$|^test_")
DOCUMENTS = ["introduction.md", "instructions.md", "instructions.append.md"]
REQUEST = """\
Do this by changing {files}. Changes to other files are discarded.
Hidden tests will use the names that are already there, so keep them.
Use only the standard library and what the build files already name.
"""


def visible_files(exercise: Path) -> Files:
    """Leaves out .meta, .docs, .approaches and .articles, which have solutions and hints."""
    paths = [path.relative_to(exercise) for path in exercise.rglob("*") if path.is_file()]
    return {str(path): exercise / path for path in paths if not path.parts[0].startswith(".")}


def needed_crates(exercise: Path) -> list[str]:
    crates: set[str] = set()
    for manifest in (exercise / "Cargo.toml", exercise / ".meta/Cargo-example.toml"):
        if manifest.exists():
            settings = tomllib.loads(manifest.read_text(encoding="utf-8"))
            crates.update(settings.get("dependencies", {}), settings.get("dev-dependencies", {}))
    return sorted(crates)


def task_text(exercise: Path, editable: Files) -> str:
    paths = [exercise / ".docs" / name for name in DOCUMENTS]
    parts = [path.read_text(encoding="utf-8").strip() for path in paths if path.exists()]
    return "\n\n".join([*parts, REQUEST.format(files=" and ".join(editable))])


def example_solution(exercise: Path, examples: list[str], editable: Files) -> Files:
    """An example replaces the file that has the same suffix."""
    by_suffix = {Path(name).suffix: exercise / name for name in examples}
    return {
        name: by_suffix[stub.suffix] for name, stub in editable.items() if stub.suffix in by_suffix
    }


def convert_exercise(language: str, exercise: Path) -> Task | LeftOut:
    task_id = f"{language}-{exercise.name}"
    if language not in RUNNERS:
        return LeftOut(task_id, "this language is not supported")
    if task_id in UNSUITABLE:
        return LeftOut(task_id, UNSUITABLE[task_id])
    if crates := needed_crates(exercise):
        return LeftOut(task_id, f"it or its example solution needs crates: {', '.join(crates)}")
    listed = json.loads((exercise / ".meta/config.json").read_bytes())["files"]
    files = visible_files(exercise)
    editable = {name: files[name] for name in listed["solution"] if name not in BUILD_FILES}
    rest = {name: path for name, path in files.items() if name not in editable}
    tests = {name: rest[name] for name in rest if name in listed["test"] or TEST_FILE.search(name)}
    solution = example_solution(exercise, listed["example"], editable)
    if not tests or not solution:
        return LeftOut(task_id, "it lacks tests or an example solution")
    return Task(
        id=task_id,
        name=exercise.name,
        text=task_text(exercise, editable),
        editable=editable,
        support={name: path for name, path in rest.items() if name not in tests},
        tests=tests,
        solution=solution,
        runner=RUNNERS[language],
    )


def convert(checkout: Path) -> Iterator[Task | LeftOut]:
    for exercise in sorted(checkout.glob("*/exercises/practice/*/")):
        language = exercise.parents[2].name
        try:
            yield convert_exercise(language, exercise)
        except (OSError, KeyError, ValueError) as error:
            yield LeftOut(f"{language}-{exercise.name}", f"it cannot be read: {error!r}")


if __name__ == "__main__":
    main(__doc__, convert)
