"""The set-ups that the conformance suite runs on. REINS_DRIVERS chooses them, with commas."""

import os
import pwd
import shutil
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

from tests.support import qemu
from tests.support.containers import IMAGE, Podman
from tests.support.harness import ROOT, processes_with
from tests.support.sshd import Sshd


def kill_checked(pid, is_ours):
    """Kills a process through a pidfd opened before the check, so a reused pid is never
    signalled."""
    assert pid > 1
    handle = os.pidfd_open(pid)
    try:
        assert is_ours(Path(f"/proc/{pid}"))
        signal.pidfd_send_signal(handle, signal.SIGKILL)
    finally:
        os.close(handle)


def kill_box(box):
    """Kills the first process of a bubblewrap box, which listens on the socket in its folder."""
    (address,) = [path for path in box.iterdir() if path.is_socket()]
    with socket.socket(socket.AF_UNIX) as probe:
        probe.connect(str(address))
        peer = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    first_process = struct.unpack("3i", peer)[0]
    kill_checked(first_process, lambda process: box.name in (process / "mountinfo").read_text())


class Setup:
    """`entry` is the VM's entry in the config. A test and a command signal to each other with files
    in the VM's home; a set-up whose homes this machine cannot see overrides `has` and `touch`."""

    entry: dict

    def homes(self):
        raise NotImplementedError

    def kill(self):
        """Kills the only VM from outside. Its ~/guest.pid holds the guest's pid as the VM sees
        it."""
        raise NotImplementedError

    def left(self):
        """Returns everything that remains of the VMs: folders, containers and processes."""
        raise NotImplementedError

    def has(self, name):
        return any((home / name).exists() for home in self.homes())

    def touch(self, name):
        for home in self.homes():
            (home / name).touch()

    def close(self):
        pass


class Local(Setup):
    def __init__(self, reins):
        self.reins, self.entry = reins, {"driver": "local"}

    def homes(self):
        return [box / "home" for box in self.reins.boxes()]

    def kill(self):
        (box,) = self.reins.boxes()
        kill_box(box)

    def left(self):
        return self.reins.boxes() + processes_with(str(self.reins.state / "boxes"))


class Ssh(Setup):
    def __init__(self, reins):
        self.sshd = Sshd(reins.folder / "sshd")
        self.entry = self.sshd.vm()

    def homes(self):
        return [self.sshd.folder]

    def folders(self):
        return list(self.sshd.root.glob("reins-*"))

    def kill(self):
        guest = int((self.sshd.folder / "guest.pid").read_text())
        kill_checked(guest, lambda process: (process / "exe").readlink().parent == self.sshd.root)
        shutil.rmtree(*self.folders())

    def left(self):
        return self.folders() + processes_with(str(self.sshd.root))

    def close(self):
        self.sshd.close()


class SshBox(Ssh):
    def __init__(self, reins):
        super().__init__(reins)
        self.entry["box"] = True

    def homes(self):
        return [folder / "home" for folder in self.folders()]

    def kill(self):
        (folder,) = self.folders()
        kill_box(folder)


class Command(Setup):
    """Scripts that start an sshd, and print its address."""

    create = "create"

    def __init__(self, reins):
        self.sshd = Sshd(reins.folder / "sshd")
        self.entry = {
            "driver": "command",
            "key": str(self.sshd.key),
            "known_hosts": str(self.sshd.known_hosts),
            "create": self.script(self.create),
            **{verb: self.script(verb) for verb in ["destroy", "suspend", "resume", "list"]},
        }

    def script(self, verb):
        provider = Path(__file__).with_name("provider.py")
        return [sys.executable, "-IS", str(provider), str(self.sshd.folder), verb]

    def vms(self):
        return list(self.sshd.folder.glob("vms/*"))

    def homes(self):
        return [vm / "home" for vm in self.vms()]

    def kill(self):
        (vm,) = self.vms()
        subprocess.run(self.script("destroy"), env={"REINS_VM": vm.name}, check=True)

    def left(self):
        return self.vms() + processes_with(str(self.sshd.folder))

    def close(self):
        self.sshd.close()


class CommandPiped(Command):
    """The same VMs, reached through a program's stdin and stdout."""

    create = "create-piped"


class Container(Setup):
    def __init__(self, reins):
        self.podman, self.root = Podman(reins.user), reins.state / "containers"
        self.entry = {"driver": "container", "engine": str(self.podman.program), "image": IMAGE}

    def homes(self):
        """Reaches each home through /proc of the container's process 1, which works while it is
        paused."""
        names = self.podman.containers()
        ids = self.podman("inspect", "--format", "{{.State.Pid}}", *names, check=False).split()
        return [Path(f"/proc/{id}/root/root") for id in ids if id != "0"]

    def kill(self):
        self.podman("rm", "--force", *self.podman.containers())

    def tokens(self):
        """Returns the marker files of the paused containers."""
        return list(self.root.glob("paused-*"))

    def left(self):
        return self.podman.containers() + self.tokens() + processes_with(str(self.podman.folder))

    def close(self):
        self.podman.close()


class RootlessContainer(Container):
    def __init__(self, reins):
        reins.become_ordinary_user()
        reins.user = pwd.getpwnam("nobody").pw_uid  # Podman needs a user that has a name
        super().__init__(reins)


class ContainerOnHost(Container):
    def __init__(self, reins):
        super().__init__(reins)
        self.sshd = Sshd(reins.folder / "sshd")
        self.entry, self.root = self.sshd.vm(**self.entry, orphan_s=3600), self.sshd.root

    def left(self):
        return super().left() + list(self.root.glob("reins-*"))

    def close(self):
        self.sshd.close()
        super().close()


class Qemu(Setup):
    def __init__(self, reins):
        self.reins = reins
        self.image = Path(os.environ.get("REINS_QEMU_IMAGE", ROOT / "build/qemu/debian.qcow2"))
        self.entry = {"driver": "qemu", "image": str(self.image), "memory_mb": 512}
        self.entry.update(boot_s=600, silence_s=120)

    def share_image(self):
        """Copies the image to where a user without access to the build folder can read it."""
        for part in self.image.parent.glob(f"{self.image.name}*"):
            shutil.copy(part, self.reins.folder)
        self.image = self.reins.folder / self.image.name
        self.entry["image"] = str(self.image)

    def folders(self):
        return list((self.reins.state / "qemu").glob("*"))

    def processes(self):
        return [pid for pid in processes_with("qemu-system") if self.runs(Path(f"/proc/{pid}"))]

    def runs(self, process):
        return os.path.realpath(process / "cwd").startswith(str(self.reins.state))

    def has(self, name):
        return any(qemu.shell(one, f"test -e {name}").returncode == 0 for one in self.folders())

    def touch(self, name):
        for folder in self.folders():
            qemu.shell(folder, f"touch {name}")

    def kill(self):
        (machine,) = set(self.processes()) - set(processes_with("/keeper keeper"))
        kill_checked(machine, self.runs)

    def left(self):
        return self.folders() + self.processes()


SETUPS = {
    "container": Container,
    "container-on-host": ContainerOnHost,
    "container-rootless": RootlessContainer,
    "command": Command,
    "command-piped": CommandPiped,
    "local": Local,
    "qemu": Qemu,
    "ssh": Ssh,
    "ssh-box": SshBox,
}
CHOSEN = os.environ.get("REINS_DRIVERS", "local,ssh,ssh-box,command").replace(",", " ").split()


def add_box(request, reins, kind):
    """Makes a sandbox the config's only VM, and returns its entry. It is on an ssh host if `kind`
    starts with "ssh", and an ordinary user's if `kind` ends with "user"."""
    entry = {}
    if kind.startswith("ssh"):
        sshd = request.getfixturevalue("sshd")
        if kind.endswith("user"):
            sshd.serve_ordinary_user()
        entry = sshd.vm(box=True)
    elif kind.endswith("user"):
        reins.become_ordinary_user()
    reins.config["vms"] = {"box": entry}
    return entry


def snapshots_of(reins):
    """Returns the folder with the layers of add_box's sandbox."""
    return Path(reins.config["vms"]["box"].get("root", reins.state)) / "snapshots"


def in_use(reins, name):
    """The body of a fixture: makes a set-up the config's only VM, and cleans up after the test."""
    setup = SETUPS[name](reins)
    reins.config["vms"] = {"vm": setup.entry}
    yield setup
    try:
        for running in reins.started:
            running.kill()
        if setup.left():
            for job in reins("ls", "--json").json["jobs"]:
                reins("rm", job["key"])
            reins("gc")
    finally:
        setup.close()
