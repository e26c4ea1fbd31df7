"""`reins eval` on rows in SWE-bench's format."""

import json
from contextlib import closing

import pytest

from tests.support import swebench
from tests.support.files import commit_all
from tests.support.model import bash, by_turn, write
from tests.support.swebench import FIXED, QUICK, current
from tests.support.transport import ThroughServer

FIX = write("calc.py", FIXED)


@pytest.fixture
def rows(reins, evaluation):
    swebench.install(reins)
    reins.files(swebench.FILES)
    return lambda *changes: swebench.write_rows(
        evaluation, *({"project": "./project", **change} for change in changes)
    )


def predictions(evaluation, name):
    lines = (evaluation.out / "predictions" / name).read_text().splitlines()
    return [json.loads(line) for line in lines]


def errors(evaluation):
    return [row["grade"]["error"] for row in evaluation.rows]


@pytest.mark.quick_server
def test_current_and_older_rows_need_the_gold_patch(reins, transport, evaluation, rows):
    commit = commit_all(reins.project)
    cloned = {"project": None, "repo": str(reins.project), "base_commit": commit}
    cloned.update(log_parser="parse_log_pytest", FAIL_TO_PASS=["test_calc.py::test_unseen"])
    rows(current(), cloned)
    assert evaluation.run("--oracle") == [1, 1]
    assert 'the "image" of 1 row is not used' in evaluation.done.err
    assert "no effect" not in evaluation.done.err
    rows(current(), {})
    evaluation.out = reins.folder / "nop"
    assert evaluation.run("--nop") == [0, 0]
    for row in evaluation.rows:
        assert (
            "not passed: test_calc.py::test_unseen\nPASS_TO_PASS: 1 of 1" in row["grade"]["output"]
        )


def test_the_job_gets_only_the_problem_and_each_sample_has_predictions(reins, evaluation, rows):
    evaluation.source = reins.project / "rows.jsonl"
    rows(current(project="."))
    commit_all(reins.project)
    look = bash("grep -rsI -e [u]nseen -e [g]old -e [m]aintainer . ~ /tmp; git log -p --all; env")
    reins.model.script = by_turn(look, FIX, "Done.")
    assert evaluation.run("--samples", 2, "--model", "main") == [1, 1]
    sent = "".join(request.raw.decode() for request in reins.model.requests)
    assert "add() subtracts." in sent
    assert not any(text in sent for text in ("test_unseen", "# gold", "A maintainer's"))
    patch = (evaluation.out / "calc-1.main.2/changes.patch").read_text()
    expected = {"instance_id": "calc-1", "model_name_or_path": "main", "model_patch": patch}
    assert predictions(evaluation, "main.1.jsonl") == [expected] and "+    return a + b" in patch
    assert predictions(evaluation, "main.2.jsonl") == [expected]


def test_the_jobs_own_tests_are_replaced(reins, evaluation, rows):
    rewrite = "echo 'def test_unseen(): pass' | tee -a test_calc.py test_new.py"
    reins.model.script = by_turn(bash(rewrite), "Done.")
    rows({})
    assert evaluation.run() == [0]
    assert "FAILED test_new.py::test_unlisted" in evaluation.rows[0]["grade"]["output"]


def test_resolved_means_what_it_does_in_the_harness(reins, evaluation, rows):
    reins.model.script = by_turn(write("calc.py", "# changed"), "Done.")
    new, old = "test_calc.py::test_unseen", "test_calc.py::test_zero"
    cases = [
        (current(f"echo XFAIL {new}; echo SKIPPED {old}"), 1),
        (current(f"echo SKIPPED {new}; echo PASSED {old}"), 0),
        (current(f"echo PASSED {new}; echo FAILED {old}"), 0),
        (current(f"echo PASSED {new}"), 0),
        (current("echo FAILED other", eval_type="fail_only"), 1),
        (current(f"echo FAILED {new}", eval_type="fail_only"), 0),
        (current(f"echo PASSED {new}; echo PASSED {old}; ! grep -q changed calc.py"), 0),
        (current(f"echo PASSED {new}; echo PASSED {old}; sleep 100", test_timeout_s=0.5), 0),
    ]
    rows(*(row for row, _ in cases))
    assert evaluation.run() == [reward for _, reward in cases]


def test_an_empty_patch_is_unresolved_but_nop_shows_a_row_that_needs_none(evaluation, rows):
    rows(current(FAIL_TO_PASS=[]))
    assert evaluation.run() == [0] and evaluation.run("--nop") == [1]


def test_a_broken_patch_is_0_and_a_broken_environment_is_null(reins, evaluation, rows):
    breaks = "echo 'raise SystemExit(\"Could not resolve host\")' | tee calc.py > new.py"
    reins.model.script = by_turn(bash(breaks), "Done.")
    rows(
        current(),
        current(f"[ ! -e new.py ] && {QUICK}"),
        current("python3 -S -c 'import absent'", PASS_TO_PASS=[]),
        current("python3 -S -c 'import absent'"),
        {"test_cmd": "no-such-program", "PASS_TO_PASS": []},
        current(eval_script="exit 1"),
        {"test_cmd": "true", "test_patch": swebench.TEST_PATCH.replace("import add", "import x")},
    )
    assert evaluation.run(code=1) == [0, 0, 0, None, None, None, None]
    causes = ["missing_module", "status 127", "did not reach the tests", "does not apply"]
    assert all(cause in error for cause, error in zip(causes, errors(evaluation)[3:], strict=True))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"FAIL_TO_PASS": "['a']"}, "FAIL_TO_PASS"),
        ({"PASS_TO_PASS": None}, "PASS_TO_PASS"),
        ({"PASS_TO_PASS": [1]}, "PASS_TO_PASS"),
        ({"FAIL_TO_PASS": [], "PASS_TO_PASS": "[]"}, "both empty"),
        ({"test_patch": ""}, "test_patch"),
        ({"repo": "acme/app"}, "no log parser"),
        (current(log_parser="parse_log_pytset"), "parse_log_pytest"),
        (current(eval_type="all"), "eval_type"),
        ({"image_assets": '{"test_patch": [{"path": "a.png"}]}'}, "image_assets"),
    ],
)
def test_a_malformed_row_is_named_before_anything_runs(reins, evaluation, rows, change, cause):
    rows({}, change)
    message = evaluation.run(code=2)
    assert "tasks.jsonl: line 2" in message and cause in message and reins.model.requests == []


def test_the_package_is_found_through_its_command_or_asked_for(reins, evaluation, rows):
    rows(current())
    del reins.env["PYTHONPATH"]
    assert "pip install --no-deps swebench" in evaluation.run(code=2)
    (reins.home / "bin").mkdir()
    (reins.home / "bin/swebench").symlink_to(swebench.PACKAGE / "bin/swebench")
    reins.env["PATH"] += f":{reins.home}/bin"
    assert evaluation.run("--oracle") == [1]


def test_a_vm_that_cannot_grade_costs_no_request(reins, evaluation, rows):
    reins.config["vms"] = {"bare": {"shell_init": "PATH=/nowhere"}}
    rows({})
    assert evaluation.run(code=1) == [None] and reins.model.requests == []
    assert "the grader cannot work on this VM: it has no git" in errors(evaluation)[0]


def test_a_server_without_task_images_refuses_a_rows_image(reins, server, evaluation, rows):
    with closing(ThroughServer(reins, server, [])):
        rows(current(project=None))
        assert "task_images" in evaluation.run(code=2)
