"""A job on a project that has not changed reuses the last scan. tests/unit/test_scan.c compares
that with a cold scan after every kind of edit."""

import itertools
import shutil

import pytest

from tests.support.files import commit_all, git
from tests.support.harness import wait_for
from tests.support.model import read


class Jobs:
    """Runs jobs that need no sandbox, and counts the git commands of each."""

    def __init__(self, reins):
        self.reins, self.ids = reins, itertools.count()
        self.log, wrapper = reins.folder / "git.log", reins.folder / "bin/git"
        wrapper.parent.mkdir()
        wrapper.write_text(f'echo "$*" >>{self.log}\nexec {shutil.which("git")} "$@"\n')
        wrapper.chmod(0o755)
        reins.env["PATH"] = f"{wrapper.parent}:{reins.env['PATH']}"
        reins.agent["tools"] = ["read"]

    def run(self):
        self.log.write_text("")
        self.id = f"job{next(self.ids)}"
        [self.text] = self.reins.run(read("a"), "Done.", id=self.id)
        return self.log.read_text().splitlines()

    def settle(self):
        """A scan is not reused if something changed just before it."""
        wait_for(lambda: not self.run(), 20)

    @property
    def base(self):
        return next(e["data"] for e in self.reins.events(self.id) if e["type"] == "base")


@pytest.mark.parametrize("has_git", [True, False])
def test_an_unchanged_project_needs_no_git_and_stores_nothing(reins, has_git):
    reins.files({"a": "one\n", ".gitignore": "build\n", "build/out": "", ".env": "KEY=1\n"})
    if has_git:
        commit_all(reins.project)
    jobs = Jobs(reins)
    assert jobs.run()
    cold = jobs.base
    jobs.settle()
    blobs = reins.query("SELECT count(*), max(touched) FROM blobs")
    reins.files({"build/new": ""})
    assert jobs.run() == []
    assert reins.query("SELECT count(*), max(touched) FROM blobs") == blobs
    assert {**jobs.base, "seconds": 0} == {**cold, "seconds": 0}


def test_after_an_edit_git_is_asked_only_about_that_file(reins):
    reins.files({"a": "one\n", "b": "one\n"})
    commit_all(reins.project)
    jobs = Jobs(reins)
    jobs.settle()
    reins.files({"a": "two\n"})
    assert [command.endswith("-- :(literal)a") for command in jobs.run()] == [True, True]
    assert "two" in jobs.text and jobs.base["uncommitted"] == {"paths": ["a"], "count": 1}


def test_a_new_remote_changes_the_memory_scope(reins):
    reins.files({"a": "one\n"})
    commit_all(reins.project)
    jobs = Jobs(reins)
    jobs.settle()
    git(reins.project, "remote", "add", "origin", "https://example.com/team/app.git")
    jobs.run()
    assert jobs.base["scope"] == "example.com/team/app"


def test_a_scan_is_not_reused_once_gc_has_deleted_its_files(reins):
    reins.files({"a": "one\n"})
    jobs = Jobs(reins)
    jobs.settle()
    for job in reins("ls", "--json").json["jobs"]:
        reins("rm", job["key"])
    reins("gc")
    assert reins.query("SELECT count(*) FROM blobs") == [(0,)]
    jobs.run()
    assert "one" in jobs.text


def test_a_repository_without_the_git_program_says_to_install_it(reins):
    commit_all(reins.project)
    reins.env["PATH"] = str(reins.home)
    reins.run("Done.", code=2)
    assert "Install git." in reins.done.err
