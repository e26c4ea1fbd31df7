"""Drives the built binary in a folder of its own."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tests.support.files import files_of, git, put_files
from tests.support.model import Model

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("REINS_BINARY", ROOT / "build/reins"))
# The folder with the built guests and unit tests. `make dist` puts them beside the binary.
BUILT = BINARY.with_name("objects") if BINARY.with_name("objects").is_dir() else BINARY.parent
KEY = "sk-test-4f9d2c71e8a0"
SANITIZER_EXIT = 97
ON_POSTGRES = os.environ.get("REINS_TEST_STORE") == "postgres"

# A shell's background job ignores these, and the binary would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


def wait_for(condition, seconds=60, every=0.01):
    deadline = time.monotonic() + seconds
    while True:
        started = time.monotonic()
        if value := condition():
            return value
        assert started < deadline, "timed out waiting for a condition"
        # Back off, so that a slow condition does not take the CPU from the process that it waits
        # for.
        time.sleep(max(every, min(2 * (time.monotonic() - started), 0.1)))


def once(condition, step):
    """Returns a script step that delays the model's reply until the condition is true."""
    return lambda _: wait_for(condition, 120) and step


def processes_with(text):
    """Returns the pids whose command line contains the text. Never use them to send signals."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if text.encode() in (entry / "cmdline").read_bytes().replace(b"\0", b" "):
                found.append(int(entry.name))
        except OSError:
            pass
    return found


@dataclass
class Done:
    code: int
    stdout: bytes
    err: str

    @property
    def out(self):
        return self.stdout.decode(errors="replace")

    @property
    def json(self):
        return json.loads(self.stdout)


class Running:
    def __init__(self, process, stdout, stderr):
        self.process, self.stdout, self.stderr = process, stdout, stderr

    def signal(self, number):
        self.process.send_signal(number)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def finish(self, code=None, seconds=120):
        self.process.wait(seconds)
        self.stdout.seek(0)
        self.stderr.seek(0)
        err = self.stderr.read().decode(errors="replace")
        done = Done(self.process.returncode, self.stdout.read(), err)
        self.stdout.close()
        self.stderr.close()
        assert done.code != SANITIZER_EXIT and "Sanitizer" not in err, err
        assert code is None or done.code == code, f"exit {done.code}\n{done.out}\n{err}"
        return done


class Reins:
    def __init__(self, api="chat"):
        self.folder = Path(tempfile.mkdtemp(prefix="reins-test-")).resolve()
        self.folder.chmod(0o755)
        self.home, self.state = self.folder / "home", self.folder / "state"
        self.project, self.out = self.folder / "project", self.folder / "out"
        self.home.mkdir()
        self.project.mkdir()
        self.binary, self.user = BINARY, None
        self.model = Model()
        self.entry = {"api": api, "url": self.model.url, "model": "m", "key": {"env": "MODEL_KEY"}}
        self.agent = {}
        self.config = {"models": {"main": self.entry}, "agents": {"default": self.agent}}
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "REINS_STATE": str(self.state),
            "MODEL_KEY": KEY,
            "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}",
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:print_stacktrace=1",
        }
        self.server_project = None  # a job runs on this, unless it needs a folder
        self.started = []
        self.database = None
        if ON_POSTGRES:
            self.use_postgres()

    def use_postgres(self, cluster=None):
        from tests.support.postgres import Database  # imported late to avoid a cycle

        if self.database:
            self.database.close()
        self.database = Database(cluster)
        self.config["store"] = self.database.url()

    def query(self, sql):
        """Runs one statement on the store, and returns its rows if it is a SELECT."""
        if "store" not in (self.config or {}):
            with closing(sqlite3.connect(self.state / "store.db", timeout=60)) as store, store:
                return store.execute(sql).fetchall()
        if not sql.startswith("SELECT"):
            return self.database.sql(sql)
        lines = self.database.sql(f"SELECT to_json(found) FROM ({sql}) AS found")
        return [tuple(json.loads(line).values()) for line in lines]

    def become_ordinary_user(self):
        """If the tests run as root, makes later commands run as an unprivileged user."""
        if os.geteuid() == 0:
            self.user = 54321
            self.binary = Path(shutil.copy(BINARY, self.folder))

    def save_config(self):
        path = self.home / ".config/reins/config.json"
        if self.config is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".new").write_text(json.dumps(self.config))
            path.with_suffix(".new").replace(path)

    def start(self, *arguments, input=b"", before=(), **options):
        self.save_config()
        if self.user:
            owner = f"{self.user}:{self.user}"
            subprocess.run(["chown", "-Rh", owner, self.folder], capture_output=True)
            options.update(user=self.user, group=self.user, extra_groups=[])
        stdout, stderr = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        with tempfile.TemporaryFile() as stdin:
            stdin.write(input)
            stdin.seek(0)
            options = {"stdin": stdin, "stdout": stdout, "stderr": stderr, **options}
            command = [*before, self.binary, *map(str, arguments)]
            process = subprocess.Popen(command, env=self.env, **{"cwd": self.folder, **options})
        self.started.append(Running(process, stdout, stderr))
        return self.started[-1]

    def __call__(self, *arguments, code=0, **options):
        return self.start(*arguments, **options).finish(code)

    def files(self, files):
        put_files(self.project, files)

    def job_arguments(self, *flags, task="Do the task.", id="job"):
        where = ["-C", self.project]
        if "--repo" in flags:
            where = []
        elif self.server_project and not {"--apply", "--include"} & set(flags):
            where = ["--project", self.server_project]
        return ["run", task, *where, "--id", id, "--out", self.out, "--json", *flags]

    def start_job(self, *flags, **names):
        return self.start(*self.job_arguments(*flags, **names))

    def run(self, *steps, flags=(), code=0, **names):
        """Runs a job through these replies, and returns every result that the model was sent."""
        if steps:
            self.model.script = list(steps)
        self.done = self(*self.job_arguments(*flags, **names), code=code)
        return self.model.requests[-1].results if self.model.requests else []

    @property
    def result(self):
        return json.loads((self.out / "result.json").read_text())

    @property
    def patch(self):
        return (self.out / "changes.patch").read_bytes()

    def events(self, id="job"):
        return [json.loads(line) for line in self("logs", id, "--json").stdout.splitlines()]

    def libraries(self):
        return dict(line.split(" ", 1) for line in self("--version").out.splitlines()[1:])

    def vms(self):
        return self("vm", "ls", "--json").json["vms"]

    def vm_states(self):
        return [vm["state"] for vm in self.vms()]

    def boxes(self):
        return list((self.state / "boxes").glob("*"))

    def box_root(self):
        """The root folder of the running local box, with its overlays mounted."""
        with socket.socket(socket.AF_UNIX) as connection:
            folder = os.open(self.boxes()[0], os.O_PATH)
            connection.connect(f"/proc/self/fd/{folder}/vm.sock")
            os.close(folder)
            credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4)
        return Path(f"/proc/{int.from_bytes(credentials, sys.byteorder)}/root")

    def box_has(self, name):
        """Whether a command in a local box has made this file in its home."""
        return any((box / "home" / name).exists() for box in self.boxes())

    def touch_in_box(self, name):
        (self.boxes()[0] / "home" / name).touch()

    def copy_of_project(self):
        return put_files(tempfile.mkdtemp(dir=self.folder), files_of(self.project))

    def final_files(self):
        """Returns the project's files with the job's changes, checking that patch and overlay
        agree."""
        patched, applied = self.copy_of_project(), self.copy_of_project()
        git(patched, "apply", "--allow-empty", "--whitespace=nowarn", self.out / "changes.patch")
        self("overlay", "apply", self.out / "overlay.zip", "-C", applied)
        assert files_of(patched) == files_of(applied)
        return files_of(applied)

    def close(self):
        for running in self.started:
            running.kill()
        self.model.close()
        self.env.pop("REINS_SERVER", None)
        if self.boxes():
            for job in self("ls", "--json").json["jobs"]:
                self("rm", job["key"])
            self("gc")
        for running in self.started:
            running.stdout.close()
            running.stderr.close()
        if self.database:
            self.database.close()
        if os.geteuid() != 0:
            subprocess.run(["chmod", "-R", "u+rwX", self.folder], capture_output=True)
        shutil.rmtree(self.folder)
