"""Lower bounds for a turn's time, and a command through OpenSSH. Each returns a median in ms."""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median
from time import perf_counter

from tests.peers.harness import PROGRAMS
from tests.peers.replies import http
from tests.peers.server import call_id
from tests.support.harness import wait_for
from tests.support.sshd import Sshd

TIMES = 30
ENV = {"PATH": "/usr/bin:/bin"}


def timed(action):
    times = []
    for _ in range(TIMES):
        began = perf_counter()
        action()
        times.append(perf_counter() - began)
    return median(times) * 1000


def spawn(*command):
    # If its stdin is a socket, bash assumes that it is a remote shell and reads its rc files.
    no_input = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    pid = os.posix_spawn(command[0], command, ENV, file_actions=no_input)
    assert os.waitpid(pid, 0)[1] == 0, command


def two_syncs():
    with tempfile.NamedTemporaryFile() as file:

        def sync():
            os.pwrite(file.fileno(), os.urandom(16) * 256, 0)
            os.fdatasync(file.fileno())

        sync()
        return timed(lambda: (sync(), sync()))


def bare_request(server):
    server.load([[http("text/plain", call_id(0, turn).encode()) for turn in range(TIMES + 1)]])
    port = server.listener.getsockname()[1]
    command = [sys.executable, PROGRAMS / "bare_client.py", str(port), str(TIMES + 1)]
    with subprocess.Popen(command):
        server.serve_until(TIMES, lambda: None)
        server.release()
    return median(server.jobs[0].turn_times()) * 1000


def bare_bash():
    return timed(lambda: spawn("/bin/bash", "-c", "true"))


def ssh_with_master():
    with tempfile.TemporaryDirectory() as folder, closing(Sshd(Path(folder, "sshd"))) as sshd:
        control = Path(folder, "control")
        ssh = ["/usr/bin/ssh", "-F", "none", "-S", str(control), f"ssh://{sshd.address()}"]
        options = ["BatchMode=yes", "IdentitiesOnly=yes", f"UserKnownHostsFile={sshd.known_hosts}"]
        options = [f"-o{option}" for option in options]
        master = subprocess.Popen([*ssh, "-MN", "-i", sshd.key, *options], env=ENV)
        try:
            wait_for(control.exists, 20)
            # With no key and no known host, this can only succeed through the master.
            return timed(lambda: spawn(*ssh, "-oBatchMode=yes", "true"))
        finally:
            master.kill()  # it can miss a SIGTERM that comes as a session closes
            master.wait()
