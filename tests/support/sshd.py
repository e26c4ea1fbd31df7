"""A real sshd on loopback, and a relay that can cut or freeze connections to it."""

import getpass
import os
import select
import socket
import subprocess
import threading
from pathlib import Path

from tests.support.model import closed_port


def keygen(path, kind="ed25519", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


def certify(authority, key, *options):
    """Writes KEY-cert.pub, and returns its path."""
    sign = ["ssh-keygen", "-q", "-s", authority, "-I", "test", *options, f"{key}.pub"]
    subprocess.run(sign, check=True)
    return Path(f"{key}-cert.pub")


def alias(name, server, *more):
    lines = ["HostName 127.0.0.1", f"Port {server.port}", f"User {server.user}", *more]
    return f"Host {name}\n" + "".join(f"  {line}\n" for line in lines)


class Listener:
    def __init__(self, bound=None):
        self.socket = bound or closed_port()
        self.socket.listen(4096)
        self.port = None if bound else self.socket.getsockname()[1]
        self.refusing, self.refused = False, 0
        self.accepting = threading.Thread(target=self.accept_all, daemon=True)
        self.accepting.start()

    def accept_all(self):
        while True:
            try:
                connection, _ = self.socket.accept()
            except OSError:
                return
            if connection.family == socket.AF_INET:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.refusing:
                self.refused += 1
                connection.close()
            else:
                self.serve(connection)

    def close(self):
        """Joins the thread first, or it could accept clients of a new socket with the same
        descriptor."""
        self.socket.shutdown(socket.SHUT_RDWR)
        self.accepting.join()
        self.socket.close()


class Sshd(Listener):
    """Each connection gets its own sshd, as under inetd, so no port is ever raced for."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir()
        self.key, self.root = self.folder / "client", self.folder / "root"
        self.known_hosts, self.authorized = self.folder / "known_hosts", self.folder / "authorized"
        self.authorized.write_text(keygen(self.key))
        self.host_key = keygen(self.folder / "host")
        settings = f"HostKey {self.folder}/host\nAuthorizedKeysFile {self.authorized}\n"
        settings += f"StrictModes no\nUsePAM no\nLogLevel QUIET\nSetEnv HOME={self.folder}\n"
        (self.folder / "config").write_text(settings)
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        self.user, self.before = getpass.getuser(), []
        self.key_exchange = "curve25519-sha256"  # ssh's first choice takes several times as long
        self.servers, self.connections = [], []
        super().__init__()

    def configure(self, line):
        with (self.folder / "config").open("a") as file:
            file.write(line + "\n")

    def set_env(self, **variables):
        config = self.folder / "config"
        settings = " ".join(f"{name}={value}" for name, value in variables.items())
        config.write_text(config.read_text().replace("SetEnv", f"SetEnv {settings}"))

    def serve_ordinary_user(self):
        """If the tests run as root, makes logins use an unprivileged user that only this sshd
        knows."""
        if os.geteuid() == 0:
            self.user, passwd = "ordinary", self.folder / "passwd"
            entry = f"ordinary:*:54321:54321::{self.folder}:/bin/sh\n"
            passwd.write_text(Path("/etc/passwd").read_text() + entry)
            os.chown(self.folder, 54321, 54321)
            script = 'mount --bind "$0" /etc/passwd && exec "$@"'
            self.before = ["unshare", "--mount", "sh", "-c", script, passwd]

    def serve(self, connection):
        command = [*self.before, "/usr/sbin/sshd", "-i", "-e", "-f", self.folder / "config"]
        command += ["-o", f"KexAlgorithms={self.key_exchange}"]
        self.connections.append(connection)
        server = subprocess.Popen(
            command, stdin=connection, stdout=connection, stderr=subprocess.DEVNULL
        )
        self.servers.append(server)
        threading.Thread(target=lambda: (server.wait(), connection.close()), daemon=True).start()

    def cut(self):
        for connection in self.connections:
            try:
                connection.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass

    def address(self, port=None):
        with self.known_hosts.open("a") as file:
            file.write(f"[127.0.0.1]:{port or self.port} {self.host_key}")
        return f"{self.user}@127.0.0.1:{port or self.port}"

    def vm(self, port=None, **more):
        return {
            "driver": "ssh",
            "hosts": [self.address(port)],
            "key": str(self.key),
            "known_hosts": str(self.known_hosts),
            "root": str(self.root),
            "orphan_s": 20,
            **more,
        }

    def workspaces(self):
        return list(self.root.glob("reins-*/workspace"))

    def close(self):
        super().close()
        self.cut()
        for server in self.servers:
            server.kill()


class Relay(Listener):
    def __init__(self, port):
        self.target = port
        self.pairs, self.frozen = [], set()
        self.bytes_up = self.bytes_down = 0
        super().__init__()

    def serve(self, near):
        far = socket.create_connection(("127.0.0.1", self.target))
        far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.pairs.append((near, far))
        threading.Thread(target=self.carry, args=(near, far), daemon=True).start()

    def carry(self, near, far):
        with near, far:
            try:
                while True:
                    source = select.select([near, far], [], [])[0][0]
                    data = source.recv(65536)
                    if not data:
                        return
                    if near in self.frozen:
                        continue
                    self.bytes_down += len(data) * (source is near)
                    self.bytes_up += len(data) * (source is far)
                    (far if source is near else near).sendall(data)
            except OSError:
                pass

    def cut(self):
        for near, _ in self.pairs:
            try:
                near.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass

    def freeze(self):
        self.frozen.update(near for near, _ in self.pairs)

    def close(self):
        super().close()
        self.cut()
