"""Installs the peers outside the repository, once for each set of versions."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reins-peers"
NO_MICROMAMBA = """\
{name} comes from conda-forge, and micromamba is not on PATH. It is one file: see "Micromamba
Installation" in Mamba's manual, or run `conda install -c conda-forge micromamba`.
To continue without it, name the other harnesses in ONLY."""


def install(folder, commands):
    if not (folder / "installed").exists():
        print(f"Installing {folder}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        for command in commands:
            if subprocess.run(command).returncode:
                sys.exit(f"This failed: {' '.join(map(str, command))}")
        (folder / "installed").touch()
    return folder / "bin"


def from_pypi(name, version, *more):
    folder = CACHE / f"{name}-{version}"
    pip = [folder / "bin/pip", "install", "-q", "--disable-pip-version-check"]
    commands = [[sys.executable, "-m", "venv", folder], [*pip, f"{name}=={version}", *more]]
    return install(folder, commands) / "python"


def conda_create(folder, name, *packages):
    if not (folder / "installed").exists() and not shutil.which("micromamba"):
        sys.exit(NO_MICROMAMBA.format(name=name))
    source = ["--override-channels", "-c", "conda-forge", *packages]
    return ["micromamba", "create", "-q", "-y", "-p", folder, *source]


def from_conda_forge(name, version):
    folder = CACHE / f"{name}-{version}"
    return install(folder, [conda_create(folder, name, f"{name}={version}")]) / name


def on_python(python, name, version):
    """For a package of PyPI that needs a newer Python than Debian's. Returns its bin folder."""
    folder = CACHE / f"{name}-{version}"
    create = conda_create(folder, f"Python {python}", f"python={python}", "pip")
    return install(folder, [create, [folder / "bin/pip", "install", "-q", f"{name}=={version}"]])
