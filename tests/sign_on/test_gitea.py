import re
import uuid

import pytest

from tests.sign_on.steps import configure, finding, leave_for_provider, signed_in, status
from tests.support.gitea import PASSWORD, GiteaServer
from tests.support.harness import wait_for
from tests.support.server import User


@pytest.fixture(scope="module")
def gitea_server(chromium):
    """Depends on `chromium` so that it starts in the same network namespace."""
    running = GiteaServer()
    yield running
    running.close()


@pytest.fixture
def gitea(gitea_server, site):
    """The config has only the three keys that it needs."""
    fields = {"name": uuid.uuid4().hex, "confidential_client": True}
    app = gitea_server.call(
        "POST", "user/applications/oauth2", fields | {"redirect_uris": [site.address]}
    )
    configure(site, gitea_server.url, app["client_id"], app["client_secret"])
    site.stop()
    site.start()
    return gitea_server


def add_person(gitea, name):
    """Puts them in a new team. Returns the path of that membership, and the team as a group."""
    account = {"username": name, "password": PASSWORD, "email": f"{uuid.uuid4()}@example.com"}
    gitea.call("POST", "admin/users", account | {"must_change_password": False})
    gitea.ask("POST", "orgs", {"username": f"{name}-org"})
    team = {"name": f"dev-{uuid.uuid4().hex[:4]}", "permission": "read", "units": ["repo.code"]}
    id = gitea.call("POST", f"orgs/{name}-org/teams", team)["id"]
    gitea.call("PUT", f"teams/{id}/members/{name}")
    return f"teams/{id}/members/{name}", f"{name}-org:{team['name']}"


def sign_in(browser, site, name, url=None):
    leave_for_provider(browser, url or site.address)
    browser.type("[name=user_name]", name)
    browser.type("[name=password]", PASSWORD + "\n")
    browser.click("Authorize")
    return signed_in(browser, site)


def check_often(site):
    site.settings["oidc"]["recheck_s"] = 0.2
    site.reload()


def test_a_person_signs_in_gets_their_groups_and_runs_a_job(browser, site, gitea):
    _, team = add_person(gitea, "dana")
    site.reins.config["projects"]["app"]["groups"] = [team]
    site.reload()
    dana = sign_in(browser, site, "dana", site.address + "#/new")
    assert browser.driver.current_url == site.address + "#/new"
    me = dana.get("/v1/me")
    assert (me["user"], me["groups"], me["admin"]) == ("dana", ["dana-org", team], False)
    site.run("Done.", user=dana)

    browser.click("dana", "summary")
    browser.click("Sign out")
    browser.find("button", "Sign in with")
    assert status(dana) == 401


def test_a_persons_own_organisation_gives_no_group_that_an_admin_made(browser, site, gitea):
    add_person(gitea, "ivan")
    gitea.call("POST", "orgs", {"username": "dev"}, by="ivan")
    ivan = sign_in(browser, site, "ivan")
    assert "dev:owners" in ivan.get("/v1/me")["groups"]
    ivan.submit(status=403)


def test_a_renamed_person_keeps_their_account_and_their_name_gives_none(browser, site, gitea):
    add_person(gitea, "erin")
    sign_in(browser, site, "erin")
    gitea.call("POST", "admin/users/erin/rename", {"new_username": "erin-new"})
    browser.js("localStorage.clear()")
    leave_for_provider(browser, site.address)
    assert signed_in(browser, site).get("/v1/me")["user"] == "erin"

    browser.reset()
    browser.devtools("Network.clearBrowserCookies", {})
    add_person(gitea, "erin")
    assert sign_in(browser, site, "erin").get("/v1/me")["user"] == "erin-2"


def test_group_changes_disabling_and_removal_arrive(browser, site, gitea):
    check_often(site)
    membership, team = add_person(gitea, "finn")
    finn = sign_in(browser, site, "finn")
    own = User(site, token=finn.post("/v1/tokens", {}, 201)["token"])
    assert team in own.get("/v1/me")["groups"]
    gitea.call("DELETE", membership)
    wait_for(lambda: own.get("/v1/me")["groups"] == [])

    for is_disabled, expected in [(True, 401), (False, 200)]:
        change = {"login_name": "finn", "source_id": 0, "prohibit_login": is_disabled}
        gitea.call("PATCH", "admin/users/finn", change)
        wait_for(lambda expected=expected: status(own) == expected)

    gitea.call("DELETE", "admin/users/finn?purge=true")
    wait_for(lambda: status(own) == 401)
    browser.driver.refresh()
    browser.find("button", "Sign in with")
    assert status(site.ann) == 200
    assert finn.token not in browser.js("return JSON.stringify(localStorage)")


def test_an_outage_is_no_removal(browser, site, gitea):
    check_often(site)
    membership, _ = add_person(gitea, "gail")
    gail = sign_in(browser, site, "gail")
    gitea.stop()
    try:
        site.stop()
        site.start()
        wait_for(lambda: site.written(site.running.stderr).count("cannot ask the provider") > 2)
        assert (status(gail), status(site.ann)) == (200, 200)
    finally:
        gitea.start()
    gitea.call("DELETE", membership)
    wait_for(lambda: gail.get("/v1/me")["groups"] == [])


def test_a_terminal_signs_in_through_the_browser(browser, site, gitea):
    add_person(gitea, "hugo")
    running = site.reins.start("login", "--server", site.url)
    printed = re.compile(r"(http\S+).*code (\S+)\n", re.DOTALL)
    url, code = wait_for(lambda: printed.search(site.written(running.stderr))).groups()
    sign_in(browser, site, "hugo", url)
    browser.type("[name=code]", "WRNG-CODE\n")
    browser.find(".problem", "No terminal waits")
    browser.find("[name=code]").clear()
    browser.type("[name=code]", code + "\n")
    browser.find("h1", "act as hugo")
    assert running.process.poll() is None
    browser.click("Confirm")
    browser.find("h2", "The terminal is signed in")
    assert "as hugo" in running.finish(0).out
    assert "reins login on" in site.reins("token", "ls", "--server", site.url).out


def test_check_tries_the_clients_secret(site, gitea):
    site.script("ok")
    assert "1 signing key" in finding(site, None)[0]["detail"]
    site.reins.env["OIDC_SECRET"] = "a-wrong-secret"
    assert "invalid client secret" in finding(site, 1)[0]["detail"]
