import os
from pathlib import Path

import pytest

from tests.e2e.conftest import reins  # noqa: F401


def pytest_generate_tests(metafunc):
    folder = os.environ.get("REINS_REPOS")
    found = sorted(path.parent for path in Path(folder).glob("*/.git")) if folder else []
    if not found:
        raise pytest.UsageError("REPOS must name a folder that holds git checkouts")
    metafunc.parametrize("checkout", [path.resolve() for path in found], ids=lambda path: path.name)


def pytest_terminal_summary(terminalreporter):
    """One line for each repository."""
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    for report in sorted(reports, key=lambda report: report.nodeid):
        name = report.nodeid.split("[", 1)[1][:-1]
        facts = "; ".join(value for _, value in report.user_properties)
        terminalreporter.write_line(f"{'ok  ' if report.passed else 'FAIL'} {name}: {facts}")
