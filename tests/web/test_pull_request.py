"""The button and the link of a pull request."""

from tests.support.github import GitHub
from tests.support.model import write


def test_a_done_job_opens_a_pull_request_and_links_to_it(site, browser):
    github = GitHub(site.reins, {"a": "old\n"})
    try:
        site.run(write("a", "new\n"))
        browser.open(site.address)
        browser.sign_in(site.ann.token)
        browser.go("jobs/job")
        browser.click("Open a pull request")
        browser.click("Push and open it")
        link = browser.find("a", "View the pull request")
        assert link.get_attribute("href") == github.pulls[0]["html_url"]
    finally:
        github.close()


def test_a_failed_push_is_shown_until_it_succeeds(site, browser):
    github = GitHub(site.reins, {"a": "old\n"})
    github.before = lambda name: (403, {"message": "<b>No</b>"}) if name == "POST pulls" else None
    site.reins.agent["publish"] = {"append": True}
    try:
        site.run(write("a", "new\n"))
        browser.open(site.address)
        browser.sign_in(site.ann.token)
        browser.go("jobs/job")
        assert "<b>No</b>" in browser.find(".job-head .notice", "Not published to acme/app").text
        github.before = lambda name: None
        browser.click("Open a pull request")
        browser.click("Push and open it")
        browser.find("a", "View the pull request")
        assert browser.texts(".job-head .notice") == []
    finally:
        github.close()


def test_a_reviewer_sees_the_check_the_workflows_and_invisible_characters(site, browser):
    site.run(write(".github/workflows/x\u202e.yml", "a\u202eb\x1b\r\n"), "Done\u200b.")
    browser.open(site.address)
    browser.sign_in(site.ann.token)
    browser.go("jobs/job")
    browser.find(".job-head", "no check ran")
    browser.find("main", "Done\\u{200b}.")
    browser.click("Changes")
    browser.find(".line.add", "a\\u{202e}b\\u{1b}")
    browser.click("Open a pull request")
    browser.find("dialog", ".github/workflows/x\\u{202e}.yml")
    assert not any("\u202e" in text for text in browser.texts("body"))
