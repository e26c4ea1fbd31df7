"""The diff of a job: its tree, colours and layouts, and comments on its lines."""

import pytest
from selenium.webdriver import Keys

from tests.support.model import bash, write

OLD = 'def greet(name):\n    """Says\n    hello."""\n    text = "hi"\n    return text + name\n'
NEW = OLD.replace('"hi"', '"hello"\n    text += " "')


def open_changes(site, page, *later):
    site.reins.files({"src/app/greet.py": OLD, "src/old.c": "int x;\n"})
    others = "rm src/old.c; mkdir -p a/b; seq 9 > a/b/n.txt"
    site.run(bash(f"printf %s '{NEW}' > src/app/greet.py; {others}"), "Done.", *later)
    page.go("jobs/job?tab=changes")
    page.find(".changes", "3 files changed")


def number(page, code):
    """The button over the number of the line that has this code."""
    line = page.find(".line", code)
    page.js("arguments[0].scrollIntoView({block: 'center'})", line)
    return line.find_element("css selector", ".pick")


def comment(page, code, text):
    number(page, code).click()
    page.focused.send_keys(text, Keys.CONTROL, Keys.ENTER)
    page.find(".comment .text", text)


def review_sent(site):
    texts = site.reins.model.requests[-1].texts
    return next((text for text in texts if "Review comments" in text), None)


def test_the_tree_the_colours_and_both_layouts(site, page):
    open_changes(site, page)
    assert page.texts(".tree .name") == ["a/b", "n.txt", "src", "app", "greet.py", "old.c"]
    page.find(".line.add .code-string", "ello")
    assert page.texts(".code-keyword") == ["def", "return"]
    # A string of several lines is coloured in each.
    assert page.find(".code-string", 'hello."""').text.strip() == 'hello."""'
    page.click("old.c", ".tree a")
    page.find(".line.del .code-keyword", "int")

    page.click("Split")
    page.driver.refresh()
    page.find(".line.del", "int x;")
    assert page.texts(".pair > *")[6:10] == [
        '    text = "hi"',
        '    text = "hello"',
        "",
        '    text += " "',
    ]
    left, right = page.all(".pair > *")[6:8]
    assert left.rect["y"] == right.rect["y"] and left.rect["x"] < right.rect["x"]
    page.resize(390, 800, mobile=True)
    page.gone(".pair")
    page.click("Files", ".tree-fold > summary")
    page.click("n.txt", ".tree a")
    page.gone(".tree a")
    number(page, '"hello"').click()
    page.find("[name=comment]")
    assert page.js("return document.documentElement.scrollWidth") <= 390


def test_comments_survive_a_reload_and_a_failed_send_and_go_as_one_message(site, page):
    open_changes(site, page, "Addressed.")
    page.drag(number(page, '"hi"'), number(page, "text +="))
    page.focused.send_keys("Use an f-string <b>here</b>.")
    page.click("Add comment")
    comment(page, "def greet", "Never mind.")
    page.click("Delete", ".comment button")
    page.click("old.c", ".tree a")
    number(page, "int x;").click()
    page.focused.send_keys("Keep this, still typ")
    page.driver.refresh()
    page.find(".review-bar", "2 unsent comments")
    page.find(".comment", "still typ").find_element("css selector", "button").click()
    page.focused.send_keys("ing.", Keys.ESCAPE)
    assert page.texts(".tree .count") == ["1", "1"]

    site.kill()
    page.click("Finish review")
    page.type("[name=summary]", "Nearly there.")
    page.click("Send to the agent")
    page.find("dialog .problem", "cannot be reached")
    site.start()
    page.driver.refresh()
    page.click("Finish review")
    page.click("Send to the agent")
    page.gone(".comment, .review-bar .notice")
    page.click("Transcript")
    page.find(".said", "Addressed.")
    assert review_sent(site) == (
        "Nearly there.\n\nReview comments on your changes:\n\n"
        'src/app/greet.py:4-5\n> -    text = "hi"\n> +    text = "hello"\n> +    text += " "\n'
        "Use an f-string <b>here</b>.\n\n"
        "src/old.c:1 (removed; numbered as in the old file)\n> -int x;\nKeep this, still typing."
    )
    assert page.js("return Object.keys(localStorage).filter((key) => /comment/.test(key))") == []


@pytest.mark.long
def test_comments_follow_their_lines_when_the_job_goes_on(site, page):
    more = bash("sed -i '1i import os' src/app/greet.py; seq 3 > a/b/n.txt")
    open_changes(site, page, more, "Changed.", "Addressed.")
    comment(page, "text +=", "This moves.")
    number(page, "8").send_keys(Keys.SHIFT, Keys.DOWN)
    page.press(Keys.ENTER)
    page.focused.send_keys("This goes.")
    page.find(".viewed input").click()
    page.find(".tree [aria-label=viewed]")
    page.gone(".comment", "This goes.")
    site.ann.post("/v1/jobs/job/messages", {"text": "More."})
    page.find(".changes .notice", "more changes")
    page.until(lambda: site.ann.status() == "done")
    page.click("Refresh")
    assert "outdated" in page.find(".comment", "a/b/n.txt:8-9").text
    assert "Line 6" in page.find(".diff .comment", "This moves.").text
    assert not page.all(".tree [aria-label=viewed]")
    page.click("Finish review")
    page.click("Send to the agent")
    message = page.until(lambda: review_sent(site))
    assert "n.txt:8-9 (this code has changed since)\n> +8\n> +9\n" in message
    assert "greet.py:6\n" in message


@pytest.mark.long
def test_a_comment_deep_in_a_large_diff(site, page):
    site.run(bash("mkdir d; for n in $(seq 1000 3000); do echo x > d/$n; done; seq 9000 > z.py"))
    page.go("jobs/job?tab=changes")
    page.click("z.py", ".tree a")
    page.click("lines left")
    page.find(".code-constant", "777")
    comment(page, "777", "Why?")
    page.driver.refresh()
    page.find(".comment", "Why?")
    assert page.texts(".file .gist") == ["d/3000", "z.py"]
    page.click("Show earlier")
    page.find(".file .gist", "d/2900")


def test_a_viewer_can_neither_comment_nor_open_a_terminal(site, browser):
    site.run(write("a.txt", "one\n"), share="dev")
    browser.open(site.address + "#/jobs/job?owner=ann&tab=terminal")
    browser.sign_in(site.bob.token)
    browser.click("Changes")
    browser.find(".line.add", "one")
    assert not browser.all(".pick") and not browser.all(".tabs a", "Terminal")
