"""Programs that ignore the proxy's variables reach the broker too, under the same rules."""

import socket
import threading

import pytest

from tests.support.model import bash
from tests.support.sites import SECRET

CURL = "curl -s --noproxy '*'"
FETCH = """node -e 'fetch(process.argv[1], {headers: {"X-Key": process.env.TOKEN}})
    .then(reply => reply.text()).then(text => process.stdout.write(text))'"""


@pytest.fixture(params=["caller", "ordinary user"])
def anyone(request, reins):
    if request.param == "ordinary user":
        reins.become_ordinary_user()
    return reins


def test_nodes_fetch_reaches_allowed_hosts_and_gets_secrets(anyone, sites):
    names = ["other.test", "127.0.0.1", "api.test"]
    urls = [site.url("/", name) for name in names for site in (sites.plain, sites.secure)]
    results = anyone.run(*[bash(f"{FETCH} {url}") for url in urls], "Done.")
    assert results == ["who?\n"] * 4 + ["welcome\n"] * 2
    assert sites.secure.credentials.count(SECRET) == sites.plain.credentials.count(SECRET) == 1


@pytest.mark.smoke
def test_the_rules_hold_and_a_refusal_is_named(anyone, sites):
    sites.vm["network"] = [f"other.test:{sites.plain.port}", "api.test"]
    urls = [sites.plain.url("/open", name) for name in ("unnamed.test", "other.test")]
    unlisted, private, port = anyone.run(
        *[bash(f"{CURL} {url}") for url in [*urls, sites.secure.url("/open")]], "Done."
    )
    assert "no rule allows unnamed.test" in unlisted and "a private, loopback" in private
    assert f"no rule allows api.test:{sites.secure.port}" in port
    assert not sites.plain.seen and not sites.secure.seen


def test_a_secret_goes_to_no_other_site_at_its_address(reins, sites):
    ask = f'{CURL} -H "X-Key: $TOKEN" -H "Host: other.test" {sites.plain.url()}'
    assert "names another server" in reins.run(bash(ask), "Done.")[0]
    assert not sites.plain.seen


def test_a_protocol_whose_server_speaks_first(anyone, sites):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]

        def greet():
            with server.accept()[0] as client:
                client.sendall(b"220 ready\n")

        threading.Thread(target=greet, daemon=True).start()
        sites.vm["network"] += [f"other.test:{port}", f"127.0.0.1:{port}"]
        assert anyone.run(bash(f"cat </dev/tcp/other.test/{port}"), "Done.") == ["220 ready\n"]


def test_the_boxs_own_servers_are_not_redirected(anyone, sites):
    anyone.files({"page": "mine\n"})
    port = sites.plain.port
    serve = f"python3 -u -m http.server {port} -b 127.0.0.1 &>/tmp/log & "
    serve += f"until grep -qs Serving /tmp/log; do sleep 0.02; done; {CURL} localhost:{port}/page"
    results = anyone.run(bash(serve), bash(f"{CURL} 127.0.0.1:1; echo $?"), "Done.")
    assert results == ["mine\n", "7\n"] and not sites.plain.seen


def test_many_connections_at_once_from_several_threads(reins, sites):
    script = f"""
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, build_opener
url = "{sites.plain.url("/open", "other.test")}"
get = lambda _: build_opener(ProxyHandler({{}})).open(url).read()
print(set(ThreadPoolExecutor(80).map(get, range(200))))"""
    assert reins.run(bash(f"python3 -c '{script}'"), "Done.") == ["{b'public\\n'}\n"]
    assert len(sites.plain.seen) == 200
