"""`reins login` and `reins logout`. The tests confirm through the API, as the web page does."""

import json
import re
import stat

import pytest

from tests.support.harness import wait_for
from tests.support.model import bash
from tests.support.server import Server, User

long = pytest.mark.long


def begin(reins, server, *flags):
    """Returns the running command and its code."""
    running = reins.start("login", "--server", server.url, *flags)
    return running, wait_for(lambda: re.search(r"code (\S+)\n", server.written(running.stderr)))[1]


def log_in(reins, server, user):
    running, code = begin(reins, server)
    user.post("/v1/logins/decide", {"code": code, "confirm": True})
    return running.finish(0)


def saved_file(reins):
    return reins.home / ".config/reins/credentials.json"


def saved(reins, server):
    return User(server, token=json.loads(saved_file(reins).read_text())[server.url]["token"])


def whose(reins, url):
    return {
        token["user"] for token in reins("token", "ls", "--server", url, "--json").json["tokens"]
    }


def test_a_terminal_gets_a_token_and_gives_it_back(reins, server):
    ann, bob = server.user("ann"), server.user("bob")
    assert "reins login" in reins("ls", "--server", server.url, code=2).err
    running, code = begin(reins, server)
    typed = {"code": code.lower().replace("-", " ")}
    assert ann.post("/v1/logins/find", typed)["address"] == "127.0.0.1"
    ann.post("/v1/logins/decide", typed | {"confirm": True})
    bob.post("/v1/logins/decide", typed | {"confirm": True}, 404)
    done = running.finish(0)
    assert f"{server.url}/#/login" in done.err and "as ann" in done.out
    terminal = saved(reins, server)
    assert terminal.token not in done.out + done.err + reins("audit", "--json").out
    assert stat.S_IMODE(saved_file(reins).stat().st_mode) == 0o600

    assert whose(reins, server.url + "/") == {"ann"}
    reins.env["REINS_TOKEN"] = bob.token
    assert whose(reins, server.url) == {"bob"}
    assert "revoked" in reins("logout", "--server", server.url).out
    terminal.get("/v1/me", 401), bob.get("/v1/me"), ann.get("/v1/me")
    assert terminal.token not in saved_file(reins).read_text()


@long
def test_a_denied_or_expired_code_gives_no_token(reins, server):
    ann = server.user("ann")
    running, code = begin(reins, server)
    ann.post("/v1/logins/decide", {"code": code, "confirm": False})
    assert "denied" in running.finish(2).err
    running, code = begin(reins, server)
    reins.query("UPDATE logins SET expires = expires - 601")
    ann.post("/v1/logins/decide", {"code": code, "confirm": True}, 404)
    assert "expired" in running.finish(2).err
    assert not saved_file(reins).exists()


@long
def test_a_token_is_collected_once_and_does_not_outlast_the_one_that_confirmed(reins, server):
    ann = User(server, "ann", reins("user", "add", "ann", "--days", "2").out.strip())

    def confirmed():
        started = server.nobody.post("/v1/logins", {"machine": "a\x1b[2J"})
        secret = {"secret": started["secret"]}
        assert server.nobody.post("/v1/logins/collect", secret) == {"waiting": True}
        ann.post("/v1/logins/decide", {"code": started["code"], "confirm": True})
        server.nobody.post("/v1/logins/collect", {"secret": started["code"]}, 404)
        return secret

    secret = confirmed()
    made = server.nobody.post("/v1/logins/collect", secret)
    assert made["label"] == "reins login on a??2J"
    assert made["expires"] == ann.get("/v1/tokens")["tokens"][0]["expires"]
    server.nobody.post("/v1/logins/collect", secret, 404)
    secret = confirmed()
    ann.ask("DELETE", "/v1/tokens/all", status=200)
    server.nobody.post("/v1/logins/collect", secret, 404)


@long
def test_a_token_goes_only_to_its_own_server(reins, server):
    log_in(reins, server, server.user("ann"))
    other = Server(reins)
    try:
        assert "no token is saved" in reins("ls", "--server", other.url, code=2).err
        bob = other.user("bob")
        reins("login", "--server", other.url, "--with-token", input=b"wrong\n", code=2)
        reins("login", "--server", other.url, "--with-token", input=f"{bob.token}\n".encode())
        assert (whose(reins, server.url), whose(reins, other.url)) == ({"ann"}, {"bob"})
    finally:
        other.stop()
    assert "still saved" in reins("logout", "--server", other.url, code=5).err
    reins("logout", "--server", other.url, "--keep-token")
    assert [*json.loads(saved_file(reins).read_text())] == [server.url]


@long
def test_a_second_login_revokes_the_first_and_survives_a_restart(reins, server):
    ann = server.user("ann")
    log_in(reins, server, ann)
    first = saved(reins, server)
    running, code = begin(reins, server)
    server.stop()
    server.start()
    ann.post("/v1/logins/decide", {"code": code, "confirm": True})
    running.finish(0)
    first.get("/v1/me", 401)
    saved(reins, server).ask("DELETE", "/v1/tokens/current", status=200)
    assert "reins login" in reins("ls", "--server", server.url, code=2).err
    reins("logout", "--server", server.url)


@long
def test_the_browser_is_opened_at_the_servers_public_address(reins, server):
    server.settings["url"] = "https://reins.example/team"
    opened, browser = reins.folder / "opened", reins.folder / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >{opened}\n')
    browser.chmod(0o755)
    reins.env["BROWSER"] = str(browser)
    log_in(reins, server, server.user("ann"))
    assert wait_for(lambda: opened.exists() and opened.read_text()) == (
        "https://reins.example/team/#/login\n"
    )


@long
def test_jobs_and_sessions_use_the_saved_token_and_never_see_it(reins, server):
    log_in(reins, server, server.user("ann"))
    token = saved(reins, server).token
    reins.files({"notes.txt": f"my token: {token}\n", "a.txt": "a\n"})
    reins.env["REINS_SERVER"] = server.url
    results = reins.run(bash(f"cat *.txt {saved_file(reins)}"), "Done.")
    assert "a\n" in results[0] and token not in results[0]

    call = {"name": "list_jobs", "arguments": {}}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test"}}
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
        for number, (method, params) in enumerate([("initialize", hello), ("tools/call", call)])
    ]
    running = reins.start("mcp", stdin=-1)
    running.process.stdin.write("".join(lines).encode())
    running.process.stdin.flush()
    wait_for(lambda: server.written(running.stdout).count("\n") == 2)
    running.process.stdin.close()
    assert "Do the task." in running.finish(0).out


@long
def test_an_editor_uses_the_saved_token(reins, server):
    def ask(method, **params):
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        running.process.stdin.write(f"{line}\n".encode())
        running.process.stdin.flush()
        answers = map(json.loads, running.process.stdout)
        return next(answer for answer in answers if "method" not in answer)["result"]

    ann = server.user("ann")
    log_in(reins, server, ann)
    reins.files({"a.txt": "a\n"})
    reins.model.script = lambda _: "Done."
    running = reins.start("acp", "--server", server.url, stdin=-1, stdout=-1)
    with running.process.stdin, running.process.stdout:
        ask("initialize", protocolVersion=1)
        session = ask("session/new", cwd=str(reins.project), mcpServers=[])["sessionId"]
        done = ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Go."}])
    running.finish(0)
    assert done["stopReason"] == "end_turn" and len(ann.get("/v1/jobs")["jobs"]) == 1
