"""The terminal tab. xterm.js draws on a canvas, so the tests ask it for the screen's text."""

import pytest
from selenium.webdriver import Keys

from tests.support.model import write

CAPTURE = """
const {Terminal} = await import(new URL("assets/lib/xterm.js", location.href));
const open = Terminal.prototype.open;
Terminal.prototype.open = function(parent) { window.terminal = this; open.call(this, parent); };
"""
SCREEN = """
if (!window.terminal) return "";
const {buffer} = terminal._core, rows = [...Array(terminal.rows).keys()];
return rows.map((row) => buffer.translateBufferLineToString(buffer.ybase + row, true)).join("\\n");
"""


def open_shell(site, page):
    site.run(write("a", "1\n"))
    page.go("jobs/job")
    page.js(CAPTURE)
    page.click("Terminal")
    page.find(".terminal-tab [role=status]", "Your changes")


def shows(page, text):
    page.until(lambda: text in page.js(SCREEN), f"{text!r} in the terminal")


def test_a_shell_in_the_sandbox_whose_changes_reach_the_diff(site, page):
    open_shell(site, page)
    page.press("echo $TERM $PWD $(cat a) é$((6*7))\n")
    shows(page, "xterm-256color /workspace 1 é42")
    columns = page.js("return terminal.cols")
    page.resize(700, 600)
    page.until(lambda: page.js("return terminal.cols") < columns)
    page.press("stty size\n")
    shows(page, page.js("return `${terminal.rows} ${terminal.cols}`"))

    page.click("Transcript")
    page.click("Terminal")
    page.press("yes $((7*7))x\n")
    shows(page, "49x\n49x")
    page.hold(Keys.CONTROL, "c")
    page.press("echo person > b; exit 3\n")
    page.find(".terminal-tab", "exited with status 3")
    page.find(".tabs .count", "2")
    page.click("Changes")
    page.find(".line.add", "person")
    assert [each["what"] for each in site.ann.get("/v1/audit")["entries"]].count("terminal") == 1


@pytest.mark.long
def test_much_output_a_large_paste_and_copying(site, page):
    open_shell(site, page)
    page.press("seq 400000; echo $((6*7))x; stty raw -echo; echo $((6*8))x; head -c 900000 | wc\n")
    shows(page, "400000\n42x\n48x")
    page.js(
        """const clipboardData = new DataTransfer();
        clipboardData.setData("text/plain", "ab ".repeat(300000));
        document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));"""
    )
    shows(page, "300000  900000")
    page.js("terminal.selectAll()")
    page.hold(Keys.CONTROL, "c")
    page.hold(Keys.SHIFT, Keys.TAB)
    assert page.focused.text == "End the shell"
    page.click("Transcript")
    page.focused.send_keys("m")
    page.hold(Keys.CONTROL, "v")
    assert "399999" in page.focused.get_property("value")


@pytest.mark.long
def test_it_says_why_it_closed_and_can_be_opened_again(site, page):
    open_shell(site, page)
    site.stop()
    page.find(".terminal-tab .bad")
    page.click("Open a shell")
    page.find(".terminal-tab .bad", "cannot be reached")
    site.start()
    page.click("Open a shell")
    page.find(".terminal-tab [role=status]", "Your changes")
    page.press("echo $((6*7))x\n")
    shows(page, "42x")
    site.reins("user", "token", "ann", "--revoke", "all")
    page.find(".sign-in")
    page.until(lambda: not site.reins.boxes(), "the end of the sandbox")


@pytest.mark.long
def test_a_link_alone_opens_no_shell(site, page):
    site.run("Done.")
    page.go("jobs/job?tab=terminal")
    page.find("button", "Open a shell")
    assert "terminal" not in [each["what"] for each in site.ann.get("/v1/audit")["entries"]]


@pytest.mark.long
def test_a_message_waits_for_the_shell_and_the_page_says_so(site, page):
    open_shell(site, page)
    site.script(write("a", "1\n"), "Done.", "Answered.")
    page.press("echo person > b\n")
    page.find(".tabs .count", "2")
    page.click("Transcript")
    page.type("[name=message]", "More.")
    page.click("Send")
    page.click("End the shell", ".dock button")
    page.find(".said", "Answered.")
