"""`reins ssh -L`."""

import hashlib
import os
import re
import signal
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.e2e.test_remote import remote_with_tls  # noqa: F401
from tests.support.harness import wait_for
from tests.support.model import bash
from tests.support.screen import Screen

# Port 7001 echoes. Port 7002, only on ::1, answers with a hash once its input has ended.
SERVERS = """
import hashlib, pathlib, socket, threading

def echo(connection):
    while data := connection.recv(65536):
        connection.sendall(data)

def digest(connection):
    connection.sendall(hashlib.sha256(connection.makefile("rb").read()).digest())

def handle(connection, answer):
    with connection:
        answer(connection)

def serve(listener, answer):
    while True:
        threading.Thread(target=handle, args=(listener.accept()[0], answer)).start()

for address, family, answer in [
    (("127.0.0.1", 7001), socket.AF_INET, echo), (("::1", 7002), socket.AF_INET6, digest)
]:
    listener = socket.create_server(address, family=family, backlog=512)
    threading.Thread(target=serve, args=(listener, answer)).start()
(pathlib.Path.home() / "begun").touch()
"""


def errors_of(running):
    return os.pread(running.stderr.fileno(), 1 << 20, 0).decode()


def forward(reins, *remote_ports, command=()):
    """Returns the running command, and the local port for each remote one."""
    flags = [word for port in remote_ports for word in ("-L", f"0:{port}")]
    running = reins.start("ssh", "job", *flags, *command)

    def announced():
        assert running.process.poll() is None, errors_of(running)
        found = re.findall(r"http://localhost:(\d+) to port", errors_of(running))
        return len(found) == len(remote_ports) and list(map(int, found))

    return running, *wait_for(announced)


def connect(port, host="127.0.0.1"):
    return socket.create_connection((host, port), timeout=60)


def exchange(port, data):
    with connect(port) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def ping(connection):
    connection.sendall(b"ping")
    return connection.recv(4, socket.MSG_WAITALL) == b"ping"


def start_serving(reins):
    reins.files({"servers.py": SERVERS})
    wait = "until [ -e ~/go ]; do sleep 0.02; done"
    reins.model.script = [bash(f"python3 servers.py >/dev/null 2>&1 & {wait}"), "Done."]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    return job


@pytest.fixture
def serving_job(reins, transport):
    return start_serving(reins)


@pytest.mark.quick_server
def test_ports_of_a_running_job_are_forwarded_until_it_ends(reins, serving_job):
    running, echo, digest, unused = forward(reins, 7001, 7002, 7003)
    with connect(echo, "::1") as lasting:
        assert ping(lasting)
        bodies = [os.urandom(size * 40_000) for size in range(40)]
        with ThreadPoolExecutor(len(bodies)) as pool:
            answers = list(pool.map(lambda body: exchange(digest, body), bodies))
        assert answers == [hashlib.sha256(body).digest() for body in bodies]
        for _ in range(3):
            with connect(unused) as refused:
                assert refused.recv(1) == b""
        assert errors_of(running).count("nothing listens on port 7003 of the sandbox") == 1
        assert ping(lasting)
        reins.touch_in_box("go")
        serving_job.finish(0)
        assert lasting.recv(1) == b""
    assert "The job may have ended" in running.finish(1).err
    assert "terminal" in reins("audit").out


def test_a_stalled_connection_holds_back_only_its_own_sender(reins, serving_job):
    _, echo = forward(reins, 7001)
    chunk, sent = os.urandom(1 << 16), 0
    with connect(echo) as stalled, connect(echo) as other:
        stalled.settimeout(0.5)
        with suppress(TimeoutError):
            while sent < 500 << 20:
                sent += stalled.send(chunk[sent % len(chunk) :])
        assert sent < 100 << 20 and ping(other)
        stalled.settimeout(60)
        stalled.shutdown(socket.SHUT_WR)
        assert stalled.makefile("rb").read() == (chunk * (sent // len(chunk) + 1))[:sent]


@pytest.mark.usefixtures("remote_with_tls")
@pytest.mark.long
def test_large_transfers_pass_a_server_with_tls(reins):
    job = start_serving(reins)
    running, digest = forward(reins, 7002)
    body = os.urandom(20_000_000)
    assert exchange(digest, body) == hashlib.sha256(body).digest()
    assert reins("ssh", "job", "--", "cat", input=body).stdout == body
    reins.touch_in_box("go")
    job.finish(0)
    assert "The job may have ended" in running.finish(1).err


@pytest.mark.long
def test_connections_beyond_the_limit_wait_for_their_turn(reins, serving_job):
    _, echo = forward(reins, 7001)
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(echo)) for _ in range(600)]
        assert all(map(ping, connections[:256]))
        for connection in connections:
            assert ping(connection)
            connection.close()


@pytest.mark.usefixtures("transport")
def test_a_finished_job_serves_its_files_while_a_command_runs(reins):
    reins.run(bash("echo hello > index.html"))
    script = "python3 -u -m http.server 8000"
    running, port = forward(reins, 8000, command=["--", script])
    wait_for(lambda: b"Serving" in os.pread(running.stdout.fileno(), 100, 0))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert opener.open(f"http://localhost:{port}/").read() == b"hello\n"
    running.signal(signal.SIGINT).finish(130)
    wait_for(lambda: not reins.boxes())


def test_a_second_terminal_joins_the_process_that_forwards(reins):
    reins.files({"servers.py": SERVERS})
    reins.run("Done.")
    first, echo = forward(reins, 7001)
    assert reins("ssh", "job", "--", "echo 1 | tee a").out == "1\n"
    second = reins.start("ssh", "job", "--", "python3 servers.py")
    wait_for(lambda: reins.box_has("begun"))
    assert exchange(echo, b"hello") == b"hello"
    first.signal(signal.SIGINT).finish(130)
    assert "connection to the VM was closed" in second.finish(1).err
    assert reins.final_files()["a"] == b"1\n" and not reins.boxes()
    assert reins.query("SELECT * FROM mail") == []


@pytest.mark.long
def test_the_first_terminal_waits_for_one_that_has_joined_it(reins):
    reins.run("Done.")
    wait = "touch {}; until [ -e {} ]; do sleep 0.02; done; touch {}"
    first = reins.start("ssh", "job", "--", wait.format("~/begun", "~/joined", "a"))
    wait_for(lambda: reins.box_has("begun"))
    reins("ssh", "job", "--", wait.format("~/joined", "a", "b"))
    first.finish(0)
    assert set(reins.final_files()) == {"a", "b"}


@pytest.mark.long
def test_a_shell_comes_with_the_forward_when_asked_for(reins):
    reins.run("Done.")
    screen = Screen(reins, "ssh", "job", "-t", "-L", "0:localhost:7001")
    wait_for(screen.is_raw)
    screen.type("echo $((6*7))x; exit 3\n", "42x")
    screen.running.finish(3)


def test_a_port_that_the_network_allows_on_the_host_is_not_reached(reins):
    with socket.create_server(("127.0.0.1", 0)) as on_host:
        port = on_host.getsockname()[1]
        reins.config["vms"] = {"box": {"network": [f"127.0.0.1:{port}"]}}
        reins.run("Done.")
        running, local = forward(reins, port)
        with connect(local) as connection:
            assert connection.recv(1) == b""
        assert "nothing listens" in errors_of(running)
        on_host.setblocking(False)
        with pytest.raises(BlockingIOError):
            on_host.accept()
        running.signal(signal.SIGINT).finish(130)


def test_it_listens_only_on_loopback_and_explains_bad_ports(reins):
    reins.run("Done.")
    for spec in ["x", "0", "70000", "80:", ":80", "80:0", "+80", "80 ", "1:2:3:4"]:
        assert f'cannot be "{spec}"' in reins("ssh", "job", "-L", spec, code=2).err
    error = reins("ssh", "job", "-L", "8080:db.invalid:80", code=2).err
    assert "only the sandbox's own ports" in error
    for host, family in [("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)]:
        with socket.create_server((host, 0), family=family) as taken:
            port = taken.getsockname()[1]
            error = reins("ssh", "job", "-L", port, code=2).err
        assert f"the local port {port} is in use" in error and f"-L 0:{port}" in error
    running, port = forward(reins, 80)
    tables = Path("/proc/net/tcp").read_text() + Path("/proc/net/tcp6").read_text()
    addresses = re.findall(rf"(\w+):{port:04X} \w+:0000 0A", tables)
    assert addresses == ["0100007F", "00000000000000000000000001000000"]
    running.signal(signal.SIGINT).finish(130)
