"""Users, groups, tokens, VMs and the audit, as an admin and as their owner manage them."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.harness import once, wait_for
from tests.support.model import bash
from tests.support.server import User
from tests.support.variants import long_only

DAY = 86400


@pytest.fixture
def via(reins, transport):
    """The flags that take a command through the server, if there is one. Ann is its admin."""
    if not transport:
        reins("user", "add", "ann", "--admin")
        return []
    reins("ls")
    return ["--server", transport.url]


def audit(reins, *flags):
    return [json.loads(line) for line in reins("audit", *flags, "--json").stdout.splitlines()]


def ids(person, query=""):
    return [token["id"] for token in person.get(f"/v1/tokens{query}")["tokens"]]


@pytest.mark.smoke
@pytest.mark.quick_server
def test_users_and_groups_are_managed_and_each_change_is_audited(reins, transport, via):
    def bob():
        listed = reins("user", "ls", "--json", *via).json["users"][1]
        return listed["groups"], listed["admin"], listed["disabled"]

    reins.config["agents"]["deploy"] = {"groups": ["ops"]}
    added = reins("user", "add", "bob", "--group", "dev", "--json", *via).json
    assert added["user"] == "bob" and added["token"].startswith("reins_")
    assert reins("group", "add", "qa", "ann", "bob", *via).out == "Members of qa: ann, bob\n"
    reins("group", "rm", "qa", "ann", *via)
    assert "no user" in reins("group", "add", "ops", "bob", "typo", *via, code=2).err
    groups = reins("group", "ls", "--json", *via).json["groups"]
    assert [(group["name"], group["members"], group["agents"]) for group in groups] == [
        ("dev", ["bob"], []),
        ("ops", [], ["deploy"]),
        ("qa", ["bob"], []),
    ]
    reins("user", "disable", "bob", *via)
    assert bob() == (["dev", "qa"], False, True)
    assert "disabled" in reins("user", "ls", *via).out
    reins("user", "enable", "bob", *via)
    assert reins("user", "set", "bob", "--admin", "--json", *via).json["changed"] == "groups"
    assert bob() == ([], True, False)
    assert "bob:1" in reins("user", "rm", "bob", *via).out
    for wrong in ["user add ann", "user add a/b", "user rm a/b", "user rm bob", "group add me ann"]:
        reins(*wrong.split(), *via, code=2)
    changes = audit(reins, "--what", "user", "--text", '"bob"')
    assert {entry["who"] for entry in changes} == {"ann" if transport else None}
    assert [entry["what"] for entry in changes] == [
        f"user_{verb}" for verb in ["add", "set", "disable", "enable", "set", "remove"]
    ]
    assert changes[1]["data"]["groups"] == ["dev", "qa"]


def test_tokens_are_made_listed_and_revoked(reins, transport, via):
    reins("user", "add", "bob", *via)
    reins("user", "token", "bob", "--label", "the \u202elaptop", *via)
    made = reins("token", "add", "--user", "bob", "--label", "CI", "--days", 2, "--json").json
    listed = reins("token", "ls", "--user", "bob", "--json").json["tokens"]
    assert [token["label"] for token in listed] == ["", "the \u202elaptop", "CI"]
    assert listed[2]["expires"] == pytest.approx(listed[2]["created"] + 2 * DAY, abs=60)
    table = reins("token", "ls", "--all").out
    assert made["id"] in table and "never" in table and "\u202e" not in table
    assert made["token"] not in reins("token", "revoke", made["token"], code=2).err
    reins("token", "revoke", made["id"], "--user", "bob")
    reins("token", "revoke", made["id"], "--user", "bob", code=2)
    reins("token", "ls", "--user", "typo", code=2)
    for label in ["two\nlines", "x" * 101]:
        reins("token", "add", "--user", "bob", "--label", label, code=2)
    assert made["token"] not in reins("audit").out


@pytest.mark.long
def test_the_audit_is_filtered_and_verified(reins, transport, via):
    reins.run("Done.")
    everything = audit(reins)
    assert audit(reins, "--last", 2) == everything[-2:]
    assert audit(reins, "--who", "(operator)", "--what", "token") == [everything[1]]
    assert audit(reins, "job", "--what", "end") == everything[-1:]
    assert audit(reins, "--since", "1h", "--until", "2999-01-01 12:00") == everything
    assert audit(reins, "--what", "tok") == audit(reins, "--until", "1h") == []
    assert "no such entries" in reins("audit", "--since", "2999-01-01").out
    assert "7d" in reins("audit", "--since", "yesterday", code=2).err
    verdict = reins("audit", "verify", "--json").json
    assert verdict == {"entries": len(everything), "head": everything[-1]["hash"]}
    reins("audit", "verify", "--head", "", code=2)
    reins.query("UPDATE audit SET who = 'eve' WHERE n = 2")
    assert "entry 2 of the audit was changed" in reins("audit", "verify", code=1).err


@pytest.mark.long
def test_a_kept_vm_is_removed_but_not_a_jobs(reins, transport, via):
    reins.config["vms"] = {"kept": {"driver": "local", "keep": True}}
    refusals = []

    def try_to_remove(_):
        refusals.append(reins("vm", "rm", reins.vms()[0]["name"], *via, code=2).err)
        return "Done."

    reins.run(bash("true"), try_to_remove)
    assert "Cancel that job first" in refusals[0]
    (kept,) = wait_for(lambda: [vm for vm in reins.vms() if vm["job"] is None])
    assert kept["user"] == ("ann" if transport else None)
    reins("vm", "rm", kept["name"], *via)
    assert reins.vms() == [] and reins.boxes() == []
    assert audit(reins, "--what", "vm_remove")[0]["who"] == ("ann" if transport else None)


def test_reins_server_is_followed_from_a_machine_that_has_no_users(reins, server):
    admin, bob = server.user("admin", admin=True), server.user("bob")
    reins.env.update(REINS_SERVER=server.url, REINS_TOKEN=bob.token)
    reins("user", "add", "here")
    servers, reins.config = (reins.config, reins.env["REINS_STATE"]), {}
    reins.env["REINS_STATE"] = str(reins.folder / "laptop")
    assert "only an admin" in reins("user", "add", "refused", code=2).err
    reins.env["REINS_TOKEN"] = admin.token
    reins("user", "add", "there")
    assert not (reins.folder / "laptop").exists()
    reins.config, reins.env["REINS_STATE"] = servers
    added = audit(reins, "--what", "user_add", "--last", 2)
    assert [(e["who"], e["data"]["user"]) for e in added] == [(None, "here"), ("admin", "there")]


def test_a_token_makes_none_that_outlives_it(reins, server):
    bob = User(server, "bob", reins("user", "add", "bob", "--days", 10).out.strip())
    first = bob.get("/v1/tokens")
    ceiling = first["tokens"][0]["expires"]
    assert first["latest_expiry"] == ceiling and first["tokens"][0]["current"]
    assert "at most 9.99" in bob.post("/v1/tokens", {"days": 11}, 403)["error"]["message"]
    assert bob.post("/v1/tokens", {}, 201)["expires"] == ceiling
    short = bob.post("/v1/tokens", {"days": 1}, 201)
    child = User(server, "bob", short["token"])
    assert child.post("/v1/tokens", {}, 201)["expires"] == short["expires"]
    assert audit(reins, "--last", 1)[0]["data"]["made_with"] == short["id"]
    bob.post("/v1/tokens", {"days": 0}, 400)
    child.ask("DELETE", "/v1/tokens/current", status=200)
    child.get("/v1/me", 401)
    assert len(ids(bob)) == 3


def test_nobody_but_an_admin_reaches_anothers_tokens(server):
    ann, bob = server.user("ann"), server.user("bob")
    (anns,) = ids(ann)
    assert anns not in ids(bob)
    bob.get("/v1/tokens?all=true", 403)
    bob.ask("DELETE", f"/v1/tokens/{anns}", status=404)
    bob.ask("DELETE", "/v1/tokens/all", status=200)
    assert ids(ann) == [anns]


@pytest.mark.long
def test_a_users_tokens_are_capped_and_dead_ones_are_forgotten(reins, server):
    bob = server.user("bob")
    for _ in range(30):
        bob.post("/v1/tokens", {"days": 1e-12}, 201)
    made = [bob.post("/v1/tokens", {}, 201) for _ in range(99)]
    assert "100 tokens" in bob.post("/v1/tokens", {}, 429)["error"]["message"]
    assert len(ids(bob)) == 120
    bob.ask("DELETE", f"/v1/tokens/{made[0]['id']}", status=200)
    bob.post("/v1/tokens", {}, 201)
    reins("user", "token", "bob")


@pytest.mark.long
def test_the_last_use_is_stored_once_in_a_while(reins, server):
    def used():
        return reins("token", "ls", "--json").json["tokens"][0]["used"]

    bob = server.user("bob")
    assert used() is None
    bob.get("/v1/me")
    first = wait_for(used)
    bob.get("/v1/me")
    server.stop()
    assert used() == first
    reins.query("UPDATE tokens SET used = used - 301")
    server.start()
    bob.get("/v1/me")
    wait_for(lambda: used() > first)


def test_the_last_admin_stays(reins, server):
    ann, bob = server.user("ann", admin=True), server.user("bob", admin=True)
    ann.ask("PATCH", "/v1/users/bob", {"disabled": True}, 200)
    for method, body in [("PATCH", {"admin": False}), ("PATCH", {"disabled": True})]:
        assert b"last admin" in ann.ask(method, "/v1/users/ann", body, 409).body
    ann.ask("DELETE", "/v1/users/ann", status=409)
    assert ann.ask("PATCH", "/v1/users/ann", {"groups": ["dev"]}, 200).json["admin"]
    ann.ask("PATCH", "/v1/users/bob", {"disabled": False}, 200)
    columns = "name, issuer, subject, confirmed, due, suspended"
    reins.query(f"INSERT INTO identities ({columns}) VALUES ('bob', 'i', 's', 0, 1e12, 'gone')")
    ann.ask("DELETE", "/v1/users/ann", status=409)
    reins.query("DELETE FROM identities")

    def step_down(admin):
        return admin.ask("PATCH", f"/v1/users/{admin.name}", {"admin": False}).status

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(step_down, [ann, bob])) == [200, 409]
    for name in ["ann", "bob"]:
        reins("user", "rm", name)


@pytest.mark.parametrize(
    "route, body, loss, status",
    [
        ("POST /v1/tokens", b"{}", "user token bob --revoke all", 401),
        ("PATCH /v1/users/bob", b'{"admin": true}', "user set bob", 403),
    ],
)
def test_a_request_that_is_held_open_brings_nothing_back(reins, server, route, body, loss, status):
    bob, connection = server.user("bob", admin=True), server.connect()
    connection.putrequest(*route.split())
    connection.putheader("Authorization", f"Bearer {bob.token}")
    connection.putheader("Content-Length", len(body))
    connection.putheader("Expect", "100-continue")
    connection.endheaders()
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
    reins(*loss.split())
    connection.send(body)
    with connection.getresponse() as response:
        assert response.status == status
    connection.close()


@pytest.mark.parametrize("is_remote", [False, *long_only(True)])
def test_an_admin_finds_and_cancels_anybodys_running_job(reins, server, is_remote):
    admin, bob = server.user("admin", admin=True), server.user("bob")
    bob.run("Done.", id="over")
    gate = []
    reins.model.script = once(lambda: gate, "Done.")
    bob.submit()
    wait_for(lambda: len(reins.model.requests) == 2)
    if is_remote:
        reins.env.update(REINS_SERVER=server.url, REINS_TOKEN=admin.token)
    (job,) = reins("ls", "--status", "running", "--owner", "bob", "--json").json["jobs"]
    assert "no such jobs" in reins("ls", "--owner", "admin").out
    assert "queued" in reins("ls", "--status", "busy", code=2).err
    reins("cancel", job["key"])
    bob.wait(status="cancelled")
    gate.append(True)
    assert audit(reins, "--what", "cancel")[0]["who"] == ("admin" if is_remote else None)


def test_a_disabled_user_keeps_their_work_and_nothing_runs_for_them(reins, server):
    admin, bob = server.user("admin", admin=True), server.user("bob")
    gate = []
    bob.ask("PUT", "/v1/memories/file?path=/memories/me/a", b"kept", 200)
    reins.model.script = once(lambda: gate, "Done.")
    bob.submit()
    wait_for(lambda: reins.model.requests)
    admin.ask("PATCH", "/v1/users/bob", {"disabled": True}, 200)
    assert "disabled" in bob.get("/v1/me", 401)["error"]["message"]
    admin.wait(status="cancelled")
    gate.append(True)
    refused = admin.ask("POST", "/v1/jobs/job/messages", {"text": "More."})
    assert refused.status >= 400 and b"disabled" in refused.body
    admin.ask("PATCH", "/v1/users/bob", {"disabled": False}, 200)
    assert bob.ask("GET", "/v1/memories/file?path=/memories/me/a").body == b"kept"
    bob.post("/v1/jobs/job/messages", {"text": "More."})
    bob.wait()


def refusals(reins):
    return [entry["data"] for entry in audit(reins, "--what", "sign_in_refused")]


def test_each_refused_sign_in_is_audited_without_its_token(reins, server):
    names = ["expired", "revoked", "disabled", "removed"]
    people = [server.user(name) for name in names] + [User(server, token="a-password")]
    reins.query(f"UPDATE tokens SET expires = {time.time() - 1} WHERE name = 'expired'")
    reins("user", "token", "revoked", "--revoke", "all")
    reins("user", "disable", "disabled")
    reins("user", "rm", "removed")
    for person in people:
        person.ask("GET", "/v1/me", status=401, headers={"X-Forwarded-For": person.token})
    server.nobody.ask("GET", "/v1/me", status=401, headers={"X-Forwarded-For": "a, 192.0.2.7"})
    wait_for(lambda: len(refusals(reins)) == 6)
    assert [(r["reason"], r.get("user"), r.get("forwarded_for")) for r in refusals(reins)] == [
        ("expired_token", "expired", None),
        ("revoked_token", "revoked", None),
        ("disabled_user", "disabled", None),
        ("revoked_token", "removed:1", None),
        ("unknown_token", None, None),
        ("no_token", None, "192.0.2.7"),
    ]
    assert {(r["address"], r["count"]) for r in refusals(reins)} == {("127.0.0.1", 1)}
    written = reins("audit").out + server.written(server.running.stderr)
    assert not any(person.token in written for person in people)


@pytest.mark.long
def test_a_stranger_can_neither_fill_the_audit_nor_crowd_out_a_user(reins, server):
    bob = server.user("bob")
    reins("user", "disable", "bob")
    for n in range(250):
        origin = {"X-Forwarded-For": f"192.0.2.{n}"}
        User(server, token=f"guess{n}").ask("GET", "/v1/me", status=401, headers=origin)
    bob.get("/v1/me", 401)
    server.stop()
    audited = refusals(reins)
    assert [r["count"] for r in audited if r["reason"] == "various"] == [1, 9, 90, 130]
    assert len(audited) == 25 and sum(r["count"] for r in audited) == 251
    assert [r["user"] for r in audited if "user" in r] == ["bob"]
    reins("audit", "verify")
