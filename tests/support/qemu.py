"""Connects to a VM of the qemu driver without reins. As a program, it is ssh's ProxyCommand."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

PORT = 9  # the last, which reins takes only when all others are in use


def connect(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(60)
    connection.connect(str(path))
    return connection


def monitor(folder, command):
    with connect(folder / "qmp.sock") as connection, connection.makefile() as lines:
        for name in ["qmp_capabilities", command]:
            connection.sendall(json.dumps({"execute": name}).encode())
            reply = next(one for one in map(json.loads, lines) if "return" in one)
    return reply["return"]


def shell(folder, command):
    options = {
        "ProxyCommand": f"{sys.executable} -B {__file__} {folder}",
        "ProxyUseFdpass": "yes",
        "UserKnownHostsFile": folder / "known_hosts",
        "IdentityFile": folder / "client_key",
        "BatchMode": "yes",
    }
    flags = [f"-o{name}={value}" for name, value in options.items()]
    return subprocess.run(
        ["ssh", "-F", "none", *flags, "root@vm", command], capture_output=True, timeout=120
    )


def is_free(folder):
    (port,) = [one for one in monitor(folder, "query-chardev") if one["label"] == f"port{PORT}"]
    return port["filename"].startswith("disconnected") and not port["frontend-open"]


def main(folder):
    while not is_free(folder):
        time.sleep(0.05)
    port = connect(folder / f"port{PORT}")
    os.write(os.open(folder / "orders.in", os.O_RDWR), f"ssh {PORT}\n".encode())
    socket.send_fds(socket.socket(fileno=1), [b"\0"], [port.fileno()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
