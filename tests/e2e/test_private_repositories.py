"""Clones that need credentials."""

import base64
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.files import commit_all, files_of, git, put_files
from tests.support.model import bash, read

TOKEN = "token-93c1e07b"


class Guarded(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        given = base64.b64decode(self.headers.get("Authorization", " ").split(" ")[1])
        if given.endswith(f":{TOKEN}".encode()):
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.end_headers()


@pytest.fixture
def host(reins):
    reins.files({"a": "private\n"})
    commit_all(reins.project)
    git(reins.project, "update-server-info")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Guarded, directory=reins.project))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"127.0.0.1:{server.server_address[1]}"
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("source", ["config", "caller", "url"])
def test_credentials_are_used_and_kept_nowhere(reins, host, source):
    url = f"http://{host}/.git"
    reins.run(flags=["--repo", url], code=2, id="without")
    assert '"token"' in reins.done.err
    if source == "config":
        reins.config["git"] = {"127.0.0.1": {"token": {"env": "GIT_TOKEN"}}}
        reins.env["GIT_TOKEN"] = TOKEN
    elif source == "caller":
        stored = {
            ".gitconfig": "[credential]\nhelper = store",
            ".git-credentials": f"http://u:{TOKEN}@{host}\n",
        }
        put_files(reins.home, stored)
    else:
        url = f"http://u:{TOKEN}@{host}/.git"
    results = reins.run(bash("cat a .git/config; env"), flags=["--repo", url])
    assert results[0].startswith("private\n") and TOKEN not in results[0] + reins.done.err
    kept = [*files_of(reins.state).values(), *files_of(reins.out).values()]
    assert not any(TOKEN.encode() in content for content in kept if isinstance(content, bytes))


@pytest.mark.smoke
def test_an_ssh_key_from_the_config(reins, sshd):
    reins.files({"a": "private\n"})
    commit_all(reins.project)
    # ssh finds its known hosts by the account's home, whatever HOME says.
    wrapper = (
        f'#!/bin/sh\nexec /usr/bin/ssh -F none -o UserKnownHostsFile={sshd.known_hosts} "$@"\n'
    )
    put_files(reins.folder / "bin", {"ssh": wrapper})
    (reins.folder / "bin/ssh").chmod(0o755)
    reins.env["PATH"] = f"{reins.folder}/bin:{reins.env['PATH']}"
    reins.config["git"] = {"127.0.0.1": {"ssh_key": str(sshd.key)}}
    url = f"ssh://{sshd.address()}{reins.project}"
    assert reins.run(read("a"), flags=["--repo", url]) == ["     1\tprivate\n"]
