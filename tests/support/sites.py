"""Web servers on loopback for a VM to reach through the broker, with their own CA."""

import base64
import gzip
import json
import os
import ssl
import subprocess
from urllib.parse import parse_qs, urlsplit

from tests.support.handler import KeepAliveHandler, LoopbackServer

SECRET = "real-7c1e+5b0a/9d3f4e62"
NAMES = ["api.test", "other.test", "a.wild.test"]


def make_certificate(folder, name):
    """Creates a self-signed certificate. Returns the paths of the certificate and its key."""
    paths = folder / f"{name}.crt", folder / f"{name}.key"
    names = ",".join(f"DNS:{host}" for host in NAMES)
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
    command += ["-subj", f"/O={name}", "-addext", f"subjectAltName={names},IP:127.0.0.1"]
    subprocess.run(
        [*command, "-out", paths[0], "-keyout", paths[1]], check=True, capture_output=True
    )
    return paths


class Handler(KeepAliveHandler):
    def send(self, body=b"", code=200, headers=()):
        self.send_response(code)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def credential(self):
        kind, _, value = self.headers.get("Authorization", "").partition(" ")
        if kind == "Basic":
            return base64.b64decode(value).decode().partition(":")[2]
        return value or self.headers.get("X-Key", "")

    def serve(self):
        url, body = urlsplit(self.path), self.read_body()
        self.server.seen.append((self.command, self.path, self.credential(), self.client_address))
        self.query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if route := getattr(self, "route_" + url.path.split("/")[1], None):
            route(body)
        elif self.credential() != SECRET:
            self.send(b"who?\n", 401, [("WWW-Authenticate", 'Basic realm="site"')])
        elif url.path.startswith("/git/"):
            self.git(url, body)
        else:
            self.send(b"welcome\n")

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = do_TRACE = serve

    def route_open(self, body):
        self.send(body or b"public\n")

    def route_files(self, _):
        file = self.server.folder / urlsplit(self.path).path[1:]
        if file.is_file():
            self.send(file.read_bytes())
        else:
            self.send(code=404)

    def route_echo(self, _):
        said = self.headers["Authorization"]
        self.send(json.dumps(said).encode(), headers=[("X-Said", said)])

    def route_drip(self, _):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for byte in f"<{self.credential()}>":
            self.wfile.write(f"1\r\n{byte}\r\n".encode())
        self.wfile.write(b"0\r\n\r\n")

    def route_endless(self, _):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nuntil the end")
        self.close_connection = True

    def route_zipped(self, _):
        codings = [("Content-Encoding", "identity"), ("Content-Encoding", "gzip")]
        self.send(gzip.compress(self.credential().encode()), headers=codings)

    def route_redirect(self, _):
        self.send(code=302, headers=[("Location", self.query["to"])])

    def route_big(self, _):
        megabytes, block = int(self.query["mb"]), os.urandom(10**6)
        self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {megabytes}000000\r\n\r\n".encode())
        for _ in range(megabytes):
            self.wfile.write(block)

    def git(self, url, body):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "someone",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        said = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, content = said.stdout.partition(b"\r\n\r\n")
        self.send(content, headers=[line.split(": ", 1) for line in head.decode().splitlines()])


class Site(LoopbackServer):
    def __init__(self, folder, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.seen, self.port = folder, [], self.server_address[1]
        self.scheme = "https" if certificate else "http"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.start()

    def handle_error(self, *_):
        pass

    def url(self, path="/", name="api.test"):
        return f"{self.scheme}://{name}:{self.port}{path}"

    @property
    def credentials(self):
        return [credential for _, _, credential, _ in self.seen]


class Sites:
    """Configures a VM that may reach two sites by any name, and has $TOKEN for api.test."""

    def __init__(self, reins):
        self.folder = reins.folder / "sites"
        self.folder.mkdir()
        self.certificate = make_certificate(self.folder, "sites")
        self.secure, self.plain = Site(self.folder, self.certificate), Site(self.folder)
        ports = [self.secure.port, self.plain.port]
        self.secret = {"env": "REAL", "as": "TOKEN", "hosts": [f"api.test:{p}" for p in ports]}
        self.vm = {
            "network": [f"{host}:{port}" for host in [*NAMES, "127.0.0.1"] for port in ports],
            "resolve": dict.fromkeys([*NAMES, "wild.test", "unnamed.test"], "127.0.0.1"),
            "ca": str(self.certificate[0]),
            "secrets": ["api"],
        }
        reins.env["REAL"] = SECRET
        reins.config.update(secrets={"api": self.secret}, vms={"box": self.vm})

    def close(self):
        self.secure.close()
        self.plain.close()
