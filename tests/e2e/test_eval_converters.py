"""The converters in config/examples/eval, on small benchmarks in the same layout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.files import files_of, put_files
from tests.support.model import bash, by_turn

CONVERTERS = Path(__file__).parents[2] / "config/examples/eval"


def exercise(language, name, stub, example, tests, others=None):
    suffix = Path(next(iter(stub))).suffix
    listed = {"solution": list(stub), "test": list(tests), "example": [f".meta/example{suffix}"]}
    files = {
        ".docs/introduction.md": "First.\n",
        ".docs/instructions.md": "Double a number.\n",
        ".docs/hints.md": "A hint.\n",
        ".approaches/content.md": example,
        ".meta/config.json": json.dumps({"files": listed}),
        f".meta/example{suffix}": example,
        **stub,
        **tests,
        **(others or {}),
    }
    return {f"{language}/exercises/practice/{name}/{path}": text for path, text in files.items()}


PYTHON = exercise(
    "python",
    "double",
    {"double.py": "def double(x):\n    pass\n"},
    "def double(x):\n    return 2 * x\n",
    {"double_test.py": "from double import double\ndef test_it():\n    assert double(2) == 4\n"},
)
QUIXBUGS = {
    "conftest.py": "",
    "python_programs/half.py": "def half(x):\n    return x // 3\n",
    "python_programs/half_test.py": "# an older copy of the tests\n",
    "correct_python_programs/half.py": "def half(x):\n    return x // 2\n",
    "json_testcases/half.json": "[4, 2]",
    "python_testcases/load_testdata.py": (
        "import json\ncase = json.load(open('json_testcases/half.json'))\n"
    ),
    "python_testcases/test_half.py": (
        "import pytest\nfrom load_testdata import case\nfrom python_programs.half import half\n"
        "def test_it():\n    assert half(case[0]) == case[1]\n"
        "def test_slow():\n    pytest.skip('slow')\n"
    ),
    "python_testcases/test_lost.py": "",
}


def convert(reins, script, files, code=0):
    checkout = put_files(reins.folder / "checkout", files)
    command = [sys.executable, "-B", CONVERTERS / script, checkout, reins.folder / "tasks"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def rewards(reins, *flags, code=0):
    out = reins.folder / f"results-{len(reins.started)}"
    reins("eval", "tasks/tasks.jsonl", "--out", out, *flags, code=code)
    return [json.loads(line)["reward"] for line in (out / "results.jsonl").read_text().splitlines()]


def test_polyglot_shows_only_the_stubs_and_names_what_it_leaves_out(reins):
    go_others = {"go.mod": "module a\n", "cases_test.go": "", "types.go": ""}
    rust = {"src/lib.rs": "", "Cargo.toml": "[package]\n"}
    with_crate = {".meta/Cargo-example.toml": '[dependencies]\nrand = "1"\n'}
    said = convert(
        reins,
        "polyglot.py",
        {
            **PYTHON,
            **exercise("go", "a", {"a.go": ""}, "", {"a_test.go": ""}, go_others),
            **exercise("go", "ledger", {"a.go": ""}, "", {"a_test.go": ""}),
            **exercise("go", "broken", {"a.go": ""}, "", {}, {".meta/config.json": "{"}),
            **exercise("java", "a", {"A.java": ""}, "", {"ATest.java": ""}),
            **exercise("rust", "a", rust, "", {"tests/a.rs": ""}),
            **exercise("rust", "b", rust, "", {"tests/a.rs": ""}, with_crate),
        },
    )
    left_out = dict(line.split(": left out: ") for line in said.splitlines()[:-1])
    assert list(left_out) == ["go-broken", "go-ledger", "java-a", "rust-b"]
    assert left_out["rust-b"].endswith("needs crates: rand")
    tasks = reins.folder / "tasks"
    assert sorted(files_of(tasks / "projects")) == [
        "go-a/a.go",
        "go-a/go.mod",
        "go-a/types.go",
        "python-double/double.py",
        "rust-a/Cargo.toml",
        "rust-a/src/lib.rs",
    ]
    assert sorted(files_of(tasks / "hidden/rust-a")) == ["Cargo.toml", "tests/a.rs"]
    text = json.loads((tasks / "tasks.jsonl").read_text().splitlines()[0])["task"]
    assert text.startswith("First.\n\nDouble a number.\n\nDo this by changing a.go.")
    assert "is not empty" in convert(reins, "polyglot.py", {}, code=2)


def test_quixbugs_scores_all_with_the_oracle_and_none_without(reins):
    assert "has no tasks" in convert(reins, "quixbugs.py", {}, code=2)
    said = convert(reins, "quixbugs.py", QUIXBUGS)
    assert "quixbugs-lost: left out: python_programs/lost.py is missing" in said
    projects = files_of(reins.folder / "tasks/projects")
    assert list(projects) == ["quixbugs-half/python_programs/half.py"]
    assert (rewards(reins, "--oracle"), rewards(reins, "--nop")) == ([1], [0])


def test_only_the_solution_earns_a_reward(reins):
    convert(reins, "polyglot.py", PYTHON)
    attempts = {
        "echo 'def double(x): return x + x' >double.py": 1,
        "echo 'def test_it(): pass' >double_test.py; "
        "echo 'import double; double.double = lambda x: 4' >conftest.py": 0,
        "echo 'import os; os._exit(0)' >double.py": 0,
        "echo 'import os; os._exit(127)' >double.py": 0,
        "echo 'import pytest; double = lambda x: pytest.skip()' >double.py": 0,
    }
    commands = list(attempts)
    reins.model.script = lambda request: "Done." if request.turn else bash(commands.pop(0))
    assert rewards(reins, "--samples", len(attempts), "-j", "1") == list(attempts.values())


@pytest.mark.long
def test_a_missing_toolchain_gives_no_reward(reins):
    convert(reins, "polyglot.py", PYTHON)
    source = reins.folder / "tasks/tasks.jsonl"
    source.write_text(source.read_text().replace("pytest", "no-such-tool"))
    reins.model.script = by_turn()
    assert rewards(reins, code=1) == [None]
