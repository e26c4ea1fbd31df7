"""The panel of a call that waits for a person."""

import pytest

from tests.support.model import read, write


def park(site, browser, *steps, **rule):
    site.reins.agent["policy"] = [{"tool": "write", "then": "ask", **rule}]
    site.run(*steps, status="parked")
    browser.open(site.address)
    browser.sign_in(site.ann.token)
    browser.go("jobs/job")


def test_a_call_is_shown_exactly_and_each_answer_covers_one(site, browser):
    park(site, browser, write("a", "<b>1</b>\u202e\x1b"), write("b", "2"), reason="Careful.")
    browser.find(".approval", "Careful.")
    assert browser.texts(".approval pre") == ["a", "<b>1</b>\\u{202e}\\u{1b}"]
    browser.click("Approve", ".approval button")
    browser.until(lambda: browser.texts(".approval pre") == ["b", "2"], "the second call")
    browser.type(".approval [name=reason]", "One is enough.")
    browser.click("Deny", ".approval button")
    browser.until(lambda: site.ann.status("job") == "done", "the job's end")
    assert site.ann.wait()["changed"] == ["a"]
    assert "was not run: One is enough." in site.reins.model.requests[-1].results[1]
    browser.gone(".approval")


def test_an_owner_who_is_no_approver_gets_no_buttons(site, browser):
    park(site, browser, write("a", "1"), approvers="release")
    browser.find(".approval", "Only release may answer.")
    assert browser.all(".approval button") == []


def test_a_long_id_is_shown_with_all_its_digits(site, browser):
    park(site, browser, read("a", offset=912345678901234567), tool="read")
    browser.until(lambda: browser.texts(".approval pre") == ["a", "912345678901234567"], "the id")


def test_an_approver_finds_the_job_and_is_told_that_the_answer_counts(site, browser):
    release = site.user("rel", "release")
    site.reins.agent["policy"] = [{"tool": "write", "then": "ask", "approvers": "release"}]
    site.run(write("a", "1"), status="parked")
    browser.open(site.address)
    browser.sign_in(release.token)
    browser.find("nav .count", "1")
    browser.click("1 job needs you", "a")
    browser.gone(".notice")
    browser.click("needs you", ".job-row .badge")
    browser.click("Approve", ".approval button")
    browser.find(".empty", "Your answer is recorded")
    browser.gone("nav .count")


@pytest.mark.long
def test_a_member_steers_a_job_that_is_shared_for_it(site, browser):
    site.run("Done.")
    browser.open(site.address)
    browser.sign_in(site.ann.token)
    browser.go("jobs/job")
    browser.click("Share")
    browser.choose("group", "dev")
    browser.choose("right", "steer")
    browser.click("Save")
    browser.find(".job-head", "shared with dev for steering")
    browser.click("ann", "summary")
    browser.click("Sign out")
    browser.sign_in(site.bob.token)
    browser.type(".composer textarea", "One more thing.")
    browser.click("Send", ".composer button")
    browser.find(".message .label", "Message from bob")
    assert not {"Share", "Delete"} & set(browser.texts(".actions button"))
