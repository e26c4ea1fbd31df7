"""Usage: PORT TURNS. A minimal client, which answers each reply with another request."""

import socket
import sys

CONVERSATION = b"x" * 20_000

with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    reply = b""
    for _ in range(int(sys.argv[2])):
        body = CONVERSATION + reply
        connection.sendall(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        reply = connection.recv(65536)
