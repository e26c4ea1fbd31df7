"""How a project's own tests are run, and what their output says."""

import re
from collections import Counter

PYTEST = "$(ls .venv/bin/python 2>/dev/null || echo python3) -m pytest -q"
CMAKE = "cmake -S . -B build && cmake --build build && cd build && ctest"
# The first of these files that a project has selects its test command.
COMMANDS = {
    "pyproject.toml": PYTEST,
    "setup.py": PYTEST,
    "package.json": "npm test",
    "go.mod": "go test -count=1 -v ./...",
    "Cargo.toml": "cargo test --offline",
    "pom.xml": "mvn --offline --batch-mode test",
    "CMakeLists.txt": CMAKE,
    "Makefile": "make && if make -n test >/dev/null 2>&1; then make test; else make check; fi",
}
# A pattern with a group gives a number; one without is counted.
COUNTS = {
    "passed": [
        r"\b(\d+) pass(?:ed|ing)\b",  # pytest, cargo, jest, mocha
        r"^[#ℹ] pass +(\d+)",  # TAP, node --test
        r"^\s*--- PASS: ",  # go
        r"Test +#\d+: .* Passed",  # ctest
        r"^\[ok\]",  # Tcl suites
    ],
    "failed": [
        r"\b(\d+) fail(?:ed|ing)\b",
        r"^[#ℹ] fail +(\d+)",
        r"^\s*--- FAIL: ",
        r"Test +#\d+: .*\*\*\*",
        r"^\[err\]",
        r"Tests run: \d+, +Failures: (\d+)(?!.*Time elapsed)",  # JUnit, Maven
    ],
    "errors": [r"\b(\d+) errors? in ", r"Tests run: .* Errors: (\d+)(?!.*Time elapsed)"],
    "skipped": [r"\b(\d+) (?:skipped|pending|ignored)\b", r"^\s*--- SKIP: "],
    "run": [r"Tests run: (\d+),(?!.*Time elapsed)", r"^OK \((\d+) tests?\)", r"^Ran (\d+) tests?"],
}


def command_for(checkout):
    """The command in NAME.test beside the checkout, or else the usual one for its files."""
    override = checkout.with_name(f"{checkout.name}.test")
    if override.exists():
        return override.read_text().strip()
    found = [command for name, command in COMMANDS.items() if (checkout / name).exists()]
    assert found, f"no test command is known for this project: put one in {override}"
    return found[0]


def counts_in(output):
    output = re.sub(r"\x1b\[[0-9;]*m", "", output)
    counts = Counter()
    for name, patterns in COUNTS.items():
        for pattern in patterns:
            for found in re.finditer(pattern, output, re.MULTILINE):
                counts[name] += int(found[1]) if found.groups() else 1
    return {name: count for name, count in counts.items() if count}
