"""A caller's MCP servers, and their tokens."""

import json
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import anthropic
import pytest

from tests.managed.client import TOOLSET, of_type, text_of
from tests.managed.flows.vaults import FIRST, SECOND, bearer, limited, mcp_agent, store
from tests.support.mcp_server import ANY, HttpServer
from tests.support.model import by_turn, call

ALLOWED = {"default_config": {"permission_policy": {"type": "always_allow"}}}
LOOK = call("mcp__docs__look", say="seen")


@pytest.fixture
def remote(reins, service):
    with closing(HttpServer()) as server:
        reins.config["vms"] = {"box": {"network": [server.host, service.host]}}
        yield server


def errors(events):
    return [event.error for event in of_type(events, "session.error")]


def results(events):
    return [text_of(event) for event in of_type(events, "agent.mcp_tool_result")]


def open_session(managed, url, credential=None, **settings):
    vaults = [credential.vault_id] if credential else []
    return managed.session(mcp_agent(managed, url, **ALLOWED), vault_ids=vaults, **settings)


def oauth(remote, service, method="none", **more):
    client = {"type": method} | ({} if method == "none" else {"client_secret": "s3cret & more"})
    refresh = {"client_id": "app", "refresh_token": "refresh-0", "scope": "a b"}
    refresh |= {"token_endpoint": service.url, "token_endpoint_auth": client}
    auth = {"type": "mcp_oauth", "mcp_server_url": remote.url, "access_token": FIRST}
    return {**auth, "refresh": refresh, **more}


def issue_tokens(remote, service):
    """Each refresh token works once, and only the newest access token is accepted."""

    def answer(seen):
        count = len(service.seen)
        if dict(parse_qsl(seen.body.decode()))["refresh_token"] != f"refresh-{count - 1}":
            return 400, json.dumps({"error": "invalid_grant", "you_sent": seen.body.decode()})
        remote.plan["token"] = f"access-{count}"
        tokens = {"access_token": f"access-{count}", "refresh_token": f"refresh-{count}"}
        return json.dumps({**tokens, "expires_in": 3600})

    remote.plan["token"], service.answer = "none yet", answer


def test_servers_and_toolsets_must_agree(managed, remote):
    server = {"type": "url", "name": "docs", "url": remote.url}
    toolset = {"type": "mcp_toolset", "mcp_server_name": "docs"}
    for servers, tools, reason in [
        ([server], [TOOLSET], "no mcp_toolset names it"),
        ([], [toolset], "not in mcp_servers"),
        ([server, server], [toolset], "two servers"),
        ([server], [toolset, toolset], "two toolsets"),
        ([{**server, "url": "file:///tmp"}], [toolset], "http or https"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=reason):
            managed.agent(mcp_servers=servers, tools=tools)
    with pytest.raises(anthropic.PermissionDeniedError, match="the host mcp.example.com:443"):
        mcp_agent(managed, "https://mcp.example.com")


def test_a_server_that_fails_is_reported_and_tried_again(managed, remote):
    def rotate(_):
        remote.plan["token"] = SECOND
        return LOOK

    def repair(_):
        auth = {"type": "static_bearer", "token": SECOND}
        credentials.update(made.id, vault_id=vault, auth=auth)
        return [LOOK, call("mcp__docs__do", status=503)]

    remote.plan.update(older=True, token=FIRST)
    managed.model.script = by_turn("No tools.", LOOK, rotate, repair, "Done.")
    credentials = managed.beta.vaults.credentials
    vault = managed.beta.vaults.create(display_name="Empty").id
    session = managed.session(mcp_agent(managed, remote.url, **ALLOWED), vault_ids=[vault])
    (error,) = errors(session.say())
    assert (error.type, error.mcp_server_name) == ("mcp_authentication_failed_error", "docs")
    made = store(managed, bearer(remote.url + "/"), vault)
    events = session.say()
    first, rejected, repaired, failed = results(events)
    assert first == repaired == "seen" and f"rejected {made.id}" in rejected
    assert "you sent Bearer " + "*" * len(SECOND) in failed
    kinds = [error.type for error in errors(events)]
    assert kinds == ["mcp_authentication_failed_error", "mcp_connection_failed_error"]


def test_odd_names_are_fitted_and_a_bad_tool_is_left_out(managed, remote):
    bad = {"name": "bad", "inputSchema": {"type": "string"}}
    remote.plan["tools"] = [{"name": "a.b" * 30, "inputSchema": ANY}, bad]

    def use_it(request):
        (name,) = [name for name in request.tools if "mcp__" in name]
        return call(name, say="seen")

    managed.model.script = by_turn(use_it, "Done.")
    events = managed.session(mcp_agent(managed, remote.url, "My docs!", **ALLOWED)).say()
    (use,) = of_type(events, "agent.mcp_tool_use")
    assert (use.mcp_server_name, use.name, results(events)) == ("My docs!", "a.b" * 30, ["seen"])
    assert '"bad" is left out' in errors(events)[0].message


def test_a_server_is_held_to_the_network_rules(managed, remote):
    managed.model.script = by_turn("Done.")
    with closing(HttpServer()) as inside:
        vm = managed.reins.config["vms"]["box"]
        vm["network"].append(f"inside.test:{inside.server_port}")
        vm["resolve"] = {"inside.test": "127.0.0.1"}
        url = f"http://inside.test:{inside.server_port}/mcp"
        (error,) = errors(open_session(managed, url).say())
        assert error.type == "mcp_connection_failed_error" and "private" in error.message
        (error,) = errors(open_session(managed, remote.url, environment=limited(managed)).say())
        assert "the environment does not allow" in error.message
        assert inside.seen == remote.seen == []
    environment = limited(managed, allow_mcp_servers=True)
    assert errors(open_session(managed, remote.url, environment=environment).say()) == []
    assert "tools/list" in remote.methods()


@pytest.mark.parametrize("method", ["none", "client_secret_basic", "client_secret_post"])
def test_a_rejected_token_is_refreshed(managed, remote, service, method):
    issue_tokens(remote, service)
    expire = lambda _: remote.plan.update(token="expired") or LOOK  # noqa: E731
    managed.model.script = by_turn(LOOK, expire, "Done.")
    events = open_session(managed, remote.url, store(managed, oauth(remote, service, method))).say()
    assert results(events) == ["seen", "seen"] and errors(events) == []
    sent = service.seen[1]
    form = {"grant_type": "refresh_token", "refresh_token": "refresh-1", "scope": "a b"}
    if method == "client_secret_basic":
        login = b64encode(b"app:s3cret%20%26%20more").decode()
        assert sent.headers["Authorization"] == f"Basic {login}"
    else:
        form |= {"client_id": "app"} | (
            {} if method == "none" else {"client_secret": "s3cret & more"}
        )
    assert dict(parse_qsl(sent.body.decode())) == form
    assert sent.headers["Content-Type"] == "application/x-www-form-urlencoded"


def test_sessions_share_one_refresh_before_the_token_expires(managed, remote, service):
    issue_tokens(remote, service)
    managed.model.script = by_turn(LOOK, "Done.")
    soon = datetime.now(UTC) + timedelta(seconds=25)
    credential = store(managed, oauth(remote, service, expires_at=soon))
    sessions = [open_session(managed, remote.url, credential) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda session: results(session.say()), sessions)) == [["seen"]] * 4
    assert len(service.seen) == 1
    assert {headers["Authorization"] for headers, _ in remote.seen} == {"Bearer access-1"}
    now = managed.beta.vaults.credentials.retrieve(credential.id, vault_id=credential.vault_id)
    assert now.auth.expires_at > soon + timedelta(minutes=50)


def test_validation(managed, remote, service):
    def validate(**changes):
        made = store(managed, {**oauth(remote, service), **changes})
        return managed.beta.vaults.credentials.mcp_oauth_validate(made.id, vault_id=made.vault_id)

    report = validate()
    assert (report.status, report.mcp_probe, report.refresh) == ("valid", None, None)
    assert remote.methods()[-2:] == ["tools/list", "DELETE"]
    issue_tokens(remote, service)
    report = validate()
    assert (report.status, report.refresh.status) == ("valid", "succeeded")
    report = validate()
    assert (report.status, report.refresh.status) == ("invalid", "failed")
    reply = report.mcp_probe.http_response
    assert (report.mcp_probe.method, reply.status_code) == ("initialize", 401)
    assert reply.body == "you sent Bearer " + "*" * len(FIRST)
    body = report.refresh.http_response.body
    assert "invalid_grant" in body and "refresh-0" not in body
    report = validate(refresh=None)
    assert (report.status, report.refresh.status) == ("invalid", "no_refresh_token")
    assert not report.has_refresh_token
    with closing(HttpServer()) as unlisted:
        report = validate(
            refresh={**oauth(remote, service)["refresh"], "token_endpoint": unlisted.url}
        )
        assert (report.status, report.refresh.status) == ("unknown", "connect_error")
        with pytest.raises(anthropic.PermissionDeniedError, match=unlisted.host):
            validate(mcp_server_url=unlisted.url)
        assert unlisted.seen == []
    remote.plan.update(token=None, status=503)
    assert validate().status == "unknown"
