"""What is visible in the default VM, and what is not."""

import json
import os
import shutil
import socket
import subprocess
import sysconfig

import pytest

from tests.support.files import Program, commit_all, files_of, put_files
from tests.support.harness import KEY, ROOT
from tests.support.model import bash, edit, read


@pytest.fixture(params=["caller", "ordinary user"])
def anyone(request, reins):
    if request.param == "ordinary user":
        reins.become_ordinary_user()
    return reins


@pytest.mark.smoke
def test_neither_the_key_nor_the_home_can_be_found(anyone):
    reins = anyone
    put_files(reins.home, {".ssh/id": "private-77", "notes": "private-77"})
    reins.env["OTHER_TOKEN"] = "private-77"
    # The brackets keep grep from finding its own arguments.
    secrets = f"-e '[{KEY[0]}]{KEY[1:]}' -e '[p]rivate-77'"
    results = reins.run(
        bash(f"(env; cat /proc/*/environ /proc/*/cmdline) 2>/dev/null | grep -ac {secrets}"),
        bash(f"grep -rsl {secrets} /home /root /tmp /var /run /etc /workspace /opt /mnt | wc -l"),
        bash(f"ls {reins.home} {reins.state}; cat /etc/shadow; touch /usr/x /x; id -u"),
        bash("grep CapEff /proc/self/status; ls /proc | grep -c '^[0-9]'"),
    )
    assert results[0].startswith("0\n") and results[1] == "0\n"
    assert results[2].count("No such file") == 3 and results[2].count("Read-only") == 2
    assert results[2].split()[-1] != "0"
    assert "0000000000000000" in results[3] and int(results[3].split()[-1]) < 15


def test_the_box_cannot_reach_this_machines_ports(anyone):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        results = anyone.run(bash(f"echo > /dev/tcp/127.0.0.1/{port}; grep -c : /proc/net/dev"))
    assert "Connection refused" in results[0]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_roots_box_cannot_read_what_only_root_may(reins):
    shown = put_files(reins.folder / "shown", {"open": "fine\n", "closed": "secret\n"})
    (shown / "closed").chmod(0o600)
    result = reins.run(bash(f"cat {shown}/*; touch {shown}/open"), flags=["--mount", shown])[0]
    assert "Permission denied" in result and "fine" in result and "secret" not in result


def test_a_job_changes_no_byte_of_the_project(anyone):
    reins = anyone
    reins.files({"a": "1\n", "d/b": "2\n"})
    commit_all(reins.project)
    before = files_of(reins.project, with_git=True)
    results = reins.run(
        bash(f"echo x > {reins.project}/a; rm -r d; git commit -qam x; git log --oneline | wc -l"),
        read(f"{reins.project}/a"),
    )
    assert results == ["2\n", "     1\tx\n"]
    assert files_of(reins.project, with_git=True) == before
    assert reins.boxes() == []


def test_a_pytest_project_with_a_venv_and_an_editable_install(anyone):
    reins = anyone
    reins.files(
        {
            ".gitignore": ".venv/\n",
            "src/calc.py": "def add(a, b):\n    return a - b\n",
            "test_calc.py": "from calc import add\ndef test_add():\n    assert add(1, 2) == 3\n",
        }
    )
    venv = reins.project / ".venv"
    make = ["/usr/bin/python3", "-m", "venv", "--without-pip", "--system-site-packages", venv]
    subprocess.run(make, check=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": venv})
    put_files(packages, {"calc.pth": f"{reins.project}/src\n"})
    commit_all(reins.project)
    before = files_of(venv)
    results = reins.run(
        bash("python -B -m pytest -q"),
        edit("src/calc.py", "a - b", "a + b"),
        bash("python -B -m pytest -q && echo x > .venv/scratch && echo written"),
    )
    assert "1 failed" in results[0] and "1 passed" in results[2] and "written" in results[2]
    assert ".venv" in reins.done.err
    assert files_of(venv) == before and reins.result["changed"] == ["src/calc.py"]


def test_a_node_project_with_a_toolchain_in_the_home(anyone):
    reins = anyone
    version = reins.home / ".nvm/versions/node/v1"
    launcher = f'#!/bin/sh\nexec {shutil.which("node", path=reins.env["PATH"])} "$@"\n'
    put_files(version, {"bin/own-node": Program(launcher.encode()), "etc/npmrc": "token=t0k3n"})
    put_files(version, {"lib/node_modules/npm/npmrc": "token=t0k3n"})
    reins.env["PATH"] = f"{version}/bin:{reins.env['PATH']}"
    reins.files(
        {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"name": "app"}),
            "node_modules/double/index.js": "module.exports = n => 2 * n",
            "test.js": "require('assert').equal(require('double')(2), 4); console.log('passed')",
        }
    )
    results = reins.run(bash("own-node test.js"), bash(f"grep -rs t0k3n {reins.home} | wc -l"))
    assert results == ["passed\n", "0\n"]
    assert str(version) in reins.done.err and "node_modules" in reins.done.err


def test_it_has_a_name_that_resolves(anyone):
    assert anyone.run(bash("getent hosts $(uname -n)"))[0].split() == [
        "127.0.0.1",
        "localhost",
        "box",
    ]


REFUSALS = {
    "No permissions to create new namespace": "user namespaces",
    "Can't mount proc on /newroot/proc: Operation not permitted": "systempaths=unconfined",
    "Failed to make / slave: Permission denied": "apparmor=unconfined",
}


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_machine_where_bubblewrap_cannot_run(reins, refusal):
    refusing = f'#!/bin/sh\necho "bwrap: {refusal}" >&2; exit 1\n'.encode()
    put_files(reins.folder / "bin", {"bwrap": Program(refusing)})
    reins.env["PATH"] = f"{reins.folder}/bin:{reins.env['PATH']}"
    reins.run(bash(f"touch {reins.folder}/escaped"), code=1)
    assert refusal in reins.result["reason"] and REFUSALS[refusal] in reins.result["reason"]
    assert not (reins.folder / "escaped").exists() and len(reins.model.requests) == 1
    assert reins.boxes() == []


@pytest.mark.long
def test_an_installed_binary_works_on_this_repository(reins, api):
    build = os.path.relpath(reins.binary.parent, ROOT)
    install = ["make", "-s", "-o", f"{build}/reins", "install", f"BUILD={build}", "PREFIX=/opt/r"]
    subprocess.run([*install, f"DESTDIR={reins.folder}"], cwd=ROOT, check=True, env=reins.env)
    reins.binary, reins.project = reins.folder / "opt/r/bin/reins", ROOT
    results = reins.run(
        edit("base/version.h", "#pragma once", "#pragma once\n#define EDITED 1"),
        bash("cc -E -dM base/version.h | grep EDITED"),
    )
    assert results[1] == "#define EDITED 1\n" and reins.result["changed"] == ["base/version.h"]
