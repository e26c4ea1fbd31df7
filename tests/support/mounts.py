"""File systems for tests that run as root."""

import subprocess
from contextlib import contextmanager


@contextmanager
def mounted(folder, kind, options):
    folder.mkdir()
    subprocess.run(["mount", "-t", kind, "-o", options, "none", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
