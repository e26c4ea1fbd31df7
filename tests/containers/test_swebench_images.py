"""SWE-bench rows in an image that is laid out like the official ones, against a real Podman."""

import sysconfig
from contextlib import closing

import pytest

from tests.support import drivers, swebench
from tests.support.containers import PROJECT_TOOLS, root_with, with_files
from tests.support.evaluation import Evaluation
from tests.support.model import bash, by_turn, write
from tests.support.transport import ThroughServer

# The repository still has the later commit with the fix, and the tests' Python is too old to grade.
BUILD = """
cd /testbed; git init -q; commit() { git -c user.name=t -c user.email=t@t commit -qam "$1"; }
git add -A; commit base; git checkout -qb later; echo '# gold' >> calc.py; commit fix
git checkout -q -; cd /opt/miniconda3; mkdir -p envs/testbed/bin
mv /usr/bin/python3 bin; echo 'exit 1' > envs/testbed/bin/python3; chmod +x envs/testbed/bin/*
"""
COMMAND = swebench.QUICK.replace("python3", "/opt/miniconda3/bin/python3")


@pytest.fixture
def vm(reins):
    files = {f"testbed/{name}": text for name, text in swebench.FILES.items()}
    files["opt/miniconda3/bin/activate"] = "PATH=/opt/miniconda3/envs/testbed/bin:$PATH\n"
    root = root_with(f"{PROJECT_TOOLS} mktemp python3", (sysconfig.get_path("stdlib"),))
    for setup in drivers.in_use(reins, "container"):
        setup.podman.add_image("localhost/files", with_files(root, files))
        setup.podman("run", "--name=b", "--network=none", "localhost/files", "bash", "-ec", BUILD)
        setup.podman("commit", "b", "localhost/row")
        setup.podman("rm", "b")
        yield setup


@pytest.fixture
def evaluation(reins, vm):
    made = Evaluation(reins)
    swebench.install(reins)
    swebench.write_rows(made, swebench.current(COMMAND))
    return made


def test_a_row_runs_in_its_image_with_no_config(reins, vm, evaluation):
    reins.config = None
    reins.env["PATH"] = f"{vm.podman.folder}:{reins.env['PATH']}"
    assert evaluation.run("--oracle") == [1] and evaluation.rows[0]["changed"] == ["calc.py"]
    assert "not used" not in evaluation.done.err and evaluation.run("--nop") == [0]


def test_the_job_has_the_tests_environment_and_no_later_commit(reins, evaluation):
    look = bash("pwd; command -v python3; git log --all --format=%s; git grep gold later")
    reins.model.script = by_turn(look, write("calc.py", swebench.FIXED), "Done.")
    assert evaluation.run("--vm", *reins.config["vms"]) == [1]
    (seen,) = reins.model.requests[1].last
    assert seen.startswith("/testbed\n/opt/miniconda3/envs/testbed/bin/python3\nbase\nfatal")


def test_a_server_runs_the_image(reins, vm, server, evaluation):
    vm.entry["task_images"] = True
    with closing(ThroughServer(reins, server, [])):
        assert evaluation.run("--oracle") == [1]


def test_an_image_without_python_costs_no_request(reins, vm, evaluation):
    vm.entry["task_images"] = True
    vm.podman.add_image("localhost/plain", with_files(root_with(PROJECT_TOOLS), {"testbed/a": ""}))
    swebench.write_rows(evaluation, swebench.current(image="localhost/plain"))
    assert evaluation.run(code=1) == [None] and reins.model.requests == []
    assert "no Python 3.8" in evaluation.rows[0]["grade"]["error"]
