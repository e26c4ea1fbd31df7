"""A subfolder of a repository finds the packages that are installed above it."""

import json
import subprocess

import pytest

from tests.support.files import Link, Program, commit_all, files_of, put_files
from tests.support.model import bash


@pytest.fixture(params=["caller", "ordinary user"])
def top(request, reins):
    """The repository. The project is its apps/web."""
    if request.param == "ordinary user":
        reins.become_ordinary_user()
    files = {".gitignore": "node_modules\n.venv\n.env\n", "apps/web/a.js": "", "other/b.js": ""}
    commit_all(put_files(reins.project, files))
    folder = put_files(reins.project, {".env": "private", "apps/.env": "private"})
    reins.project = folder / "apps/web"
    return folder


def package(folder, value):
    return {f"{folder}/index.js": f"module.exports = {value}"}


def require_from_both_paths(reins, *names):
    script = f"node -p '{json.dumps(names)}.map(name => require(name)).join()'"
    return [bash(f"cd {folder}; {script}") for folder in ("/workspace", reins.project)]


def make_environment(folder):
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", folder], check=True)


def test_the_nearest_of_several_node_modules_wins(reins, top):
    put_files(top / "node_modules", package("a", 1) | package("b", 1) | package("@x/c", 1))
    put_files(top / "apps/node_modules", package("b", 2) | package("@x/d", "1 + require('a')"))
    put_files(
        top / "node_modules", {".bin/tool": Program(b"echo tool"), "web": Link("../apps/web")}
    )
    results = reins.run(
        *require_from_both_paths(reins, "a", "b", "@x/c", "@x/d"),
        bash(f"tool; ls {top}/node_modules/web/; cd {top}; ls -A . apps"),
    )
    assert results[:2] == ["1,2,1,2\n"] * 2
    assert results[2] == "tool\na.js\n.:\napps\nnode_modules\n\napps:\nnode_modules\nweb\n"


@pytest.mark.smoke
def test_pnpms_links_lead_to_its_folder_at_the_top(reins, top):
    store = top / "node_modules/.pnpm"
    put_files(store, package("a@1/node_modules/a", "2 * require('b')"))
    put_files(store, package("b@1/node_modules/b", 21))
    put_files(store, {"a@1/node_modules/b": Link("../../b@1/node_modules/b")})
    reins.files({"node_modules/a": Link("../../../node_modules/.pnpm/a@1/node_modules/a")})
    assert reins.run(*require_from_both_paths(reins, "a")) == ["42\n"] * 2


def test_they_are_copy_on_write(reins, top):
    before = files_of(put_files(top / "node_modules", package("a", 1) | package("b", 1)))
    results = reins.run(
        bash("echo 'module.exports = 5' > ../node_modules/a/index.js; rm -r ../node_modules/b"),
        *require_from_both_paths(reins, "a"),
        bash(f"cd {top}; rm -r node_modules && mkdir -p node_modules/c && ls /node_modules/"),
    )
    assert results == ["(no output)", "5\n", "5\n", "c\n"]
    assert files_of(top / "node_modules") == before and reins.result["changed"] == []


def test_a_virtual_environment_above_the_project_is_on_the_path(reins, top):
    make_environment(top / ".venv")
    put_files(next(top.glob(".venv/lib/*/site-packages")), {"tiny.py": "print(42)"})
    results = reins.run(bash("python -m tiny; ../.venv/bin/python -m tiny; command -v python"))
    assert results == [f"42\n42\n{top}/.venv/bin/python\n"]


def test_the_folder_where_the_job_starts_comes_first_on_the_path(reins, top):
    for folder in (top, reins.project, top / "other"):
        make_environment(folder / ".venv")
        put_files(folder, {"node_modules/.bin/tool": Program(b"true")})
    reins.model.script = [bash("type -ap python tool | grep ^/workspace")]
    reins("run", "Do the task.", "--out", reins.out, cwd=reins.project)
    assert reins.model.requests[-1].results[0].split() == [
        f"/workspace/{folder}{program}"
        for program in (".venv/bin/python", "node_modules/.bin/tool")
        for folder in ("apps/web/", "")
    ]
