"""Grades one SWE-bench row with the `swebench` package's own code.

With the argument `pack`, on the user's machine, this prints the modules of the package that grading
needs. With a folder, in the grader's sandbox, it runs the row's tests and writes the reward. There
it has only the standard library of Python 3.8.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.abc
import importlib.util
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import types
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

PACKAGES = ("swebench", "swebench.harness")  # whose own __init__ would import Docker and Modal
FILES = ["types.py", "utils.py", "harness/grading.py", "harness/infra_failure.py"]
FILES += ["harness/utils.py", "harness/constants/*.py", "harness/log_parsers/*.py"]
UNUSED_DEPENDENCIES = ("datasets", "dotenv", "tqdm", "unidiff")
LISTS = ("FAIL_TO_PASS", "PASS_TO_PASS")

# For rows without "eval_script". Other repositories use pytest.
TEST_COMMANDS = {
    "django/django": "LC_ALL=C.UTF-8 PYTHONIOENCODING=utf8 PYTHONPATH=$PWD"
    " python tests/runtests.py --verbosity 2 --settings test_sqlite --parallel 1",
    "sympy/sympy": "PYTHONWARNINGS=ignore::UserWarning,ignore::SyntaxWarning"
    " python bin/test --no-colors --verbose",
}
ENTER_IMAGE = """if [ -d /opt/miniconda3/envs/testbed ] && [ "$PWD" = /testbed ]; then
set +u; . /opt/miniconda3/bin/activate testbed
python -m pip install --no-deps --no-build-isolation --editable .
fi"""


class Modules(importlib.abc.Loader, importlib.abc.MetaPathFinder):
    """An importer of the package from its sources."""

    def __init__(self, sources: dict[str, str]):
        self.sources = sources

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if fullname in self.sources or fullname in PACKAGES + UNUSED_DEPENDENCIES:
            return importlib.util.spec_from_loader(fullname, self, is_package=True)
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        name = module.__name__
        if name in UNUSED_DEPENDENCIES:
            vars(module)["__getattr__"] = lambda _: lambda *_, **__: None
        # Only its annotations need Python 3.10, and `compile` inherits this file's __future__.
        exec(compile(self.sources.get(name, ""), name, "exec"), vars(module))


def load(sources: dict[str, str]) -> types.SimpleNamespace:
    sys.meta_path.insert(0, Modules(sources))
    names = ("constants", "grading", "infra_failure", "log_parsers", "utils")
    modules = {name: importlib.import_module("swebench.harness." + name) for name in names}
    return types.SimpleNamespace(**modules)


def pack() -> dict[str, Any]:
    spec = importlib.util.find_spec("swebench")
    if not spec or not spec.origin:
        return {"error": f"{sys.executable} does not have it"}
    top = Path(spec.origin).parent
    paths = sorted(path.relative_to(top) for pattern in FILES for path in top.glob(pattern))
    sources = {}
    for path in paths:
        name = ".".join(("swebench", *path.with_suffix("").parts)).replace(".__init__", "")
        sources[name] = (top / path).read_text(encoding="utf-8")
    try:
        parsers = load(sources).log_parsers
        names = {parser: name for name, parser in parsers.PARSER_REGISTRY.items()}
        repos = {repo: names[each] for repo, each in parsers.python.MAP_REPO_TO_PARSER_PY.items()}
    except Exception as error:
        return {"error": f"{top} is another version ({error})"}
    return {"modules": sources, "parsers": list(parsers.PARSER_REGISTRY), "repos": repos}


def git(*arguments: Any, **options: Any) -> subprocess.CompletedProcess[Any]:
    command = ["git", "--literal-pathspecs", *arguments]
    return subprocess.run(command, capture_output=True, **options)


def has_object(name: str) -> bool:
    return git("cat-file", "-e", name).returncode == 0


class Grader:
    def __init__(self, folder: Path):
        self.row = json.loads((folder / "row.json").read_text())
        self.harness = load(json.loads((folder / "modules.json").read_text()))
        shutil.rmtree(folder)
        self.scratch = Path(tempfile.mkdtemp())
        self.start_mark = self.harness.constants.START_TEST_OUTPUT
        # An upload or a folder has the files of base_commit, but may lack the commit.
        self.base = self.row.get("base_commit")
        if not self.base or not has_object(self.base + "^{commit}"):
            self.base = git("rev-parse", "HEAD", text=True).stdout.strip()
        self.test_patch = self.scratch / "tests.patch"
        self.test_patch.write_text(self.row.get("test_patch", "") + "\n")
        self.patch_error, self.test_files = self.try_test_patch()
        script = self.row.get("eval_script")
        instance = {"image": "", "repo": "", "version": "", "eval_type": "pass_and_fail"}
        instance.update(self.row, eval_script=self.adapt(script) if script else self.make_script())
        instance["instance_id"] = str(instance["instance_id"])
        self.spec = self.harness.utils.make_test_spec(instance)

    def try_test_patch(self) -> tuple[str, dict[str, str]]:
        """Returns git's error, and the status letter of each path that the patch changes."""
        if "test_patch" not in self.row:
            return "", {}
        env = {**os.environ, "GIT_INDEX_FILE": str(self.scratch / "index")}
        git("read-tree", self.base, env=env)
        applied = git("apply", "--cached", self.test_patch, env=env, text=True, errors="replace")
        listed = git("diff-index", "--cached", "--name-status", "-z", self.base, env=env).stdout
        words = os.fsdecode(listed).split("\0")
        error = applied.stderr.strip() if applied.returncode else ""
        return error, {words[i + 1]: words[i] for i in range(0, len(words) - 1, 2)}

    def adapt(self, script: str) -> str:
        """Points the commands, but not the patch in their here-document, at this workspace."""
        lines, delimiter = [], None
        for line in script.split("\n"):
            if delimiter:
                delimiter = None if line == delimiter else delimiter
            else:
                opening = re.search(r"""(?<!<)<<\s*['"]?(\w+)['"]?\s*$""", line)
                delimiter = opening[1] if opening else None
                line = line.replace(self.row.get("base_commit", self.base), self.base)
                line = re.sub(r"(?<![\w./])/testbed\b", lambda _: shlex.quote(os.getcwd()), line)
            lines.append(line)
        return "\n".join(lines)

    def test_arguments(self) -> list[str]:
        data = tuple(self.harness.constants.NON_TEST_EXTS)
        paths = [path for path, status in self.test_files.items() if status != "D"]
        paths = [path for path in paths if not path.endswith(data)]
        if self.row.get("repo") == "django/django" and "test_cmd" not in self.row:
            return [re.sub(r"^tests/|\.py$", "", path).replace("/", ".") for path in paths]
        return paths

    def make_script(self) -> str:
        lines = [ENTER_IMAGE]
        for path, status in self.test_files.items():
            reset = "rm -rf" if status == "A" else f"git --literal-pathspecs checkout {self.base}"
            lines.append(f"{reset} -- {shlex.quote(path)}")
        usual = TEST_COMMANDS.get(self.row.get("repo"), "python -m pytest -rA")
        lines += [
            'command -v python >/dev/null || python() { python3 "$@"; }',
            f"git apply --verbose {shlex.quote(str(self.test_patch))}",
            f": '{self.start_mark}'",
            f"{self.row.get('test_cmd', usual)} {shlex.join(self.test_arguments())}",
            f": '{self.harness.constants.END_TEST_OUTPUT}'",
        ]
        return "\n".join(lines)

    def run_script(self) -> tuple[str, bool]:
        """Returns the output, and whether the time ran out."""
        script = self.scratch / "eval.sh"
        script.write_text(self.spec.eval_script)
        with tempfile.TemporaryFile() as output:
            streams: Any = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            child = subprocess.Popen(["bash", str(script)], start_new_session=True, **streams)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(self.row["test_timeout_s"])
            timed_out = child.returncode is None
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if child.pid > 1:
                    os.killpg(child.pid, signal.SIGKILL)
            output.seek(0)
            return output.read().decode(errors="replace"), timed_out

    def run_tests(self) -> types.SimpleNamespace:
        log, timed_out = self.run_script()
        path, name = self.scratch / "log", self.spec.instance_id
        path.write_text(log)
        prediction = {"instance_id": name, "model_patch": ""}
        report = self.harness.grading.get_eval_report(self.spec, prediction, path, True)[name]
        lists = {key: report.get("tests_status", {}).get(key, {}) for key in LISTS}
        start = log.rfind("\n", 0, max(log.find(self.start_mark), 0)) + 1
        return types.SimpleNamespace(
            log=log[start:],
            timed_out=timed_out,
            resolved=report["resolved"] and not timed_out,
            has_results="tests_status" in report,
            passed={key: lists[key].get("success", []) for key in LISTS},
            failed={key: lists[key].get("failure", []) for key in LISTS},
        )

    def find_fault(self, run: types.SimpleNamespace) -> str | None:
        """Returns why the tests could not run. A broken patch can look the same, so reins then
        tries the grader without the job's changes."""
        status = self.harness.grading.parse_test_exit_code(run.log)
        infra = self.harness.infra_failure
        reason, tier = infra.classify_text(run.log) or (None, None)
        if self.patch_error:
            return f"test_patch does not apply to the project: {self.patch_error}"
        if any(run.passed.values()) or run.timed_out:
            return None
        if self.start_mark not in run.log:
            return "the script did not reach the tests"
        if status in (126, 127):
            return f"the test command could not run (exit status {status})"
        if self.row["PASS_TO_PASS"]:
            return "no test of PASS_TO_PASS passes" + (f" ({reason})" if reason else "")
        if tier == infra.TIER_ENVIRONMENT and not run.has_results:
            return f"the tests could not run ({reason})"
        return None

    def judge(self, run: types.SimpleNamespace) -> int | dict[str, str]:
        if run.resolved:
            # The official harness does not test an empty patch. --nop is there to do so.
            return int(os.environ["CHANGED_FILES"] != "0" or self.row["is_nop"])
        fault = self.find_fault(run)
        return {"error": fault} if fault else 0

    def describe(self, run: types.SimpleNamespace) -> None:
        print(run.log)
        if run.timed_out:
            print(f"The tests timed out after {self.row['test_timeout_s']:g} s.")
        for key in LISTS:
            names = "".join(f"\n  not passed: {name[:200]}" for name in run.failed[key][:5])
            print(f"{key}: {len(run.passed[key])} of {len(self.row[key])} passed{names}")


def grade(folder: Path) -> None:
    # The tests run the job's code, which is not told where the reward goes.
    reward_file = os.environ.pop("REWARD_FILE")
    reward: object = {"error": "the SWE-bench grader failed; see grade.output"}
    try:
        grader = Grader(folder)
        run = grader.run_tests()
        grader.describe(run)
        reward = grader.judge(run)
    finally:
        Path(reward_file).write_text(json.dumps(reward))


if sys.argv[1] == "pack":
    print(json.dumps(pack()))
else:
    grade(Path(sys.argv[1]))
