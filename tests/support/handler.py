"""What the tests' HTTP servers have in common."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class LoopbackServer(ThreadingHTTPServer):
    """Serves in a thread that sleeps until a client comes. `serve_forever` would poll."""

    request_queue_size = 256

    def start(self):
        self.is_closing = False
        self.accepting = threading.Thread(target=self.accept_all, daemon=True)
        self.accepting.start()

    def accept_all(self):
        while not self.is_closing:
            self.handle_request()

    def close(self):
        if not self.is_closing:
            self.is_closing = True
            self.socket.shutdown(socket.SHUT_RDWR)
            self.accepting.join()
            self.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body


class KeepAliveHandler(QuietHandler):
    """Keeps the connection alive, and tolerates a client that disconnects at any time."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except OSError:
            pass
