"""oidc-provider-mock, which is built on Authlib. Its refresh gives no ID token."""

import json
import os
import socket
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from tests.sign_on.steps import configure, finding, leave_for_provider, signed_in, status
from tests.support.harness import ROOT, wait_for

PROGRAM = os.environ.get("REINS_OIDC_MOCK", ROOT / "build/oidc/bin/oidc-provider-mock")


class Mock:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        flags = ["--port", str(port), "--require-registration", "true", "--require-nonce", "true"]
        self.process = subprocess.Popen([PROGRAM, *flags], stderr=subprocess.DEVNULL)
        wait_for(lambda: self.process.poll() is not None or self.is_up(), 120, 0.05)

    def is_up(self):
        with suppress(OSError):
            return self.opener.open(f"{self.url}/jwks").read()

    def call(self, method, path, body):
        data, headers = json.dumps(body).encode(), {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        with self.opener.open(request) as response:
            return json.loads(response.read() or "null")


@pytest.fixture(scope="module")
def mock_server(chromium):
    """Depends on `chromium` so that it starts in the same network namespace."""
    running = Mock()
    yield running
    running.process.kill()
    running.process.wait()


@pytest.fixture
def mock(mock_server, site):
    client = mock_server.call("POST", "/oauth2/clients", {"redirect_uris": [site.address]})
    configure(site, mock_server.url, client["client_id"], client["client_secret"])
    site.settings["oidc"] |= {"groups_claim": "roles", "recheck_s": 0.2}
    site.stop()
    site.start()
    return mock_server


def test_a_person_signs_in_and_changes_arrive(browser, site, mock):
    claims = {"email": "ida@example.com", "roles": ["/eng/web", "Domain Users"]}
    mock.call("PUT", "/users/ida", claims)
    leave_for_provider(browser, site.address)
    browser.type("[name=sub]", "ida\n")
    ida = signed_in(browser, site)
    me = ida.get("/v1/me")
    assert (me["user"], {*me["groups"]}) == ("ida@example.com", {*claims["roles"]})

    mock.call("PUT", "/users/ida", claims | {"roles": ["sales"]})
    wait_for(lambda: ida.get("/v1/me")["groups"] == ["sales"])
    mock.call("POST", "/users/ida/revoke-tokens", {})
    wait_for(lambda: status(ida) == 401)


def test_a_refusal_is_shown_and_a_token_still_works(browser, site, mock):
    leave_for_provider(browser, site.address)
    browser.click("Deny")
    browser.find("[role=alert]", "access_denied")
    assert browser.driver.current_url == site.address
    browser.sign_in(site.ann.token)
    browser.click("ann", "summary")
    browser.click("Sign out")
    browser.find("button", "Sign in with")
    assert status(site.ann) == 200


def test_a_link_with_somebody_elses_code_signs_nobody_in(browser, site, mock):
    started = site.nobody.post("/v1/sign-on/start", {"page": site.address})
    browser.open(site.address)
    browser.driver.get(started["url"])
    browser.type("[name=sub]", "mallory\n")
    browser.find("[role=alert]", "was not started in this tab")
    assert browser.js("return localStorage.length") == 0


def test_check_tries_the_clients_secret(site, mock):
    site.script("ok")
    assert finding(site, None)[0]["ok"]
    site.reins.env["OIDC_SECRET"] = "a-wrong-secret"
    assert "invalid_client" in finding(site, 1)[0]["detail"]
