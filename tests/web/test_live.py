"""What the transcript shows while a job works: thinking, output, a clock and the check."""

import re
import threading

import pytest

from tests.support import wire
from tests.support.harness import wait_for
from tests.support.live import gate
from tests.support.model import Reply, Stream, bash, write


def test_output_shows_while_a_command_and_the_check_run(site, page):
    site.reins.agent["check"] = "echo checking; sleep 600"
    site.reload()
    bar = r"printf '10%%\r50%%\r\033[32m90%%\033[0m <b>\n'"
    site.script(bash(f"seq 20; {bar}; {gate('a')}; echo later; {gate('b')}; touch x"))
    site.ann.submit()
    page.go("jobs/job")
    assert page.find(".latest", "90% <b>").text.split("\n")[0] != "1"
    page.driver.refresh()
    page.find(".latest", "90% <b>")
    page.click("seq 20", ".call summary")
    site.reins.touch_in_box("a")
    lines = page.find(".result .output", "later").text.split("\n")
    assert lines[:20] == [str(n) for n in range(1, 21)] and lines[-2:] == ["90% <b>", "later"]
    assert re.fullmatch(r"\d+:\d\d", page.find(".clock", ":").text)
    site.reins.touch_in_box("b")
    page.find(".running-check .latest", "checking")
    assert len(page.all(".latest")) == 1
    page.find(".running-check .clock", ":")
    page.click("Cancel")
    page.gone(".running-check")


def test_thinking_shows_until_the_reply_is_complete(site, page):
    watched, seen = threading.Event(), threading.Event()

    def pieces():
        wait_for(watched.is_set)
        yield wire.chunk({"reasoning_content": "Let me **see**."})
        wait_for(seen.is_set)
        yield from wire.stream_chat(Reply("Seen.\n```py\nimport os\n```"), [])

    site.script(Stream(pieces()))
    site.ann.submit()
    page.go("jobs/job")
    page.find(".message", "Do the task.")
    watched.set()
    page.find(".thinking strong", "see")
    seen.set()
    page.find(".said .code-keyword", "import")
    assert not page.all(".thinking")


@pytest.mark.long
def test_a_flood_of_output_leaves_the_page_usable(site, page):
    site.script(write("a", "1"), bash(f"{gate('a')}; seq 3000000; {gate('b')}"))
    site.ann.submit()
    page.go("jobs/job")
    page.click("seq", ".call summary")
    wait_for(lambda: site.reins.box_has("a.waits"))
    site.reins.touch_in_box("a")
    assert len(page.find(".result .output", "3000000").text) <= 64 * 1024
    site.reins.touch_in_box("b")
    page.find(".ending", "done")


def test_setup_is_shown_in_the_call_that_waits_for_it(site, page):
    site.reins.config["vms"] = {"box": {"driver": "local", "setup": f"printf half; {gate('a')}"}}
    site.reins.agent["vm"] = "box"
    site.reload()
    site.script(bash("echo one; sleep 600"))
    site.ann.submit()
    page.go("jobs/job")
    page.find(".latest", "[running setup first]\nhalf")
    site.reins.touch_in_box("a")
    page.find(".latest", "half\n[setup has ended]\none")
    page.click("Cancel")
    page.gone(".latest")
