"""A reverse proxy on loopback that shows the server under a path, and nothing outside it."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/tools/reins"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def forward(self):
        if not self.path.startswith(PREFIX + "/"):
            self.server.strays.append(self.path)
            self.send_error(404)
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        try:
            upstream.request(self.command, self.path[len(PREFIX) :], body or None, self.headers)
            self.relay(upstream.getresponse())
        except (OSError, http.client.HTTPException):
            pass  # One side has disconnected.
        finally:
            upstream.close()

    def relay(self, response):
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        while piece := response.read1(65536):
            self.wfile.write(piece)

    do_GET = do_POST = forward


class Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.strays = upstream, []
        self.url = f"http://127.0.0.1:{self.server_address[1]}{PREFIX}/"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
