"""Sign-on against a provider that a test controls. tests/sign_on has real ones, in a browser."""

import hashlib
import hmac
import json
import re
import threading
import time
from urllib.parse import quote

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.cluster import Servers
from tests.support.harness import wait_for
from tests.support.model import bash
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, Provider, base64url, key
from tests.support.server import User

long = pytest.mark.long
NIGHT = {"cron": "0 0 1 1 *", "task": "t", "project": "app"}


@pytest.fixture
def provider(server):
    made = Provider()
    made.configure(server)
    yield made
    made.close()


@pytest.fixture
def often(provider):
    provider.settings["recheck_s"] = 0.1
    return provider


def audit(reins, what):
    entries = map(json.loads, reins("audit", "--json").out.splitlines())
    return [entry["data"] for entry in entries if entry["what"] == what]


def users(reins):
    return {user["name"]: user for user in reins("user", "ls", "--json").json["users"]}


def has_access(user):
    return user.ask("GET", "/v1/me").status == 200


def await_checks(provider, count=3):
    before = provider.paths.count("/token")
    wait_for(lambda: provider.paths.count("/token") >= before + count)


@pytest.mark.smoke
def test_a_person_signs_in_and_no_secret_is_kept(reins, server, provider):
    reins.env["REINS_LOG"] = "trace"
    answer = server.nobody.ask(
        "POST",
        "/v1/sign-on/finish",
        provider.authorize("17", preferred_username="ann", groups=["dev"]),
    )
    assert "Set-Cookie" not in answer.headers
    assert provider.asked["scope"] == "openid profile email"
    assert provider.asked["code_challenge_method"] == "S256"
    me = User(server, token=answer.json["token"]).get("/v1/me")
    assert (me["user"], me["groups"], me["admin"]) == ("ann", ["dev"], False)
    assert audit(reins, "sign_in") == [{"issuer": provider.url, "subject": "17"}]

    kept = server.written(server.running.stderr) + reins("audit", "--json").out
    kept += str([reins.query(f"SELECT * FROM {table}") for table in ("identities", "tokens")])
    secrets = [*provider.issued, answer.json["token"], CLIENT_SECRET]
    assert [secret for secret in secrets if secret in kept] == []


def unverified(header, claims, secret=None):
    text = ".".join(base64url(json.dumps(part).encode()) for part in (header, claims))
    signature = hmac.digest(secret, text.encode(), hashlib.sha256) if secret else b""
    return f"{text}.{base64url(signature)}"


def changed(**changes):
    return lambda claims: key("first").sign(claims | changes)


def with_public_key(claims):
    public = key("first").private.public_key()
    pem = public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    return unverified({"alg": "HS256", "kid": "first"}, claims, pem)


def with_other_claims(claims):
    header, _, signature = key("first").sign(claims).split(".")
    return f"{header}.{base64url(json.dumps(claims | {'sub': 'boss'}).encode())}.{signature}"


def with_other_key(claims):
    return key("first", "ES256").sign(claims)


BAD_TOKENS = {
    "expired": (changed(exp=1700000000), "expired_id_token"),
    "no expiry": (changed(exp=None), "expired_id_token"),
    "not valid yet": (changed(nbf=time.time() + 86400), "early_id_token"),
    "unsigned": (lambda claims: unverified({"alg": "none"}, claims), "unsigned_id_token"),
    "unsigned, as RS256": (lambda claims: unverified({"alg": "RS256"}, claims), "wrong_signature"),
    "HS256 with the public key": (with_public_key, "unsigned_id_token"),
    "changed claims": (with_other_claims, "wrong_signature"),
    "another key": (with_other_key, "wrong_signature"),
    "wrong audience": (changed(aud="other"), "wrong_audience"),
    "given to another client": (changed(aud=[CLIENT_ID, "other"], azp="other"), "wrong_audience"),
    "wrong issuer": (changed(iss="https://other.example"), "wrong_issuer"),
    "wrong nonce": (changed(nonce="other"), "wrong_nonce"),
    "no nonce": (changed(nonce=None), "wrong_nonce"),
    "no subject": (changed(sub=""), "no_subject"),
    "not a token": (lambda _: "a.b", "unsigned_id_token"),
    "absent": (lambda _: None, "unsigned_id_token"),
}


def refusals(reins, server):
    server.stop()  # which stores the last counts
    counts = {}
    for entry in audit(reins, "sign_in_refused"):
        counts[entry["reason"]] = counts.get(entry["reason"], 0) + entry["count"]
    return counts


def test_each_bad_id_token_is_refused_and_audited(reins, server, provider):
    expected = {}
    for name, (provider.sign, reason) in BAD_TOKENS.items():
        assert "the ID token" in provider.refusal("ann"), name
        expected[reason] = expected.get(reason, 0) + 1
    assert refusals(reins, server) == expected
    assert users(reins) == {}


def test_nothing_can_be_replayed_or_moved_to_another_browser(reins, server, provider):
    signed = []
    provider.sign = lambda claims: signed.append(key("first").sign(claims)) or signed[0]
    first = provider.authorize("ann")
    provider.finish(first)
    provider.finish(first, 403)
    assert "nonce" in provider.refusal("ann")  # the provider sends the first ID token again
    used_code = provider.finish(provider.authorize("ann") | {"code": first["code"]}, 403)
    assert "invalid_grant" in str(used_code) and first["code"] not in str(used_code)

    provider.sign = key("first").sign
    mine, theirs = provider.authorize("ann"), provider.authorize("bob")
    provider.finish(mine | {"state": "0" * 32}, 403)
    provider.finish(theirs | {"secret": mine["secret"]}, 403)
    provider.finish(mine | {"code": theirs["code"]}, 403)  # PKCE

    late = provider.authorize("ann")
    reins.query("UPDATE browser_flows SET expires = expires - 601")
    provider.finish(late, 403)
    expected = {"wrong_state": 4, "wrong_nonce": 1, "refused_by_provider": 2}
    assert refusals(reins, server) == expected


def test_a_foreign_redirect_is_refused(reins, server, provider):
    def start(page, status, **headers):
        return server.nobody.ask("POST", "/v1/sign-on/start", {"page": page}, status, headers).json

    own = server.url
    foreign = ["https://other.example/", f"{own}@other.example/", f"{own}.other.example/"]
    foreign += [f"{own}/?next=//other.example", "//other.example", "javascript:alert(1)", ""]
    for page in foreign:
        start(page, 403)

    server.settings["url"] = "https://Reins.example:443/reins"
    server.reload()
    for page in [f"{own}/", "https://reins.example/", "http://reins.example/reins/"]:
        assert server.settings["url"] in start(page, 403)["error"]["message"]
    start("https://other.example/reins/", 403, Host="other.example")
    url = start("https://reins.example/reins/", 200)["url"]
    assert f"redirect_uri={quote(server.settings['url'] + '/', safe='')}&" in url
    assert refusals(reins, server) == {"foreign_redirect": len(foreign) + 4}


def test_keys_rotate(provider):
    provider.sign_in("ann")
    provider.sign_in("ann")
    assert provider.paths.count("/keys") == 1
    provider.keys = [key("second", "ES256")]
    provider.sign = provider.keys[0].sign
    provider.sign_in("ann")
    provider.sign = key("first").sign
    assert "provider's keys" in provider.refusal("ann")
    provider.keys = [key("weak", bits=1024)]
    provider.sign = provider.keys[0].sign
    assert "provider's keys" in provider.refusal("ann")


def test_a_name_never_gives_an_account(reins, server, provider):
    reins.config["schedules"] = {"night": NIGHT | {"user": "bot"}}
    server.settings["users"] = {"boss": {"slots": 500}}
    server.user("ann", admin=True), server.user("gone")
    reins("user", "rm", "gone")
    wanted = ["ann", "ANN", "gone", "bot", "Zoë van Dijk", "../x", "李", "x" * 300, "x" * 300]
    wanted.append("boss")
    names = [
        provider.sign_in(f"s{number}", preferred_username=name, email="li@example.com").name
        for number, name in enumerate(wanted)
    ]
    assert names == [
        *["ann-2", "ANN-3", "gone-2", "bot-2", "Zo-van-Dijk", "x", "li@example.com"],
        *["x" * 56, "x" * 56 + "-2", "boss-2"],
    ]
    assert provider.sign_in("s0", preferred_username="renamed").name == "ann-2"
    assert [name for name, user in users(reins).items() if user["admin"]] == ["ann"]


@long
def test_a_tool_gets_only_a_name_that_the_provider_gives_exactly(reins, server, provider):
    def name(subject, **claims):
        return provider.sign_in(subject, **{"preferred_username": None} | claims).name

    tool = {"kind": "sql", "description": "d", "postgresql": "postgresql:///shop"}
    reins.config["tools"] = {"query": tool}
    assert "any role of tools.query" in reins("serve", "--listen", "127.0.0.1:0", code=2).err
    tool["role"] = "shop_{{$user}}"
    assert name("1", preferred_username="ann") == "ann"
    assert name("2", preferred_username="bob!") == "bob-2"
    assert name("3", name="cy") == "cy-2"
    assert name("4", email="di@example.com") == "di@example.com-2"
    assert name("5", email="ed@example.com", email_verified=True) == "ed@example.com"

    provider.settings["name_claim"] = "badge"
    del tool["role"]
    assert "reloaded" in server.reload()
    assert name("6", badge="e17", preferred_username="postgres") == "e17"
    assert name("7", email="fay@example.com", email_verified=True) == "fay@example.com-2"


GROUPS = {
    "acme:dev": "acme:dev",
    "acme-dev": "acme-dev",
    "/eng/web": "%2Feng%2Fweb",
    "%2Feng%2Fweb": "%252Feng%252Fweb",
    "Domain Users": "Domain Users",
    "cn=dev,dc=acme": "cn=dev,dc=acme",
    "dev@example.com": "dev@example.com",
    "研发": "研发",
    "all": "%all",
    "me": "%me",
    "..": "%..",
}


@long
def test_groups_keep_their_names_and_stay_apart(reins, server, provider):
    reins.config["projects"]["app"]["groups"] = ["/eng/web"]
    reins.config["memory"] = {"/eng/web": "review"}
    ann = provider.sign_in("ann", groups=[*GROUPS])
    bob = provider.sign_in("bob", groups=["%2Feng%2Fweb"])
    assert sorted(ann.get("/v1/me")["groups"]) == sorted(GROUPS)
    for group, folder in GROUPS.items():
        path = quote(f"/memories/{folder}/note")
        ann.ask("PUT", f"/v1/memories/file?path={path}", f"<{group}>".encode(), 200)
    spaces = ann.get("/v1/memories")["spaces"]
    assert [space["path"] for space in spaces if space["review"]] == [
        *["/memories/%2Feng%2Fweb", "/memories/all"]
    ]

    results = ann.run(bash("cat /memories/*/note"), share="/eng/web")
    assert sorted(re.findall("<(.*?)>", results[0])) == sorted(GROUPS)
    assert {row["key"] for row in ann.get("/v1/usage?by=group")["rows"]} == {*GROUPS}
    bob.submit(status=403)
    bob.get("/v1/jobs/job?owner=ann", 404)
    admin = server.user("admin", admin=True)
    reins.env["REINS_TOKEN"] = admin.token
    reins("group", "add", "/eng/web", "bob", "--server", server.url)
    bob.get("/v1/jobs/job?owner=ann")
    assert "keep_groups" in provider.refusal("eve", groups=["two\nlines"])


@long
@pytest.mark.parametrize("is_forge", [True, False])
def test_a_forges_group_is_not_one_that_an_admin_made(reins, server, provider, is_forge):
    def groups(subject):
        user = provider.sign_in(subject, groups=["acme", "acme:dev", "dev", "new"])
        return user.get("/v1/me")["groups"]

    provider.description["claims_supported"] = ["groups_direct"] * is_forge
    provider.settings["allow_groups"] = ["acme"]
    server.user("script", "acme", "acme:dev", "dev")
    expected = ["acme", "acme:dev", *["dev"] * (not is_forge), "new"]
    assert groups("ann") == groups("ann") == expected
    reins("group", "add", "new", "script")
    assert groups("bob") == expected
    assert ("set server.oidc.keep_groups" in server.written(server.running.stderr)) == is_forge
    provider.settings["keep_groups"] = ["*"]
    server.reload()
    assert "dev" in groups("ann")


@long
def test_the_config_says_who_may_sign_in_and_who_is_an_admin(server, provider):
    provider.settings |= {
        "groups_claim": "realm.roles",
        "allow_groups": ["acme"],
        "admin_groups": ["ops"],
        "keep_groups": ["acme:*"],
        "allow_domains": ["example.com"],
        "scopes": ["roles"],
        "parameters": {"access_type": "offline"},
    }
    provider.description["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    mail = {"email": "a@Example.com", "email_verified": True}
    ann = provider.sign_in("ann", realm={"roles": ["acme", "acme:dev", "x"]}, **mail).get("/v1/me")
    assert (ann["groups"], ann["admin"]) == (["acme:dev"], False)
    assert (provider.asked["scope"], provider.asked["access_type"]) == ("openid roles", "offline")
    assert provider.sign_in("bob", realm={"roles": "ops"}, **mail).get("/v1/me")["admin"]
    assert "no group" in provider.refusal("eve", groups=["acme"], **mail)
    assert wait_for(lambda: audit(server.reins, "sign_in_refused"))[0]["id"] == "eve"
    for wrong in [{"email_verified": False}, {"email": "a@notexample.com"}]:
        assert "verified" in provider.refusal("eve", realm={"roles": ["acme"]}, **mail | wrong)


@long
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"issuer": "https://gitlab.com"}, "anybody can get an account at gitlab.com"),
        ({"issuer": "http://id.example"}, "unencrypted"),
        ({"issuer": "id.example"}, "not the URL"),
        ({"client_secret": "plain"}, "client_secret"),
        ({"parameters": {"redirect_uri": "x"}}, 'reins sets "redirect_uri"'),
        ({"grace_s": 10}, "grace_s"),
    ],
)
def test_a_bad_config_is_refused(reins, provider, change, words):
    provider.settings |= change
    assert words in reins("serve", "--listen", "127.0.0.1:0", code=2).err


@long
def test_changes_at_the_provider_arrive_and_keep_what_an_admin_gave(reins, often):
    often.settings["admin_groups"] = ["ops"]
    ann = often.sign_in("ann", groups=["dev", "ops"])
    assert ann.get("/v1/me")["admin"]
    reins("group", "add", "by-hand", "ann")
    often.people["ann"]["groups"] = ["sales"]
    wait_for(lambda: ann.get("/v1/me")["groups"] == ["by-hand", "sales"])
    assert not ann.get("/v1/me")["admin"]
    changes = len(audit(reins, "user_set"))
    await_checks(often)
    assert len(audit(reins, "user_set")) == changes


@long
@pytest.mark.parametrize("place", ["token", "userinfo"])
def test_groups_outlast_a_refresh_without_an_id_token(often, place):
    def sign(claims):
        """Only a sign-in's token has a nonce."""
        groups = {"groups": ["dev"]} if place == "token" else {"groups": None}
        return key("first").sign(claims | groups) if "nonce" in claims else None

    often.sign = sign
    ann = often.sign_in("ann", groups=["dev"] if place == "userinfo" else None)
    await_checks(often)
    assert ann.get("/v1/me")["groups"] == ["dev"]
    if place == "userinfo":
        del often.people["ann"]["groups"]
        wait_for(lambda: ann.get("/v1/me")["groups"] == [])


@long
def test_the_forms_that_providers_use_are_accepted(provider):
    issuer = provider.description["issuer"] = provider.url + "/"
    provider.keys = [key("no id", "ES256"), key("no id")]
    for each in provider.keys:
        each.public.pop("kid", None)
    more = {"iss": issuer, "aud": ["other", CLIENT_ID], "azp": CLIENT_ID}
    provider.sign = lambda claims: jwt.encode(claims | more, key("no id").private, "PS256")
    assert provider.sign_in("ann", groups="a, b").get("/v1/me")["groups"] == ["a, b"]


@long
def test_a_removed_person_loses_tokens_streams_and_schedules(reins, server, often):
    ann = often.sign_in("ann")
    own = User(server, "ann", ann.post("/v1/tokens", {}, 201)["token"])
    reins.config["schedules"] = {"night": NIGHT | {"user": "ann"}}
    assert "reloaded" in server.reload()
    released = threading.Event()
    reins.model.script = lambda _: released.wait(120) and "Done."
    ann.submit()
    with own.open("GET", "/v1/jobs/job/events") as stream:
        assert stream.status == 200
        del often.people["ann"]
        assert b"event: end" not in stream.read()
    released.set()
    assert "no longer confirms" in own.get("/v1/me", 401)["error"]["message"]
    assert not has_access(ann)
    assert "invalid_grant" in audit(reins, "user_suspend")[0]["reason"]
    assert "is suspended" in reins("user", "ls").out

    reins.query(f"UPDATE schedules SET due = {time.time()}")
    wait_for(lambda: re.search("night.*no longer confirms", server.written(server.running.stderr)))
    assert reins.query("SELECT count(*) FROM jobs") == [(1,)]
    kept = server.written(server.running.stderr) + reins("audit", "--json").out
    assert [secret for secret in often.issued if secret in kept] == []

    often.sign_in("ann")
    assert has_access(own)


@long
def test_a_suspended_persons_queue_waits_and_can_be_cancelled(reins, server, often):
    server.settings["slots"] = 1
    ann, admin = often.sign_in("ann"), server.user("admin", admin=True)
    released = threading.Event()
    reins.model.script = lambda _: released.wait(120) and "Done."
    for id in ("first", "second", "third"):
        ann.submit(id)
    ann.wait("first", "running")
    del often.people["ann"]
    wait_for(lambda: not has_access(ann))
    released.set()
    admin.wait("first")
    for id in ("later", "last"):  # these are behind hers in the queue
        admin.submit(id)
        admin.wait(id)
    assert (admin.status("second"), admin.status("third")) == ("queued", "queued")
    admin.ask("POST", "/v1/jobs/third/cancel")
    admin.wait("third", "cancelled")
    often.sign_in("ann").wait("second")


@long
def test_a_removed_persons_deployments_start_nothing(reins, server, often):
    ann = often.sign_in("ann")

    def create(kind, **fields):
        return ann.ask("POST", f"/anthropic/v1/{kind}", {"name": "n", **fields}, 200).json["id"]

    create(
        "deployments",
        agent=create("agents", model="main"),
        environment_id=create("environments"),
        initial_events=[{"type": "user.message", "content": [{"type": "text", "text": "Go."}]}],
        schedule={"type": "cron", "expression": "0 0 1 1 *", "timezone": "UTC"},
    )
    del often.people["ann"]
    wait_for(lambda: not has_access(ann))
    reins.query(f"UPDATE schedules SET due = {time.time()}")
    wait_for(lambda: "no longer confirms its owner" in server.written(server.running.stderr))
    assert reins.query("SELECT count(*) FROM jobs") == [(0,)]


@long
@pytest.mark.parametrize(
    "answer",
    [
        (503, b"down"),
        (200, b"<html>"),
        (429, {"error": "slow"}),
        (401, {"error": "invalid_client"}),
    ],
)
def test_an_outage_is_no_removal_until_the_grace_has_passed(reins, often, answer):
    ann = often.sign_in("ann", groups=["dev"])
    often.fault = lambda path: answer if path == "/token" else None
    await_checks(often)
    assert ann.get("/v1/me")["groups"] == ["dev"]
    reins.query("UPDATE identities SET confirmed = confirmed - 12 * 3600")
    wait_for(lambda: not has_access(ann))
    often.fault = None
    wait_for(lambda: has_access(ann))
    assert len(audit(reins, "user_resume")) == 1


@long
def test_without_refresh_tokens_access_lasts_for_the_grace(reins, server, often):
    often.gives_refresh_tokens = False
    ann, script = often.sign_in("ann"), server.user("script")
    wait_for(lambda: reins.query("SELECT version FROM identities")[0][0] > 2)
    assert has_access(ann)
    reins.query("UPDATE identities SET confirmed = confirmed - 12 * 3600")
    wait_for(lambda: not has_access(ann))
    assert has_access(script) and has_access(often.sign_in("ann"))


@long
def test_a_provider_that_hangs_delays_nothing_else(server, provider):
    released, statuses = threading.Event(), []
    provider.fault = lambda _: released.wait(120) and (503, b"")
    script = server.user("script")

    def start():
        body = {"page": f"{server.url}/"}
        statuses.append(server.nobody.ask("POST", "/v1/sign-on/start", body).status)

    assert has_access(script) and provider.paths == []
    waiting = [threading.Thread(target=start) for _ in range(8)]
    for thread in waiting:
        thread.start()
    wait_for(lambda: len(provider.paths) == 4)
    assert has_access(script)
    for path in ("/", "/healthz", "/v1/sign-on"):
        server.nobody.ask("GET", path, status=200)
    assert statuses == []
    released.set()
    for thread in waiting:
        thread.join()
    assert statuses == [503] * 8
    provider.fault = None
    provider.sign_in("ann")


@long
@pytest.mark.parametrize(
    ("member", "value"),
    [("issuer", "https://other.example"), ("token_endpoint", "file:///token"), ("jwks_uri", None)],
)
def test_a_bad_description_is_not_used(server, provider, member, value):
    provider.description[member] = value
    server.nobody.post("/v1/sign-on/start", {"page": f"{server.url}/"}, 503)
    assert member in server.written(server.running.stderr)


@long
def test_check_tries_the_provider(reins, provider):
    def first_finding(code):
        findings = reins("check", "--json", code=code).json["checks"]
        return next(each["detail"] for each in findings if each["what"] == "sign-on")

    reins.model.script = lambda _: "ok"
    assert "1 signing key" in first_finding(0)
    reins.env["OIDC_SECRET"] = "a-wrong-secret"
    assert "invalid_client" in first_finding(1)
    del reins.env["OIDC_SECRET"]
    assert "OIDC_SECRET" in first_finding(1)
    provider.keys = [key("weak", bits=1024)]
    assert "2,048" in first_finding(1)
    provider.close()
    assert "cannot reach" in first_finding(1)


@pytest.mark.long
def test_check_only_warns_of_a_group_that_may_come_from_the_provider(reins, provider):
    reins.agent["groups"] = ["dev"]
    assert "warn  group dev: " in reins("check").out


@long
def test_check_warns_of_a_tool_that_gets_a_chosen_name(reins, provider):
    tool = {"kind": "http", "description": "d", "url": provider.url + "/{{$user}}"}
    reins.config["tools"] = {"mine": tool}
    assert "warn  sign-on names: tools.mine" in reins("check").out


@long
def test_strangers_cannot_fill_the_store(reins, server, provider):
    provider.authorize("ann")
    numbers = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10500)"
    rows = f"{numbers} SELECT 'h' || i, {time.time() + 300} + i / 1000.0, 'c' || i, '', '' FROM n"
    reins.query(f"INSERT INTO browser_flows {rows}")
    reins.query(f"INSERT INTO logins (hash, expires, code, label, address) {rows}")
    body = provider.authorize("ann")
    server.nobody.post("/v1/logins", {})
    for table in ("browser_flows", "logins"):
        assert reins.query(f"SELECT count(*) FROM {table}") == [(10000,)]
    provider.finish(body)
    server.nobody.post("/v1/sign-on/finish", body | {"code": "x" * 70000}, 413)


@long
def test_a_browser_that_forgets_does_not_use_up_a_persons_tokens(provider):
    sessions = [provider.sign_in("ann") for _ in range(22)]
    assert [has_access(each) for each in sessions] == [False] * 2 + [True] * 20


@long
def test_an_admin_links_disables_and_unlinks(reins, server, provider):
    plain = server.user("ann", "by-hand")
    stray = provider.sign_in("17", preferred_username="ann", groups=["dev"])
    assert f"ann-2 is the subject 17 at {provider.url}" in reins("user", "ls").out
    assert "--move" in reins("user", "link", "ann", "17", code=2).err
    plain.ask("PUT", "/v1/users/ann/identity", {"subject": "17", "move": True}, 403)
    reins.env["REINS_TOKEN"] = server.user("admin", admin=True).token
    reins("user", "link", "ann", "17", "--move", "--server", server.url)
    assert not has_access(stray) and users(reins)["ann-2"]["groups"] == []
    assert provider.sign_in("17").name == "ann"
    assert plain.get("/v1/me")["groups"] == ["by-hand", "dev"]
    assert "unlink" in reins("user", "link", "ann", "18", code=2).err

    reins("user", "disable", "ann")
    assert "disabled" in provider.refusal("17")
    reins("user", "enable", "ann")
    reins("user", "unlink", "ann")
    assert not has_access(plain) and users(reins)["ann"]["groups"] == ["by-hand"]
    assert provider.sign_in("17").name == "ann-3"
    reins("user", "rm", "ann-3")
    assert provider.sign_in("17").name == "ann-4"


@long
def test_several_servers_share_a_sign_in_and_its_checks(reins, postgres):
    reins.env["STORE_KEY"] = "0123456789abcdef" * 4
    reins.config["encryption_key"] = {"env": "STORE_KEY"}
    servers, provider = Servers(reins, postgres, 2), Provider()
    try:
        for member in servers.members:
            provider.configure(member)
        provider.settings["recheck_s"] = 0.05
        servers.start()
        body = provider.authorize("ann")
        ann = User(servers[0], token=servers[0].nobody.post("/v1/sign-on/finish", body)["token"])
        await_checks(provider, 30)  # a refresh token that was used twice would be refused
        assert audit(reins, "user_suspend") == []
        del provider.people["ann"]
        wait_for(lambda: not has_access(ann))
    finally:
        servers.close()
        provider.close()


@long
def test_a_copied_store_keeps_links_and_refresh_tokens(reins, on_sqlite, server, often, postgres):
    ann = often.sign_in("ann")
    server.nobody.post("/v1/logins", {})
    server.stop()
    reins("store", "copy", postgres.url())
    reins.config["store"] = postgres.url()
    often.people["ann"]["groups"] = ["moved"]
    server.start()
    wait_for(lambda: ann.get("/v1/me")["groups"] == ["moved"])
    server.stop()
