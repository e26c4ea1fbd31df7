"""Makes random file system calls in the current folder, and prints their results and the files.
It runs in a sandbox too, so it imports only the standard library. The argument is a seed."""

import ctypes
import errno
import os
import random
import shutil
import sys

NAMES = ["a", "b", "c", "build"]
AT_FDCWD, NO_REPLACE, EXCHANGE = -100, 1, 2
LIBC = ctypes.CDLL(None, use_errno=True)


def rename_with(flags, old, new):
    if LIBC.renameat2(AT_FDCWD, old.encode(), AT_FDCWD, new.encode(), flags) < 0:
        raise OSError(ctypes.get_errno(), "renameat2")


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def write_during_rename(path, new):
    with open(path, "a") as file:
        os.rename(path.split("/")[0], new)
        file.write("after the rename\n")


def replace_folder(path):
    shutil.rmtree(path)
    os.mkdir(path)


def entries(folder="."):
    for name in sorted(set(os.listdir(folder)) - {".git", ".gitignore"}):
        path = os.path.normpath(f"{folder}/{name}")
        yield path
        if os.path.isdir(path) and not os.path.islink(path):
            yield from entries(path)


def describe(path):
    if os.path.islink(path):
        return f"-> {os.readlink(path)}"
    if os.path.isdir(path):
        return "folder"
    with open(path) as file:
        return f"{os.stat(path).st_mode & 0o100} {file.read()!r}"


def random_call(rng):
    existing = list(entries()) or ["a"]
    old, other = rng.choice(existing), rng.choice(existing)
    new = os.path.normpath(f"{rng.choice(['.', *filter(os.path.isdir, existing)])}/")
    new = os.path.normpath(f"{new}/{rng.choice(NAMES)}{rng.choice(['', '2'])}")
    return rng.choice(
        [
            (os.rename, old, new),
            (os.rename, old, new),
            (os.rename, old, other),
            (rename_with, NO_REPLACE, old, new),
            (rename_with, EXCHANGE, old, other),
            (write_during_rename, old, new),
            (append, old, "more\n"),
            (append, new, "new\n"),
            (os.makedirs, f"{new}/{rng.choice(NAMES)}"),
            (os.symlink, "/proc/absent", new),
            (os.chmod, old, 0o755),
            (os.unlink, old),
            (os.rmdir, old),
            (replace_folder, old),
        ]
    )


def main():
    rng = random.Random(sys.argv[1])
    for _ in range(12):
        function, *arguments = random_call(rng)
        try:
            function(*arguments)
            result = "ok"
        except OSError as error:
            result = errno.errorcode.get(error.errno)
        print(function.__name__, *arguments, result)
    for path in entries():
        print(path, describe(path))


if __name__ == "__main__":
    main()
