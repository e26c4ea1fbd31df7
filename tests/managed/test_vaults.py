"""Vaults, and the credentials that a sandbox uses through the broker."""

import json

import anthropic
import pytest

from tests.managed.client import of_type
from tests.managed.flows.basics import outputs
from tests.managed.flows.threads import by_first_word, coordinator, task
from tests.managed.flows.vaults import FIRST, SECOND, bearer, curl, limited, store, variable
from tests.support.model import bash, by_turn
from tests.support.service import Service
from tests.support.sites import SECRET

URL = "https://mcp.example.com/mcp"
OAUTH = {
    "type": "mcp_oauth",
    "mcp_server_url": URL,
    "access_token": FIRST,
    "expires_at": "2100-01-01T01:00:00+01:00",
    "refresh": {
        "client_id": "app",
        "refresh_token": SECOND,
        "token_endpoint": "https://example.com/token",
        "token_endpoint_auth": {"type": "client_secret_post", "client_secret": "client-secret"},
        "scope": "read",
    },
}


def sealed(managed):
    """The ids of the objects that have a secret."""
    rows = managed.reins.query("SELECT id, data FROM objects")
    return {name for name, data in rows if "_sealed" in json.loads(data)}


def update(managed, credential, **auth):
    return managed.beta.vaults.credentials.update(
        credential.id, vault_id=credential.vault_id, auth={"type": credential.auth.type, **auth}
    )


def test_credentials_are_kept_and_never_read_back(managed):
    vaults, credentials = managed.beta.vaults, managed.beta.vaults.credentials
    vault = vaults.create(display_name="Ann", metadata={"user": "1"})
    assert vaults.update(vault.id, display_name="Ann B") == vaults.retrieve(vault.id)
    assert [(v.display_name, v.metadata) for v in vaults.list()] == [("Ann B", {"user": "1"})]
    kinds = [OAUTH, bearer(URL + "/other"), variable()]
    oauth, static, named = made = [store(managed, auth, vault.id) for auth in kinds]
    assert list(credentials.list(vault.id)) == made[::-1]
    assert credentials.retrieve(oauth.id, vault_id=vault.id) == oauth
    assert oauth.auth.expires_at.isoformat() == "2100-01-01T00:00:00+00:00"
    assert named.auth.injection_location.to_dict() == {"header": True, "body": True}
    client = {"type": "client_secret_basic", "client_secret": "another-secret"}
    changed = update(managed, oauth, refresh={"scope": "", "token_endpoint_auth": client}).auth
    assert changed.refresh.scope is None and changed.expires_at == oauth.auth.expires_at
    assert changed.refresh.token_endpoint_auth.type == "client_secret_post"
    changed = update(managed, named, injection_location={"body": False}).auth
    assert changed.injection_location.to_dict() == {"header": True, "body": False}
    listed = credentials.with_raw_response.list(vault.id).http_response.content
    files = [path.read_bytes() for path in managed.reins.state.rglob("*") if path.is_file()]
    for secret in [FIRST, SECOND, "client-secret", "another-secret"]:
        assert not any(secret.encode() in text for text in [listed, *files])
    assert b"sealed" not in listed and sealed(managed) == {oauth.id, static.id, named.id}

    assert credentials.archive(static.id, vault_id=vault.id).archived_at
    assert credentials.delete(named.id, vault_id=vault.id).vault_credential_id == named.id
    assert sealed(managed) == {oauth.id}
    again = store(managed, bearer(URL + "/other"), vault.id)
    assert vaults.archive(vault.id).archived_at and sealed(managed) == set()
    assert list(credentials.list(vault.id)) == []
    assert next(iter(credentials.list(vault.id, include_archived=True))).id == again.id
    for refused in (
        lambda: store(managed, variable(), vault.id),
        lambda: update(managed, again, token=SECOND),
        lambda: managed.session(vault_ids=[vault.id]),
    ):
        with pytest.raises(anthropic.BadRequestError, match="archived"):
            refused()
    last = store(managed, variable())
    assert vaults.delete(last.vault_id).vault_id == last.vault_id and sealed(managed) == set()


def test_bad_credentials_are_refused_by_name(managed):
    first = store(managed, bearer(URL))
    for auth, reason in [
        (variable("short"), "secret_value has fewer than 8"),
        (variable(FIRST + "\n"), "control character"),
        (variable("x" * 20000), "secret_value"),
        (variable(name="A=B"), "not a variable's name"),
        (variable(name="HTTPS_PROXY"), "needs HTTPS_PROXY itself"),
        (variable(hosts=["https://api.test"]), "is not a host"),
        (variable(hosts=["*"]), "is not a host"),
        (variable(injection_location={}), "nowhere"),
        (bearer("http://mcp.example.com"), "unencrypted"),
        (bearer("https://me:word@mcp.example.com"), "no user name"),
        ({**OAUTH, "expires_at": "2001-01-01T00:00:00Z"}, "in the future"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=reason) as refusal:
            store(managed, auth, first.vault_id)
        assert FIRST not in str(refusal.value)
    with pytest.raises(anthropic.ConflictError, match=first.id):
        store(managed, bearer("https://MCP.example.com:443/mcp/"), first.vault_id)
    for change, reason in [
        ({"mcp_server_url": URL}, "mcp_server_url"),
        ({"type": "mcp_oauth"}, "type"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=reason):
            update(managed, first, **change)
    for number in range(19):
        store(managed, variable(name=f"KEY_{number}"), first.vault_id)
    with pytest.raises(anthropic.APIStatusError, match="at most 20"):
        store(managed, variable(), first.vault_id)


def test_another_user_has_no_part_in_a_vault(managed, sites):
    bob, credential = managed.other(admin=True), store(managed, variable())
    vault, own = credential.vault_id, bob.beta.vaults.create(display_name="Bob")
    for attempt in (
        lambda: bob.beta.vaults.archive(vault),
        lambda: bob.beta.vaults.delete(vault),
        lambda: bob.beta.vaults.credentials.list(vault),
        lambda: bob.beta.vaults.credentials.retrieve(credential.id, vault_id=own.id),
        lambda: bob.beta.vaults.credentials.mcp_oauth_validate(credential.id, vault_id=vault),
        lambda: store(bob, variable(name="OTHER"), vault),
        lambda: update(bob, credential, secret_value=SECOND),
        lambda: bob.session(vault_ids=[vault]),
    ):
        with pytest.raises(anthropic.NotFoundError):
            attempt()
    # Bob's job runs while Ann's is open.
    sessions, seen = [managed.session(vault_ids=[vault]), bob.session()], []

    def finish(_):
        if not seen:
            seen.append(None)
            seen.extend(outputs(sessions[1].say()))
        return "Done."

    managed.model.script = by_turn(bash("echo first-$((9))b1d44c07e ${API_KEY:-unset}"), finish)
    assert outputs(sessions[0].say())[0].startswith("*" * len(FIRST) + " reins_placeholder_")
    assert seen[1] == f"{FIRST} unset"
    kept = store(bob, variable(), own.id)
    managed.reins("user", "rm", "ann")
    managed.sessions.pop().close()
    assert sealed(managed) == {kept.id}


def test_changes_reach_a_running_session(managed, sites):
    request = bash(curl(sites.plain.url("/open")))

    def after(change):
        return lambda _: change() and request

    managed.model.script = by_turn(
        request,
        after(lambda: update(managed, credential, secret_value=SECOND)),
        after(lambda: update(managed, credential, networking=elsewhere)),
        after(lambda: managed.beta.vaults.archive(credential.vault_id)),
        "Done.",
    )
    elsewhere = variable(hosts=["other.test"])["networking"]
    credential = store(managed, variable())
    _, _, restricted, withdrawn = outputs(managed.session(vault_ids=[credential.vault_id]).say())
    assert sites.plain.credentials == [FIRST, SECOND]
    assert "has restricted it" in restricted and "$API_KEY: its owner has withdrawn it" in withdrawn


def test_a_variable_goes_only_where_it_is_meant_to(managed, sites):
    service = Service(sites.certificate)
    sites.vm["network"] += [f"api.test:{service.server_port}", service.host]
    url = f"https://api.test:{service.server_port}"
    send = 'curl -s -H "X-Key: $BOTH $HEADER $BODY" '
    managed.model.script = by_turn(
        bash(send + f'-d "$BOTH $HEADER $BODY" {url}'),
        bash(f"echo -n $BOTH | {send} -T - {url}"),
        bash(f"(echo $BOTH; head -c 2000000 /dev/zero) | {send} -T - {url}"),
        bash(curl(sites.secure.url("/drip"), "BOTH")),
        bash(curl(sites.secure.url("/open", "other.test"), "BOTH")),
        bash(curl(sites.secure.url("/open", "other.test"), "ANYWHERE")),
        bash(curl(sites.secure.url(), "TOKEN")),
        "Done.",
    )
    vault = store(managed, variable("both-value", "BOTH")).vault_id
    for auth in (
        variable("header-value", "HEADER", injection_location={"header": True}),
        variable("body-value", "BODY", injection_location={"body": True}),
        variable("anywhere-value", "ANYWHERE", hosts=()),
        variable("not-the-operators", "TOKEN"),
    ):
        store(managed, auth, vault)
    later = store(managed, variable("later-vault", "BOTH")).vault_id
    results = outputs(managed.session(vault_ids=[vault, later]).say())
    service.close()
    whole, chunked, large = service.seen
    assert whole.headers["X-Key"].startswith("both-value header-value reins_placeholder_")
    assert whole.body.split()[::2] == [b"both-value", b"body-value"] and b"reins_" in whole.body
    assert chunked.body == b"both-value"
    assert large.body.startswith(b"reins_placeholder_") and large.body.count(0) == 2000000
    assert results[3] == "<**********>"
    assert sites.secure.credentials[1].startswith("reins_placeholder_")
    assert sites.secure.credentials[2:] == ["anywhere-value", SECRET]


def test_a_thread_has_the_sessions_vaults_and_environment(managed, sites):
    requests = [bash(curl(sites.secure.url("/echo", name))) for name in ("api.test", "other.test")]
    managed.model.script = by_first_word(Plan=[task("Fetch it."), "Done."], Fetch=requests)
    lead = managed.agent(multiagent=coordinator(managed.agent(name="Fetcher").id))
    environment = limited(managed, allowed_hosts=["api.test"])
    managed.session(lead, environment, vault_ids=[store(managed, variable()).vault_id]).say("Plan.")
    used, refused = managed.model.requests[-2].results
    assert "*" * len(FIRST) in used and "the environment does not allow other.test" in refused
    assert sites.secure.credentials == [FIRST]


def test_a_later_credential_and_its_unreachable_host(managed, sites):
    managed.model.script = by_turn(bash("true"), "Hello.", bash("echo $API_KEY"), "Done.")
    vault = managed.beta.vaults.create(display_name="Empty").id
    session = managed.session(environment=limited(managed), vault_ids=[vault])
    assert of_type(session.say(), "session.error") == []
    credential = store(managed, variable(), vault)
    events = session.say()
    (error,) = [event.error for event in of_type(events, "session.error")]
    assert error.type == "credential_host_unreachable_error" and "api.test" in error.message
    assert (error.credential_id, error.vault_id) == (credential.id, vault)
    assert outputs(events)[0].startswith("reins_placeholder_")
    assert "$API_KEY" in json.dumps(managed.model.requests[-1].body)


def test_a_server_with_another_key_says_so(managed, sites):
    reins = managed.reins
    managed.model.script = by_turn(bash(curl(sites.plain.url("/open"))), "Done.")
    credential = store(managed, variable())
    reins.env["OTHER_KEY"] = "5f0c" * 16
    reins.config["encryption_key"] = {"env": "OTHER_KEY"}
    managed.server.stop()
    managed.server.start()
    (output,) = outputs(managed.session(vault_ids=[credential.vault_id]).say())
    assert "and this server has the key" in output and sites.plain.seen == []
    with pytest.raises(anthropic.InternalServerError, match="encryption_key"):
        update(managed, credential, secret_value=SECOND)
    reins("store", "forget-key")
    update(managed, credential, secret_value=SECOND)
    managed.session(vault_ids=[credential.vault_id]).say()
    assert sites.plain.credentials == [SECOND]


@pytest.mark.parametrize("how", ["rotate", "archive", "delete", "archive_vault", "delete_vault"])
def test_a_purged_secret_leaves_the_files_of_the_store(managed, how):
    managed.reins.config.pop("store", None)  # PostgreSQL makes no such promise
    vaults = managed.beta.vaults
    made = store(managed, bearer(URL, "long" * 4000))
    ((data,),) = managed.reins.query(f"SELECT data FROM objects WHERE id = '{made.id}'")
    (text,) = json.loads(data)["_sealed"].values()
    pieces = [text[at : at + 40].encode() for at in range(100, len(text) - 40, 1000)]

    def is_stored():
        files = [file.read_bytes() for file in managed.reins.state.glob("store.db*")]
        return any(piece in file for piece in pieces for file in files)

    assert is_stored()
    if how == "rotate":
        update(managed, made, token=SECOND)
    elif how.endswith("vault"):
        getattr(vaults, how.removesuffix("_vault"))(made.vault_id)
    else:
        getattr(vaults.credentials, how)(made.id, vault_id=made.vault_id)
    assert not is_stored()
