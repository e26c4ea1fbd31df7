"""A root folder booted under systemd, on Debian's kernel in an emulated machine.

It has no network beyond an ssh port on this machine's loopback."""

import shlex
import subprocess

from tests.support.harness import wait_for
from tests.support.host import Host
from tests.support.model import closed_port
from tests.support.sshd import keygen

PACKAGES = "systemd-sysv dbus udev linux-image-cloud-amd64 zstd sudo openssh-server".split()
SSH = "ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
SSH += " -o LogLevel=ERROR -o BatchMode=yes -o IdentitiesOnly=yes"


def make_bootable(root, public_key):
    """Adds the operator `pat`, who can log in and use sudo."""
    root.run("useradd -m -s /bin/bash pat; systemctl enable systemd-networkd")
    root.run("systemctl mask apt-daily.timer apt-daily-upgrade.timer serial-getty@ttyS0")
    root.write("/etc/sudoers.d/pat", "pat ALL=(ALL:ALL) NOPASSWD: ALL\n", 0o440)
    root.write("/etc/ssh/key", public_key)
    root.write(
        "/etc/ssh/sshd_config.d/a.conf", "AuthorizedKeysFile /etc/ssh/key\nGatewayPorts yes\n"
    )
    network = f"[Match]\nName=en*\n[Network]\nAddress={Host.address}/24\n"
    root.write("/etc/systemd/network/a.network", network)
    root.write("/etc/hostname", "localhost\n")
    root.write("/etc/hosts", "127.0.0.1 localhost reins.example.com\n")
    (root / "/usr/sbin/policy-rc.d").unlink()


class Machine(Host):
    def __init__(self, root, folder):
        self.folder, self.tunnels = folder, []
        make_bootable(root, keygen(folder / "key"))
        self.disk = folder / "disk"
        command = ["/sbin/mke2fs", "-q", "-t", "ext4", "-d", root.folder, self.disk, "16G"]
        subprocess.run(command, check=True)
        with closed_port() as holder:
            port = holder.getsockname()[1]
        self.ssh = [*SSH.split(), "-i", folder / "key", "-p", str(port)]
        (kernel,) = root.folder.glob("boot/vmlinuz-*")
        (initrd,) = root.folder.glob("boot/initrd.img-*")
        command = "qemu-system-x86_64 -m 2048 -display none -no-reboot".split()
        command += ["-kernel", kernel, "-initrd", initrd, "-serial", f"file:{folder}/console"]
        command += ["-append", "root=/dev/vda rw quiet console=ttyS0 panic=-1 mitigations=off"]
        command += ["-drive", f"file={self.disk},format=raw,if=virtio,cache=unsafe"]
        command += ["-nic", f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"]
        self.emulator = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def __enter__(self):
        def has_booted():
            assert self.emulator.poll() is None, (self.folder / "console").read_text()
            command = [*self.ssh, "-o", "ConnectTimeout=20", "pat@127.0.0.1", "true"]
            return subprocess.run(command, capture_output=True).returncode == 0

        try:
            wait_for(has_booted, seconds=600, every=1)
            self.run("systemctl is-system-running --wait || true")
        except BaseException:
            self.__exit__()
            raise
        return self

    def open_shell(self, words, **options):
        return subprocess.Popen([*self.ssh, "pat@127.0.0.1", shlex.join(words)], **options)

    def copy_in(self, folder, *paths):
        for path in paths:
            command = [*self.ssh, "pat@127.0.0.1", f"mkdir -p {folder}; cat >{folder}/{path.name}"]
            with path.open("rb") as file:
                subprocess.run(command, stdin=file, check=True)

    def trust(self, certificate):
        self.run(f"sudo tee -a /etc/ssl/certs/ca-certificates.crt <<<'{certificate.read_text()}'")

    def show_port(self, port):
        command = [*self.ssh, "-o", "ExitOnForwardFailure=yes", "-R", f"*:{port}:127.0.0.1:{port}"]
        command += ["pat@127.0.0.1", "echo ready; cat"]
        tunnel = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.tunnels.append(tunnel)
        assert tunnel.stdout.readline() == b"ready\n"

    def __exit__(self, *_):
        for process in [*self.tunnels, self.emulator]:
            process.kill()
            process.wait()
        self.disk.unlink()
