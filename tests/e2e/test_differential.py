"""The same random commands in a job and in a plain copy of a random checkout must agree."""

import os
import random
import re
import subprocess
from typing import NamedTuple

import pytest

from tests.support.checkouts import Checkout, Form
from tests.support.files import files_of
from tests.support.model import bash
from tests.support.random_commands import Commands, quote
from tests.support.reference import (
    changes,
    delimited,
    differences,
    expected_files,
    output_of,
    require_none,
)
from tests.support.seeds import seeds

COMMANDS_IN_A_JOB = 12
LIST_FILES = (
    "find . -name .git -prune -o -type f -exec cksum {} + -perm -100 -printf 'executable %p\\n' "
    "-o -type l -printf 'link %p %l\\n'"
)
SHOW_HISTORY = (
    "echo branch $(git branch --show-current); "
    "git for-each-ref --format='%(refname)' refs/heads refs/stash; "
    "echo commits $(git rev-list --count HEAD), ahead of main $(git rev-list --count main..HEAD), "
    "behind $(git rev-list --count HEAD..main)"
)


class Step(NamedTuple):
    title: str
    script: str
    output: list


class Comparison:
    """Runs commands in the plain copy, and keeps them with their output for the job."""

    def __init__(self, checkout):
        self.checkout, self.form = checkout, checkout.form
        self.plain = checkout.plain_copy()
        self.project = self.plain / checkout.project
        self.repositories = [self.plain, *(self.plain / name for name in checkout.submodules)]
        self.first_commits = [each.git("rev-parse", "HEAD").strip() for each in self.repositories]
        self.steps = []

    def inside(self, place, command):
        return f"(cd {quote(os.path.relpath(place, self.checkout.start))} && {command})"

    def show_state(self):
        # The sandbox commits a changed file without its filter, so similarity differs there.
        renames = "--no-renames" if "filter" in self.form else ""
        status = f"git -c core.quotePath=false status --porcelain -uall {renames} -- ."
        steps = [self.inside(self.checkout.project, f"{status}; {LIST_FILES}")]
        steps += [
            self.inside(name, f"{status} | sed 's/^/in submodule /'")
            for name in self.checkout.submodules
        ]
        return "; ".join(steps)

    def run(self, title, script):
        output = self.lines((self.plain / self.checkout.start).bash(delimited(script)))
        self.steps.append(Step(title, delimited(script), output))

    def lines(self, result):
        output = output_of(result)
        if self.form.subfolder_alone:
            output = output.replace(f"{self.checkout.project}/", "")
        return sorted(output.splitlines())

    def run_random_commands(self):
        self.run("the start folder", "git rev-parse --show-prefix")
        if self.form.has_history:
            self.run("the history at the start", SHOW_HISTORY)
        self.run("the state at the start", self.show_state())
        commands = []
        for number in range(1, COMMANDS_IN_A_JOB + 1):
            place = self.checkout.rng.choice(self.checkout.places)
            in_submodule = place in self.checkout.submodules
            command = self.checkout.commands.for_job(
                self.plain.path / place, commands, in_submodule
            )
            commands.append(command := self.inside(place, command))
            print(title := f"command {number}: {command}")
            self.run(title, f"{command} >/dev/null 2>&1; echo exit $?; {self.show_state()}")

    def disagreement(self, results):
        """How the last of the job's results differs from the plain copy's, if it does."""
        step, found = self.steps[len(results) - 1], self.lines(results[-1])
        report = [f"only in the job:        {line}" for line in found if line not in step.output]
        report += [f"only in the plain copy: {line}" for line in step.output if line not in found]
        return None if found == step.output else "\n".join([step.title, *report])

    def reply(self, request):
        """The model's script. It stops at the first mismatch, after which a command could run
        anywhere."""
        done = len(request.results)
        if done == len(self.steps) or (done and self.disagreement(request.results)):
            return "Finished."
        return bash(self.steps[done].script)

    def has_undone_work(self):
        """Whether the files lack a change that is staged or committed. It stages all files."""
        undone = set()
        for repository, first in zip(self.repositories, self.first_commits, strict=True):
            changed = repository.changed_paths
            staged = changed("--cached", "HEAD")
            repository.git("add", "-A")
            undone |= staged - changed("--cached", "HEAD")
            undone |= changed(first, "HEAD") - changed("--cached", first)
        return bool(undone)

    def work_outside(self):
        """Whether a stash, a branch or an earlier HEAD has commits that HEAD lacks, and whether
        the commands left a version of a file there that is neither delivered nor in HEAD's past."""
        exists = is_lost = False
        for repository, first in zip(self.repositories, self.first_commits, strict=True):
            tips = ["--branches", first, *repository.git("stash", "list", "--format=%H").split()]
            tips += repository.git("reflog", "--format=%H").split()
            exists |= bool(repository.git("rev-list", *tips, "--not", "HEAD"))
            objects = ["--objects", "--no-object-names", "--filter=object:type=blob"]
            objects += ["--filter-provided-objects", "--missing=allow-any"]
            held = set(repository.git("rev-list", *objects, *tips, "--not", "HEAD", first).split())
            kept = set(repository.git("rev-list", *objects, "HEAD", first).split())
            is_lost |= bool(held - kept - {blob for _, blob in repository.index().values()})
        return exists, is_lost


def run_job(reins, checkout):
    reins.env |= checkout.variables
    start = checkout.top.path / checkout.start
    if "another owner" in checkout.form:
        subprocess.run(["chown", "-Rh", "54320:54320", checkout.root], check=True)
    if "ordinary user" in checkout.form:
        reins.become_ordinary_user()
    arguments = ["run", "Do the task.", "--id", "job", "--out", reins.out, "--json"]
    if "start in subfolder" in checkout.form:
        return reins(*arguments, cwd=start, code=None)
    return reins(*arguments, "-C", start, code=None)


def apply_overlay(reins, folder, original, hidden_and_replaced):
    """A user's ignored file, which the job never saw, must be a conflict and not be overwritten."""
    arguments = ["overlay", "apply", reins.out / "overlay.zip", "-C", folder]
    if hidden_and_replaced:
        assert "conflict" in reins(*arguments, code=6).err
        assert files_of(folder) == original
        for path in hidden_and_replaced:
            (folder / path).unlink()
    reins(*arguments)
    return files_of(folder)


def check_ending(reins, done, work_exists, work_is_lost, changed):
    """Work that git holds outside the files is reported if it is lost, and only if it exists."""
    last = reins.model.requests[-1]
    reminders = last.turn - len(last.results)
    warned = any(
        re.search("lacks the work in|an older commit", text) for text in reins.result["warnings"]
    )
    assert reminders == int(warned)
    assert work_exists or not warned, "a warning about work that the plain copy does not have"
    assert warned or not work_is_lost, "work is lost without a warning"
    ending = ("failed", 1) if warned and not changed else ("done", 0)
    assert (reins.result["status"], done.code) == ending


@pytest.mark.parametrize("seed", seeds(quick=3, total=36))
def test_job_agrees_with_plain_copy(reins, seed):
    rng = random.Random(seed)
    form = Form.random(rng, seed)
    print(f"seed {seed}: {form}")
    env = {"PATH": reins.env["PATH"], "HOME": reins.env["HOME"]}
    checkout = Checkout(reins.folder, env, Commands(rng, form), print)
    untouched = files_of(checkout.root, with_git=True)
    applied = checkout.copy("applied").path / checkout.project
    original = files_of(applied)

    comparison = Comparison(checkout)
    base = comparison.project.index_with_submodules()
    comparison.run_random_commands()
    checkout.dissolve_new_repositories()
    work_is_undone = comparison.has_undone_work()
    expected = expected_files(original, base, comparison.project)
    work_exists, work_is_lost = comparison.work_outside()

    reins.config["vms"] = {"box": {"copy_on_write": seed % 3 != 2}}
    reins.model.script = comparison.reply
    done = run_job(reins, checkout)
    print(f"exit {done.code}\n{done.err}\n{done.out}")
    assert reins.model.requests, "the job did not start"
    results = reins.model.requests[-1].results
    if report := comparison.disagreement(results):
        pytest.fail(report, pytrace=False)
    assert len(results) == len(comparison.steps)
    require_none("the job changed the user's folder", changes(checkout.root, untouched))
    hidden = original.keys() - base.keys()
    replaced = [path for path in hidden if original[path] not in expected[path]]
    delivered = apply_overlay(reins, applied, original, replaced)
    require_none("the applied overlay is not the plain copy", differences(delivered, expected))
    check_ending(reins, done, work_exists or work_is_undone, work_is_lost, delivered != original)
