"""The scripts of a small provider, for the command driver: provider.py SSHD_FOLDER VERB.

A VM is a process namespace that starts an sshd for each connection to its port. It lasts as long
as its file "on" does, so ending one takes no signal.
"""

import fcntl
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

SSHD, VERB = Path(sys.argv[1]), sys.argv[2]
VMS = SSHD / "vms"
VM = VMS / os.environ["REINS_VM"]


def serve():
    """Process 1 of the VM. Its stdin is the listening socket."""
    listener = socket.socket(fileno=0)
    listener.settimeout(0.02)
    sshd = ["/usr/sbin/sshd", "-i", "-f", SSHD / "config", "-o", f"SetEnv HOME={VM}/home"]
    while (VM / "on").exists():
        try:
            with listener.accept()[0] as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if not (VM / "asleep").exists():
                    subprocess.Popen(sshd, stdin=connection, stdout=connection)
        except TimeoutError:
            pass
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            pass


def boot():
    for name in ["home", "disk"]:
        (VM / name).mkdir(parents=True)
    (VM / "on").touch()
    box = ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1", "--proc", "/proc"]
    box += ["--bind", VM / "disk", "/var/tmp", sys.executable, __file__, SSHD, "serve"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with socket.create_server(("127.0.0.1", 0)) as listener, (VM / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        held = {"pass_fds": [lock.fileno()], "start_new_session": True}
        subprocess.Popen(["sh", "-c", '"$@"; exit', "sh", *box], stdin=listener, **held, **quiet)
        port = listener.getsockname()[1]
    with (SSHD / "known_hosts").open("a") as known:
        known.write(f"[127.0.0.1]:{port} {(SSHD / 'host.pub').read_text()}")
    return port


def create():
    print(f"{getpass.getuser()}@127.0.0.1:{boot()}")


def create_piped():
    ssh = ["ssh", "-T", "-F", "/dev/null", "-i", f"{SSHD}/client", "-p", str(boot())]
    ssh += ["-o", f"UserKnownHostsFile {SSHD}/known_hosts", "-o", "KexAlgorithms curve25519-sha256"]
    print(shlex.join([*ssh, "127.0.0.1", "bash"]))


def destroy():
    (VM / "on").unlink(missing_ok=True)
    if (VM / "lock").exists():
        with (VM / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
    shutil.rmtree(VM, ignore_errors=True)


{
    "serve": serve,
    "create": create,
    "create-piped": create_piped,
    "destroy": destroy,
    "suspend": (VM / "asleep").touch,
    "resume": lambda: (VM / "asleep").unlink(missing_ok=True),
    "list": lambda: print(*(on.parent.name for on in VMS.glob("*/on")), sep="\n"),
}[VERB]()
