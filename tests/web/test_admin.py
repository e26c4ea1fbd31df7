"""The administration section, and the page of a person's own tokens."""

import pytest

from tests.support.harness import once, wait_for
from tests.support.model import bash
from tests.support.server import User

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def root(site):
    return site.user("root", admin=True)


@pytest.fixture
def admin(site, root, browser):
    browser.open(site.address + "#/admin")
    browser.sign_in(root.token)
    return browser


def click_in_row(page, row, label):
    find = """return [...arguments[0].querySelectorAll("button, summary, a")]
        .find((each) => each.textContent.includes(arguments[1]))"""
    page.js(find, page.find("tbody tr", row), label).click()


def new_token(page):
    return page.find(".secret input").get_attribute("value")


def test_a_person_makes_and_revokes_their_own_tokens(site, page):
    assert not page.all("nav a", "Admin")
    page.click("ann", "summary")
    page.click("Your tokens")
    page.find("tr", "this page")
    page.click("New token")
    page.type("[name=label]", MARKUP)
    page.type("[name=days]", "400\n")
    page.find("dialog .problem", "at most 89.99 more days")
    page.find("[name=days]").clear()
    page.click("Make the token")
    script = User(site, "ann", new_token(page))
    script.get("/v1/me")
    page.find("tr", MARKUP)
    click_in_row(page, MARKUP, "Revoke")
    page.click("Revoke it")
    page.gone("tr", MARKUP)
    script.get("/v1/me", 401)
    page.go("admin")
    page.find(".empty", "for admins")
    page.go("tokens")
    click_in_row(page, "this page", "Revoke")
    page.click("Revoke it")
    page.find(".sign-in .notice", "revoked")


@pytest.mark.long
def test_an_admin_manages_users_and_groups(site, admin):
    admin.click("Add a user")
    admin.type("[name=groups]", "dev\nops")
    admin.type("[name=name]", "cy\n")
    cy = User(site, "cy", new_token(admin))
    assert cy.get("/v1/me")["groups"] == ["dev", "ops"]
    click_in_row(admin, "bob", "More")
    admin.click("Disable")
    admin.click("Disable the user")
    admin.find("tr", "disabled")
    site.bob.get("/v1/me", 401)
    click_in_row(admin, "root", "Edit")
    admin.find("[name=admin]").click()
    admin.click("Save")
    admin.find("dialog .problem", "last admin")
    admin.click("Close")
    click_in_row(admin, "ann", "More")
    admin.click("Remove")
    admin.click("Remove the user")
    admin.find(".facts a", "ann:1")
    admin.type("[type=search]", "OPS")
    assert admin.texts("tbody b") == ["cy"]

    admin.click("Groups", "nav a")
    click_in_row(admin, "ops", "Edit")
    admin.find("[name=members]").clear()
    admin.type("[name=members]", "root")
    admin.click("Save")
    admin.find("td", "root")
    assert cy.get("/v1/me")["groups"] == ["dev"]
    admin.click("Tokens", "nav a")
    click_in_row(admin, "cy", "Revoke")
    admin.click("Revoke it")
    admin.gone("td a", "cy")
    cy.get("/v1/me", 401)


@pytest.mark.long
def test_an_admin_who_steps_down_loses_the_section(site, admin):
    site.reins("user", "set", "bob", "--admin")
    click_in_row(admin, "root", "Edit")
    admin.find("[name=admin]").click()
    admin.click("Save")
    admin.find(".empty", "for admins")
    assert not admin.all("nav a", "Admin")


@pytest.mark.long
def test_an_admin_cancels_a_job_and_destroys_its_kept_vm(site, root, admin):
    site.reins.config["vms"] = {"kept": {"driver": "local", "keep": True}}
    site.reload()
    gate = []
    site.script(bash("true"), once(lambda: gate, "Done."))
    site.ann.submit(task=MARKUP)
    wait_for(lambda: len(site.reins.model.requests) == 2)
    admin.go("admin/vms")
    admin.find("tr", "running")
    assert not admin.all("button", "Destroy")
    admin.click("Running")
    admin.find("tr", MARKUP)
    click_in_row(admin, MARKUP, "Cancel")
    admin.click("Cancel the job")
    site.ann.wait(status="cancelled")
    gate.append(True)
    admin.find(".empty", "No job is running")
    admin.click("VMs")
    admin.find("button", "Destroy")
    admin.click("Destroy")
    admin.click("Destroy the VM")
    admin.find(".empty", "no VMs")
    assert site.reins.boxes() == []


@pytest.mark.long
def test_the_audit_is_paged_filtered_and_verified(site, root, admin):
    for _ in range(55):
        made = root.post("/v1/tokens", {"user": "bob", "label": "w" * 100}, 201)
        root.ask("DELETE", f"/v1/tokens/{made['id']}?user=bob", status=200)
    site.run(bash("echo '" + MARKUP + "'"), "Done.")
    User(site, token="wrong").get("/v1/me", 401)
    admin.click("Audit", "nav a")
    admin.find("tr", "unknown_token")
    admin.find("tr", MARKUP)
    admin.click("Older")
    admin.find("tr", "user_add")
    admin.type("[name=what]", "sign_in\n")
    admin.until(lambda: admin.texts("tbody b") == ["sign_in_refused"])
    admin.go("admin/audit?to=2020-01-01")
    admin.find(".empty", "No entry")
    admin.click("Verify")
    admin.click("Check the chain")
    admin.find(".notice", root.get("/v1/audit/verify")["head"])
    site.reins.query("DELETE FROM audit WHERE n = 3")
    admin.click("Verify")
    admin.click("Check the chain")
    admin.find(".notice.warn", "Entry 3 of the audit was removed")

    root.post("/v1/tokens", {"label": "w" * 100}, 201)
    root.post("/v1/users", {"name": "w" * 64, "groups": ["g" * 64]}, 201)
    for width in [800, 360]:
        admin.resize(width, 740, mobile=True)
        for address in ["tokens", "admin/users", "admin/groups", "admin/tokens", "admin/audit"]:
            admin.go(address)
            admin.find("tbody tr")
            assert admin.js("return document.documentElement.scrollWidth") <= width, address


@pytest.mark.long
def test_a_person_revokes_all_their_tokens(site, page):
    site.ann.post("/v1/tokens", {}, 201)
    page.go("tokens")
    page.click("Revoke all")
    page.click("Revoke them")
    page.find(".sign-in .notice", "revoked")
    held = site.reins("token", "ls", "--json").json["tokens"]
    assert [token["user"] for token in held] == ["bob"]
