"""A plain copy of a checkout as the reference for a job: git itself says what the result is."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.files import files_of

SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Repository:
    """A working tree, and the environment that gives git the user's settings."""

    path: Path
    env: dict

    def __truediv__(self, name):
        return Repository(self.path / name, self.env)

    def git(self, *arguments):
        command = ["git", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=self.env, capture_output=True, input=b"")
        assert done.returncode == 0, f"{command} in {self.path}: {done.stderr.decode()}"
        return done.stdout.decode(errors="surrogateescape")

    def paths(self, verb, *arguments):
        return self.git(verb, "-z", *arguments).split("\0")[:-1]

    def changed_paths(self, *arguments):
        return set(self.paths("diff", "--name-only", "--no-renames", *arguments))

    def bash(self, script):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        command = ["bash", "-c", f"exec 2>&1; {script}"]
        done = subprocess.run(command, cwd=self.path, env=self.env, **options)
        return done.stdout.decode(errors="replace")

    def index(self):
        """The mode and the object id of each path below this folder."""
        lines = (line.split("\t", 1) for line in self.paths("ls-files", "--stage"))
        return {path: tuple(fields.split()[:2]) for fields, path in lines}

    def with_submodules(self):
        """Each submodule that is checked out, before the repository that holds it."""
        for path, (mode, _) in self.index().items():
            if mode == SUBMODULE_MODE and (self.path / path / ".git").exists():
                yield from (self / path).with_submodules()
        yield self

    def index_with_submodules(self):
        return {
            str((repository.path / path).relative_to(self.path)): entry
            for repository in self.with_submodules()
            for path, entry in repository.index().items()
            if entry[0] != SUBMODULE_MODE
        }

    def add_all(self):
        """Runs `git add -A` here and in each submodule, and returns what a commit would hold."""
        for repository in self.with_submodules():
            repository.git("add", "-A")
        return self.index_with_submodules()

    def commit_work(self):
        """Puts the uncommitted work, if there is any, in one commit."""
        self.git("add", "-A")
        if self.git("diff", "--cached", "--name-only"):
            self.git("commit", "-q", "--no-verify", "-m", "Uncommitted work")


def copy_folder(source, target):
    """Copies a folder of checkouts, such that linked worktrees belong to the copy."""
    subprocess.run(["cp", "-a", source, target], check=True)
    for pointer in [
        *target.glob(".git/worktrees/*/gitdir"),
        *target.glob("*/.git/worktrees/*/gitdir"),
    ]:
        worktree = Path(pointer.read_text().strip())
        if worktree.is_relative_to(source):
            copied = target / worktree.relative_to(source)
            pointer.write_text(f"{copied}\n")
            copied.write_text(f"gitdir: {pointer.parent}\n")
    return target


def expected_files(original, base, plain):
    """What each path may hold after the overlay is applied to a folder with the `original` files.

    `base` is the plain copy's index before the commands. Where git sees no change in a file, such
    as one that it checked out again with other line endings, either copy's bytes are right.
    """
    final, on_disk = plain.add_all(), files_of(plain.path)
    expected = {path: [content] for path, content in original.items() if path not in base}
    for path, entry in final.items():
        if path in on_disk:  # in a sparse checkout it may not be
            expected[path] = [on_disk[path]]
            if base.get(path) == entry and path in original:
                expected[path].append(original[path])
    return expected


def differences(found, expected):
    """One line for each path at which a folder's files are not the expected ones."""
    lines = [f"{path}: is missing" for path in expected.keys() - found.keys()]
    lines += [f"{path}: should not exist" for path in found.keys() - expected.keys()]
    for path in found.keys() & expected.keys():
        if found[path] not in expected[path]:
            lines.append(f"{path}: is {found[path]!r:.200}, not {expected[path][0]!r:.200}")
    return sorted(lines)


def changes(folder, before):
    """Lists how a folder, including .git, differs from an earlier result of `files_of`."""
    expected = {path: [content] for path, content in before.items()}
    return differences(files_of(folder, with_git=True), expected)


def require_none(problem, lines):
    assert not lines, "\n".join([f"{problem}:", *lines[:30]])


def delimited(script):
    """Marks a script's output, since a tool's result may have notes after it."""
    return f"echo '<output>'; {script}; echo '</output>'"


def output_of(result):
    """Returns the delimited output, or the whole result if the script did not finish."""
    found = re.search(r"<output>\n(.*)</output>", result, re.DOTALL)
    return found[1] if found else result
