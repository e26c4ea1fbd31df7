"""What one user can learn about another, after a removal or from a shared job; and token expiry."""

import json
import time

import pytest

from tests.support.model import bash, call, read, write

NOTE = "/memories/me/walrus.md"
FILE = f"/v1/memories/file?path={NOTE}"


def test_a_new_user_inherits_nothing_with_the_name(reins, server):
    reins.agent["tools"] = ["read", "write", "recall", "bash"]
    reins.config["vms"] = {"box": {"driver": "local", "keep": True}}
    admin = server.user("root", admin=True)
    for number in [1, 2]:
        ann = server.user("ann")
        assert ann.get("/v1/jobs")["jobs"] == ann.get("/v1/memories")["files"] == []
        assert ann.get("/v1/search?q=tusks")["results"] == ann.get("/v1/usage")["days"] == []
        assert ann.get("/v1/audit")["entries"] == ann.get("/v1/skills")["skills"] == []
        ann.ask("PUT", "/v1/memories/file?path=/my-skills/s/SKILL.md", b"tusks", 200)
        look = [read(NOTE), call("recall", query="tusks"), bash("cat ~/a; echo tusks > ~/a")]
        assert "tusks" not in str(ann.run(*look, write(NOTE, f"tusks {number}"), task="tusks"))
        assert f"ann:{number}" in reins("user", "rm", "ann").out

    assert [u["name"] for u in reins("user", "ls", "--json").json["removed"]] == ["ann:1", "ann:2"]
    assert admin.get("/v1/jobs/job?owner=ann:1")["status"] == "done"
    assert admin.get("/v1/usage?all=true")["days"]
    assert admin.ask("GET", f"{FILE}&user=ann:1").body == b"tusks 1"
    assert reins("memory", "get", NOTE, "--user", "ann:2").out == "tusks 2"
    server.user("ann").get(f"{FILE}&user=ann:1", 403)
    admin.get(f"{FILE}&user=ann", 403)
    admin.post("/v1/memories/erase?user=ann:1", {"path": NOTE})
    admin.get(f"{FILE}&user=ann:1", 404)
    for vm in reins.vms():
        reins("vm", "rm", vm["name"])


@pytest.mark.smoke
def test_an_old_job_does_not_reach_the_new_users_memory(reins, server):
    server.user("ann").run("Done.")
    reins("user", "rm", "ann")
    ann = server.user("ann")
    ann.ask("PUT", FILE, b"tusks", 200)
    server.stop()
    reins.model.script = [read(NOTE), write("/memories/me/planted", "x")]
    reins("send", "@ann/job", "More.", "--out", reins.out)
    reins("resume", "@ann/job")
    shown, written = reins.model.requests[-1].results
    assert "tusks" not in shown and "there is no /memories/me" in written


def all_that_is_shown(user, id):
    routes = ["", "/events", "/trajectory.json"]
    return b"".join(user.ask("GET", f"/v1/jobs/{id}{r}", status=200).body for r in routes)


@pytest.mark.parametrize("is_shared_at_once", [False, True])
def test_sharing_a_job_shares_only_that_job(reins, server, is_shared_at_once):
    reins.agent["tools"] = ["read", "recall"]
    ann, bob = server.user("ann", "dev", "board"), server.user("bob", "dev")
    ann.ask("PUT", FILE, b"x", 200)
    ann.ask("PUT", "/v1/memories/file?path=/memories/board/walrus-merger.md", b"x", 200)
    ann.run("The seal has tusks.", id="private")
    sharing = {"share": "dev"} if is_shared_at_once else {}
    (found,) = ann.run(call("recall", query="seal"), **sharing)
    assert ("tusks" in found) != is_shared_at_once
    ann.post("/v1/jobs/job/share", {"group": "dev"})
    assert b"walrus" in all_that_is_shown(ann, "job")

    bob.post("/v1/jobs/job/fork", {"turn": 1, "text": "Go on.", "id": "fork"}, 201)
    bob.wait("fork")
    shown = all_that_is_shown(bob, "job") + all_that_is_shown(bob, "fork")
    shown += json.dumps(reins.model.requests[-1].body).encode()
    assert b"seal" in shown and b"walrus" not in shown and b"tusks" not in shown
    for word in ["walrus", "tusks"]:
        assert bob.get(f"/v1/search?q={word}")["results"] == []


def test_a_token_lasts_ninety_days_unless_told_otherwise(reins, server):
    ann = server.user("ann")
    reins("user", "token", "ann", "--days", "400")
    (listed,) = reins("user", "ls", "--json").json["users"]
    assert [round((t["expires"] - time.time()) / 86400) for t in listed["tokens"]] == [90, 400]
    reins("user", "token", "ann", "--days", "0", code=2)
    reins.query("UPDATE tokens SET expires = 1700000000")
    assert "(expired 2023-11" in reins("user", "ls").out
    reins.env["REINS_TOKEN"] = ann.token
    assert "expired on 2023-11-14" in reins("ls", "--server", server.url, code=2).err
