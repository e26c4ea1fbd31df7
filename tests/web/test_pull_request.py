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
