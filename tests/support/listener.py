"""A small HTTP server on loopback, and git's own server behind it."""

import json
import subprocess
from urllib.parse import urlsplit

from tests.support.files import GIT_ENV
from tests.support.handler import LoopbackServer, QuietHandler


def run_http_backend(request, root, path):
    env = GIT_ENV | {
        "GIT_PROJECT_ROOT": str(root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "REMOTE_USER": "token",
        "REQUEST_METHOD": request.command,
        "PATH_INFO": path,
        "QUERY_STRING": request.address.query,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
    }
    done = subprocess.run(["git", "http-backend"], env=env, input=request.body, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return int(headers.pop("Status", "200")[:3]), body, headers


class Handler(QuietHandler):
    def serve(self):
        self.body, self.address = self.read_body(), urlsplit(self.path)
        status, body, *headers = self.server.answer(self)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        try:
            self.send_response(status)
            for name, value in {**dict(*headers), "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        except OSError:
            pass

    do_GET = do_POST = do_PATCH = do_PUT = serve


class Listener(LoopbackServer):
    """Passes each request to `answer`, which returns a status, a body and optionally headers."""

    def __init__(self, answer, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.answer, self.host = answer, f"127.0.0.1:{self.server_address[1]}"
        self.start()
