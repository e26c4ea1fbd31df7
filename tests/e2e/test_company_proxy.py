"""The broker uses the upstream proxy that reins's environment variables name."""

import base64
import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import pytest

from tests.support.model import bash, call, closed_port

PASSWORD = b"Proxy-Authorization: Basic " + base64.b64encode(b"ann:p@ss") + b"\r\n"


class Handler(BaseRequestHandler):
    """A proxy that resolves every name to loopback."""

    def handle(self):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := self.request.recv(1)):
            head += byte
        if not head:
            return
        method, target, _ = head.decode().split(" ", 2)
        if not target.startswith(self.server.model_url):
            self.server.asked.append(f"{method} {target}")
        if PASSWORD not in head:
            self.request.sendall(b"HTTP/1.1 407 Who?\r\nContent-Length: 0\r\n\r\n")
            return
        url = urlsplit("//" + target if method == "CONNECT" else target)
        with socket.create_connection(("127.0.0.1", url.port)) as server:
            if method == "CONNECT":
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                server.sendall(head.replace(PASSWORD, b""))
            self.relay({self.request: server, server: self.request})

    def relay(self, peers):
        while True:
            for source in select.select(peers, [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                peers[source].sendall(data)


@pytest.fixture
def proxy(reins):
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.daemon_threads, server.model_url = [], True, reins.model.url
        url = f"http://ann:p%40ss@127.0.0.1:{server.server_address[1]}"
        reins.env.update(http_proxy=url, HTTPS_PROXY=url, no_proxy="wild.test")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.smoke
@pytest.mark.parametrize("flags", ["", "--noproxy '*'"])
def test_requests_tunnels_and_secrets_go_through_it(reins, sites, proxy, flags):
    plain, secure = sites.plain, sites.secure
    results = reins.run(
        bash(f"curl -s {flags} {plain.url('/open')}"),
        bash(f"curl -s {flags} {secure.url('/open', 'other.test')}"),
        bash(f'curl -s {flags} -H "X-Key: $TOKEN" {secure.url()}'),
        bash("env | grep -c ann:"),
        "Done.",
    )
    assert results[:3] == ["public\n", "public\n", "welcome\n"] and results[3].startswith("0\n")
    assert proxy.asked == [
        f"GET {plain.url('/open')}",
        f"CONNECT other.test:{secure.port}",
        f"CONNECT api.test:{secure.port}",
    ]


def test_no_proxy_and_loopback_addresses_bypass_it(reins, sites, proxy):
    urls = [sites.secure.url("/open", name) for name in ("a.wild.test", "127.0.0.1")]
    assert reins.run(*[bash(f"curl -s {url}") for url in urls], "Done.") == ["public\n"] * 2
    assert proxy.asked == []


def test_a_name_that_only_the_proxy_can_look_up(reins, sites, proxy):
    """A label of this length is refused before any name server is asked."""
    name = "x" * 64 + ".test"
    sites.vm["network"] = [f"{name}:{sites.plain.port}"]
    assert reins.run(bash(f"curl -s {sites.plain.url('/open', name)}"), "Done.") == ["public\n"]


def test_the_rules_come_before_the_proxy(reins, sites, proxy):
    sites.vm["network"].remove(f"127.0.0.1:{sites.secure.port}")
    unlisted, private, in_the_clear = reins.run(
        bash(f"curl -s {sites.plain.url('/open', 'unnamed.test')}"),
        bash(f"curl -s {sites.secure.url('/open', 'other.test')}"),
        bash(f'curl -s -H "X-Key: $TOKEN" {sites.plain.url()}'),
        "Done.",
    )
    assert "no rule allows" in unlisted and "a private, loopback" in private
    assert "unencrypted" in in_the_clear and proxy.asked == []


@pytest.mark.parametrize(
    "value, words",
    [
        ("http://ann:wrong@127.0.0.1:{port}", "it answered 407"),
        ("ann:wrong@127.0.0.1:{closed}", "Connection refused"),
        ("socks5://ann:wrong@127.0.0.1:{port}", "names no plain HTTP proxy"),
    ],
)
def test_a_proxy_that_fails_is_named_without_its_password(reins, sites, proxy, value, words):
    with closed_port() as closed:
        ports = {"port": proxy.server_address[1], "closed": closed.getsockname()[1]}
        reins.env["HTTPS_PROXY"] = value.format(**ports)
        (result,) = reins.run(bash(f"curl -s {sites.secure.url('/open', 'other.test')}"), "Done.")
    assert words in result and "HTTPS_PROXY" in result and "wrong" not in result


def test_web_fetch_goes_through_it(reins, sites, proxy):
    reins.agent["tools"] = ["web_fetch"]
    urls = [sites.secure.url("/open"), sites.secure.url("/open", "a.wild.test")]
    assert reins.run(*[call("web_fetch", url=url) for url in urls]) == ["public\n"] * 2
    assert proxy.asked == [f"CONNECT api.test:{sites.secure.port}"]
