"""A real row of SWE-bench Verified, checked with the `swebench` package as it is installed."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from swebench.harness.grading import get_eval_report
from swebench.harness.utils import get_predictions_from_file, make_test_spec

from tests.support.files import git

NAME = "sympy__sympy-20916"
HOME = Path(sys.prefix)
EXAMPLES = "responses_api_agents/mini_swe_agent_2/data/example.jsonl"


@pytest.fixture(scope="module")
def older():
    with zipfile.ZipFile(next(HOME.glob("nemo_gym-*.whl"))) as wheel:
        rows = map(json.loads, wheel.read(EXAMPLES).splitlines())
    return next(row for row in rows if row["instance_id"] == NAME)


@pytest.fixture(scope="module")
def current(older):
    """The wheel has the row in its older form, so this adds the fields of the current one."""
    paths = [line[6:] for line in older["test_patch"].splitlines() if line.startswith("+++ b/")]
    script = [
        "cd /testbed",
        f"git checkout {older['base_commit']} {' '.join(paths)}",
        f"git apply -v - <<'EOF_1'\n{older['test_patch']}\nEOF_1",
        ": '>>>>> Start Test Output'",
        f"python -W ignore bin/test -C --verbose {' '.join(paths)}",
        ": '>>>>> End Test Output'",
    ]
    fields = {"image": "unused", "log_parser": "parse_log_sympy", "eval_type": "pass_and_fail"}
    return {**older, **fields, "eval_script": "\n".join(script)}


@pytest.fixture(scope="module")
def clone(older, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sympy")
    git(folder, "init", "-q")
    git(folder, "fetch", "-q", "--depth=1", os.environ["REINS_SYMPY"], older["base_commit"])
    git(folder, "checkout", "-q", "FETCH_HEAD")
    return folder


def run_by_hand(spec, prediction, clone, path):
    """What the official harness does in its container."""
    git(clone, "reset", "-q", "--hard")
    if patch := prediction["model_patch"]:
        subprocess.run(["git", "apply"], input=patch.encode(), cwd=clone, check=True)
    script = spec.eval_script.replace("cd /testbed", "")
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(["bash", "-c", script], cwd=clone, env={"PATH": path}, **streams).stdout


@pytest.mark.parametrize("form", ["older", "current"])
@pytest.mark.parametrize(("solver", "resolved"), [("oracle", True), ("nop", False)])
def test_the_package_agrees(reins, evaluation, request, clone, current, form, solver, resolved):
    path = f"{HOME}/testbed/bin:/usr/bin:/bin"
    reins.env["PATH"] += f":{HOME}/bin"
    reins.config["vms"] = {"sympy": {"mounts": [f"{HOME}/testbed"], "env": {"PATH": path}}}
    row = {**request.getfixturevalue(form), "project": str(clone)}
    git(clone, "reset", "-q", "--hard")
    evaluation.source.write_text(json.dumps(row))
    assert evaluation.run(f"--{solver}") == [int(resolved)]

    spec, log = make_test_spec(current), reins.folder / "log"
    written = str(evaluation.out / f"predictions/{solver}.1.jsonl")
    (prediction,) = get_predictions_from_file(written, "", "")
    for text in (evaluation.rows[0]["grade"]["output"], run_by_hand(spec, prediction, clone, path)):
        log.write_text(text)
        report = get_eval_report(spec, prediction, log, True)[NAME]
        assert report["resolved"] == resolved, text
        assert report["tests_status"]["PASS_TO_PASS"]["success"] == ["test_requires_partial"]
        assert bool(report["tests_status"]["FAIL_TO_PASS"]["success"]) == resolved
