"""Signing in, the theme, the keyboard, a phone, a proxy, and what the server sends."""

import re

from selenium.webdriver import Keys

from tests.support.harness import ROOT
from tests.support.model import bash, write
from tests.web.proxy import Proxy

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)


def test_every_file_is_served_from_the_binary_under_the_policy(site):
    for path in (ROOT / "web").rglob("*.*"):
        is_served = ROOT / "web/report" not in path.parents  # that goes into report.html
        if is_served and path.name not in ("types.js", "tsconfig.json", ".clang-format"):
            name = "" if path.name == "index.html" else f"assets/{path.relative_to(ROOT / 'web')}"
            answer = site.nobody.ask("GET", f"/{name}", status=200)
            assert answer.body == path.read_bytes()
            assert answer.headers["Content-Security-Policy"] == POLICY


def test_signing_in_and_out(site, browser):
    browser.open(site.address + "#/cost")
    browser.type("[name=token]", "wrong\n")
    browser.find(".problem", "not valid")
    browser.find("[name=token]").clear()
    browser.sign_in(site.ann.token)
    browser.find("h1", "Cost")
    browser.driver.refresh()
    browser.click("ann", "summary")
    browser.click("Sign out")
    browser.find("[name=token]")
    assert browser.js("return localStorage.length") == 0
    assert browser.driver.get_cookies() == []


def test_a_revoked_token_leads_back_to_signing_in(site, page):
    page.find(".empty", "No jobs yet")
    site.reins("user", "token", "ann", "--revoke", "all")
    page.go("cost")
    page.find(".sign-in .notice", "revoked")


def test_a_page_that_failed_can_be_tried_again(site, page):
    page.go("jobs/absent")
    page.find(".failure", "absent")
    page.go("nowhere")
    page.find(".empty", "no such page")
    site.kill()
    page.go("new")
    page.find(".failure", "cannot be reached")
    site.start()
    page.click("Try again")
    page.find("[name=task]")


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    def is_dark():
        colour = page.js("return getComputedStyle(document.documentElement).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    assert not is_dark()
    page.prefer("dark")
    assert is_dark()
    page.click("ann", "summary")
    page.choose("theme", "light")
    page.driver.refresh()
    page.find("header.top")
    assert not is_dark()


def test_a_job_from_start_to_fork_by_keyboard_alone(site, page):
    site.script(bash("echo $((6 * 7))"), "First answer.", "Second answer.")
    page.press("n")
    page.until(lambda: page.focused.get_attribute("name") == "task")
    page.focused.send_keys("Work it out.", Keys.CONTROL, Keys.ENTER)
    page.find(".ending", "done")
    page.press("j", Keys.ENTER)
    page.find(".output", "42")

    page.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    page.find("dialog", "Fork after turn 1")
    assert page.focused.get_attribute("name") == "text"
    page.press(Keys.ESCAPE)
    page.gone("dialog")
    assert page.focused.accessible_name == "Fork after turn 1"

    page.press("m")
    page.focused.send_keys("And now?", Keys.CONTROL, Keys.ENTER)
    page.find(".turn:not(.draft)", "Second answer.")
    page.press(Keys.TAB, "/")
    page.find(".job-row")
    page.press("j", Keys.ENTER)
    page.find("h1", "Work it out.")


def test_nothing_is_wider_than_a_phone(site, page):
    long = "w" * 200
    reply = f"{long}\n\n| a | b |\n|---|---|\n| {long} | {long} |\n\n```\n{long}\n```"
    site.run(write(f"{long}.txt", long), bash(f"echo {long}"), reply, task=long, id="x" * 60)
    site.put(f"/memories/me/{long[:90]}.md", long)
    page.resize(360, 740, mobile=True)
    for address, sign in [
        ("jobs", ".job-row"),
        ("new", "[name=task]"),
        ("jobs/" + "x" * 60, ".ending"),
        ("jobs/" + "x" * 60 + "?tab=changes", ".line"),
        ("memory", ".files a"),
        (f"memory?path=/memories/me/{long[:90]}.md&tab=history", ".line"),
        ("cost", ".bar"),
    ]:
        page.go(address)
        page.find(sign)
        for call in page.all(".call summary"):
            page.js("arguments[0].click()", call)
        page.gone(".call .inside:empty")
        assert page.js("return document.documentElement.scrollWidth") <= 360, address


def test_it_works_behind_a_proxy_under_a_path(site, browser):
    site.script(write("a.txt", "through\n"))
    with Proxy(site.start().port) as proxy:
        browser.open(proxy.url)
        browser.sign_in(site.ann.token)
        browser.click("New job")
        browser.type("[name=task]", "Go through.")
        browser.click("Start the job")
        browser.find(".ending", "done")
        browser.click("Changes")
        browser.find(".line.add", "through")
        assert proxy.strays == []
