"""The terminal route as a WebSocket, with the `websocket-client` library as the browser."""

import struct
import subprocess

import pytest
import websocket

from tests.support.harness import wait_for
from tests.support.model import write

DONE, DATA, TERMINAL = 13, 21, 25
WINDOW = 256 * 1024


def frame(kind, *fields):
    body = b"".join(
        struct.pack("<Q", field)
        if isinstance(field, int)
        else struct.pack("<Q", len(field)) + field
        for field in fields
    )
    return struct.pack("<4I", len(body), kind, 0, 0) + body


def connect(server, token, protocol="reins-terminal", path="/v1/jobs/job/terminal?owner=ann"):
    return websocket.create_connection(
        server.url.replace("http", "ws").rstrip("/") + path,
        subprotocols=[protocol, f"bearer.{token}"],
        http_no_proxy=["127.0.0.1"],
        sslopt={"ca_certs": server.settings.get("tls", {}).get("certificate")},
        timeout=60,
    )


def run(server, user, command):
    socket = connect(server, user.token)
    socket.send_binary(frame(TERMINAL, b"", 24, 80, command.encode()))
    return socket


def close_code(socket):
    while (message := socket.recv_data(control_frame=True))[0] != websocket.ABNF.OPCODE_CLOSE:
        pass
    return struct.unpack(">H", message[1][:2])[0]


@pytest.fixture
def ann(server):
    user = server.user("ann", "dev")
    user.run(write("a", "1\n"), share="dev")
    return user


def test_it_takes_the_rights_of_reins_ssh(server, ann):
    def status(*arguments, **more):
        with pytest.raises(websocket.WebSocketBadStatusException) as refusal:
            connect(server, *arguments, **more)
        return refusal.value.status_code

    assert status(server.user("bob", "dev").token) == 403
    assert status(server.user("eve").token) == 404
    assert status("reins_wrong") == 401
    assert status(ann.token, "other") == 400
    assert status(ann.token, path="/v1/me") == 401
    socket = run(server, ann, "echo up; cat")
    assert b"up" in socket.recv()
    server.reins("user", "token", "ann", "--revoke", "all")
    with pytest.raises((websocket.WebSocketConnectionClosedException, ConnectionError)):
        close_code(socket)
    assert ann.token not in server.written(server.running.stderr)


def test_output_waits_until_it_is_acknowledged(server, ann):
    socket = run(server, ann, "head -c 600000 /dev/zero | tr '\\0' '~'")
    received = b""
    while len(received) < WINDOW:
        received += socket.recv()
    socket.pong(b"")
    socket.ping(b"anything else?")
    assert socket.recv_data(control_frame=True) == (websocket.ABNF.OPCODE_PONG, b"anything else?")
    assert len(received) == WINDOW
    socket.send(str(WINDOW))
    while not received.endswith(frame(DONE, 0)):
        piece = socket.recv()
        received += piece
        socket.send(str(len(piece)))
    assert received.count(b"~") >= 600000 and close_code(socket) == 1000


@pytest.mark.long
def test_a_message_that_breaks_the_protocol_closes_only_that_terminal(server, ann):
    for send, code in [
        (lambda socket: socket.send("many"), 1008),
        (lambda socket: socket.send("999999"), 1008),
        (lambda socket: socket.send_binary(bytes(129 * 1024)), 1009),
    ]:
        socket = run(server, ann, "echo up; cat")
        assert b"up" in socket.recv()
        send(socket)
        assert close_code(socket) == code
    socket = run(server, ann, "head -n 1 > b")
    socket.send_binary(frame(DATA, b"typed\n"))
    assert close_code(socket) == 1000
    wait_for(lambda: ann.get("/v1/jobs/job")["changed"] == ["a", "b"])


@pytest.mark.long
def test_it_works_with_the_servers_own_tls(reins, server):
    certificate, key = reins.folder / "certificate", reins.folder / "key"
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], capture_output=True)
    server.settings["tls"] = {"certificate": str(certificate), "key": str(key)}
    ann = server.user("ann")
    ann.run("Done.")
    socket, received = run(server, ann, "head -c 30000 /dev/zero | tr '\\0' '~'"), b""
    while not received.endswith(frame(DONE, 0)):
        received += socket.recv()
    assert received.count(b"~") >= 30000 and close_code(socket) == 1000
