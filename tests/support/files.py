"""Helpers that read and write folders as dictionaries, and run git."""

import os
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path

GIT_ENV = {
    "PATH": "/usr/bin:/bin",
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    # Automatic gc would run in the background, in a folder that the test is about to remove.
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "gc.auto",
    "GIT_CONFIG_VALUE_0": "0",
    # A test may give its folder to an ordinary user.
    "GIT_CONFIG_KEY_1": "safe.directory",
    "GIT_CONFIG_VALUE_1": "*",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
}


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Program:
    content: bytes


def put_files(folder, files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content.target)
        elif isinstance(content, Program):
            path.write_bytes(content.content)
            path.chmod(0o755)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder)


def files_of(folder, with_git=False):
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if with_git or name != ".git"]
        for name in folders + [name for name in names if with_git or name != ".git"]:
            path = Path(parent, name)
            mode = path.lstat().st_mode
            key = str(path.relative_to(folder))
            if stat.S_ISLNK(mode):
                found[key] = Link(os.readlink(path))
            elif stat.S_ISREG(mode):
                found[key] = Program(path.read_bytes()) if mode & 0o100 else path.read_bytes()
    return found


def git(folder, *arguments, input=None):
    command = ["git", "-C", str(folder), *map(str, arguments)]
    done = subprocess.run(command, env=GIT_ENV, capture_output=True, input=input)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="surrogateescape").strip()


def commit_all(folder, message="a commit"):
    if not Path(folder, ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")
