"""Runs the shell blocks of docs/tutorial.md as they are written, in one bash.

The model is scripted, and pip is pointed at an index on loopback. The rest is real."""

import re
import subprocess
import zipfile

from tests.support.harness import KEY, ROOT
from tests.support.model import Call, bash, edit, write

MARK = "-- next block --"
WHEEL = "humanize-4.0-py3-none-any.whl"
DESCRIBE = """import humanize


def total(sizes):
    return sum(sizes)


def describe(sizes):
    return humanize.naturalsize(total(sizes))
"""
TEST_DESCRIBE = """import unittest
import report


class DescribeTest(unittest.TestCase):
    def test_describe(self):
        self.assertEqual(report.describe([1000000, 2000000]), "3.0 MB")
"""


def serve_humanize(reins, sites):
    """Returns the sandbox's pip an index that has a small stand-in for the package."""
    folder = sites.folder / "files"
    folder.mkdir(exist_ok=True)
    info = "humanize-4.0.dist-info"
    with zipfile.ZipFile(folder / WHEEL, "w") as wheel:
        wheel.writestr("humanize.py", "def naturalsize(n):\n    return f'{n / 1e6:.1f} MB'\n")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: humanize\nVersion: 4.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    host = f"127.0.0.1:{sites.plain.port}"
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"http://{host}/files/{WHEEL}"}
    # The tutorial allows PyPI's hosts. They resolve to loopback, so no request can leave.
    resolve = {"pypi.org": "127.0.0.1", "files.pythonhosted.org": "127.0.0.1"}
    reins.config["vms"] = {"box": {"network": [host], "env": env, "resolve": resolve}}
    del reins.config["secrets"]


def replies():
    try_humanize = ".venv/bin/python -c 'import humanize; print(humanize.naturalsize(3000000))'"
    guard = "def describe(sizes):\n    if not sizes:\n        return 'empty'\n"
    return [
        # reins check
        Call("report", {"number": 6}),
        "Ready.",
        # The first job
        bash("python3 -m unittest"),
        edit("report.py", "sizes[1:]", "sizes"),
        "The first size was skipped.",
        # Dependencies
        bash(try_humanize),
        lambda request: f"It prints {request.results[-1]}",
        # The check
        [write("report.py", DESCRIBE), write("test_describe.py", TEST_DESCRIBE)],
        "I have added describe.",
        # The follow-up
        edit("report.py", "def describe(sizes):\n", guard),
        "It returns 'empty' now.",
    ]


def run_tutorial(reins):
    """Returns what each block printed, by the block's text."""
    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"^```sh\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)
    script = f"echo '{MARK}'\n".join(blocks)
    reins.save_config()
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=reins.project,
        env=reins.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0 and "Sanitizer" not in done.stdout, done.stdout
    return dict(zip(blocks, done.stdout.split(f"{MARK}\n"), strict=True))


def test_the_tutorial_works_as_written(reins, sites):
    del reins.config["models"]
    reins.env["ANTHROPIC_API_KEY"] = KEY
    reins.env["ANTHROPIC_BASE_URL"] = reins.model.url
    (reins.folder / "bin").mkdir()
    (reins.folder / "bin/reins").symlink_to(reins.binary)
    reins.env["PATH"] = f"{reins.folder}/bin:{reins.env['PATH']}"
    (reins.home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.com\n")
    serve_humanize(reins, sites)
    reins.model.script = replies()

    printed = run_tutorial(reins)

    def output_of(command):
        (output,) = (text for block, text in printed.items() if command in block)
        return output

    assert reins.model.script == []
    assert " M report.py" not in output_of("git status")
    assert "-    return sum(sizes[1:])\n+    return sum(sizes)\n" in output_of("reins apply\n")
    assert "It prints 3.0 MB" in output_of("--setup")
    assert "+def describe(sizes):" in output_of("reins show")
    assert "+        return 'empty'" in output_of("reins send")

    checks = [event["data"] for event in reins.events("sizes") if event["type"] == "check"]
    assert [check["passed"] for check in checks] == [True, True]
    assert "Ran 2 tests" in output_of("reins show")

    project = reins.project / "report"
    assert "return 'empty'" in (project / "report.py").read_text()
    assert (project / "test_describe.py").read_text() == TEST_DESCRIBE
    assert not (project / ".venv").exists()
