"""Debian's PostgreSQL on a private socket: one cluster for each test process, made at first use."""

import atexit
import functools
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.support.harness import wait_for

ADMIN = "admin"
# Members of the role `with_password` need a password. Other users need none.
ACCESS = "local all +with_password scram-sha-256\nlocal all all trust\n"


def program(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return found[-1] if found else name


class Cluster:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="reins-pg-"))
        self.folder.chmod(0o755)
        self.names = itertools.count()
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "postgres")
            options.update(user="postgres", group="postgres", extra_groups=[])
        data = self.folder / "data"
        flags = ["--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust", "-U", ADMIN]
        subprocess.run(
            [program("initdb"), *flags, data], check=True, capture_output=True, **options
        )
        (data / "pg_hba.conf").write_text(ACCESS)
        self.command = [
            program("postgres"),
            "-D",
            data,
            "-k",
            self.folder,
            "-h",
            "",
            "-F",
            "-N",
            "300",
        ]
        self.options = options
        atexit.register(self.close)
        self.start()
        self.sql("postgres", "CREATE ROLE with_password")

    def start(self):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        wait_for(self.is_ready, every=0.05)

    def crash(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        command = [program("pg_isready"), "-q", "-d", self.url("postgres")]
        return subprocess.run(command).returncode == 0

    def url(self, database, user=ADMIN):
        return f"postgresql://{user}@/{database}?host={self.folder}&port=5432"

    def sql(self, database, text):
        """Runs statements as the superuser, and returns their rows as lines."""
        command = [program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", self.url(database)]
        done = subprocess.run(command, input=text, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)


cluster = functools.cache(Cluster)


class Database:
    """A new, empty database. Roles belong to the cluster, so they outlive it."""

    def __init__(self, own_cluster=None):
        self.cluster = own_cluster or cluster()
        self.name = f"test{next(self.cluster.names)}"
        self.cluster.sql("postgres", f"CREATE DATABASE {self.name}")

    def url(self, user=ADMIN):
        return self.cluster.url(self.name, user)

    def sql(self, text):
        return self.cluster.sql(self.name, text)

    def role(self, name, options=""):
        if not self.sql(f"SELECT 1 FROM pg_roles WHERE rolname = '{name}'"):
            self.sql(f'CREATE ROLE "{name}" LOGIN {options}')

    def close(self):
        self.cluster.sql("postgres", f"DROP DATABASE {self.name} WITH (FORCE)")
